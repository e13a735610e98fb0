# What every page's commands start with. ../reader.rs says how a page is followed.

set_up() { :; }

fail() {
    echo "$*"
    exit 1
}

# lines LINE...: prints them.
lines() { printf '%s\n' "$@"; }

# holds FILE LINE...: the file has just those lines.
holds() { diff <(lines "${@:2}") "$1"; }

# gives DATABASE QUERY LINE...: the query has just those rows.
gives() { dtspump copy -q "$1" - --query "$2" --no-header | holds - "${@:3}"; }

# exits CODE COMMAND...
exits() {
    local code=0
    "${@:2}" || code=$?
    [ $code = "$1" ] || fail "the exit code is $code, not $1"
}

# sql DATABASE STATEMENTS
sql() {
    lines "connections.db = '$1'" '[[task]]' "connection = 'db'" "sql = '''$2 '''" > sql.toml
    dtspump run -q sql.toml
}

# run_block FILE [LINE...]: runs the lines and then the file as one package.
run_block() {
    { lines "${@:2}"; cat "$1"; } > job.toml
    dtspump run job.toml
}

# Prints a synopsis, if each of its commands, and each option and choice of that command, is in the help.
usage() {
    local word command help
    for word in $(tr -cs 'a-zA-Z-' '\n' < "$1" | grep -v '[A-Z]'); do
        if [ "$word" = dtspump ]; then
            command=()
        elif grep -q "^  $word " <<< "$help"; then
            command+=("$word")
        elif dtspump "${command[@]:0:1}" --help | grep "^  $word " > /dev/null; then
            command=("${command[0]}" "$word")
        else
            grep -qwe "$word" <<< "$help" || fail "the help of ${command[*]} has no $word"
        fi
        help=$(dtspump "${command[@]}" --help)
    done
    cat "$1"
}

# formats_phones PLUGIN: it does what phone.c does.
formats_phones() {
    lines phone 555.010.4477 | dtspump copy -q - - --transform "$1=phone" | holds - phone '(555) 010-4477'
}

built_library() {
    . "$1"
    formats_phones phone.so
}

# Makes Rust plugins share one target folder and this project's versions of crates, and not be optimized.
share_rust_builds() {
    export CARGO_PROFILE_RELEASE_OPT_LEVEL=0
    dtspump() {
        command dtspump "$@" || return
        [ "${1-} ${2-} ${5-}" = "plugin new rust" ] || return 0
        mkdir -p "$SCRATCH/kit"
        ln -s "$SCRATCH/kit" "$3/target"
        cp "$PROJECT/Cargo.lock" "$3"
    }
}

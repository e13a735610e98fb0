set_up() {
    lines id,city,country 1,Oslo,no > orders.csv
    lines 'id;city' '1;Oslo' '2;' '3;Lyon' > cities.csv
    { lines id,name , x,a y,b; seq -f %g,c 97; } > customers.csv
    cat > customers.toml <<'END'
connections.shop = "shop.db"
variables.Day = "2031-03-09"
[[task]]
source = { file = "customers.csv", types.id = "int32" }
destination = { connection = "shop", table = "customers" }
max_errors = 2
rejects = "rejected.csv"
END
}

copies() {
    . "$1" > printed
    holds printed orders 1
    holds excel.csv 'id;city;country' '1;Oslo;no'
    holds clean.tsv $'id\tcity\tcountry' $'1\tOSLO\tNO'
}

schema_line() {
    cmp "$(sed 's/^#:schema //' "$1")" "$PROJECT/docs/package.schema.json"
    cat "$1" customers.toml > job.toml
    dtspump check job.toml
}

summary() { dtspump run customers.toml; }

report() { dtspump run customers.toml --json; }

crash() {
    mkdir crash
    cp "$PROJECT/tests/e2e/plugins/crash.c" crash/phone.c
    { lines phone; seq 5000; } > crash/customers.csv
    (cd crash; CRASH=segv CRASH_AT=4321 exits 1 dtspump copy customers.csv shop.db --transform phone.c=phone)
}

completions() {
    . "$1"
    . ~/.local/share/bash-completion/completions/dtspump
    complete -p dtspump
}

//! The ways to install the command.

use crate::support::{Home, block};

/// Runs the README's job, the example scripts and new plugins with the command that was installed.
fn use_the_command(home: &Home) {
    let readme = include_str!("../../README.md");
    let job = readme.lines().find(|line| line.contains(" run examples/customers/")).unwrap();
    let printed = home.shell(&format!(
        r#"test "$(command -v dtspump)" = "$PREFIX/bin/dtspump"
        tar -c -C "$PROJECT" plugins/phone-c examples/customers/{{package.toml,customers.csv}} \
            examples/scripts/{{package.toml,orders.csv,lines.js,lines.vbs}} | tar -x
        dtspump {}
        dtspump copy examples/customers/shop.db customers.csv
        dtspump run examples/scripts/package.toml
        for language in c vbscript; do
            dtspump plugin new "in-$language" --lang "$language"
            sh "in-$language/test.sh"
        done"#,
        &job[job.find("run examples").unwrap()..]
    ));
    assert_eq!(printed, "in-c: passed\nin-vbscript: passed\n");
    let customers = home.read("customers.csv");
    assert_eq!(customers.lines().count(), 6);
    assert!(customers.contains("\n3,Café Cascade,MÉXICO,(555) 010-9063\n"), "{customers}");
    for language in ["jscript", "vbscript"] {
        let lines = home.read(&format!("examples/scripts/out-{language}.csv"));
        assert!(lines.ends_with("\n1004,\"EAST, Depot\",spring,1\n,,total,68\n"), "{lines}");
    }

    // The Rust SDK is copied from its crates, which each route keeps in another place and form.
    home.shell(&format!(
        r#"dtspump plugin new in-rust --lang rust
        "{}" plugin new expected/in-rust --lang rust
        diff -r expected/in-rust in-rust
        diff -r "$PROJECT/plugin-api/src" in-rust/sdk/plugin-api/src"#,
        env!("CARGO_BIN_EXE_dtspump")
    ));
}

#[test]
#[ignore = "builds the command again, and needs git"]
fn from_a_git_repository() {
    let home = Home::new();
    // With one address and date, cargo knows the repository again, and builds only after a change.
    home.shell(&format!(
        r#"REPOSITORY=file://$SCRATCH/install.git
        (
            export GIT_DIR=$SCRATCH/install.git GIT_INDEX_FILE=$HERE/index GIT_CONFIG_GLOBAL=/dev/null
            export GIT_{{AUTHOR,COMMITTER}}_{{NAME=test,EMAIL=test,DATE=2000-01-01T00:00Z}}
            git init --bare
            git -C "$PROJECT" --work-tree=. add --all
            git update-ref HEAD "$(git commit-tree -m 'The working tree' "$(git write-tree)")"
        )
        {} --debug"#,
        block("cargo install")
    ));
    use_the_command(&home);
}

#[test]
#[ignore = "builds the command again, and needs git"]
fn from_the_packaged_crates() {
    let home = Home::new();
    home.share_the_profile();
    // The patches stand in for a registry.
    home.shell(&format!(
        r#"(cd "$PROJECT"; {} --no-verify)
        mkdir crates
        echo '[patch.crates-io]' >> .cargo/config.toml
        for file in target/package/*.crate; do
            tar -xzmf "$file" -C crates
            folder=$(basename "$file" .crate)
            test -s "crates/$folder/README.md"
            for name in LICENSE-APACHE LICENSE-MIT; do cmp "$PROJECT/$name" "crates/$folder/$name"; done
            for key in description license rust-version; do
                grep -q "^$key = " "crates/$folder/Cargo.toml"
            done
            echo "${{folder%-*}}.path = 'host/crates/$folder'" >> .cargo/config.toml
        done
        # Those that a program or a plugin depends on by name should be found by a search.
        for file in crates/dtspump{{,-plugin,-sys,-test}}-[0-9]*/Cargo.toml; do
            grep -q '^keywords = ' "$file"
            grep -q '^categories = ' "$file"
        done
        cmp "$PROJECT/README.md" crates/dtspump-[0-9]*/README.md
        test -z "$(find crates -type l; grep -rlF "$PROJECT/" crates; grep -l '^publish = false' crates/*/Cargo.toml)""#,
        block("tools/crates")
    ));
    // Cargo names what it builds by paths within the top crate, so each run replaces the last one's files.
    home.shell(
        r#"mv crates/dtspump-[0-9]* host; mv crates host; sed -i '/^dtspump\.path/d' .cargo/config.toml
        (cd host; cargo build)
        install -D -t "$PREFIX/bin" target/debug/dtspump
        rm -r host target"#,
    );
    use_the_command(&home);
}

#[test]
#[ignore = "builds the command and the C library again, and needs pkg-config, CMake and groff"]
fn from_the_release_archive() {
    let home = Home::new();
    home.shell(&format!(
        r#"archive=$(cd "$PROJECT"; {} dev)
        mv "$archive" .
        rm -r target
        {}"#,
        block("tools/archive"),
        block("mkdir")
    ));
    use_the_command(&home);

    home.write("product/main.c", include_str!("product.c"));
    home.write("product/CMakeLists.txt", include_str!("CMakeLists.txt"));
    let printed = home.shell(
        r#"cc product/main.c -o product/plain $(PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig pkg-config --cflags --libs dtspump)
        cmake -S product -B product/build -DCMAKE_PREFIX_PATH="$PREFIX" >&2
        cmake --build product/build >&2
        LD_LIBRARY_PATH=$PREFIX/lib product/plain
        product/build/product"#,
    );
    assert_eq!(printed, format!("{}\n", env!("CARGO_PKG_VERSION")).repeat(2));

    let manual =
        home.shell("cd prefix/share/man/man1; groff -man -Tutf8 -P-cbou dtspump{,-copy,-plugin-new}.1");
    for words in ["Exit codes", "--transform", "--lang"] {
        assert!(manual.contains(words), "no {words} in:\n{manual}");
    }
    home.shell(
        r#"cd prefix/share
        source bash-completion/completions/dtspump
        complete -p dtspump
        grep -q 'complete -c dtspump' fish/vendor_completions.d/dtspump.fish
        grep -q '#compdef dtspump' zsh/site-functions/_dtspump
        diff -r --exclude={Cargo.toml,README.md,build.rs,src} "$PROJECT/include" ../include
        cd doc/dtspump
        ls LICENSE-APACHE LICENSE-MIT THIRD-PARTY-RUST.html docs/install.md"#,
    );
    let notices = home.read("prefix/share/doc/dtspump/THIRD-PARTY.txt");
    for words in ["= arrow-array v", "- quickjs/LICENSE\n", "- zstd/LICENSE\n", "Mozilla Public License"] {
        assert!(notices.contains(words), "no {words} in the notices");
    }
}

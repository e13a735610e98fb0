//! Follows the tutorials, and the commands that `plugin new` prints, from an empty folder.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::support::{Folder, Outcome, project};

/// Runs commands in `folder`, where the last such call left off, and gives all that they print.
#[track_caller]
fn shell(folder: &Folder, commands: &str) -> String {
    let (scratch, command) =
        (Path::new(env!("CARGO_TARGET_TMPDIR")), Path::new(env!("CARGO_BIN_EXE_dtspump")));
    let here = fs::read_to_string(folder.path(".here")).unwrap_or(".".into());
    // Rust plugins share one target folder and this project's versions of crates, and are not optimized.
    let script = format!(
        r#"exec 2>&1; cd "$HERE"
        dtspump() {{
            command dtspump "$@" || return
            [ "$1 $2 ${{5-}}" = "plugin new rust" ] || return 0
            mkdir -p "$SCRATCH/kit"; ln -s "$SCRATCH/kit" "$3/target"; cp "$LOCK" "$3"
        }}
        {commands}
        printf %s "$PWD" > "$TOP/.here""#
    );
    let mut sh = Command::new("sh");
    sh.args(["-ec", &script]).current_dir(folder.path(""));
    sh.env("PATH", format!("{}:{}", command.parent().unwrap().display(), env::var("PATH").unwrap()));
    sh.env("XDG_CACHE_HOME", scratch.join("cache")).env("XDG_DATA_HOME", folder.path("data"));
    sh.env("HERE", here)
        .env("TOP", folder.path(""))
        .env("SCRATCH", scratch)
        .env("LOCK", project("Cargo.lock"));
    sh.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0").env_remove("DTSPUMP_PLUGIN_PATH");
    Outcome::from(sh.output().unwrap()).exits(0).stdout
}

/// Saves each block that follows "Save this as `NAME`:", runs each `sh` block, and looks for each line of a
/// `text` block in what the block before it printed.
fn follow(page: &str) {
    let (folder, text) = (Folder::new(), fs::read_to_string(project(page)).unwrap());
    let (parts, mut printed, mut lines_seen) = (Vec::from_iter(text.split("```")), String::new(), 0);
    for [prose, block] in parts.as_chunks().0 {
        match block.split_once('\n').unwrap() {
            ("sh", commands) => printed = shell(&folder, commands),
            ("text", expected) => expected.lines().for_each(|line| {
                assert!(printed.contains(line), "no {line:?} in:\n{printed}");
                lines_seen += 1;
            }),
            (_, contents) => {
                let name = prose.trim_end().strip_suffix("`:").and_then(|it| it.rsplit('`').next());
                folder.write(name.expect("the block's file is named before it"), contents);
            }
        }
    }
    assert!(lines_seen > 0);
}

fn follow_new(language: &str) -> Folder {
    let folder = Folder::with("YOURS.csv", "COLUMN,other\n1234567,a\nüber-lang,b\n");
    let printed = shell(&folder, &format!("dtspump plugin new my-test --lang {language}"));
    let commands: Vec<_> = printed.lines().skip_while(|line| !line.starts_with("help:")).skip(1).collect();
    assert!(shell(&folder, &commands.join("\n")).contains("my-test: passed"));
    assert_eq!(folder.read("out.csv"), "COLUMN,other\n***4567,a\n*****lang,b\n");
    folder
}

macro_rules! languages {
    ($($language:ident)*) => {$(
        #[test]
        fn $language() {
            follow_new(stringify!($language));
            follow(concat!("docs/tutorials/", stringify!($language), ".md"));
        }
    )*};
}

languages!(c cpp vbscript jscript);

#[test]
#[ignore = "builds the SDK again, which takes minutes"]
fn rust() {
    follow_new("rust");
    follow("docs/tutorials/rust.md");
}

#[test]
#[ignore = "needs cmake"]
fn cmake_builds_and_tests_a_new_plugin() {
    for language in ["c", "cpp"] {
        let commands =
            "cd test\ncmake -B build\ncmake --build build\nctest --test-dir build --output-on-failure";
        let printed =
            shell(&Folder::new(), &format!("dtspump plugin new test --lang {language}\n{commands}"));
        assert!(printed.contains("0 tests failed out of 1") && !printed.contains("warning"), "{printed}");
    }
}

#[test]
fn the_porting_guide() {
    follow("docs/porting.md");
}

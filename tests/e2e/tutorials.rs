//! Follows the tutorials, and the commands that `plugin new` prints, from an empty folder.

use crate::reader::Reader;

fn follow_new(language: &str) {
    let reader = Reader::new();
    reader.folder.write("YOURS.csv", "COLUMN,other\n1234567,a\nüber-lang,b\n");
    let printed = reader.shell(&format!("share_rust_builds; dtspump plugin new my-test --lang {language}"));
    let commands: Vec<_> = printed.lines().skip_while(|line| !line.starts_with("help:")).skip(1).collect();
    assert!(reader.shell(&format!("share_rust_builds\n{}", commands.join("\n"))).contains("my-test: passed"));
    assert_eq!(reader.folder.read("out.csv"), "COLUMN,other\n***4567,a\n*****lang,b\n");
}

macro_rules! languages {
    ($($language:ident)*) => {$(
        #[test]
        fn $language() {
            follow_new(stringify!($language));
            Reader::new().follow(concat!("docs/tutorials/", stringify!($language), ".md"));
        }
    )*};
}

languages!(c cpp vbscript jscript);

#[test]
#[ignore = "builds the SDK again, which takes minutes"]
fn rust() {
    follow_new("rust");
    Reader::new().follow("docs/tutorials/rust.md");
}

#[test]
#[ignore = "needs cmake"]
fn cmake_builds_and_tests_a_new_plugin() {
    for language in ["c", "cpp"] {
        let commands =
            "cd test\ncmake -B build\ncmake --build build\nctest --test-dir build --output-on-failure";
        let printed = Reader::new().shell(&format!("dtspump plugin new test --lang {language}\n{commands}"));
        assert!(printed.contains("0 tests failed out of 1") && !printed.contains("warning"), "{printed}");
    }
}

//! What a checkout must be like.

use std::fs;

use crate::support::{Home, project};

#[test]
#[ignore = "needs git"]
fn the_tree_has_no_symbolic_link() {
    // Git for Windows writes a link as a text file that holds its target.
    let index = Home::new().shell(r#"git -C "$PROJECT" ls-files --stage"#);
    assert!(index.contains("\tCargo.toml\n"), "{index}");
    assert_eq!(Vec::from_iter(index.lines().filter(|line| line.starts_with("120000"))), [""; 0]);
}

/// The wheel and the SDK's copy ship the licences, and their builds can read only their own folders.
#[test]
fn each_copy_of_a_licence_is_exact() {
    for folder in ["host/kit", "host/python"] {
        for name in ["LICENSE-APACHE", "LICENSE-MIT"] {
            let copy = format!("{folder}/{name}");
            assert!(fs::read(project(&copy)).unwrap() == fs::read(project(name)).unwrap(), "{copy} differs");
        }
    }
}

//! The language on its own, with a host that has nothing of DTS.

mod faults;
mod growth;
mod limits;
mod support;

use std::fs;
use std::path::{Path, PathBuf};

use support::{compile, evaluate};

fn files(folder: &str) -> Vec<(PathBuf, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/language").join(folder);
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect();
    assert!(!files.is_empty());
    files
}

/// Each line of a table is `expression  ->  Subtype value`, or `expression  ->  error number`.
/// A line such as `[de-DE]` sets the locale for the lines after it.
#[test]
fn expressions_give_their_values() {
    let mut failures = Vec::new();
    for (path, table) in files("expressions") {
        let mut locale = None;
        for (line, text) in
            (1..).zip(table.lines()).filter(|(_, text)| !text.is_empty() && !text.starts_with('\''))
        {
            if text.starts_with('[') {
                locale = Some(text.trim_matches(['[', ']']));
                continue;
            }
            let (expression, expected) = text.split_once(" -> ").unwrap();
            let actual = evaluate(expression, locale);
            if actual != expected.trim() {
                failures.push(format!("{}:{line}: {} gave {actual}", path.display(), expression.trim()));
            }
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

/// A script calls `Check actual, expected`. It runs twice, since one that can run text is compiled
/// differently.
#[test]
fn scripts_pass_their_checks() {
    let mut failures = Vec::new();
    for (path, source) in files("scripts") {
        for ending in ["", "\nExecute \"\""] {
            let (script, host) = compile(&format!("{source}{ending}"), None);
            let outcome = script.and_then(|mut script| script.start().and_then(|()| script.finish()));
            let checks = source.lines().filter(|line| line.starts_with("Check ")).count();
            match outcome {
                Ok(()) => assert!(host.checks.get() >= checks.max(1), "{} skipped checks", path.display()),
                Err(error) => {
                    failures.push(format!("{}:{:?}: {error}{ending}", path.display(), error.position))
                }
            }
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

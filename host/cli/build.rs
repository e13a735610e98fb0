//! Lists the files under `kit/`, so that the command carries what `plugin new` writes.
//!
//! The SDK's sources are there as links to the real ones, which `cargo package` turns into copies.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let variable = |name| PathBuf::from(env::var_os(name).expect("Cargo sets it"));
    let mut files = Vec::new();
    for folder in ["../kit/templates", "../kit/sdk"] {
        println!("cargo::rerun-if-changed={folder}");
        collect(Path::new(folder), &mut files)?;
    }
    files.sort();
    let entry = |file: &PathBuf| {
        let name = file.strip_prefix("../kit").expect("it was found there");
        format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {file:?}))),\n")
    };
    fs::write(
        variable("OUT_DIR").join("kit.rs"),
        format!("&[\n{}]", String::from_iter(files.iter().map(entry))),
    )
}

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        // An editor's swap file or backup is no part of the kit.
        if path
            .file_name()
            .map(|name| name.to_string_lossy())
            .is_some_and(|it| it.starts_with('.') || it.ends_with('~'))
        {
            continue;
        }
        if path.is_dir() { collect(&path, files)? } else { files.push(path) }
    }
    Ok(())
}

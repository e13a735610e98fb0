//! Lists the templates and the SDK's sources, so that the library can include their text.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Each crate of the SDK, as its `links` key stands in a variable's name, and its folder in the copy.
const SDK: [(&str, &str); 5] = [
    ("HEADERS", "include"),
    ("PLUGIN", "plugin-api"),
    ("RUNTIME", "plugin-api/runtime"),
    ("SYS", "plugin-api/sys"),
    ("TEST", "plugin-api/test"),
];

fn main() -> io::Result<()> {
    let variable = |name: &str| PathBuf::from(env::var_os(name).expect("Cargo sets it"));
    let templates = variable("CARGO_MANIFEST_DIR").join("templates");
    let mut code = format!("const TEMPLATES: Files = &[{}];\n", entries(&templates, "")?);
    code += "const SDK: &[SdkCrate] = &[";
    for (name, folder) in SDK {
        let root = variable(&format!("DEP_DTSPUMP_{name}_ROOT"));
        let mut files = entries(&root.join("src"), "src/")?;
        for name in names_in(&root)?.iter().filter(|name| name.ends_with(".h")) {
            files += &format!("({name:?}, include_str!({:?})),", root.join(name));
        }
        let mut manifests = root.ancestors().map(|folder| folder.join("Cargo.toml"));
        let own = root.join("Cargo.toml");
        // A packaged crate has no workspace, and inherits nothing.
        let is_workspace =
            |path: &PathBuf| fs::read_to_string(path).is_ok_and(|it| it.contains("[workspace"));
        let workspace = manifests.find(is_workspace).unwrap_or(own.clone());
        code += &format!(
            "SdkCrate {{ folder: {folder:?}, files: &[{files}],
                manifest: include_str!({own:?}), workspace_manifest: include_str!({workspace:?}) }},"
        );
    }
    fs::write(variable("OUT_DIR").join("files.rs"), code + "];")
}

/// The code for the path and text of each file under `folder`, with `prefix` before each path.
fn entries(folder: &Path, prefix: &str) -> io::Result<String> {
    println!("cargo::rerun-if-changed={}", folder.display());
    let entry = |name: &String| match (folder.join(name), format!("{prefix}{name}")) {
        (path, name) if path.is_dir() => entries(&path, &format!("{name}/")),
        (path, name) => Ok(format!("({name:?}, include_str!({path:?})),\n")),
    };
    names_in(folder)?.iter().map(entry).collect()
}

/// The sorted names in a folder, without an editor's swap files and backups.
fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| !name.starts_with('.') && !name.ends_with('~'));
    names.sort();
    Ok(names)
}

//! The files that `dtspump plugin new` writes: the templates, and a copy of the Rust SDK.

use toml::{Table, Value};

/// The path and text of some files.
type Files = &'static [(&'static str, &'static str)];

struct SdkCrate {
    /// The crate's folder in the copy.
    folder: &'static str,
    files: Files,
    manifest: &'static str,
    workspace_manifest: &'static str,
}

include!(concat!(env!("OUT_DIR"), "/files.rs"));

const LICENCES: Files =
    &[("LICENSE-APACHE", include_str!("../LICENSE-APACHE")), ("LICENSE-MIT", include_str!("../LICENSE-MIT"))];

/// The path and text of each file in one folder of `templates/`.
pub fn templates(folder: &str) -> impl Iterator<Item = (String, &'static str)> {
    TEMPLATES.iter().filter_map(move |&(path, text)| {
        let path = path.strip_prefix(folder)?.strip_prefix('/')?;
        Some((path.replace("manifest.toml", "Cargo.toml").replace("gitignore", ".gitignore"), text))
    })
}

/// The path and text of each file of the Rust SDK, whose crates build where they are written.
pub fn sdk() -> Vec<(String, String)> {
    let mut files = Vec::from_iter(LICENCES.iter().map(|&(name, text)| (name.into(), text.into())));
    for member @ SdkCrate { folder, .. } in SDK {
        files.push((format!("{folder}/Cargo.toml"), member.standalone_manifest().to_string()));
        files.extend(member.files.iter().map(|&(path, text)| (format!("{folder}/{path}"), text.into())));
    }
    files
}

impl SdkCrate {
    /// The crate's manifest without its workspace, its tests or its build script.
    fn standalone_manifest(&self) -> Table {
        let (own, root) = (parse(self.manifest), parse(self.workspace_manifest));
        let inherited = |section: &str, key: &str| {
            let value = &own[section][key];
            value.get("workspace").map_or(value, |_| &root["workspace"][section][key]).clone()
        };
        let keys = ["name", "description", "version", "edition", "rust-version", "license"];
        let package = Table::from_iter(keys.map(|key| (key.into(), inherited("package", key))));

        let mut dependencies = Table::new();
        for (name, written) in own.get("dependencies").and_then(Value::as_table).into_iter().flatten() {
            let mut keys = match inherited("dependencies", name) {
                Value::Table(keys) => keys,
                version => Table::from_iter([("version".into(), version)]),
            };
            keys.extend(written.as_table().cloned().unwrap_or_default());
            keys.remove("workspace");
            if let Some(other) =
                SDK.iter().find(|it| parse(it.manifest)["package"]["name"].as_str() == Some(name))
            {
                let to_top = "../".repeat(self.folder.split('/').count());
                keys.insert("path".into(), (to_top + other.folder).into());
            }
            dependencies.insert(name.clone(), keys.into());
        }
        toml::toml! {
            package = package
            dependencies = dependencies
        }
    }
}

fn parse(manifest: &str) -> Table {
    manifest.parse().expect("Cargo has read it")
}

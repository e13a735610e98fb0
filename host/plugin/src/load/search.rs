//! Which file a bare name stands for, and which names there are.

use std::env::consts::{DLL_EXTENSION, DLL_PREFIX};
use std::fs;
use std::path::{self, Path, PathBuf};

use super::compiler::{LANGUAGES, Language};
use super::scripts::{ENGINES, engine_for};
use super::{Loader, stock_classes};

/// What form a plugin has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A plugin that is linked into the host.
    Stock,
    /// A shared library.
    Library,
    /// A C or C++ file.
    Source,
    /// A VBScript or JScript file.
    Script,
}

impl Kind {
    pub(crate) fn of(file: &Path) -> Self {
        match (engine_for(file), Language::of(file)) {
            (Some(_), _) => Self::Script,
            (_, Some(_)) => Self::Source,
            _ => Self::Library,
        }
    }
}

/// Whether a package's `plugin` is a file's path, and not a name to look for.
pub fn is_path(plugin: &str) -> bool {
    plugin.contains(|letter| letter == '.' || path::is_separator(letter))
}

fn text_extensions() -> impl Iterator<Item = &'static str> {
    let sources = LANGUAGES.iter().flat_map(|language| language.extensions.iter().copied());
    sources.chain(ENGINES.iter().map(|&(extension, _)| extension))
}

/// The files in `folder` that `name` may stand for, best first.
pub fn files_named(name: &str, folder: &Path) -> Vec<PathBuf> {
    // Cargo names the library of the crate `my-plugin` `libmy_plugin.so`.
    let prefixed = |name: &str| format!("{DLL_PREFIX}{name}");
    let mut stems = vec![name.to_owned(), prefixed(name), prefixed(&name.replace('-', "_"))];
    stems.dedup();
    let libraries = stems.iter().map(|stem| format!("{stem}.{DLL_EXTENSION}"));
    let files = libraries.chain(text_extensions().map(|extension| format!("{name}.{extension}")));
    files.filter_map(|file| path::absolute(folder.join(file)).ok()).filter(|file| file.is_file()).collect()
}

/// The name that finds `file`, if any does.
fn name_of(file: &Path) -> Option<&str> {
    let (stem, extension) = file.file_name()?.to_str()?.split_once('.')?;
    let name = match extension {
        DLL_EXTENSION => stem.strip_prefix(DLL_PREFIX).filter(|rest| !rest.is_empty()).unwrap_or(stem),
        _ if text_extensions().any(|known| known == extension) => stem,
        _ => return None,
    };
    (!name.is_empty() && file.is_file()).then_some(name)
}

impl Loader {
    /// The file that `plugin` stands for. A stock name has none, and nor has an unknown one.
    pub fn file_of(&self, plugin: &str, base: &Path) -> Option<PathBuf> {
        if is_path(plugin) {
            return Some(base.join(plugin));
        } else if stock_classes().iter().any(|class| class.name() == plugin) {
            return None;
        }
        self.search_path.iter().flat_map(|folder| files_named(plugin, folder)).next()
    }

    /// The name and file of each plugin on the search path, folder by folder. None is loaded.
    pub fn installed(&self) -> Vec<(String, PathBuf)> {
        let in_folder = |folder: &PathBuf| {
            let entries = path::absolute(folder).and_then(fs::read_dir).into_iter().flatten().flatten();
            let named = |file: PathBuf| Some((name_of(&file)?.to_owned(), file));
            let mut found: Vec<_> = entries.map(|entry| entry.path()).filter_map(named).collect();
            found.sort();
            found
        };
        self.search_path.iter().flat_map(in_folder).collect()
    }
}

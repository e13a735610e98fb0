//! Writes to the user's own folders: a plugin, or the headers.

use std::env::consts::{DLL_EXTENSION, DLL_PREFIX};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use dtspump_core::files::{StagedFile, folder_of};
use dtspump_core::os::libraries::{LINK_FLAGS, make_private_folder, user_plugin_folder};
use dtspump_package::PackageError;
use serde::{Deserialize, Serialize};

use super::{HEADERS, Kind, PluginInfo, info, is_path, unloaded};
use crate::load::{FLAGS, LoadError, Loader, files_named, stock_classes};

const LONGEST_NAME: usize = 64;

/// A plugin that is now in the user's plugin folder.
#[derive(Debug, Deserialize, Serialize)]
pub struct Installed {
    /// What a package calls the plugin.
    pub name: String,
    /// The installed plugin's file.
    pub file: PathBuf,
    /// A file on `DTSPUMP_PLUGIN_PATH` that the name finds first.
    pub hidden_by: Option<PathBuf>,
}

/// Refuses a name that a package, a file system or a build tool could not call a plugin by.
pub fn check_name(name: &str) -> Result<(), PackageError> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    let is_plain =
        name.starts_with(|first: char| first.is_ascii_alphabetic()) && name.chars().all(is_allowed);
    if !is_plain || name.len() > LONGEST_NAME {
        return Err(PackageError::new(format!("`{}` cannot be a plugin's name", name.escape_debug())).help(format!(
            "start with a letter from A to Z, and use up to {LONGEST_NAME} such letters, digits, `-` and `_`, \
             as in `clean-phone2`"
        )));
    } else if name.starts_with("dtspump") || stock_classes().iter().any(|class| class.name() == name) {
        return Err(PackageError::new(format!("the name `{name}` is taken by dtspump itself"))
            .help(format!("choose another, such as `my-{name}`")));
    }
    Ok(())
}

/// Checks that `file` loads, and copies it to the user's plugin folder. A C or C++ file goes there
/// compiled, since the files that it includes would stay behind. This runs the plugin's code.
///
/// The name is by default the file's. A different plugin of that name is replaced only if `replace`.
pub fn install(file: &str, name: Option<&str>, replace: bool) -> Result<Installed, PackageError> {
    let loader = Loader::new(true, true);
    let plugin = if is_path(file) { file.to_owned() } else { format!("./{file}") };
    let about = info(&plugin)?;
    let file = path::absolute(&plugin).map_err(failed("find", Path::new(file)))?;
    let name = name.map_or_else(|| default_name(&file, &about), str::to_owned);
    check_name(&name).map_err(|error| {
        let help = format!("{}; give it with --name", error.help.as_deref().unwrap_or_default());
        error.help(help)
    })?;

    let compiled = (loader.library_for(&file, &|name| env::var_os(name)))
        .map_err(|cause| unloaded(LoadError { plugin, cause }))?;
    let contents = fs::read(&compiled.library).map_err(failed("read", &compiled.library))?;
    let folder = plugin_folder()?;
    let target = folder.join(match (about.kind, file.extension()) {
        (Kind::Script, Some(extension)) => format!("{name}.{}", extension.to_ascii_lowercase().display()),
        _ => format!("{DLL_PREFIX}{name}.{DLL_EXTENSION}"),
    });

    let rivals = files_named(&name, &folder);
    let differs = |rival: &&PathBuf| **rival != target || !holds(rival, &contents);
    if !replace && let Some(rival) = rivals.iter().find(differs) {
        return Err(PackageError::new(format!("`{name}` is installed already, as {}", rival.display()))
            .help("add --force to replace it, or choose another name with --name"));
    }
    // Writing through a link would change a file that lies outside the folder.
    if target.is_symlink() && !holds(&target, &contents) {
        fs::remove_file(&target).map_err(failed("replace", &target))?;
    }
    put(&target, &contents)?;
    for rival in rivals.into_iter().filter(|rival| *rival != target) {
        fs::remove_file(&rival).map_err(failed("remove", &rival))?;
    }
    let hidden_by = loader.file_of(&name, Path::new("")).filter(|found| *found != target);
    Ok(Installed { name, file: target, hidden_by })
}

/// The file's name as it was before a build tool added `lib` and swapped `-` for `_`, which a class's name shows.
fn default_name(file: &Path, about: &PluginInfo) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let bare = stem.strip_prefix(DLL_PREFIX).filter(|_| about.kind == Kind::Library).unwrap_or(&stem);
    let mut classes = about.classes.iter().map(|class| class.name.as_str());
    classes.find(|&class| class == stem || class.replace('-', "_") == bare).unwrap_or(bare).to_owned()
}

/// The options with which a C or C++ compiler makes a plugin. The headers are first written to a folder
/// of the user's, beside the plugin folder.
pub fn compiler_flags() -> Result<Vec<String>, PackageError> {
    let folder = plugin_folder()?.with_file_name("include").join(env!("CARGO_PKG_VERSION"));
    for (name, text) in HEADERS {
        put(&folder.join(name), text.as_bytes())?;
    }
    let others = FLAGS.into_iter().chain(LINK_FLAGS).map(str::to_owned);
    Ok([format!("-I{}", folder.display())].into_iter().chain(others).collect())
}

fn plugin_folder() -> Result<PathBuf, PackageError> {
    let help = "set HOME or XDG_DATA_HOME to an absolute path";
    user_plugin_folder().ok_or_else(|| PackageError::new("you have no home folder").help(help))
}

fn holds(file: &Path, contents: &[u8]) -> bool {
    fs::read(file).is_ok_and(|found| found == contents)
}

/// Writes `target` by rename, so a run that has the old file loaded goes on. A file that is right already
/// is left alone, so `make` sees no change.
fn put(target: &Path, contents: &[u8]) -> Result<(), PackageError> {
    let write = || {
        make_private_folder(folder_of(target))?;
        let (staged, mut file) = StagedFile::create(target)?;
        file.write_all(contents)?;
        staged.sync(&file)?;
        staged.publish(&file)
    };
    if holds(target, contents) { Ok(()) } else { write().map_err(failed("write", target)) }
}

fn failed(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> PackageError {
    move |cause| PackageError::new(format!("cannot {verb} {}: {cause}", path.display()))
}

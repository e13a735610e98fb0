//! `dtspump plugin new`: a folder made from the templates in `dtspump-kit`.

use std::collections::BTreeMap;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use clap::{Args, ValueEnum, ValueHint};
use dtspump::catalog::{self, HEADERS};
use dtspump::package::PackageError;

use super::shell_word;
use crate::args::Common;
use crate::terminal::{Label, say};
use crate::{Exit, print_json};

#[derive(Args)]
pub struct NewArguments {
    /// The plugin's name, which is also its new folder's. It may be the end of a path
    #[arg(value_hint = ValueHint::DirPath)]
    name: PathBuf,
    /// The plugin's language
    #[arg(long)]
    lang: Language,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    C,
    #[value(alias = "c++")]
    Cpp,
    Rust,
    #[value(alias = "vbs")]
    Vbscript,
    #[value(alias = "js", alias = "javascript")]
    Jscript,
}

impl Language {
    /// The language's folders of templates. A file in a later one replaces that in an earlier one.
    fn templates(self) -> &'static [&'static str] {
        match self {
            Self::C => &["all", "cmake", "c"],
            Self::Cpp => &["all", "cmake", "cpp"],
            Self::Rust => &["all", "rust"],
            Self::Vbscript => &["all", "vbscript"],
            Self::Jscript => &["all", "jscript"],
        }
    }

    /// What a package in the folder gives as `plugin`.
    fn plugin(self, name: &str) -> String {
        match self {
            Self::C => format!("{name}.c"),
            Self::Cpp => format!("{name}.cpp"),
            Self::Rust => format!("target/release/{DLL_PREFIX}{}{DLL_SUFFIX}", name.replace('-', "_")),
            Self::Vbscript => format!("{name}.vbs"),
            Self::Jscript => format!("{name}.js"),
        }
    }

    fn files(self, name: &str) -> BTreeMap<String, String> {
        let (plugin, mut files) = (self.plugin(name), BTreeMap::new());
        let cmake_language = if matches!(self, Self::Cpp) { "CXX" } else { "C" };
        for folder in self.templates() {
            for (path, text) in dtspump_kit::templates(folder) {
                let text = text.replace("@NAME@", name).replace("@PLUGIN@", &plugin);
                files.insert(path.replace("NAME", name), text.replace("@LANGUAGE@", cmake_language));
            }
        }
        if matches!(self, Self::C | Self::Cpp) {
            files.extend(HEADERS.map(|(name, text)| (format!("include/{name}"), text.into())));
        } else if matches!(self, Self::Rust) {
            files.extend(dtspump_kit::sdk().into_iter().map(|(path, text)| (format!("sdk/{path}"), text)));
        }
        files
    }
}

impl NewArguments {
    pub fn run(self, common: &Common) -> Result<Exit, PackageError> {
        // Rebuilding the path drops a final slash.
        let folder: PathBuf = self.name.components().collect();
        let whole = path::absolute(&folder).unwrap_or_default();
        let name = whole.file_name().unwrap_or(folder.as_os_str()).to_string_lossy();
        catalog::check_name(&name)?;
        let is_new = folder.symlink_metadata().is_err();
        if !is_new && !fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_none()) {
            return Err(PackageError::new(format!("{} exists already", folder.display()))
                .help("choose another name, or an empty folder"));
        }
        write_files(&folder, &self.lang.files(&name))
            .map_err(|cause| PackageError::new(format!("cannot make {}: {cause}", folder.display())))?;

        // A path that starts with a dash would be taken for an option.
        let start = if folder.as_os_str().as_encoded_bytes().starts_with(b"-") { "./" } else { "" };
        let inside = |file: &str| shell_word(&format!("{start}{}", folder.join(file).display()));
        let plugin = self.lang.plugin(&name);
        let next = [
            format!("sh {}", inside("test.sh")),
            format!("dtspump copy YOURS.csv out.csv --transform {}=COLUMN", inside(&plugin)),
        ];
        if !common.quiet {
            let (shown, [test, run]) = (folder.display(), &next);
            say(Label::DONE, &format!("made {shown}, a plugin that hides all but the end of a column"));
            say(Label::HELP, &format!("test it, then run it on a file of your own:\n{test}\n{run}"));
        }
        let file = folder.join(plugin);
        let (folder, plugin) = (folder.to_string_lossy(), file.to_string_lossy());
        let report = serde_json::json!({ "name": name, "folder": folder, "plugin": plugin, "next": next });
        Ok(if common.json { print_json(&report) } else { Exit::Done })
    }
}

fn write_files(folder: &Path, files: &BTreeMap<String, String>) -> io::Result<()> {
    for (path, text) in files {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        File::create_new(path)?.write_all(text.as_bytes())?;
    }
    Ok(())
}

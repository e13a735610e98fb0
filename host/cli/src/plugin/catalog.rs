//! `dtspump plugin list`, `info`, `cflags` and `install`: the commands about the plugins on this machine.

use std::fmt::Write;

use clap::{Args, ValueHint};
use dtspump::Error;
use dtspump::catalog::{self, ClassInfo, Entry};
use dtspump::package::PackageError;

use super::shell_word;
use crate::args::Common;
use crate::table::visible;
use crate::terminal::{Label, say};
use crate::{Exit, print, print_json};

pub fn list(common: &Common) -> Exit {
    let catalog = catalog::list();
    if common.json {
        return print_json(&catalog);
    }
    let width = catalog.plugins.iter().map(|plugin| plugin.name.chars().count()).max().unwrap_or(0);
    let mut text = String::new();
    for Entry { name, file, description, hidden, .. } in &catalog.plugins {
        let about = file.as_ref().map(|file| file.display().to_string()).or(description.clone());
        let note = if *hidden { " (hidden: the name finds another first)" } else { "" };
        _ = writeln!(text, "{}", visible(&format!("{name:width$}  {}{note}", about.unwrap_or_default())));
    }
    text.push_str("\nA name is looked for among the stock transforms, then in:\n");
    for folder in &catalog.search_path {
        _ = writeln!(text, "  {}", visible(&folder.to_string_lossy()));
    }
    print(text.as_bytes())
}

pub fn info(plugin: &str, common: &Common) -> Result<Exit, Error> {
    let info = match common.isolation() {
        Some(isolation) => isolation.plugin_info(plugin)?,
        None => catalog::info(plugin)?,
    };
    if common.json {
        return Ok(print_json(&info));
    }
    let file = info.file.map_or("none: it is a stock transform".into(), |file| file.display().to_string());
    let classes: Vec<_> = info.classes.into_iter().map(class_lines).collect();
    Ok(print((line("file", &file) + &classes.join("\n")).as_bytes()))
}

fn line(label: &str, text: &str) -> String {
    format!("{:13}{}\n", format!("{label}:"), if text.is_empty() { "none".into() } else { visible(text) })
}

fn class_lines(class: ClassInfo) -> String {
    let stated = |text: Option<String>| text.unwrap_or("not stated".into());
    [
        line("class", &class.name),
        line("description", &class.description),
        line("version", &stated(class.version)),
        line("flags", if class.row_independent { "row-independent" } else { "" }),
        line("phases", &class.phases.join(", ")),
        line("parameters", &stated(class.parameters.map(|names| names.join(", ")))),
    ]
    .concat()
}

pub fn cflags(common: &Common) -> Result<Exit, PackageError> {
    let flags = catalog::compiler_flags()?;
    if common.json {
        return Ok(print_json(&serde_json::json!({ "flags": flags })));
    }
    let words: Vec<_> = flags.iter().map(|flag| shell_word(flag)).collect();
    Ok(print((words.join(" ") + "\n").as_bytes()))
}

#[derive(Args)]
pub struct InstallArguments {
    /// A library, a script, or a C or C++ file
    #[arg(value_hint = ValueHint::FilePath)]
    file: String,
    /// The name that packages will use [default: the file's]
    #[arg(long)]
    name: Option<String>,
    /// Replace a plugin of that name
    #[arg(long)]
    force: bool,
}

impl InstallArguments {
    pub fn run(self, common: &Common) -> Result<Exit, Error> {
        let installed = match common.isolation() {
            Some(isolation) => isolation.install_plugin(&self.file, self.name.as_deref(), self.force)?,
            None => catalog::install(&self.file, self.name.as_deref(), self.force)?,
        };
        let (name, file) = (&installed.name, installed.file.display());
        if !common.quiet {
            say(Label::DONE, &format!("installed {file}\na package finds it with plugin = \"{name}\""));
        }
        if let Some(other) = &installed.hidden_by {
            let text = format!("`{name}` finds {} first, through DTSPUMP_PLUGIN_PATH", other.display());
            say(Label::WARNING, &text);
        }
        Ok(if common.json { print_json(&installed) } else { Exit::Done })
    }
}

//! `dtspump plugin install`.

use clap::{Args, ValueHint};
use dtspump::{Error, catalog};

use crate::args::Common;
use crate::terminal::{Tone, say};
use crate::{Exit, print_json};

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
            say(Tone::Done, &format!("installed {file}\na package finds it with plugin = \"{name}\""));
        }
        if let Some(other) = &installed.hidden_by {
            say(
                Tone::Warning,
                &format!("`{name}` finds {} first, through DTSPUMP_PLUGIN_PATH", other.display()),
            );
        }
        Ok(if common.json { print_json(&installed) } else { Exit::Done })
    }
}

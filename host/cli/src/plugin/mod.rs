//! `dtspump plugin ...`: the plugin author's commands.

mod catalog;
mod check;
mod new;

use clap::{Subcommand, ValueHint};
use dtspump::{Error, Report};

use super::args::Common;
use super::{Exit, print_json, terminal};

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Make a folder with a working plugin, its sample data and its test
    New(new::NewArguments),
    /// List the stock transforms, the installed plugins and the folders searched
    List,
    /// Show a plugin's classes, with their versions, phases and parameters
    Info {
        /// A stock or installed name, or a library, script or C or C++ file
        #[arg(value_hint = ValueHint::FilePath)]
        plugin: String,
    },
    /// Test a plugin against the rules of the ABI, and time it
    Check(Box<check::CheckArguments>),
    /// Put a plugin into your plugin folder, so that packages find it by name
    Install(catalog::InstallArguments),
    /// Print the compiler options that build a C or C++ plugin
    Cflags,
}

impl PluginCommand {
    pub fn run(self, common: &Common) -> Exit {
        let outcome = match self {
            Self::Check(arguments) => arguments.run(common).map_err(Error::from),
            Self::New(arguments) => arguments.run(common).map_err(Error::from),
            Self::List => Ok(catalog::list(common)),
            Self::Info { plugin } => catalog::info(&plugin, common),
            Self::Install(arguments) => arguments.run(common),
            Self::Cflags => catalog::cflags(common).map_err(Error::from),
        };
        outcome.unwrap_or_else(|error| {
            terminal::show_error(&error);
            let exit = if matches!(error, Error::Package(_)) { Exit::Refused } else { Exit::TaskFailed };
            if common.json {
                print_json(&Report::failed(error));
            }
            exit
        })
    }
}

/// `text` as one word of a shell's command.
fn shell_word(text: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_./=,+:@".contains(letter);
    if text.chars().all(is_plain) { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

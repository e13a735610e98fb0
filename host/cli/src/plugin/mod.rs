//! `dtspump plugin ...`: the plugin author's commands, each in a file of its own with its arguments.

mod check;
mod install;
mod new;
mod show;

use clap::Subcommand;
use dtspump::Report;
use dtspump::package::PackageError;

use super::args::Common;
use super::terminal::{self, Tone};
use super::{Exit, print_json, supervisor};

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Make a folder with a working plugin, its sample data and its test
    New(new::NewArguments),
    /// List the stock transforms, the installed plugins and the folders searched
    List,
    /// Show a plugin's classes, with their versions, phases and parameters
    Info(show::InfoArguments),
    /// Test a plugin against the rules of the ABI, and time it
    Check(Box<check::CheckArguments>),
    /// Put a plugin into your plugin folder, so that packages find it by name
    Install(install::InstallArguments),
    /// Print the compiler options that build a C or C++ plugin
    Cflags,
}

impl PluginCommand {
    pub fn run(self, common: &Common) -> Exit {
        match self {
            Self::Check(arguments) => conclude(arguments.run(common), common),
            Self::New(arguments) => conclude(arguments.run(common), common),
            Self::List => show::list(common),
            Self::Info(arguments) => supervised(common, || arguments.run(common)),
            Self::Install(arguments) => supervised(common, || arguments.run(common)),
            Self::Cflags => conclude(show::cflags(common), common),
        }
    }
}

/// Shows the error, if there is one.
fn conclude(result: Result<Exit, PackageError>, common: &Common) -> Exit {
    result.unwrap_or_else(|error| {
        terminal::show_package_error(&error);
        if common.json {
            print_json(&Report::failed(error.into()));
        }
        Exit::Refused
    })
}

/// Does `work`, which runs a plugin's code, so that a crash is reported.
fn supervised(common: &Common, work: impl FnOnce() -> Result<Exit, PackageError>) -> Exit {
    let Some(crash) = supervisor::supervise() else {
        let exit = conclude(work(), common);
        dtspump::crash::note_the_end();
        return exit;
    };
    crash.failure().inspect(|error| terminal::say(Tone::Error, &error.to_string()));
    if common.json {
        print_json(&crash);
    }
    Exit::TaskFailed
}

/// `text` as one word of a shell's command.
fn shell_word(text: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_./=,+:@".contains(letter);
    if text.chars().all(is_plain) { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

//! The commands. The doc comments here are the text of `--help`.

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueHint};

use super::args::{Common, PackageArguments, PreviewFlag, StartFlags};
use super::copy::CopyArguments;
use super::plugin::PluginCommand;

const EXAMPLES: &str = "\
Examples:
  dtspump copy customers.csv shop.db
  dtspump copy customers.csv clean.csv --transform phone.c=PHONENUMBER
  dtspump plugin new mask --lang c
  dtspump check nightly.toml
  dtspump run nightly.toml --set Day=2031-03-09

Exit codes:
  0  done, with failed rows only within max_errors
  1  a task failed; the message says what was committed
  2  the command or the package is wrong; nothing was written";

/// A data pump that runs your own code on every row
#[derive(Parser)]
#[command(name = "dtspump", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a package's tasks, in order
    Run {
        #[command(flatten)]
        package: PackageArguments,
        #[command(flatten)]
        preview: PreviewFlag,
        #[command(flatten)]
        start: StartFlags,
    },
    /// Connect, load the plugins and validate the schemas, but write nothing
    Check(PackageArguments),
    /// Copy rows between files and databases, with no package
    Copy(Box<CopyArguments>),
    /// Make, inspect and check plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Print the JSON Schema of a package file, for editors
    Schema,
    /// Print a script that completes these commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write the man pages of these commands
    #[command(hide = true)]
    Man {
        /// Their folder, such as ~/.local/share/man/man1
        #[arg(value_hint = ValueHint::DirPath)]
        folder: PathBuf,
    },
}

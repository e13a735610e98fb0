//! The command line. The doc comments here are the text of `--help`.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueHint};
use dtspump::Start;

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
    /// Do a run for a program that embeds dtspump
    #[command(name = dtspump::Isolation::COMMAND, hide = true)]
    IsolatedRun,
    /// Write the man pages of these commands
    #[command(hide = true)]
    Man {
        /// Their folder, such as ~/.local/share/man/man1
        #[arg(value_hint = ValueHint::DirPath)]
        folder: PathBuf,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Print a report on standard output, as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Show only errors, and a line for failed rows
    #[arg(long, short, global = true)]
    pub quiet: bool,
    /// The most threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct PackageArguments {
    /// The package, a TOML file
    #[arg(value_hint = ValueHint::FilePath)]
    pub package: PathBuf,
    /// Set a variable (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    pub set: Vec<(String, String)>,
    /// Take only this task
    #[arg(long, value_name = "NAME")]
    pub task: Option<String>,
}

#[derive(Args)]
pub struct PreviewFlag {
    /// Show the columns and the first N rows as transformed, and write nothing
    #[arg(long = "preview", value_name = "N", num_args = 0..=1, default_missing_value = "10")]
    pub rows: Option<NonZeroU64>,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct StartFlags {
    /// Go on after the last batch that a stopped run committed
    #[arg(long, conflicts_with = "rows")]
    resume: bool,
    /// Discard a stopped run's checkpoint, and start from the first row
    #[arg(long, conflicts_with = "rows")]
    restart: bool,
    /// Add the mended rows of this rejects file, in place of reading the source
    #[arg(long, value_name = "REJECTS", value_hint = ValueHint::FilePath)]
    retry: Option<PathBuf>,
}

impl StartFlags {
    pub fn start(&self) -> Start {
        match &self.retry {
            Some(file) => Start::Retry(file.clone()),
            None if self.resume => Start::Resume,
            None if self.restart => Start::Restart,
            None => Start::Fresh,
        }
    }
}

pub fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

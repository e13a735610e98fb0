//! The arguments that several commands share. The doc comments here are the text of `--help`.

use std::env;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use clap::{Args, ValueHint};
use dtspump::{Isolation, Start};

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
    // How to start the command again.
    #[arg(skip)]
    pub child: Option<Isolation>,
}

impl Common {
    /// How to isolate work that may crash. If that is turned off, this readies the command's own process for it.
    pub fn isolation(&self) -> Option<Isolation> {
        // A debugger follows only the process that it started.
        let is_off =
            env::var_os("DTSPUMP_ONE_PROCESS").is_some_and(|value| !value.is_empty() && value != "0");
        let child = self.child.clone().filter(|_| !is_off);
        if child.is_none() {
            // If this fails, there is no standard output for a plugin to spoil.
            let _ = dtspump::process::reserve_standard_output();
        }
        child.map(|child| child.attached().show_prints(true))
    }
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

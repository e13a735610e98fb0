//! `dtspump plugin ...`: the plugin author's commands, each in a file of its own with its arguments.

mod check;

use clap::Subcommand;

use super::Exit;
use super::args::Common;

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Test a plugin against the rules of the ABI, and time it
    Check(Box<check::CheckArguments>),
}

impl PluginCommand {
    pub fn run(self, common: &Common) -> Exit {
        match self {
            Self::Check(arguments) => arguments.run(common),
        }
    }
}

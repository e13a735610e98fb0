//! `dtspump plugin ...`: the plugin author's commands, each in a file of its own with its arguments.

use clap::Subcommand;

use super::Exit;
use super::args::Common;

#[derive(Subcommand)]
pub enum PluginCommand {}

impl PluginCommand {
    pub fn run(self, _common: &Common) -> Exit {
        match self {}
    }
}

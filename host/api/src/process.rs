//! For a program that owns its process, as the command does: Ctrl-C, standard output, arguments and the exit.
//!
//! Each function here acts on the whole process, so a job never calls one in the program's process.

pub use dtspump_core::os::{
    hide_in_arguments, names_standard_output, prepare_signals, reserve_standard_output, set_on_interrupt,
    standard_output,
};

/// Ends the process while jobs are still running in it, and deletes their temporary files. No exit handlers run,
/// since they would tear down a plugin that is still in use.
pub fn exit_mid_run(code: u8) -> ! {
    dtspump_core::files::remove_unfinished_files();
    dtspump_core::os::exit_at_once(code)
}

//! The bytes of a file source or destination, whatever their format.

mod input;
mod output;

pub use input::Input;
pub use output::OutputFile;

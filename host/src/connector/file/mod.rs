//! The bytes of a file source or destination, whatever their format.

mod compress;
mod glob;
mod input;
mod output;

pub use compress::{compression_of, decompress};
pub use glob::matching_files;
pub use input::InputFile;
pub use output::OutputFile;

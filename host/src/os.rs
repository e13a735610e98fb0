//! Everything that is particular to one operating system.

mod files;
pub mod libraries;
mod process;

pub use files::*;
pub use process::*;

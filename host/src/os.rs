//! Everything that is particular to one operating system.

mod files;
pub mod libraries;

pub use files::*;

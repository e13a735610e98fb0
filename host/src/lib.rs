//! A data pump that runs your own native code on every row.

pub mod convert;
mod os;
pub mod package;
pub mod plugin;
pub mod variables;

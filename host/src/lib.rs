//! A data pump that runs your own native code on every row.

pub mod convert;
pub mod package;
pub mod variables;

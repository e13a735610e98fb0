//! The text formats: delimited, fixed width and JSON Lines.

mod common;
pub mod delimited;
pub mod fixed;
pub mod json_lines;

//! Text formats (delimited, fixed width and JSON Lines), and the file handling that every format shares.

pub mod binary;
pub mod delimited;
pub mod file;
pub mod fixed;
pub mod json_lines;
mod text;

//! The command, compiled outside the library. This fails to build if it uses anything but the public API.

#[path = "../host/src/cli/mod.rs"]
pub mod cli;

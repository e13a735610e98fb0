//! Everything that is particular to one operating system.

mod files;
pub mod libraries;
mod process;
mod sockets;
mod worker;

pub use files::*;
pub use process::*;
pub use sockets::*;
pub use worker::*;

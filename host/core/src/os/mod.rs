//! Everything that is particular to one operating system.

mod access;
mod files;
pub mod libraries;
mod process;
mod sockets;
mod worker;

pub use access::*;
pub use files::*;
pub use process::*;
pub use sockets::*;
pub use worker::*;

//! Everything that is particular to one operating system.

mod files;
pub mod libraries;
mod process;
#[cfg(feature = "postgres")]
mod sockets;
mod worker;

pub use files::*;
pub use process::*;
#[cfg(feature = "postgres")]
pub use sockets::*;
pub use worker::*;

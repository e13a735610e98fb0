//! Everything that is particular to one operating system, which today is Linux.
//!
//! No other code of the host calls the system or names its special files, so a port rewrites only this module.
//! It uses nothing else of this crate.

mod child;
mod files;
pub mod libraries;
mod process;
mod shared_memory;
mod signals;
mod sockets;
mod standard_streams;

pub use child::*;
pub use files::*;
pub use process::*;
pub use shared_memory::*;
pub use signals::*;
pub use sockets::*;
pub use standard_streams::*;

/// Turns the -1 by which a system call fails into the error that it has set.
fn checked(result: libc::c_int) -> std::io::Result<libc::c_int> {
    if result == -1 { Err(std::io::Error::last_os_error()) } else { Ok(result) }
}

//! What a client of a database server needs from the system.

use std::ffi::CStr;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;
use std::{io, mem, ptr};

use socket2::Socket;

/// Waits up to `timeout` until `socket` can be read or, if `to_write`, written. Says whether it can.
pub fn wait_for_socket(socket: &Socket, to_write: bool, timeout: Duration) -> io::Result<bool> {
    let events = libc::POLLIN | if to_write { libc::POLLOUT } else { 0 };
    super::poll(socket.as_raw_fd(), events, timeout)
}

/// Whether a connection that does not block has been started.
pub fn is_in_progress(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::EINPROGRESS)
}

/// Sends without raising SIGPIPE.
pub fn send(socket: &Socket, bytes: &[u8]) -> io::Result<usize> {
    socket.send_with_flags(bytes, libc::MSG_NOSIGNAL)
}

/// Limits how long sent bytes may go unacknowledged.
pub fn limit_sending(socket: &Socket, limit: Option<Duration>) -> io::Result<()> {
    socket.set_tcp_user_timeout(limit)
}

/// Where a PostgreSQL server on this machine has its socket.
pub fn postgres_socket_folder() -> &'static str {
    Some("/var/run/postgresql").filter(|folder| Path::new(folder).is_dir()).unwrap_or("/tmp")
}

/// Whether only its owner may use a file.
pub fn is_private(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 == 0)
}

/// The login name of the user that this process runs as.
pub fn user_name() -> Option<String> {
    let (mut text, mut found) = ([0; 4096], ptr::null_mut());
    // SAFETY: all zeros is a valid `passwd`, and the call gets live buffers with their true sizes. If it finds
    // the user, `pw_name` points at a NUL-terminated string in `text`.
    unsafe {
        let mut entry: libc::passwd = mem::zeroed();
        libc::getpwuid_r(libc::geteuid(), &mut entry, text.as_mut_ptr(), text.len(), &mut found);
        (!found.is_null()).then(|| CStr::from_ptr(entry.pw_name).to_string_lossy().into_owned())
    }
}

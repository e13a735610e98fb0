//! A child process that shares a socket and a file with its parent, on Linux.

use std::ffi::OsStr;
use std::fs::File;
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

use super::{Death, STANDARD_INPUT, is_descriptor_path, poll};

/// A child that stops in the middle of a message for this long is taken for dead.
const STALL: Duration = Duration::from_secs(20);

pub struct Worker {
    child: Child,
    pub socket: UnixStream,
}

impl Worker {
    /// The child gets the socket as its standard input and `shared` as its standard output, which needs no code
    /// between `fork` and `exec`. In a group of its own, it does not hear the terminal's Ctrl-C.
    pub fn start<'a>(
        program: &Path,
        arguments: impl Iterator<Item = &'a OsStr>,
        shared: &File,
    ) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(STALL)).and(socket.set_write_timeout(Some(STALL)))?;
        for end in [&socket, &theirs] {
            // Room for a whole piece of a stream, as far as the system allows.
            socket2::SockRef::from(end).set_send_buffer_size(2 << 20)?;
        }
        let mut command = Command::new(program);
        command
            .args(arguments)
            .stdin(OwnedFd::from(theirs))
            .stdout(shared.try_clone()?)
            .stderr(Stdio::null());
        Ok(Self { child: command.process_group(0).spawn()?, socket })
    }

    /// Whether a read from the socket would return at once. It waits up to `patience` for that.
    pub fn has_said_more(&self, patience: Duration) -> io::Result<bool> {
        poll(self.socket.as_raw_fd(), libc::POLLIN, patience + Duration::from_micros(999))
    }

    /// Kills what the child has started. Call it straight after [`Self::end`].
    pub fn end_group(&self) {
        // SAFETY: it takes no pointers. No other process gets a group's id while that has members.
        unsafe { libc::kill(-(self.child.id() as libc::pid_t), libc::SIGKILL) };
    }

    pub fn hang_up(&self) {
        let _ = self.socket.shutdown(Shutdown::Write);
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// Waits up to `patience` for its end, and then kills it.
    pub fn end(&mut self, patience: Duration) -> Death {
        let start = Instant::now();
        while !self.has_ended() {
            if start.elapsed() >= patience {
                let _ = self.child.kill();
                break;
            }
            thread::sleep(Duration::from_micros(200));
        }
        match self.child.wait() {
            Ok(status) => status.signal().map_or(Death::Exit(status.code().unwrap_or(0)), Death::Signal),
            // The program reaps all its children itself.
            Err(_) => Death::Unknown,
        }
    }
}

/// In the child: the socket and the shared file. Whatever uses their old places finds nothing there.
pub fn take_worker_files() -> io::Result<(UnixStream, File)> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket
        .local_addr()
        .map_err(|_| io::Error::other("only a program that embeds dtspump can ask for this"))?;
    let shared = io::stdout().as_fd().try_clone_to_owned()?.into();
    let nowhere = File::options().read(true).write(true).open("/dev/null")?;
    for descriptor in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
        // SAFETY: the descriptor stays open, and only leads elsewhere.
        unsafe { libc::dup2(nowhere.as_raw_fd(), descriptor) };
    }
    Ok((socket, shared))
}

/// In the child: kills it, and all that it has started.
pub fn end_own_group() {
    // SAFETY: it takes no pointers. The child leads its group, or else no group has its id.
    unsafe { libc::kill(-libc::getpid(), libc::SIGKILL) };
}

/// Whether a package's `file` stands for something that this process has open, and a child would not.
pub fn is_own_stream(file: &Path) -> bool {
    file == "-" || file == STANDARD_INPUT || is_descriptor_path(file)
}

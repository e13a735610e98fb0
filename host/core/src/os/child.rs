//! A child process that shares a channel and a file with its parent.

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use serde::{Deserialize, Serialize};

use super::{
    checked, describe_signal, poll, redirect, reserve_standard_output, standard_input, standard_output,
};

/// A child that stops in the middle of a message for this long is taken for dead.
const STALL_LIMIT: Duration = Duration::from_secs(20);

/// A child process, as its parent sees it.
pub struct ChildProcess {
    child: Child,
    /// The parent's end of the two-way stream of bytes between the two.
    pub channel: UnixStream,
    /// What an attached child must be told, so that it can take the parent's standard input and output.
    pub streams: Option<InheritedStreams>,
}

impl ChildProcess {
    /// Starts `command`, which should call [`connect_to_parent`].
    ///
    /// An attached child inherits this process's standard input and output, and belongs to its terminal: it
    /// may read from that, and hears its Ctrl-C. Any other child leads a process group of its own.
    pub fn start(mut command: Command, shared: &File, is_attached: bool) -> io::Result<Self> {
        let (channel, theirs) = UnixStream::pair()?;
        channel.set_read_timeout(Some(STALL_LIMIT)).and(channel.set_write_timeout(Some(STALL_LIMIT)))?;
        for end in [&channel, &theirs] {
            // Room for a whole piece of a stream, as far as the system allows.
            socket2::SockRef::from(end).set_send_buffer_size(2 << 20)?;
        }
        // As standard streams, these two reach the child with no code between `fork` and `exec`.
        command.stdin(OwnedFd::from(theirs)).stdout(shared.try_clone()?);
        if !is_attached {
            return Ok(Self { child: command.process_group(0).spawn()?, channel, streams: None });
        }
        let files = [standard_input()?, standard_output()?];
        let descriptors = files.each_ref().map(File::as_raw_fd);
        for descriptor in descriptors {
            // SAFETY: the descriptor is open, and this only keeps it open across `exec`.
            checked(unsafe { libc::fcntl(descriptor, libc::F_SETFD, 0) })?;
        }
        Ok(Self { child: command.spawn()?, channel, streams: Some(InheritedStreams(descriptors)) })
    }

    /// Whether a read from the channel would return at once. It waits up to `timeout` for that.
    pub fn wait_readable(&self, timeout: Duration) -> io::Result<bool> {
        poll(self.channel.as_raw_fd(), libc::POLLIN, timeout + Duration::from_micros(999))
    }

    pub fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// Waits for the child's exit. It kills the child once `is_overdue` says so of the time that it has waited.
    pub fn wait(&mut self, is_overdue: impl Fn(Duration) -> bool) -> ProcessExit {
        let start = Instant::now();
        while !self.has_exited() {
            if is_overdue(start.elapsed()) {
                let _ = self.child.kill();
                break;
            }
            thread::sleep((start.elapsed() / 8).min(Duration::from_millis(10)));
        }
        // It fails in a program that reaps all its children itself.
        self.child.wait().map_or(ProcessExit::Unknown, |status| {
            status.signal().map_or(ProcessExit::Code(status.code().unwrap_or(0)), ProcessExit::Signal)
        })
    }

    /// Kills the processes that the child has started, unless it is attached. Call it straight after [`Self::wait`].
    pub fn kill_descendants(&self) {
        if self.streams.is_none() {
            // SAFETY: it takes no pointers. No other process gets a group's id while that has members.
            unsafe { libc::kill(-(self.child.id() as libc::pid_t), libc::SIGKILL) };
        }
    }
}

/// In the child: takes the channel and the shared file. Standard input is then empty, and standard output leads
/// to standard error.
pub fn connect_to_parent() -> io::Result<(UnixStream, File)> {
    let (channel, shared) = (UnixStream::from(OwnedFd::from(standard_input()?)), standard_output()?);
    let no_parent = |_| io::Error::other("only a program that embeds dtspump can ask for this");
    channel.local_addr().map_err(no_parent)?;
    redirect(libc::STDIN_FILENO, &File::open("/dev/null")?)?;
    redirect(libc::STDOUT_FILENO, &io::stderr())?;
    Ok((channel, shared))
}

/// In the child: kills it and, unless it is attached, all that it has started.
pub fn kill_self_and_descendants() {
    // SAFETY: the calls take no pointers. The child leads its group, or else no group has its id.
    unsafe {
        libc::kill(-libc::getpid(), libc::SIGKILL);
        libc::raise(libc::SIGKILL);
    }
}

/// The numbers under which an attached child has its parent's standard input and output.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct InheritedStreams([RawFd; 2]);

impl InheritedStreams {
    /// In the child: makes these its standard input and its [reserved](reserve_standard_output) standard output.
    pub fn adopt(self) -> io::Result<()> {
        for (stream, descriptor) in [libc::STDIN_FILENO, libc::STDOUT_FILENO].into_iter().zip(self.0) {
            // SAFETY: the parent opened the descriptor for this, so nothing here owns it.
            redirect(stream, &unsafe { OwnedFd::from_raw_fd(descriptor) })?;
        }
        reserve_standard_output()
    }
}

/// How a process ended. It is displayed as what the process did, such as "called exit(3)".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessExit {
    /// The process died of this signal.
    Signal(i32),
    /// The process called `exit` or `_exit` with this code.
    Code(i32),
    /// The parent killed the process after this long.
    TimeLimit(Duration),
    /// The parent could not learn how the process ended.
    Unknown,
}

impl ProcessExit {
    /// Whether the process ended as one does that has run out of memory or of processor time.
    pub(crate) fn may_be_at_a_limit(self) -> bool {
        matches!(self, Self::Signal(libc::SIGABRT | libc::SIGKILL | libc::SIGXCPU))
    }

    /// Whether the process ended because it was asked to, as by Ctrl-C.
    pub fn is_interruption(self) -> bool {
        matches!(self, Self::Signal(libc::SIGINT | libc::SIGTERM))
    }
}

impl fmt::Display for ProcessExit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Signal(signal) => write!(formatter, "crashed ({})", describe_signal(*signal)),
            Self::Code(code) => write!(formatter, "called exit({code})"),
            Self::TimeLimit(limit) => write!(formatter, "was still running at the time limit of {limit:?}"),
            Self::Unknown => formatter.write_str("crashed or called exit"),
        }
    }
}

//! Threads, shared memory, the heap and the end of a process on Linux.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::{self, NonNull};
use std::time::Duration;

/// A number, never 0, that no other live thread has. A signal handler may ask for it.
pub fn thread_id() -> u64 {
    // SAFETY: it takes nothing, and only reads a register.
    unsafe { libc::pthread_self() as u64 }
}

/// Makes a write to a broken pipe an error, not the end of the process, on this thread and those that it starts.
pub fn block_sigpipe() {
    // SAFETY: the set is live, and is filled in before it is read.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigemptyset(&mut signals);
        libc::sigaddset(&mut signals, libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, ptr::null_mut());
    }
}

/// An empty file that lies in memory, and has no name.
pub fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string, and a new descriptor has no other owner.
    unsafe {
        match libc::memfd_create(c"dtspump".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}

/// The start of a file, as memory that every process which maps it shares. It is aligned to a page.
pub struct SharedMemory {
    start: NonNull<u8>,
    length: usize,
}

// SAFETY: it hands out only a raw pointer, and any thread may unmap it.
unsafe impl Send for SharedMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for SharedMemory {}

impl SharedMemory {
    pub fn map(file: &File, length: usize) -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping disturbs no memory that is in use.
        let start =
            unsafe { libc::mmap(ptr::null_mut(), length, access, libc::MAP_SHARED, file.as_raw_fd(), 0) };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        start.map(|start| Self { start, length }).ok_or_else(io::Error::last_os_error)
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: `map` made this mapping, and what borrowed it has gone.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.length) };
    }
}

/// The bytes that `malloc` has handed out and not had back, if it says.
pub fn heap_in_use() -> Option<i64> {
    // Small blocks in this thread's cache count as in use. Filling the cache makes that a constant.
    for size in (24..=1032).step_by(16) {
        // SAFETY: each block is freed once, and never touched.
        unsafe {
            std::hint::black_box([size; 32].map(|size| libc::malloc(size)))
                .into_iter()
                .for_each(|block| libc::free(block))
        };
    }
    // SAFETY: it takes nothing. Its newer twin, with wider fields, would rule out older systems.
    #[cfg(target_env = "gnu")]
    let bytes = Some(unsafe { libc::mallinfo() }).map(|it| i64::from(it.uordblks) + i64::from(it.hblkhd));
    #[cfg(not(target_env = "gnu"))]
    let bytes = None;
    bytes.filter(|&bytes| bytes > 0)
}

/// How a process ended before its work was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Death {
    /// By this signal.
    Signal(i32),
    /// By a call to `exit` or `_exit`, with this code.
    Exit(i32),
    /// Its parent killed it after this long.
    TimeLimit(Duration),
    /// Its parent could not learn how.
    Unknown,
}

impl Death {
    pub(crate) fn as_verb(self) -> String {
        match self {
            Self::Signal(signal) => format!("crashed ({})", describe_signal(signal)),
            Self::Exit(code) => format!("called exit({code})"),
            Self::TimeLimit(limit) => format!("was still running at the time limit of {limit:?}"),
            Self::Unknown => "crashed or called exit".to_owned(),
        }
    }
}

/// The name of a signal that ends a process, and what it usually means.
fn describe_signal(signal: i32) -> String {
    let known = match signal {
        libc::SIGSEGV => "SIGSEGV: a bad pointer or a stack overflow",
        libc::SIGBUS => "SIGBUS: a bad pointer",
        libc::SIGABRT => "SIGABRT: abort, a failed assertion or a spoilt heap",
        libc::SIGFPE => "SIGFPE: an integer division by zero, or one that overflows",
        libc::SIGILL => "SIGILL: a trap or an illegal instruction",
        libc::SIGTRAP => "SIGTRAP: a trap",
        libc::SIGKILL => "SIGKILL: killed by another program, or for want of memory",
        _ => return format!("signal {signal}"),
    };
    known.into()
}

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

/// Makes a write to a broken pipe, or past `ulimit -f`, an error and not the end of the process, on this thread
/// and those that it starts.
pub fn block_write_signals() {
    // SAFETY: the set is live, and is filled in before it is read.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigemptyset(&mut signals);
        libc::sigaddset(&mut signals, libc::SIGPIPE);
        libc::sigaddset(&mut signals, libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, ptr::null_mut());
    }
}

fn limit_of(resource: libc::c_int) -> libc::rlim_t {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is live, and is all that the call writes.
    unsafe { libc::getrlimit(resource as _, &mut limit) };
    limit.rlim_cur
}

/// Whether the process has a limit on its memory or its processor time, at which it would die.
pub fn has_fatal_limit() -> bool {
    [libc::RLIMIT_AS, libc::RLIMIT_DATA, libc::RLIMIT_CPU]
        .into_iter()
        .any(|resource| limit_of(resource as _) != libc::RLIM_INFINITY)
}

/// Sets a file's length. Past `ulimit -f` that is an error, also on a thread that would get a signal for it.
pub fn set_length(file: &File, length: usize) -> io::Result<()> {
    if length as libc::rlim_t > limit_of(libc::RLIMIT_FSIZE as _) {
        return Err(io::Error::from_raw_os_error(libc::EFBIG));
    }
    file.set_len(length as u64)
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
    /// With no `file`, it is zeroes that only forked processes share.
    pub fn map(file: Option<&File>, length: usize) -> io::Result<Self> {
        let (kind, descriptor) = file.map_or((libc::MAP_ANONYMOUS, -1), |file| (0, file.as_raw_fd()));
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping disturbs no memory that is in use.
        let start =
            unsafe { libc::mmap(ptr::null_mut(), length, access, libc::MAP_SHARED | kind, descriptor, 0) };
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
    /// Whether it is how a process ends that has run out of memory or of processor time.
    pub fn may_be_at_a_limit(self) -> bool {
        matches!(self, Self::Signal(libc::SIGABRT | libc::SIGKILL | libc::SIGXCPU))
    }

    pub fn as_verb(self) -> String {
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
        libc::SIGABRT => "SIGABRT: abort, an uncaught exception, a failed assertion or a spoilt heap",
        libc::SIGFPE => "SIGFPE: an integer division by zero, or one that overflows",
        libc::SIGILL => "SIGILL: a trap or an illegal instruction",
        libc::SIGTRAP => "SIGTRAP: a trap",
        libc::SIGKILL => "SIGKILL: killed by another program, or for want of memory",
        libc::SIGXCPU => "SIGXCPU: the limit on processor time",
        _ => return format!("signal {signal}"),
    };
    known.into()
}

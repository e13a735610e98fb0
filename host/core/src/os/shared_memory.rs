//! Memory that a process shares with its child.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::{self, NonNull};

use super::{checked, resource_limit};

/// An empty file that lies in memory, and has no name.
pub fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string, and a new descriptor has no other owner.
    unsafe { Ok(File::from_raw_fd(checked(libc::memfd_create(c"dtspump".as_ptr(), libc::MFD_CLOEXEC))?)) }
}

/// Memory that starts as zeroes, is aligned to a page, and is seen by each process that opens it.
pub struct SharedMemory {
    start: NonNull<u8>,
    length: usize,
    /// The system's number for the memory, unless it lies in the file.
    pub segment: Option<i32>,
}

// SAFETY: it hands out only a raw pointer, and any thread may unmap it.
unsafe impl Send for SharedMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for SharedMemory {}

impl SharedMemory {
    /// Makes the memory as the start of the empty `file`, which reaches even a child in a sandbox. If
    /// `ulimit -f` would leave that file too little room, the memory is a System V segment.
    pub fn create(file: &File, length: usize) -> io::Result<Self> {
        if resource_limit(libc::RLIMIT_FSIZE as _) / 2 >= length as libc::rlim_t {
            file.set_len(length as u64)?;
            return Self::open(file, length, None);
        }
        // SAFETY: it takes no pointers.
        let segment = checked(unsafe { libc::shmget(libc::IPC_PRIVATE, length, 0o600) })?;
        let memory = Self::open(file, length, Some(segment));
        // SAFETY: this command reads no pointer. The segment lasts, and can be opened, until its last user ends.
        unsafe { libc::shmctl(segment, libc::IPC_RMID, ptr::null_mut()) };
        memory
    }

    /// Opens what another process has made, by its file, its length and its [`segment`](Self::segment).
    pub fn open(file: &File, length: usize, segment: Option<i32>) -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping disturbs no memory that is in use.
        let start = unsafe {
            match segment {
                Some(segment) => libc::shmat(segment, ptr::null(), 0),
                None => libc::mmap(ptr::null_mut(), length, access, libc::MAP_SHARED, file.as_raw_fd(), 0),
            }
        };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        start.map(|start| Self { start, length, segment }).ok_or_else(io::Error::last_os_error)
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: `open` made this mapping, and what borrowed it has gone. This detaches a segment too.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.length) };
    }
}

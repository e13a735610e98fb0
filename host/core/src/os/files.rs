//! Files and pipes on Linux.

use std::ffi::CString;
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

/// A path that reaches the file behind standard input.
pub const STANDARD_INPUT: &str = "/dev/stdin";

/// A path that reaches the file behind standard output.
pub const STANDARD_OUTPUT: &str = "/dev/stdout";

/// Standard input, with no buffer or lock in between.
pub fn standard_input() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// The real standard output and a path to it, once it has been reserved.
static RESERVED_OUTPUT: OnceLock<(File, PathBuf)> = OnceLock::new();

/// Standard output with no buffer or lock in between, also after [`reserve_standard_output`].
pub fn standard_output() -> io::Result<File> {
    match RESERVED_OUTPUT.get() {
        Some((file, _)) => file.try_clone(),
        None => Ok(io::stdout().as_fd().try_clone_to_owned()?.into()),
    }
}

/// Keeps standard output for rows and for [`standard_output`]. Whatever else in the process prints there,
/// such as a plugin, prints to standard error from now on. Only the program's owner should call this.
pub fn reserve_standard_output() -> io::Result<()> {
    let file = standard_output()?;
    let path = descriptor_path(&file).into();
    RESERVED_OUTPUT.get_or_init(|| (file, path));
    // SAFETY: the descriptor stays open, and only leads elsewhere.
    match unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

pub fn names_standard_output(path: &Path) -> bool {
    [STANDARD_OUTPUT, "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name))
}

/// A path to what the user means by `path`, which may be a name for a reserved standard output.
pub fn output_path(path: &Path) -> &Path {
    RESERVED_OUTPUT.get().filter(|_| names_standard_output(path)).map_or(path, |(_, reserved)| reserved)
}

/// Whether a read from `file` would return at once. It waits up to `patience` for that.
pub fn wait_readable(file: &File, patience: Duration) -> io::Result<bool> {
    poll(file.as_raw_fd(), libc::POLLIN, patience)
}

/// A signal just ends the wait.
pub(super) fn poll(fd: libc::c_int, events: libc::c_short, patience: Duration) -> io::Result<bool> {
    let mut request = libc::pollfd { fd, events, revents: 0 };
    // SAFETY: `request` is one live `pollfd`.
    match unsafe { libc::poll(&mut request, 1, patience.as_millis() as libc::c_int) } {
        -1 => match io::Error::last_os_error() {
            cause if cause.kind() == io::ErrorKind::Interrupted => Ok(false),
            cause => Err(cause),
        },
        ready => Ok(ready > 0),
    }
}

/// Reads from `offset`, wherever other readers of `file` are.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

/// The `len` bytes at `offset`, or fewer if the file ends before them.
pub fn read_range(file: &File, offset: u64, len: usize) -> io::Result<Vec<u8>> {
    let (mut bytes, mut filled) = (vec![0; len], 0);
    while filled < len {
        match file.read_at(&mut bytes[filled..], offset + filled as u64) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    bytes.truncate(filled);
    Ok(bytes)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// What differs once a file has been written to or replaced.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    pub inode: u64,
    pub len: u64,
    pub modified: (i64, i64),
    /// No program can set this one back. A new name or owner moves it too.
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(file: &File) -> io::Result<Self> {
        file.metadata().map(Self::new)
    }

    /// `None` if there is no such file.
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().map(Self::new).ok()
    }

    fn new(it: Metadata) -> Self {
        let (modified, changed) = ((it.mtime(), it.mtime_nsec()), (it.ctime(), it.ctime_nsec()));
        Self { inode: it.ino(), len: it.len(), modified, changed }
    }
}

/// Locks a file that is open for writing until it is closed, unless another has it. Unlike [`File::try_lock`],
/// this does not wait for a `flock` command that has been put round the run.
pub fn try_lock(file: &File) -> io::Result<bool> {
    // SAFETY: the struct has only integers. With zeros, it stands for the whole file.
    let mut request: libc::flock = unsafe { std::mem::zeroed() };
    request.l_type = libc::F_WRLCK as libc::c_short;
    // SAFETY: `request` is a live `flock`, which is what this command takes.
    match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &request) } {
        -1 => match io::Error::last_os_error() {
            cause if matches!(cause.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
            cause => Err(cause),
        },
        _ => Ok(true),
    }
}

pub fn has_other_names(file: &Metadata) -> bool {
    file.nlink() > 1
}

/// Whether `sibling` may have been put in `folder` by a user who could not replace `file` there.
pub fn is_strangers(sibling: &Metadata, file: &Metadata, folder: &Metadata) -> bool {
    folder.mode() & libc::S_ISVTX != 0 && sibling.uid() != file.uid()
}

/// A file in `folder` that has no name until [`name_file`] gives it one, if the file system has such files.
pub fn create_unnamed_file(folder: &Path) -> Option<File> {
    let file = File::options().read(true).write(true).custom_flags(libc::O_TMPFILE).open(folder).ok()?;
    Path::new(&descriptor_path(&file)).exists().then_some(file)
}

pub fn name_file(file: &File, name: &Path) -> io::Result<()> {
    let (from, to) = (CString::new(descriptor_path(file))?, CString::new(name.as_os_str().as_bytes())?);
    // SAFETY: both paths are NUL-terminated strings that outlive the call.
    let result = unsafe {
        libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// Gives `file` the group and owner of `model`, as far as this user may.
pub fn copy_owner(model: &Metadata, file: &File) {
    let _ = std::os::unix::fs::fchown(file, None, Some(model.gid()));
    let _ = std::os::unix::fs::fchown(file, Some(model.uid()), None);
}

pub fn is_same_file(first: &Metadata, second: &Metadata) -> bool {
    (first.dev(), first.ino()) == (second.dev(), second.ino())
}

/// Opens a file to read. A named pipe opens at once, though it may have no writer yet.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// Whether `path` stands for a file that is already open, such as standard output.
pub fn is_descriptor_path(path: &Path) -> bool {
    [STANDARD_OUTPUT, "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|start| path.starts_with(start))
}

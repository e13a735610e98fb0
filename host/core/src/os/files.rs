//! Files and pipes, and who may read a new file.

use std::ffi::CString;
use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;
use std::time::Duration;

use super::checked;

const OWNER: u32 = 0o600;
const GROUP: u32 = 0o060;
const OTHERS: u32 = 0o006;

/// The `errno` value for a failure of input or output.
pub const IO_ERROR_CODE: i32 = libc::EIO;

/// Whether a read from `file` would return at once. It waits up to `timeout` for that.
pub fn wait_readable(file: &File, timeout: Duration) -> io::Result<bool> {
    poll(file.as_raw_fd(), libc::POLLIN, timeout)
}

/// Waits up to `timeout` for one of the `events`, and says whether it came. A signal just ends the wait.
pub(super) fn poll(fd: libc::c_int, events: libc::c_short, timeout: Duration) -> io::Result<bool> {
    let mut request = libc::pollfd { fd, events, revents: 0 };
    // SAFETY: `request` is one live `pollfd`.
    match checked(unsafe { libc::poll(&mut request, 1, timeout.as_millis() as libc::c_int) }) {
        Err(cause) if cause.kind() == io::ErrorKind::Interrupted => Ok(false),
        ready => Ok(ready? > 0),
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

/// Writes at `offset`, wherever other writers of `file` are.
pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// What differs once a file has been written to or replaced.
#[derive(Clone, Copy, PartialEq)]
pub struct FileStamp {
    pub inode: u64,
    pub len: u64,
    pub modified: (i64, i64),
    /// When the inode last changed, which no program can set back. A new name or owner moves it too.
    changed: (i64, i64),
}

impl FileStamp {
    pub fn of(file: &File) -> io::Result<Self> {
        file.metadata().map(Self::new)
    }

    /// The stamp of the file at `path`, or `None` if there is none.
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
pub(crate) fn try_lock(file: &File) -> io::Result<bool> {
    // SAFETY: the struct has only integers. With zeros, it stands for the whole file.
    let mut request: libc::flock = unsafe { std::mem::zeroed() };
    request.l_type = libc::F_WRLCK as libc::c_short;
    // SAFETY: `request` is a live `flock`, which is what this command takes.
    match checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &request) }) {
        Err(cause) if matches!(cause.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
        locked => locked.map(|_| true),
    }
}

pub(crate) fn has_hard_links(file: &Metadata) -> bool {
    file.nlink() > 1
}

/// Whether `sibling` may have been put in `folder` by a user who could not replace `file` there.
pub(crate) fn may_be_planted(sibling: &Metadata, file: &Metadata, folder: &Metadata) -> bool {
    folder.mode() & libc::S_ISVTX != 0 && sibling.uid() != file.uid()
}

/// A file in `folder` that has no name until [`name_file`] gives it one, if the file system has such files.
pub(crate) fn create_unnamed_file(folder: &Path) -> Option<File> {
    let file = File::options().read(true).write(true).custom_flags(libc::O_TMPFILE).open(folder).ok()?;
    Path::new(&descriptor_path(&file)).exists().then_some(file)
}

/// Gives a name to a file that [`create_unnamed_file`] made. It fails if the name is taken.
pub(crate) fn name_file(file: &File, name: &Path) -> io::Result<()> {
    let (from, to) = (CString::new(descriptor_path(file))?, CString::new(name.as_os_str().as_bytes())?);
    // SAFETY: both paths are NUL-terminated strings that outlive the call.
    let result = unsafe {
        libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
    };
    checked(result).map(drop)
}

pub(super) fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// Gives `file` the group and owner of `model`, as far as this user may.
pub(crate) fn copy_owner(model: &Metadata, file: &File) {
    let _ = fchown(file, None, Some(model.gid()));
    let _ = fchown(file, Some(model.uid()), None);
}

pub fn is_same_file(first: &Metadata, second: &Metadata) -> bool {
    (first.dev(), first.ino()) == (second.dev(), second.ino())
}

/// Opens a file to read. A named pipe opens at once, though it may have no writer yet.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// Makes a file that only its owner can read.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(OWNER).open(path)
}

/// Makes a file that, beside its owner, only those can read who can read each of `models`.
pub fn create_file_as_private_as(path: &Path, models: &[Metadata]) -> io::Result<File> {
    let mode = models.iter().fold(GROUP | OTHERS, |mode, model| mode & model.mode());
    let file = File::options().write(true).create_new(true).mode(OWNER | mode).open(path)?;
    // A model that is closed to others is open to its own group, which need not be the new file's.
    let groups = Vec::from_iter(models.iter().filter(|it| it.mode() & OTHERS == 0).map(Metadata::gid));
    if let Some(&group) = groups.first().filter(|_| mode & GROUP != 0) {
        let is_in_group =
            groups.iter().all(|&other| other == group) && fchown(&file, None, Some(group)).is_ok();
        if !is_in_group {
            // A file system that has no permissions refuses this, and has nothing to hide.
            let _ = file.set_permissions(Permissions::from_mode(OWNER));
        }
    }
    Ok(file)
}

//! Standard input and output, and the paths that stand for them.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{checked, descriptor_path};

/// A path that reaches the file behind standard input.
pub const STANDARD_INPUT: &str = "/dev/stdin";

/// A path that reaches the file behind standard output.
pub const STANDARD_OUTPUT: &str = "/dev/stdout";

/// The real standard output and a path to it, once it has been reserved.
static RESERVED_OUTPUT: OnceLock<(File, PathBuf)> = OnceLock::new();

/// Standard input, with no buffer or lock in between.
pub fn standard_input() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// Standard output with no buffer or lock in between, also after [`reserve_standard_output`].
pub fn standard_output() -> io::Result<File> {
    match RESERVED_OUTPUT.get() {
        Some((file, _)) => file.try_clone(),
        None => Ok(io::stdout().as_fd().try_clone_to_owned()?.into()),
    }
}

/// Keeps standard output for rows and for [`standard_output`]. Whatever else in the process prints there,
/// such as a plugin, prints to standard error from now on.
pub fn reserve_standard_output() -> io::Result<()> {
    let file = standard_output()?;
    let path = descriptor_path(&file).into();
    RESERVED_OUTPUT.get_or_init(|| (file, path));
    redirect(libc::STDOUT_FILENO, &io::stderr())
}

/// Makes the standard stream numbered `stream` lead to `file`.
pub(super) fn redirect(stream: RawFd, file: &impl AsRawFd) -> io::Result<()> {
    // SAFETY: the stream's descriptor stays open, and only leads elsewhere.
    checked(unsafe { libc::dup2(file.as_raw_fd(), stream) }).map(drop)
}

/// Whether `path` is one of the system's names for standard output.
pub fn names_standard_output(path: &Path) -> bool {
    [STANDARD_OUTPUT, "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name))
}

/// A path to what the user means by `path`, which may be a name for a reserved standard output.
pub fn output_path(path: &Path) -> &Path {
    RESERVED_OUTPUT.get().filter(|_| names_standard_output(path)).map_or(path, |(_, reserved)| reserved)
}

/// Whether `path` stands for a file that is already open, such as standard output.
pub fn is_descriptor_path(path: &Path) -> bool {
    [STANDARD_OUTPUT, "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|start| path.starts_with(start))
}

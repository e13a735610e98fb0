//! Files that appear whole or not at all, appends that can be undone, and the files of rejects.

mod append;
pub mod rejects;
mod staged;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use append::{LockedFile, committed_len, tidy_append};
pub use staged::{StagedFile, remove_unfinished_files};

use crate::os;

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Names the temporary folder in its error, so that this is not taken for a fault of the file in hand.
pub fn in_temporary_folder(cause: io::Error) -> io::Error {
    io::Error::other(format!(
        "it needs room in the temporary folder, {} (set TMPDIR to use another): {cause}",
        std::env::temp_dir().display()
    ))
}

/// Makes the names in a folder outlast a power cut, where the file system can sync a folder.
pub fn sync_folder(folder: &Path) {
    let _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
}

/// The file that writing to `path` would reach. It need not exist.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..40 {
        match fs::read_link(&path) {
            Ok(link) => path = folder_of(&path).join(link),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// Whether two paths reach one regular file, or would once it is made.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    if let (Ok(first), Ok(second)) = (fs::metadata(first), fs::metadata(second)) {
        return first.is_file() && os::is_same_file(&first, &second);
    }
    let place = |path| {
        let path = follow_links(path).ok()?;
        Some(folder_of(&path).canonicalize().ok()?.join(path.file_name()?))
    };
    place(first).is_some_and(|first| Some(first) == place(second))
}

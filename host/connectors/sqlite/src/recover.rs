//! Tidies up after a process that died with a database open.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{FileState, open};

/// Undoes the open transaction, and deletes the journal. If that fails, the next reader undoes it.
pub fn recover(path: &Path, is_new: bool) {
    let Ok(path) = path.canonicalize() else { return };
    let beside = |suffix: &str| PathBuf::from(OsString::from_iter([path.as_os_str(), suffix.as_ref()]));
    let journal = beside("-journal");
    // Taking the lock plays a journal back, and closing the last connection deletes a write-ahead log.
    if (journal.exists() || beside("-wal").exists())
        && let Ok(connection) = open(&path, FileState::Found, &Arc::default())
        && connection.execute_batch("BEGIN IMMEDIATE").is_ok()
    {
        // SQLite leaves a journal that was never needed. Under the lock it is no other program's.
        let _ = fs::remove_file(&journal);
    }
    if is_new && fs::metadata(&path).is_ok_and(|file| file.len() == 0) {
        let _ = fs::remove_file(journal);
        let _ = fs::remove_file(path);
    }
}

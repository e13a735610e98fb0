//! Adds to a file in place, one run at a time, so that an append which is cut short can be undone.
//!
//! The new bytes are first put beside the file as a journal, which also says where they go. Their last byte
//! commits them. A file that ends in only a part of its journal is torn: readers stop short of that part, and
//! the next writer cuts it off.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::{StagedFile, folder_of, follow_links, sync_folder};
use crate::crash::{self, CrashNote};
use crate::os::{self, FileStamp};

const BLOCK_BYTES: usize = 1 << 20;

/// The size of a journal's trailer: the file's old length, its inode, and a hash of its last old bytes.
const TRAILER_BYTES: usize = 24;

/// A file to which no other run adds while this lives.
pub struct LockedFile {
    path: PathBuf,
    pub file: File,
    /// The state of the file once the lock was taken and a torn append undone.
    pub stamp: FileStamp,
    /// Whether the lock is held. Some file systems have no locks.
    is_locked: bool,
}

impl LockedFile {
    /// Opens and locks a file, and undoes a torn append. It waits for the lock, and gives `None` for a missing file.
    pub fn open(path: &Path, cancel: &AtomicBool) -> io::Result<Option<Self>> {
        let path = follow_links(path)?;
        loop {
            let file = match File::options().read(true).append(true).open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                opened => opened?,
            };
            let is_locked = loop {
                match os::try_lock(&file) {
                    Ok(false) => thread::sleep(Duration::from_millis(5)),
                    outcome => break outcome.is_ok(),
                }
                check_cancel(cancel)?;
            };
            // The last holder may have put a new file in its place.
            let metadata = file.metadata()?;
            if fs::metadata(&path).is_ok_and(|named| os::is_same_file(&named, &metadata)) {
                undo_torn_append(&path, &file)?;
                return Ok(Some(Self { stamp: FileStamp::of(&file)?, path, file, is_locked }));
            }
            check_cancel(cancel)?;
        }
    }

    /// Whether a program that takes no lock has changed or replaced the file.
    pub fn has_changed(&self) -> bool {
        FileStamp::at(&self.path) != Some(self.stamp)
    }

    /// Whether [`append`](Self::append) is safe. A hard link would not find the journal, and may be a snapshot.
    pub fn may_grow_in_place(&self) -> io::Result<bool> {
        Ok(self.is_locked && !os::has_hard_links(&self.file.metadata()?))
    }

    /// Adds all of `added`, which `staged` stands for, or none of it.
    pub fn append(&self, staged: StagedFile, mut added: &File, cancel: &AtomicBool) -> io::Result<()> {
        let (old, added_len) = (FileStamp::of(&self.file)?, added.metadata()?.len());
        added.seek(io::SeekFrom::End(0))?;
        let trailer = [old.len, old.inode, hash_before(&self.file, old.len)?];
        added.write_all(trailer.map(u64::to_le_bytes).as_flattened())?;
        added.sync_data()?;
        let journal = journal_path(&self.path);
        crash::note(|| CrashNote::Append(self.path.as_os_str().into()));
        staged.publish_as(added, &journal)?;
        sync_folder(folder_of(&journal));

        let copy_block = |offset| {
            check_cancel(cancel)?;
            (&self.file).write_all(&block_at(added, offset, added_len)?)
        };
        let copied = (0..added_len).step_by(BLOCK_BYTES).try_for_each(copy_block);
        let outcome = copied.and_then(|()| self.file.sync_data());
        if let Err(cause) = &outcome
            && cut(&self.file, old.len).is_err()
            && !self.file.metadata().is_ok_and(|it| it.len() == old.len)
        {
            let message = format!("{cause}; new rows may be left after its first {} bytes", old.len);
            return Err(io::Error::other(message));
        }
        // A journal that stays does no harm, since the file has all of it or none.
        let _ = fs::remove_file(journal);
        outcome
    }
}

fn undo_torn_append(path: &Path, file: &File) -> io::Result<()> {
    let journal = journal_path(path);
    if journal.exists() {
        let stamp = FileStamp::of(file)?;
        let len = len_by_journal(&journal, file, stamp)?;
        if len < stamp.len {
            cut(file, len)?;
        }
        fs::remove_file(journal)?;
    }
    Ok(())
}

fn cut(file: &File, len: u64) -> io::Result<()> {
    file.set_len(len)?;
    file.sync_data()
}

fn check_cancel(cancel: &AtomicBool) -> io::Result<()> {
    if cancel.load(Ordering::Relaxed) { Err(ErrorKind::Interrupted.into()) } else { Ok(()) }
}

/// Undoes what a dead run has appended to `path`, and deletes its journal. A run that has the lock now, or
/// takes it later, does the same.
pub fn tidy_append(path: &Path) {
    if follow_links(path).is_ok_and(|path| journal_path(&path).exists()) {
        let _ = LockedFile::open(path, &AtomicBool::new(true));
    }
}

/// The stamp of `file`, and its length without an append that is under way or torn. It takes no lock.
pub fn committed_len(path: &Path, file: &File) -> io::Result<(FileStamp, u64)> {
    let journal = journal_path(&follow_links(path)?);
    let (mut stamp, mut tries) = (FileStamp::of(file)?, 1);
    loop {
        let len = len_by_journal(&journal, file, stamp);
        // An append may have ended, and taken its journal away, since the stamp was taken.
        let later = FileStamp::of(file)?;
        if later.len == stamp.len || tries == 8 || len.as_ref().is_ok_and(|&len| len < stamp.len) {
            return Ok((stamp, len?));
        }
        (stamp, tries) = (later, tries + 1);
    }
}

fn journal_path(path: &Path) -> PathBuf {
    // A hash fits in a name however long the file's is.
    let hash = xxh3_64(path.file_name().unwrap_or_default().as_encoded_bytes());
    folder_of(path).join(format!(".dtspump-{hash:016x}.journal"))
}

/// The length of `file`, less a part of the journal at `path` in which it ends.
fn len_by_journal(path: &Path, file: &File, stamp: FileStamp) -> io::Result<u64> {
    let journal = match path.is_file().then(|| File::open(path)) {
        None => return Ok(stamp.len),
        Some(Err(error)) if error.kind() == ErrorKind::NotFound => return Ok(stamp.len),
        Some(opened) => opened?,
    };
    let metadata = journal.metadata()?;
    let added_len = metadata.len().saturating_sub(TRAILER_BYTES as u64);
    let trailer = os::read_range(&journal, added_len, TRAILER_BYTES)?;
    let &[old_len, inode, hash] = trailer.as_chunks().0 else { return Ok(stamp.len) };
    let [old_len, inode, hash] = [old_len, inode, hash].map(u64::from_le_bytes);
    let is_of_this_file = inode == stamp.inode
        && old_len < stamp.len
        && hash == hash_before(file, old_len)?
        && !os::may_be_planted(&metadata, &file.metadata()?, &folder_of(path).metadata()?);
    if !is_of_this_file {
        return Ok(stamp.len);
    }
    let copied = added_len.min(stamp.len - old_len);
    for offset in (0..copied).step_by(BLOCK_BYTES) {
        if block_at(&journal, offset, copied)? != block_at(file, old_len + offset, old_len + copied)? {
            return Err(io::Error::other(format!(
                "a run was killed as it appended after byte {old_len}, and the file has been written to since; \
                 take out that run's rows, and then delete {}",
                path.display()
            )));
        }
    }
    Ok(if copied < added_len { old_len } else { stamp.len })
}

fn block_at(file: &File, offset: u64, end: u64) -> io::Result<Vec<u8>> {
    os::read_range(file, offset, (end - offset).min(BLOCK_BYTES as u64) as usize)
}

fn hash_before(file: &File, end: u64) -> io::Result<u64> {
    Ok(xxh3_64(&block_at(file, end.saturating_sub(4096), end)?))
}

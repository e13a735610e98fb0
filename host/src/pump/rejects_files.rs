//! The two files of a task's rejects: their names, and their bytes on disk.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use xxhash_rust::xxh3::Xxh3Default;

use crate::listener::Listener;
use crate::restart::Extent;
use crate::staged_file::folder_of;

/// The file that explains the rows in `rejects`.
pub fn reasons_path(rejects: &Path) -> PathBuf {
    rejects.with_added_extension("errors.jsonl")
}

/// How the name starts, for the rejects of a task that names none.
pub fn default_prefix(task: &str) -> String {
    let task =
        task.replace(|character: char| !character.is_alphanumeric() && !"-_.".contains(character), "_");
    task.chars().take(48).chain(".rejects-".chars()).collect()
}

/// A path for the rejects of a task that names none.
pub fn default_path(folder: &Path, task: &str, extension: &str) -> PathBuf {
    unused(|suffix| folder.join(format!("{}{suffix}.{extension}", default_prefix(task))))
}

/// A free path beside `rejects`.
pub fn aside_path(rejects: &Path) -> PathBuf {
    let extension = rejects.extension().unwrap_or_default();
    unused(|suffix| rejects.with_extension(suffix).with_added_extension(extension))
}

/// The first path, made of the time and if need be a number, that neither rejects nor reasons have taken.
fn unused(path_with: impl Fn(&str) -> PathBuf) -> PathBuf {
    let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string();
    let numbered = (2..).map(|number| format!("{time}-{number}"));
    let mut paths = std::iter::once(time.clone()).chain(numbered).map(|suffix| path_with(&suffix));
    paths.find(|path| !path.exists() && !reasons_path(path).exists()).expect("the numbers do not run out")
}

/// Renames the rejects at `path`, if there are any, unless a run is still writing them.
pub fn set_aside(path: &Path, listener: &dyn Listener) -> io::Result<()> {
    let aside = aside_path(path);
    if let Ok(old) = File::open(path) {
        lock(&old)?;
    }
    for (old, new) in [(path, aside.as_path()), (&reasons_path(path), &reasons_path(&aside))] {
        if old.is_file() {
            fs::rename(old, new)?;
            listener.notice(&format!("the older {} is now {}", old.display(), new.display()));
        }
    }
    Ok(())
}

/// Keeps other runs from a file for as long as it is open. One that was just killed has a moment to let go.
pub fn lock(file: &File) -> io::Result<()> {
    for _ in 0..100 {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(10)),
            // Some file systems have no locks.
            Ok(()) | Err(TryLockError::Error(_)) => return Ok(()),
        }
    }
    Err(io::Error::other("another run is writing to it"))
}

/// A file that only grows, and knows how much of it is safe on disk.
pub struct GrowingFile {
    file: BufWriter<File>,
    length: u64,
    hash: Box<Xxh3Default>,
    synced: Extent,
}

impl GrowingFile {
    fn of(file: File) -> io::Result<Self> {
        lock(&file)?;
        let file = BufWriter::with_capacity(64 << 10, file);
        Ok(Self { file, length: 0, hash: Box::default(), synced: Extent::default() })
    }

    pub fn create(path: &Path) -> io::Result<Self> {
        Self::of(File::create_new(path)?)
    }

    /// Opens a file to go on after `start`. `None` if it is gone, or no longer starts so.
    pub fn reopen(path: &Path, start: Extent) -> io::Result<Option<Self>> {
        if !path.is_file() {
            return Ok(None);
        }
        let mut this = Self::of(File::options().read(true).write(true).open(path)?)?;
        let (mut old, mut block) = (this.file.get_ref().take(start.length), vec![0; 64 << 10]);
        while let count @ 1.. = old.read(&mut block)? {
            this.hash.update(&block[..count]);
            this.length += count as u64;
        }
        this.synced = this.extent();
        Ok((this.synced == start).then_some(this))
    }

    /// Drops what a reopened file has after its start.
    pub fn cut_back(&self) -> io::Result<()> {
        self.file.get_ref().set_len(self.length)
    }

    fn extent(&self) -> Extent {
        Extent { length: self.length, hash: self.hash.digest() }
    }

    /// Makes all that was written outlast a power cut.
    pub fn sync(&mut self, path: &Path) -> io::Result<Extent> {
        if self.synced.length < self.length {
            self.file.flush()?;
            self.file.get_ref().sync_data()?;
            if self.synced.length == 0 {
                // Not every file system can sync a folder.
                let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
            }
        }
        self.synced = self.extent();
        Ok(self.synced)
    }
}

impl Write for GrowingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.hash.update(&bytes[..count]);
        self.length += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

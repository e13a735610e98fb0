//! The bytes on disk of a file of rejects or reasons.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use dtspump_core::files::rejects::lock;
use dtspump_core::files::{folder_of, sync_folder};
use xxhash_rust::xxh3::Xxh3Default;

use crate::checkpoint::FilePrefix;

/// A file that only grows, and knows how much of it is safe on disk.
pub struct GrowingFile {
    file: BufWriter<File>,
    length: u64,
    hash: Box<Xxh3Default>,
    synced: FilePrefix,
}

impl GrowingFile {
    pub fn of(file: File) -> io::Result<Self> {
        lock(&file)?;
        let file = BufWriter::with_capacity(64 << 10, file);
        Ok(Self { file, length: 0, hash: Box::default(), synced: FilePrefix::default() })
    }

    /// Opens a file to go on after `start`. `None` if it is gone, or no longer starts so.
    pub fn reopen(path: &Path, start: FilePrefix) -> io::Result<Option<Self>> {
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

    fn extent(&self) -> FilePrefix {
        FilePrefix { length: self.length, hash: self.hash.digest() }
    }

    /// Makes all that was written outlast a power cut.
    pub fn sync(&mut self, path: &Path) -> io::Result<FilePrefix> {
        if self.synced.length < self.length {
            self.file.flush()?;
            self.file.get_ref().sync_data()?;
            if self.synced.length == 0 {
                sync_folder(folder_of(path));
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

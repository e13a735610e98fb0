//! A regular file as it was when a task first opened it.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use dtspump_core::files::committed_len;
use dtspump_core::mutex::lock;
use dtspump_core::os::{self, FileStamp};
use xxhash_rust::xxh3::Xxh3Default;

/// The number of blocks that are hashed. Those blocks, the first and the last among them, tell a file that has
/// grown from a longer one that was written over it. Hashing every byte would slow every run.
const SAMPLES: u64 = 16;
const SAMPLE_BYTES: u64 = 4 << 10;

/// How far the end of a line that was half written is looked for.
const LINE_BYTES: usize = 1 << 20;

/// Gives the same bytes to each pass over a file, or an error. What is added to the file later is left out.
pub struct FileVersion {
    pub len: u64,
    /// The hash of the sampled blocks.
    samples: u64,
    /// The last stamp under which the file was known to start with these bytes.
    checked: Mutex<FileStamp>,
    /// The bytes that may end a line, if the file is plain text.
    pub line_ends: OnceLock<Vec<Vec<u8>>>,
    /// Where reading stops, once it has got there.
    end: OnceLock<u64>,
}

impl FileVersion {
    pub fn of(file: &File, path: Option<&Path>) -> io::Result<Self> {
        let (stamp, len) = match path {
            Some(path) => committed_len(path, file)?,
            None => FileStamp::of(file).map(|stamp| (stamp, stamp.len))?,
        };
        let samples = hash_samples(file, len)?;
        Ok(Self { len, samples, checked: stamp.into(), line_ends: OnceLock::new(), end: OnceLock::new() })
    }

    pub fn read_at(&self, file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let end = if offset < self.len { self.len } else { self.end(file)? };
        let wanted = end.saturating_sub(offset).min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let count = os::read_at(file, &mut buffer[..wanted], offset)?;
        // A write changes the stamp before the bytes, so this vouches for those just read.
        self.check(file).map(|()| count)
    }

    /// Fails unless `file` is still this version, or only longer.
    pub fn check(&self, file: &File) -> io::Result<()> {
        let mut checked = lock(&self.checked);
        let mut now = FileStamp::of(file)?;
        if now == *checked {
            return Ok(());
        }
        let is_overwritten = |now: &FileStamp| now.len == checked.len && now.modified != checked.modified;
        // An append, too, changes the time before the length.
        for _ in 0..20 {
            if is_overwritten(&now) {
                thread::sleep(Duration::from_millis(10));
                now = FileStamp::of(file)?;
            }
        }
        let is_other = now.inode != checked.inode || now.len < self.len || is_overwritten(&now);
        if is_other || hash_samples(file, self.len)? != self.samples {
            return Err(busy("it was changed while the task read it"));
        }
        *checked = now;
        Ok(())
    }

    /// The file's length or, if another program was then in the middle of a line, the end of that line.
    fn end(&self, file: &File) -> io::Result<u64> {
        if let Some(&end) = self.end.get() {
            return Ok(end);
        }
        let mut end = self.len;
        if let Some(line_ends) = self.line_ends.get()
            && FileStamp::of(file)?.len > self.len
        {
            let before = line_ends.iter().map(Vec::len).max().unwrap_or(0).min(self.len as usize);
            let bytes = os::read_range(file, self.len - before as u64, before + LINE_BYTES)?;
            let ends_line = |&len: &usize| line_ends.iter().any(|line_end| bytes[..len].ends_with(line_end));
            let len = (before..=bytes.len()).find(ends_line);
            end += (len.ok_or_else(|| busy("its last line is still being written"))? - before) as u64;
        }
        Ok(*self.end.get_or_init(|| end))
    }
}

fn busy(cause: &str) -> io::Error {
    io::Error::new(ErrorKind::ResourceBusy, format!("{cause}; run again when nothing is writing to it"))
}

fn hash_samples(file: &File, len: u64) -> io::Result<u64> {
    let (mut hash, last) = (Xxh3Default::new(), len.saturating_sub(SAMPLE_BYTES));
    let step = last.div_ceil(SAMPLES - 1).max(SAMPLE_BYTES);
    for offset in (0..last).step_by(step as usize).chain([last]) {
        hash.update(&os::read_range(file, offset, SAMPLE_BYTES.min(len) as usize)?);
    }
    Ok(hash.digest())
}

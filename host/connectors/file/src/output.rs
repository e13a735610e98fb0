//! A file, a pipe or standard output, as a destination of bytes.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dtspump_core::connector::{Context, Durability};
use dtspump_core::error::Error;
use dtspump_core::feature::with_feature;
use dtspump_core::files::{LockedFile, StagedFile, folder_of, tidy_append};
use dtspump_core::os::{self, FileStamp};
use dtspump_package::{Compression, Located, PackageError};

use super::{Compressor, file_error};

/// Writes to a file are gathered up to this size.
const BUFFER_BYTES: usize = 64 << 10;

/// A source row may make this many bytes of destination rows, and still have them taken back. A pipe, a compressor
/// or a binary format cannot take bytes back, so they wait in memory until the mark is released.
pub const MARKED_BYTES: usize = 16 << 20;

/// The error for a source row that made more than [`MARKED_BYTES`], and then failed.
pub fn cannot_take_back(name: &str) -> Error {
    let cause = format!("a source row failed after making more than {} MiB of rows", MARKED_BYTES >> 20);
    file_error("take rows back from", name, cause)
}

/// An append copies a file that is at most this many times what is added. That still costs in proportion to the
/// new rows, and then not even a kill can show a part of them to another program.
const COPY_RATIO: u64 = 4;

/// An open destination. A regular file appears whole or not at all, and anything else gets its bytes as they come.
#[derive(Default)]
pub struct OutputFile {
    /// The file's name, as messages show it.
    pub name: String,
    /// Where the package names the file.
    pub place: Located<()>,
    path: Option<PathBuf>,
    cancel: Arc<AtomicBool>,
    threads: usize,
    /// The file's stamp before the task looked into it, if the file existed.
    pub first_stamp: Option<FileStamp>,
    /// Whether `finish` fails rather than replace a regular file that no longer has `first_stamp`.
    pub spares_other_runs: bool,
    is_stream: bool,
    is_standard_output: bool,
    open: Option<(File, Option<StagedFile>)>,
    compressor: Option<Box<dyn Compressor>>,
    buffer: Vec<u8>,
    /// The number of bytes that were written before those in `buffer`.
    flushed: u64,
    mark: Option<u64>,
}

impl OutputFile {
    /// Checks that the file can be made, and changes nothing. `None` is standard output.
    pub fn new(path: Option<&Path>, context: &Context<'_>) -> Result<Self, PackageError> {
        let (place, cancel) = (context.task.destination.with(()), context.cancel.clone());
        let threads = context.threads;
        let name = path.map_or("standard output".into(), |path| path.display().to_string());
        let is_standard_output = path.is_none_or(os::names_standard_output);
        let mut file = Self { name, place, cancel, threads, is_standard_output, ..Self::default() };
        let Some(path) = path.map(os::output_path) else { return Ok(Self { is_stream: true, ..file }) };
        let folder = folder_of(path);
        file.is_stream = match fs::metadata(path) {
            Ok(it) if it.is_dir() => return Err(file.place.error(format!("{} is a folder", file.name))),
            Ok(it) => !it.is_file() || os::is_descriptor_path(path),
            Err(_) if folder.is_dir() => false,
            Err(_) => {
                return Err(file.place.error(format!("the folder {} does not exist", folder.display())));
            }
        };
        Ok(Self { path: Some(path.to_owned()), first_stamp: FileStamp::at(path), ..file })
    }

    pub fn durability(&self) -> Durability {
        if self.is_stream { Durability::Write } else { Durability::Finish }
    }

    /// Opens the file, empty.
    pub fn begin(&mut self) -> Result<(), Error> {
        self.flushed = 0;
        self.with_context(|this| {
            this.open = Some(match &this.path {
                None => (os::standard_output()?, None),
                Some(path) if this.is_stream => (File::options().append(true).open(path)?, None),
                Some(path) => {
                    let (staged, file) = StagedFile::create(path)?;
                    (file, Some(staged))
                }
            });
            Ok(())
        })
    }

    /// Compresses all that is written from now on.
    pub fn compress(&mut self, compression: Compression) -> Result<(), Error> {
        self.with_context(|this| {
            let (file, threads) = (this.file().try_clone()?, this.threads);
            let made: Result<io::Result<_>, _> =
                with_feature!("compression", super::compress::compressor(compression, file, threads));
            this.compressor = Some(made.map_err(io::Error::other)??);
            Ok(())
        })
    }

    fn can_take_back(&self) -> bool {
        !self.is_stream && self.compressor.is_none()
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let room = match self.mark {
            Some(_) if !self.can_take_back() => MARKED_BYTES,
            _ if self.is_stream => 0,
            _ => BUFFER_BYTES,
        };
        if self.buffer.len() + bytes.len() <= room {
            self.buffer.extend_from_slice(bytes);
            return Ok(());
        }
        self.with_context(|this| this.flush(bytes))
    }

    /// The number of bytes that have been written, before any compression.
    pub fn position(&self) -> u64 {
        self.flushed + self.buffer.len() as u64
    }

    pub fn mark(&mut self) {
        self.mark = Some(self.position());
    }

    pub fn release_mark(&mut self, keep_bytes: bool) -> Result<(), Error> {
        let mark = self.mark.take();
        self.with_context(|this| match mark.filter(|_| !keep_bytes) {
            None if !this.can_take_back() => this.flush(&[]),
            None => Ok(()),
            Some(mark) if mark >= this.flushed => {
                this.buffer.truncate((mark - this.flushed) as usize);
                Ok(())
            }
            Some(_) if !this.can_take_back() => Err(io::Error::other(
                "a source row failed after some of its many rows had gone out; write to a plain file",
            )),
            Some(mark) => {
                this.buffer.clear();
                this.flushed = this.file().seek(SeekFrom::Start(mark))?;
                this.file().set_len(mark)
            }
        })
    }

    /// Writes the last bytes. Only `finish` or `abandon` may follow.
    pub fn write_out(&mut self) -> Result<(), Error> {
        self.with_context(|this| {
            this.flush(&[])?;
            this.compressor.take().map_or(Ok(()), Compressor::finish)?;
            match &this.open {
                Some((file, Some(staged))) => staged.sync(file),
                _ => Ok(()),
            }
        })
    }

    /// Puts the file in its place, after `write_out`.
    pub fn finish(&mut self) -> Result<(), Error> {
        if self.spares_other_runs && !self.is_stream {
            let old = self.lock()?;
            if old.as_ref().map(|old| old.stamp) == self.first_stamp && self.finish_after(old.as_ref(), 0)? {
                return Ok(());
            }
            let cause =
                "another program wrote it while this task ran, and that would be lost; write to another file";
            return Err(file_error("write", &self.name, cause));
        }
        self.with_context(|this| match (this.open.take(), &this.path) {
            (Some((file, Some(staged))), Some(path)) => staged.publish(&file).map(|()| tidy_append(path)),
            _ => Ok(()),
        })
    }

    /// Keeps other runs from adding to a regular file. `None` if there is none yet.
    pub fn lock(&mut self) -> Result<Option<LockedFile>, Error> {
        self.with_context(|this| this.path.as_ref().map_or(Ok(None), |it| LockedFile::open(it, &this.cancel)))
    }

    /// Puts the file in its place, with the first `kept` bytes of `old` before the new ones. If the file is no
    /// longer `old`, this changes nothing and gives `false`.
    pub fn finish_after(&mut self, old: Option<&LockedFile>, kept: u64) -> Result<bool, Error> {
        self.with_context(|this| {
            let (Some((added, staged)), Some(path)) = (&mut this.open, &this.path) else { return Ok(true) };
            let Some(mut staged) = staged.take() else { return Ok(true) };
            let Some(old) = old else { return staged.publish_if_new(added) };
            let is_large = kept > COPY_RATIO.saturating_mul(added.metadata()?.len());
            if is_large && kept == old.stamp.len && old.may_grow_in_place()? {
                return old.append(staged, added, &this.cancel).map(|()| true);
            }
            let mut whole = added.try_clone()?;
            if kept > 0 {
                (staged, whole) = StagedFile::create(path)?;
                io::copy(&mut (&old.file).take(kept), &mut whole)?;
                added.rewind()?;
                io::copy(added, &mut whole)?;
                staged.sync(&whole)?;
            }
            if old.has_changed() { Ok(false) } else { staged.publish(&whole).map(|()| true) }
        })
    }

    /// Gives back what was written out to a regular file and not put in its place. `begin` may follow.
    pub fn take_written(&mut self) -> Result<File, Error> {
        self.with_context(|this| {
            let (mut file, _) = this.open.take().expect("it has been written out");
            file.rewind().map(|()| file)
        })
    }

    pub fn abandon(&mut self) {
        (self.compressor, self.open) = (None, None);
    }

    /// Writes out the buffer, and then `more`.
    fn flush(&mut self, more: &[u8]) -> io::Result<()> {
        for bytes in [&self.buffer, more] {
            match &mut self.compressor {
                Some(compressor) => compressor.write(bytes)?,
                None => self.file().write_all(bytes)?,
            }
        }
        self.flushed += (self.buffer.len() + more.len()) as u64;
        self.buffer.clear();
        Ok(())
    }

    fn file(&self) -> &File {
        &self.open.as_ref().expect("the pump writes only between begin and finish").0
    }

    fn with_context<T>(&mut self, step: impl FnOnce(&mut Self) -> io::Result<T>) -> Result<T, Error> {
        step(self).map_err(|cause| match cause.kind() {
            // Only the reader of standard output, such as `head`, may leave early. Any other has lost rows.
            ErrorKind::BrokenPipe if self.is_standard_output => Error::OutputClosed,
            ErrorKind::Interrupted => Error::Cancelled,
            _ => Error::file("write", &self.name)(cause),
        })
    }
}

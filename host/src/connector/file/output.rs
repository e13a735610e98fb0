//! A file, a pipe or standard output, as a destination of bytes.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::Compressor;
use crate::connector::Durability;
use crate::error::Error;
use crate::feature::with_feature;
use crate::files::{StagedFile, folder_of};
use crate::os;
use crate::package::Compression;

/// Smaller writes to a file are gathered.
const BUFFER_BYTES: usize = 64 << 10;

/// A pipe or a compressor cannot take bytes back, so up to this many wait for a mark to be released.
const MARKED_BYTES: usize = 16 << 20;

/// A regular file appears whole or not at all. Anything else gets its bytes as they come.
pub struct OutputFile {
    /// As messages show it.
    pub name: String,
    path: Option<PathBuf>,
    is_stream: bool,
    is_standard_output: bool,
    open: Option<(File, Option<StagedFile>)>,
    compressor: Option<Box<dyn Compressor>>,
    buffer: Vec<u8>,
    /// The bytes before `buffer`.
    flushed: u64,
    mark: Option<u64>,
}

impl OutputFile {
    /// Checks that the file can be made, and changes nothing. `None` is standard output.
    pub fn new(path: Option<&Path>) -> Result<Self, String> {
        let name = path.map_or("standard output".into(), |path| path.display().to_string());
        let is_standard_output = path.is_none_or(os::names_standard_output);
        let path = path.map(os::output_path);
        let is_stream = match path.map(|path| (path, fs::metadata(path))) {
            None => true,
            Some((_, Ok(metadata))) if metadata.is_dir() => return Err(format!("{name} is a folder")),
            Some((path, Ok(metadata))) => !metadata.is_file() || os::is_descriptor_path(path),
            Some((path, Err(_))) if folder_of(path).is_dir() => false,
            Some((path, Err(_))) => {
                return Err(format!("the folder {} does not exist", folder_of(path).display()));
            }
        };
        let path = path.map(Path::to_owned);
        Ok(Self {
            name,
            path,
            is_stream,
            is_standard_output,
            open: None,
            compressor: None,
            buffer: Vec::new(),
            flushed: 0,
            mark: None,
        })
    }

    pub fn durability(&self) -> Durability {
        if self.is_stream { Durability::Write } else { Durability::Finish }
    }

    /// Opens it, empty or with the contents that it has now.
    pub fn begin(&mut self, keep_contents: bool) -> Result<(), Error> {
        self.attempt(|this| {
            this.open = Some(match &this.path {
                None => (os::standard_output()?, None),
                Some(path) if this.is_stream => (File::options().append(true).open(path)?, None),
                Some(path) => {
                    let (staged, mut file) = StagedFile::create(path)?;
                    if keep_contents {
                        this.flushed = io::copy(&mut File::open(path)?, &mut file)?;
                    }
                    (file, Some(staged))
                }
            });
            Ok(())
        })
    }

    /// Compresses all that is written from now on, on up to `threads` threads.
    pub fn compress(&mut self, compression: Compression, threads: usize) -> Result<(), Error> {
        self.attempt(|this| {
            let file = this.file().try_clone()?;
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
        self.attempt(|this| this.flush(bytes))
    }

    pub fn mark(&mut self) {
        self.mark = Some(self.flushed + self.buffer.len() as u64);
    }

    pub fn release_mark(&mut self, keep_bytes: bool) -> Result<(), Error> {
        let mark = self.mark.take();
        self.attempt(|this| match mark.filter(|_| !keep_bytes) {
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
        self.attempt(|this| {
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
        self.attempt(|this| match this.open.take() {
            Some((file, Some(staged))) => staged.publish(&file),
            _ => Ok(()),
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

    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<(), Error> {
        step(self).map_err(|cause| match cause.kind() {
            // Only the reader of standard output, such as `head`, may leave early. Any other has lost rows.
            ErrorKind::BrokenPipe if self.is_standard_output => Error::OutputClosed,
            _ => Error::file("write", &self.name)(cause),
        })
    }
}

//! A file, a pipe or standard input, as a source of bytes.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::connector::Context;
use crate::error::Error;
use crate::os;
use crate::package::{Located, Location};
use crate::rows::CHUNK_BYTES;

/// How long a silent pipe may keep a thread from seeing that the run has ended.
const PATIENCE: Duration = Duration::from_millis(50);

/// Where an [`Input`] comes from.
#[derive(Clone)]
pub struct InputFile {
    /// As messages show it.
    pub name: String,
    /// `None` is standard input.
    pub path: Option<PathBuf>,
    /// The file that holds what could be read only once, and where in it that starts.
    kept: Option<(Arc<File>, u64)>,
}

impl InputFile {
    pub fn new(path: Option<&Path>) -> Self {
        Self { name: Input::name(path), path: path.map(Path::to_owned), kept: None }
    }

    /// `place` is where the package names the file.
    pub fn open(&self, place: &Located<Location>) -> Result<Input, Error> {
        let opened = match &self.kept {
            None => Input::open(self.path.as_deref()),
            Some((file, start)) => file.metadata().map(|metadata| Input {
                file: file.clone(),
                start: Some(*start),
                size: Some(metadata.len().saturating_sub(*start)),
                position: Arc::default(),
            }),
        };
        Ok(opened.map_err(|cause| place.error(format!("cannot read {}: {cause}", self.name)))?)
    }

    /// Makes it possible to read it more than once. A pipe is copied to a temporary file with no name.
    pub fn keep(&mut self, context: &Context<'_>) -> Result<(), Error> {
        let (place, cancel) = (&context.task.source, context.cancel);
        if self.kept.is_some() || self.path.as_deref().is_some_and(Path::is_file) {
            return Ok(());
        }
        let mut input = self.open(place)?;
        if input.size.is_some() {
            let start = (&*input.file).stream_position().map_err(Error::file("read", &self.name))?;
            self.kept = Some((input.file, start));
            return Ok(());
        }
        let place =
            format!("{} in {} (set TMPDIR to use another folder)", self.name, std::env::temp_dir().display());
        let mut copy = tempfile::tempfile().map_err(Error::file("keep a copy of", &place))?;
        let mut buffer = vec![0; CHUNK_BYTES];
        // A preview takes only the start, with room for rows of several lines.
        let skipped = context.task.spec.source.skip.as_deref().copied().unwrap_or(0);
        let mut lines_left =
            context.look_ahead.map(|rows| rows.saturating_mul(4).saturating_add(skipped).max(1000));
        while !cancel.load(Ordering::Relaxed) {
            match if lines_left == Some(0) { Ok(0) } else { input.read(&mut buffer) } {
                Ok(0) => {
                    self.kept = Some((Arc::new(copy), 0));
                    return Ok(());
                }
                Ok(count) => {
                    let lines = || memchr::memchr2_iter(b'\n', b'\r', &buffer[..count]).count() as u64;
                    lines_left = lines_left.map(|left| left.saturating_sub(lines()));
                    copy.write_all(&buffer[..count]).map_err(Error::file("keep a copy of", &place))?
                }
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Err(error) => return Err(Error::file("read", &self.name)(error)),
            }
        }
        Err(Error::Cancelled)
    }

    /// Opens it for a reader that seeks.
    pub fn open_seekable(&self, context: &Context<'_>) -> Result<File, Error> {
        let mut kept = self.clone();
        // Such a file has its index at its end, so a preview needs all of it too.
        kept.keep(&Context { look_ahead: None, ..*context })?;
        let file = kept.open(&context.task.source)?.file.try_clone();
        file.and_then(|mut file| file.rewind().map(|()| file)).map_err(Error::file("read", &self.name))
    }
}

/// Reading answers `WouldBlock` when a pipe has been silent for a moment.
pub struct Input {
    file: Arc<File>,
    /// Where it starts in a file that other inputs read too.
    start: Option<u64>,
    /// The size of a regular file.
    pub size: Option<u64>,
    /// The bytes read so far. It is shared, since decoders wrap the input.
    pub position: Arc<AtomicU64>,
}

impl Input {
    /// `None` is standard input.
    pub fn open(path: Option<&Path>) -> io::Result<Self> {
        let file = path.map_or_else(os::standard_input, os::open_without_waiting)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(ErrorKind::IsADirectory.into());
        }
        let size = metadata.is_file().then_some(metadata.len());
        Ok(Self { file: Arc::new(file), start: None, size, position: Arc::default() })
    }

    /// How messages show the input at `path`.
    pub fn name(path: Option<&Path>) -> String {
        path.map_or("standard input".into(), |path| path.display().to_string())
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.size.is_none() && !os::wait_readable(&self.file, PATIENCE)? {
            return Err(ErrorKind::WouldBlock.into());
        }
        let count = match self.start {
            Some(start) => os::read_at(&self.file, buffer, start + self.position.load(Ordering::Relaxed))?,
            None => (&*self.file).read(buffer)?,
        };
        self.position.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

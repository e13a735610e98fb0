//! A file, a pipe or standard input, as a source of bytes.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use dtspump_core::connector::{Context, check_cancel};
use dtspump_core::error::Error;
use dtspump_core::os;
use dtspump_core::rows::CHUNK_BYTES;
use dtspump_package::{Located, Location};

use super::version::FileVersion;

/// How long a silent pipe may keep a thread from seeing that the run has ended.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Where an [`Input`] comes from. A regular file gives the same bytes each time that this or a clone opens it.
#[derive(Clone)]
pub struct InputFile {
    /// The file's name, as messages show it.
    pub name: String,
    /// The file's path, or `None` for standard input.
    pub path: Option<PathBuf>,
    /// Whether the file stays open, so that it can be read though another takes its name.
    pub stays_open: bool,
    first: Arc<OnceLock<FirstOpen>>,
}

/// What was found when the file was first opened.
struct FirstOpen {
    file: Option<Arc<File>>,
    version: Arc<FileVersion>,
    /// Where in the file the input starts.
    start: u64,
}

impl InputFile {
    pub fn new(path: Option<&Path>) -> Self {
        let name = path.map_or("standard input".into(), |path| path.display().to_string());
        Self { name, path: path.map(Path::to_owned), stays_open: true, first: Arc::default() }
    }

    /// Opens the file. `place` is where the package names it.
    pub fn open(&self, place: &Located<Location>) -> Result<Input, Error> {
        Ok(self.try_open().map_err(|cause| place.error(format!("cannot read {}: {cause}", self.name)))?)
    }

    fn try_open(&self) -> io::Result<Input> {
        let file = match self.first.get().and_then(|first| first.file.clone()) {
            Some(file) => file,
            None => Arc::new(self.path.as_deref().map_or_else(os::standard_input, os::open_without_waiting)?),
        };
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(ErrorKind::IsADirectory.into());
        }
        let first = match self.first.get() {
            Some(first) => first.version.check(&file).map(|()| first)?,
            // The kernel's own files claim to be empty, whatever they hold.
            None if !metadata.is_file() || metadata.len() == 0 => {
                let size = metadata.is_file().then_some(0);
                return Ok(Input { file, version: None, start: 0, size, position: Arc::default() });
            }
            None => {
                let version = Arc::new(FileVersion::of(&file, self.path.as_deref())?);
                let start = (&*file).stream_position()?;
                let file = self.stays_open.then(|| file.clone());
                self.first.get_or_init(|| FirstOpen { file, version, start })
            }
        };
        let (start, size) = (first.start, Some(first.version.len.saturating_sub(first.start)));
        Ok(Input { file, version: Some(first.version.clone()), start, size, position: Arc::default() })
    }

    /// Makes it possible to read the input more than once. A pipe is copied to a temporary file with no name.
    pub fn make_rereadable(&self, context: &Context<'_>) -> Result<(), Error> {
        let mut input = self.open(&context.task.source)?;
        if input.size.is_some() {
            return Ok(());
        }
        let place =
            format!("{} in {} (set TMPDIR to use another folder)", self.name, std::env::temp_dir().display());
        let cannot_copy = || Error::file("keep a copy of", &place);
        let mut copy = tempfile::tempfile().map_err(cannot_copy())?;
        let mut buffer = vec![0; CHUNK_BYTES];
        // A preview takes only the start, with room for rows of several lines.
        let skipped = context.task.spec.source.skip.as_deref().copied().unwrap_or(0);
        let mut lines_left =
            context.look_ahead.map(|rows| rows.saturating_mul(4).saturating_add(skipped).max(1000));
        while lines_left != Some(0) {
            check_cancel(context.cancel)?;
            let bytes = match input.read(&mut buffer) {
                Ok(0) => break,
                Err(it) if matches!(it.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => continue,
                read => &buffer[..read.map_err(Error::file("read", &self.name))?],
            };
            let lines = || memchr::memchr2_iter(b'\n', b'\r', bytes).count() as u64;
            lines_left = lines_left.map(|left| left.saturating_sub(lines()));
            copy.write_all(bytes).map_err(cannot_copy())?;
        }
        let version = Arc::new(FileVersion::of(&copy, None).map_err(cannot_copy())?);
        self.first.get_or_init(|| FirstOpen { file: Some(copy.into()), version, start: 0 });
        Ok(())
    }

    /// Opens the input for a reader that seeks.
    pub fn open_seekable(&self, context: &Context<'_>) -> Result<Input, Error> {
        // Such a file has its index at its end, so a preview needs all of it too.
        self.make_rereadable(&Context { look_ahead: None, ..*context })?;
        self.open(&context.task.source)
    }
}

/// An open input. Reading it gives `WouldBlock` when a pipe has been silent for a moment.
#[derive(Clone)]
pub struct Input {
    file: Arc<File>,
    /// The file as it first was, or `None` if the input can be read only from start to end.
    version: Option<Arc<FileVersion>>,
    /// Where in the file the input starts.
    start: u64,
    /// The size of a regular file.
    pub size: Option<u64>,
    /// The bytes read so far. Clones share it, since decoders wrap the input.
    pub position: Arc<AtomicU64>,
}

impl Input {
    pub fn can_reread(&self) -> bool {
        self.version.is_some()
    }

    /// Another reader of the same bytes, with a position of its own. See [`Self::can_reread`].
    pub fn at(&self, position: u64) -> Self {
        Self { position: Arc::new(position.into()), ..self.clone() }
    }

    /// Makes reading go on to one of `line_ends`, if the file grows and its old end is in the middle of a line.
    pub fn end_with_a_line(&self, line_ends: Vec<Vec<u8>>) {
        if let Some(version) = &self.version {
            version.line_ends.get_or_init(|| line_ends);
        }
    }

    /// Lends the file itself to `read`, and fails if it has been changed by the time that returns.
    pub fn lend<T>(&self, read: impl FnOnce(File) -> T) -> io::Result<T> {
        let mut file = self.file.try_clone()?;
        file.rewind()?;
        let outcome = read(file);
        self.version.as_ref().map_or(Ok(()), |version| version.check(&self.file)).map(|()| outcome)
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.size.is_none() && !os::wait_readable(&self.file, POLL_INTERVAL)? {
            return Err(ErrorKind::WouldBlock.into());
        }
        let offset = self.start.saturating_add(self.position.load(Ordering::Relaxed));
        let count = match &self.version {
            Some(version) => version.read_at(&self.file, buffer, offset)?,
            None => (&*self.file).read(buffer)?,
        };
        self.position.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

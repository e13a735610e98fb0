//! A file, a pipe or standard input, as a source of bytes.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::os;

/// How long a silent pipe may keep a thread from seeing that the run has ended.
const PATIENCE: Duration = Duration::from_millis(50);

/// Reading answers `WouldBlock` when a pipe has been silent for a moment.
pub struct Input {
    file: File,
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
        Ok(Self { file, size: metadata.is_file().then_some(metadata.len()), position: Arc::default() })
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
        let count = self.file.read(buffer)?;
        self.position.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

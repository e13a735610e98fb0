//! What the engine's threads tell whoever started the run.

use std::path::Path;

use super::{LogLine, Progress};
use crate::error::{Error, RowError};

/// The engine's end of an `Observer`. Any thread may call it, in source order.
pub trait Listener: Send + Sync {
    fn task_started(&self, _name: &str) {}
    fn notice(&self, _text: &str) {}
    fn log(&self, _line: &LogLine) {}
    fn row_failed(&self, _error: &RowError) {}
    /// Older rejects have made way for new ones.
    fn rejects_renamed(&self, _old: &Path, _new: &Path) {}
    /// Another chunk is settled.
    fn progress(&self, _progress: Progress) {}
    /// Waits until the observer has had every event so far. It fails if the observer has stopped the run.
    fn catch_up(&self) -> Result<(), Error> {
        Ok(())
    }
    /// Whether an error should come with its row.
    fn wants_rows(&self) -> bool {
        false
    }
}

/// The listener that does nothing.
impl Listener for () {}

//! What a run tells its caller as it goes.

pub use dtspump_runtime::log::{LogLevel, LogLine};
use serde::{Deserialize, Serialize};

use crate::error::RowError;

/// Hears of a run as it goes: DTS's sinks. Calls come in source order, on the thread that runs the
/// `Job`, and before the rows that they are about are committed.
pub trait Observer {
    /// A task is about to open its source.
    fn task_started(&mut self, _name: &str) -> Flow {
        Flow::Continue
    }
    /// The pump made a choice that the user may not expect.
    fn notice(&mut self, _text: &str) -> Flow {
        Flow::Continue
    }
    /// A transform wrote to the log, answered with an Info status, or recovered a row.
    fn log(&mut self, _line: &LogLine) -> Flow {
        Flow::Continue
    }
    /// A row failed, at the source, in a transform or at the destination.
    fn row_failed(&mut self, _error: &RowError) -> Flow {
        Flow::Continue
    }
    /// More of the source is done. It is called for the first and the last rows, and up to 50 times a second.
    fn progress(&mut self, _progress: Progress) -> Flow {
        Flow::Continue
    }
    /// Called about 20 times a second, also while no row moves, and after other news than progress.
    fn tick(&mut self) -> Flow {
        Flow::Continue
    }
    /// Whether [`row_failed`](Self::row_failed) needs the row itself. Saying no saves copying it.
    fn wants_rows(&self) -> bool {
        true
    }
    /// How many failed rows of each task [`row_failed`](Self::row_failed) needs to hear of. A limit saves sending
    /// the others, which [`Progress::rows_failed`] still counts. A job that has a stream of rejects sends them all.
    fn failure_limit(&self) -> u64 {
        u64::MAX
    }
}

/// An [`Observer`]'s answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flow {
    /// The run goes on.
    #[default]
    Continue,
    /// The run is cancelled. Nothing more is committed, and the observer is not called again.
    Stop,
}

/// How far a task has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// The source rows that are done.
    pub rows_read: u64,
    /// The rows that have failed so far.
    pub rows_failed: u64,
    /// The bytes of the source file that are done.
    pub bytes_read: u64,
    /// The size of the source, if it is a file.
    pub bytes_total: Option<u64>,
    /// The number of the first source row that is not done, or `None` after the last.
    pub next_row: Option<u64>,
}

macro_rules! forward_observer {
    ($($pointer:ty),*) => {$(
        impl<O: Observer + ?Sized> Observer for $pointer {
            fn task_started(&mut self, name: &str) -> Flow {
                (**self).task_started(name)
            }
            fn notice(&mut self, text: &str) -> Flow {
                (**self).notice(text)
            }
            fn log(&mut self, line: &LogLine) -> Flow {
                (**self).log(line)
            }
            fn row_failed(&mut self, error: &RowError) -> Flow {
                (**self).row_failed(error)
            }
            fn progress(&mut self, progress: Progress) -> Flow {
                (**self).progress(progress)
            }
            fn tick(&mut self) -> Flow {
                (**self).tick()
            }
            fn wants_rows(&self) -> bool {
                (**self).wants_rows()
            }
            fn failure_limit(&self) -> u64 {
                (**self).failure_limit()
            }
        }
    )*};
}

forward_observer!(&mut O, Box<O>);

//! What a run tells its caller as it goes.

use crate::report::RowError;

/// Hears of a run as it goes. Calls come one at a time, in source order, from any of the run's threads.
pub trait Observer: Send + Sync {
    /// A task is about to open its source.
    fn task_started(&self, _name: &str) {}
    /// The pump made a choice that the user may not expect.
    fn notice(&self, _text: &str) {}
    /// A transform wrote to the log, or recovered a row.
    fn log(&self, _line: &LogLine) {}
    /// A row failed, and the task goes on. The failure that stops a task is in its report.
    fn row_failed(&self, _error: &RowError) {}
    /// Another chunk of the source is done.
    fn progress(&self, _progress: Progress) {}
}

/// The observer that does nothing.
impl Observer for () {}

/// One line of a task's log.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogLine {
    /// How much it matters.
    pub level: LogLevel,
    /// The name of the transform that wrote it.
    pub transform: String,
    /// The source row in hand, if there was one.
    pub row: Option<u64>,
    /// What it says.
    pub text: String,
}

/// How much a log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    /// For the transform's author.
    Debug,
    /// For the record.
    Info,
    /// Something may be wrong.
    Warning,
    /// Something is wrong.
    Error,
}

/// How far a task has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The source rows that are done.
    pub rows_read: u64,
    /// The bytes of the source file that are done.
    pub bytes_read: u64,
    /// The size of the source, if it is a file.
    pub bytes_total: Option<u64>,
}

//! What transforms write to a task's log.

use serde::{Deserialize, Serialize};

/// Takes the lines that a transform writes to the log.
pub type Log<'a> = &'a mut dyn FnMut(LogLine);

/// One line of a task's log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogLine {
    /// How much the line matters.
    pub level: LogLevel,
    /// The name of the transform that wrote the line.
    pub transform: String,
    /// The source row in hand, if there was one.
    pub row: Option<u64>,
    /// What the line says.
    pub text: String,
}

impl LogLine {
    /// A line that `transform` wrote while it had `row` in hand.
    pub fn new(level: LogLevel, transform: String, row: Option<u64>, text: String) -> Self {
        Self { level, transform, row, text }
    }
}

/// How much a log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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

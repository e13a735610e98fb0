//! What stopped a run, as data.

use serde::{Deserialize, Serialize};

use super::Error;

/// The kinds of failure. Their names and numbers never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The package is wrong, or does not fit its files, tables or streams.
    Package = 1,
    /// A plugin did not load or start, or refused its columns.
    Plugin = 2,
    /// A file could not be read or written.
    File = 3,
    /// A database failed as a whole.
    Database = 4,
    /// One of the caller's streams failed.
    Stream = 5,
    /// A transform failed as a whole, or broke the contract.
    Transform = 6,
    /// A transform returned AbortPump.
    Aborted = 7,
    /// More rows failed than `max_errors` allows, or rows failed and none was written.
    TooManyErrors = 8,
    /// The run was cancelled.
    Cancelled = 9,
    /// The process of the run crashed or exited.
    Crashed = 10,
    /// An isolated run outlasted its time limit.
    TimeLimit = 11,
    /// A fault in dtspump itself.
    Internal = 12,
}

/// What stopped a run. Each part is there if it is known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The kind of failure.
    pub code: ErrorCode,
    /// The whole message, for people to read.
    pub message: String,
    /// The task's name.
    pub task: Option<String>,
    /// The source row, from 1.
    pub row: Option<u64>,
    /// The column at fault.
    pub column: Option<String>,
    /// The name of the transform at fault.
    pub plugin: Option<String>,
    /// The destination rows that the task had committed, and that stay.
    pub rows_committed: u64,
}

impl Error {
    /// The kind of failure that this is.
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Package(error) if error.transform.is_some() => ErrorCode::Plugin,
            Self::Package(_) => ErrorCode::Package,
            Self::SecondInstance(_) => ErrorCode::Plugin,
            Self::File { .. } | Self::RecordTooLong { .. } => ErrorCode::File,
            Self::Database { .. } | Self::CommitInDoubt { .. } | Self::Overtaken => ErrorCode::Database,
            Self::Stream { .. } => ErrorCode::Stream,
            Self::Transform { .. } | Self::ExtraRow(_) => ErrorCode::Transform,
            Self::Aborted { .. } => ErrorCode::Aborted,
            Self::TooManyErrors { .. } | Self::NothingWritten { .. } => ErrorCode::TooManyErrors,
            Self::Cancelled | Self::Killed | Self::OutputClosed => ErrorCode::Cancelled,
            Self::Crashed(_) => ErrorCode::Crashed,
            Self::Miscounted { .. } | Self::Internal(_) => ErrorCode::Internal,
            Self::Isolated(failure) => failure.code,
        }
    }

    /// The error as data. Its task and the committed rows are left empty, since only the report knows them.
    pub fn details(&self) -> Failure {
        let (row, column, plugin) = match self {
            Self::Isolated(failure) => return Failure::clone(failure),
            Self::Package(error) => (None, None, error.transform.as_deref().map(str::to_owned)),
            Self::Transform { transform, row, .. } | Self::Aborted { transform, row, .. } => {
                (*row, None, Some(transform.clone()))
            }
            Self::TooManyErrors { last: error, .. }
            | Self::NothingWritten { last: Some(error), .. }
            | Self::ExtraRow(error) => {
                (Some(error.row).filter(|&row| row > 0), error.column.clone(), error.transform.clone())
            }
            _ => (None, None, None),
        };
        let (code, message) = (self.code(), self.to_string());
        Failure { code, message, task: None, row, column, plugin, rows_committed: 0 }
    }
}

//! Why a row failed, and why a task or a run did not succeed.

#![warn(missing_docs)]

mod failure;

use std::io;

use dtspump_package::PackageError;
use dtspump_package::redact::{Redact, redact_all};
use dtspump_plugin::com::{guard, take_panic};
use dtspump_runtime::keys::{LINE_END, MAX_ERRORS, PARALLEL, inheriting_key_names};
pub use dtspump_runtime::row_error::{FailedRow, RowError, RowErrorDetails, Side, empty_row, failed_value};
use dtspump_runtime::variables::Secrets;
use dtspump_values::RECORD_LIMIT;

pub use self::failure::{ErrorCode, Failure};

/// Why a task or a run did not succeed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The package is wrong, or does not fit its files, tables or plugins. The task wrote nothing.
    #[error(transparent)]
    Package(#[from] PackageError),
    /// A file could not be read or written.
    #[error("cannot {action} {file}: {cause}{}", way_out(cause))]
    File {
        /// What was tried, as a verb.
        action: &'static str,
        /// The file, as messages show it.
        file: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A database failed as a whole, not over one row.
    #[error("{database}: {message}")]
    Database {
        /// The database, as messages show it.
        database: String,
        /// What went wrong.
        message: String,
    },
    /// A commit got no answer. The counts leave it out, though it may have taken effect.
    #[error("{database}: the connection was lost during a commit, so look there whether that took effect")]
    CommitInDoubt {
        /// The database, as messages show it.
        database: String,
    },
    /// One of the caller's streams failed.
    #[error("stream {stream}: {message}")]
    Stream {
        /// The stream's name.
        stream: String,
        /// What went wrong.
        message: String,
    },
    /// A transform returned a failed `HRESULT`, or broke the contract.
    #[error("transform {transform}{}: {message}", at_row(*row))]
    Transform {
        /// The transform's name.
        transform: String,
        /// The source row in hand, if there was one.
        row: Option<u64>,
        /// What went wrong.
        message: String,
    },
    /// The process of the run died, and no one call into a plugin is known to be the cause.
    #[error("{0}")]
    Crashed(String),
    /// A transform that started on one thread did not start on another.
    #[error("{0}\nthis was its instance for another thread; if it can have only one, set {key}", key = PARALLEL.set_to("false"))]
    SecondInstance(String),
    /// A transform returned AbortPump.
    #[error("transform {transform} aborted the task{}{}", at_row(*row), after_colon(reason))]
    Aborted {
        /// The transform's name.
        transform: String,
        /// The source row in hand, if there was one.
        row: Option<u64>,
        /// The transform's error records. It may be empty.
        reason: String,
    },
    /// More rows failed than `max_errors` allows.
    #[error(
        "{last}\nmore rows failed than {MAX_ERRORS} allows ({limit}); raise it to set such rows aside and go on"
    )]
    TooManyErrors {
        /// The task's `max_errors`.
        limit: u64,
        /// The failure that went past the limit.
        last: RowError,
    },
    /// Rows failed, within `max_errors`, and none was written.
    #[error(
        "{}no row was written and {failed} failed, so the task has failed; mend the cause, and run it again",
        last.as_ref().map(|last| format!("{last}\n")).unwrap_or_default()
    )]
    NothingWritten {
        /// How many rows failed.
        failed: u64,
        /// The last failure, unless all failed before the task was resumed.
        last: Option<RowError>,
    },
    /// The destination refused a header or footer row.
    #[error("a header or footer row could not be written: {0}")]
    ExtraRow(RowError),
    /// A record is longer than the limit.
    #[error(
        "{file}, line {line}: this record is longer than the limit of {} MiB; \
         look for a quote that is never closed, or check {LINE_END}",
        RECORD_LIMIT >> 20
    )]
    RecordTooLong {
        /// The file, as messages show it.
        file: String,
        /// The line on which the record starts.
        line: u64,
    },
    /// Another run of the same task has moved its checkpoint.
    #[error("another run of this task has taken over its checkpoint, so this one stops")]
    Overtaken,
    /// The run was cancelled.
    #[error("the run was cancelled")]
    Cancelled,
    /// The run was cancelled, and its process was killed since it did not stop.
    #[error("the run was cancelled, and ended by force; what it had not committed is undone")]
    Killed,
    /// The reader of a pipe has gone.
    #[error("the destination's reader has closed it")]
    OutputClosed,
    /// The pump's own check of its counts failed.
    #[error("the pump read {read} rows and can account for {accounted}; this is a fault in dtspump")]
    Miscounted {
        /// The rows read.
        read: u64,
        /// The rows written, skipped or failed.
        accounted: u64,
    },
    /// What stopped an isolated run, in its own process.
    #[error("{}", .0.message)]
    Isolated(Box<Failure>),
    /// The library panicked.
    #[error("{0}; this is a fault in dtspump")]
    Internal(String),
}

/// Runs `body`, and makes an error of a panic, of which nothing is printed.
pub fn catching<T>(body: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    guard(body).unwrap_or_else(|| Err(Error::Internal(format!("it {}", take_panic().unwrap_or_default()))))
}

/// Runs a library's decoder, which may panic on damaged bytes, and makes an error of such a panic too.
pub fn decoding<T, E: std::fmt::Display>(body: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    match guard(body) {
        Some(result) => result.map_err(|cause| cause.to_string()),
        None => Err(format!("it is damaged (its decoder {})", take_panic().unwrap_or_default())),
    }
}

/// Wraps `work` for a thread of its own. Nothing is printed of a panic, whose text goes to whoever joins the thread.
pub fn silenced<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let work = inheriting_key_names(work);
    || guard(work).unwrap_or_else(|| std::panic::resume_unwind(Box::new(take_panic().unwrap_or_default())))
}

impl Error {
    /// Makes an [`Error::File`] of what the system said, as in `.map_err(Error::file("read", name))`.
    pub fn file(action: &'static str, file: impl std::fmt::Display) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { action, file: file.to_string(), cause }
    }
}

impl Redact for Error {
    fn redact(&mut self, secrets: &Secrets) {
        // Each kind is named, so that a new one cannot be forgotten.
        match self {
            Self::Package(error) => error.redact(secrets),
            Self::File { file, cause, .. } => redact_all([file, cause], secrets),
            Self::Database { database: place, message }
            | Self::Stream { stream: place, message }
            | Self::Transform { transform: place, message, .. }
            | Self::Aborted { transform: place, reason: message, .. } => {
                redact_all([place, message], secrets)
            }
            Self::CommitInDoubt { database: text }
            | Self::RecordTooLong { file: text, .. }
            | Self::Crashed(text)
            | Self::SecondInstance(text)
            | Self::Internal(text) => text.redact(secrets),
            Self::TooManyErrors { last: error, .. } | Self::ExtraRow(error) => error.redact(secrets),
            Self::NothingWritten { last, .. } => last.redact(secrets),
            Self::Isolated(failure) => failure.message.redact(secrets),
            Self::Overtaken
            | Self::Cancelled
            | Self::Killed
            | Self::OutputClosed
            | Self::Miscounted { .. } => {}
        }
    }
}

impl serde::Serialize for Error {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The words that say which source row a transform had in hand, if it had one.
pub(crate) fn at_row(row: Option<u64>) -> String {
    row.map(|row| format!(" at source row {row}")).unwrap_or_default()
}

fn way_out(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::FileTooLarge => "; raise `ulimit -f`, or use a file system that takes larger files",
        _ => "",
    }
}

fn after_colon(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!(": {text}") }
}

//! How a transform fails.

use std::fmt;

use crate::sys::{E_ABORT, E_FAIL, HRESULT};

/// The result of a transform's method.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of one row, or of the whole task.
///
/// `?` turns any standard error into one that fails the row. Where there is no row to fail, every error
/// fails the task.
#[derive(Clone, Debug)]
pub struct Error(Box<ErrorDetails>);

#[derive(Clone, Debug)]
struct ErrorDetails {
    message: String,
    scope: ErrorScope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ErrorScope {
    Row,
    /// The host's converter refused a value, and has a better message than ours.
    Conversion,
    Fatal(HRESULT),
}

impl Error {
    /// Fails the row in hand. It goes to the rejects with this message, and counts against `max_errors`.
    pub fn row(message: impl fmt::Display) -> Self {
        Self::new(message, ErrorScope::Row)
    }

    /// Fails the task, whatever `max_errors` is.
    pub fn fatal(message: impl fmt::Display) -> Self {
        Self::new(message, ErrorScope::Fatal(E_FAIL))
    }

    /// Ends the task because the run was cancelled.
    pub fn cancelled() -> Self {
        Self::new("the run was cancelled", ErrorScope::Fatal(E_ABORT))
    }

    pub(crate) fn conversion(message: impl fmt::Display) -> Self {
        Self::new(message, ErrorScope::Conversion)
    }

    #[cold]
    fn new(message: impl fmt::Display, scope: ErrorScope) -> Self {
        Self(Box::new(ErrorDetails { message: message.to_string(), scope }))
    }

    /// Whether the error fails the task even when there is a row to fail.
    pub fn is_fatal(&self) -> bool {
        self.fatal_code().is_some()
    }

    pub(crate) fn fatal_code(&self) -> Option<HRESULT> {
        if let ErrorScope::Fatal(code) = self.0.scope { Some(code) } else { None }
    }

    pub(crate) fn is_known_to_host(&self) -> bool {
        self.0.scope == ErrorScope::Conversion
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

// This is why `Error` is no `std::error::Error` itself: the two would overlap.
impl<E: std::error::Error> From<E> for Error {
    #[cold]
    fn from(error: E) -> Self {
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        Self::row(causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}")))
    }
}

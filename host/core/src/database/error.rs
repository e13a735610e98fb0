//! How a statement fails: for its own sake, or with the whole task.

use dtspump_package::Located;

use crate::error::{Error, RowError, Side};
use crate::rows::RECORD_LIMIT;

pub type SqlResult<T> = Result<T, SqlError>;

#[derive(Debug)]
pub enum SqlError {
    /// The database said no to a statement or its values. The session and its transaction can go on.
    Refused(SqlRefusal),
    /// The task cannot go on.
    Fatal(Error),
}

#[derive(Debug, Default)]
pub struct SqlRefusal {
    /// The database's own message.
    pub message: String,
    /// The column at fault, if that is known.
    pub column: Option<String>,
    /// In a call that writes many rows, the index of the one at fault, if that is known.
    pub row: Option<usize>,
}

impl From<SqlRefusal> for RowError {
    fn from(refusal: SqlRefusal) -> Self {
        let mut error =
            Self::new(Side::Destination, format!("the database refused the row: {}", refusal.message));
        error.column = refusal.column;
        error
    }
}

impl From<Error> for SqlError {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl SqlError {
    pub fn refused(message: impl Into<String>) -> Self {
        Self::Refused(SqlRefusal { message: message.into(), ..SqlRefusal::default() })
    }

    /// Names the row that is at fault, in a call that writes many.
    pub fn at_row(self, row: usize) -> Self {
        match self {
            Self::Refused(refusal) => Self::Refused(SqlRefusal { row: Some(row), ..refusal }),
            fatal => fatal,
        }
    }

    /// The refusal of a row that the table dropped without a word.
    pub fn ignored() -> Self {
        Self::refused("the table ignored the row, by an ON CONFLICT clause or a trigger")
    }

    pub fn wrong_count(marks: usize, values: usize) -> Self {
        Self::refused(format!("the statement has {marks} `?` marks, and got {values} values"))
    }

    pub fn row_too_long() -> Self {
        Self::refused(format!("a row is longer than the limit of {} MiB", RECORD_LIMIT >> 20))
    }

    /// The task's error, for a statement without which the task cannot go on.
    pub fn in_database(self, database: &str) -> Error {
        match self {
            Self::Refused(it) => Error::Database { database: database.into(), message: it.message },
            Self::Fatal(error) => error,
        }
    }

    /// The task's error, for a statement that the package wrote and that could not be prepared.
    pub fn in_package(self, sql: &Located<String>) -> Error {
        match self {
            Self::Refused(it) => sql.error(format!("the database refuses the query: {}", it.message)).into(),
            Self::Fatal(error) => error,
        }
    }
}

//! Whose fault an error of SQLite's is, and what to say of it.

use dtspump_core::database::{SqlError, SqlResult};
use dtspump_core::error::Error;
use rusqlite::{Connection, ErrorCode, ffi};

use super::{BUSY_TIMEOUT, SqliteSession};

/// The transaction, as it was when the statement in hand began.
#[derive(Clone, Copy, PartialEq)]
pub enum TransactionState {
    None,
    Open,
    /// An error has undone the transaction, and whoever began it has not yet rolled back.
    Lost,
}

/// What SQLite said, without the statement that it quotes.
pub fn message_of(error: &rusqlite::Error) -> String {
    let seconds = BUSY_TIMEOUT.as_secs();
    match error.sqlite_error_code() {
        _ if let rusqlite::Error::SqlInputError { msg, .. } = error => msg.clone(),
        Some(ErrorCode::DatabaseBusy) => {
            format!("another program has held it locked for {seconds} seconds; try again later")
        }
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
            format!("{error}; check the rights to it and to its folder, which must have room for a journal")
        }
        _ => error.to_string(),
    }
}

pub fn fatal(name: &str, error: &rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::OperationInterrupted) => Error::Cancelled,
        _ => Error::Database { database: name.to_owned(), message: message_of(error) },
    }
}

impl SqliteSession {
    pub(super) fn fatal<T>(&self, result: rusqlite::Result<T>) -> Result<T, Error> {
        result.map_err(|error| self.explain(&error))
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Error {
        Error::Database { database: self.name.clone(), message: message.into() }
    }

    /// The task's error for one of SQLite's. For a disk that fails, it adds what the system said.
    fn explain(&self, error: &rusqlite::Error) -> Error {
        // SAFETY: the connection is open, and no other thread is using it.
        let number = unsafe { ffi::sqlite3_system_errno(self.connection.handle()) };
        if error.sqlite_error_code() != Some(ErrorCode::SystemIoFailure) || number == 0 {
            return fatal(&self.name, error);
        }
        self.error(format!("{error}: {}", std::io::Error::from_raw_os_error(number)))
    }

    /// The connection, for a statement whose errors go to [`Self::failure`].
    pub(super) fn attempt(&self) -> SqlResult<&Connection> {
        // A script may carry on after the error, and each of its statements would then commit alone.
        if self.transaction.get() == TransactionState::Lost {
            return Err(self.error("an earlier error has undone the transaction").into());
        }
        let is_open = !self.connection.is_autocommit();
        self.transaction.set(if is_open { TransactionState::Open } else { TransactionState::None });
        Ok(&self.connection)
    }

    pub(super) fn failure(&self, error: &rusqlite::Error) -> SqlError {
        use ErrorCode::{ConstraintViolation, TooBig, TypeMismatch, Unknown};
        let is_lost = self.transaction.get() == TransactionState::Open && self.connection.is_autocommit();
        if is_lost {
            self.transaction.set(TransactionState::Lost);
        }
        match error.sqlite_error_code() {
            Some(ConstraintViolation) if is_lost => SqlError::Fatal(self.error(format!(
                "{error}; a ROLLBACK in the table, a trigger or the statement then undid the whole \
                 transaction; write ABORT there to have the row fail alone"
            ))),
            None | Some(ConstraintViolation | TooBig | TypeMismatch | Unknown) if !is_lost => {
                SqlError::refused(message_of(error))
            }
            _ => self.explain(error).into(),
        }
    }

    pub(super) fn commit_error(&self, error: &rusqlite::Error) -> Error {
        if error.sqlite_error_code() != Some(ErrorCode::ConstraintViolation) {
            return self.explain(error);
        }
        let between = |row: &rusqlite::Row<'_>| {
            let (child, parent): (String, String) = (row.get(0)?, row.get(2)?);
            Ok(format!(": a row of {child} refers to none in {parent}"))
        };
        let place = self.connection.query_row("PRAGMA foreign_key_check", [], between).unwrap_or_default();
        self.error(format!(
            "a deferred foreign key failed at the commit{place}; load the rows that it refers to first, or \
             declare the key without INITIALLY DEFERRED to have such a row fail alone"
        ))
    }
}

//! SQLite, built in.

mod destination;
mod schema;
mod source;
mod store;
mod types;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use destination::open_destination;
use rusqlite::{Connection, ErrorCode, OpenFlags};
pub use source::open_source;

use crate::error::Error;

/// How long another program may hold a lock before the task fails.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

/// Opens a database whose statements stop when the run is cancelled.
fn connect(path: &Path, flags: OpenFlags, cancel: &Arc<AtomicBool>) -> rusqlite::Result<Connection> {
    // The bundled library reads a name that starts with `file:` as a URI, whatever the flags say.
    let mut connection =
        Connection::open_with_flags(Path::new(".").join(path), flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(LOCK_PATIENCE)?;
    let cancel = cancel.clone();
    connection.progress_handler(20_000, Some(move || cancel.load(Ordering::Relaxed)))?;
    // By default a misspelt "name" is taken for a string, and every row gets that text.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    Ok(connection)
}

/// What SQLite said, without the statement that it quotes.
fn message_of(error: &rusqlite::Error) -> String {
    match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        _ if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
            format!(
                "another program has held it locked for {} seconds; try again later",
                LOCK_PATIENCE.as_secs()
            )
        }
        _ => error.to_string(),
    }
}

fn failure(path: &Path, error: &rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::OperationInterrupted) => Error::Cancelled,
        _ => Error::Database { database: path.display().to_string(), message: message_of(error) },
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

//! What a package's `[connections]` hold, and where a source or a destination is.
//!
//! This is the one place that tells the kinds of database apart. All other code asks a connector what it can do.

use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::PackageError;
use crate::password::hide_passwords;
use crate::values::Format;

/// The path of a SQLite database, a PostgreSQL URL, or `odbc:` and a connection string.
///
/// A connection string is displayed and debugged with any password hidden.
#[derive(Clone, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct ConnectionString(PathBuf);

impl ConnectionString {
    /// The whole connection string, password and all.
    pub fn reveal(&self) -> &Path {
        &self.0
    }

    /// The server that the string names, or `None` if the string is a path.
    pub fn server(&self) -> Result<Option<Location>, PackageError> {
        let text = self.0.to_string_lossy();
        let (scheme, rest) = text.trim().split_once(':').unwrap_or_default();
        // SQLite would take `:memory:`, and lose every row when the task ends.
        let is_unsupported = text.contains("://") || text.starts_with(":memory:");
        let kinds = "the path of a SQLite database, or start with postgresql:// or odbc:";
        let no_kind = "this looks like a server's connection string, but does not say which kind";
        let advice = "for ODBC, put odbc: before it; for PostgreSQL, write postgresql://user@host/database";
        match (&*scheme.to_ascii_lowercase(), rest.starts_with("//")) {
            ("postgresql" | "postgres", true) => Ok(Some(Location::Postgres(text.trim().into()))),
            ("odbc", _) => Ok(Some(Location::Odbc(rest.into()))),
            (scheme, _) if is_unsupported || matches!(scheme, "file" | "postgresql" | "postgres") => {
                Err(PackageError::new(format!("a connection must be {kinds}")))
            }
            // As a path it would make an empty database, with the password in its name.
            _ if is_list_of_keys(&text) => Err(PackageError::new(no_kind).help(advice)),
            _ => Ok(None),
        }
    }
}

/// Whether `text` is `key=value` pairs, as ODBC, OLE DB and libpq have them.
fn is_list_of_keys(text: &str) -> bool {
    const KEYS: [&str; 10] = [
        "data source",
        "database",
        "dbname",
        "driver",
        "dsn",
        "host",
        "password",
        "provider",
        "pwd",
        "server",
    ];
    let text = text.to_ascii_lowercase();
    // In a path such as `host=a/day.db`, they name folders.
    let is_path = text.contains('/') && !text.contains([' ', ';']);
    let follows_key = |before: &str| {
        let mut starts = KEYS.iter().filter_map(|key| before.trim_end().strip_suffix(key));
        starts.any(|start| start.is_empty() || start.ends_with([' ', ';']))
    };
    !is_path && text.match_indices('=').any(|(at, _)| follows_key(&text[..at]))
}

impl<T: Into<PathBuf>> From<T> for ConnectionString {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for ConnectionString {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&hide_passwords(&self.0.to_string_lossy().replace(['\r', '\n'], " ")))
    }
}

impl fmt::Debug for ConnectionString {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", self.to_string())
    }
}

/// Where a source or a destination is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// A file.
    File(PathBuf, Format),
    /// Standard input for a source, standard output for a destination.
    Standard(Format),
    /// A SQLite database.
    Sqlite(PathBuf),
    /// A PostgreSQL database, by its URL.
    Postgres(ConnectionString),
    /// An ODBC data source, by its connection string without the `odbc:`.
    Odbc(ConnectionString),
    /// A stream of the embedding program's, by its name.
    Stream(String),
}

impl Location {
    /// The format of a file or a standard stream.
    pub fn format(&self) -> Option<Format> {
        match self {
            Self::File(_, format) | Self::Standard(format) => Some(*format),
            _ => None,
        }
    }
}

/// A [`Location`] that is a database.
#[derive(Clone, Copy, PartialEq)]
pub struct DatabaseLocation<'a> {
    /// The name of the connector that opens the database, which is also that of its cargo feature.
    pub connector: &'static str,
    pub address: DatabaseAddress<'a>,
}

/// How a database is reached.
#[derive(Clone, Copy, PartialEq)]
pub enum DatabaseAddress<'a> {
    File(&'a Path),
    Server(&'a ConnectionString),
}

impl<'a> DatabaseLocation<'a> {
    /// The database that `location` is, or `None` if it is no database.
    pub fn of(location: &'a Location) -> Option<Self> {
        let (connector, address) = match location {
            Location::Sqlite(path) => ("sqlite", DatabaseAddress::File(path)),
            Location::Postgres(url) => ("postgres", DatabaseAddress::Server(url)),
            Location::Odbc(text) => ("odbc", DatabaseAddress::Server(text)),
            Location::File(..) | Location::Standard(_) | Location::Stream(_) => return None,
        };
        Some(Self { connector, address })
    }
}

/// The path of a location that is a file, be it a file of rows or a database.
pub fn path_of(location: &Location) -> Option<&Path> {
    match (location, DatabaseLocation::of(location).map(|database| database.address)) {
        (Location::File(path, _), _) => Some(path),
        (_, Some(DatabaseAddress::File(path))) => Some(path),
        _ => None,
    }
}

/// The connection string of a location that is a database server.
pub fn server_of(location: &Location) -> Option<&ConnectionString> {
    match DatabaseLocation::of(location)?.address {
        DatabaseAddress::Server(text) => Some(text),
        DatabaseAddress::File(_) => None,
    }
}

//! What a package's `[connections]` hold.

use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Location, PackageError, hide_passwords};

/// The path of a SQLite database, a PostgreSQL URL, or `odbc:` and a connection string.
///
/// It is displayed and debugged with any password hidden.
#[derive(Clone, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct ConnectionString(PathBuf);

impl ConnectionString {
    /// The whole of it, password and all.
    pub fn reveal(&self) -> &Path {
        &self.0
    }

    /// The server that it names, or `None` if it is a path.
    pub fn server(&self) -> Result<Option<Location>, PackageError> {
        let text = self.0.to_string_lossy();
        let (scheme, rest) = text.trim().split_once(':').unwrap_or_default();
        match (&*scheme.to_ascii_lowercase(), rest.starts_with("//")) {
            ("postgresql" | "postgres", true) => Ok(Some(Location::Postgres(text.trim().into()))),
            ("odbc", _) => Ok(Some(Location::Odbc(rest.into()))),
            // SQLite would take `:memory:`, and lose every row when the task ends.
            (scheme, _) if scheme == "file" || text.contains("://") || text.starts_with(":memory:") => {
                Err(PackageError::new(
                    "a connection must be the path of a SQLite database, or start with postgresql:// or odbc:",
                ))
            }
            _ => Ok(None),
        }
    }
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

//! The one place that tells the kinds of database apart. All other code asks a connector what it can do.

use std::path::Path;

use crate::{ConnectionString, Location};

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
    /// Gives `None` for a location that is no database.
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

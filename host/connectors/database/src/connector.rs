//! What the crate of a database gives to the list of connectors.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dtspump_core::database::{Capabilities, IfMissing};
use dtspump_core::error::Error;
use dtspump_core::feature::LeftOut;
use dtspump_package::DatabaseAddress::{File, Server};
use dtspump_package::{ConnectionString, DatabaseLocation, Located, Location};

use crate::session::{DatabaseSession, ServerIdentity};

/// One kind of database.
pub struct DatabaseConnector {
    /// The name by which a [`DatabaseLocation`] asks for this connector.
    pub name: &'static str,
    pub capabilities: Capabilities,
    pub access: Access,
}

/// How a connector reaches a database. The statements of a session that it opens stop when the flag is set.
pub enum Access {
    File {
        open: fn(&Located<&Path>, IfMissing, &Arc<AtomicBool>) -> Opened,
        /// Undoes the transaction that a dead process left open. The flag says that this process made the file.
        recover: fn(&Path, bool),
    },
    Server {
        open: fn(&Located<&ConnectionString>, &Arc<AtomicBool>) -> Opened,
        /// Whether a connection string may lead to the database of a session that any connector has opened.
        may_lead_to: fn(&ConnectionString, ServerIdentity<'_>) -> bool,
        /// Whether mode `truncate` may wait until nobody reads the table.
        truncate_locks_table: bool,
    },
}

pub type Opened = Result<Box<dyn DatabaseSession>, Error>;

/// The database connectors of a build.
#[derive(Clone, Copy)]
pub struct Databases(pub &'static [DatabaseConnector]);

impl Databases {
    /// The connector for a location, unless that is no database or the build leaves its connector out.
    pub fn connector_of(self, location: &Location) -> Option<&'static DatabaseConnector> {
        let name = DatabaseLocation::of(location)?.connector;
        self.0.iter().find(|connector| connector.name == name)
    }

    pub fn connect(
        self,
        place: &Located<Location>,
        if_missing: IfMissing,
        cancel: &Arc<AtomicBool>,
    ) -> Opened {
        let database = DatabaseLocation::of(place).ok_or_else(|| place.error("this is not a database"))?;
        match (self.connector_of(place).map(|connector| &connector.access), database.address) {
            (Some(Access::File { open, .. }), File(path)) => open(&place.with(path), if_missing, cancel),
            (Some(Access::Server { open, .. }), Server(text)) => open(&place.with(text), cancel),
            _ => Err(place.error(LeftOut(database.connector).to_string()).into()),
        }
    }
}

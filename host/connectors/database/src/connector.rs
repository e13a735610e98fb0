//! What the crate of a database gives to the list of connectors.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dtspump_core::database::{Capabilities, IfMissing, Session};
use dtspump_core::error::Error;
use dtspump_package::{ConnectionString, DatabaseAddress, Located};

/// One kind of database.
pub struct DatabaseConnector {
    /// The name by which a `DatabaseLocation` asks for this connector.
    pub name: &'static str,
    pub capabilities: Capabilities,
    pub access: Access,
}

/// How a connector opens a session. The session's statements stop when the flag is set.
pub enum Access {
    File {
        open: fn(&Located<&Path>, IfMissing, &Arc<AtomicBool>) -> Opened,
        /// Undoes the transaction that a dead process left open. The flag says that this process made the file.
        recover: fn(&Path, bool),
    },
    Server(fn(&Located<&ConnectionString>, &Arc<AtomicBool>) -> Opened),
}

type Opened = Result<Box<dyn Session>, Error>;

impl DatabaseConnector {
    pub fn connect(
        &self,
        address: &Located<DatabaseAddress<'_>>,
        if_missing: IfMissing,
        cancel: &Arc<AtomicBool>,
    ) -> Opened {
        match (&self.access, address.value) {
            (Access::File { open, .. }, DatabaseAddress::File(path)) => {
                open(&address.with(path), if_missing, cancel)
            }
            (Access::Server(open), DatabaseAddress::Server(text)) => open(&address.with(text), cancel),
            _ => unreachable!("a location has the kind of address that its connector takes"),
        }
    }
}

//! The objects that a transform can ask for through `IDTSObjectFactory`. Those that need no file or database are
//! in `dtspump-runtime`.

mod connection;
mod package;

use std::sync::Arc;

use dtspump_core::error::Error;
use dtspump_core::report::Report;
use dtspump_package::Package;
use dtspump_plugin::com::{Com, ComError};
use dtspump_plugin::sys::{E_ABORT, E_FAIL};
use dtspump_runtime::objects::Factory;
use dtspump_runtime::objects::dispatch::com_error;
use dtspump_runtime::variables::Variables;

use self::connection::Connection;
use self::package::LoadedPackage;
use crate::lookup::TaskConnections;

/// A run, as the objects that its transforms create know it.
pub struct OuterRun {
    pub package: Package,
    pub run_inside: Box<RunInside>,
}

/// Runs another package for a transform.
type RunInside = dyn Fn(&Package, Variables) -> Report + Send + Sync;

/// Makes the objects that the transforms of `run` ask for.
pub fn object_factory(
    run: Arc<OuterRun>,
    variables: Variables,
    connections: TaskConnections,
    is_preview: bool,
) -> Arc<Factory> {
    Arc::new(move |name| {
        // Either object may write to a file that the task's lookups are reading.
        connections.give_up_snapshots();
        let connection = || Connection::new(run.clone(), variables.clone(), connections.clone());
        match name.to_ascii_lowercase().as_str() {
            "dtspump.connection" => Some(Com::new(connection())),
            "dtspump.package" => Some(Com::new(LoadedPackage::new(run.clone(), is_preview))),
            _ => None,
        }
    })
}

/// An error of the host, as a script is told it.
fn script_error(error: &Error) -> ComError {
    com_error(if matches!(error, Error::Cancelled) { E_ABORT } else { E_FAIL }, error)
}

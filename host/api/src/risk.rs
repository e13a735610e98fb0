//! Which work runs code that is not ours, and so may end its process with no report.

use dtspump_connectors::CONNECTORS;
use dtspump_core::error::Error;
use dtspump_core::os;
use dtspump_package::{ConnectionString, Package};

use crate::job::{Isolation, Work};

/// Whether a run of `package` is worth [isolating](crate::Job::isolate): it has a transform or may load a database
/// driver, or the process has a limit on its memory or processor time.
pub fn may_crash(package: &Package) -> bool {
    // A connection that starts with a variable may turn out to be of any kind.
    let is_unknown = |it: &ConnectionString| it.reveal().to_string_lossy().trim_start().starts_with("${");
    package.tasks.iter().any(|task| !task.transforms.is_empty())
        || package.connections.values().any(|connection| loads_driver(connection) || is_unknown(connection))
        || os::has_fatal_limit()
}

/// The name of a database's only table, which a source reads if it has neither `table` nor `query`.
///
/// With an `isolation`, a database that needs a driver is asked in a child process.
pub fn only_table(connection: &ConnectionString, isolation: Option<&Isolation>) -> Result<String, Error> {
    if let Some(isolation) = isolation.filter(|_| loads_driver(connection)) {
        return isolation.call(Work::OnlyTable(connection.clone()));
    }
    dtspump_connectors::only_table(&Package::default().database_location(&connection.clone().into())?)
}

fn loads_driver(connection: &ConnectionString) -> bool {
    matches!(connection.server(), Ok(Some(server)) if CONNECTORS.capabilities(&server).loads_drivers)
}

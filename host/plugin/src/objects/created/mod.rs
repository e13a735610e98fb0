//! The objects that a transform can ask for through `IDTSObjectFactory`.

mod connection;
mod package;

use dtspump_core::error::Error;
use dtspump_plugin::com::{Com, ComError};
use dtspump_plugin::sys::{E_ABORT, E_FAIL, E_NOTIMPL, IDispatch};

use super::TransformEnvironment;

pub(super) fn create(name: &str, environment: &TransformEnvironment) -> Option<Com<IDispatch>> {
    let run = environment.run.clone()?;
    // Either may write to a file that the task's lookups are reading.
    environment.links.give_up_snapshots();
    match name.to_ascii_lowercase().as_str() {
        "dtspump.connection" => Some(Com::new(connection::Connection::new(run, environment))),
        "dtspump.package" => Some(Com::new(package::LoadedPackage::new(run, environment.preview))),
        _ => None,
    }
}

fn failed(message: impl Into<String>) -> ComError {
    ComError { code: E_FAIL, message: message.into() }
}

/// Marks what dtspump cannot do, as against what a database or a package has refused. No script can catch it.
fn own_refusal(error: ComError) -> ComError {
    if error.code == E_ABORT { error } else { ComError { code: E_NOTIMPL, ..error } }
}

fn com_error(error: &Error) -> ComError {
    ComError {
        code: if matches!(error, Error::Cancelled) { E_ABORT } else { E_FAIL },
        message: error.to_string(),
    }
}

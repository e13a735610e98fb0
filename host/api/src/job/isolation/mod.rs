//! A job's engine in a child process, which a plugin may crash without harm to the caller.
//!
//! The child is a fresh program, not a fork, since the caller may have threads. It has the same talk with the
//! calling thread as an engine in this process would, over a socket.

mod child;
mod parent;
mod wire;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

pub use child::serve_isolated_run;
pub(super) use parent::EngineProcess;

/// How [`Job::isolate`](crate::Job::isolate) starts its child process.
#[derive(Clone, Debug)]
pub struct Isolation {
    program: PathBuf,
    arguments: Vec<OsString>,
    time_limit: Option<Duration>,
}

impl Isolation {
    /// The last argument that the child gets.
    pub const COMMAND: &str = "isolated-run";

    /// `program` is the `dtspump` command, of the same version as this library. It may also be any program
    /// that calls [`serve_isolated_run`] when its last argument is [`COMMAND`](Self::COMMAND).
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), arguments: Vec::new(), time_limit: None }
    }

    /// Arguments that `program` needs before it acts as the command.
    pub fn arguments(mut self, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.arguments = arguments.into_iter().map(Into::into).collect();
        self
    }

    /// Kills the run once the caller has waited for it this long. Time in the caller's own observer and
    /// streams, or between pulled batches, does not count.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }
}

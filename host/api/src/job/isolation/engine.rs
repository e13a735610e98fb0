//! A job's engine in a child process.

use std::time::Duration;

use dtspump_core::caller::{CallerResponse, Interest};
use dtspump_core::error::{Error, ErrorCode};
use dtspump_core::os::{self, ProcessExit};
use dtspump_core::report::{Report, WireReport};
use dtspump_package::{Package, PackageError};
use dtspump_run::options::{Purpose, RunOptions};

use super::parent::{Received, Worker};
use super::work::JobRequest;
use super::{Isolation, Work};
use crate::job::engine::{Engine, EngineUpdate};

impl Worker {
    pub fn start_job(
        isolation: Isolation,
        package: &Package,
        options: RunOptions,
        purpose: Purpose,
        interest: Interest,
    ) -> Result<Self, Error> {
        check_reachable(&isolation, package, &options).map_err(|error| package.locate(error))?;
        let cancel = options.cancel.clone();
        let request = JobRequest::new(package, options, purpose, interest)?;
        Self::start(isolation, Work::Job(Box::new(request)), cancel)
    }

    /// The report of a run whose process is lost.
    fn report_loss(&self, exit: ProcessExit) -> Report {
        let record = &self.record;
        record.report(match self.explain(exit) {
            crash @ (Error::Transform { .. } | Error::Crashed(_)) => {
                let mut failure = crash.details();
                let is_late = matches!(exit, ProcessExit::TimeLimit(_));
                failure.code = if is_late { ErrorCode::TimeLimit } else { ErrorCode::Crashed };
                failure.plugin = record.suspect();
                Error::Isolated(Box::new(failure))
            }
            other => other,
        })
    }
}

impl Engine for Worker {
    fn wait(&mut self, timeout: Duration) -> EngineUpdate {
        match self.receive::<WireReport>(timeout) {
            Received::Nothing => EngineUpdate::Nothing,
            Received::Message(message) => EngineUpdate::Message(message),
            Received::Result(result) => {
                let mut report = result.map_or_else(Report::failed, Report::from);
                if let Some(error) = self.await_exit().err().filter(|_| report.status.is_success()) {
                    (report.status, report.error) = (error.status(), Some(error));
                }
                EngineUpdate::End(report)
            }
            Received::Lost(exit) => EngineUpdate::End(self.report_loss(exit)),
        }
    }

    fn answer(&mut self, answer: CallerResponse) {
        Worker::answer(self, answer);
    }
}

/// Refuses a job that needs something which stays behind in this process.
fn check_reachable(
    isolation: &Isolation,
    package: &Package,
    options: &RunOptions,
) -> Result<(), PackageError> {
    if !options.classes.is_empty() || !options.objects.is_empty() {
        return Err(PackageError::new(
            "an isolated run cannot reach the program's linked classes or objects",
        )
        .help("build the class as a shared library, or do not isolate the run"));
    }
    let ends = package.tasks.iter().flat_map(|task| [&task.source.end, &task.destination.end]);
    let mut files = ends.filter_map(|end| end.file.as_ref()).filter(|_| !isolation.is_attached);
    match files.find(|file| ***file == *"-" || ***file == *os::STANDARD_INPUT || os::is_descriptor_path(file))
    {
        Some(file) => {
            Err(file.error("an isolated run cannot reach the program's pipes").help("use a file or a stream"))
        }
        None => Ok(()),
    }
}

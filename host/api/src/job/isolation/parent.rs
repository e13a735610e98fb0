//! The caller's end of an isolated run.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use dtspump_core::caller::Answer;
use dtspump_core::crash::{CrashRecord, Death};
use dtspump_core::error::{Error, ErrorCode};
use dtspump_core::os::{self, Worker};
use dtspump_core::report::Report;
use dtspump_package::{Package, PackageError};
use dtspump_run::options::{Purpose, RunOptions};

use super::Isolation;
use super::wire::{self, Down, Order, Up};
use crate::job::engine::{Engine, Step};

/// How long a child has to wind up, once it is cancelled or has given its report.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct EngineProcess {
    worker: Worker,
    record: CrashRecord,
    isolation: Isolation,
    cancel: Arc<AtomicBool>,
    /// How long the caller has waited, in all.
    waited: Duration,
    /// What `waited` was when the child was told to cancel.
    cancelled_at: Option<Duration>,
    has_spoken: bool,
    is_over: bool,
}

impl EngineProcess {
    pub fn start(
        isolation: Isolation,
        package: &Package,
        options: &RunOptions,
        purpose: Purpose,
        wants_rows: bool,
    ) -> Result<Self, Error> {
        refuse_what_stays_behind(package, options).map_err(|error| package.locate(error))?;
        let order = Down::Order(Box::new(Order::new(package, options, purpose, wants_rows)?));
        let start = || {
            let record = CrashRecord::from_file(os::memory_file()?)?;
            let arguments =
                isolation.arguments.iter().map(AsRef::as_ref).chain([Isolation::COMMAND.as_ref()]);
            io::Result::Ok((Worker::start(&isolation.program, arguments, record.file())?, record))
        };
        let (worker, record) = start().map_err(Error::file("start", isolation.program.display()))?;
        let mut this = Self {
            worker,
            record,
            isolation,
            cancel: options.cancel.clone(),
            waited: Duration::ZERO,
            cancelled_at: None,
            has_spoken: false,
            is_over: false,
        };
        this.send(order);
        Ok(this)
    }

    fn send(&mut self, mut frame: Down) {
        if wire::send(&mut self.worker.socket, &mut frame).is_err() {
            // The next wait finds out why.
            self.worker.hang_up();
        }
    }

    fn receive(&mut self, limit: Duration) -> io::Result<Option<Up>> {
        if self.worker.has_said_more(limit)? {
            return wire::receive(&mut self.worker.socket).map(Some);
        }
        // A process that a plugin forked may be holding the socket open.
        let is_gone = self.worker.has_ended() && !self.worker.has_said_more(Duration::ZERO)?;
        if is_gone { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(None) }
    }

    /// Ends a run that has given no report. `death` is `None` if the child has ended by itself.
    fn end_abruptly(&mut self, death: Option<Death>) -> Report {
        let found = self.worker.end(if death.is_some() { Duration::ZERO } else { PATIENCE });
        self.worker.end_group();
        self.is_over = true;
        self.record.tidy(dtspump_connectors::recover_database);
        let error = match death.unwrap_or(found) {
            Death::TimeLimit(_) if self.cancelled_at.is_some() => Error::Cancelled,
            death @ Death::TimeLimit(_) => self.blame(death, ErrorCode::TimeLimit),
            _ if !self.has_spoken => PackageError::new(format!(
                "{} did not take the isolated run",
                self.isolation.program.display()
            ))
            .help(format!("it must be the dtspump command, version {}", wire::VERSION))
            .into(),
            death => self.blame(death, ErrorCode::Crashed),
        };
        self.record.report(error)
    }

    fn blame(&self, death: Death, code: ErrorCode) -> Error {
        let mut failure = self.record.blame(death).details();
        let plugin = failure.plugin.clone().or_else(|| self.record.only_suspect());
        // The record has "name (file)", and every other failure just the name.
        let plugin = plugin.map(|shown| shown.split_once(" (").map_or(&*shown, |(name, _)| name).to_owned());
        (failure.code, failure.plugin) = (code, plugin);
        Error::Isolated(Box::new(failure))
    }
}

impl Engine for EngineProcess {
    fn wait(&mut self, limit: Duration) -> Step {
        if self.cancelled_at.is_none() && self.cancel.load(Ordering::Relaxed) {
            self.cancelled_at = Some(self.waited);
            self.send(Down::Cancel);
        }
        let cancel_limit = self.cancelled_at.map(|at| at + PATIENCE);
        if let Some(limit) =
            self.isolation.time_limit.into_iter().chain(cancel_limit).find(|it| self.waited >= *it)
        {
            return Step::End(self.end_abruptly(Some(Death::TimeLimit(limit))));
        }
        let start = Instant::now();
        let frame = self.receive(limit);
        self.waited += start.elapsed();
        match frame {
            Ok(None) => Step::Nothing,
            Ok(Some(Up::Started)) => {
                self.has_spoken = true;
                Step::Nothing
            }
            Ok(Some(Up::Message(message))) => Step::Message(message),
            Ok(Some(Up::End(report))) => {
                self.worker.end(PATIENCE);
                self.is_over = true;
                Step::End(report.into())
            }
            Err(_) => Step::End(self.end_abruptly(None)),
        }
    }

    fn answer(&mut self, answer: Answer) {
        self.send(Down::Answer(answer));
    }
}

impl Drop for EngineProcess {
    fn drop(&mut self) {
        while !self.is_over {
            self.cancel.store(true, Ordering::SeqCst);
            if let Step::Message(_) = self.wait(PATIENCE / 40) {
                self.answer(Answer::Stop);
            }
        }
    }
}

fn refuse_what_stays_behind(package: &Package, options: &RunOptions) -> Result<(), PackageError> {
    if !options.classes.is_empty() || !options.objects.is_empty() {
        return Err(PackageError::new(
            "an isolated run cannot reach the program's linked classes or objects",
        )
        .help("build the class as a shared library, or do not isolate the run"));
    }
    let ends = package.tasks.iter().flat_map(|task| [&task.source.end, &task.destination.end]);
    match ends.filter_map(|end| end.file.as_ref()).find(|file| os::is_own_stream(file)) {
        Some(file) => {
            Err(file.error("an isolated run cannot reach the program's pipes").help("use a file or a stream"))
        }
        None => Ok(()),
    }
}

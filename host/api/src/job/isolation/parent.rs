//! The parent's end of isolated work, which for a job is its engine.

use std::net::Shutdown;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};
use std::{fs, io};

use dtspump_core::caller::{CallerResponse, EngineMessage};
use dtspump_core::crash::{CrashNote, CrashRecord};
use dtspump_core::error::{Error, ErrorCode};
use dtspump_core::files::tidy_append;
use dtspump_core::os::{ChildProcess, ProcessExit};
use dtspump_core::report::{Report, WireReport};
use dtspump_package::PackageError;
use dtspump_runtime::keys::key_names;
use serde::de::DeserializeOwned;

use super::wire::{self, Assignment, ToChild, ToParent};
use super::work::JobRequest;
use super::{Isolation, Work};
use crate::job::engine::{Engine, EngineJob, EngineUpdate};

/// How long a child has to end, once it is cancelled or has given its result.
const GRACE_PERIOD: Duration = Duration::from_secs(2);
/// How often a parent that has nothing else to do looks at its time limit and its flags.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

impl Isolation {
    /// Has a child do `work` that sends no messages, and waits for its result.
    pub(crate) fn call<T: DeserializeOwned>(&self, work: Work) -> Result<T, Error> {
        let mut worker = Worker::start(self.clone(), work, Arc::default())?;
        loop {
            match worker.receive(POLL_INTERVAL) {
                Received::Nothing | Received::Message(_) => {}
                Received::Result(result) => return worker.await_exit().and(result),
                Received::Lost(exit) => return Err(worker.explain(exit)),
            }
        }
    }

    /// Has a child run a job.
    pub(in crate::job) fn start_job(self, job: EngineJob) -> Result<Box<dyn Engine>, Error> {
        self.check_reachable(&job.package, &job.options).map_err(|error| job.package.locate(error))?;
        let (cancel, request) = (job.options.cancel.clone(), JobRequest::new(job)?);
        Ok(Box::new(Worker::start(self, Work::Job(Box::new(request)), cancel)?))
    }
}

/// What a parent finds when it has waited for its child. `T` is the result of the child's work.
enum Received<T> {
    Nothing,
    /// The child waits for the answer to this message.
    Message(EngineMessage),
    /// The work is over. [`Worker::await_exit`] comes next.
    Result(Result<T, Error>),
    /// The child has ended with no result, and what it left unfinished has been undone.
    Lost(ProcessExit),
}

/// A child process at work. Dropping it cancels the work, and waits for its end.
struct Worker {
    process: ChildProcess,
    record: CrashRecord,
    isolation: Isolation,
    cancel: Arc<AtomicBool>,
    /// How long the parent has waited, in all.
    waited: Duration,
    /// What `waited` was when the child was told to cancel.
    cancelled_at: Option<Duration>,
    /// Whether the child has taken the work, and so is the right program.
    has_started: bool,
    has_ended: bool,
}

impl Worker {
    fn start(isolation: Isolation, work: Work, cancel: Arc<AtomicBool>) -> Result<Self, Error> {
        let mut command = Command::new(&isolation.program);
        command.args(&isolation.arguments).arg(Isolation::COMMAND);
        command.stderr(if isolation.shows_prints { Stdio::inherit() } else { Stdio::null() });
        let cannot_start = || Error::file("start", isolation.program.display());
        let record = CrashRecord::create().map_err(cannot_start())?;
        let process =
            ChildProcess::start(command, &record.file, isolation.is_attached).map_err(cannot_start())?;
        let (version, key_names) = (wire::VERSION.to_owned(), Arc::unwrap_or_clone(key_names()));
        let (record_segment, streams) = (record.segment(), process.streams);
        let assignment = Assignment { version, record_segment, streams, key_names, work };
        let (waited, has_started, has_ended) = (Duration::ZERO, false, false);
        let mut worker =
            Self { process, record, isolation, cancel, waited, cancelled_at: None, has_started, has_ended };
        worker.send(ToChild::Start(Box::new(assignment)));
        Ok(worker)
    }

    /// Waits up to `timeout` for news of the child, and kills a child that has had its time.
    fn receive<T: DeserializeOwned>(&mut self, timeout: Duration) -> Received<T> {
        self.pass_on_cancel();
        let limits =
            self.isolation.time_limit.into_iter().chain(self.cancelled_at.map(|at| at + GRACE_PERIOD));
        if let Some(limit) = limits.min().filter(|&limit| self.waited >= limit || self.must_kill()) {
            self.clean_up(Duration::ZERO);
            return Received::Lost(ProcessExit::TimeLimit(limit));
        }
        let start = Instant::now();
        let frame = self.read_frame(timeout);
        self.waited += start.elapsed();
        match frame {
            Poll::Pending => Received::Nothing,
            Poll::Ready(Ok(ToParent::Started)) => {
                self.has_started = true;
                Received::Nothing
            }
            Poll::Ready(Ok(ToParent::Message(message))) => Received::Message(message),
            Poll::Ready(Ok(ToParent::Finished(result))) => {
                let spoilt = |_| Error::Crashed("a plugin has spoilt the memory of its process".into());
                let json = result.map_err(Error::from);
                Received::Result(json.and_then(|json| serde_json::from_value(json).map_err(spoilt)))
            }
            Poll::Ready(Err(_)) => Received::Lost(self.clean_up(GRACE_PERIOD)),
        }
    }

    /// Waits for a child that has given its result. An attached one may take its time over its plugins' exit
    /// handlers, and it is an error if they fail.
    fn await_exit(&mut self) -> Result<(), Error> {
        let Isolation { is_attached, time_limit, .. } = self.isolation;
        let is_stopped = || [&self.cancel, &self.isolation.kill].iter().any(|it| it.load(Ordering::Relaxed));
        let may_linger = || is_attached && time_limit.is_none() && !is_stopped();
        let exit = self.process.wait(|waited| waited >= GRACE_PERIOD && !may_linger());
        self.has_ended = true;
        if !is_attached || matches!(exit, ProcessExit::Code(0) | ProcessExit::Unknown) {
            return Ok(());
        }
        Err(Error::Crashed(format!("after the run was over, {}", self.record.blame(exit))))
    }

    /// The error for a child that is lost.
    fn explain(&self, exit: ProcessExit) -> Error {
        match exit {
            ProcessExit::TimeLimit(_) if self.cancelled_at.is_some() => Error::Killed,
            _ if self.isolation.is_attached && exit.is_interruption() => Error::Cancelled,
            ProcessExit::Code(_) | ProcessExit::Signal(_) | ProcessExit::Unknown if !self.has_started => {
                let message = format!("{} did not take the isolated run", self.isolation.program.display());
                let help = format!("it must be the dtspump command, version {}", wire::VERSION);
                PackageError::new(message).help(help).into()
            }
            _ => self.record.blame(exit),
        }
    }

    /// The report of a run whose process is lost.
    fn report_loss(&self, exit: ProcessExit) -> Report {
        let error = self.explain(exit);
        if !matches!(error, Error::Transform { .. } | Error::Crashed(_)) {
            return self.record.report(error);
        }
        let (mut failure, is_late) = (error.details(), matches!(exit, ProcessExit::TimeLimit(_)));
        failure.code = if is_late { ErrorCode::TimeLimit } else { ErrorCode::Crashed };
        failure.plugin = self.record.suspect();
        self.record.report(Error::Isolated(Box::new(failure)))
    }

    fn must_kill(&self) -> bool {
        self.isolation.kill.load(Ordering::Relaxed)
    }

    fn pass_on_cancel(&mut self) {
        if self.cancelled_at.is_none() && (self.cancel.load(Ordering::Relaxed) || self.must_kill()) {
            self.cancelled_at = Some(self.waited);
            self.send(ToChild::Cancel);
        }
    }

    fn send(&mut self, mut frame: ToChild) {
        if wire::send(&mut self.process.channel, &mut frame).is_err() {
            // The next wait finds out why.
            let _ = self.process.channel.shutdown(Shutdown::Write);
        }
    }

    fn read_frame(&mut self, timeout: Duration) -> Poll<io::Result<ToParent>> {
        if self.process.wait_readable(timeout)? {
            return Poll::Ready(wire::receive(&mut self.process.channel));
        }
        // A process that a plugin forked may be holding the channel open.
        let is_gone = self.process.has_exited() && !self.process.wait_readable(Duration::ZERO)?;
        if is_gone { Poll::Ready(Err(io::ErrorKind::UnexpectedEof.into())) } else { Poll::Pending }
    }

    /// Kills the child unless it ends within `timeout`, and undoes what it left unfinished.
    fn clean_up(&mut self, timeout: Duration) -> ProcessExit {
        let exit = self.process.wait(|waited| waited >= timeout);
        self.process.kill_descendants();
        self.has_ended = true;
        for note in self.record.notes() {
            match note {
                // It is gone already if it was finished.
                CrashNote::TemporaryFile(path) => _ = fs::remove_file(path),
                CrashNote::Append(path) => tidy_append(path.as_ref()),
                CrashNote::DatabaseFile { path, is_new } => {
                    dtspump_connectors::recover_database(path.as_ref(), is_new)
                }
                _ => {}
            }
        }
        exit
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
        // The answer may lead to a commit, so a cancellation must come before it.
        self.pass_on_cancel();
        self.send(ToChild::Response(answer));
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        while !self.has_ended {
            self.cancel.store(true, Ordering::SeqCst);
            match self.receive::<serde::de::IgnoredAny>(POLL_INTERVAL) {
                Received::Message(_) => self.answer(CallerResponse::Stop),
                Received::Result(_) => _ = self.await_exit(),
                Received::Nothing | Received::Lost(_) => {}
            }
        }
    }
}

//! The calling thread's part in a run: it tells the observer, and works the streams.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use dtspump_core::caller::{CallerResponse, EngineMessage, Flow, Interest, Observer, RunEvent};
use dtspump_core::report::Report;
use dtspump_run::options::Purpose;

use super::Job;
use super::engine::{Engine, EngineJob, EngineThread, EngineUpdate};
use super::stream::Streams;

/// How often the observer's `tick` is called.
const TICK: Duration = Duration::from_millis(50);

/// A job that has been started.
pub struct Running<'a> {
    /// The engine, or its report once the run has ended.
    state: Result<Box<dyn Engine>, Report>,
    observer: Option<Box<dyn Observer + 'a>>,
    cancel: Arc<AtomicBool>,
    /// Whether the observer or a stream has stopped the run.
    is_stopped: bool,
    last_tick: Instant,
    pub streams: Streams<'a>,
}

impl<'a> Job<'a> {
    /// Starts the job's engine.
    pub(super) fn begin(self, purpose: Purpose) -> Running<'a> {
        let Self { package, options, observer, streams, .. } = self;
        let mut interest = observer.as_ref().map_or_else(Interest::default, |observer| Interest {
            wants_log: true,
            failure_limit: observer.failure_limit(),
            wants_rows: observer.wants_rows(),
        });
        if self.has_rejects {
            interest.failure_limit = u64::MAX;
        }
        let (cancel, job) = (options.cancel.clone(), EngineJob { package, options, purpose, interest });
        let engine = match (self.mistake, self.isolation) {
            (Some(error), _) => Err(error),
            (None, Some(isolation)) => isolation.start_job(job),
            (None, None) => EngineThread::start(job),
        };
        let state = engine.map_err(Report::failed);
        Running { state, observer, cancel, is_stopped: false, last_tick: Instant::now(), streams }
    }
}

impl Running<'_> {
    /// The report, once the run has ended.
    #[cfg(feature = "arrow")]
    pub fn report(&self) -> Option<&Report> {
        self.state.as_ref().err()
    }

    /// Cancels the run, unless it has ended.
    #[cfg(feature = "arrow")]
    pub fn cancel(&self) {
        self.cancel.fetch_or(self.state.is_ok(), Ordering::SeqCst);
    }

    /// Serves the run to its end.
    pub fn finish(mut self) -> Report {
        loop {
            match self.state {
                Ok(_) => self.step(),
                Err(report) => return report,
            }
        }
    }

    /// Waits a moment for the engine, and does what it asks.
    pub fn step(&mut self) {
        let Ok(engine) = &mut self.state else { return };
        match engine.wait(TICK.saturating_sub(self.last_tick.elapsed())) {
            EngineUpdate::Nothing => {}
            EngineUpdate::Message(message) => {
                let answer = self.serve(message);
                if let Ok(engine) = &mut self.state {
                    engine.answer(answer);
                }
                self.streams.deliver(&self.cancel);
            }
            EngineUpdate::End(mut report) => {
                self.streams.end(&mut report);
                self.state = Err(report);
                return;
            }
        }
        if self.last_tick.elapsed() >= TICK {
            self.notify(|observer| observer.tick());
            self.last_tick = Instant::now();
        }
    }

    fn serve(&mut self, mut message: EngineMessage) -> CallerResponse {
        let wants_rows = self.observer.as_ref().is_some_and(|observer| observer.wants_rows());
        if !self.streams.on_message(&mut message, wants_rows) {
            self.stop();
        }
        for event in &message.events {
            self.notify(|observer| match event {
                RunEvent::TaskStarted(name) => observer.task_started(name),
                RunEvent::Notice(text) => observer.notice(text),
                RunEvent::Log(line) => observer.log(line),
                RunEvent::RowFailed(error) => observer.row_failed(error),
                RunEvent::Progress(progress) => observer.progress(*progress),
            });
        }
        // An observer may have its own sign to stop, which must be seen before a start or a commit.
        if message.events.iter().any(|event| !matches!(event, RunEvent::Progress(_))) {
            self.notify(|observer| observer.tick());
        }
        match message.request {
            _ if self.is_stopped => CallerResponse::Stop,
            Some(request) => CallerResponse::Reply(self.streams.serve(request)),
            None => CallerResponse::Continue,
        }
    }

    /// Calls the observer, unless the run has been stopped.
    fn notify(&mut self, call: impl FnOnce(&mut dyn Observer) -> Flow) {
        if !self.is_stopped && self.observer.as_deref_mut().is_some_and(|it| call(it) == Flow::Stop) {
            self.stop();
        }
    }

    fn stop(&mut self) {
        self.is_stopped = true;
        self.cancel.store(true, Ordering::SeqCst);
    }
}

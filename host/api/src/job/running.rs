//! The calling thread's part in a run: it tells the observer, and works the streams.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use dtspump_core::caller::{Answer, Event, Flow, Message, Observer};
use dtspump_core::error::Error;
use dtspump_core::report::Report;

use super::engine::{Engine, Step};
use super::stream::Streams;

/// How often the observer's `tick` is called.
const TICK: Duration = Duration::from_millis(50);

/// A job that has been started.
pub struct Running<'a> {
    /// The report takes the engine's place once the run has ended.
    state: Result<Box<dyn Engine>, Report>,
    observer: ObserverGate<'a>,
    last_tick: Instant,
    pub streams: Streams<'a>,
    /// Whether the observer wants each error to come with its row.
    wants_rows: bool,
}

/// The caller's observer, which is not called again once the run has been stopped.
struct ObserverGate<'a> {
    observer: Option<Box<dyn Observer + 'a>>,
    cancel: Arc<AtomicBool>,
    is_stopped: bool,
    /// How many rows of the running task have failed. A stream of rejects may need more than the observer does.
    rows_failed: u64,
}

impl ObserverGate<'_> {
    fn call(&mut self, call: impl FnOnce(&mut dyn Observer) -> Flow) {
        if self.observer.as_deref_mut().filter(|_| !self.is_stopped).is_some_and(|it| call(it) == Flow::Stop)
        {
            self.stop();
        }
    }

    fn deliver(&mut self, event: &Event) {
        match event {
            Event::TaskStarted(_) => self.rows_failed = 0,
            Event::RowFailed(_) => self.rows_failed += 1,
            _ => {}
        }
        let rows_failed = self.rows_failed;
        self.call(|observer| match event {
            Event::TaskStarted(name) => observer.task_started(name),
            Event::Notice(text) => observer.notice(text),
            Event::Log(line) => observer.log(line),
            Event::RowFailed(_) if rows_failed > observer.failure_limit() => Flow::Continue,
            Event::RowFailed(error) => observer.row_failed(error),
            Event::Progress(progress) => observer.progress(*progress),
        });
    }

    fn stop(&mut self) {
        self.is_stopped = true;
        self.cancel.store(true, Ordering::SeqCst);
    }
}

impl<'a> Running<'a> {
    pub fn new(
        engine: Result<Box<dyn Engine>, Error>,
        observer: Option<Box<dyn Observer + 'a>>,
        streams: Streams<'a>,
        wants_rows: bool,
        cancel: Arc<AtomicBool>,
    ) -> Self {
        Self {
            state: engine.map_err(Report::failed),
            observer: ObserverGate { observer, cancel, is_stopped: false, rows_failed: 0 },
            last_tick: Instant::now(),
            streams,
            wants_rows,
        }
    }

    /// The report, once the run has ended.
    #[cfg(feature = "arrow")]
    pub fn report(&self) -> Option<&Report> {
        self.state.as_ref().err()
    }

    /// Cancels the run, unless it has ended.
    #[cfg(feature = "arrow")]
    pub fn cancel(&self) {
        self.observer.cancel.fetch_or(self.state.is_ok(), Ordering::SeqCst);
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
            Step::Nothing => {}
            Step::Message(message) => {
                let answer = self.serve(message);
                if let Ok(engine) = &mut self.state {
                    engine.answer(answer);
                }
                self.streams.deliver(&self.observer.cancel);
            }
            Step::End(report) => return self.end(report),
        }
        if self.last_tick.elapsed() >= TICK {
            self.observer.call(|observer| observer.tick());
            self.last_tick = Instant::now();
        }
    }

    fn end(&mut self, mut report: Report) {
        self.streams.end(&mut report);
        self.state = Err(report);
    }

    fn serve(&mut self, mut message: Message) -> Answer {
        if !self.streams.on_message(&mut message, self.wants_rows) {
            self.observer.stop();
        }
        message.events.iter().for_each(|event| self.observer.deliver(event));
        // An observer may have its own sign to stop, which must be seen before a start or a commit.
        if message.events.iter().any(|event| !matches!(event, Event::Progress(_))) {
            self.observer.call(|observer| observer.tick());
        }
        if self.observer.is_stopped {
            return Answer::Stop;
        }
        message.request.map_or(Answer::Heard, |request| Answer::Reply(self.streams.serve(request)))
    }
}

//! The calling thread's part in a run: it tells the observer, and works the streams.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use dtspump_core::caller::{Answer, Event, Flow, Message, Observer};
use dtspump_core::error::Error;
use dtspump_core::report::Report;

use super::engine::{Engine, Step};
use super::stream::Streams;

const TICK: Duration = Duration::from_millis(50);

pub struct Running<'a> {
    /// The report takes the engine's place once the run has ended.
    state: Result<Box<dyn Engine>, Report>,
    audience: Audience<'a>,
    last_tick: Instant,
    pub streams: Streams<'a>,
    /// Whether the observer wants each error to come with its row.
    wants_rows: bool,
}

struct Audience<'a> {
    observer: Option<Box<dyn Observer + 'a>>,
    cancel: Arc<AtomicBool>,
    is_stopped: bool,
}

impl Audience<'_> {
    fn tell(&mut self, call: impl FnOnce(&mut dyn Observer) -> Flow) {
        if self.observer.as_deref_mut().filter(|_| !self.is_stopped).is_some_and(|it| call(it) == Flow::Stop)
        {
            self.stop();
        }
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
            audience: Audience { observer, cancel, is_stopped: false },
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
        self.audience.cancel.fetch_or(self.state.is_ok(), Ordering::SeqCst);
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
                self.streams.deliver(&self.audience.cancel);
            }
            Step::End(report) => return self.end(report),
        }
        if self.last_tick.elapsed() >= TICK {
            self.audience.tell(|observer| observer.tick());
            self.last_tick = Instant::now();
        }
    }

    fn end(&mut self, mut report: Report) {
        self.streams.end(&mut report);
        self.state = Err(report);
    }

    fn serve(&mut self, mut message: Message) -> Answer {
        if !self.streams.on_message(&mut message, self.wants_rows) {
            self.audience.stop();
        }
        for event in &message.events {
            self.audience.tell(|observer| match event {
                Event::TaskStarted(name) => observer.task_started(name),
                Event::Notice(text) => observer.notice(text),
                Event::Log(line) => observer.log(line),
                Event::RowFailed(error) => observer.row_failed(error),
                Event::Progress(progress) => observer.progress(*progress),
            });
        }
        // An observer may have its own sign to stop, which must be seen before a start or a commit.
        if message.events.iter().any(|event| !matches!(event, Event::Progress(_))) {
            self.audience.tell(|observer| observer.tick());
        }
        if self.audience.is_stopped {
            return Answer::Stop;
        }
        message.request.map_or(Answer::Heard, |request| Answer::Reply(self.streams.serve(request)))
    }
}

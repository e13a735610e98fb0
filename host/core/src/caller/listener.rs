//! What the engine's threads tell whoever started the run, and how that reaches the calling thread.

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use dtspump_runtime::variables::Secrets;
use serde::{Deserialize, Serialize};

use super::{CallerResponse, EngineMessage, LogLine, Progress, RunEvent, StreamReply, StreamRequest};
use crate::error::{Error, RowError};
use crate::mutex::lock;
use crate::redact::Redact;

/// Waking the caller costs as much as hundreds of rows do, so events about rows travel together.
const EVENTS_PER_MESSAGE: usize = 1024;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(20);

/// The engine's end of an `Observer`. Any thread may call it, in source order.
pub trait Listener: Send + Sync {
    fn task_started(&self, _name: &str) {}
    fn notice(&self, _text: &str) {}
    fn log(&self, _line: &LogLine) {}
    fn row_failed(&self, _error: &RowError) {}
    /// Older rejects have made way for new ones.
    fn rejects_renamed(&self, _old: &Path, _new: &Path) {}
    /// The rows of another chunk have been written or set aside.
    fn progress(&self, _progress: Progress) {}
    /// Waits until the observer has had every event so far. It fails if the observer has stopped the run.
    fn catch_up(&self) -> Result<(), Error> {
        Ok(())
    }
    /// Whether an error should come with its row.
    fn wants_rows(&self) -> bool {
        false
    }
}

/// The listener that does nothing.
impl Listener for () {}

/// Delivers a message, and waits for its answer.
pub type Exchange = Box<dyn FnMut(EngineMessage) -> CallerResponse + Send>;

/// Which events the calling thread has a use for. The others are never sent.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Interest {
    pub wants_log: bool,
    /// How many failed rows of each task the calling thread wants.
    pub failure_limit: u64,
    /// Whether each error should come with its row.
    pub wants_rows: bool,
}

/// A job's [`Listener`], which sends what it hears to the calling thread.
pub struct Caller {
    outbox: Mutex<Outbox>,
    interest: Interest,
}

/// The events that wait to be sent, and the way to send them.
struct Outbox {
    exchange: Exchange,
    secrets: Secrets,
    unsent: EngineMessage,
    last_progress: Option<Instant>,
    /// How many rows of the running task have failed.
    rows_failed: u64,
    is_stopped: bool,
}

impl Outbox {
    fn send(&mut self) -> CallerResponse {
        let next = EngineMessage { next_row: self.unsent.next_row, ..EngineMessage::default() };
        let answer = (self.exchange)(std::mem::replace(&mut self.unsent, next));
        self.is_stopped |= matches!(answer, CallerResponse::Stop);
        answer
    }

    fn add(&mut self, mut event: RunEvent, can_wait: bool) {
        event.redact(&self.secrets);
        self.unsent.events.push(event);
        if !can_wait || self.unsent.events.len() >= EVENTS_PER_MESSAGE {
            self.send();
        }
    }
}

impl Caller {
    pub fn new(exchange: Exchange, interest: Interest, secrets: Secrets) -> Self {
        let outbox = Outbox {
            exchange,
            secrets,
            unsent: EngineMessage::default(),
            last_progress: None,
            rows_failed: 0,
            is_stopped: false,
        };
        Self { outbox: Mutex::new(outbox), interest }
    }

    /// Has the caller do something with one of its streams.
    pub fn ask(&self, request: StreamRequest) -> Result<StreamReply, Error> {
        let mut outbox = lock(&self.outbox);
        outbox.unsent.request = Some(request);
        if let CallerResponse::Reply(reply) = outbox.send() { Ok(reply) } else { Err(Error::Cancelled) }
    }
}

impl Listener for Caller {
    fn task_started(&self, name: &str) {
        let mut outbox = lock(&self.outbox);
        (outbox.last_progress, outbox.unsent.next_row, outbox.rows_failed) = (None, 0, 0);
        outbox.add(RunEvent::TaskStarted(name.to_owned()), false);
    }

    fn notice(&self, text: &str) {
        lock(&self.outbox).add(RunEvent::Notice(text.to_owned()), false);
    }

    fn log(&self, line: &LogLine) {
        if self.interest.wants_log {
            lock(&self.outbox).add(RunEvent::Log(line.clone()), line.row.is_some());
        }
    }

    fn row_failed(&self, error: &RowError) {
        let mut outbox = lock(&self.outbox);
        outbox.rows_failed += 1;
        if outbox.rows_failed <= self.interest.failure_limit {
            outbox.add(RunEvent::RowFailed(error.clone()), true);
        }
    }

    fn progress(&self, progress: Progress) {
        let mut outbox = lock(&self.outbox);
        outbox.unsent.next_row = progress.next_row.unwrap_or(u64::MAX);
        let is_due = outbox.last_progress.is_none_or(|last| last.elapsed() >= PROGRESS_INTERVAL);
        if is_due || progress.next_row.is_none() {
            outbox.last_progress = Some(Instant::now());
            let rows_failed = outbox.rows_failed;
            outbox.add(RunEvent::Progress(Progress { rows_failed, ..progress }), false);
        }
    }

    fn catch_up(&self) -> Result<(), Error> {
        let mut outbox = lock(&self.outbox);
        if !outbox.unsent.events.is_empty() {
            outbox.send();
        }
        if outbox.is_stopped { Err(Error::Cancelled) } else { Ok(()) }
    }

    fn wants_rows(&self) -> bool {
        self.interest.wants_rows
    }
}

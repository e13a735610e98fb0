//! What passes between a run's engine and the thread that called it.
//!
//! The two take turns: the engine sends a [`Message`], and waits for its [`Answer`].

use crate::observer::{LogLine, Progress};
use crate::report::RowError;
#[cfg(feature = "arrow")]
use crate::stream::{Reply, Request};

pub enum Event {
    TaskStarted(String),
    Notice(String),
    Log(LogLine),
    RowFailed(RowError),
    Progress(Progress),
}

#[derive(Default)]
pub struct Message {
    /// What has happened since the last message, in order.
    pub events: Vec<Event>,
    /// No later message is about a source row before this one.
    pub next_row: u64,
    /// What to do after the events.
    #[cfg(feature = "arrow")]
    pub request: Option<Request>,
}

pub enum Answer {
    Heard,
    /// The observer has stopped the run, or the caller has gone.
    Stop,
    #[cfg(feature = "arrow")]
    Reply(Reply),
}

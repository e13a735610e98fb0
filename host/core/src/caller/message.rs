//! What passes between a run's engine and the thread that called it.
//!
//! The two take turns: the engine sends an [`EngineMessage`], and waits for its [`CallerResponse`].

use dtspump_package::redact::{Redact, redact_all};
use dtspump_runtime::variables::Secrets;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{LogLine, Progress, StreamReply, StreamRequest};
use crate::error::RowError;

/// Something that has happened in a run, for its observer.
#[derive(Serialize, Deserialize)]
pub enum RunEvent {
    TaskStarted(String),
    Notice(String),
    Log(LogLine),
    RowFailed(#[serde(serialize_with = "write_whole", deserialize_with = "read_whole")] RowError),
    Progress(Progress),
}

impl Redact for RunEvent {
    fn redact(&mut self, secrets: &Secrets) {
        match self {
            Self::Notice(text) => text.redact(secrets),
            Self::Log(line) => redact_all([&mut line.transform, &mut line.text], secrets),
            Self::RowFailed(error) => error.redact(secrets),
            Self::TaskStarted(_) | Self::Progress(_) => {}
        }
    }
}

/// What the engine sends to the calling thread.
#[derive(Default, Serialize, Deserialize)]
pub struct EngineMessage {
    /// What has happened since the last message, in order.
    pub events: Vec<RunEvent>,
    /// No later message is about a source row before this one.
    pub next_row: u64,
    /// What to do after the events.
    pub request: Option<StreamRequest>,
}

/// What the calling thread answers to each message.
#[derive(Serialize, Deserialize)]
pub enum CallerResponse {
    Continue,
    /// The observer has stopped the run, or the caller has gone.
    Stop,
    Reply(StreamReply),
}

/// Writes all of an error. Its own JSON is for a reasons file, and leaves some parts out.
fn write_whole<S: Serializer>(error: &RowError, serializer: S) -> Result<S::Ok, S::Error> {
    (error, &error.source, error.keeps_row, &error.failed_row, error.stops_task).serialize(serializer)
}

fn read_whole<'de, D: Deserializer<'de>>(deserializer: D) -> Result<RowError, D::Error> {
    let mut error: RowError;
    (error, error.source, error.keeps_row, error.failed_row, error.stops_task) =
        Deserialize::deserialize(deserializer)?;
    Ok(error)
}

//! What a run's engine knows of whoever started it.
//!
//! The engine tells a [`Listener`] what happens. A job's listener is a [`Caller`], which sends that as
//! [`EngineMessage`]s to the calling thread, for its [`Observer`]. Requests to the streams travel with them.

mod listener;
mod message;
mod observer;
mod outbox;
mod request;

pub use listener::Listener;
pub use message::{CallerResponse, EngineMessage, RunEvent};
pub use observer::{Flow, LogLevel, LogLine, Observer, Progress};
pub use outbox::{Caller, Exchange, Interest};
pub use request::{ArrowPayload, Refusal, SourceLink, StreamReply, StreamRequest};

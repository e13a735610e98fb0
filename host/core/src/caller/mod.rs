//! What a run's engine knows of whoever started it.
//!
//! The engine tells a [`Listener`] what happens. A job's listener is a [`Caller`], which sends that as
//! [`EngineMessage`]s to the calling thread, for its [`Observer`]. Requests to the streams travel with them.

mod listener;
mod message;
mod observer;
mod request;

pub use listener::{Caller, Exchange, Interest, Listener};
pub use message::{CallerResponse, EngineMessage, RunEvent};
pub use observer::{Flow, LogLevel, LogLine, Observer, Progress};
pub use request::{ArrowPayload, Refusal, SourceLink, StreamReply, StreamRequest};

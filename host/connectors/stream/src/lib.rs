//! The engine's end of a caller's streams.

mod destination;
mod source;

use std::sync::Arc;

use dtspump_core::caller::{Caller, StreamReply, StreamRequest};
use dtspump_core::connector::Context;
use dtspump_core::error::Error;

pub use destination::open_destination;
pub use source::open_source;

/// One of the caller's streams.
struct Stream {
    name: String,
    caller: Arc<Caller>,
}

impl Stream {
    /// Asks the caller to open a stream, with a request for a source or for a destination.
    fn open(name: &str, request: StreamRequest, context: &Context<'_>) -> Result<(Self, StreamReply), Error> {
        let (side, place) = match request {
            StreamRequest::OpenSource(_) => ("source", &context.task.source),
            _ => ("destination", &context.task.destination),
        };
        let unknown = |names: Vec<String>| {
            let error = place.error(format!("this run was given no {side} stream named `{name}`"));
            let help = "a program that embeds dtspump gives streams; a pipe is `file = \"-\"`";
            error.help(help).suggest(name, names)
        };
        let caller = context.caller.ok_or_else(|| unknown(Vec::new()))?.clone();
        let stream = Self { name: name.to_owned(), caller };
        match stream.ask(request)? {
            StreamReply::Unknown(names) => Err(unknown(names).into()),
            reply => Ok((stream, reply)),
        }
    }

    fn ask(&self, request: StreamRequest) -> Result<StreamReply, Error> {
        match self.caller.ask(request)? {
            StreamReply::Failed(message) => Err(self.error(message)),
            reply => Ok(reply),
        }
    }

    fn error(&self, message: impl ToString) -> Error {
        Error::Stream { stream: self.name.clone(), message: message.to_string() }
    }

    /// The error for a reply that does not fit its request.
    fn unexpected(&self, reply: StreamReply) -> Error {
        match reply {
            StreamReply::Refused(refusal) => self.error(refusal),
            _ => self.error("it gave the wrong kind of reply"),
        }
    }

    /// The stream's name, as messages show it.
    fn display_name(&self) -> String {
        format!("stream {}", self.name)
    }
}

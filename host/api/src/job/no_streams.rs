//! Stands in for the module `stream` in a build without the feature `arrow`. A job then has no streams, and its
//! engine refuses a task that names one, so no request ever comes.

use std::io;
use std::marker::PhantomData;
use std::sync::atomic::AtomicBool;

use dtspump_core::caller::{ArrowPayload, EngineMessage, StreamReply, StreamRequest};
use dtspump_core::report::Report;

#[derive(Default)]
pub(super) struct Streams<'a>(PhantomData<&'a ()>);

impl Streams<'_> {
    pub fn on_message(&mut self, _: &mut EngineMessage, _wants_rows: bool) -> bool {
        true
    }

    pub fn serve(&mut self, _: StreamRequest) -> StreamReply {
        StreamReply::Unknown(Vec::new())
    }

    pub fn deliver(&mut self, _cancel: &AtomicBool) {}

    pub fn end(&mut self, _: &mut Report) {}
}

pub(super) fn write_ipc(_: ArrowPayload<'_>, _: &mut Vec<u8>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn read_ipc(_: ArrowPayload<'_>, _: Vec<u8>, _is_from_engine: bool) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

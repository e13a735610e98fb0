//! What crosses the channel. A frame is two lengths, some JSON, and Arrow's IPC form of any arrays in it.
//!
//! Both ends are one version of dtspump, so none of this is a stored format.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use dtspump_core::caller::{ArrowPayload, CallerResponse, EngineMessage};
use dtspump_core::os::InheritedStreams;
use dtspump_core::report::WireError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Work;
use crate::job::stream::{read_ipc, write_ipc};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A frame that the parent sends.
#[derive(Serialize, Deserialize)]
pub enum ToChild {
    Start(Box<Assignment>),
    Response(CallerResponse),
    Cancel,
}

/// A frame that the child sends.
#[derive(Serialize, Deserialize)]
pub enum ToParent {
    /// The child has taken its assignment.
    Started,
    Message(EngineMessage),
    Finished(Result<serde_json::Value, WireError>),
}

/// The first thing that a child is told: its work, and what it needs to set itself up.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub version: String,
    pub record_segment: Option<i32>,
    pub streams: Option<InheritedStreams>,
    /// What messages call the keys of a package.
    pub key_names: BTreeMap<String, String>,
    pub work: Work,
}

/// What [`send`] and [`receive`] need to know of a frame.
pub trait Frame: Serialize + DeserializeOwned {
    const IS_FROM_ENGINE: bool;

    /// The part that may hold arrays, which its JSON leaves out.
    fn payload(&mut self) -> Option<ArrowPayload<'_>>;
}

impl Frame for ToChild {
    const IS_FROM_ENGINE: bool = false;

    fn payload(&mut self) -> Option<ArrowPayload<'_>> {
        if let Self::Response(CallerResponse::Reply(reply)) = self { reply.payload() } else { None }
    }
}

impl Frame for ToParent {
    const IS_FROM_ENGINE: bool = true;

    fn payload(&mut self) -> Option<ArrowPayload<'_>> {
        if let Self::Message(message) = self { message.request.as_mut()?.payload() } else { None }
    }
}

pub fn send(channel: &mut impl Write, frame: &mut impl Frame) -> io::Result<()> {
    let json = serde_json::to_vec(frame)?;
    let mut bytes = [&[0; 16], &json[..]].concat();
    frame.payload().map_or(Ok(()), |payload| write_ipc(payload, &mut bytes))?;
    let lengths = [json.len(), bytes.len() - 16 - json.len()].map(|length| (length as u64).to_le_bytes());
    bytes[..16].copy_from_slice(lengths.as_flattened());
    channel.write_all(&bytes)
}

pub fn receive<F: Frame>(channel: &mut impl Read) -> io::Result<F> {
    let mut lengths = [[0; 8]; 2];
    channel.read_exact(lengths.as_flattened_mut())?;
    let [json, arrays] = lengths.map(|length| {
        // A plugin may have written over the length, so it is believed only as the bytes come.
        let length = u64::from_le_bytes(length);
        let mut bytes = Vec::with_capacity(length.min(16 << 20) as usize);
        let is_whole = channel.take(length).read_to_end(&mut bytes)? as u64 == length;
        if is_whole { Ok(bytes) } else { Err(io::Error::from(io::ErrorKind::UnexpectedEof)) }
    });
    let mut frame: F = serde_json::from_slice(&json?)?;
    if let Some(payload) = frame.payload() {
        read_ipc(payload, arrays?, F::IS_FROM_ENGINE)?;
    }
    Ok(frame)
}

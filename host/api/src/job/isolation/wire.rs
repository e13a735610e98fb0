//! What crosses the socket. A frame is two lengths, some JSON, and Arrow's IPC form of any arrays in it.
//!
//! Both ends are one version of dtspump, so none of this is a stored format.

use std::ffi::OsString;
use std::io::{self, Read, Write};

use dtspump_core::caller::{Answer, ArrowPayload, Message};
use dtspump_core::report::WireReport;
use dtspump_package::{Package, PackageError};
use dtspump_pump::checkpoint::Saved;
use dtspump_run::options::{Purpose, RunOptions};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::job::stream::{read_ipc, write_ipc};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// From the parent.
#[derive(Serialize, Deserialize)]
pub enum Down {
    Order(Box<Order>),
    Answer(Answer),
    Cancel,
}

/// From the child.
#[derive(Serialize, Deserialize)]
pub enum Up {
    Started,
    Message(Message),
    End(WireReport),
}

pub trait Frame: Serialize + DeserializeOwned {
    const IS_FROM_ENGINE: bool;

    /// The part that may hold arrays, which its JSON leaves out.
    fn payload(&mut self) -> Option<ArrowPayload<'_>>;
}

impl Frame for Down {
    const IS_FROM_ENGINE: bool = false;

    fn payload(&mut self) -> Option<ArrowPayload<'_>> {
        if let Self::Answer(Answer::Reply(reply)) = self { reply.payload() } else { None }
    }
}

impl Frame for Up {
    const IS_FROM_ENGINE: bool = true;

    fn payload(&mut self) -> Option<ArrowPayload<'_>> {
        if let Self::Message(message) = self { message.request.as_mut()?.payload() } else { None }
    }
}

pub fn send(socket: &mut impl Write, frame: &mut impl Frame) -> io::Result<()> {
    let json = serde_json::to_vec(frame)?;
    let mut bytes = [&[0; 16], &json[..]].concat();
    frame.payload().map_or(Ok(()), |payload| write_ipc(payload, &mut bytes))?;
    let lengths = [json.len(), bytes.len() - 16 - json.len()].map(|length| (length as u64).to_le_bytes());
    bytes[..16].copy_from_slice(lengths.as_flattened());
    socket.write_all(&bytes)
}

pub fn receive<F: Frame>(socket: &mut impl Read) -> io::Result<F> {
    let mut lengths = [[0; 8]; 2];
    socket.read_exact(lengths.as_flattened_mut())?;
    let [json, arrays] = lengths.map(|length| {
        // A plugin may have written over the length, so it is believed only as the bytes come.
        let length = u64::from_le_bytes(length);
        let mut bytes = Vec::with_capacity(length.min(16 << 20) as usize);
        let is_whole = socket.take(length).read_to_end(&mut bytes)? as u64 == length;
        if is_whole { Ok(bytes) } else { Err(io::Error::from(io::ErrorKind::UnexpectedEof)) }
    });
    let mut frame: F = serde_json::from_slice(&json?)?;
    if let Some(payload) = frame.payload() {
        read_ipc(payload, arrays?, F::IS_FROM_ENGINE)?;
    }
    Ok(frame)
}

/// The run that the child is to do.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub version: String,
    pub purpose: Purpose,
    pub wants_rows: bool,
    package: String,
    /// The file and the text that it was read from.
    origin: Option<(OsString, String)>,
    folder: OsString,
    options: RunOptions,
    /// Those of `options`, whose own JSON leaves them out.
    values: Vec<(String, Saved)>,
}

impl Order {
    pub fn new(
        package: &Package,
        options: &RunOptions,
        purpose: Purpose,
        wants_rows: bool,
    ) -> Result<Self, PackageError> {
        package.validate()?;

        Ok(Self {
            version: VERSION.to_owned(),
            purpose,
            wants_rows,
            package: package.to_toml()?,
            origin: package.origin.as_ref().map(|origin| (origin.path.clone().into(), origin.text.clone())),
            folder: package.folder.clone().into(),
            options: options.clone(),
            values: options.values.iter().map(|(name, value)| (name.clone(), value.into())).collect(),
        })
    }

    pub fn package(&self) -> Result<Package, PackageError> {
        // Errors can point into the first text only if the caller has changed nothing since.
        let first = self.origin.as_ref().and_then(|(path, text)| Package::from_toml(text, path).ok());
        let package = match first.filter(|first| first.to_toml().is_ok_and(|text| text == self.package)) {
            Some(first) => first,
            None => Package { origin: None, ..Package::from_toml(&self.package, "")? },
        };
        Ok(Package { folder: self.folder.clone().into(), ..package })
    }

    pub fn options(&self) -> RunOptions {
        let value = |(name, saved): &(String, Saved)| Some((name.clone(), saved.to_variable()?));
        RunOptions { values: self.values.iter().filter_map(value).collect(), ..self.options.clone() }
    }
}

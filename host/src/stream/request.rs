//! What an engine asks of its caller's streams. All arrays here are of [plain](super::plain) types.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use super::Refusal;
use crate::connector::arrow::size_of_values;
use crate::connector::guarded;

/// One task runs at a time, so only the first request to a stream names it.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The reply is `Schema` or `Unknown`.
    OpenSource(String),
    /// The next rows of these columns. The reply is `Rows` or `End`.
    Read(Vec<usize>),
    /// The reply is `Ready` or `Unknown`.
    OpenDestination(String),
    /// The destination's columns, with the kin of each.
    Prepare(#[serde(skip, default = "no_schema")] SchemaRef, Vec<Kin>),
    /// The reply is `Done` or `Refused`.
    Write {
        /// The columns that are not passed on.
        #[serde(skip, default = "no_rows")]
        own: RecordBatch,
        /// The source row of each row, in runs. All are of one `Read`. A header or footer row has none.
        sources: Vec<Range<u64>>,
    },
    Finish,
}

/// What a destination column has to do with a column of the source stream.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kin {
    None,
    /// It is that column, and the engine never sees its values.
    Passed(usize),
    /// It has that column's name and plain type, and so gets its real type.
    Namesake(usize),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Done,
    /// No stream has that name. These are the names.
    Unknown(Vec<String>),
    Schema(#[serde(skip, default = "no_schema")] SchemaRef),
    Rows(#[serde(skip, default = "no_rows")] RecordBatch),
    End,
    Ready {
        may_refuse: bool,
    },
    Refused(Refusal),
    Failed(String),
}

fn no_schema() -> SchemaRef {
    Arc::new(Schema::empty())
}

fn no_rows() -> RecordBatch {
    RecordBatch::new_empty(no_schema())
}

/// The part of a request or a reply that goes to another process in Arrow's own form.
pub enum Cargo<'a> {
    Schema(&'a mut SchemaRef),
    Rows(&'a mut RecordBatch),
}

impl Request {
    pub fn cargo(&mut self) -> Option<Cargo<'_>> {
        match self {
            Self::Prepare(schema, _) => Some(Cargo::Schema(schema)),
            Self::Write { own, .. } => Some(Cargo::Rows(own)),
            _ => None,
        }
    }
}

impl Reply {
    pub fn cargo(&mut self) -> Option<Cargo<'_>> {
        match self {
            Self::Schema(schema) => Some(Cargo::Schema(schema)),
            Self::Rows(rows) => Some(Cargo::Rows(rows)),
            _ => None,
        }
    }
}

impl Cargo<'_> {
    pub fn pack(self, out: &mut Vec<u8>) -> Result<(), ArrowError> {
        match self {
            Self::Schema(schema) => StreamWriter::try_new(out, schema)?.finish(),
            Self::Rows(rows) => {
                out.reserve(rows.columns().iter().map(size_of_values).sum::<usize>() * 9 / 8 + 1024);
                let mut writer = StreamWriter::try_new(out, rows.schema_ref())?;
                writer.write(rows).and_then(|()| writer.finish())
            }
        }
    }

    /// An engine's arrays are validated, since a plugin may have spoilt them.
    pub fn unpack(self, bytes: Vec<u8>, is_from_engine: bool) -> Result<(), ArrowError> {
        // SAFETY: the caller's arrays are as sound as they would be for an engine in its own process, which
        // fails just the rows that are not UTF-8.
        let mut decoder = unsafe { StreamDecoder::new().with_skip_validation(!is_from_engine) };
        let found = guarded(|| decoder.decode(&mut bytes.into())).map_err(ArrowError::IpcError)?;
        let missing = || ArrowError::IpcError("the frame is cut short".into());
        match self {
            Self::Schema(schema) => *schema = decoder.schema().ok_or_else(missing)?,
            Self::Rows(rows) => *rows = found.ok_or_else(missing)?,
        }
        Ok(())
    }
}

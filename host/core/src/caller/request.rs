//! What an engine asks of its caller's streams.
//!
//! All arrays here are of plain types: one layout for each kind of value.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use serde::{Deserialize, Serialize};

/// A request to a stream. One task runs at a time, so only the first request to a stream names it.
#[derive(Serialize, Deserialize)]
pub enum StreamRequest {
    /// Opens the source of this name. The reply is `Schema` or `Unknown`.
    OpenSource(String),
    /// The next rows of these columns. The reply is `Rows` or `End`.
    Read(Vec<usize>),
    /// Opens the destination of this name. The reply is `Ready` or `Unknown`.
    OpenDestination(String),
    /// The destination's columns, and how each relates to the source stream.
    Prepare(#[serde(skip, default = "no_schema")] SchemaRef, Vec<SourceLink>),
    /// Writes some rows. The reply is `Done` or `Refused`.
    Write {
        /// The columns that the engine has built, which are those that are not passed through.
        #[serde(skip, default = "no_rows")]
        built: RecordBatch,
        /// The source row of each row, in runs. All are of one `Read`. A header or footer row has none.
        sources: Vec<Range<u64>>,
    },
    Finish,
}

/// What a destination column has to do with a column of the source stream.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SourceLink {
    None,
    /// The destination column is that source column, and the engine never sees its values.
    PassedThrough(usize),
    /// The destination column has that source column's name and plain type, and so gets its layout.
    SameName(usize),
}

#[derive(Serialize, Deserialize)]
pub enum StreamReply {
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

/// A `Destination` has taken a batch up to a row that it does not want. That row
/// fails alone, and those after it are offered again.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct Refusal {
    /// The row's index in the batch.
    pub row: usize,
    /// The cause.
    pub message: String,
}

/// The part of a request or a reply that its JSON leaves out. It goes to another process in Arrow's own form.
pub enum ArrowPayload<'a> {
    Schema(&'a mut SchemaRef),
    Rows(&'a mut RecordBatch),
}

impl StreamRequest {
    pub fn payload(&mut self) -> Option<ArrowPayload<'_>> {
        match self {
            Self::Prepare(schema, _) => Some(ArrowPayload::Schema(schema)),
            Self::Write { built, .. } => Some(ArrowPayload::Rows(built)),
            _ => None,
        }
    }
}

impl StreamReply {
    pub fn payload(&mut self) -> Option<ArrowPayload<'_>> {
        match self {
            Self::Schema(schema) => Some(ArrowPayload::Schema(schema)),
            Self::Rows(rows) => Some(ArrowPayload::Rows(rows)),
            _ => None,
        }
    }
}

fn no_schema() -> SchemaRef {
    Arc::new(Schema::empty())
}

fn no_rows() -> RecordBatch {
    RecordBatch::new_empty(no_schema())
}

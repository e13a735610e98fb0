//! What an engine asks of its caller's streams.
//!
//! All arrays here are of plain types: one layout for each kind of value.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use serde::{Deserialize, Serialize};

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

fn no_schema() -> SchemaRef {
    Arc::new(Schema::empty())
}

fn no_rows() -> RecordBatch {
    RecordBatch::new_empty(no_schema())
}

//! What an engine asks of its caller's streams. All arrays here are of [plain](super::plain) types.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::Refusal;

/// One task runs at a time, so only the first request to a stream names it.
pub enum Request {
    /// The reply is `Schema` or `Unknown`.
    OpenSource(String),
    /// The next rows of these columns. The reply is `Rows`.
    Read(Vec<usize>),
    /// The reply is `Ready` or `Unknown`.
    OpenDestination(String),
    /// The destination's columns, with the kin of each.
    Prepare(SchemaRef, Vec<Kin>),
    /// The reply is `Done` or `Refused`.
    Write {
        /// The columns that are not passed on.
        own: RecordBatch,
        /// The source row of each row. All are of one `Read`. A header or footer row has none.
        sources: Sources,
    },
    Finish,
}

pub enum Sources {
    None,
    /// One row each, from this one on.
    From(u64),
    Listed(Vec<u64>),
}

/// What a destination column has to do with a column of the source stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kin {
    None,
    /// It is that column, and the engine never sees its values.
    Passed(usize),
    /// It has that column's name and plain type, and so gets its real type.
    Namesake(usize),
}

pub enum Reply {
    Done,
    /// No stream has that name. These are the names.
    Unknown(Vec<String>),
    Schema(SchemaRef),
    /// `None` is the end.
    Rows(Option<RecordBatch>),
    Ready {
        may_refuse: bool,
    },
    Refused(Refusal),
    Failed(String),
}

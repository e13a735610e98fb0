//! Rows on their way through the pump.
//!
//! A source fills a [`Chunk`]. The transforms add an [`Output`]. A [`Feed`] says where in those two a
//! destination column is found, and the destination's encoder turns them into [`Encoded`] rows.

mod cells;
mod chunk;
mod mapping;
mod names;
mod output;
mod records;

pub use cells::Cells;
pub use chunk::{Chunk, Slot};
pub use dtspump_package::content::{Content, Detail, Digits, Item, decimal_of};
use dtspump_plugin::{Column, DataType};
pub use mapping::{Feed, Origin, Rows, Scratch, fit};
pub use names::Names;
pub use output::{Encoded, Event, EventKind, NO_SOURCE, Output};
pub use records::{OpenQuote, Positions, QuoteFate, Record, Records, Syntax};

/// The most bytes that one source record, or one value from a transform, may have.
pub const RECORD_LIMIT: usize = 256 << 20;

/// The most columns that either end of a task may have.
pub const COLUMN_LIMIT: usize = 32_000;

/// The bytes that a source aims to put in a chunk: with its output, it stays in a core's cache.
pub const CHUNK_BYTES: usize = 256 << 10;

/// A column of a source or a destination.
#[derive(Clone, Debug, PartialEq)]
pub struct EndColumn {
    pub column: Column,
    /// It holds values of any type. Its `data_type` is only what transforms are shown.
    pub untyped: bool,
    /// Its whole floats were typed as `6`, not `6.0`.
    pub has_bare_wholes: bool,
    pub detail: Detail,
}

impl From<Column> for EndColumn {
    fn from(column: Column) -> Self {
        Self { column, untyped: false, has_bare_wholes: false, detail: Detail::default() }
    }
}

impl EndColumn {
    pub fn new(name: impl Into<String>, data_type: DataType) -> Self {
        Column { name: name.into(), data_type, nullable: true }.into()
    }

    pub fn name(&self) -> &str {
        &self.column.name
    }

    pub fn content(&self) -> &Content {
        &self.detail.content
    }

    /// Whether its text stands for numbers of no fixed size.
    pub fn is_number_text(&self) -> bool {
        matches!((self.column.data_type, self.content()), (DataType::Text { .. }, Content::Number(_)))
    }

    pub fn with_content(mut self, content: Content) -> Self {
        self.detail.content = content;
        self
    }
}

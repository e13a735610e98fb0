//! Rows on their way through the pump.
//!
//! A source fills a [`Chunk`] with delimited [`Records`], Arrow [`Arrays`] or [`Cells`], whichever it has, and a
//! column stays in that form until something asks for its values. The transforms add an [`Output`].
//! A [`ColumnMapping`] says where in those two a destination column is found, and the destination's encoder turns them
//! into [`Encoded`] rows.

mod arrays;
mod builders;
mod cells;
mod chunk;
mod mapping;
mod names;
mod output;
mod records;

use arrow_array::new_empty_array;
use arrow_schema::Field;
use dtspump_plugin::{Column, DataType};
use dtspump_values::arrow::{ArrayReader, Resolution, UnreadableColumn, content_of, field_for};

use crate::error::RowError;

pub use arrays::Arrays;
pub use builders::Builders;
pub use cells::Cells;
pub use chunk::{Chunk, ChunkFile, Decoder, Slot};
pub use dtspump_package::content::{Content, Detail, Digits, Item, decimal_of};
pub use dtspump_values::RECORD_LIMIT;
pub use mapping::{ColumnMapping, ColumnOrigin, OutputRows, Scratch, fit};
pub use names::NameIndex;
pub use output::{Encoded, Encoder, NO_SOURCE, Output, RowEvent, RowEventKind};
pub use records::{OpenQuote, Positions, QuoteOutcome, Record, Records, Syntax};

/// The most columns that either end of a task may have.
pub const COLUMN_LIMIT: usize = 32_000;

/// The bytes that a source aims to put in a chunk: with its output, it stays in a core's cache.
pub const CHUNK_BYTES: usize = 256 << 10;

/// The result of work on one row. Its error fails that row, and not the task.
pub type RowResult<T = ()> = Result<T, RowError>;

/// A column of a source or a destination.
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnSchema {
    pub column: Column,
    /// Whether the column holds values of any type. If so, its `data_type` is only what transforms are shown.
    pub untyped: bool,
    /// Whether the column's whole floats were written as `6` in their source, and not as `6.0`.
    pub has_bare_wholes: bool,
    pub detail: Detail,
}

impl From<Column> for ColumnSchema {
    fn from(column: Column) -> Self {
        Self { column, untyped: false, has_bare_wholes: false, detail: Detail::default() }
    }
}

impl ColumnSchema {
    pub fn new(name: impl Into<String>, data_type: DataType) -> Self {
        Column { name: name.into(), data_type, nullable: true }.into()
    }

    /// The source column that a field's arrays make.
    pub fn from_field(field: &Field) -> Result<Self, UnreadableColumn> {
        let data_type = ArrayReader::new(field, &new_empty_array(field.data_type()))?.0.data_type;
        let nullable = field.is_nullable() || field.data_type().is_null();
        let column = Column { name: field.name().clone(), data_type, nullable };
        Ok(Self::from(column).with_content(content_of(field)))
    }

    /// The field whose arrays hold this destination column.
    pub fn to_field(&self, resolution: Resolution) -> Field {
        field_for(&self.column, self.content(), resolution)
    }

    pub fn name(&self) -> &str {
        &self.column.name
    }

    pub fn content(&self) -> &Content {
        &self.detail.content
    }

    /// Whether the column's text stands for numbers of no fixed size.
    pub fn is_number_text(&self) -> bool {
        matches!((self.column.data_type, self.content()), (DataType::Text { .. }, Content::Number(_)))
    }

    pub fn with_content(mut self, content: Content) -> Self {
        self.detail.content = content;
        self
    }
}

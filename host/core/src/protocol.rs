//! Fits the host's rows and errors to the phase protocol, which `dtspump-runtime` has.

use std::ops::Range;

use dtspump_plugin::Value;
use dtspump_runtime::binding::{SourceRows, TextBlock, ValueSink};
use dtspump_runtime::convert::Rules;
use dtspump_runtime::failure::{TransformError, TransformErrorCause};

use crate::error::{Error, RowError, Side};
use crate::rows::{Cells, Chunk, ColumnSchema, Slot, fit};

/// A chunk as transforms read it.
pub struct ChunkSource<'a> {
    pub chunk: &'a Chunk,
    /// All the source's columns, and where the chunk keeps each.
    pub columns: &'a [(ColumnSchema, Slot)],
}

impl SourceRows for ChunkSource<'_> {
    #[inline(always)]
    fn numbers(&self) -> Range<u64> {
        self.chunk.first_row..self.chunk.first_row + self.chunk.len as u64
    }

    #[inline(always)]
    fn value<'a>(
        &'a self,
        row: usize,
        column: usize,
        text: &'a mut String,
        bytes: &'a mut Vec<u8>,
    ) -> Result<Value<'a>, RowError> {
        let (column, slot) = &self.columns[column];
        let value = self.chunk.value(row, *slot, text);
        if !matches!(slot, Slot::Cell(_)) {
            return Ok(value);
        }
        // A database's cells need not be of the type that their column declares.
        fit(value, column, &Rules::default(), bytes, Side::Source)
    }

    #[inline]
    fn short_texts(&self, first: usize, column: usize, blocks: &mut [TextBlock], lengths: &mut [u8]) {
        self.chunk.short_texts(first, self.columns[column].1, blocks, lengths);
    }
}

impl ValueSink for Cells {
    #[inline(always)]
    fn push(&mut self, value: Value<'_>) {
        Cells::push(self, value);
    }

    #[inline(always)]
    fn push_ascii(&mut self, block: &TextBlock, length: usize) -> bool {
        Cells::push_ascii(self, block, length)
    }
}

impl From<TransformError> for Error {
    #[cold]
    fn from(error: TransformError) -> Self {
        let (message, TransformError { transform, row, cause, .. }) = (error.to_string(), error);
        match cause {
            TransformErrorCause::Aborted => Self::Aborted { transform, row, reason: message },
            _ => Self::Transform { transform, row, message },
        }
    }
}

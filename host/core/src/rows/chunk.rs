//! A run of whole source rows: the unit of work that threads pass along.

use std::ops::Range;
use std::sync::Arc;

use dtspump_plugin::Value;

use super::{Arrays, Cells, Records};
use crate::error::{Error, RowError};
use crate::simd::{BLOCK, Block, cut_block, whole_block_at};

/// Where a chunk keeps a source column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// A field of [`Chunk::records`].
    Field(usize),
    /// A column of [`Chunk::cells`].
    Cell(usize),
    /// A column of [`Chunk::typed`].
    Typed(usize),
    /// A column of [`Chunk::arrays`].
    Array(usize),
}

/// Work that a reader leaves for any thread to do. It fills the chunk, and its error ends the task.
pub type Pending = Box<dyn FnOnce(&mut Chunk) -> Result<(), Error> + Send>;

/// The part of reading that runs on every core.
pub trait Decoder: Send + Sync {
    fn decode(&self, chunk: &mut Chunk);
}

/// The file that a chunk comes from, when its source has several.
pub struct ChunkFile {
    /// The file's name, as messages show it.
    pub name: String,
    /// The line on which the file's first chunk starts.
    pub first_line: u64,
    /// Whether the source ends with this file.
    pub is_last: bool,
    pub decoder: Option<Box<dyn Decoder>>,
    /// Where the file's chunks keep each of the source's columns.
    pub slots: Vec<Slot>,
}

#[derive(Default)]
pub struct Chunk {
    /// Bytes that have been read and not yet decoded.
    pub raw: Vec<u8>,
    /// The rest of the reading, if a reader has put it off.
    pub pending: Option<Pending>,
    /// The file that the chunk comes from, if the source has several.
    pub part: Option<Arc<ChunkFile>>,
    /// Whether the source, or the file in `part`, ends with this chunk.
    pub is_last: bool,
    /// How many bytes of the source have been read, with this chunk.
    pub bytes_read: u64,

    /// The number of rows.
    pub len: usize,
    /// The rows of a delimited source.
    pub records: Records,
    /// The rows of a columnar source.
    pub arrays: Arrays,
    /// The rows of a source that is neither delimited nor columnar.
    pub cells: Cells,
    /// The columns that the source's `types` converted.
    pub typed: Cells,
    /// The rows that could not be read, in order. Their values must not be asked for.
    pub faults: Vec<(usize, RowError)>,
    /// The number of each row in its sheet, if the source is one.
    pub sheet_rows: Vec<u32>,
    /// A hash of each row, if the task keeps checkpoints.
    pub hashes: Vec<u64>,
    /// The number of lines that the rows and blank lines take.
    pub lines: u64,
    /// The number of bytes at the end that begin a record of the next chunk.
    pub unfinished: usize,

    /// The number of the first row, from 1. Like `first_line` and `wanted`, it is known once earlier chunks
    /// are decoded.
    pub first_row: u64,
    pub first_line: u64,
    /// The rows between the task's `first_row` and `last_row`.
    pub wanted: Range<usize>,
}

impl Chunk {
    pub fn ends_source(&self) -> bool {
        self.is_last && self.part.as_ref().is_none_or(|part| part.is_last)
    }

    /// Forgets the rows, and leaves the bytes that they came from in `raw`.
    pub fn undecode(&mut self) {
        let bytes = self.records.take_bytes();
        if bytes.capacity() > 0 {
            self.raw = bytes;
        }
        self.faults.clear();
        (self.len, self.lines, self.unfinished) = (0, 0, 0);
    }

    /// About how much memory the rows take.
    pub fn size(&self) -> usize {
        self.raw.len() + self.records.text.len() + self.cells.size() + self.arrays.size()
    }

    /// Copies a column's values from row `first` on, padded with NULs, if they are text shorter than a block.
    /// Any other value gets a length of `u8::MAX`. The result for a row in `faults` means nothing.
    pub fn short_texts(&self, first: usize, slot: Slot, blocks: &mut [Block], lengths: &mut [u8]) {
        lengths.fill(u8::MAX);
        if let Slot::Field(field) = slot {
            return self.records.short_fields(first, field, blocks, lengths);
        }
        for ((row, block), length) in (first..self.len).zip(blocks).zip(lengths) {
            if let Some((bytes, range)) = self.text_span(row, slot)
                && range.len() < BLOCK
                && let Some(found) = whole_block_at(bytes, range.start)
            {
                (*block, *length) = (cut_block(found, range.len()), range.len() as u8);
            }
        }
    }

    #[inline(always)]
    pub fn value<'a>(&'a self, row: usize, slot: Slot, scratch: &'a mut String) -> Value<'a> {
        match slot {
            Slot::Field(field) => self.records.field(row, field, scratch).map_or(Value::Null, Value::Text),
            Slot::Cell(column) => self.cells.get(row, column),
            Slot::Typed(column) => self.typed.get(row, column),
            Slot::Array(column) => self.arrays.get(row, column),
        }
    }

    /// A value that is plain text, as a range of a longer buffer. For any other value, ask [`Self::value`].
    #[inline(always)]
    pub fn text_span(&self, row: usize, slot: Slot) -> Option<(&[u8], Range<usize>)> {
        match slot {
            Slot::Field(field) => Some((self.records.text.as_bytes(), self.records.plain_field(row, field)?)),
            Slot::Cell(column) => self.cells.text_span(row, column),
            Slot::Typed(column) => self.typed.text_span(row, column),
            Slot::Array(column) => self.arrays.column(column).text_span(row),
        }
    }
}

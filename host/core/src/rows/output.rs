//! The rows that the transforms made, before and after the destination has encoded them.

use std::ops::Range;

use super::{Builders, Cells, OutputRows};
use crate::caller::LogLine;
use crate::error::{Error, RowError};

/// Stands in for the source row of a header or footer row, which has none.
pub const NO_SOURCE: u32 = u32::MAX;

/// What the transforms made of some rows of a chunk. A source row is given by its index in the chunk.
#[derive(Default)]
pub struct Output {
    /// The source rows that are accounted for here.
    pub rows: Range<usize>,
    /// The source row of each destination row.
    pub sources: Vec<u32>,
    /// The columns that transforms wrote, for each destination row.
    pub cells: Cells,
    /// The source rows that a transform skipped.
    pub skipped: Vec<u32>,
    /// What happened to the source rows, in their order.
    pub events: Vec<RowEvent>,
    /// The error that ends the task after these rows.
    pub stop: Option<Error>,
}

impl Output {
    /// Writes over the old rows, to make their cache lines this core's own before it fills them again.
    ///
    /// If another core has read them since, each line must be won back. In one sweep those waits overlap.
    /// Spread over the work of each row they do not, and more than double its time.
    pub fn reclaim(&mut self) {
        self.sources.fill(0);
        self.cells.reclaim();
    }

    /// Empties the output, to go on with source row `row`.
    pub fn restart(&mut self, row: usize, width: usize) {
        self.rows = row..row;
        self.sources.clear();
        self.cells.reset(width);
        self.skipped.clear();
        self.events.clear();
        self.stop = None;
    }

    /// Keeps the first `count` destination rows.
    #[inline]
    pub fn truncate(&mut self, count: usize) {
        self.sources.truncate(count);
        self.cells.truncate(count);
    }

    pub fn note(&mut self, row: u32, kind: RowEventKind) {
        self.events.push(RowEvent { row, kind });
    }
}

pub struct RowEvent {
    pub row: u32,
    pub kind: RowEventKind,
}

pub enum RowEventKind {
    Log(LogLine),
    /// A failure phase overturned this error.
    Recovered(RowError),
    Failed(RowError),
    /// The row has only delimiters, and is skipped.
    Empty,
    /// The destination rows of this source row were written earlier, one pass at a time.
    WrittenInParts,
}

/// Destination rows, ready to be written. An encoder uses `bytes` and `ends`, or `cells`, or `builders`.
#[derive(Default)]
pub struct Encoded {
    pub bytes: Vec<u8>,
    /// Where each row ends in `bytes`.
    pub ends: Vec<usize>,
    pub cells: Cells,
    pub builders: Builders,
    /// The source row of each encoded row.
    pub sources: Vec<u32>,
    /// The number of the chunk's first row.
    pub first_row: u64,
}

impl Encoded {
    pub fn reset(&mut self, width: usize) {
        self.truncate(0);
        self.cells.reset(width);
    }

    /// Keeps the first `count` rows.
    pub fn truncate(&mut self, count: usize) {
        self.ends.truncate(count);
        self.bytes.truncate(self.ends.last().copied().unwrap_or(0));
        self.cells.truncate(count);
        self.builders.truncate(count);
        self.sources.truncate(count);
    }

    #[inline]
    pub fn bytes_of(&self, rows: Range<usize>) -> &[u8] {
        let start_of = |row: usize| row.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.bytes[start_of(rows.start)..start_of(rows.end)]
    }
}

/// The part of writing that runs on every core.
pub trait Encoder: Sync {
    /// The width of [`Encoded::cells`].
    fn cell_count(&self) -> usize {
        0
    }
    /// Adds the rows from `first` on to `out`. It stops at one that cannot be encoded, and gives its index;
    /// `out` may then end in a part of that row.
    fn encode(&self, rows: OutputRows<'_>, first: usize, out: &mut Encoded) -> Result<(), (usize, RowError)>;
}

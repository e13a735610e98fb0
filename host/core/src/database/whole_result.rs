//! A statement's rows, all in memory.

use super::{Failure, Outcome, RowSink};
use crate::report::RowError;
use crate::rows::Cells;

const MOST_BYTES: usize = 1 << 30;

#[derive(Default)]
pub struct WholeResult {
    pub cells: Cells,
    pub len: usize,
    /// Whether the statement failed here, for its size or for a value, and not in the database.
    pub is_refused: bool,
}

impl RowSink for WholeResult {
    fn start(&mut self, width: usize) {
        self.cells.reset(width);
        self.len = 0;
    }

    fn cells(&mut self) -> &mut Cells {
        &mut self.cells
    }

    fn end_row(&mut self, fault: Option<RowError>) -> Outcome<()> {
        self.len += 1;
        self.is_refused = fault.is_some() || self.cells.size() > MOST_BYTES;
        if self.cells.size() > MOST_BYTES {
            return Err(Failure::refused(
                "the result is past the limit of 1 GiB; make the query a task's source",
            ));
        }
        fault.map_or(Ok(()), |fault| Err(Failure::refused(fault.to_string())))
    }
}

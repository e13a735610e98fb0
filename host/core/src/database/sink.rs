//! Where a statement's rows go.

use super::{SqlError, SqlResult};
use crate::error::RowError;
use crate::rows::Cells;

const MOST_BYTES: usize = 1 << 30;

/// Takes the rows of a statement as they come.
pub trait RowSink {
    /// Called before any row, with the number of columns.
    fn start(&mut self, width: usize);
    /// Where the values of the next row are to be pushed.
    fn cells(&mut self) -> &mut Cells;
    /// Ends the row. `fault` says why a value of it could not be read. An error stops the statement.
    fn end_row(&mut self, fault: Option<RowError>) -> SqlResult<()>;
}

/// Bare cells are a sink that drops the rows.
impl RowSink for Cells {
    fn start(&mut self, _width: usize) {}

    fn cells(&mut self) -> &mut Cells {
        self
    }

    fn end_row(&mut self, _fault: Option<RowError>) -> SqlResult<()> {
        self.reset(0);
        Ok(())
    }
}

/// Passes each row to a function, as row 0 of some cells, with the fault of any value that could not be read.
pub struct EachRow<F> {
    row: Cells,
    take: F,
}

impl<F: FnMut(&Cells, Option<RowError>) -> SqlResult<()>> EachRow<F> {
    pub fn new(take: F) -> Self {
        Self { row: Cells::default(), take }
    }

    /// The number of columns that the statement gave.
    pub fn width(&self) -> usize {
        self.row.width()
    }
}

impl<F: FnMut(&Cells, Option<RowError>) -> SqlResult<()>> RowSink for EachRow<F> {
    fn start(&mut self, width: usize) {
        self.row.reset(width);
    }

    fn cells(&mut self) -> &mut Cells {
        &mut self.row
    }

    fn end_row(&mut self, fault: Option<RowError>) -> SqlResult<()> {
        let outcome = (self.take)(&self.row, fault);
        self.row.reset(self.row.width());
        outcome
    }
}

/// A statement's rows, all in memory.
#[derive(Default)]
pub struct BufferedRows {
    pub cells: Cells,
    pub len: usize,
    /// Whether the statement failed here, for its size or for a value, and not in the database.
    pub is_refused: bool,
}

impl RowSink for BufferedRows {
    fn start(&mut self, width: usize) {
        self.cells.reset(width);
        self.len = 0;
    }

    fn cells(&mut self) -> &mut Cells {
        &mut self.cells
    }

    fn end_row(&mut self, fault: Option<RowError>) -> SqlResult<()> {
        self.len += 1;
        self.is_refused = fault.is_some() || self.cells.size() > MOST_BYTES;
        if self.cells.size() > MOST_BYTES {
            let message = "the result is past the limit of 1 GiB; make the query a task's source";
            return Err(SqlError::refused(message));
        }
        fault.map_or(Ok(()), |fault| Err(SqlError::refused(fault.to_string())))
    }
}

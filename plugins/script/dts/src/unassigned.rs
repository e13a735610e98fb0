//! Columns that keep their values unless the script assigns to them.

use dtspump_automation::Result;
use dtspump_plugin::{Column, PhaseInfo, Row, Schema, Status, Value};

use crate::CurrentRow;
use crate::cells::{Cells, Side};
use crate::schema::position_of;

/// When a destination column gets the value of the source column of its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Passthrough {
    /// Whenever the script leaves the column unassigned.
    EachColumn,
    /// When the script assigns to no column at all, and so has only filtered the row.
    UntouchedRows,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CellState {
    /// NULL, or what the script assigned for an earlier row, which SkipInsert has carried over.
    Inherited,
    Assigned,
    /// The source's value, of this row or an earlier one.
    Kept,
}

struct Pair {
    destination: usize,
    source: usize,
    has_one_type: bool,
}

/// Tells an unassigned cell from one that was given Null, over all the calls for a source row.
pub(crate) struct Unassigned {
    passthrough: Passthrough,
    pairs: Vec<Pair>,
    /// What is in each destination column.
    contents: Vec<CellState>,
    source_row: u64,
}

impl Unassigned {
    /// Gives `None` if no column is on both sides.
    pub fn new(passthrough: Passthrough, schema: &Schema) -> Option<Self> {
        let pair = |(destination, column): (usize, &Column)| {
            let source = position_of(&schema.source, &column.name)?;
            let has_one_type = schema.source[source].data_type == column.data_type;
            Some(Pair { destination, source, has_one_type })
        };
        let pairs: Vec<_> = schema.destination.iter().enumerate().filter_map(pair).collect();
        let contents = vec![CellState::Inherited; schema.destination.len()];
        (!pairs.is_empty()).then_some(Self { passthrough, pairs, contents, source_row: 0 })
    }

    /// Runs a row's function, and then fills the cells that it left alone.
    pub fn around(
        &mut self,
        current: &CurrentRow,
        row: &mut Row<'_>,
        call: impl FnOnce() -> Result<Status>,
    ) -> Result<Status> {
        let source_row = row.phase_info().source_row;
        if std::mem::replace(&mut self.source_row, source_row) != source_row {
            let assigned = self.contents.iter_mut().filter(|content| **content == CellState::Assigned);
            assigned.for_each(|content| *content = CellState::Inherited);
        }
        let outcome = current.lend(&mut TrackedCells { row, contents: &mut self.contents }, call);
        let has_failed = outcome.as_ref().ok().is_none_or(|status| status.contains(Status::ERROR));
        let unwritten = Status::SKIP_ROW | Status::SKIP_INSERT | Status::ABORT_PUMP;
        if has_failed {
            // Another transform may recover the row. A copy that failed would hide the first error.
            let filled = self.fill(current, row, |pair| pair.has_one_type);
            return outcome.and_then(|status| filled.map(|()| status));
        }
        let status = outcome?;
        if !status.intersects(unwritten) {
            self.fill(current, row, |_| true)?;
        }
        Ok(status)
    }

    fn fill(&mut self, current: &CurrentRow, row: &mut Row<'_>, is_wanted: fn(&Pair) -> bool) -> Result<()> {
        if self.passthrough == Passthrough::UntouchedRows && self.contents.contains(&CellState::Assigned) {
            return Ok(());
        }
        for pair in self.pairs.iter().filter(|pair| is_wanted(pair)) {
            let content = &mut self.contents[pair.destination];
            let is_open = match content {
                CellState::Assigned => false,
                CellState::Kept => true,
                CellState::Inherited => row.get(Side::Destination, pair.destination)? == Value::Null,
            };
            if is_open {
                *content = CellState::Kept;
                current.lend(row, || current.copy(pair.destination, pair.source))?;
            }
        }
        Ok(())
    }
}

/// The row's cells, with a note made of each assignment.
struct TrackedCells<'a, 'row> {
    row: &'a mut Row<'row>,
    contents: &'a mut [CellState],
}

impl Cells for TrackedCells<'_, '_> {
    fn get(&mut self, side: Side, column: usize) -> Result<Value<'_>> {
        self.row.get(side, column)
    }

    fn set(&mut self, column: usize, value: Value<'_>) -> Result<()> {
        self.contents[column] = CellState::Assigned;
        self.row.set(column, value)
    }

    fn copy(&mut self, destination: usize, source: usize) -> Result<()> {
        self.contents[destination] = CellState::Assigned;
        Cells::copy(self.row, destination, source)
    }

    fn source_text(&mut self, column: usize) -> Option<&str> {
        self.row.source_text(column)
    }

    fn put_text(&mut self, column: usize, text: &[u8]) -> bool {
        self.contents[column] = CellState::Assigned;
        self.row.put_text(column, text)
    }

    fn phase_info(&self) -> PhaseInfo {
        self.row.phase_info()
    }
}

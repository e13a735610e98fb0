//! Upserts from JSON Lines, where each row writes only the columns that its line has keys for.

use std::collections::HashMap;
use std::ops::Range;

use dtspump_core::database::{SqlError, SqlResult};
use dtspump_core::error::RowError;
use dtspump_core::rows::{Cells, ColumnMapping, ColumnOrigin, Encoded, OutputRows, Scratch};
use dtspump_plugin::Value;

use crate::load::Load;
use crate::session::Loader;
use crate::statements::{RowStatement, StatementBatch};
use crate::values::ValueEncoder;

/// The most sets of columns that are kept ready at once. Lines may have as many as there are lines.
const MOST_SETS: usize = 32;

/// Stores a value that its line leaves out as [absent](Cells::is_absent).
pub struct SparseEncoder {
    values: Box<dyn ValueEncoder>,
    /// The mapping of each written column that a row can do without.
    optional: Vec<Option<ColumnMapping>>,
}

impl SparseEncoder {
    pub fn new(values: Box<dyn ValueEncoder>, load: &Load) -> Self {
        let is_optional = |mapping: &&ColumnMapping| !load.is_in_key(mapping.target.name());
        let optional =
            load.written().map(|(mapping, _)| Some(mapping).filter(is_optional).cloned()).collect();
        Self { values, optional }
    }
}

impl ValueEncoder for SparseEncoder {
    fn encode_value(
        &self,
        rows: OutputRows<'_>,
        row: usize,
        column: usize,
        scratch: &mut (Scratch, Vec<u8>),
        out: &mut Cells,
    ) -> Result<(), RowError> {
        if self.optional[column].as_ref().is_some_and(|mapping| rows.is_absent(row, mapping)) {
            out.push_absent();
            return Ok(());
        }
        self.values.encode_value(rows, row, column, scratch, out)
    }
}

/// Whether a row has each of the written columns.
type ColumnSet = Vec<bool>;

/// Encoded rows, some of whose cells are absent.
pub struct SparseRows<'a> {
    pub load: &'a Load,
    pub cells: &'a Cells,
}

impl SparseRows<'_> {
    fn has(&self, row: usize) -> impl Iterator<Item = bool> {
        (0..self.cells.width()).map(move |column| !self.cells.is_absent(row, column))
    }

    fn values(&self, row: usize) -> impl Iterator<Item = Value<'_>> {
        self.cells.row(row).zip(self.has(row)).filter_map(|(value, has)| has.then_some(value))
    }

    fn is_of(&self, row: usize, set: &ColumnSet) -> bool {
        self.has(row).eq(set.iter().copied())
    }

    /// The load of a task that writes only the columns of `set`.
    fn narrowed(&self, set: &ColumnSet) -> Load {
        let mut load = self.load.clone();
        let written = load.mappings.iter_mut().filter(|mapping| mapping.origin != ColumnOrigin::Nothing);
        for (mapping, _) in written.zip(set).filter(|(_, has)| !**has) {
            mapping.origin = ColumnOrigin::Nothing;
        }
        load
    }

    /// Gives [`Loader::insert`] each stretch of rows that have the same columns.
    pub fn insert(&self, session: &mut dyn Loader, mut rows: Range<usize>) -> SqlResult<()> {
        let (mut loads, mut packed) = (HashMap::new(), Encoded::default());
        while !rows.is_empty() {
            let set = ColumnSet::from_iter(self.has(rows.start));
            let count = rows.clone().take_while(|&row| self.is_of(row, &set)).count();
            packed.cells.reset(self.values(rows.start).count());
            rows.clone().take(count).flat_map(|row| self.values(row)).for_each(|it| packed.cells.push(it));
            if loads.len() > MOST_SETS {
                loads.clear();
            }
            let load = loads.entry(set).or_insert_with_key(|set| self.narrowed(set));
            session.insert(load, &packed, 0..count).map_err(|failure| counted_from(rows.start, failure))?;
            rows.start += count;
        }
        Ok(())
    }

    /// Runs the statement for each row's columns, many rows at a call.
    pub fn run_statements(&self, session: &mut dyn Loader, mut rows: Range<usize>) -> SqlResult<()> {
        let (mut packed, width) = (Encoded::default(), self.cells.width());
        while !rows.is_empty() {
            let (first, mut sets, mut statements) = (rows.start, Vec::new(), Vec::new());
            packed.cells.reset(1 + width);
            while !rows.is_empty() && sets.len() < MOST_SETS {
                let row = rows.start;
                let choice = sets.iter().position(|set| self.is_of(row, set)).unwrap_or(sets.len());
                if choice == sets.len() {
                    let load = self.narrowed(sets.push_mut(self.has(row).collect()));
                    let sql = session.statement_for_rows(&load).expect("the whole load has a statement");
                    statements.push(RowStatement::of_load(sql, &load));
                }
                packed.cells.push(Value::Int(choice as i64));
                let values = self.values(row).chain(std::iter::repeat(Value::Null)).take(width);
                values.for_each(|value| packed.cells.push(value));
                rows.start += 1;
            }
            let batch =
                StatementBatch { statements: &statements, encoded: &packed, rows: 0..rows.start - first };
            let ran = session.run_statements(&batch, &mut vec![0; statements.len()]);
            ran.map_err(|failure| counted_from(first, failure))?;
        }
        Ok(())
    }
}

/// The failure of a call whose row 0 was row `first`.
fn counted_from(first: usize, mut failure: SqlError) -> SqlError {
    if let SqlError::Refused(refusal) = &mut failure {
        refusal.row = refusal.row.map(|row| first + row);
    }
    failure
}

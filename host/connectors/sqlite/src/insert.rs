//! Inserts many rows with each statement, which spreads its fixed cost.

use std::ops::Range;

use dtspump_core::database::sql::quoted;
use dtspump_core::rows::Cells;
use dtspump_database::Load;
use dtspump_plugin::Value;
use rusqlite::types::Assign;
use rusqlite::{Connection, Result, ToSql, ffi};

use super::encoder::bindable;

/// About how many values go in one INSERT.
const VALUES_PER_STATEMENT: usize = 512;

/// INSERTs with their numbers of rows, longest first. The last has one row.
#[derive(Default)]
pub struct Inserts {
    statements: Vec<(usize, String)>,
    is_for_view: bool,
}

/// INSERT or UPDATE. Where the table `replaces` the rows that a new one clashes with, that one is refused instead.
pub fn verb(word: &str, replaces: bool) -> String {
    format!("{word}{}", if replaces { " OR ABORT" } else { "" })
}

/// A value that SQLite reads where it is. Only [`Inserts::run`] makes one.
struct BorrowedValue<'a>(Value<'a>);

impl ToSql for BorrowedValue<'_> {
    #[inline(always)]
    fn to_sql(&self, assign: Assign) -> Result<()> {
        match self.0 {
            Value::Int(number) => assign.assign_int(number),
            // SAFETY: `run` borrows the text until it returns. By then it has executed the statement, and
            // the cache has cleared its bindings.
            Value::Text(text) => unsafe { assign.assign_text_slice(text, ffi::SQLITE_STATIC()) },
            other => bindable(other).to_sql(assign),
        }
    }
}

impl Inserts {
    pub fn new(load: &Load, replaces: bool) -> Self {
        let (table, verb) = (&load.table, verb("INSERT", replaces));
        let is_for_view = load.kept.as_ref().is_some_and(|table| table.is_view);
        let names: Vec<_> = load.written_names().map(quoted).collect();
        if names.is_empty() {
            let statements = vec![(1, format!("{verb} INTO {table} DEFAULT VALUES"))];
            return Self { statements, is_for_view };
        }
        let row = format!("({})", vec!["?"; names.len()].join(","));
        // Foreign keys are checked when a statement ends. In a long one, a row could refer to a later row,
        // and the result would depend on the batch size. A view's rows can only be counted one at a time.
        let one_by_one = is_for_view || load.kept.as_ref().is_some_and(|table| table.refers_to_itself);
        let longest = if one_by_one { 1 } else { (VALUES_PER_STATEMENT / names.len()).clamp(1, 256) };
        let lengths = std::iter::successors(Some(longest), |&rows| (rows > 1).then_some((rows / 8).max(1)));
        let list = names.join(",");
        let insert = |rows| format!("{verb} INTO {table} ({list}) VALUES {}", vec![&*row; rows].join(","));
        Self { statements: lengths.map(|rows| (rows, insert(rows))).collect(), is_for_view }
    }

    /// Prepares one INSERT first, which keeps a fault of the table from being taken for a fault of each row.
    pub fn check(&self, connection: &Connection) -> Result<()> {
        self.statements.last().map_or(Ok(()), |(_, single)| connection.prepare_cached(single).map(drop))
    }

    /// Inserts rows, and gives the number that the table took.
    pub fn run(&self, connection: &Connection, cells: &Cells, mut rows: Range<usize>) -> Result<usize> {
        let mut taken = 0;
        for (length, sql) in &self.statements {
            if rows.len() < *length {
                continue;
            }
            let mut statement = connection.prepare_cached(sql)?;
            while rows.len() >= *length {
                let mut parameter = 0;
                for row in rows.by_ref().take(*length) {
                    for value in cells.row(row) {
                        parameter += 1;
                        statement.raw_bind_parameter(parameter, BorrowedValue(value))?;
                    }
                }
                let (total, changed) = (connection.total_changes(), statement.raw_execute()?);
                // A view has taken a row if its trigger has changed anything.
                taken +=
                    if self.is_for_view { usize::from(connection.total_changes() > total) } else { changed };
            }
        }
        Ok(taken)
    }
}

//! Inserts many rows with each statement, which spreads its fixed cost.

use std::ops::Range;

use dtspump_plugin::Value;
use rusqlite::types::Assign;
use rusqlite::{Connection, ToSql, ffi};

use super::store::bindable;
use crate::connector::database::Load;
use crate::connector::database::sql::quoted;
use crate::rows::Encoded;

/// About how many values go in one INSERT.
const VALUES_PER_STATEMENT: usize = 512;

/// INSERTs with their numbers of rows, longest first. The last has one row.
#[derive(Default)]
pub struct Inserts(Vec<(usize, String)>);

/// A value that SQLite reads where it is. Only [`Inserts::run`] makes one.
struct Lent<'a>(Value<'a>);

impl ToSql for Lent<'_> {
    #[inline(always)]
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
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
    pub fn new(load: &Load) -> Self {
        let table = &load.table;
        let names: Vec<_> = load.written().map(|(feed, _)| quoted(feed.target.name())).collect();
        if names.is_empty() {
            return Self(vec![(1, format!("INSERT INTO {table} DEFAULT VALUES"))]);
        }
        let row = format!("({})", vec!["?"; names.len()].join(","));
        // Foreign keys are checked when a statement ends. In a long one, a row could refer to a later row,
        // and the result would depend on the batch size.
        let one_by_one = load.kept.as_ref().is_some_and(|table| table.refers_to_itself);
        let longest = if one_by_one { 1 } else { (VALUES_PER_STATEMENT / names.len()).clamp(1, 256) };
        let lengths = std::iter::successors(Some(longest), |&rows| (rows > 1).then_some((rows / 8).max(1)));
        let insert = |rows| {
            format!("INSERT INTO {table} ({}) VALUES {}", names.join(","), vec![&*row; rows].join(","))
        };
        Self(lengths.map(|rows| (rows, insert(rows))).collect())
    }

    /// Preparing one first keeps a fault of the table from being taken for a fault of each row.
    pub fn check(&self, connection: &Connection) -> rusqlite::Result<()> {
        self.0.last().map_or(Ok(()), |(_, single)| connection.prepare_cached(single).map(drop))
    }

    /// Gives the number of rows that the table took.
    pub fn run(
        &self,
        connection: &Connection,
        encoded: &Encoded,
        mut rows: Range<usize>,
    ) -> rusqlite::Result<usize> {
        let mut taken = 0;
        for (length, sql) in &self.0 {
            if rows.len() < *length {
                continue;
            }
            let mut statement = connection.prepare_cached(sql)?;
            while rows.len() >= *length {
                let mut parameter = 0;
                for row in rows.by_ref().take(*length) {
                    for value in encoded.cells.row(row) {
                        parameter += 1;
                        statement.raw_bind_parameter(parameter, Lent(value))?;
                    }
                }
                taken += statement.raw_execute()?;
            }
        }
        Ok(taken)
    }
}

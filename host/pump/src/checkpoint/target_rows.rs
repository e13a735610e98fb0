//! Tells whether a table can still have the rows that a stopped run committed to it. The check is a count.

use dtspump_core::database::{BufferedRows, SharedSession, SqlError};
use dtspump_core::error::Error;
use dtspump_package::{Located, Mode, PackageError, Task};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};
use dtspump_runtime::keys::FIRST_ROW;
use serde::{Deserialize, Serialize};

use super::Checkpoint;

/// What a checkpoint says of the number of rows in its table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ExpectedRows {
    /// The table has at least this many rows, for as long as it has those that were committed.
    fewest_rows: u64,
    /// Whether another load has since found the table with fewer, or a restarted task may have overwritten them.
    pub has_lost_rows: bool,
    /// Whether the table did not show the rows of the first batch, as when a trigger moves them or a policy hides
    /// them. A count then tells nothing.
    hides_rows: bool,
}

/// Counts the rows of a destination's table.
pub struct TargetRows {
    pub(super) session: SharedSession,
    /// The table's name, ready for SQL. `None` if the task found no such table.
    pub(super) table: Option<String>,
    /// Whether the table is a view, which need not show the rows that were written through it.
    pub(super) is_view: bool,
}

impl TargetRows {
    /// Whether the rows that a checkpoint has committed are no longer all in the table.
    pub(super) fn have_gone(&self, checkpoint: &Checkpoint, task: &Task) -> Result<bool, Error> {
        Ok(checkpoint.expected_rows.has_lost_rows || self.are_fewer_than(rows_to_show(checkpoint, task))?)
    }

    /// Notes in a checkpoint how many rows the table must show once its batch is committed.
    pub(super) fn expect_committed(&self, checkpoint: &mut Checkpoint, task: &Task) -> Result<(), Error> {
        // A table that the load has made is plain. With no LIMIT, a count may take a scan of the whole table.
        if checkpoint.counts.batches == 1
            && self.table.is_some()
            && self.session.lock().capabilities().has_limit_clause
        {
            checkpoint.expected_rows.hides_rows = self.are_fewer_than(rows_to_show(checkpoint, task))?;
        }
        checkpoint.expected_rows.fewest_rows = rows_to_show(checkpoint, task);
        Ok(())
    }

    /// Marks another load's checkpoint if its rows have gone, and says whether that has changed the checkpoint.
    pub(super) fn note_loss(&self, expected: &mut ExpectedRows) -> Result<bool, Error> {
        let is_new = !expected.has_lost_rows && self.are_fewer_than(expected.fewest_rows)?;
        expected.has_lost_rows |= is_new;
        Ok(is_new)
    }

    /// Whether the table is known to have fewer than `count` rows. A user who may only insert cannot count them.
    pub fn are_fewer_than(&self, count: u64) -> Result<bool, Error> {
        let Some(table) = &self.table else { return Ok(count > 0) };
        if count == 0 || self.is_view {
            return Ok(false);
        }
        // The first form spares a large table a whole scan, and not every database has it.
        for rows in [&format!("(SELECT 1 AS one FROM {table} LIMIT {count}) first_rows"), table] {
            let mut found = BufferedRows::default();
            match self.session.lock().run(&format!("SELECT count(*) FROM {rows}"), &[], &mut found) {
                Ok(_) => {
                    let mut scratch = Vec::new();
                    let found =
                        convert(found.cells.get(0, 0), DataType::UInt64, &Rules::default(), &mut scratch);
                    return Ok(matches!(found, Ok(Value::UInt(found)) if found < count));
                }
                Err(SqlError::Refused(_)) => {}
                Err(SqlError::Fatal(error)) => return Err(error),
            }
        }
        Ok(false)
    }
}

/// The fewest rows that a task's table must show. An upsert may put all its rows in one, and queries may delete.
fn rows_to_show(checkpoint: &Checkpoint, task: &Task) -> u64 {
    match task.destination.mode.as_deref() {
        _ if checkpoint.expected_rows.hides_rows || !task.queries.is_empty() => 0,
        Some(Mode::Upsert) => checkpoint.counts.destination_rows.min(1),
        _ => checkpoint.counts.destination_rows,
    }
}

pub(super) fn rows_have_gone(table: &Located<String>, checkpoint: &Checkpoint) -> PackageError {
    let (rows, next) = (checkpoint.counts.destination_rows, checkpoint.last_row + 1);
    let done = format!("the stopped run committed {rows} rows to table {table}");
    table.error(format!("cannot resume: {done}, and they are no longer all there")).help(format!(
        "--restart loads every row again. If they were moved on purpose, set {FIRST_ROW} to {next} and use \
         mode \"append\" to load only the rest"
    ))
}

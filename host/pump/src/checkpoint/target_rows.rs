//! Tells whether a table can still have the rows that a stopped run committed to it.

use dtspump_core::database::{Failure, Session, Table, WholeResult};
use dtspump_core::error::Error;
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};

/// The rows of a destination's table.
pub enum TargetRows {
    NoTable,
    /// A view need not show the rows that were written through it.
    Unknown,
    /// With the table's name, ready for SQL.
    InTable(String),
}

impl TargetRows {
    pub fn new(name: &str, table: Option<&Table>) -> Self {
        match table {
            None => Self::NoTable,
            Some(table) if table.is_view => Self::Unknown,
            Some(_) => Self::InTable(name.to_owned()),
        }
    }

    /// It is `false` if they cannot be counted, as for a user who may only insert.
    pub fn are_fewer_than(&self, count: u64, session: &mut dyn Session) -> Result<bool, Error> {
        let table = match self {
            Self::InTable(table) if count > 0 => table,
            Self::NoTable => return Ok(count > 0),
            _ => return Ok(false),
        };
        // The first form spares a large table a whole scan, and not every database has it.
        for rows in [&format!("(SELECT 1 AS one FROM {table} LIMIT {count}) first_rows"), table] {
            let mut found = WholeResult::default();
            match session.run(&format!("SELECT count(*) FROM {rows}"), &[], &mut found) {
                Ok(_) => {
                    let mut scratch = Vec::new();
                    let found =
                        convert(found.cells.get(0, 0), DataType::UInt64, &Rules::default(), &mut scratch);
                    return Ok(matches!(found, Ok(Value::UInt(found)) if found < count));
                }
                Err(Failure::Refused(_)) => {}
                Err(Failure::Fatal(error)) => return Err(error),
            }
        }
        Ok(false)
    }
}

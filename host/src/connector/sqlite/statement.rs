//! Binds a statement's parameters and reads its rows.

use dtspump_plugin::{DataType, Value};
use rusqlite::Statement;
use rusqlite::types::ValueRef;

use super::SqliteSession;
use super::store::{bindable, parameter};
use super::types::{Declared, Meaning};
use crate::connector::database::{Failure, Outcome, RowSink};
use crate::convert::{Rules, convert};
use crate::report::{RowError, Side};
use crate::rows::RECORD_LIMIT;

pub fn meanings(statement: &Statement<'_>) -> Vec<Meaning> {
    statement.columns().map(|it| Declared::parse(it.decl_type().unwrap_or_default()).meaning).collect()
}

impl SqliteSession {
    /// The rows that the last statement changed itself, given the connection's total before it.
    pub(super) fn changes_since(&self, total: u64) -> u64 {
        // A statement that is no INSERT, UPDATE or DELETE leaves the count of the last one that was.
        if self.connection.total_changes() == total { 0 } else { self.connection.changes() }
    }

    /// Runs a statement on values that are storable already, and gives the rows that it changed.
    #[inline]
    pub(super) fn run_stored<'a>(
        &self,
        statement: &mut Statement<'_>,
        values: impl Iterator<Item = Value<'a>>,
    ) -> rusqlite::Result<u64> {
        for (index, value) in values.enumerate() {
            statement.raw_bind_parameter(index + 1, bindable(value))?;
        }
        let (total, mut rows) = (self.connection.total_changes(), statement.raw_query());
        while rows.next()?.is_some() {}
        Ok(self.changes_since(total))
    }

    pub(super) fn bind(&self, statement: &mut Statement<'_>, values: &[Value<'_>]) -> Outcome<()> {
        if statement.parameter_count() != values.len() {
            return Err(Failure::wrong_count(statement.parameter_count(), values.len()));
        }
        let mut buffer = Vec::new();
        for (index, value) in values.iter().enumerate() {
            let value = parameter(*value, &mut buffer).map_err(Failure::refused)?;
            statement.raw_bind_parameter(index + 1, bindable(value)).map_err(|error| self.failure(&error))?;
        }
        Ok(())
    }

    pub(super) fn read_rows(&self, statement: &mut Statement<'_>, sink: &mut dyn RowSink) -> Outcome<()> {
        let meanings = self.copy_meanings.clone().unwrap_or_else(|| meanings(statement));
        sink.start(meanings.len());
        let (rules, mut scratch) = (Rules::default(), Vec::new());
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next().map_err(|error| self.failure(&error))? {
            let (cells, mut fault) = (sink.cells(), None);
            let size_before = cells.size();
            for (index, meaning) in meanings.iter().enumerate() {
                let value = match row.get_ref(index).map_err(|error| self.failure(&error))? {
                    ValueRef::Null => Value::Null,
                    ValueRef::Integer(number) => Value::Int(number),
                    ValueRef::Real(number) => Value::Float64(number),
                    ValueRef::Blob(bytes) => Value::Binary(bytes),
                    ValueRef::Text(bytes) => str::from_utf8(bytes).map(Value::Text).unwrap_or_else(|_| {
                        let error =
                            RowError::new(Side::Source, "the text is not UTF-8; mend it, or CAST it AS BLOB");
                        fault.get_or_insert(
                            error.in_column(row.as_ref().column_name(index).unwrap_or_default()),
                        );
                        Value::Binary(bytes)
                    }),
                };
                // A value that is not of its column's type stays as it is, for a destination that can take it.
                cells.push(match *meaning {
                    Meaning::Typed(
                        DataType::Int64 | DataType::Float64 | DataType::Text { .. } | DataType::Binary { .. },
                    ) => value,
                    Meaning::Typed(data_type) => {
                        convert(value, data_type, &rules, &mut scratch).unwrap_or(value)
                    }
                    Meaning::Number | Meaning::Any => value,
                });
                if cells.size() - size_before > RECORD_LIMIT {
                    return Err(Failure::row_too_long());
                }
            }
            sink.end_row(fault)?;
        }
        Ok(())
    }
}

//! Binds a statement's parameters and reads its rows.

use dtspump_core::database::{RowSink, SqlError, SqlResult};
use dtspump_core::error::{RowError, Side};
use dtspump_core::rows::{Cells, RECORD_LIMIT};
use dtspump_database::has_zone;
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Statement};

use super::comparisons::Comparisons;
use super::encoder::{bindable, parameter};
use super::types::{DeclaredType, Meaning};
use super::{MOST_PREPARED, SqliteSession};

/// For each column, the type that its values are read as, unless they are taken as SQLite stores them.
pub fn conversions(statement: &Statement<'_>) -> Vec<Option<DataType>> {
    use DataType::{Float64, Int64};
    let conversion = |column: rusqlite::Column<'_>| match DeclaredType::parse(column.decl_type()?).meaning {
        Meaning::Typed(Int64 | Float64) | Meaning::Number | Meaning::Any => None,
        Meaning::Typed(data_type) => Some(data_type),
    };
    statement.columns().map(conversion).collect()
}

/// Converts and pushes a value. One that is not of its column's type stays as it is, for the destination to judge.
#[inline(always)]
fn push(
    value: Value<'_>,
    conversion: Option<DataType>,
    (rules, scratch): &mut (Rules, Vec<u8>),
    cells: &mut Cells,
) {
    match conversion {
        None | Some(DataType::Text { .. }) => cells.push(value),
        Some(data_type) => push_converted(value, data_type, rules, scratch, cells),
    }
}

fn push_converted(value: Value<'_>, to: DataType, rules: &Rules, scratch: &mut Vec<u8>, cells: &mut Cells) {
    cells.push(match (value, to) {
        // As SQLite casts it. Left as text, it would be taken for hexadecimal.
        (Value::Text(text), DataType::Binary { .. }) => Value::Binary(text.as_bytes()),
        (_, DataType::Binary { .. }) => value,
        (Value::Text(text), DataType::Timestamp) if has_zone(text) => {
            convert(value, DataType::TimestampTz, rules, scratch).unwrap_or(value)
        }
        (Value::Text(text), DataType::Date | DataType::Time) if has_zone(text) => value,
        _ => convert(value, to, rules, scratch).unwrap_or(value),
    });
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
        comparisons: Option<&Comparisons>,
        values: impl Iterator<Item = Value<'a>>,
    ) -> rusqlite::Result<u64> {
        for (index, value) in values.enumerate() {
            statement.raw_bind_parameter(index + 1, bindable(value))?;
            if let Some(comparisons) = comparisons {
                comparisons.bind(statement, index, value, value)?;
            }
        }
        let (total, mut rows) = (self.connection.total_changes(), statement.raw_query());
        while rows.next()?.is_some() {}
        Ok(self.changes_since(total))
    }

    /// Finds out, once for each statement, which of its marks meet columns that have several spellings.
    pub(super) fn find_comparisons(&mut self, sql: &str, is_thorough: bool) -> SqlResult<()> {
        if !self.comparisons.contains_key(sql) {
            if self.comparisons.len() == MOST_PREPARED {
                self.comparisons.clear();
            }
            self.attempt()?;
            let found =
                Comparisons::of(&mut self.connection, sql, is_thorough).map_err(|it| self.failure(&it))?;
            self.comparisons.insert(sql.to_owned(), found);
        }
        Ok(())
    }

    /// The statement in the form that [`Self::find_comparisons`] gave it.
    pub(super) fn prepared(&self, sql: &str) -> SqlResult<(CachedStatement<'_>, Option<&Comparisons>)> {
        let comparisons = self.comparisons.get(sql).and_then(Option::as_ref);
        let statement = self.attempt()?.prepare_cached(comparisons.map_or(sql, |it| &it.sql));
        Ok((statement.map_err(|error| self.failure(&error))?, comparisons))
    }

    pub(super) fn bind(
        &self,
        statement: &mut Statement<'_>,
        comparisons: Option<&Comparisons>,
        values: &[Value<'_>],
    ) -> SqlResult<()> {
        let marks = comparisons.map_or(statement.parameter_count(), |it| it.marks);
        if marks != values.len() {
            return Err(SqlError::wrong_count(marks, values.len()));
        }
        let (mut buffer, failure) = (Vec::new(), |error| self.failure(&error));
        for (index, &value) in values.iter().enumerate() {
            let bound = parameter(value, &mut buffer).map_err(SqlError::refused)?;
            statement.raw_bind_parameter(index + 1, bindable(bound)).map_err(failure)?;
            comparisons.map_or(Ok(()), |it| it.bind(statement, index, value, bound)).map_err(failure)?;
        }
        Ok(())
    }

    pub(super) fn read_rows(&self, statement: &mut Statement<'_>, sink: &mut dyn RowSink) -> SqlResult<()> {
        let conversions = self.copy_conversions.clone().unwrap_or_else(|| conversions(statement));
        sink.start(conversions.len());
        let (mut rows, room) = (statement.raw_query(), &mut Default::default());
        while let Some(row) = rows.next().map_err(|error| self.failure(&error))? {
            let (cells, mut fault) = (sink.cells(), None);
            let size_before = cells.size();
            for (index, &conversion) in conversions.iter().enumerate() {
                // With a `push` in each arm, a value goes straight to its cell.
                match row.get_ref(index).map_err(|error| self.failure(&error))? {
                    ValueRef::Null => cells.push(Value::Null),
                    ValueRef::Integer(number) => push(Value::Int(number), conversion, room, cells),
                    ValueRef::Real(number) => push(Value::Float64(number), conversion, room, cells),
                    ValueRef::Blob(bytes) if !matches!(conversion, Some(DataType::Text { .. })) => {
                        push(Value::Binary(bytes), conversion, room, cells);
                    }
                    // Bytes in a text column are cast as SQLite would. Left as bytes, they would turn to hexadecimal.
                    ValueRef::Text(bytes) | ValueRef::Blob(bytes) if let Ok(text) = str::from_utf8(bytes) => {
                        push(Value::Text(text), conversion, room, cells);
                    }
                    ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                        let message = "the text is not UTF-8; mend it, or CAST it AS BLOB";
                        let name = row.as_ref().column_name(index).unwrap_or_default();
                        fault.get_or_insert(RowError::new(Side::Source, message).in_column(name));
                        cells.push(Value::Binary(bytes));
                    }
                }
                if cells.size() - size_before > RECORD_LIMIT {
                    return Err(SqlError::row_too_long());
                }
            }
            sink.end_row(fault)?;
        }
        Ok(())
    }
}

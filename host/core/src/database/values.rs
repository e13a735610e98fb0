//! Runs a statement whose values go to a transform or a variable, and so have no column to say what they are.

use dtspump_plugin::Value;

use super::{EachRow, RowSink, Session, SqlResult, StatementInfo};
use crate::rows::{ColumnSchema, decimal_of};

/// Runs a statement, and gives `sink` each number of no fixed size as a decimal, if one holds it. As text, `9`
/// would be greater than `10`.
pub fn run_for_values(
    session: &mut dyn Session,
    (sql, description): (&str, &StatementInfo),
    parameters: &[Value<'_>],
    sink: &mut dyn RowSink,
) -> SqlResult<u64> {
    let columns = &description.columns;
    if !columns.iter().any(ColumnSchema::is_number_text) {
        return session.run(sql, parameters, sink);
    }
    let mut has_started = false;
    let mut converter = EachRow::new(|row, fault| {
        if !std::mem::replace(&mut has_started, true) {
            sink.start(row.width());
        }
        for (index, value) in row.row(0).enumerate() {
            sink.cells().push(match value {
                Value::Text(text) if columns.get(index).is_some_and(ColumnSchema::is_number_text) => {
                    decimal_of(text).unwrap_or(value)
                }
                other => other,
            });
        }
        sink.end_row(fault)
    });
    let (changed, width) = (session.run(sql, parameters, &mut converter)?, converter.width());
    if !has_started {
        sink.start(width);
    }
    Ok(changed)
}

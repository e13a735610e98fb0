//! Runs a statement whose values go to a transform or a variable, and so have no column to say what they are.

use dtspump_plugin::Value;

use super::{Description, Outcome, RowSink, Session};
use crate::report::RowError;
use crate::rows::{Cells, Content, EndColumn, decimal_of};

/// As [`Session::run`], but a number of no fixed size comes as a decimal, if one holds it. As text, `9` would
/// be greater than `10`.
pub fn run_for_values(
    session: &mut dyn Session,
    (sql, description): (&str, &Description),
    parameters: &[Value<'_>],
    sink: &mut dyn RowSink,
) -> Outcome<u64> {
    let columns = &description.columns;
    if columns.iter().any(is_number_text) {
        session.run(sql, parameters, &mut AsDecimals { sink, columns, row: Cells::default(), width: 0 })
    } else {
        session.run(sql, parameters, sink)
    }
}

fn is_number_text(column: &EndColumn) -> bool {
    matches!(column.content(), Content::Number(_))
}

struct AsDecimals<'a> {
    sink: &'a mut dyn RowSink,
    columns: &'a [EndColumn],
    row: Cells,
    width: usize,
}

impl RowSink for AsDecimals<'_> {
    fn start(&mut self, width: usize) {
        self.width = width;
        self.row.reset(width);
        self.sink.start(width);
    }

    fn cells(&mut self) -> &mut Cells {
        &mut self.row
    }

    fn end_row(&mut self, fault: Option<RowError>) -> Outcome<()> {
        let cells = self.sink.cells();
        for (index, value) in self.row.row(0).enumerate() {
            cells.push(match value {
                Value::Text(text) if self.columns.get(index).is_some_and(is_number_text) => {
                    decimal_of(text).unwrap_or(value)
                }
                other => other,
            });
        }
        self.row.reset(self.width);
        self.sink.end_row(fault)
    }
}

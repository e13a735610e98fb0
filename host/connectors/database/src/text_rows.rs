//! The answer to a question about a database's catalog.

use dtspump_core::database::{Outcome, RowSink};
use dtspump_core::report::RowError;
use dtspump_core::rows::Cells;
use dtspump_plugin::Value;
use dtspump_runtime::convert::{Spelling, write_text};

/// The rows of a small result, as text. NULL is empty.
#[derive(Default)]
pub struct TextRows {
    width: usize,
    cells: Cells,
    pub rows: Vec<Vec<String>>,
}

impl RowSink for TextRows {
    fn start(&mut self, width: usize) {
        self.width = width;
        self.cells.reset(width);
    }

    fn cells(&mut self) -> &mut Cells {
        &mut self.cells
    }

    fn end_row(&mut self, _fault: Option<RowError>) -> Outcome<()> {
        let text = |value| {
            let mut bytes = Vec::new();
            match value {
                Value::Binary(name) => bytes.extend(name),
                _ => write_text(value, &Spelling::default(), &mut bytes),
            }
            String::from_utf8_lossy(&bytes).into_owned()
        };
        self.rows.push(self.cells.row(0).map(text).collect());
        self.cells.reset(self.width);
        Ok(())
    }
}

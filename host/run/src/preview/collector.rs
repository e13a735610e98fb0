//! The destination of a preview.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use dtspump_core::connector::{Destination, Durability, Encoder, WriteOutcome};
use dtspump_core::error::{Error, RowError};
use dtspump_core::mutex::lock;
use dtspump_core::report::PreviewRow;
use dtspump_core::rows::{ColumnMapping, ColumnOrigin, Encoded, NO_SOURCE, OutputRows, Scratch, Syntax};
use dtspump_plugin::Value;
use dtspump_runtime::convert::{Spelling, write_text};

/// The rows so far. The pump owns the destination, so they are shared with it.
pub type Collected = Arc<Mutex<Vec<PreviewRow>>>;

/// A destination that keeps rows for a preview. The default one drops them all.
#[derive(Default)]
pub struct Collector {
    pub collected: Collected,
    /// The most rows that are kept. `None` if rows are dropped.
    pub most_rows: Option<usize>,
    /// The number of rows that were kept at the last mark.
    pub mark: usize,
}

impl Destination for Collector {
    fn prepare(&mut self, _: &[ColumnMapping], _: Option<&Syntax>) -> Result<Box<dyn Encoder>, Error> {
        unreachable!("it takes the place of a destination that is prepared")
    }

    fn begin(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn durability(&self) -> Durability {
        Durability::Finish
    }

    /// A full collector is like a pipe whose reader has seen enough.
    fn write(&mut self, encoded: &Encoded, rows: Range<usize>) -> Result<WriteOutcome, Error> {
        let Some(most_rows) = self.most_rows else { return Ok(WriteOutcome::All) };
        let mut collected = lock(&self.collected);
        for row in rows {
            if collected.len() == most_rows {
                return Err(Error::OutputClosed);
            }
            let mut cells = encoded.cells.row(row);
            let row = if let Some(Value::UInt(number)) = cells.next() { Some(number) } else { None };
            let values =
                cells.map(|cell| if let Value::Text(text) = cell { Some(text.into()) } else { None });
            collected.push(PreviewRow { row, values: values.collect() });
        }
        Ok(WriteOutcome::All)
    }

    fn mark(&mut self) -> Result<(), Error> {
        self.mark = lock(&self.collected).len();
        Ok(())
    }

    fn release_mark(&mut self, keep_rows: bool) -> Result<(), Error> {
        if !keep_rows {
            lock(&self.collected).truncate(self.mark);
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn abandon(&mut self) {}
}

/// Gives each row the number of its source row, and then its values as text.
pub struct TextEncoder {
    /// The encoder of the task's own destination. A row that it cannot encode fails in the preview too.
    pub real: Box<dyn Encoder>,
    pub mappings: Vec<ColumnMapping>,
    pub spelling: Spelling,
}

impl Encoder for TextEncoder {
    fn cell_count(&self) -> usize {
        1 + self.mappings.len()
    }

    fn encode(&self, rows: OutputRows<'_>, first: usize, out: &mut Encoded) -> Result<(), (usize, RowError)> {
        let mut unused = Encoded::default();
        unused.reset(self.real.cell_count());
        let outcome = self.real.encode(rows, first, &mut unused);
        let end = outcome.as_ref().map_or_else(|(row, _)| *row, |()| rows.output.sources.len());

        let (mut scratch, mut text) = (Scratch::default(), Vec::new());
        for row in first..end {
            let source = Some(rows.output.sources[row]).filter(|&source| source != NO_SOURCE);
            out.cells.push(source.map(|source| rows.chunk.first_row + u64::from(source)).into());
            for mapping in &self.mappings {
                match rows.value(row, mapping, &mut scratch) {
                    Ok(Value::Null) => out.cells.push(Value::Null),
                    // The database fills such a column in, also if it is NOT NULL.
                    Err(_) if mapping.origin == ColumnOrigin::Nothing => out.cells.push(Value::Null),
                    Ok(value) => {
                        text.clear();
                        write_text(value, &self.spelling, &mut text);
                        out.cells.push(Value::Text(&String::from_utf8_lossy(&text)));
                    }
                    Err(error) => return Err((row, error)),
                }
            }
        }
        outcome
    }
}

//! The empty rows and columns that a spreadsheet saves round its data.

use dtspump_core::connector::Decoder;
use dtspump_core::error::{RowError, Side, empty_row};
use dtspump_core::rows::{Chunk, Records};
use dtspump_plugin::Value;

use super::decode::DelimitedDecoder;

/// Skips rows of bare delimiters, and fails those with a value in a field that is no column.
pub struct PaddedDecoder {
    inner: DelimitedDecoder,
    /// How many of the last fields are no columns.
    spare_fields: usize,
    /// The length of a row that has only delimiters, if such rows are skipped.
    empty_len: Option<usize>,
}

impl PaddedDecoder {
    pub fn new(inner: DelimitedDecoder, spare_fields: usize, keep_empty_rows: bool) -> Self {
        let len = (inner.names.len() - 1) * inner.syntax.delimiter.len();
        // With one column, or with a word for NULL, an empty field is a value that somebody meant.
        let skips = !keep_empty_rows && len > 0 && inner.syntax.null.is_empty();
        Self { inner, spare_fields, empty_len: skips.then_some(len) }
    }

    fn check_spare_fields(&self, records: &Records, row: usize, scratch: &mut String) -> Option<RowError> {
        let width = self.inner.names.len();
        (width - self.spare_fields..width).find_map(|field| {
            let value = records.field(row, field, scratch).filter(|value| !value.trim().is_empty())?;
            let cause = format!("field {} has a value, but no name in the header; give it one", field + 1);
            Some(RowError::new(Side::Source, cause).with_value(Value::Text(value)))
        })
    }
}

impl Decoder for PaddedDecoder {
    fn decode(&self, chunk: &mut Chunk) {
        self.inner.decode(chunk);
        let Chunk { records, faults, .. } = chunk;
        let (malformed, mut scratch) = (faults.len(), String::new());
        for (row, record) in records.list.iter().enumerate() {
            let is_empty = Some((record.end - record.start) as usize) == self.empty_len;
            if (is_empty || self.spare_fields > 0)
                && faults[..malformed].binary_search_by_key(&row, |(failed, _)| *failed).is_err()
            {
                let fault = match is_empty {
                    true => Some(empty_row()),
                    false => self.check_spare_fields(records, row, &mut scratch),
                };
                faults.extend(fault.map(|fault| (row, fault)));
            }
        }
        if faults.len() > malformed {
            faults.sort_by_key(|(row, _)| *row);
        }
    }
}

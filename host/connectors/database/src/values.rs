//! Makes values ready for a table's columns, and refuses any that a column would change.

use dtspump_core::error::RowError;
use dtspump_core::rows::{Cells, Encoded, Encoder, OutputRows, Scratch};
use dtspump_runtime::keys::DECIMAL;

use crate::load::Load;

/// Encodes single values for one kind of database.
pub trait ValueEncoder: Sync + Send {
    /// Pushes the value that `column`, an index into [`Load::written`], has in `row`.
    fn encode_value(
        &self,
        rows: OutputRows<'_>,
        row: usize,
        column: usize,
        scratch: &mut (Scratch, Vec<u8>),
        out: &mut Cells,
    ) -> Result<(), RowError>;
}

/// The encoder for a database whose bulk insert takes cells.
pub struct CellEncoder<S> {
    values: S,
    width: usize,
}

impl<S> CellEncoder<S> {
    pub fn new(values: S, load: &Load) -> Self {
        Self { values, width: load.written().count() }
    }
}

impl<S: ValueEncoder> Encoder for CellEncoder<S> {
    fn cell_count(&self) -> usize {
        self.width
    }

    fn encode(&self, rows: OutputRows<'_>, first: usize, out: &mut Encoded) -> Result<(), (usize, RowError)> {
        let mut scratch = Default::default();
        for row in first..rows.output.sources.len() {
            for column in 0..self.width {
                let stored = self.values.encode_value(rows, row, column, &mut scratch, &mut out.cells);
                stored.map_err(|error| (row, error))?;
            }
        }
        Ok(())
    }
}

/// A number's text with a point for its decimal `mark`.
pub(crate) fn with_point(number: &str, mark: char) -> Result<String, String> {
    if mark != '.' && number.contains('.') {
        return Err(format!("the number has a decimal point, but {DECIMAL} is set to \"{mark}\""));
    }
    Ok(number.replace(mark, "."))
}

/// Whether the text of a time ends in a zone.
#[inline]
pub fn has_zone(text: &str) -> bool {
    let is_mark = |byte: u8| matches!(byte, b'+' | b'-' | b'Z' | b'z' | b'U' | b'u' | b'G' | b'g');
    text.contains(':')
        && text.bytes().rev().take_while(|&byte| byte != b':').chain(zone_sign(text)).any(is_mark)
}

/// What stands before the hours of an offset such as `+01:00`, if the text ends in one.
fn zone_sign(text: &str) -> Option<u8> {
    match text.trim_end().as_bytes() {
        [.., sign @ (b'+' | b'-'), _, _, b':', _, _] => Some(*sign),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_zone_is_told_from_a_date() {
        let zoned = ["10:00Z", "2031-01-02 10:00:00.5+01", "2031-01-02T10:00-05:30", "2031-01-02 10:00 UTC"];
        assert!(zoned.into_iter().all(super::has_zone));
        assert!(!["2031-01-02", "2031-01-02 10:00", "4 Aug 2031 2:30 PM"].into_iter().any(super::has_zone));
    }
}

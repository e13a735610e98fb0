//! The cells of a row. The trait hides the lifetime of the SDK's row, which a script's objects outlive.

use dtspump_automation::{Error, Fault, Result};
use dtspump_plugin::{PhaseInfo, Row, Value};

/// A source value of this many bytes is converted only once in a call. Scripts write
/// `Mid(DTSSource("notes"), i, 1)` in loops.
pub const LONG_VALUE: usize = 128;

/// One end of the pump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// `DTSSource`.
    Source,
    /// `DTSDestination`.
    Destination,
}

/// The cells of the current row. Columns count from 0.
pub trait Cells {
    /// A cell's value.
    fn get(&mut self, side: Side, column: usize) -> Result<Value<'_>>;
    /// Converts a value into a destination cell.
    fn set(&mut self, column: usize, value: Value<'_>) -> Result<()>;
    /// Converts a source cell into a destination cell.
    fn copy(&mut self, destination: usize, source: usize) -> Result<()>;
    /// A short cut for [`get`](Self::get): a source cell's text, if it has any and that is not long.
    fn source_text(&mut self, _column: usize) -> Option<&str> {
        None
    }
    /// A short cut for [`set`](Self::set): whether the column is text and has taken this UTF-8.
    fn put_text(&mut self, _column: usize, _text: &[u8]) -> bool {
        false
    }
    /// Where the run stands.
    fn phase_info(&self) -> PhaseInfo;
}

impl Cells for Row<'_> {
    #[inline]
    fn get(&mut self, side: Side, column: usize) -> Result<Value<'_>> {
        match side {
            Side::Source => self.source.value(column),
            Side::Destination => self.destination.value(column),
        }
        .map_err(refusal)
    }

    #[inline]
    fn set(&mut self, column: usize, value: Value<'_>) -> Result<()> {
        self.destination.set(column, value).map_err(refusal)
    }

    #[inline]
    fn copy(&mut self, destination: usize, source: usize) -> Result<()> {
        Row::copy(self, source, destination).map_err(refusal)
    }

    fn source_text(&mut self, column: usize) -> Option<&str> {
        match self.source.value(column) {
            Ok(Value::Text(text)) if text.len() < LONG_VALUE => Some(text),
            _ => None,
        }
    }

    fn put_text(&mut self, column: usize, text: &[u8]) -> bool {
        self.destination.fill_text(column, text.len(), |place| {
            place.copy_from_slice(text);
            true
        })
    }

    fn phase_info(&self) -> PhaseInfo {
        Row::phase_info(self)
    }
}

/// The script's error for a cell that cannot be read or written. The host's converter adds the value and its
/// own reason to the message.
#[cold]
fn refusal(error: dtspump_plugin::Error) -> Error {
    // A phase that has no cells on that side had none in DTS either.
    if error.is_fatal() { Fault::CannotPerform.because(error) } else { Fault::TypeMismatch.refusal(error) }
}

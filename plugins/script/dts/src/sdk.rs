//! The SDK's host and row, as an [`Environment`](crate::Environment) wants them.

use dtspump_automation::{Error, Fault, Result};
use dtspump_plugin::com::Com;
use dtspump_plugin::sys::IDispatch;
use dtspump_plugin::{ErrorRecord, Level, Row, Value};

use crate::{Cells, Host, LONG_VALUE, PhaseInfo, Side};

impl Host for dtspump_plugin::Host {
    fn log(&self, text: &str) {
        self.log(Level::Info, text);
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled()
    }

    fn add_record(&self, description: &str) {
        self.add_record(ErrorRecord { description, ..ErrorRecord::default() });
    }

    fn clear_records(&self) {
        self.clear_records();
    }

    fn create_object(&self, name: &str) -> Option<Com<IDispatch>> {
        self.create_object(name)
    }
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
        let info = self.phase_info();
        PhaseInfo {
            source_row: info.source_row,
            destination_rows: info.destination_rows,
            error_rows: info.error_rows.into(),
            error_code: info.result,
            status: info.status.bits(),
            phase: info.phase.bits(),
        }
    }
}

/// The host's converter adds the value and its own reason to the message.
#[cold]
fn refusal(error: dtspump_plugin::Error) -> Error {
    if error.is_fatal() { Fault::CannotPerform } else { Fault::TypeMismatch }.because(error)
}

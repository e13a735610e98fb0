//! What the formats that are not text share: their libraries seek, and may panic on a damaged file.

use std::fmt::Display;
use std::io::{self, ErrorKind};

use dtspump_core::connector::RejectFormat;
use dtspump_core::error::Error;
use dtspump_core::rows::{Chunk, EndColumn, Names, Slot};
use dtspump_package::{SourceSpec, TextOptions};
use dtspump_plugin::com::{guard, take_panic};

use super::delimited::CellRejects;

/// Runs a library's code on a file's bytes, and makes an error of a panic too.
pub fn guarded<T, E: Display>(body: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    match guard(body) {
        Some(result) => result.map_err(|cause| cause.to_string()),
        None => Err(format!("it is damaged (its decoder {})", take_panic().unwrap_or_default())),
    }
}

/// The error for a file whose contents stop the task.
pub fn unreadable(name: &str, cause: impl Display) -> Error {
    Error::file("read", name)(io::Error::new(ErrorKind::InvalidData, cause.to_string()))
}

/// The indexes of the columns that must be read, so that a flaw in any other does no harm.
///
/// A file of just these columns suits the task as well as the source does, as its rejects must.
pub fn needed_columns(names: &[String], spec: &SourceSpec) -> Vec<usize> {
    let all = Names::new(names.iter().map(String::as_str));
    let named = spec.select.as_ref().filter(|_| spec.end.columns.is_none()).and_then(|select| {
        // A name that is not there is reported later, beside all those that are.
        select.iter().chain(spec.end.types.keys()).map(|name| all.find(name)).collect::<Option<Vec<_>>>()
    });
    let mut needed = named.unwrap_or_else(|| Vec::from_iter(0..names.len()));
    needed.sort_unstable();
    needed.dedup();
    needed
}

/// Rejects as CSV, from wherever a chunk keeps its columns.
pub struct ColumnRejects {
    csv: CellRejects,
    slots: Vec<Slot>,
    /// One row, as `csv` takes it.
    row: Chunk,
}

impl ColumnRejects {
    pub fn new(columns: &[(EndColumn, Slot)], options: &TextOptions) -> Self {
        let (names, slots) = columns.iter().map(|(column, slot)| (column.name().to_owned(), *slot)).unzip();
        Self { csv: CellRejects::new(names, options), slots, row: Chunk::default() }
    }
}

impl RejectFormat for ColumnRejects {
    fn extension(&self) -> &str {
        self.csv.extension()
    }

    fn write_header(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        self.csv.write_header(out)
    }

    fn write_row(&mut self, chunk: &Chunk, row: usize, out: &mut Vec<u8>) -> io::Result<()> {
        self.row.cells.reset(self.slots.len());
        self.slots.iter().for_each(|&slot| self.row.cells.push(chunk.value(row, slot, &mut String::new())));
        self.csv.write_row(&self.row, 0, out)
    }

    fn line_of(&mut self, chunk: &Chunk, row: usize) -> Option<u64> {
        chunk.sheet_rows.get(row).map(|&number| number.into())
    }
}

/// A source row may make this many bytes of destination rows, and still have them taken back.
pub const MARKED_BYTES: usize = 16 << 20;

/// The error for a source row that made more than [`MARKED_BYTES`], and then failed.
pub fn cannot_take_back(name: &str) -> Error {
    let cause = format!("a source row failed after making more than {} MiB of rows", MARKED_BYTES >> 20);
    Error::file("take rows back from", name)(io::Error::other(cause))
}

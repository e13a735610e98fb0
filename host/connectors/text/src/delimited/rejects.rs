//! Rejects as delimited text.

use std::io;

use dtspump_core::connector::RejectFormat;
use dtspump_core::rows::{Chunk, Syntax};
use dtspump_package::{Format, PackageError, TextOptions};
use dtspump_runtime::convert::Spelling;
use encoding_rs::UTF_8;

use super::field::{FieldWriter, Unquotable};
use super::{has_header, syntax_of};

/// For rows that cannot be kept as their own bytes: their values, written so that a retry, which has the
/// source's keys, reads the same.
pub struct CellRejects {
    format: Format,
    has_mark: bool,
    header: Option<Vec<String>>,
    writer: FieldWriter,
}

impl CellRejects {
    /// CSV, for a source that is not delimited text.
    pub fn new(names: Vec<String>, options: &TextOptions) -> Self {
        // Dates stay ISO: a `date_format` may leave parts out, and does not keep those from being read.
        let spelling = Spelling { date_format: None, decimal: options.decimal.as_deref().copied() };
        let writer = FieldWriter::new(Syntax::default(), spelling).for_width(names.len());
        Self { format: Format::Csv, has_mark: false, header: Some(names), writer }
    }

    /// For delimited files that differ in what `options` leaves open.
    pub fn in_dialect(
        names: Vec<String>,
        format: Format,
        options: &TextOptions,
    ) -> Result<Self, PackageError> {
        Ok(Self {
            format,
            // UTF-8 holds the text of any file, and its byte order mark overrides `encoding`.
            has_mark: options.encoding.as_ref().is_some_and(|encoding| encoding.0 != UTF_8),
            writer: FieldWriter::new(syntax_of(options, format)?, Spelling::default()).for_width(names.len()),
            header: Some(names).filter(|_| has_header(options)),
        })
    }

    /// Under `quote = ""`, a value may hold the delimiter if its own file had another. It then gets quotes
    /// all the same, so it is kept, and a retry finds too many fields.
    fn write(
        &self,
        out: &mut Vec<u8>,
        line: impl Fn(&FieldWriter, &mut Vec<u8>) -> Result<(), Unquotable>,
    ) -> io::Result<()> {
        let start = out.len();
        let written = line(&self.writer, out).or_else(|_| {
            out.truncate(start);
            line(&self.writer.with_quotes(), out)
        });
        written.map_err(io::Error::other)
    }
}

impl RejectFormat for CellRejects {
    fn extension(&self) -> &str {
        self.format.name()
    }

    fn write_header(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        if self.has_mark {
            out.extend_from_slice("\u{FEFF}".as_bytes());
        }
        let Some(names) = &self.header else { return Ok(()) };
        self.write(out, |writer, out| writer.header(names.iter().map(String::as_str), out))
    }

    fn write_row(&mut self, chunk: &Chunk, row: usize, out: &mut Vec<u8>) -> io::Result<()> {
        self.write(out, |writer, out| writer.record(chunk.cells.row(row), out))
    }
}

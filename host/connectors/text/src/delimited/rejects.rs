//! Rejects as delimited text.

use std::io;

use dtspump_core::connector::{Reader, RejectFormat, Source, spelling_of};
use dtspump_core::rows::{Chunk, ColumnSchema, Slot, Syntax};
use dtspump_package::{Format, PackageError, TextOptions};
use dtspump_plugin::Value;
use dtspump_runtime::convert::Spelling;
use encoding_rs::UTF_8;

use super::field::{FieldWriter, Unquotable};
use super::{has_header, syntax_of};

/// A source whose reader gives typed values, with no text to decode. Its rejects are written as plain CSV.
pub fn typed_source(
    name: String,
    columns: Vec<(ColumnSchema, Slot)>,
    reader: Box<dyn Reader>,
    options: &TextOptions,
) -> Source {
    let (rejects, spelling) = (Box::new(CsvRejects::new(&columns, options)), spelling_of(options));
    Source {
        name,
        columns,
        syntax: None,
        encoding: None,
        spelling,
        first_line: 1,
        bytes_total: None,
        reader,
        decoder: None,
        rejects,
    }
}

/// Writes the values of rejected rows that cannot be kept as their own bytes. A retry, which has the source's keys,
/// reads the same values back.
pub struct CsvRejects {
    format: Format,
    has_mark: bool,
    header: Option<Vec<String>>,
    slots: Vec<Slot>,
    writer: FieldWriter,
    /// The first file's own format, if the files differ in dialect, encoding or order. It still counts lines.
    pub replaced: Option<Box<dyn RejectFormat>>,
}

impl CsvRejects {
    /// Plain CSV, for a source that is not delimited text.
    pub fn new(columns: &[(ColumnSchema, Slot)], options: &TextOptions) -> Self {
        let (names, slots) = columns.iter().map(|(column, slot)| (column.name().to_owned(), *slot)).unzip();
        // Dates stay ISO: a `date_format` may leave parts out, and does not keep those from being read.
        let spelling = Spelling { date_format: None, decimal: options.decimal.as_deref().copied() };
        let writer = FieldWriter::new(Syntax::default(), spelling).for_width(columns.len());
        Self { format: Format::Csv, has_mark: false, header: Some(names), slots, writer, replaced: None }
    }

    /// Changes to the package's own dialect, for delimited files that differ in what `options` leaves open.
    pub fn in_dialect(mut self, format: Format, options: &TextOptions) -> Result<Self, PackageError> {
        self.format = format;
        // UTF-8 holds the text of any file, and its byte order mark overrides `encoding`.
        self.has_mark = options.encoding.as_ref().is_some_and(|encoding| encoding.0 != UTF_8);
        self.writer =
            FieldWriter::new(syntax_of(options, format)?, Spelling::default()).for_width(self.slots.len());
        self.header.take_if(|_| !has_header(options));
        Ok(self)
    }

    /// Writes one line. Under `quote = ""`, a value may hold the delimiter if its own file had another. It then
    /// gets quotes all the same, so it is kept, and a retry finds too many fields.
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

impl RejectFormat for CsvRejects {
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
        // A malformed record has no values, only bytes.
        if let Some(record) = chunk.records.list.get(row)
            && chunk.cells.row(row).all(|value| value == Value::Null)
        {
            out.extend_from_slice(&chunk.records.bytes()[record.start as usize..record.end as usize]);
            out.extend_from_slice(chunk.records.syntax.written_line_end().as_bytes());
            return Ok(());
        }
        self.write(out, |writer, out| {
            writer.line(self.slots.iter(), out, |&slot, out| {
                writer.value(chunk.value(row, slot, &mut String::new()), out)
            })
        })
    }

    fn line_of(&mut self, chunk: &Chunk, row: usize) -> Option<u64> {
        match &mut self.replaced {
            Some(format) => format.line_of(chunk, row),
            None => chunk.sheet_rows.get(row).map(|&number| number.into()),
        }
    }
}

//! Opens a delimited file as a destination.

use std::path::Path;

use dtspump_core::connector::{Context, DestinationResult, Encoder};
use dtspump_core::error::Error;
use dtspump_core::rows::{Positions, Syntax};
use dtspump_package::Format;
use dtspump_runtime::keys::TO_NULL;

use super::encode::DelimitedEncoder;
use super::field::FieldWriter;
use super::header::{Header, declared_delimiter, has_header};
use super::parse::parse_record;
use super::syntax_of;
use crate::common::{self, ExistingHeader, TextFormat, TextInput, TextStyle, next_line_end};

/// Opens a delimited destination, which is standard output if `path` is `None`.
pub fn open_destination(path: Option<&Path>, format: Format, context: &Context<'_>) -> DestinationResult {
    let options = &context.task.spec.destination.end.text;
    let delimited = Delimited { format, has_header: has_header(options) };
    common::open_destination(path, syntax_of(options, format)?, delimited, context)
}

struct Delimited {
    format: Format,
    has_header: bool,
}

fn writer_for(style: &TextStyle) -> FieldWriter {
    let mut writer = FieldWriter::new(style.syntax.clone(), style.spelling.clone());
    writer.empty_may_be_null = style.empty_may_be_null;
    writer
}

/// Whether the NULL marker is read back as one field, and as NULL, both before a delimiter and before a line end.
fn has_readable_null(style: &TextStyle) -> bool {
    let Syntax { null, delimiter, .. } = &style.syntax;
    let (record, mut ends) = ([null, delimiter, null].map(String::as_str).concat(), Positions::default());
    let line = [&record, style.syntax.written_line_end()].concat();
    let parsed = parse_record(line.as_bytes(), 0, &style.syntax, true, &mut ends);
    parsed.is_some_and(|parsed| parsed.quote_error.is_none())
        && ends.as_slice() == [null.len() as u32, record.len() as u32]
        && style.syntax.unquote(null, &mut String::new()).is_none()
}

impl TextFormat for Delimited {
    fn encoder(&self, style: &TextStyle, source: Option<&Syntax>) -> Result<Box<dyn Encoder>, String> {
        if !has_readable_null(style) {
            let null = &style.syntax.null;
            return Err(format!("{null:?} would not be read back as NULL; choose another {TO_NULL}"));
        }
        // In a TSV file only the header can suggest a delimiter, and a chosen one can be given to the reader too.
        let may_mislead = self.format == Format::Csv && style.syntax.delimiter == ",";
        let writer = writer_for(style);
        let writer = if may_mislead { writer.for_width(style.mappings.len()) } else { writer };
        Ok(Box::new(DelimitedEncoder::new(writer, style.encoding, &style.mappings, source)))
    }

    fn header(&self, style: &TextStyle, out: &mut Vec<u8>) -> Result<(), String> {
        if !self.has_header {
            return Ok(());
        }
        let names = style.mappings.iter().map(|mapping| mapping.target.name());
        let written = writer_for(style).for_width(names.len()).header(names, out);
        written.map_err(|cause| format!("a column name cannot be written: {cause}"))
    }

    fn check_start(&self, text: &[u8], style: &TextStyle) -> Result<(), String> {
        let end = next_line_end(text, 0, &style.syntax).map_or(text.len(), |(end, _)| end);
        let cause = "as the first line, this would be read as naming the delimiter; write a header of \
                     other names above it";
        declared_delimiter(&text[..end], &style.syntax).map_or(Ok(()), |_| Err(cause.into()))
    }

    fn read_existing_header(&self, old: &mut TextInput<'_>) -> Result<Option<ExistingHeader>, Error> {
        let Header { first_record, line_end, .. } = Header::read(old, self.format, None)?;
        let width = Some(first_record.len()).filter(|&width| width > 0);
        // With no header, blank lines may be the rows of one column.
        let is_kept = width.is_some() || !self.has_header;
        let names = self.has_header.then_some(first_record);
        Ok(is_kept.then_some(ExistingHeader { line_end, names, width }))
    }

    fn whole_rows_len(&self, bytes: &[u8], syntax: &Syntax) -> usize {
        let (mut len, mut ends) = (0, Positions::default());
        while let Some(parsed) = parse_record(bytes, len, syntax, false, &mut ends) {
            len = parsed.next;
            ends.set_len(0);
        }
        len
    }
}

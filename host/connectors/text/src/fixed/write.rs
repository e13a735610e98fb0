//! A fixed-width file as a destination.

use std::path::Path;

use dtspump_core::connector::{Context, Destination, Encoder, Shape};
use dtspump_core::error::{Error, RowError, Side};
use dtspump_core::rows::{ColumnMapping, OutputRows, Scratch, Syntax};
use dtspump_plugin::Value;
use dtspump_runtime::convert::{is_number, write_text};
use dtspump_runtime::keys::{TO_LINE_END, TO_NULL, TO_WIDTHS};

use super::{has_header, read_header, split, widths_of};
use crate::common::{
    self, ExistingHeader, LineEncoder, LineWriter, TextFormat, TextInput, TextStyle, line_syntax,
    next_line_end,
};

/// Opens a fixed-width destination, which is standard output if `path` is `None`.
pub fn open_destination(
    path: Option<&Path>,
    context: &Context<'_>,
) -> Result<(Shape, Box<dyn Destination>), Error> {
    let options = &context.task.spec.destination.end.text;
    let format =
        Fixed { widths: widths_of(options, &context.task.destination)?, has_header: has_header(options) };
    common::open_destination(path, line_syntax(options), format, context)
}

struct Fixed {
    widths: Vec<usize>,
    has_header: bool,
}

impl Fixed {
    fn writer(&self, mappings: &[ColumnMapping], style: &TextStyle) -> FixedWriter {
        let mut style = style.clone();
        // Readers take LF, CRLF and CR alike, so with one of them a value may hold none.
        style.syntax.line_end.take_if(|end| ["\n", "\r\n", "\r"].contains(&end.as_str()));
        FixedWriter { columns: mappings.iter().cloned().zip(self.widths.iter().copied()).collect(), style }
    }
}

impl TextFormat for Fixed {
    fn encoder(
        &self,
        mappings: &[ColumnMapping],
        _: Option<&Syntax>,
        style: &TextStyle,
    ) -> Result<Box<dyn Encoder>, String> {
        if mappings.len() != self.widths.len() {
            let (widths, columns) = (self.widths.len(), mappings.len());
            return Err(format!(
                "{TO_WIDTHS} has {widths} numbers, but there are {columns} columns; give one for each"
            ));
        }
        Ok(Box::new(LineEncoder::new(self.writer(mappings, style), style)))
    }

    fn header(&self, mappings: &[ColumnMapping], style: &TextStyle, out: &mut Vec<u8>) -> Result<(), String> {
        if self.has_header {
            let (mut writer, start) = (self.writer(mappings, style), out.len());
            // A name is never read as NULL.
            writer.style.syntax.null.clear();
            for (mapping, width) in &writer.columns {
                let name = mapping.target.name();
                let written = writer.field(Value::Text(name), *width, out);
                written.map_err(|cause| format!("the name `{name}` cannot be written: {cause}"))?;
            }
            writer.check_line(start, out)?;
            out.extend_from_slice(style.syntax.written_line_end().as_bytes());
        }
        Ok(())
    }

    fn read_existing_header(&self, old: &mut TextInput<'_>) -> Result<Option<ExistingHeader>, Error> {
        let (end, _) = old.first_line_end()?.unwrap_or_default();
        split(old.header_text(end)?, &self.widths, drop).map_err(|cause| old.refuse(&cause))?;
        let line_end = old.line_end_at(end);
        let header = if self.has_header { read_header(old, &self.widths)? } else { None };
        let is_kept = header.is_some() || !(self.has_header || old.buffered().is_empty());
        Ok(is_kept.then_some(ExistingHeader { line_end, names: header, width: None }))
    }
}

struct FixedWriter {
    columns: Vec<(ColumnMapping, usize)>,
    style: TextStyle,
}

impl FixedWriter {
    /// Writes one field. Numbers stand at its right, and all else at its left.
    #[inline]
    fn field(&self, value: Value<'_>, width: usize, out: &mut Vec<u8>) -> Result<(), String> {
        let (start, null) = (out.len(), self.style.syntax.null.as_bytes());
        match value {
            Value::Null => out.extend_from_slice(null),
            _ => write_text(value, &self.style.spelling, out),
        }
        let text = &out[start..];
        if next_line_end(text, 0, &self.style.syntax).is_some() {
            return Err("it holds a line end, which a fixed-width field cannot; take that out".into());
        }
        let starts_character = |byte: &&u8| **byte & 0xC0 != 0x80;
        let length = text.iter().filter(starts_character).count();
        let padding = width.checked_sub(length).ok_or_else(|| {
            format!("it is {length} characters long, and its field has {width}; raise that in {TO_WIDTHS}")
        })?;
        if !matches!(value, Value::Null) {
            self.check_reads_back(text, padding)?;
        }
        out.resize(out.len() + padding, b' ');
        if is_number(value) {
            out[start..].rotate_right(padding);
        }
        Ok(())
    }

    /// Checks that a reader, which trims each field, gets `text` back. Blanks at its end are its padding, and text
    /// that needs no more padding has been laid out by whoever made it.
    #[inline]
    fn check_reads_back(&self, text: &[u8], padding: usize) -> Result<(), String> {
        let (kept, null) = (text.trim_ascii(), self.style.syntax.null.trim_ascii().as_bytes());
        if kept == null && !null.is_empty() {
            Err(format!("it would be read back as NULL; choose another {TO_NULL}"))
        } else if kept.is_empty() && !self.style.empty_may_be_null {
            Err(format!(
                "blank text would be read back as NULL; to write the two alike, set {TO_NULL} to \"\""
            ))
        } else if padding > 0 && text[kept.len()..].iter().any(|&byte| byte != b' ') {
            Err(
                "the white space round it would be read back as padding; take that off with the `trim` transform".into(),
            )
        } else {
            Ok(())
        }
    }

    /// Checks that no line end of several characters forms across two fields, or starts in the last one.
    #[inline]
    fn check_line(&self, start: usize, out: &mut Vec<u8>) -> Result<(), String> {
        let Some(line_end) = &self.style.syntax.line_end else { return Ok(()) };
        let end = out.len();
        out.extend_from_slice(line_end.as_bytes());
        let is_early = next_line_end(out, start, &self.style.syntax).is_some_and(|(found, _)| found < end);
        out.truncate(end);
        match is_early {
            true => Err(format!("its line would end early, at {line_end:?}; choose another {TO_LINE_END}")),
            false => Ok(()),
        }
    }
}

impl LineWriter for FixedWriter {
    fn write(
        &self,
        rows: OutputRows<'_>,
        row: usize,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) -> Result<(), RowError> {
        let start = out.len();
        for (mapping, width) in &self.columns {
            let value = rows.value(row, mapping, scratch)?;
            let has_comma = self.style.spelling.decimal == Some(',');
            let number = if has_comma { rows.with_comma(row, mapping, value) } else { None };
            self.field(number.as_deref().map_or(value, Value::Text), *width, out)
                .map_err(|cause| mapping.refuse(value, cause))?;
        }
        self.check_line(start, out).map_err(|cause| RowError::new(Side::Destination, cause))
    }
}

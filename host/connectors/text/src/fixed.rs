//! Fixed-width text: each field has a set number of characters.

use std::path::Path;

use dtspump_core::connector::{Context, DestinationResult, Encoder, Source, names};
use dtspump_core::error::{Error, RowError, Side};
use dtspump_core::rows::{Cells, ColumnMapping, OutputRows, RECORD_LIMIT, RowResult, Scratch, Syntax};
use dtspump_file::InputFile;
use dtspump_package::{Format, Located, Location, PackageError, TextOptions};
use dtspump_plugin::Value;
use dtspump_runtime::convert::{is_number, write_text};
use dtspump_runtime::keys::{TO_LINE_END, TO_NULL, TO_WIDTHS, WIDTHS};

use crate::common::{
    self, ExistingHeader, LineDecoder, LineEncoder, LineParser, LineWriter, TextFormat, TextInput, TextStyle,
    line_syntax, next_line_end,
};

fn widths_of(options: &TextOptions, place: &Located<Location>) -> Result<Vec<usize>, PackageError> {
    let Some(widths) = options.widths.as_ref().filter(|widths| !widths.is_empty()) else {
        let help = "give the characters in each field, such as [8, 30, 10]";
        return Err(place.error(format!("a fixed-width file needs {WIDTHS}")).help(help));
    };
    if widths.iter().map(|width| u64::from(width.get())).sum::<u64>() > RECORD_LIMIT as u64 {
        let message = format!("these add up to more than the limit of {} MiB", RECORD_LIMIT >> 20);
        return Err(widths.error(message));
    }
    Ok(widths.iter().map(|width| width.get() as usize).collect())
}

fn has_header(options: &TextOptions) -> bool {
    options.header.as_deref() == Some(&true)
}

/// Gives `take` each field of `line`, trimmed. A short line ends in blank fields, and a long one is an error.
#[inline(always)]
fn split<'a>(line: &'a str, widths: &[usize], mut take: impl FnMut(&'a str)) -> Result<(), String> {
    let (mut rest, is_ascii) = (line, line.is_ascii());
    for &width in widths {
        let len = match is_ascii {
            true => width.min(rest.len()),
            false => rest.char_indices().nth(width).map_or(rest.len(), |(at, _)| at),
        };
        let (field, after) = rest.split_at(len);
        take(field.trim_ascii());
        rest = after;
    }
    if rest.trim_ascii().is_empty() {
        return Ok(());
    }
    let (found, total) = (line.trim_ascii_end().chars().count(), widths.iter().sum::<usize>());
    let help = "mend the line, or add a width for the rest";
    Err(format!("the line has {found} characters, and {WIDTHS} add up to {total}; {help}"))
}

/// Reads the next line that is not blank as a header. `None` if there is none.
fn read_header(input: &mut TextInput<'_>, widths: &[usize]) -> Result<Option<Vec<String>>, Error> {
    let Some((end, next)) = input.first_filled_line()? else { return Ok(None) };
    let mut names = Vec::new();
    split(input.header_text(end)?, widths, |name| names.push(name.to_owned()))
        .map_err(|cause| input.refuse(&cause))?;
    input.consume_header(next);
    Ok(Some(names))
}

pub fn open_source(file: &InputFile, context: &Context<'_>) -> Result<Source, Error> {
    let spec = &*context.task.spec.source;
    let widths = widths_of(&spec.end.text, &context.task.source)?;
    let mut input = TextInput::of_source(file, line_syntax(&spec.end.text), context)?;
    input.skip_lines(spec.skip.as_deref().copied().unwrap_or(0))?;
    let header = if has_header(&spec.end.text) { read_header(&mut input, &widths)? } else { None };
    let found = header.unwrap_or_else(|| (0..widths.len()).map(names::numbered).collect());
    let names = names::of_source(&found, &file.name, context)?;

    let parser =
        FixedParser { total: widths.iter().sum(), widths, null: input.syntax.null.trim_ascii().to_owned() };
    let decoder = Box::new(LineDecoder::new(parser, names.len(), &input));
    Ok(input.into_source(Format::Fixed, &names, decoder, context))
}

struct FixedParser {
    widths: Vec<usize>,
    total: usize,
    null: String,
}

impl LineParser for FixedParser {
    type Scratch = ();

    /// Whether a line is no row. Blanks that fill every field are a row of NULLs.
    fn is_blank(&self, line: &[u8]) -> bool {
        line.len() != self.total && line.trim_ascii().is_empty()
    }

    fn parse(&self, line: &str, (): &mut (), cells: &mut Cells) -> RowResult {
        let push = |field: &str| {
            cells.push(if field.is_empty() || field == self.null { Value::Null } else { Value::Text(field) });
        };
        split(line, &self.widths, push).map_err(|cause| RowError::new(Side::Source, cause))
    }
}

/// Opens a fixed-width destination, which is standard output if `path` is `None`.
pub fn open_destination(path: Option<&Path>, context: &Context<'_>) -> DestinationResult {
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
    fn writer(&self, style: &TextStyle) -> FixedWriter {
        let mut style = style.clone();
        // Readers take LF, CRLF and CR alike, so with one of them a value may hold none.
        style.syntax.line_end.take_if(|end| ["\n", "\r\n", "\r"].contains(&end.as_str()));
        let columns = style.mappings.iter().cloned().zip(self.widths.iter().copied()).collect();
        FixedWriter { columns, style }
    }
}

impl TextFormat for Fixed {
    fn encoder(&self, style: &TextStyle, _: Option<&Syntax>) -> Result<Box<dyn Encoder>, String> {
        let (widths, columns) = (self.widths.len(), style.mappings.len());
        if widths != columns {
            let cause = format!("{TO_WIDTHS} has {widths} numbers, but there are {columns} columns");
            return Err(format!("{cause}; give one for each"));
        }
        Ok(Box::new(LineEncoder::new(self.writer(style), style)))
    }

    fn header(&self, style: &TextStyle, out: &mut Vec<u8>) -> Result<(), String> {
        if self.has_header {
            let (mut writer, start) = (self.writer(style), out.len());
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
            let help = format!("to write the two alike, set {TO_NULL} to \"\"");
            Err(format!("blank text would be read back as NULL; {help}"))
        } else if padding > 0 && text[kept.len()..].iter().any(|&byte| byte != b' ') {
            let help = "take that off with the `trim` transform";
            Err(format!("the white space round it would be read back as padding; {help}"))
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
    fn write(&self, rows: OutputRows<'_>, row: usize, scratch: &mut Scratch, out: &mut Vec<u8>) -> RowResult {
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

//! JSON Lines as a destination.

use std::path::Path;

use dtspump_core::connector::{Context, DestinationResult, Encoder};
use dtspump_core::error::Error;
use dtspump_core::nested::scan::{check, next_special};
use dtspump_core::nested::{is_bare, write_json};
use dtspump_core::rows::{ColumnMapping, ColumnOrigin, Content, OutputRows, RowResult, Scratch, Syntax};
use dtspump_plugin::Value;
use dtspump_runtime::convert::{Spelling, write_text};

use crate::common::{
    self, ExistingHeader, LineEncoder, LineWriter, TextFormat, TextInput, TextStyle, line_syntax,
};

/// Opens a JSON Lines destination, which is standard output if `path` is `None`.
pub fn open_destination(path: Option<&Path>, context: &Context<'_>) -> DestinationResult {
    let options = &context.task.spec.destination.end.text;
    if let Some(line_end) = options.line_end.as_ref().filter(|it| !matches!(&****it, "\n" | "\r\n")) {
        return Err(line_end.error("JSON Lines end with \"lf\" or \"crlf\"").into());
    }
    common::open_destination(path, line_syntax(options), JsonLines, context)
}

struct JsonLines;

impl TextFormat for JsonLines {
    fn read_existing_header(&self, old: &mut TextInput<'_>) -> Result<Option<ExistingHeader>, Error> {
        let Some((end, _)) = old.first_filled_line()? else { return Ok(None) };
        let line = old.header_text(end)?;
        check(line).map_err(|malformed| old.refuse(&malformed.explain(line)))?;
        Ok(Some(ExistingHeader { line_end: old.line_end_at(end), names: None, width: None }))
    }

    fn encoder(&self, style: &TextStyle, _: Option<&Syntax>) -> Result<Box<dyn Encoder>, String> {
        let member = |(index, mapping): (usize, &ColumnMapping)| {
            let mut prefix = vec![if index == 0 { b'{' } else { b',' }];
            write_string(mapping.target.name(), &mut prefix);
            prefix.push(b':');
            // What a transform passes on from JSON Lines no longer has its kind with it.
            let may_be_json = match mapping.target.content() {
                Content::JsonMember(_) => matches!(mapping.origin, ColumnOrigin::Transform(_)),
                content => !content.is_plain(),
            };
            (prefix, mapping.clone(), may_be_json)
        };
        let members = style.mappings.iter().enumerate().map(member).collect();
        Ok(Box::new(LineEncoder::new(JsonWriter { members, spelling: style.spelling.clone() }, style)))
    }
}

struct JsonWriter {
    /// Each column, with all that stands before its value, and whether its text may be more than a string.
    members: Vec<(Vec<u8>, ColumnMapping, bool)>,
    spelling: Spelling,
}

impl LineWriter for JsonWriter {
    fn write(&self, rows: OutputRows<'_>, row: usize, scratch: &mut Scratch, out: &mut Vec<u8>) -> RowResult {
        for (prefix, mapping, may_be_json) in &self.members {
            out.extend_from_slice(prefix);
            match rows.value(row, mapping, scratch)? {
                Value::Text(text) if *may_be_json => write_content(text, mapping, rows, row, out)?,
                // A JSON source's numbers and nested values stay such, unless `types` asks for text.
                Value::Text(text) if mapping.conversion.is_none() && rows.is_json(row, mapping.origin) => {
                    out.extend_from_slice(text.as_bytes());
                }
                Value::Text(text) => write_string(text, out),
                Value::Null => out.extend_from_slice(b"null"),
                value @ (Value::Float64(_) | Value::Decimal(_)) => {
                    let start = out.len();
                    self.write_other(value, out);
                    // JSON has one type for all numbers, so a `6` among fractions need not become `6.0`.
                    if let Some((bytes, typed)) = rows.text_span(row, mapping.origin)
                        && let Some([b'.', ..]) = out[start..].strip_prefix(&bytes[typed.clone()])
                    {
                        out.truncate(start + typed.len());
                    }
                }
                value => self.write_other(value, out),
            }
        }
        out.push(b'}');
        Ok(())
    }
}

impl JsonWriter {
    fn write_other(&self, value: Value<'_>, out: &mut Vec<u8>) {
        if is_bare(value) {
            return write_text(value, &self.spelling, out);
        }
        let start = out.len();
        out.push(b'"');
        write_text(value, &self.spelling, out);
        if next_special(out, start + 1) == out.len() {
            return out.push(b'"');
        }
        // A `date_format` may hold anything.
        let text = out.split_off(start);
        write_string(&String::from_utf8_lossy(&text[1..]), out);
    }
}

#[inline(never)]
fn write_content(
    text: &str,
    mapping: &ColumnMapping,
    rows: OutputRows<'_>,
    row: usize,
    out: &mut Vec<u8>,
) -> RowResult {
    // A number that `mid` happens to leave whole is text, like the rest of its column.
    let may_be_bare = mapping.is_passed_on || text.starts_with(['[', '{']);
    let content = match mapping.target.content() {
        &Content::JsonMember(cell) if may_be_bare && rows.is_bare_json(row, cell, text) => &Content::Json,
        content => content,
    };
    write_json(text, content, out).map_err(|cause| mapping.refuse_content(text.into(), &cause))
}

#[inline(always)]
fn write_string(text: &str, out: &mut Vec<u8>) {
    if next_special(text.as_bytes(), 0) < text.len() {
        return serde_json::to_writer(out, text).expect("writing to memory does not fail");
    }
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

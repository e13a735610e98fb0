//! Writes rows as the XML of a sheet. A value that a cell could not give back unchanged goes as text.

use std::io::Write;

use dtspump_core::connector::Encoder;
use dtspump_core::error::RowError;
use dtspump_core::rows::{ColumnMapping, Content, Encoded, OutputRows, Scratch, decimal_of};
use dtspump_plugin::{Decimal, Value};
use dtspump_runtime::convert::{Spelling, write_text};

use super::cell::{EXACT_BELOW, serial_of_moment, serial_of_time};
use super::letters;
use super::parts::{CellFormat, MOST_DECIMALS};
use super::xlsx::unit_at_start;

/// The byte that stands for a row's number, which is known only when the row is written. XML has no such byte.
pub const ROW_NUMBER: u8 = 0;

const ROW_START: &[u8] = b"<row r=\"\0\">";
const ROW_END: &[u8] = b"</row>";

/// The most text that a cell holds, in UTF-16 units.
const TEXT_LIMIT: usize = 32_767;

/// The General format shows a number of this size or more with an exponent.
const GENERAL_BELOW: u64 = 100_000_000_000;

#[derive(Debug, thiserror::Error)]
#[error("it is {0} characters long, and a cell holds {TEXT_LIMIT}; shorten it, or write another format")]
pub struct TooLong(usize);

pub struct SheetEncoder {
    /// Each column's mapping, with the start of its cells' tags.
    mappings: Vec<(ColumnMapping, String)>,
}

impl SheetEncoder {
    pub fn new(mappings: &[ColumnMapping]) -> Self {
        let with_start = |(index, mapping): (usize, &ColumnMapping)| {
            (mapping.clone(), format!("<c r=\"{}\0\"", letters(index)))
        };
        Self { mappings: mappings.iter().enumerate().map(with_start).collect() }
    }

    pub fn header(&self, out: &mut Vec<u8>) -> Result<(), TooLong> {
        out.extend_from_slice(ROW_START);
        for (mapping, start) in &self.mappings {
            out.extend_from_slice(start.as_bytes());
            text_cell(mapping.target.name(), CellFormat::Header, out)?;
        }
        out.extend_from_slice(ROW_END);
        Ok(())
    }
}

impl Encoder for SheetEncoder {
    fn encode(&self, rows: OutputRows<'_>, first: usize, out: &mut Encoded) -> Result<(), (usize, RowError)> {
        let (mut scratch, mut buffer) = (Scratch::default(), Vec::new());
        for row in first..rows.output.sources.len() {
            out.bytes.extend_from_slice(ROW_START);
            for (mapping, start) in &self.mappings {
                let mut value = rows.value(row, mapping, &mut scratch).map_err(|error| (row, error))?;
                if let (Content::Number(_), Value::Text(text)) = (mapping.target.content(), value) {
                    value = decimal_of(text).unwrap_or(value);
                }
                if !matches!(value, Value::Null) {
                    out.bytes.extend_from_slice(start.as_bytes());
                    cell(value, &mut buffer, &mut out.bytes)
                        .map_err(|cause| (row, mapping.refuse(value, cause)))?;
                }
            }
            out.bytes.extend_from_slice(ROW_END);
            out.ends.push(out.bytes.len());
        }
        Ok(())
    }
}

/// Writes all of a cell after its address.
fn cell(value: Value<'_>, buffer: &mut Vec<u8>, out: &mut Vec<u8>) -> Result<(), TooLong> {
    let spelling = Spelling::default();
    match value {
        Value::Text(text) => {
            // The format keeps it text if someone edits the cell.
            let format =
                if text.starts_with(['=', '+', '-', '@']) { CellFormat::Quoted } else { CellFormat::General };
            return text_cell(text, format, out);
        }
        Value::Bool(flag) => {
            out.extend_from_slice(if flag { b" t=\"b\"><v>1</v></c>" } else { b" t=\"b\"><v>0</v></c>" });
        }
        _ if let Some((number, format)) = as_number(value) => {
            write_format(format, out);
            out.extend_from_slice(b"><v>");
            write_text(number, &spelling, out);
            out.extend_from_slice(b"</v></c>");
        }
        _ => {
            buffer.clear();
            write_text(value, &spelling, buffer);
            return text_cell(&String::from_utf8_lossy(buffer), CellFormat::General, out);
        }
    }
    Ok(())
}

/// The number that stands for a value in a cell, if one does.
fn as_number(value: Value<'_>) -> Option<(Value<'_>, CellFormat)> {
    let whole = |size| match size {
        ..GENERAL_BELOW => Some(CellFormat::General),
        GENERAL_BELOW..EXACT_BELOW => Some(CellFormat::Decimals(0)),
        _ => None,
    };
    let serial = |serial: Option<f64>, format| Some((Value::Float64(serial?), format));
    let format = match value {
        Value::Int(number) => whole(number.unsigned_abs())?,
        Value::UInt(number) => whole(number)?,
        Value::Float32(number) if number.is_finite() => CellFormat::General,
        Value::Float64(number) if number.is_normal() || number == 0.0 => CellFormat::General,
        Value::Decimal(Decimal { units, scale }) => {
            // Zeros at the end of the fraction take no room.
            let (mut digits, mut places) = (units.unsigned_abs(), scale);
            while digits >= u128::from(EXACT_BELOW) && places > 0 && digits.is_multiple_of(10) {
                (digits, places) = (digits / 10, places - 1);
            }
            let format =
                if scale <= MOST_DECIMALS { CellFormat::Decimals(scale) } else { CellFormat::General };
            (digits < u128::from(EXACT_BELOW)).then_some(format)?
        }
        Value::Date(date) => {
            return Some((Value::Int(serial_of_moment(date.into())? as i64), CellFormat::Date));
        }
        Value::Time(time) => {
            return serial(serial_of_time(time), CellFormat::Time { has_millis: time.millisecond() > 0 });
        }
        Value::Timestamp(it) => {
            return serial(serial_of_moment(it), CellFormat::Timestamp { has_millis: it.millisecond() > 0 });
        }
        _ => return None,
    };
    Some((value, format))
}

fn write_format(format: CellFormat, out: &mut Vec<u8>) {
    if format != CellFormat::General {
        out.extend_from_slice(b" s=\"");
        out.extend_from_slice(itoa::Buffer::new().format(format.index()).as_bytes());
        out.push(b'"');
    }
}

fn text_cell(text: &str, format: CellFormat, out: &mut Vec<u8>) -> Result<(), TooLong> {
    if text.len() > TEXT_LIMIT
        && let len = text.encode_utf16().count()
        && len > TEXT_LIMIT
    {
        return Err(TooLong(len));
    }
    write_format(format, out);
    out.extend_from_slice(b" t=\"inlineStr\"><is><t");
    if text.trim_ascii().len() < text.len() || text.contains('\n') {
        out.extend_from_slice(b" xml:space=\"preserve\"");
    }
    out.push(b'>');
    escape(text, out);
    out.extend_from_slice(b"</t></is></c>");
    Ok(())
}

fn escape(text: &str, out: &mut Vec<u8>) {
    // 0xEF starts U+FFFE and U+FFFF.
    if !text.bytes().any(|byte| matches!(byte, ..b' ' | b'&' | b'<' | b'>' | b'_' | 0xEF)) {
        return out.extend_from_slice(text.as_bytes());
    }
    for (at, character) in text.char_indices() {
        match character {
            '&' => out.extend_from_slice(b"&amp;"),
            '<' => out.extend_from_slice(b"&lt;"),
            '>' => out.extend_from_slice(b"&gt;"),
            '\r' => out.extend_from_slice(b"&#13;"),
            '\t' | '\n' => out.push(character as u8),
            // Also where the next character's own escape would supply the closing underscore.
            '_' if unit_at_start(&text[at..]).is_some()
                && text[at + 6..].starts_with(|next| next == '_' || is_illegal_in_xml(next)) =>
            {
                out.extend_from_slice(b"_x005F_");
            }
            _ if is_illegal_in_xml(character) => {
                write!(out, "_x{:04X}_", character as u32).expect("a Vec takes any bytes")
            }
            _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

/// Whether XML has no way to hold the character.
fn is_illegal_in_xml(character: char) -> bool {
    matches!(character, ..' ' | '\u{FFFE}' | '\u{FFFF}') && !matches!(character, '\t' | '\n' | '\r')
}

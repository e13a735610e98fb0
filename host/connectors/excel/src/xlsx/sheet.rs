//! Reads the cells of one sheet.

use std::io;

use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};
use jiff::civil::Date;
use quick_xml::events::{BytesStart, Event};

use super::Lookups;
use super::strings::SharedStrings;
use super::xml::{Part, damaged, name_of, unescape};
use crate::cell::{Cell, CellError, Epoch, NumberFormat};
use crate::spool::SpoolWriter;
use crate::{COLUMN_LIMIT, ROW_LIMIT, letters};

/// A cell's type, as its attribute `t` gives it.
#[derive(Clone, Copy, Default, PartialEq)]
enum CellType {
    #[default]
    Number,
    Shared,
    Text,
    Bool,
    Error,
    IsoDate,
}

/// The attributes of a row or a cell. Rows and columns count from 1 here.
#[derive(Default)]
struct Attributes {
    row: Option<u32>,
    column: Option<u32>,
    cell_type: CellType,
    style: usize,
}

impl Attributes {
    #[inline]
    fn of(element: &BytesStart<'_>) -> io::Result<Self> {
        let mut attributes = Self::default();
        for attribute in element.attributes().with_checks(false) {
            let attribute = attribute.map_err(damaged)?;
            if let [key] = attribute.key.into_inner().as_bytes() {
                attributes.set(*key, attribute.value.as_bytes());
            }
        }
        Ok(attributes)
    }

    #[inline(always)]
    fn set(&mut self, key: u8, value: &[u8]) {
        match key {
            b'r' => {
                let (letters, digits) =
                    value.split_at(value.iter().take_while(|it| it.is_ascii_alphabetic()).count());
                let add =
                    |high: u32, letter: &u8| high.saturating_mul(26).saturating_add(u32::from(letter & 31));
                self.column = (!letters.is_empty()).then(|| letters.iter().fold(0, add));
                self.row = (!digits.is_empty()).then(|| number_in(digits));
            }
            b's' => self.style = number_in(value) as usize,
            b't' => {
                self.cell_type = match value {
                    b"n" | b"" => CellType::Number,
                    b"s" => CellType::Shared,
                    b"b" => CellType::Bool,
                    b"e" => CellType::Error,
                    b"d" => CellType::IsoDate,
                    _ => CellType::Text,
                }
            }
            _ => {}
        }
    }
}

/// Parses digits. It gives `u32::MAX`, which is past every limit, if they are no number or too large.
#[inline(always)]
fn number_in(digits: &[u8]) -> u32 {
    let add = |high: u32, &digit: &u8| high.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?);
    digits.iter().try_fold(0, add).unwrap_or(u32::MAX)
}

/// Reads a cell such as `<c r="B7" t="s"><v>12</v></c>`, as nearly all are, without the XML parser.
///
/// Gives its value and the bytes after it.
#[inline(always)]
fn plain_cell(bytes: &[u8]) -> Option<(Attributes, &str, &[u8])> {
    let until =
        |bytes: &[u8], stop: u8| bytes.iter().position(|&byte| byte == stop || matches!(byte, b'&' | b'\r'));
    let (mut attributes, mut rest) = (Attributes::default(), bytes.strip_prefix(b"<c")?);
    while let [b' ', key, b'=', b'"', after @ ..] = rest {
        let (value, after) = after.split_at(until(after, b'"')?);
        attributes.set(*key, value);
        rest = after.strip_prefix(b"\"")?;
    }
    let rest = rest.strip_prefix(b"><v>")?;
    let (value, rest) = rest.split_at(until(rest, b'<')?);
    Some((attributes, str::from_utf8(value).ok()?, rest.strip_prefix(b"</v></c>")?))
}

/// The parts of the cell that is being read.
#[derive(Default)]
struct CellContent {
    value: String,
    has_value: bool,
    is_inline: bool,
    has_formula: bool,
    formula: String,
}

impl CellContent {
    fn clear(&mut self) {
        self.value.clear();
        self.formula.clear();
        (self.has_value, self.is_inline, self.has_formula) = (false, false, false);
    }
}

pub struct SheetReader<'a> {
    part: Part<'a>,
    strings: &'a mut SharedStrings,
    styles: &'a [NumberFormat],
    epoch: Epoch,
    content: CellContent,
    scratch: String,
    /// The row and column of the last cell, and of the last that held anything.
    position: (u32, u32),
    last_filled: (u32, u32),
}

impl<'a> SheetReader<'a> {
    pub fn new(part: Part<'a>, (strings, styles): &'a mut Lookups, epoch: Epoch) -> Self {
        let (content, scratch) = (CellContent::default(), String::new());
        Self { part, strings, styles, epoch, content, scratch, position: (0, 0), last_filled: (0, 0) }
    }

    /// Reads the sheet into `spool`. `check` is asked at each row whether to go on.
    pub fn read(mut self, spool: &mut SpoolWriter, check: impl Fn() -> io::Result<()>) -> io::Result<()> {
        loop {
            let (element, has_content) = match self.part.next()? {
                Event::Start(element) => (element, true),
                Event::Empty(element) => (element, false),
                Event::Eof => return Ok(()),
                _ => continue,
            };
            match name_of(&element) {
                "c" => {
                    let attributes = Attributes::of(&element)?;
                    self.content.clear();
                    if has_content {
                        self.read_content()?;
                    }
                    self.add_cell(&attributes, spool)?;
                }
                "row" => {
                    self.position =
                        (Attributes::of(&element)?.row.unwrap_or(self.position.0.saturating_add(1)), 0);
                    check()?;
                }
                _ => continue,
            }
            while let Some((attributes, value, rest)) = plain_cell(self.part.ahead()) {
                self.content.clear();
                self.content.has_value = true;
                self.content.value.push_str(value);
                self.part.pass(self.part.ahead().len() - rest.len());
                self.add_cell(&attributes, spool)?;
            }
        }
    }

    fn add_cell(&mut self, attributes: &Attributes, spool: &mut SpoolWriter) -> io::Result<()> {
        let row = attributes.row.unwrap_or(self.position.0);
        let column = attributes.column.unwrap_or(self.position.1.saturating_add(1));
        if !(1..=ROW_LIMIT).contains(&row) || column as usize > COLUMN_LIMIT {
            let limits = format!("the {ROW_LIMIT} rows and {COLUMN_LIMIT} columns of a sheet");
            return Err(io::Error::other(format!("it has a cell outside {limits}")));
        }
        self.position = (row, column);
        let (index, is_in_order) = (column as usize - 1, self.last_filled < self.position);
        let at_cell = |cause| io::Error::other(format!("cell {}{row}: {cause}", letters(index)));
        let Some(cell) = self.cell(attributes).map_err(at_cell)? else { return Ok(()) };
        if !is_in_order {
            return Err(at_cell(damaged("the cells are out of order")));
        }
        spool.push(row, index, cell)?;
        self.last_filled = self.position;
        Ok(())
    }

    fn read_content(&mut self) -> io::Result<()> {
        let Self { part, content, .. } = self;
        loop {
            match part.next()? {
                Event::Start(element) => match name_of(&element) {
                    "v" if !content.is_inline => {
                        content.has_value = true;
                        part.text(&mut content.value)?;
                    }
                    "is" => {
                        (content.has_value, content.is_inline) = (true, true);
                        content.value.clear();
                        part.rich_text(&mut content.value)?;
                    }
                    "f" => {
                        content.has_formula = true;
                        content.formula.push('=');
                        part.text(&mut content.formula)?;
                    }
                    _ => {}
                },
                Event::Empty(element) => {
                    content.has_formula |= name_of(&element) == "f";
                    content.has_value |= name_of(&element) == "v";
                }
                Event::End(element) if element.local_name().into_inner() == "c" => return Ok(()),
                Event::Eof => return Err(damaged("a cell does not end")),
                _ => {}
            }
        }
    }

    fn cell(&mut self, attributes: &Attributes) -> io::Result<Option<Cell<'_>>> {
        let content = &mut self.content;
        if content.is_inline {
            return Ok(Some(Cell::Text(&content.value)));
        } else if attributes.cell_type == CellType::Text && content.has_value {
            unescape(&mut content.value, 0);
            // `=IF(x, y, "")` is how a formula gives no value.
            return Ok((!content.value.is_empty()).then_some(Cell::Text(&content.value)));
        }
        let value = content.value.trim_ascii();
        let style = self.styles.get(attributes.style).copied().unwrap_or_default();
        Ok(Some(match attributes.cell_type {
            _ if value.is_empty() && content.has_formula => {
                Cell::Invalid(CellError::NotCalculated, &content.formula)
            }
            _ if value.is_empty() => return Ok(None),
            CellType::Shared => Cell::Text(self.strings.get(value.parse().map_err(damaged)?)?),
            CellType::Bool => Cell::Bool(!matches!(value, "0" | "false")),
            CellType::Error => Cell::Invalid(CellError::Error, value),
            CellType::IsoDate => iso_date(value),
            CellType::Number
                if style == NumberFormat::Number
                    && let Ok(number) = value.parse() =>
            {
                Cell::Int(number)
            }
            // Other programs write whole numbers with more digits than a float keeps.
            CellType::Number if value.len() > 18 && value.bytes().skip(1).all(|it| it.is_ascii_digit()) => {
                Cell::Text(value)
            }
            CellType::Number if let Ok(number) = fast_float2::parse(value) => {
                style.apply(number, self.epoch, &mut self.scratch)
            }
            CellType::Number | CellType::Text => Cell::Text(value),
        }))
    }
}

/// The cell for ISO 8601 text. Text that is no plain date or time, or is finer than a millisecond, stays text.
fn iso_date(text: &str) -> Cell<'_> {
    let is_in_millis = |nanos: i32| nanos % 1_000_000 == 0;
    let read_as = |kind| match convert(Value::Text(text), kind, &Rules::default(), &mut Vec::new()) {
        Ok(Value::Date(date)) => Some(Cell::Date(date.into())),
        Ok(Value::Timestamp(it)) if is_in_millis(it.subsec_nanosecond()) => Some(Cell::Timestamp(it)),
        Ok(Value::Time(it)) if is_in_millis(it.subsec_nanosecond()) => {
            Some(Cell::Time(Date::ZERO.to_datetime(it)))
        }
        _ => None,
    };
    let cell = [DataType::Date, DataType::Timestamp, DataType::Time].into_iter().find_map(read_as);
    cell.unwrap_or(Cell::Text(text))
}

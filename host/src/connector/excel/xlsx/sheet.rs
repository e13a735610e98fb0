//! Reads the cells of one sheet.

use std::io;

use dtspump_plugin::{DataType, Value};
use jiff::civil::Date;
use quick_xml::events::{BytesStart, Event};

use super::strings::SharedStrings;
use super::xml::{Part, damaged, name_of, unescape};
use crate::connector::excel::cell::{Cell, Flaw, Style};
use crate::connector::excel::dates::Epoch;
use crate::connector::excel::spool::SpoolWriter;
use crate::connector::excel::{COLUMN_LIMIT, ROW_LIMIT, letters};
use crate::convert::{Rules, convert};

/// A cell's `t`.
#[derive(Clone, Copy, Default, PartialEq)]
enum Stored {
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
struct Head {
    row: Option<u32>,
    column: Option<u32>,
    stored: Stored,
    style: usize,
}

impl Head {
    #[inline]
    fn of(element: &BytesStart<'_>) -> io::Result<Self> {
        let mut head = Self::default();
        for attribute in element.attributes().with_checks(false) {
            let attribute = attribute.map_err(damaged)?;
            let value = &*attribute.value;
            match attribute.key.into_inner() {
                "r" => {
                    let (letters, digits) =
                        value.split_at(value.bytes().take_while(u8::is_ascii_alphabetic).count());
                    let add = |high: u32, letter: u8| {
                        high.saturating_mul(26).saturating_add(u32::from(letter & 31))
                    };
                    head.column = (!letters.is_empty()).then(|| letters.bytes().fold(0, add));
                    head.row = (!digits.is_empty()).then(|| digits.parse().unwrap_or(u32::MAX));
                }
                "s" => head.style = value.parse().unwrap_or(0),
                "t" => {
                    head.stored = match value {
                        "n" | "" => Stored::Number,
                        "s" => Stored::Shared,
                        "b" => Stored::Bool,
                        "e" => Stored::Error,
                        "d" => Stored::IsoDate,
                        _ => Stored::Text,
                    }
                }
                _ => {}
            }
        }
        Ok(head)
    }
}

/// The parts of the cell in hand.
#[derive(Default)]
struct Content {
    value: String,
    has_value: bool,
    is_inline: bool,
    has_formula: bool,
    formula: String,
}

pub struct SheetReader<'a> {
    part: Part<'a>,
    strings: &'a mut SharedStrings,
    styles: &'a [Style],
    epoch: Epoch,
    content: Content,
    scratch: String,
}

impl<'a> SheetReader<'a> {
    pub fn new(part: Part<'a>, strings: &'a mut SharedStrings, styles: &'a [Style], epoch: Epoch) -> Self {
        Self { part, strings, styles, epoch, content: Content::default(), scratch: String::new() }
    }

    /// `check` is asked at each row whether to go on.
    pub fn read(mut self, spool: &mut SpoolWriter, check: impl Fn() -> io::Result<()>) -> io::Result<()> {
        let (mut row, mut column, mut last_filled) = (0_u32, 0_u32, (0, 0));
        loop {
            let (element, has_content) = match self.part.next()? {
                Event::Start(element) => (element, true),
                Event::Empty(element) => (element, false),
                Event::Eof => return Ok(()),
                _ => continue,
            };
            let head = match name_of(&element) {
                "c" => Head::of(&element)?,
                "row" => {
                    (row, column) = (Head::of(&element)?.row.unwrap_or(row.saturating_add(1)), 0);
                    check()?;
                    continue;
                }
                _ => continue,
            };
            (row, column) = (head.row.unwrap_or(row), head.column.unwrap_or(column.saturating_add(1)));
            if !(1..=ROW_LIMIT).contains(&row) || column as usize > COLUMN_LIMIT {
                return Err(io::Error::other(format!(
                    "it has a cell outside the {ROW_LIMIT} rows and {COLUMN_LIMIT} columns of a sheet"
                )));
            }
            if !has_content {
                continue;
            }
            self.read_content()?;
            let index = column as usize - 1;
            let at_cell = |cause| io::Error::other(format!("cell {}{row}: {cause}", letters(index)));
            let Some(cell) = self.cell(&head).map_err(at_cell)? else { continue };
            if std::mem::replace(&mut last_filled, (row, column)) >= (row, column) {
                return Err(at_cell(damaged("the cells are out of order")));
            }
            spool.push(row, index, cell)?;
        }
    }

    fn read_content(&mut self) -> io::Result<()> {
        let Self { part, content, .. } = self;
        content.value.clear();
        content.formula.clear();
        (content.has_value, content.is_inline, content.has_formula) = (false, false, false);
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

    fn cell(&mut self, head: &Head) -> io::Result<Option<Cell<'_>>> {
        let content = &mut self.content;
        if content.is_inline {
            return Ok(Some(Cell::Text(&content.value)));
        } else if head.stored == Stored::Text && content.has_value {
            unescape(&mut content.value, 0);
            // `=IF(x, y, "")` is how a formula gives no value.
            return Ok((!content.value.is_empty()).then_some(Cell::Text(&content.value)));
        }
        let value = content.value.trim_ascii();
        let style = self.styles.get(head.style).copied().unwrap_or_default();
        Ok(Some(match head.stored {
            _ if value.is_empty() && content.has_formula => {
                Cell::Flawed(Flaw::NotCalculated, &content.formula)
            }
            _ if value.is_empty() => return Ok(None),
            Stored::Shared => Cell::Text(self.strings.get(value.parse().map_err(damaged)?)?),
            Stored::Bool => Cell::Bool(!matches!(value, "0" | "false")),
            Stored::Error => Cell::Flawed(Flaw::Error, value),
            Stored::IsoDate => iso_date(value),
            Stored::Number
                if style == Style::Number
                    && let Ok(number) = value.parse() =>
            {
                Cell::Int(number)
            }
            // Other programs write whole numbers with more digits than a float keeps.
            Stored::Number if value.len() > 18 && value.bytes().skip(1).all(|it| it.is_ascii_digit()) => {
                Cell::Text(value)
            }
            Stored::Number if let Ok(number) = fast_float2::parse(value) => {
                style.apply(number, self.epoch, &mut self.scratch)
            }
            Stored::Number | Stored::Text => Cell::Text(value),
        }))
    }
}

/// Text that is no plain date or time, or is finer than a millisecond, stays text.
fn iso_date(text: &str) -> Cell<'_> {
    let cell =
        [DataType::Date, DataType::Timestamp, DataType::Time].into_iter().find_map(
            |data_type| match convert(Value::Text(text), data_type, &Rules::default(), &mut Vec::new())
                .ok()?
            {
                Value::Date(date) => Some(Cell::Date(date.into())),
                Value::Timestamp(it) if it.subsec_nanosecond() % 1_000_000 == 0 => Some(Cell::Timestamp(it)),
                Value::Time(it) if it.subsec_nanosecond() % 1_000_000 == 0 => {
                    Some(Cell::Time(Date::ZERO.to_datetime(it)))
                }
                _ => None,
            },
        );
    cell.unwrap_or(Cell::Text(text))
}

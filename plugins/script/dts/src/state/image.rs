//! Script values as bytes, and those bytes read as a graph.
//!
//! Each root is a name and a value, and is followed by the nodes that it is the first to reach. A node is an
//! object or an array: its kind, then its keys and values.

use std::rc::Rc;

use dtspump_automation::{Date, Decimal, Error, Result, Text, Variant};
use foldhash::HashMap;

use super::{cannot_restore, digest};

/// Text is stored as UTF-8 with this after it, so that the host can see a secret in it. UTF-8 never has 0xFF.
const END_OF_TEXT: [u8; 2] = [b'\n', 0xFF];

macro_rules! tags {
    ($($name:ident)*) => {
        #[derive(Clone, Copy)]
        enum Tag { $($name),* }
        const TAGS: &[Tag] = &[$(Tag::$name),*];
    };
}

tags! {
    Node Empty Null Nothing Boolean Byte Integer Long LongLong Single Double Currency Decimal Error Bytes
    Text ScriptDate RawText Serial Day Clock Stamp Zoned
}

#[derive(Default)]
pub struct ImageWriter {
    pub bytes: Vec<u8>,
}

impl ImageWriter {
    /// Writes a number, seven bits to a byte, the lowest first.
    pub fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    pub fn text(&mut self, text: &str) {
        self.bytes.extend(text.as_bytes());
        self.bytes.extend(END_OF_TEXT);
    }

    fn tagged(&mut self, tag: Tag, number: u64) {
        self.bytes.push(tag as u8);
        self.number(number);
    }

    fn tagged_text(&mut self, tag: Tag, text: &str) {
        self.bytes.push(tag as u8);
        self.text(text);
    }

    fn tagged_bytes(&mut self, tag: Tag, bytes: &[u8]) {
        self.tagged(tag, bytes.len() as u64);
        self.bytes.extend(bytes);
    }

    pub fn node(&mut self, index: usize) {
        self.tagged(Tag::Node, index as u64);
    }

    /// Writes any value but an object or an array.
    pub fn plain(&mut self, value: &Variant) {
        match value {
            Variant::Empty | Variant::Array(_) | Variant::Object(_) => self.bytes.push(Tag::Empty as u8),
            Variant::Null => self.bytes.push(Tag::Null as u8),
            Variant::Nothing => self.bytes.push(Tag::Nothing as u8),
            &Variant::Boolean(truth) => self.tagged(Tag::Boolean, truth.into()),
            &Variant::Byte(byte) => self.tagged(Tag::Byte, byte.into()),
            Variant::Integer(integer) => self.tagged(Tag::Integer, integer.cast_unsigned().into()),
            Variant::Long(integer) => self.tagged(Tag::Long, integer.cast_unsigned().into()),
            Variant::LongLong(integer) => self.tagged(Tag::LongLong, integer.cast_unsigned()),
            Variant::Single(float) => self.tagged(Tag::Single, float.to_bits().into()),
            Variant::Double(float) => self.tagged(Tag::Double, float.to_bits()),
            Variant::Currency(units) => self.tagged(Tag::Currency, units.cast_unsigned()),
            Variant::Error(code) => self.tagged(Tag::Error, code.cast_unsigned().into()),
            Variant::Bytes(bytes) => self.tagged_bytes(Tag::Bytes, bytes),
            Variant::Decimal(decimal) => {
                self.tagged(Tag::Decimal, decimal.scale().into());
                self.text(&decimal.units().to_string());
            }
            Variant::String(text) => match text.to_str(&mut String::new()) {
                Ok(valid) => {
                    self.tagged_text(if text.is_script_date() { Tag::ScriptDate } else { Tag::Text }, valid)
                }
                Err(_) => self.tagged_bytes(Tag::RawText, &text.to_raw_bytes()),
            },
            Variant::Date(Date::Serial(serial)) => self.tagged(Tag::Serial, serial.to_bits()),
            Variant::Date(Date::Day(day)) => self.tagged_text(Tag::Day, &day.to_string()),
            Variant::Date(Date::Clock(time)) => self.tagged_text(Tag::Clock, &time.to_string()),
            Variant::Date(Date::Stamp(moment)) => self.tagged_text(Tag::Stamp, &moment.to_string()),
            Variant::Date(Date::Zoned(moment, minutes)) => {
                self.tagged_text(Tag::Zoned, &moment.to_string());
                self.number(minutes.cast_unsigned().into());
            }
        }
    }
}

pub fn damaged() -> Error {
    cannot_restore("the checkpoint is damaged")
}

pub struct ImageReader<'a> {
    rest: &'a [u8],
    /// How many nodes have been referred to.
    nodes: usize,
}

impl<'a> ImageReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, nodes: 0 }
    }

    fn byte(&mut self) -> Result<u8> {
        self.rest.split_off_first().copied().ok_or_else(damaged)
    }

    pub fn number(&mut self) -> Result<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(damaged())
    }

    fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.number()? as usize;
        self.rest.split_off(..length).ok_or_else(damaged)
    }

    fn text(&mut self) -> Result<&'a str> {
        let last = self.rest.iter().position(|&byte| byte == END_OF_TEXT[1]).ok_or_else(damaged)?;
        let text = self.rest.split_off(..=last).and_then(|ended| ended.strip_suffix(&END_OF_TEXT));
        text.and_then(|text| str::from_utf8(text).ok()).ok_or_else(damaged)
    }

    fn parsed<T: std::str::FromStr>(&mut self) -> Result<T> {
        self.text()?.parse().map_err(|_| damaged())
    }

    fn item(&mut self) -> Result<Item> {
        Ok(Item::Plain(match TAGS.get(usize::from(self.byte()?)).ok_or_else(damaged)? {
            Tag::Node => {
                let index = self.number()? as usize;
                self.nodes = self.nodes.max(index.saturating_add(1));
                return Ok(Item::Node(index));
            }
            Tag::Empty => Variant::Empty,
            Tag::Null => Variant::Null,
            Tag::Nothing => Variant::Nothing,
            Tag::Boolean => Variant::Boolean(self.number()? != 0),
            Tag::Byte => Variant::Byte(self.number()? as u8),
            Tag::Integer => Variant::Integer(self.number()? as i16),
            Tag::Long => Variant::Long(self.number()? as i32),
            Tag::LongLong => Variant::LongLong(self.number()?.cast_signed()),
            Tag::Single => Variant::Single(f32::from_bits(self.number()? as u32)),
            Tag::Double => Variant::Double(f64::from_bits(self.number()?)),
            Tag::Currency => Variant::Currency(self.number()?.cast_signed()),
            Tag::Error => Variant::Error(self.number()? as i32),
            Tag::Bytes => Variant::Bytes(Rc::new(self.bytes()?.to_vec())),
            Tag::Decimal => {
                let scale = self.number()? as u8;
                Variant::Decimal(Decimal::new(self.parsed()?, scale))
            }
            Tag::Text => self.text()?.into(),
            Tag::ScriptDate => Text::from(self.text()?).into_script_date().into(),
            Tag::RawText => Text::from_raw_bytes(self.bytes()?).into(),
            Tag::Serial => Date::Serial(f64::from_bits(self.number()?)).into(),
            Tag::Day => Date::Day(self.parsed()?).into(),
            Tag::Clock => Date::Clock(self.parsed()?).into(),
            Tag::Stamp => Date::Stamp(self.parsed()?).into(),
            Tag::Zoned => Date::Zoned(self.parsed()?, self.number()? as i16).into(),
        }))
    }
}

pub enum Item {
    Plain(Variant),
    Node(usize),
}

impl Item {
    pub fn node(&self) -> Option<usize> {
        if let Self::Node(index) = *self { Some(index) } else { None }
    }
}

pub struct Node {
    pub kind: String,
    pub parts: Vec<(Item, Item)>,
}

impl Node {
    /// The nodes among the node's keys and values.
    pub fn children(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().flat_map(|(key, value)| [key.node(), value.node()]).flatten()
    }
}

#[derive(Default)]
pub struct Image {
    pub roots: Vec<(String, Item)>,
    pub nodes: Vec<Node>,
}

impl Image {
    pub fn read(mut reader: ImageReader<'_>) -> Result<Self> {
        let mut image = Self::default();
        while !reader.rest.is_empty() {
            image.roots.push((reader.text()?.to_owned(), reader.item()?));
            while image.nodes.len() < reader.nodes {
                let (kind, count) = (reader.text()?.to_owned(), reader.number()?);
                let parts = (0..count).map(|_| Ok((reader.item()?, reader.item()?)));
                image.nodes.push(Node { kind, parts: parts.collect::<Result<_>>()? });
            }
        }
        Ok(image)
    }

    /// Stands for a root's name and all that it reaches, whatever the other roots are.
    pub fn digest(&self, (name, value): &(String, Item)) -> u64 {
        let (mut writer, mut reached, mut numbers) = (ImageWriter::default(), Vec::new(), HashMap::default());
        let mut write = |writer: &mut ImageWriter, reached: &mut Vec<usize>, item: &Item| match *item {
            Item::Plain(ref value) => writer.plain(value),
            Item::Node(index) => writer.node(*numbers.entry(index).or_insert_with(|| {
                reached.push(index);
                reached.len()
            })),
        };
        write(&mut writer, &mut reached, value);
        let mut next = 0;
        while let Some(Node { kind, parts }) = reached.get(next).map(|&index| &self.nodes[index]) {
            writer.text(kind);
            for item in parts.iter().flat_map(|(key, value)| [key, value]) {
                write(&mut writer, &mut reached, item);
            }
            next += 1;
        }
        digest((name, writer.bytes))
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::datetime;

    use super::*;

    #[test]
    fn every_subtype_comes_back_and_no_cut_bytes_do() {
        let moment = datetime(1, 2, 3, 4, 5, 6, 7);
        let dates = [Date::Serial(-1.25), Date::Day(moment.date()), Date::Clock(moment.time())];
        let dates = dates.into_iter().chain([Date::Stamp(moment), Date::Zoned(moment, -330)]);
        let values = [
            Variant::Empty,
            Variant::Null,
            Variant::Nothing,
            Variant::Boolean(true),
            Variant::Byte(255),
            Variant::Integer(i16::MIN),
            Variant::Long(-1),
            Variant::LongLong(i64::MIN),
            Variant::Single(0.1),
            Variant::Double(-0.0),
            Variant::Currency(-12_345),
            Variant::Decimal(Decimal::new(1 - 10_i128.pow(38), 9)),
            Variant::MISSING,
            Variant::Bytes(Rc::new(vec![0, 255])),
            "ÿ\n€".into(),
            Text::from_utf16(&[0xD800, 0xFF0A]).into(),
        ];
        for value in values.into_iter().chain(dates.map(Variant::from)) {
            let mut writer = ImageWriter::default();
            writer.plain(&value);
            let Ok(Item::Plain(read)) = ImageReader::new(&writer.bytes).item() else { panic!("{value:?}") };
            assert_eq!(format!("{read:?}"), format!("{value:?}"));
            assert!(
                (0..writer.bytes.len()).all(|end| ImageReader::new(&writer.bytes[..end]).item().is_err())
            );
        }
    }
}

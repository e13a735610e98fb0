//! The string of scripts: a sequence of UTF-16 units, which need not be valid Unicode.

mod append;
mod unicode;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use self::append::{Appended, reserve};
use crate::Result;

const SHORT_NARROW: usize = 22;
const SHORT_WIDE: usize = 11;

/// A script's string. Cloning is cheap, and indexing and appending take constant time on average.
#[derive(Clone)]
pub struct Text(Repr);

/// How a text is stored. Text whose units all fit in a byte is always narrow, so equal texts hash alike.
#[derive(Clone)]
enum Repr {
    ShortNarrow(u8, [u8; SHORT_NARROW]),
    ShortWide(u8, [u16; SHORT_WIDE]),
    Narrow(Rc<Vec<u8>>),
    Wide(Rc<Vec<u16>>),
    /// Whole units and one more byte, which only `ChrB` and its kin can make.
    Odd(Rc<(Text, u8)>),
    Appended(Rc<Appended>),
    /// Short text that [starts with a date of the script's own](Text::is_script_date).
    ScriptDate(u8, [u8; SHORT_NARROW]),
}

/// The units of a [`Text`].
#[derive(Clone, Copy, Debug)]
pub enum Units<'a> {
    /// Units below 256, a byte each (that is Latin-1).
    Narrow(&'a [u8]),
    /// Any units.
    Wide(&'a [u16]),
}

impl Text {
    /// The most units that a string may have.
    pub const MAX_LENGTH: usize = 1 << 29;

    /// The empty string.
    pub const fn new() -> Self {
        Self(Repr::ShortNarrow(0, [0; SHORT_NARROW]))
    }

    /// A string of one unit.
    #[inline]
    pub fn from_unit(unit: u16) -> Self {
        match u8::try_from(unit) {
            Ok(byte) => {
                let mut bytes = [0; SHORT_NARROW];
                bytes[0] = byte;
                Self(Repr::ShortNarrow(1, bytes))
            }
            Err(_) => Self::from_utf16(&[unit]),
        }
    }

    /// A string with a unit for each byte.
    #[inline]
    pub fn from_latin1(bytes: &[u8]) -> Self {
        if bytes.len() > SHORT_NARROW {
            return Self(Repr::Narrow(Rc::new(bytes.to_vec())));
        }
        let mut short = [0; SHORT_NARROW];
        short[..bytes.len()].copy_from_slice(bytes);
        Self(Repr::ShortNarrow(bytes.len() as u8, short))
    }

    /// A string of these units.
    pub fn from_utf16(units: &[u16]) -> Self {
        // With no early way out, the test runs on many units at once.
        if units.iter().fold(0, |all, unit| all | unit) < 256 {
            if units.len() > SHORT_NARROW {
                return Self(Repr::Narrow(Rc::new(units.iter().map(|&unit| unit as u8).collect())));
            }
            let mut short = [0; SHORT_NARROW];
            short.iter_mut().zip(units).for_each(|(byte, &unit)| *byte = unit as u8);
            Self(Repr::ShortNarrow(units.len() as u8, short))
        } else if units.len() <= SHORT_WIDE {
            let mut short = [0; SHORT_WIDE];
            short[..units.len()].copy_from_slice(units);
            Self(Repr::ShortWide(units.len() as u8, short))
        } else {
            Self(Repr::Wide(Rc::new(units.to_vec())))
        }
    }

    /// The string whose memory holds these bytes: little-endian units, and perhaps half of one.
    pub fn from_raw_bytes(bytes: &[u8]) -> Self {
        let (pairs, rest) = bytes.as_chunks();
        let units: Vec<u16> = pairs.iter().map(|&pair| u16::from_le_bytes(pair)).collect();
        Self::from_utf16(&units).with_odd_byte(rest.first().copied())
    }

    fn with_odd_byte(self, byte: Option<u8>) -> Self {
        match byte {
            Some(byte) => Self(Repr::Odd(Rc::new((self, byte)))),
            None => self,
        }
    }

    /// Whether the text starts with a date that the script wrote with no locale. Such text has the month first,
    /// while the same characters from a source could mean either order.
    #[inline]
    pub fn is_script_date(&self) -> bool {
        matches!(self.0, Repr::ScriptDate(..))
    }

    /// Marks the text as [a script's date](Self::is_script_date), if it is short and has the day, month and year.
    pub fn into_script_date(self) -> Self {
        match self.0 {
            Repr::ShortNarrow(length, bytes) if memchr::memchr_iter(b'/', &bytes).count() == 2 => {
                Self(Repr::ScriptDate(length, bytes))
            }
            _ => self,
        }
    }

    /// A string that has `unit`, `count` times.
    pub fn repeat(unit: u16, count: usize) -> Result<Self> {
        fn filled<T: Clone>(unit: T, count: usize) -> Result<Rc<Vec<T>>> {
            let mut units = Vec::new();
            reserve(&mut units, count)?;
            units.resize(count, unit);
            Ok(Rc::new(units))
        }
        Ok(match u8::try_from(unit) {
            Ok(byte) if count <= SHORT_NARROW => Self(Repr::ShortNarrow(count as u8, [byte; SHORT_NARROW])),
            Ok(byte) => Self(Repr::Narrow(filled(byte, count)?)),
            Err(_) if count == 0 => Self::new(),
            Err(_) => Self(Repr::Wide(filled(unit, count)?)),
        })
    }

    /// The text's units, as they are stored.
    #[inline(always)]
    pub fn units(&self) -> Units<'_> {
        // A test of its own spares the commonest case a jump through a table.
        if let Repr::ShortNarrow(length, bytes) = &self.0 {
            return Units::Narrow(&bytes[..usize::from(*length)]);
        }
        self.any_units()
    }

    fn any_units(&self) -> Units<'_> {
        match &self.0 {
            Repr::ShortNarrow(length, bytes) | Repr::ScriptDate(length, bytes) => {
                Units::Narrow(&bytes[..usize::from(*length)])
            }
            Repr::Narrow(bytes) => Units::Narrow(bytes),
            Repr::ShortWide(length, units) => Units::Wide(&units[..usize::from(*length)]),
            Repr::Wide(units) => Units::Wide(units),
            Repr::Odd(_) | Repr::Appended(_) => self.inner_units(),
        }
    }

    /// The units of a text inside another. This is apart from `any_units`, which could not be inlined if it
    /// called itself.
    #[cold]
    #[inline(never)]
    fn inner_units(&self) -> Units<'_> {
        match &self.0 {
            Repr::Odd(odd) => odd.0.units(),
            Repr::Appended(appended) => appended.whole().units(),
            _ => self.units(),
        }
    }

    /// The number of units.
    #[inline]
    pub fn len(&self) -> usize {
        if let Repr::Appended(appended) = &self.0 {
            return appended.length;
        }
        match self.units() {
            Units::Narrow(bytes) => bytes.len(),
            Units::Wide(units) => units.len(),
        }
    }

    /// Whether the text has no units.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the text is nothing but a few units, so that overwriting it frees nothing.
    #[inline]
    pub(crate) fn is_short(&self) -> bool {
        matches!(self.0, Repr::ShortNarrow(..) | Repr::ShortWide(..))
    }

    /// The unit at `index`, counting from 0.
    #[inline]
    pub fn get(&self, index: usize) -> Option<u16> {
        match self.units() {
            Units::Narrow(bytes) => bytes.get(index).map(|&byte| byte.into()),
            Units::Wide(units) => units.get(index).copied(),
        }
    }

    /// The text's units, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = u16> + Clone + '_ {
        let (narrow, wide): (&[u8], &[u16]) = match self.units() {
            Units::Narrow(bytes) => (bytes, &[]),
            Units::Wide(units) => (&[], units),
        };
        narrow.iter().map(|&byte| u16::from(byte)).chain(wide.iter().copied())
    }

    /// The text's units, at 16 bits each.
    pub fn to_utf16(&self) -> Cow<'_, [u16]> {
        match self.units() {
            Units::Wide(units) => units.into(),
            Units::Narrow(_) => self.iter().collect(),
        }
    }

    /// The bytes of the text's memory, as [`Text::from_raw_bytes`] takes them.
    pub fn to_raw_bytes(&self) -> Vec<u8> {
        self.iter().flat_map(u16::to_le_bytes).chain(self.odd_byte()).collect()
    }

    /// The half unit at the text's end, if it has one.
    #[inline]
    pub fn odd_byte(&self) -> Option<u8> {
        match &self.0 {
            Repr::Odd(odd) => Some(odd.1),
            _ => None,
        }
    }

    /// The units in `range`, as far as there are any.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Self {
        let end = range.end.min(self.len());
        let range = range.start.min(end)..end;
        match self.units() {
            Units::Narrow(bytes) if range.len() == bytes.len() && self.odd_byte().is_none() => self.clone(),
            Units::Narrow(bytes) if range.start == 0 && self.is_script_date() => {
                Self::from_latin1(&bytes[range]).into_script_date()
            }
            Units::Narrow(bytes) => Self::from_latin1(&bytes[range]),
            Units::Wide(units) => Self::from_utf16(&units[range]),
        }
    }

    /// The index of the first `needle` at or after `from`.
    pub fn find(&self, needle: &Self, from: usize) -> Option<usize> {
        let found = match (self.units(), needle.units()) {
            (Units::Narrow(bytes), Units::Narrow([byte])) => memchr::memchr(*byte, bytes.get(from..)?),
            (Units::Narrow(bytes), Units::Narrow(needle)) => memchr::memmem::find(bytes.get(from..)?, needle),
            (_, _) if needle.is_empty() => (from <= self.len()).then_some(0),
            (Units::Narrow(_), Units::Wide(_)) => None,
            (Units::Wide(units), _) => {
                let needle = needle.to_utf16();
                units.get(from..)?.windows(needle.len()).position(|window| window == &*needle)
            }
        };
        found.map(|index| index + from)
    }

    /// The index of the last `needle` that lies within the first `end` units.
    pub fn rfind(&self, needle: &Self, end: usize) -> Option<usize> {
        match (self.units(), needle.units()) {
            (Units::Narrow(bytes), Units::Narrow(needle)) => memchr::memmem::rfind(bytes.get(..end)?, needle),
            (_, _) if needle.is_empty() => (end <= self.len()).then_some(end),
            (Units::Narrow(_), Units::Wide(_)) => None,
            (Units::Wide(units), _) => {
                let needle = needle.to_utf16();
                units.get(..end)?.windows(needle.len()).rposition(|window| window == &*needle)
            }
        }
    }

    /// The only unit, if the text is one narrow unit long.
    #[inline]
    pub fn single_byte(&self) -> Option<u8> {
        match &self.0 {
            Repr::ShortNarrow(1, bytes) => Some(bytes[0]),
            _ => None,
        }
    }

    /// The only unit, to be changed, if the text is one narrow unit long.
    #[inline]
    pub fn single_byte_mut(&mut self) -> Option<&mut u8> {
        match &mut self.0 {
            Repr::ShortNarrow(1, bytes) => Some(&mut bytes[0]),
            _ => None,
        }
    }

    fn compare_units(&self, other: &Self) -> Ordering {
        match (self.units(), other.units()) {
            (Units::Narrow(left), Units::Narrow(right)) => left.cmp(right),
            _ => self.iter().cmp(other.iter()),
        }
        .then_with(|| self.odd_byte().cmp(&other.odd_byte()))
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::new()
    }
}

impl FromIterator<u16> for Text {
    fn from_iter<I: IntoIterator<Item = u16>>(units: I) -> Self {
        let mut units = units.into_iter();
        let mut start = [0; 64];
        let mut length = 0;
        for (slot, unit) in start.iter_mut().zip(&mut units) {
            *slot = unit;
            length += 1;
        }
        if length < start.len() {
            return Self::from_utf16(&start[..length]);
        }
        Self::from_utf16(&start.into_iter().chain(units).collect::<Vec<_>>())
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.cmp(other).is_eq()
    }
}

impl Eq for Text {}

impl Ord for Text {
    /// Compares unit by unit, as `vbBinaryCompare` does.
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.single_byte(), other.single_byte()) {
            (Some(left), Some(right)) => left.cmp(&right),
            _ => self.compare_units(other),
        }
    }
}

impl PartialOrd for Text {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.units() {
            Units::Narrow(bytes) => state.write(bytes),
            Units::Wide(units) => units.hash(state),
        }
    }
}

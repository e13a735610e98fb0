//! The string of scripts: a sequence of UTF-16 units, which need not be valid Unicode.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use crate::{Fault, Result};

const SHORT_NARROW: usize = 22;
const SHORT_WIDE: usize = 11;

/// A script's string. Cloning is cheap, indexing takes constant time, and appending to a string
/// that nobody shares is amortised.
#[derive(Clone)]
pub struct Text(Repr);

/// Text whose units all fit in a byte is always narrow, so equal texts hash alike.
#[derive(Clone)]
enum Repr {
    ShortNarrow(u8, [u8; SHORT_NARROW]),
    ShortWide(u8, [u16; SHORT_WIDE]),
    Narrow(Rc<Vec<u8>>),
    Wide(Rc<Vec<u16>>),
    /// Whole units and one more byte, which only `ChrB` and its kin can make.
    Odd(Rc<(Vec<u16>, u8)>),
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
        if units.iter().all(|&unit| unit < 256) {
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
        match rest {
            [last] => Self(Repr::Odd(Rc::new((units, *last)))),
            _ => Self::from_utf16(&units),
        }
    }

    /// `unit`, `count` times.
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

    /// Its units, as they are stored.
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
            Repr::ShortNarrow(length, bytes) => Units::Narrow(&bytes[..usize::from(*length)]),
            Repr::Narrow(bytes) => Units::Narrow(bytes),
            Repr::ShortWide(length, units) => Units::Wide(&units[..usize::from(*length)]),
            Repr::Wide(units) => Units::Wide(units),
            Repr::Odd(odd) => Units::Wide(&odd.0),
        }
    }

    /// The number of units.
    #[inline]
    pub fn len(&self) -> usize {
        match self.units() {
            Units::Narrow(bytes) => bytes.len(),
            Units::Wide(units) => units.len(),
        }
    }

    /// Whether it has no units.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether it owns no memory, so that overwriting it frees nothing.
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

    /// Its units, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = u16> + Clone + '_ {
        let (narrow, wide): (&[u8], &[u16]) = match self.units() {
            Units::Narrow(bytes) => (bytes, &[]),
            Units::Wide(units) => (&[], units),
        };
        narrow.iter().map(|&byte| u16::from(byte)).chain(wide.iter().copied())
    }

    /// Its units, at 16 bits each.
    pub fn to_utf16(&self) -> Cow<'_, [u16]> {
        match self.units() {
            Units::Wide(units) => units.into(),
            Units::Narrow(_) => self.iter().collect(),
        }
    }

    /// The reverse of [`Text::from_raw_bytes`].
    pub fn to_raw_bytes(&self) -> Vec<u8> {
        self.iter().flat_map(u16::to_le_bytes).chain(self.odd_byte()).collect()
    }

    /// The half unit at its end, if it has one.
    #[inline]
    pub fn odd_byte(&self) -> Option<u8> {
        match &self.0 {
            Repr::Odd(odd) => Some(odd.1),
            _ => None,
        }
    }

    /// Its bytes, if it is all ASCII.
    #[inline]
    pub fn ascii_bytes(&self) -> Option<&[u8]> {
        match &self.0 {
            // The whole array, whose rest is zeros, takes no branch on the length.
            Repr::ShortNarrow(length, bytes) if bytes.is_ascii() => Some(&bytes[..usize::from(*length)]),
            Repr::Narrow(bytes) if bytes.is_ascii() => Some(bytes),
            _ => None,
        }
    }

    /// The text itself, if it is all ASCII.
    #[inline]
    pub fn as_ascii(&self) -> Option<&str> {
        str::from_utf8(self.ascii_bytes()?).ok()
    }

    /// The text as UTF-8, with U+FFFD for each lone surrogate. For names and messages, not for data.
    pub fn to_str_lossy(&self) -> Cow<'_, str> {
        self.as_ascii().map_or_else(|| self.to_string().into(), Cow::from)
    }

    /// The text as UTF-8, in `buffer` unless it is ASCII. Half a character is an error.
    #[inline]
    pub fn to_str<'a>(&'a self, buffer: &'a mut String) -> Result<&'a str> {
        if let Some(ascii) = self.as_ascii() {
            return Ok(ascii);
        }
        if self.odd_byte().is_some() {
            return Err(Fault::InvalidArgument.because("the text has an odd number of bytes"));
        }
        buffer.clear();
        for character in char::decode_utf16(self.iter()) {
            buffer.push(character.map_err(|error| {
                let unit = error.unpaired_surrogate();
                Fault::InvalidArgument.because(format_args!(
                    "the text holds half of a character (U+{unit:04X}); cut it before or after the pair"
                ))
            })?);
        }
        Ok(buffer)
    }

    /// The units in `range`, as far as there are any.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Self {
        let end = range.end.min(self.len());
        let range = range.start.min(end)..end;
        match self.units() {
            Units::Narrow(bytes) if range.len() == bytes.len() => self.clone(),
            Units::Narrow(bytes) => Self::from_latin1(&bytes[range]),
            Units::Wide(units) => Self::from_utf16(&units[range]),
        }
    }

    /// Appends `other`. On failure nothing changes.
    #[inline]
    pub fn push(&mut self, other: &Self) -> Result<()> {
        match &other.0 {
            Repr::ShortNarrow(length, bytes) if self.push_short(&bytes[..usize::from(*length)]) => Ok(()),
            _ => self.push_long(other),
        }
    }

    /// Appends a unit for each byte, if the result needs no heap, and says whether it did.
    ///
    /// Filling a string where it is to stay is faster than building it and then moving it there.
    #[inline(always)]
    pub fn push_short(&mut self, more: &[u8]) -> bool {
        let Repr::ShortNarrow(length, bytes) = &mut self.0 else { return false };
        let start = usize::from(*length);
        match bytes.get_mut(start..start + more.len()) {
            Some([only]) => *only = more[0],
            Some(room) => room.copy_from_slice(more),
            None => return false,
        }
        *length += more.len() as u8;
        true
    }

    fn push_long(&mut self, other: &Self) -> Result<()> {
        if self.odd_byte().is_some() || other.odd_byte().is_some() {
            check_length(self.len() + other.len())?;
            *self = Self::from_raw_bytes(&[self.to_raw_bytes(), other.to_raw_bytes()].concat());
        } else if self.is_empty() {
            self.clone_from(other);
        } else if !other.is_empty() {
            match other.units() {
                Units::Narrow(more) if matches!(self.units(), Units::Narrow(_)) => self.push_narrow(more)?,
                _ => self.push_wide(other)?,
            }
        }
        Ok(())
    }

    fn push_narrow(&mut self, more: &[u8]) -> Result<()> {
        if let Repr::Narrow(shared) = &mut self.0
            && let Some(bytes) = Rc::get_mut(shared)
        {
            reserve(bytes, more.len())?;
            bytes.extend_from_slice(more);
        } else if let Units::Narrow(first) = self.units() {
            let mut bytes = Vec::new();
            reserve(&mut bytes, (first.len() + more.len()).max(3 * SHORT_NARROW))?;
            bytes.extend_from_slice(first);
            bytes.extend_from_slice(more);
            self.0 = Repr::Narrow(Rc::new(bytes));
        }
        Ok(())
    }

    fn push_wide(&mut self, other: &Self) -> Result<()> {
        if let Repr::Wide(shared) = &mut self.0
            && let Some(units) = Rc::get_mut(shared)
        {
            reserve(units, other.len())?;
            units.extend(other.iter());
        } else {
            let mut units = Vec::new();
            reserve(&mut units, self.len() + other.len())?;
            units.extend(self.iter().chain(other.iter()));
            self.0 = Repr::Wide(Rc::new(units));
        }
        Ok(())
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

    /// In capitals. As on Windows each unit maps to one unit, so positions stay the same.
    pub fn to_uppercase(&self) -> Self {
        self.change_case(<[u8]>::make_ascii_uppercase, char::to_uppercase)
    }

    /// In small letters, with positions the same.
    pub fn to_lowercase(&self) -> Self {
        self.change_case(<[u8]>::make_ascii_lowercase, char::to_lowercase)
    }

    #[inline]
    fn change_case<I>(&self, ascii: impl Fn(&mut [u8]), unicode: impl Fn(char) -> I) -> Self
    where
        I: ExactSizeIterator<Item = char>,
    {
        match self.0 {
            Repr::ShortNarrow(length, mut bytes) if bytes.is_ascii() => {
                ascii(&mut bytes);
                Self(Repr::ShortNarrow(length, bytes))
            }
            Repr::Narrow(ref bytes) if bytes.is_ascii() => {
                let mut bytes = bytes.to_vec();
                ascii(&mut bytes);
                Self(Repr::Narrow(Rc::new(bytes)))
            }
            _ => {
                let changed = |unit: u16| {
                    let mut mapped = unicode(char::from_u32(unit.into())?);
                    // The capital of the micro sign is a Greek letter, which Windows does not use.
                    if mapped.len() != 1 || unit == 0xB5 {
                        return None;
                    }
                    u16::try_from(mapped.next()?).ok()
                };
                self.iter().map(|unit| changed(unit).unwrap_or(unit)).collect()
            }
        }
    }

    /// Its only unit, if it is one narrow unit long.
    #[inline]
    pub fn single_byte(&self) -> Option<u8> {
        match &self.0 {
            Repr::ShortNarrow(1, bytes) => Some(bytes[0]),
            _ => None,
        }
    }

    /// The same, to be changed.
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
            _ => self.iter().cmp(other.iter()).then(self.odd_byte().cmp(&other.odd_byte())),
        }
    }
}

fn check_length(length: usize) -> Result<()> {
    if length > Text::MAX_LENGTH {
        let limit = Text::MAX_LENGTH;
        return Err(
            Fault::OutOfStringSpace.because(format_args!("a string holds at most {limit} characters"))
        );
    }
    Ok(())
}

fn reserve<T>(units: &mut Vec<T>, more: usize) -> Result<()> {
    check_length(units.len().saturating_add(more))?;
    units.try_reserve(more).map_err(|_| Fault::OutOfStringSpace.into())
}

impl Default for Text {
    fn default() -> Self {
        Self::new()
    }
}

impl From<&str> for Text {
    #[inline]
    fn from(text: &str) -> Self {
        if text.is_ascii() { Self::from_latin1(text.as_bytes()) } else { text.encode_utf16().collect() }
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
    /// Unit by unit, as `vbBinaryCompare` does.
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

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        char::decode_utf16(self.iter())
            .try_for_each(|character| f.write_char(character.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_str_lossy().fmt(f)
    }
}

impl Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(&text.into()).map_err(|_| fmt::Error)
    }
}

//! Script strings as Unicode: UTF-8, and letter case.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::rc::Rc;

use super::{Repr, Text, Units};
use crate::{Fault, Result};

impl Text {
    /// The text's bytes, if it is all ASCII.
    #[inline]
    pub fn ascii_bytes(&self) -> Option<&[u8]> {
        match &self.0 {
            // The whole array, whose rest is zeros, takes no branch on the length.
            Repr::ShortNarrow(length, bytes) if bytes.is_ascii() => Some(&bytes[..usize::from(*length)]),
            Repr::Narrow(_) | Repr::Appended(_) | Repr::ScriptDate(..) => match self.any_units() {
                Units::Narrow(bytes) if bytes.is_ascii() => Some(bytes),
                _ => None,
            },
            _ => None,
        }
    }

    /// The text itself, if it is all ASCII.
    #[inline]
    pub(crate) fn as_ascii(&self) -> Option<&str> {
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
            return Err(Fault::InvalidArgument.refusal("the text has an odd number of bytes"));
        }
        buffer.clear();
        for character in char::decode_utf16(self.iter()) {
            buffer.push(character.map_err(|error| {
                let unit = error.unpaired_surrogate();
                Fault::InvalidArgument.refusal(format_args!(
                    "the text holds half of a character (U+{unit:04X}); cut it before or after the pair"
                ))
            })?);
        }
        Ok(buffer)
    }

    /// The text in upper case. As on Windows each unit maps to one unit, so positions stay the same.
    pub fn to_uppercase(&self) -> Self {
        self.change_case(<[u8]>::make_ascii_uppercase, char::to_uppercase)
    }

    /// The text in lower case. Positions stay the same.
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
            _ if let Some(bytes) = self.ascii_bytes() => {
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
}

impl From<&str> for Text {
    #[inline]
    fn from(text: &str) -> Self {
        if text.is_ascii() { Self::from_latin1(text.as_bytes()) } else { text.encode_utf16().collect() }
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

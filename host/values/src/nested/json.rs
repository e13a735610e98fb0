//! A JSON value that is read where it stands, so that numbers keep their digits and objects their keys.

use std::borrow::Cow;

use super::scan::{MalformedJson, first_value, unescape};

/// Valid JSON, with no blanks round it.
#[derive(Clone, Copy)]
pub struct Json<'a>(&'a str);

const BLANKS: [char; 4] = [' ', '\t', '\n', '\r'];

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        match first_value(text) {
            Ok((value, rest)) if rest.trim_start_matches(BLANKS).is_empty() => Ok(Self(value)),
            Err(deep @ MalformedJson::TooDeep) => Err(deep.explain(text)),
            _ => Err("it is not JSON".into()),
        }
    }

    pub fn as_str(self) -> &'a str {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub fn is_number(self) -> bool {
        matches!(self.0.as_bytes()[0], b'-' | b'0'..=b'9')
    }

    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    pub fn is_nested(self) -> bool {
        self.0.starts_with(['[', '{'])
    }

    /// The text that a string stands for, or the JSON of any other value.
    pub fn text(self) -> Result<Cow<'a, str>, String> {
        let text = if self.is_string() { &self.0[1..self.0.len() - 1] } else { return Ok(self.0.into()) };
        if !text.contains('\\') {
            return Ok(text.into());
        }
        let mut unescaped = String::new();
        unescape(text, &mut unescaped).map_err(|malformed| malformed.explain(text))?;
        Ok(unescaped.into())
    }

    /// The items of an array, or `None` for any other value.
    pub fn items(self) -> Option<impl Iterator<Item = Self>> {
        self.parts('[')
    }

    /// The keys and values of an object, or `None` for any other value.
    pub fn members(self) -> Option<impl Iterator<Item = (Self, Self)>> {
        let mut parts = self.parts('{')?;
        Some(std::iter::from_fn(move || parts.next().zip(parts.next())))
    }

    fn parts(self, opener: char) -> Option<impl Iterator<Item = Self>> {
        let mut rest = self.0.strip_prefix(opener)?;
        Some(std::iter::from_fn(move || {
            let value;
            (value, rest) =
                first_value(rest.trim_start_matches(BLANKS).trim_start_matches([',', ':'])).ok()?;
            Some(Self(value))
        }))
    }

    /// Writes the value with no blanks between its parts, and so on one line.
    pub fn write(self, out: &mut Vec<u8>) {
        let (mut is_in_string, mut is_escaped) = (false, false);
        out.extend(self.0.bytes().filter(|&byte| {
            is_in_string ^= byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            is_in_string || !byte.is_ascii_whitespace()
        }));
    }
}

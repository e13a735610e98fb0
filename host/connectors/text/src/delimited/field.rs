//! Writes one field or one record, with quotes only where they are needed.

use dtspump_core::rows::Syntax;
use dtspump_plugin::Value;
use dtspump_runtime::convert::{Spelling, write_text};
use dtspump_runtime::keys::{TO_ESCAPE, TO_NULL, TO_QUOTE};

use super::sniff::DELIMITERS;

/// Why a value would be read back as something else.
#[derive(Debug, thiserror::Error)]
pub enum Unquotable {
    #[error(
        "it holds the delimiter or a line end, and there is no {TO_QUOTE} or {TO_ESCAPE} to set it off; set one"
    )]
    Separator,
    #[error("it starts with a blank, which this file has after each delimiter; set a {TO_QUOTE} to keep it")]
    LeadingBlank,
    #[error("it would be read back as NULL; choose another {TO_NULL}")]
    Null,
    #[error(
        "with no {TO_QUOTE}, empty text would be read back as NULL; set {TO_NULL} to a word to tell the two apart, \
         or to \"\" to write them alike"
    )]
    Empty,
}

/// The rules for one field. The encoder's vector paths are short cuts that give the same bytes.
pub struct FieldWriter {
    pub syntax: Syntax,
    pub spelling: Spelling,
    pub line_end: String,
    /// The bytes that a bare field may not hold.
    is_special: [bool; 256],
    /// Whether numbers, dates and the like are sure to need no quotes.
    pub numbers_are_bare: bool,
    /// Whether empty text that cannot be quoted is written as NULL is.
    pub empty_may_be_null: bool,
}

impl FieldWriter {
    pub fn new(syntax: Syntax, spelling: Spelling) -> Self {
        let is_special = std::array::from_fn(|byte| syntax.is_escapable(byte as u8));
        let numbers_are_bare = spelling.date_format.is_none()
            && spelling.decimal.is_none()
            && syntax.null.is_empty()
            && (0..=255).all(|byte: u8| !is_special[usize::from(byte)] || b",;\t|\"\\\r\n".contains(&byte));
        let line_end = syntax.written_line_end().to_owned();
        Self { syntax, spelling, line_end, is_special, numbers_are_bare, empty_may_be_null: false }
    }

    /// The writer for lines of this many fields. In a line of one field, a reader could take any usual delimiter
    /// for the file's own, so each of them gets quotes.
    pub fn for_width(mut self, width: usize) -> Self {
        let is_alone = width == 1 && self.syntax.quote.is_some();
        for byte in DELIMITERS.concat().bytes() {
            self.is_special[usize::from(byte)] |= is_alone;
        }
        self
    }

    pub fn with_quotes(&self) -> Self {
        Self::new(Syntax { quote: Some(b'"'), ..self.syntax.clone() }, self.spelling.clone())
    }

    pub fn header<'a>(
        &self,
        names: impl Iterator<Item = &'a str>,
        out: &mut Vec<u8>,
    ) -> Result<(), Unquotable> {
        self.line(names, out, |name, out| match self.syntax.quote {
            // A reader takes blanks round a name for layout, unless they are quoted.
            Some(quote) if name != name.trim() || !self.is_bare(name.as_bytes()) => {
                self.quoted(name.as_bytes(), quote, out);
                Ok(())
            }
            _ => self.text_without_quotes(name.as_bytes(), out),
        })
    }

    pub fn line<T>(
        &self,
        fields: impl Iterator<Item = T>,
        out: &mut Vec<u8>,
        write: impl Fn(T, &mut Vec<u8>) -> Result<(), Unquotable>,
    ) -> Result<(), Unquotable> {
        for (index, field) in fields.enumerate() {
            if index > 0 {
                out.extend_from_slice(self.syntax.delimiter.as_bytes());
            }
            write(field, out)?;
        }
        out.extend_from_slice(self.line_end.as_bytes());
        Ok(())
    }

    #[inline]
    pub fn value(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<(), Unquotable> {
        match value {
            Value::Null => out.extend_from_slice(self.syntax.null.as_bytes()),
            Value::Text(text) => return self.text(text.as_bytes(), out),
            _ => {
                let start = out.len();
                write_text(value, &self.spelling, out);
                if (!self.numbers_are_bare || out.len() == start) && !self.is_bare(&out[start..]) {
                    let text = out.split_off(start);
                    return self.text(&text, out);
                }
            }
        }
        Ok(())
    }

    fn is_bare(&self, text: &[u8]) -> bool {
        let Some(&first) = text.first() else { return false };
        let would_be_misread =
            text == self.syntax.null.as_bytes() || (self.syntax.skips_blanks && first == b' ');
        !would_be_misread && !text.iter().any(|&byte| self.is_special[usize::from(byte)])
    }

    pub fn text(&self, text: &[u8], out: &mut Vec<u8>) -> Result<(), Unquotable> {
        if self.is_bare(text) {
            out.extend_from_slice(text);
            return Ok(());
        }
        let start = out.len();
        match self.syntax.quote {
            Some(quote) => self.quoted(text, quote, out),
            None if self.syntax.skips_blanks && text.starts_with(b" ") => {
                return Err(Unquotable::LeadingBlank);
            }
            None if text.is_empty() && self.empty_may_be_null => return Ok(()),
            None => self.text_without_quotes(text, out)?,
        }
        match &out[start..] {
            field if field != self.syntax.null.as_bytes() => Ok(()),
            [] => Err(Unquotable::Empty),
            _ => Err(Unquotable::Null),
        }
    }

    #[inline(always)]
    fn quoted(&self, text: &[u8], quote: u8, out: &mut Vec<u8>) {
        let escape = self.syntax.escape.unwrap_or(quote);
        out.push(quote);
        let mut start = 0;
        for at in memchr::memchr2_iter(quote, escape, text) {
            out.extend_from_slice(&text[start..at]);
            out.push(escape);
            start = at;
        }
        out.extend_from_slice(&text[start..]);
        out.push(quote);
    }

    fn text_without_quotes(&self, text: &[u8], out: &mut Vec<u8>) -> Result<(), Unquotable> {
        for (at, &byte) in text.iter().enumerate() {
            // The start of a separator counts, since the next separator could complete it.
            let starts =
                |separator: &str| separator.bytes().zip(&text[at..]).all(|(one, other)| one == *other);
            match self.syntax.escape {
                _ if !self.is_special[usize::from(byte)] => {}
                Some(escape) => out.push(escape),
                None if starts(&self.syntax.delimiter) || starts(&self.line_end) => {
                    return Err(Unquotable::Separator);
                }
                None if byte == b'\r' || byte == b'\n' => return Err(Unquotable::Separator),
                None => {}
            }
            out.push(byte);
        }
        Ok(())
    }

    /// The delimiter and the quote, if the vector paths write the same bytes as this does.
    pub fn common_rules(&self) -> Option<(u8, u8)> {
        // A line end that is written is one of those that are read by default.
        let line_end = self.syntax.line_end.clone().filter(|it| it != "\n" && it != "\r\n");
        let quotes_all_delimiters = DELIMITERS.concat().bytes().all(|it| self.is_special[usize::from(it)]);
        copying_rules(&Syntax { line_end, ..self.syntax.clone() }).filter(|_| !quotes_all_delimiters)
    }
}

/// The delimiter and the quote of a simple dialect, if its fields can be copied with no look for NULLs.
pub fn copying_rules(syntax: &Syntax) -> Option<(u8, u8)> {
    syntax.simple_delimiter().zip(syntax.quote).filter(|_| syntax.null.is_empty())
}

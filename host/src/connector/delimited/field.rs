//! Writes one field or one record, with quotes only where they are needed.

use dtspump_plugin::Value;

use crate::convert::{Spelling, write_text};
use crate::rows::Syntax;

#[derive(Debug, thiserror::Error)]
#[error("it holds the delimiter or a line end, and there is no `quote` or `escape` to set it off; set one")]
pub struct Unquotable;

/// The rules for one field. The encoder's vector paths are short cuts that give the same bytes.
pub struct FieldWriter {
    pub syntax: Syntax,
    spelling: Spelling,
    pub line_end: String,
    /// The bytes that a bare field may not hold.
    is_special: [bool; 256],
    /// Whether numbers, dates and the like are sure to need no quotes.
    pub figures_are_bare: bool,
}

impl FieldWriter {
    pub fn new(syntax: Syntax, spelling: Spelling) -> Self {
        let is_special = std::array::from_fn(|byte| syntax.is_escapable(byte as u8));
        let figures_are_bare = spelling.date_format.is_none()
            && spelling.decimal.is_none()
            && syntax.null.is_empty()
            && (0..=255).all(|byte: u8| !is_special[usize::from(byte)] || b",;\t|\"\\\r\n".contains(&byte));
        let line_end = syntax.line_end.clone().unwrap_or_else(|| "\n".into());
        Self { syntax, spelling, line_end, is_special, figures_are_bare }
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
            Some(quote) if name != name.trim() => {
                self.quoted(name.as_bytes(), quote, out);
                Ok(())
            }
            _ => self.text(name.as_bytes(), out),
        })
    }

    pub fn record<'a>(
        &self,
        values: impl Iterator<Item = Value<'a>>,
        out: &mut Vec<u8>,
    ) -> Result<(), Unquotable> {
        self.line(values, out, |value, out| self.value(value, out))
    }

    fn line<T>(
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
                if (!self.figures_are_bare || out.len() == start) && !self.is_bare(&out[start..]) {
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
        let Some(quote) = self.syntax.quote else { return self.text_without_quotes(text, out) };
        self.quoted(text, quote, out);
        Ok(())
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
                None if starts(&self.syntax.delimiter) || starts(&self.line_end) => return Err(Unquotable),
                None if byte == b'\r' || byte == b'\n' => return Err(Unquotable),
                None => {}
            }
            out.push(byte);
        }
        Ok(())
    }

    /// The delimiter and the quote, if `syntax` follows the rules that the vector paths know.
    pub fn common_rules(syntax: &Syntax) -> Option<(u8, u8)> {
        let is_common = syntax.delimiter.len() == 1
            && syntax.escape.is_none()
            && !syntax.skips_blanks
            && syntax.null.is_empty()
            && matches!(syntax.line_end.as_deref(), None | Some("\n" | "\r\n"));
        Some((syntax.delimiter.as_bytes()[0], syntax.quote.filter(|_| is_common)?))
    }
}

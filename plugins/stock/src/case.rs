//! `upper` and `lower`, by Unicode's full mapping, which is the same in every locale.

use dtspump_plugin::{Column, Destination, Host, Output, Result, Row, Schema, Status, Transform, Value};

use crate::pairs;

pub type Upper = ChangeCase<true>;
pub type Lower = ChangeCase<false>;

pub struct ChangeCase<const UPPER: bool> {
    pairs: usize,
    /// Holds the text that cannot be written in place, and keeps its memory from row to row.
    scratch: String,
}

impl<const UPPER: bool> Transform for ChangeCase<UPPER> {
    const NAME: &str = if UPPER { "upper" } else { "lower" };
    const DESCRIPTION: &str = if UPPER { "Changes text to upper case" } else { "Changes text to lower case" };
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const ROW_INDEPENDENT: bool = true;
    type Parameters = ();

    fn new((): (), _: &Host) -> Result<Self> {
        Ok(Self { pairs: 0, scratch: String::new() })
    }

    fn describe(&mut self, source: &[Column], listed: Option<&[String]>) -> Result<Option<Vec<Output>>> {
        pairs::describe(source, listed, pairs::any_text)
    }

    fn validate(&mut self, schema: &Schema) -> Result<()> {
        self.pairs = pairs::validate(schema, pairs::as_text)?;
        Ok(())
    }

    #[inline]
    fn transform(&mut self, row: &mut Row) -> Result<Status> {
        for column in 0..self.pairs {
            if row.map_short_ascii(column, column, Self::change_byte) {
                continue;
            }
            let Some(text) = row.source.text(column)? else {
                row.destination.set(column, Value::Null)?;
                continue;
            };
            Self::write(&text, &mut self.scratch, &mut row.destination, column)?;
        }
        Ok(Status::OK)
    }
}

impl<const UPPER: bool> ChangeCase<UPPER> {
    #[inline(always)]
    fn change_byte(byte: u8) -> u8 {
        if UPPER { byte.to_ascii_uppercase() } else { byte.to_ascii_lowercase() }
    }

    /// Sets a destination cell to `text` in this case.
    #[inline(never)]
    pub fn write(
        text: &str,
        scratch: &mut String,
        destination: &mut Destination,
        column: usize,
    ) -> Result<()> {
        scratch.clear();
        let (mut rest, is_ascii) = (text, text.is_ascii());
        while !rest.is_empty() {
            let ascii = if is_ascii { rest.len() } else { rest.bytes().take_while(u8::is_ascii).count() };
            scratch.push_str(&rest[..ascii]);
            let mut others = rest[ascii..].chars();
            match others.next() {
                None => {}
                // Western accents are the commonest, and need no search of Unicode's tables.
                Some(letter @ ('à'..='ö' | 'ø'..='þ')) if UPPER => {
                    scratch.push((letter as u8 - 0x20).into())
                }
                Some(letter @ ('À'..='Ö' | 'Ø'..='Þ')) if UPPER => scratch.push(letter),
                Some(letter) if UPPER => letter.to_uppercase().for_each(|letter| scratch.push(letter)),
                // The one letter whose lower case depends on its neighbours, which only `str` looks at.
                Some('Σ') => return destination.set(column, &text.to_lowercase()),
                Some(letter) => letter.to_lowercase().for_each(|letter| scratch.push(letter)),
            }
            rest = others.as_str();
        }
        if UPPER {
            scratch.make_ascii_uppercase();
        } else {
            scratch.make_ascii_lowercase();
        }
        destination.set(column, &*scratch)
    }
}

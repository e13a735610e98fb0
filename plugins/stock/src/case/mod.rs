//! `upper` and `lower`, by Unicode's full mapping, which is the same in every locale.

mod table;

use dtspump_plugin::{Column, Destination, Host, Output, Result, Row, Schema, Status, Transform, Value};

use crate::pairs;

pub type Upper = ChangeCase<true>;
pub type Lower = ChangeCase<false>;

pub struct ChangeCase<const UPPER: bool> {
    pairs: usize,
    /// The text that cannot be written in place. It keeps its memory from row to row.
    scratch: Vec<u8>,
}

impl<const UPPER: bool> Transform for ChangeCase<UPPER> {
    const NAME: &str = if UPPER { "upper" } else { "lower" };
    const DESCRIPTION: &str = if UPPER { "Changes text to upper case" } else { "Changes text to lower case" };
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const ROW_INDEPENDENT: bool = true;
    type Parameters = ();

    fn new((): (), _: &Host) -> Result<Self> {
        Ok(Self { pairs: 0, scratch: Vec::new() })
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
        scratch: &mut Vec<u8>,
        destination: &mut Destination,
        column: usize,
    ) -> Result<()> {
        scratch.clear();
        if text.is_ascii() {
            scratch.extend_from_slice(text.as_bytes());
        } else {
            table::change_all_but_ascii::<UPPER>(text, scratch);
        }
        scratch.iter_mut().for_each(|byte| *byte = Self::change_byte(*byte));
        destination.set(column, simdutf8::basic::from_utf8(scratch)?)
    }
}

//! `upper` and `lower`, by Unicode's full mapping, which is the same in every locale.

use dtspump_plugin::{Column, Destination, Host, Output, Result, Row, Schema, Status, Transform, Value};

use crate::pairs;

const HIGH_BITS: u64 = u64::from_ne_bytes([0x80; 8]);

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
    /// Sets a destination cell to `text` in this case.
    #[inline(always)]
    pub fn write(
        text: &str,
        scratch: &mut String,
        destination: &mut Destination,
        column: usize,
    ) -> Result<()> {
        if destination.fill_text(column, text.len(), |cell| Self::change_ascii(text.as_bytes(), cell)) {
            return Ok(());
        }
        Self::change_any(text, scratch, destination, column)
    }

    /// Changes and checks in one pass. The result counts only if all of `text` was ASCII.
    ///
    /// Cells are short and differ in length, so a loop over bytes would mispredict its end. Words that
    /// overlap need no such loop.
    #[inline(always)]
    fn change_ascii(text: &[u8], out: &mut [u8]) -> bool {
        let length = text.len();
        let seen = match length {
            0 => 0,
            1 => Self::change_word::<1>(text, out, 0),
            2..4 => Self::change_word::<2>(text, out, 0) | Self::change_word::<2>(text, out, length - 2),
            4..8 => Self::change_word::<4>(text, out, 0) | Self::change_word::<4>(text, out, length - 4),
            8..=16 => Self::change_word::<8>(text, out, 0) | Self::change_word::<8>(text, out, length - 8),
            _ => return Self::change_long_ascii(text, out),
        };
        seen & HIGH_BITS == 0
    }

    /// Changes `N` bytes at once, and gives them as they were.
    #[inline(always)]
    fn change_word<const N: usize>(text: &[u8], out: &mut [u8], at: usize) -> u64 {
        let mut bytes = [0; 8];
        bytes[..N].copy_from_slice(&text[at..][..N]);
        let word = u64::from_le_bytes(bytes);
        // Adding `0x80 - limit` sets the high bit of each ASCII byte that is at least `limit`.
        let at_least = |limit: u8| word.wrapping_add(u64::from_ne_bytes([0x80 - limit; 8]));
        let first = if UPPER { b'a' } else { b'A' };
        let letters = (at_least(first) ^ at_least(first + 26)) & HIGH_BITS;
        out[at..][..N].copy_from_slice(&(word ^ letters >> 2).to_le_bytes()[..N]);
        word
    }

    #[inline(never)]
    fn change_long_ascii(text: &[u8], out: &mut [u8]) -> bool {
        out.copy_from_slice(text);
        if UPPER {
            out.make_ascii_uppercase()
        } else {
            out.make_ascii_lowercase()
        }
        text.is_ascii()
    }

    #[inline(never)]
    fn change_any(
        text: &str,
        scratch: &mut String,
        destination: &mut Destination,
        column: usize,
    ) -> Result<()> {
        scratch.clear();
        if UPPER {
            scratch.extend(text.chars().flat_map(char::to_uppercase));
        } else if text.contains('Σ') {
            // The one letter whose lower case depends on its neighbours, which only `str` looks at.
            scratch.push_str(&text.to_lowercase());
        } else {
            scratch.extend(text.chars().flat_map(char::to_lowercase));
        }
        destination.set(column, &*scratch)
    }
}

//! `upper` and `lower`, by Unicode's full mapping, which is the same in every locale.

use dtspump_plugin::{
    Column, ColumnType, DataType, Destination, Host, Output, Result, Row, Schema, Status, Transform, Value,
};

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
        // A new column gets no width, since text can grow: ß becomes SS.
        pairs::describe(source, listed, |column| ColumnType {
            data_type: DataType::TEXT,
            nullable: column.nullable,
        })
    }

    fn validate(&mut self, schema: &Schema) -> Result<()> {
        self.pairs = pairs::validate(schema, |column| match column.data_type {
            DataType::Text { .. } => column.column_type(),
            _ => ColumnType { data_type: DataType::TEXT, nullable: column.nullable },
        })?;
        Ok(())
    }

    #[inline]
    fn transform(&mut self, row: &mut Row) -> Result<Status> {
        for column in 0..self.pairs {
            let Some(text) = row.source.text(column)? else {
                row.destination.set(column, Value::Null)?;
                continue;
            };
            if !row
                .destination
                .fill_text(column, text.len(), |cell| Self::change_ascii(text.as_bytes(), cell))
            {
                self.change_any(&text, &mut row.destination, column)?;
            }
        }
        Ok(Status::OK)
    }
}

impl<const UPPER: bool> ChangeCase<UPPER> {
    /// Changes and checks in one pass. The result counts only if all of `text` was ASCII.
    #[inline(always)]
    fn change_ascii(text: &[u8], out: &mut [u8]) -> bool {
        let mut seen = 0;
        for (place, byte) in out.iter_mut().zip(text) {
            *place = if UPPER { byte.to_ascii_uppercase() } else { byte.to_ascii_lowercase() };
            seen |= byte;
        }
        seen.is_ascii()
    }

    #[inline(never)]
    fn change_any(&mut self, text: &str, destination: &mut Destination, column: usize) -> Result<()> {
        self.scratch.clear();
        if UPPER {
            self.scratch.extend(text.chars().flat_map(char::to_uppercase));
        } else if text.contains('Σ') {
            // The one letter whose lower case depends on its neighbours, which only `str` looks at.
            self.scratch.push_str(&text.to_lowercase());
        } else {
            self.scratch.extend(text.chars().flat_map(char::to_lowercase));
        }
        destination.set(column, &self.scratch)
    }
}

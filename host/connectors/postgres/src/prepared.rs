//! The messages that prepare a statement and that run it.

use std::io;

use bytes::BytesMut;
use dtspump_core::database::{SqlError, SqlResult};
use dtspump_plugin::Value;
use postgres_protocol::IsNull;
use postgres_protocol::message::frontend::{self, BindError};

use super::types::ScalarType;
use super::wire::Body;
use super::{LEXICON, encode};

#[derive(Default)]
pub struct PostgresStatement {
    pub name: String,
    pub parameters: Vec<ScalarType>,
    pub columns: Vec<(String, ScalarType)>,
    /// The origin of each of the columns.
    pub origins: Vec<ResultOrigin>,
}

/// A result's column as the catalog knows it.
#[derive(Clone, Copy)]
pub struct ResultOrigin {
    /// The table that the column comes from unchanged, and its place there. Otherwise they are 0.
    pub table: u32,
    pub place: i16,
    /// The column's type, or the one under its domain.
    pub id: u32,
    pub modifier: i32,
}

impl PostgresStatement {
    /// A statement that has yet to [`learn`](Self::learn) its types, and the messages that ask for them.
    pub fn request(name: String, sql: &str) -> SqlResult<(Self, BytesMut)> {
        let mut messages = BytesMut::new();
        frontend::parse(&name, &number_marks(sql), [], &mut messages)
            .and_then(|()| frontend::describe(b'S', &name, &mut messages))
            .map_err(|_| SqlError::refused("the statement holds a NUL"))?;
        Ok((Self { name, ..Self::default() }, messages))
    }

    /// Takes in a message of the answer.
    pub fn learn(&mut self, kind: u8, mut body: Body<'_>, money_scale: u8) -> io::Result<()> {
        for _ in 0..if matches!(kind, b't' | b'T') { body.count()? } else { 0 } {
            if kind == b't' {
                self.parameters.push(ScalarType::of(body.int()?.into(), -1, money_scale));
                continue;
            }
            let (name, table) = (body.text()?, u32::from_be_bytes(body.array()?));
            let (place, id) = (i16::from_be_bytes(body.array()?), u32::from_be_bytes(body.array()?));
            let (_size, modifier, _format) = (body.take(2)?, body.int()?, body.take(2)?);
            self.columns.push((name.into_owned(), ScalarType::of(id.into(), modifier, money_scale)));
            self.origins.push(ResultOrigin { table, place, id, modifier });
        }
        Ok(())
    }

    /// Adds the messages that run the statement once. After an error, `out` ends in a part of them.
    pub fn execute<'a>(
        &self,
        values: impl Iterator<Item = Value<'a>>,
        [converted, bytes]: &mut [Vec<u8>; 2],
        out: &mut BytesMut,
    ) -> Result<(), String> {
        let write = |(index, (value, kind)): (usize, (Value<'_>, &ScalarType)), out: &mut BytesMut| {
            let value = encode::admit(value, *kind, true, converted)
                .map_err(|cause| format!("parameter {}: {cause}", index + 1))?;
            if matches!(value, Value::Null) {
                return Ok(IsNull::Yes);
            }
            bytes.clear();
            encode::parameter(value, *kind, bytes);
            out.extend_from_slice(bytes);
            Ok(IsNull::No)
        };
        let formats = self.parameters.iter().map(|kind| i16::from(kind.is_sent_in_binary()));
        let results = self.columns.iter().map(|(_, kind)| i16::from(kind.is_read_in_binary()));
        let values = values.zip(&self.parameters).enumerate();
        match frontend::bind("", &self.name, formats, values, write, results, out) {
            Ok(()) => frontend::execute("", 0, out).map_err(|error| error.to_string()),
            Err(BindError::Conversion(cause)) => Err(cause.to_string()),
            Err(BindError::Serialization(cause)) => Err(cause.to_string()),
        }
    }
}

/// Turns each `?` into `$1`, `$2`...
fn number_marks(sql: &str) -> String {
    let (mut numbered, mut count) = (String::with_capacity(sql.len()), 0);
    for token in LEXICON.tokens(sql) {
        count += usize::from(token == "?");
        match token {
            // The spaces keep it apart from a word on either side.
            "?" => numbered += &format!(" ${count} "),
            "??" => numbered.push('?'),
            other => numbered.push_str(other),
        }
    }
    numbered
}

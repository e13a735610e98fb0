//! Reads the rows that the server sends.

use std::io;

use dtspump_core::report::{RowError, Side};
use dtspump_core::rows::Cells;
use dtspump_plugin::{Decimal, Value};
use dtspump_runtime::convert::{Rules, convert};

use super::calendar;
use super::types::Kind;
use super::wire::Body;

/// Adds the values of a row to `cells`, and gives the fault of any that could not be read.
#[inline]
pub fn row(
    body: &[u8],
    columns: &[(String, Kind)],
    scratch: &mut Vec<u8>,
    cells: &mut Cells,
) -> io::Result<Option<RowError>> {
    let (mut body, mut fault) = (Body(body), None);
    body.count()?;
    for (name, kind) in columns {
        let Ok(length) = usize::try_from(body.int()?) else {
            cells.push(Value::Null);
            continue;
        };
        let bytes = body.take(length)?;
        let mut field = Body(bytes);
        cells.push(match *kind {
            Kind::Bool => Value::Bool(field.array()? != [0]),
            Kind::Int2 => Value::Int(i16::from_be_bytes(field.array()?).into()),
            Kind::Int4 => Value::Int(field.int()?.into()),
            Kind::Int8 => Value::Int(i64::from_be_bytes(field.array()?)),
            Kind::Float4 => Value::Float32(f32::from_be_bytes(field.array()?)),
            Kind::Float8 => Value::Float64(f64::from_be_bytes(field.array()?)),
            Kind::Money { scale } => {
                Value::Decimal(Decimal { units: i64::from_be_bytes(field.array()?).into(), scale })
            }
            Kind::Bytea => Value::Binary(bytes),
            Kind::Uuid => Value::Uuid(field.array()?),
            Kind::Date => calendar::value(field.int()?.into(), *kind, scratch),
            Kind::Time { .. } | Kind::Timestamp { .. } | Kind::TimestampTz { .. } => {
                calendar::value(i64::from_be_bytes(field.array()?), *kind, scratch)
            }
            Kind::Numeric { .. }
            | Kind::LongNumeric { .. }
            | Kind::Text { .. }
            | Kind::Jsonb
            | Kind::Other => {
                match (str::from_utf8(bytes).map(Value::Text), kind) {
                    // NaN stays text.
                    (Ok(text), Kind::Numeric { .. }) => {
                        convert(text, kind.data_type(), &Rules::default(), scratch).unwrap_or(text)
                    }
                    (Ok(text), _) => text,
                    (Err(_), _) => {
                        fault.get_or_insert(
                            RowError::new(Side::Source, "the text is not UTF-8").in_column(name),
                        );
                        Value::Binary(bytes)
                    }
                }
            }
        });
    }
    Ok(fault)
}

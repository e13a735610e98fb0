//! Reads the rows that the server sends.

use std::io;

use dtspump_core::error::{RowError, Side};
use dtspump_core::rows::Cells;
use dtspump_plugin::{Decimal, Value};
use dtspump_runtime::convert::{Rules, convert};

use super::calendar;
use super::types::ScalarType;
use super::wire::Body;

/// Adds the values of a row to `cells`, and gives the fault of any that could not be read.
#[inline]
pub fn row(
    body: &[u8],
    columns: &[(String, ScalarType)],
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
            ScalarType::Bool => Value::Bool(field.array()? != [0]),
            ScalarType::Int2 => Value::Int(i16::from_be_bytes(field.array()?).into()),
            ScalarType::Int4 => Value::Int(field.int()?.into()),
            ScalarType::Int8 => Value::Int(i64::from_be_bytes(field.array()?)),
            ScalarType::Float4 => Value::Float32(f32::from_be_bytes(field.array()?)),
            ScalarType::Float8 => Value::Float64(f64::from_be_bytes(field.array()?)),
            ScalarType::Money { scale } => {
                Value::Decimal(Decimal { units: i64::from_be_bytes(field.array()?).into(), scale })
            }
            ScalarType::Bytea => Value::Binary(bytes),
            ScalarType::Uuid => Value::Uuid(field.array()?),
            ScalarType::Date => calendar::value(field.int()?.into(), *kind, scratch),
            ScalarType::Time { .. } | ScalarType::Timestamp { .. } | ScalarType::TimestampTz { .. } => {
                calendar::value(i64::from_be_bytes(field.array()?), *kind, scratch)
            }
            ScalarType::Numeric { .. }
            | ScalarType::LongNumeric { .. }
            | ScalarType::Text { .. }
            | ScalarType::Jsonb
            | ScalarType::Other => {
                match (str::from_utf8(bytes).map(Value::Text), kind) {
                    // NaN stays text.
                    (Ok(text), ScalarType::Numeric { .. }) => {
                        convert(text, kind.data_type(), &Rules::default(), scratch).unwrap_or(text)
                    }
                    (Ok(text), _) => text,
                    (Err(_), _) => {
                        let error = RowError::new(Side::Source, "the text is not UTF-8");
                        fault.get_or_insert(error.in_column(name));
                        Value::Binary(bytes)
                    }
                }
            }
        });
    }
    Ok(fault)
}

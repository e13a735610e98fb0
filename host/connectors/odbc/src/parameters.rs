//! Lays values out as arrays of parameters.

use std::ops::Range;

use dtspump_core::rows::Cells;
use dtspump_plugin::Value;
use dtspump_runtime::convert::{Spelling, write_text};

use super::api::codes::*;
use super::api::{Binding, ValueArray};
use super::driver::Product::*;
use super::driver::{Driver, Product};

/// The most rows in one call, and about the most bytes, which is well under MySQL's limit on a packet.
const MOST_ROWS: usize = 4096;
const MOST_BYTES: usize = 2 << 20;

/// The longest text form of a value that is neither text nor bytes.
const SPELT_BYTES: usize = 42;

/// What the values in one array have in common.
#[derive(Clone, Copy, Debug, PartialEq)]
enum ParameterType {
    Int,
    Float,
    Text,
    Bytes,
    /// ASCII text, for the driver to turn into this SQL type, with this size and these decimal digits.
    Spelt(i16, usize, i16),
}

impl ParameterType {
    /// The type of a value that is not NULL, and about its length.
    #[inline]
    fn of(value: Value<'_>, driver: &Driver) -> Option<(Self, usize)> {
        let spelt = match (driver.product, value) {
            (_, Value::Null) => return None,
            (_, Value::Text(text)) => return Some((Self::Text, text.len())),
            (_, Value::Binary(bytes)) => return Some((Self::Bytes, bytes.len())),
            // Its driver would give the value a type, where the server can find the right one.
            (Postgres, _) => (VARCHAR, SPELT_BYTES, 0),
            // Its driver has no 64-bit integers.
            (Oracle, Value::Bool(_) | Value::Int(_)) => (VARCHAR, SPELT_BYTES, 0),
            (_, Value::Bool(_) | Value::Int(_)) => return Some((Self::Int, 8)),
            (_, Value::Float32(_) | Value::Float64(_)) => return Some((Self::Float, 8)),
            // As text it would be compared through a float.
            (MySql | SqlServer | Other, Value::Decimal(number)) => (DECIMAL, 38, number.scale.into()),
            (MySql | SqlServer | Other, Value::UInt(_)) => (DECIMAL, 20, 0),
            (SqlServer | Other, Value::Date(_)) => (TYPE_DATE, 10, 0),
            (SqlServer, Value::Time(_)) => (SS_TIME2, 16, 7),
            (SqlServer, Value::Timestamp(_)) => (TYPE_TIMESTAMP, 27, 7),
            (SqlServer, Value::TimestampTz(..)) => (SS_TIMESTAMPOFFSET, 34, 7),
            (Other, Value::Timestamp(_)) => (TYPE_TIMESTAMP, 26, 6),
            _ => (VARCHAR, SPELT_BYTES, 0),
        };
        Some((Self::Spelt(spelt.0, spelt.1, spelt.2), SPELT_BYTES))
    }

    /// The binding and the declaration for values of up to `longest` bytes.
    fn declare(self, longest: usize, driver: &Driver) -> (Binding, (i16, usize, i16)) {
        // One size for all short values lets the server keep one plan. To SQL Server, 0 is `max`.
        let sized = |short, long, limit| match driver.product {
            _ if longest <= limit => (short, limit, 0),
            SqlServer => (short, 0, 0),
            Postgres => (short, longest, 0),
            _ => (long, longest, 0),
        };
        match self {
            Self::Int => (Binding::Int, (BIGINT, 19, 0)),
            Self::Float => (Binding::Float64, (DOUBLE, 15, 0)),
            Self::Text if driver.is_mariadb() => (Binding::Narrow, sized(VARCHAR, LONGVARCHAR, 4000)),
            Self::Text if driver.product == Oracle => (Binding::Wide, sized(WVARCHAR, WLONGVARCHAR, 2000)),
            Self::Text => (Binding::Wide, sized(WVARCHAR, WLONGVARCHAR, 4000)),
            Self::Bytes => (Binding::Bytes, sized(VARBINARY, LONGVARBINARY, 2000)),
            Self::Spelt(sql_type, size, digits) => (Binding::Narrow, (sql_type, size, digits)),
        }
    }
}

#[derive(Default)]
pub struct ParameterArrays {
    pub arrays: Vec<ValueArray>,
    /// The type of each array, and the length of its longest value.
    shapes: Vec<(Option<ParameterType>, usize)>,
    text: Vec<u8>,
}

impl ParameterArrays {
    /// Takes as many of `rows` as go into one call, and gives their number.
    ///
    /// `is_binary` has an entry for each parameter. It is for NULL, which SQL Server does not convert from text.
    pub fn fill(
        &mut self,
        cells: &Cells,
        rows: Range<usize>,
        first_column: usize,
        is_binary: &[bool],
        driver: &Driver,
    ) -> usize {
        self.arrays.resize_with(is_binary.len(), ValueArray::default);
        let count = self.measure(cells, rows.clone(), first_column, driver);
        for (column, (array, &(kind, longest))) in self.arrays.iter_mut().zip(&self.shapes).enumerate() {
            let kind =
                kind.unwrap_or(if is_binary[column] { ParameterType::Bytes } else { ParameterType::Text });
            let binding;
            (binding, array.declared) = kind.declare(longest, driver);
            array.reset(binding, if binding == Binding::Wide { longest * 2 } else { longest }, count);
            for row in 0..count {
                let value = cells.get(rows.start + row, first_column + column);
                put(value, array, row, driver.product, &mut self.text);
            }
        }
        count
    }

    /// Finds the shapes of the rows up to the first that has another kind of value, or would take too much room.
    fn measure(&mut self, cells: &Cells, rows: Range<usize>, first_column: usize, driver: &Driver) -> usize {
        self.shapes.clear();
        self.shapes.resize(self.arrays.len(), (None, 0));
        let most_rows = if self.arrays.is_empty() { 1 } else { rows.len().min(MOST_ROWS) };
        for (count, row) in rows.take(most_rows).enumerate() {
            let (mut width, mut is_alike) = (0, true);
            for (value, (kind, longest)) in cells.row(row).skip(first_column).zip(&self.shapes) {
                let found = ParameterType::of(value, driver);
                is_alike &= found.zip(*kind).is_none_or(|((found, _), kind)| found == kind);
                width += found.map_or(0, |(_, length)| length).max(*longest);
            }
            if count > 0 && (!is_alike || width * (count + 1) > MOST_BYTES) {
                return count;
            }
            for (value, shape) in cells.row(row).skip(first_column).zip(&mut self.shapes) {
                if let Some((kind, length)) = ParameterType::of(value, driver) {
                    *shape = (Some(kind), length.max(shape.1));
                }
            }
        }
        most_rows
    }
}

#[inline]
fn put(value: Value<'_>, array: &mut ValueArray, row: usize, product: Product, text: &mut Vec<u8>) {
    let binding = array.binding();
    let mut copy = |bytes: &[u8]| {
        array.set(row, |room| {
            room[..bytes.len()].copy_from_slice(bytes);
            bytes.len()
        });
    };
    match (binding, value) {
        (_, Value::Null) => {}
        (Binding::Int, Value::Int(number)) => copy(&number.to_ne_bytes()),
        (Binding::Int, Value::Bool(flag)) => copy(&i64::from(flag).to_ne_bytes()),
        (Binding::Float64, Value::Float64(number)) => copy(&number.to_ne_bytes()),
        (Binding::Float64, Value::Float32(number)) => copy(&f64::from(number).to_ne_bytes()),
        (Binding::Wide, Value::Text(text)) => array.set(row, |room| {
            let places = room.as_chunks_mut().0.iter_mut();
            2 * places.zip(text.encode_utf16()).map(|(place, unit)| *place = unit.to_ne_bytes()).count()
        }),
        (_, Value::Text(text)) => copy(text.as_bytes()),
        (_, Value::Binary(bytes)) => copy(bytes),
        _ => {
            spell(value, product, text);
            copy(text);
        }
    }
}

#[inline]
fn spell(value: Value<'_>, product: Product, text: &mut Vec<u8>) {
    text.clear();
    write_text(value, &Spelling::default(), text);
    match (product, value) {
        (Oracle, Value::Bool(flag)) => {
            text.clear();
            text.push(b'0' + u8::from(flag));
        }
        // Oracle lets any punctuation stand for the format's point, so an offset's sign must not come there.
        (Oracle, Value::TimestampTz(moment, _)) if moment.subsec_nanosecond() == 0 => {
            let offset = text.len() - "+00:00".len();
            text.splice(offset..offset, *b".0");
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn oracle_gets_integers_as_text_and_a_fraction_before_each_offset() {
        let moment = jiff::civil::date(2031, 3, 9).at(2, 30, 0, 0);
        for (value, expected) in [
            (Value::Int(i64::MIN), "-9223372036854775808"),
            (Value::Bool(true), "1"),
            (Value::TimestampTz(moment, jiff::tz::offset(-5)), "2031-03-09 02:30:00.0-05:00"),
        ] {
            let (mut cells, mut parameters) = (Cells::default(), ParameterArrays::default());
            cells.reset(1);
            cells.push(value);
            let mut driver = Driver::default();
            driver.product = Oracle;
            parameters.fill(&cells, 0..1, 0, &[false], &driver);
            assert_eq!(parameters.arrays[0].whole(0), Some(expected.as_bytes()));
        }
    }
}

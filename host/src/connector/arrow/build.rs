//! Destination rows, gathered by column until they become Arrow arrays.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::{
    ArrowPrimitiveType, Date32Type, Decimal64Type, Decimal128Type, Float32Type, Float64Type, Int8Type,
    Int16Type, Int32Type, Int64Type, Time64MicrosecondType, Time64NanosecondType, TimestampMicrosecondType,
    TimestampNanosecondType, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{ArrayRef, BinaryArray, BooleanArray, FixedSizeBinaryArray, PrimitiveArray, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType as ArrowType, Field, TimeUnit};
use dtspump_plugin::{DataType, Decimal, Value};
use jiff::civil::DateTime;

use super::calendar::{DAY_SECONDS, DAYS, days_of, micros_of};
use super::{Extension, is_figure};
use crate::convert::{Rules, convert_in_line};
use crate::report::{RowError, Side};
use crate::rows::{EndColumn, Feed, NO_SOURCE, Origin, Rows, Scratch, Slot, fit};

const DAY_MICROS: i64 = DAY_SECONDS * 1_000_000;

/// What times and timestamps are counted in. In 64 bits, neither holds every timestamp.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolution {
    Micros,
    Nanos,
}

/// What some times or timestamps ask of the arrays that will hold them.
#[derive(Clone, Copy, Default)]
pub struct TimeUse {
    /// One has digits past the microsecond.
    pub needs_nanos: bool,
    /// One is too far from 1970 to be counted in nanoseconds.
    pub needs_micros: bool,
    /// One had an offset from UTC, which an array does not keep.
    pub had_offset: bool,
}

impl TimeUse {
    fn misfit(self, resolution: Resolution) -> Option<&'static str> {
        match resolution {
            Resolution::Micros => self.needs_nanos.then_some("it has digits past the column's microseconds"),
            Resolution::Nanos => {
                self.needs_micros.then_some("the column's nanoseconds reach only from 1678 to 2261")
            }
        }
    }
}

/// The field whose arrays hold a destination column.
pub fn field_for(target: &EndColumn, resolution: Resolution) -> Field {
    let unit = if resolution == Resolution::Nanos { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
    let data_type = match target.column.data_type {
        DataType::Bool => ArrowType::Boolean,
        DataType::Int8 => ArrowType::Int8,
        DataType::Int16 => ArrowType::Int16,
        DataType::Int32 => ArrowType::Int32,
        DataType::Int64 => ArrowType::Int64,
        DataType::UInt8 => ArrowType::UInt8,
        DataType::UInt16 => ArrowType::UInt16,
        DataType::UInt32 => ArrowType::UInt32,
        DataType::UInt64 => ArrowType::UInt64,
        DataType::Float32 => ArrowType::Float32,
        DataType::Float64 => ArrowType::Float64,
        DataType::Decimal { precision: precision @ ..=18, scale } => {
            ArrowType::Decimal64(precision, scale as i8)
        }
        DataType::Decimal { precision, scale } => ArrowType::Decimal128(precision, scale as i8),
        DataType::Money => ArrowType::Decimal128(19, 4),
        DataType::Text { .. } => ArrowType::Utf8,
        DataType::Binary { .. } => ArrowType::Binary,
        DataType::Date => ArrowType::Date32,
        DataType::Time => ArrowType::Time64(unit),
        DataType::Timestamp => ArrowType::Timestamp(unit, None),
        DataType::TimestampTz => ArrowType::Timestamp(unit, Some("UTC".into())),
        DataType::Uuid => ArrowType::FixedSizeBinary(16),
    };
    let field = Field::new(target.name(), data_type, target.column.nullable);
    if target.column.data_type == DataType::Uuid { Extension::Uuid.mark(field) } else { field }
}

/// The values of one column. Unlike Arrow's own builders, it can give rows back.
#[derive(Default)]
struct Builder {
    present: Vec<bool>,
    /// For each row: a number's bits, a time's microseconds, or where its `bytes` end.
    words: Vec<i64>,
    /// For each row, if a word is not enough: a number's high bits, or a time's last three digits with
    /// [`HAD_OFFSET`].
    extras: Vec<i64>,
    bytes: Vec<u8>,
}

const HAD_OFFSET: i64 = 1 << 10;

#[inline(always)]
fn has_extras(data_type: DataType) -> bool {
    use DataType::*;
    matches!(data_type, Decimal { precision: 19.., .. } | Money | Time | Timestamp | TimestampTz | Uuid)
}

impl Builder {
    /// Adds a value, and says whether it was of the column's type.
    #[inline(always)]
    fn push(&mut self, value: Value<'_>, data_type: DataType) -> bool {
        use DataType as Type;
        let halves = |number: i128| [number as i64, (number >> 64) as i64];
        let since_1970 = |moment: DateTime| {
            let [micros, nanos] = micros_of(moment.time());
            [days_of(moment.date()) * DAY_MICROS + micros, nanos]
        };
        let [word, extra] = match (value, data_type) {
            (Value::Null, _) => [self.bytes.len() as i64, 0],
            (Value::Bool(flag), Type::Bool) => [flag.into(), 0],
            (
                Value::Int(number),
                Type::Int8
                | Type::Int16
                | Type::Int32
                | Type::Int64
                | Type::UInt8
                | Type::UInt16
                | Type::UInt32,
            ) => [number, 0],
            (Value::UInt(number), Type::UInt64) => [number as i64, 0],
            (Value::Float32(number), Type::Float32) => [number.to_bits().into(), 0],
            (Value::Float64(number), Type::Float64) => [number.to_bits() as i64, 0],
            (Value::Decimal(it), Type::Decimal { scale, .. }) if it.scale == scale => halves(it.units),
            (Value::Decimal(Decimal { units, scale: 4 }), Type::Money) => halves(units),
            (Value::Text(text), Type::Text { .. }) => [self.add_bytes(text.as_bytes()), 0],
            (Value::Binary(bytes), Type::Binary { .. }) => [self.add_bytes(bytes), 0],
            (Value::Uuid(bytes), Type::Uuid) => halves(i128::from_be_bytes(bytes)),
            (Value::Date(date), Type::Date) => [days_of(date), 0],
            (Value::Time(time), Type::Time) => micros_of(time),
            (Value::Timestamp(moment), Type::Timestamp) => since_1970(moment),
            (Value::TimestampTz(moment, offset), Type::TimestampTz) => {
                let [micros, nanos] = since_1970(moment);
                let micros = micros - i64::from(offset.seconds()) * 1_000_000;
                if !DAYS.contains(&micros.div_euclid(DAY_MICROS)) {
                    return false;
                }
                [micros, if offset.is_zero() { nanos } else { nanos | HAD_OFFSET }]
            }
            _ => return false,
        };
        self.present.push(!matches!(value, Value::Null));
        self.words.push(word);
        if has_extras(data_type) {
            self.extras.push(extra);
        }
        true
    }

    #[inline(always)]
    fn add_bytes(&mut self, bytes: &[u8]) -> i64 {
        self.bytes.extend_from_slice(bytes);
        self.bytes.len() as i64
    }

    fn add_rows(&mut self, rows: Rows<'_>, range: Range<usize>, feed: &Feed, scratch: &mut Scratch) -> Added {
        // The commonest types each get a copy of the loop, with no choice of type left in it.
        match feed.target.column.data_type {
            DataType::Int32 => self.add_as(DataType::Int32, rows, range, feed, scratch),
            DataType::Int64 => self.add_as(DataType::Int64, rows, range, feed, scratch),
            DataType::Float64 => self.add_as(DataType::Float64, rows, range, feed, scratch),
            DataType::Date => self.add_as(DataType::Date, rows, range, feed, scratch),
            DataType::Timestamp => self.add_as(DataType::Timestamp, rows, range, feed, scratch),
            DataType::TEXT => self.add_as(DataType::TEXT, rows, range, feed, scratch),
            DataType::Decimal { precision, scale } => {
                self.add_as(DataType::Decimal { precision, scale }, rows, range, feed, scratch)
            }
            _ => range.into_iter().try_for_each(|row| self.add_row(rows, row, feed, scratch)),
        }
    }

    /// Takes a short cut for text, and for the fields of a delimited source that convert.
    #[inline(always)]
    fn add_as(
        &mut self,
        data_type: DataType,
        rows: Rows<'_>,
        mut range: Range<usize>,
        feed: &Feed,
        scratch: &mut Scratch,
    ) -> Added {
        let Origin::Source(Slot::Field(field)) = feed.origin else {
            let takes_text = data_type == DataType::TEXT && feed.conversion.is_none();
            return range.try_for_each(|row| {
                match takes_text.then(|| rows.text_span(row, feed.origin)).flatten() {
                    Some((bytes, span)) => {
                        let end = self.add_bytes(&bytes[span]);
                        self.words.push(end);
                        self.present.push(true);
                        Ok(())
                    }
                    None => self.add_row(rows, row, feed, scratch),
                }
            });
        };
        for row in range {
            let source = rows.output.sources[row];
            let is_added = source != NO_SOURCE
                && match (
                    rows.chunk.records.field(source as usize, field, &mut scratch.unquoted),
                    &feed.conversion,
                ) {
                    (None, _) => feed.target.column.nullable && self.push(Value::Null, data_type),
                    (Some(text), _) if data_type == DataType::TEXT => self.push(Value::Text(text), data_type),
                    (Some(text), Some(rules)) => {
                        match convert_in_line(Value::Text(text), data_type, rules, &mut scratch.converted) {
                            Ok(value) => self.push(value, data_type),
                            Err(_) => false,
                        }
                    }
                    (Some(_), None) => false,
                };
            if !is_added {
                self.add_row(rows, row, feed, scratch)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn add_row(&mut self, rows: Rows<'_>, row: usize, feed: &Feed, scratch: &mut Scratch) -> Added {
        let value = rows.value(row, feed, scratch).map_err(|error| (row, error))?;
        if self.push(value, feed.target.column.data_type) {
            return Ok(());
        }
        self.push_stray(value, &feed.target).map_err(|error| (row, error))
    }

    /// An untyped column may bring values of any type.
    #[inline(never)]
    fn push_stray(&mut self, value: Value<'_>, target: &EndColumn) -> Result<(), RowError> {
        let mut scratch = Vec::new();
        let fitted = fit(value, target, &Rules::default(), &mut scratch, Side::Destination)?;
        if self.push(fitted, target.column.data_type) {
            return Ok(());
        }
        let cause = "in UTC it is outside the years 1 to 9999; give the column the type text";
        Err(RowError::new(Side::Destination, cause).in_column(target.name()).with_value(value))
    }

    /// Where a row starts in `bytes`.
    fn start_of(&self, row: usize) -> usize {
        row.checked_sub(1)
            .filter(|_| !self.bytes.is_empty())
            .map_or(0, |previous| self.words[previous] as usize)
    }

    fn truncate(&mut self, len: usize) {
        self.present.truncate(len);
        self.words.truncate(len);
        self.extras.truncate(len);
        self.bytes.truncate(self.start_of(self.words.len()));
    }

    fn append(&mut self, other: &Self, rows: Range<usize>, data_type: DataType) {
        self.present.extend_from_slice(&other.present[rows.clone()]);
        self.extras.extend_from_slice(other.extras.get(rows.clone()).unwrap_or_default());
        let bytes = other.start_of(rows.start)..other.start_of(rows.end);
        let shift = if is_figure(data_type) { 0 } else { self.bytes.len() as i64 - bytes.start as i64 };
        self.words.extend(other.words[rows].iter().map(|word| word + shift));
        self.bytes.extend_from_slice(&other.bytes[bytes]);
    }

    fn to_array(&self, data_type: &ArrowType) -> ArrayRef {
        let len = self.words.len();
        let nulls = self.present.contains(&false).then(|| NullBuffer::from(&self.present[..]));
        let (words, pairs) = (self.words.iter().copied(), self.words.iter().zip(&self.extras));
        let wide = pairs.clone().map(|(&low, &high)| i128::from(high) << 64 | i128::from(low as u64));
        let nanos = pairs.map(|(&micros, extra)| micros.wrapping_mul(1000).wrapping_add(extra & !HAD_OFFSET));
        let offsets =
            || OffsetBuffer::new([0].into_iter().chain(words.clone().map(|end| end as i32)).collect());
        let array = Numbers { data_type, nulls: nulls.clone() };
        match data_type {
            ArrowType::Boolean => Arc::new(BooleanArray::new(
                BooleanBuffer::collect_bool(len, |row| self.words[row] != 0),
                nulls,
            )),
            ArrowType::Int8 => array.of::<Int8Type>(words.map(|word| word as _)),
            ArrowType::Int16 => array.of::<Int16Type>(words.map(|word| word as _)),
            ArrowType::Int32 => array.of::<Int32Type>(words.map(|word| word as _)),
            ArrowType::Int64 => array.of::<Int64Type>(words),
            ArrowType::UInt8 => array.of::<UInt8Type>(words.map(|word| word as _)),
            ArrowType::UInt16 => array.of::<UInt16Type>(words.map(|word| word as _)),
            ArrowType::UInt32 => array.of::<UInt32Type>(words.map(|word| word as _)),
            ArrowType::UInt64 => array.of::<UInt64Type>(words.map(|word| word as _)),
            ArrowType::Float32 => array.of::<Float32Type>(words.map(|word| f32::from_bits(word as _))),
            ArrowType::Float64 => array.of::<Float64Type>(words.map(|word| f64::from_bits(word as _))),
            ArrowType::Decimal64(..) => array.of::<Decimal64Type>(words),
            ArrowType::Decimal128(..=18, _) => array.of::<Decimal128Type>(words.map(i128::from)),
            ArrowType::Decimal128(..) => array.of::<Decimal128Type>(wide),
            ArrowType::Date32 => array.of::<Date32Type>(words.map(|word| word as _)),
            ArrowType::Time64(TimeUnit::Nanosecond) => array.of::<Time64NanosecondType>(nanos),
            ArrowType::Time64(_) => array.of::<Time64MicrosecondType>(words),
            ArrowType::Timestamp(TimeUnit::Nanosecond, _) => array.of::<TimestampNanosecondType>(nanos),
            ArrowType::Timestamp(..) => array.of::<TimestampMicrosecondType>(words),
            ArrowType::Utf8 => Arc::new(StringArray::new(offsets(), self.bytes[..].into(), nulls)),
            ArrowType::Binary => Arc::new(BinaryArray::new(offsets(), self.bytes[..].into(), nulls)),
            ArrowType::FixedSizeBinary(16) => {
                Arc::new(FixedSizeBinaryArray::new(16, wide.flat_map(i128::to_be_bytes).collect(), nulls))
            }
            other => unreachable!("`field_for` never gives {other}"),
        }
    }
}

struct Numbers<'a> {
    data_type: &'a ArrowType,
    nulls: Option<NullBuffer>,
}

impl Numbers<'_> {
    fn of<T: ArrowPrimitiveType>(self, values: impl Iterator<Item = T::Native>) -> ArrayRef {
        let values: Vec<_> = values.collect();
        Arc::new(PrimitiveArray::<T>::new(values.into(), self.nulls).with_data_type(self.data_type.clone()))
    }
}

/// The error is a row that has no place in its columns, and why.
type Added = Result<(), (usize, RowError)>;

/// A builder for each of a destination's columns.
#[derive(Default)]
pub struct Builders {
    columns: Vec<Builder>,
}

impl Builders {
    pub fn new(columns: usize) -> Self {
        Self { columns: (0..columns).map(|_| Builder::default()).collect() }
    }

    /// Adds a value to one column, and says whether it was of that column's type.
    #[inline(always)]
    pub fn push(&mut self, column: usize, value: Value<'_>, data_type: DataType) -> bool {
        self.columns[column].push(value, data_type)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, |column| column.words.len())
    }

    /// About how much memory the rows take.
    pub fn size(&self) -> usize {
        self.columns.iter().map(|column| 8 * column.words.len() + column.bytes.len()).sum()
    }

    /// Keeps the first `len` rows.
    pub fn truncate(&mut self, len: usize) {
        self.columns.iter_mut().for_each(|column| column.truncate(len));
    }

    /// As [`Encoder::encode`](crate::connector::Encoder::encode).
    ///
    /// `resolutions` has those of the time columns that are settled already. A row that one cannot hold fails.
    pub fn add_rows(
        &mut self,
        feeds: &[Feed],
        resolutions: &[(usize, Resolution)],
        rows: Rows<'_>,
        first: usize,
    ) -> Added {
        self.columns.resize_with(feeds.len(), Builder::default);
        let (held, len, mut scratch) = (self.len(), rows.output.sources.len(), Scratch::default());
        // Rows go in blocks, a column at a time. A failure wastes the rest of a block, so blocks start small.
        let (mut start, mut block) = (first, 4);
        while start < len {
            let (mut end, mut added) = (len.min(start + block), Ok(()));
            for (column, feed) in self.columns.iter_mut().zip(feeds) {
                if let Err((row, error)) = column.add_rows(rows, start..end, feed, &mut scratch) {
                    (end, added) = (row, Err((row, error)));
                }
            }
            for &(column, resolution) in resolutions {
                let place = |row: usize| held + row - first;
                let misfit =
                    |row| Some((row, self.time_use(column, place(row)..place(row) + 1).misfit(resolution)?));
                if let Some((row, cause)) = (start..end).find_map(misfit) {
                    let value = rows.value(row, &feeds[column], &mut scratch).unwrap_or(Value::Null);
                    let error =
                        RowError::new(Side::Destination, format!("{cause}; give the column the type text"));
                    (end, added) =
                        (row, Err((row, error.in_column(feeds[column].target.name()).with_value(value))));
                }
            }
            added?;
            (start, block) = (end, (2 * block).min(256));
        }
        Ok(())
    }

    pub fn append(&mut self, feeds: &[Feed], other: &Self, rows: Range<usize>) {
        self.columns.resize_with(feeds.len(), Builder::default);
        for ((column, other), feed) in self.columns.iter_mut().zip(&other.columns).zip(feeds) {
            column.append(other, rows.clone(), feed.target.column.data_type);
        }
    }

    /// What some rows of a time or timestamp column ask of their array.
    pub fn time_use(&self, column: usize, rows: Range<usize>) -> TimeUse {
        let Builder { words, extras, .. } = &self.columns[column];
        let all_extras = extras[rows.clone()].iter().fold(0, |all, extra| all | extra);
        let fits_nanos = |(&micros, extra): (&i64, &i64)| {
            i64::try_from(i128::from(micros) * 1000 + i128::from(extra & !HAD_OFFSET)).is_ok()
        };
        TimeUse {
            needs_nanos: all_extras & !HAD_OFFSET != 0,
            needs_micros: !words[rows.clone()].iter().zip(&extras[rows]).all(fits_nanos),
            had_offset: all_extras & HAD_OFFSET != 0,
        }
    }

    /// Whether a column's first values seldom repeat.
    pub fn is_varied(&self, column: usize) -> bool {
        const SAMPLE_ROWS: usize = 2048;
        let Some(builder) = self.columns.get(column) else { return false };
        let key = |row: usize| match builder.bytes.is_empty() {
            true => (builder.words[row], builder.extras.get(row), &[][..]),
            false => (0, None, &builder.bytes[builder.start_of(row)..builder.start_of(row + 1)]),
        };
        let sample = (0..self.len()).filter(|&row| builder.present[row]).take(SAMPLE_ROWS);
        10 * sample.clone().map(key).collect::<HashSet<_>>().len() > 9 * sample.count()
    }

    /// The rows of a column, for a field from [`field_for`] whose resolution holds them.
    pub fn to_array(&self, column: usize, field: &Field) -> ArrayRef {
        self.columns[column].to_array(field.data_type())
    }
}

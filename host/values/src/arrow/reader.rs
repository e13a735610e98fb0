//! Reads one Arrow array as values.

use std::ops::{Range, RangeInclusive};

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal256Type, Float16Type};
use arrow_array::{Array, ArrayRef, BinaryArray, FixedSizeBinaryArray, StringArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow_schema::{DataType as ArrowType, Field, TimeUnit};
use dtspump_plugin::{DataType, Decimal, Value};
use dtspump_runtime::convert::{Spelling, write_in_line};
use dtspump_runtime::keys::SELECT;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::Extension;
use super::calendar::{DAY_SECONDS, DAYS, SECOND_NANOS, date_of, moment_of, tick_nanos, time_of};
use super::nested_reader::NestedReader;
use crate::RECORD_LIMIT;

/// The Julian day of 1 January 1970.
const JULIAN_EPOCH: i64 = 2_440_588;

const DAY_NANOS: i64 = DAY_SECONDS * SECOND_NANOS;

enum Values {
    Bool(BooleanBuffer),
    Int32(ScalarBuffer<i32>),
    Int64(ScalarBuffer<i64>),
    UInt64(ScalarBuffer<u64>),
    Float32(ScalarBuffer<f32>),
    Float64(ScalarBuffer<f64>),
    Decimal {
        units: ScalarBuffer<i128>,
        precision: u8,
        scale: u8,
    },
    Text(StringArray),
    /// Text in which some values are not UTF-8.
    MixedText(BinaryArray),
    Binary(BinaryArray),
    FixedBinary(FixedSizeBinaryArray),
    Uuid(FixedSizeBinaryArray),
    Date(ScalarBuffer<i32>),
    Time {
        ticks: ScalarBuffer<i64>,
        tick_nanos: i64,
    },
    Timestamp {
        ticks: ScalarBuffer<i64>,
        unit: TimeUnit,
        is_utc: bool,
    },
    Int96(FixedSizeBinaryArray),
}

/// Why a whole column cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum UnreadableColumn {
    #[error("column `{}` is of the type {}, which cannot be read; leave it out with {SELECT}", .0.name(), .0.data_type())]
    Type(Box<Field>),
    #[error("column `{0}` has values longer than the limit of {limit} MiB", limit = RECORD_LIMIT >> 20)]
    TooLong(String),
}

/// A row whose value is outside its column's type, and the reason.
pub type InvalidValue = (usize, &'static str);

/// Reads one array. It shares the array's buffers wherever values can be read from them as they are.
pub struct ArrayReader {
    pub data_type: DataType,
    values: Values,
    nulls: Option<NullBuffer>,
}

impl ArrayReader {
    /// A reader for the array, with the rows whose values are invalid. A nested array is read as JSON text.
    pub fn new(field: &Field, array: &dyn Array) -> Result<(Self, Vec<InvalidValue>), UnreadableColumn> {
        let mut invalid = Vec::new();
        if let Some(reader) = Self::flat(field, array) {
            if !reader.are_all_valid() {
                invalid.extend((0..array.len()).filter_map(|row| Some((row, reader.why_invalid(row)?))));
            }
            return Ok((reader, invalid));
        }
        let nested =
            NestedReader::new(field, array).ok_or_else(|| UnreadableColumn::Type(field.clone().into()))?;
        let texts = nested.to_texts(array.len(), &mut invalid);
        let texts = texts.ok_or_else(|| UnreadableColumn::TooLong(field.name().clone()))?;
        Ok((Self::flat(field, &texts).expect("text can be read"), invalid))
    }

    /// A reader with no rows, in place of a column that nothing reads.
    pub fn empty() -> Self {
        Self { data_type: DataType::Bool, values: Values::Bool(BooleanBuffer::new_unset(0)), nulls: None }
    }

    /// A reader for an array of scalars. `None` if the array is nested, or of a type that no [`Value`] holds.
    pub(super) fn flat(field: &Field, array: &dyn Array) -> Option<Self> {
        let bytes = || array.as_fixed_size_binary().clone();
        let text = |texts: StringArray| (DataType::TEXT, Values::Text(texts));
        let (data_type, values) = match (array.data_type(), Extension::of(field)) {
            (ArrowType::FixedSizeBinary(16), Some(Extension::Uuid)) => {
                (DataType::Uuid, Values::Uuid(bytes()))
            }
            (ArrowType::FixedSizeBinary(12), Some(Extension::Int96)) => {
                (DataType::Timestamp, Values::Int96(bytes()))
            }
            (ArrowType::FixedSizeBinary(12), Some(Extension::Interval)) => {
                text(bytes().iter().map(|bytes| bytes.map(interval_text)).collect())
            }
            (ArrowType::FixedSizeBinary(width), _) => {
                let width = u32::try_from(*width).ok().filter(|&width| width > 0);
                (DataType::Binary { width }, Values::FixedBinary(bytes()))
            }
            (ArrowType::Binary, _) => {
                (DataType::Binary { width: None }, Values::Binary(array.as_binary().clone()))
            }
            (ArrowType::Utf8, _) if is_utf8(array.as_string()) => text(array.as_string().clone()),
            (ArrowType::Utf8, _) => (DataType::TEXT, Values::MixedText(array.as_string().clone().into())),
            (ArrowType::Null, _) => text(StringArray::new_null(array.len())),
            // It has more digits than a `Decimal` holds.
            (ArrowType::Decimal256(..), _) => {
                let decimals = array.as_primitive::<Decimal256Type>();
                let spell = |row| decimals.is_valid(row).then(|| decimals.value_as_string(row));
                text((0..array.len()).map(spell).collect())
            }
            _ => numbers(array)?,
        };
        Some(Self { data_type, values, nulls: array.logical_nulls().filter(|nulls| nulls.null_count() > 0) })
    }

    #[inline(always)]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// The value in a row. The error is what is stored there, if that is outside the type's range.
    #[inline(always)]
    pub fn get(&self, row: usize) -> Result<Value<'_>, Value<'_>> {
        if self.is_null(row) {
            return Ok(Value::Null);
        }
        Ok(match &self.values {
            Values::Bool(flags) => Value::Bool(flags.value(row)),
            Values::Int32(numbers) => Value::Int(numbers[row].into()),
            Values::Int64(numbers) => Value::Int(numbers[row]),
            Values::UInt64(numbers) => Value::UInt(numbers[row]),
            Values::Float32(numbers) => Value::Float32(numbers[row]),
            Values::Float64(numbers) => Value::Float64(numbers[row]),
            Values::Decimal { units, scale, .. } => {
                Value::Decimal(Decimal { units: units[row], scale: *scale })
            }
            Values::Text(texts) => Value::Text(texts.value(row)),
            Values::MixedText(bytes) => return text_or_bytes(bytes.value(row)),
            Values::Binary(bytes) => Value::Binary(bytes.value(row)),
            Values::FixedBinary(bytes) => Value::Binary(bytes.value(row)),
            Values::Uuid(bytes) => Value::Uuid(bytes.value(row).try_into().expect("the width is 16")),
            Values::Date(days) => Value::Date(date_of(days[row].into()).ok_or(Value::Int(days[row].into()))?),
            Values::Time { ticks, tick_nanos } => {
                Value::Time(time_of(ticks[row].saturating_mul(*tick_nanos)).ok_or(Value::Int(ticks[row]))?)
            }
            Values::Timestamp { ticks, unit, is_utc } => {
                let moment = match unit {
                    TimeUnit::Second => moment_of::<1>(ticks[row]),
                    TimeUnit::Millisecond => moment_of::<1000>(ticks[row]),
                    TimeUnit::Microsecond => moment_of::<1_000_000>(ticks[row]),
                    TimeUnit::Nanosecond => moment_of::<SECOND_NANOS>(ticks[row]),
                };
                let moment = moment.ok_or(Value::Int(ticks[row]))?;
                if *is_utc { Value::TimestampTz(moment, Offset::UTC) } else { Value::Timestamp(moment) }
            }
            Values::Int96(bytes) => {
                Value::Timestamp(int96_moment(bytes.value(row)).ok_or(Value::Binary(bytes.value(row)))?)
            }
        })
    }

    /// Writes the text form of a value, with the default spelling. This is quicker than getting it first.
    #[inline(never)]
    pub fn write_text(&self, row: usize, out: &mut Vec<u8>) {
        if let Ok(value) = self.get(row) {
            write_in_line(value, const { &Spelling { date_format: None, decimal: None } }, out);
        }
    }

    /// The number that a builder of this column's type keeps for a row, if it is stored as just that.
    #[inline(always)]
    pub fn word(&self, row: usize) -> Option<i64> {
        let word = match &self.values {
            Values::Int32(numbers) | Values::Date(numbers) => numbers[row].into(),
            Values::Int64(numbers)
            | Values::Timestamp { ticks: numbers, unit: TimeUnit::Microsecond, .. } => numbers[row],
            Values::Float64(numbers) => numbers[row].to_bits() as i64,
            Values::Decimal { units, precision: ..=18, .. } => units[row] as i64,
            _ => return None,
        };
        (!self.is_null(row)).then_some(word)
    }

    /// A text value as a range of a longer buffer.
    #[inline(always)]
    pub fn text_span(&self, row: usize) -> Option<(&[u8], Range<usize>)> {
        let Values::Text(texts) = &self.values else { return None };
        let offsets = texts.value_offsets();
        (!self.is_null(row)).then(|| (texts.value_data(), offsets[row] as usize..offsets[row + 1] as usize))
    }

    /// Why a row's value is outside this column's type, if it is.
    pub(super) fn why_invalid(&self, row: usize) -> Option<&'static str> {
        match (self.get(row), &self.values) {
            (Ok(Value::Decimal(Decimal { units, .. })), Values::Decimal { precision, .. }) => {
                (!digits(*precision).contains(&units))
                    .then_some("it has more digits than its column declares")
            }
            (Ok(_), _) => None,
            (Err(_), Values::MixedText(_)) => Some("it is not UTF-8 text"),
            (Err(_), Values::Time { .. }) => Some("it is not a time within a day"),
            (Err(_), _) => Some("it is a date outside the years 1 to 9999"),
        }
    }

    /// Whether [`Self::why_invalid`] is sure to find nothing. This check is much quicker.
    fn are_all_valid(&self) -> bool {
        fn all_in<T: Copy + PartialOrd>(numbers: &[T], range: RangeInclusive<T>) -> bool {
            numbers.iter().fold(true, |so_far, number| so_far & range.contains(number))
        }
        match &self.values {
            Values::Decimal { units, precision, .. } => all_in(units, digits(*precision)),
            Values::Date(days) => all_in(days, *DAYS.start() as i32..=*DAYS.end() as i32),
            Values::Time { ticks, tick_nanos } => all_in(ticks, 0..=DAY_NANOS / tick_nanos - 1),
            Values::Timestamp { ticks, unit, .. } => {
                let start_of = |day: i64| day.saturating_mul(DAY_NANOS / tick_nanos(*unit));
                all_in(ticks, start_of(*DAYS.start())..=start_of(DAYS.end() + 1) - 1)
            }
            Values::Int96(_) | Values::MixedText(_) => false,
            _ => true,
        }
    }
}

/// About how many bytes an array's values take, not counting the rest of an array that it is a slice of.
pub fn size_of_values(array: &ArrayRef) -> usize {
    let span = |offsets: &[i32]| (offsets[offsets.len() - 1] - offsets[0]) as usize;
    match array.data_type() {
        ArrowType::Utf8 => 4 * array.len() + span(array.as_string::<i32>().value_offsets()),
        ArrowType::Binary => 4 * array.len() + span(array.as_binary::<i32>().value_offsets()),
        ArrowType::FixedSizeBinary(width) => *width as usize * array.len(),
        nested if nested.is_nested() => array.get_buffer_memory_size(),
        other => other.primitive_width().unwrap_or(1) * array.len(),
    }
}

/// Whether each value is UTF-8. Spark and pyarrow let any bytes into a string, and Arrow's C interface hands them
/// on. The array's offsets must ascend, and lie within its bytes.
fn is_utf8(texts: &StringArray) -> bool {
    let offsets = texts.value_offsets();
    let (start, end) = (offsets[0].as_usize(), offsets[texts.len()].as_usize());
    let bytes = &texts.value_data()[start..end];
    bytes.is_ascii()
        || simdutf8::basic::from_utf8(bytes)
            .is_ok_and(|text| offsets.iter().all(|&offset| text.is_char_boundary(offset.as_usize() - start)))
}

#[cold]
fn text_or_bytes(bytes: &[u8]) -> Result<Value<'_>, Value<'_>> {
    str::from_utf8(bytes).map(Value::Text).map_err(|_| Value::Binary(bytes))
}

/// The type and the values of an array of numbers, or of dates or times that are stored as numbers.
fn numbers(array: &dyn Array) -> Option<(DataType, Values)> {
    fn stored<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
        let data = array.to_data();
        ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
    }
    fn widened<T: ArrowNativeType + Into<i64>>(array: &dyn Array) -> ScalarBuffer<i64> {
        stored::<T>(array).iter().map(|&number| number.into()).collect()
    }
    let times = |ticks, unit| (DataType::Time, Values::Time { ticks, tick_nanos: tick_nanos(unit) });
    Some(match *array.data_type() {
        ArrowType::Boolean => (DataType::Bool, Values::Bool(array.as_boolean().values().clone())),
        ArrowType::Int8 => (DataType::Int8, Values::Int64(widened::<i8>(array))),
        ArrowType::Int16 => (DataType::Int16, Values::Int64(widened::<i16>(array))),
        ArrowType::Int32 => (DataType::Int32, Values::Int32(stored(array))),
        ArrowType::Int64 => (DataType::Int64, Values::Int64(stored(array))),
        ArrowType::UInt8 => (DataType::UInt8, Values::Int64(widened::<u8>(array))),
        ArrowType::UInt16 => (DataType::UInt16, Values::Int64(widened::<u16>(array))),
        ArrowType::UInt32 => (DataType::UInt32, Values::Int64(widened::<u32>(array))),
        ArrowType::UInt64 => (DataType::UInt64, Values::UInt64(stored(array))),
        ArrowType::Float16 => {
            let halves = array.as_primitive::<Float16Type>().values();
            (DataType::Float32, Values::Float32(halves.iter().map(|half| half.to_f32()).collect()))
        }
        ArrowType::Float32 => (DataType::Float32, Values::Float32(stored(array))),
        ArrowType::Float64 => (DataType::Float64, Values::Float64(stored(array))),
        ArrowType::Decimal128(precision @ 1..=38, scale) => {
            let scale = u8::try_from(scale).ok().filter(|&scale| scale <= precision)?;
            let units = stored(array);
            (DataType::Decimal { precision, scale }, Values::Decimal { units, precision, scale })
        }
        ArrowType::Date32 => (DataType::Date, Values::Date(stored(array))),
        ArrowType::Time32(unit @ TimeUnit::Millisecond) => times(widened::<i32>(array), unit),
        ArrowType::Time64(unit) => times(stored(array), unit),
        ArrowType::Timestamp(unit, ref zone) => {
            let data_type = if zone.is_some() { DataType::TimestampTz } else { DataType::Timestamp };
            (data_type, Values::Timestamp { ticks: stored(array), unit, is_utc: zone.is_some() })
        }
        _ => return None,
    })
}

/// The range of the numbers that have up to `precision` digits.
fn digits(precision: u8) -> RangeInclusive<i128> {
    let largest = 10_i128.pow(precision.into()) - 1;
    -largest..=largest
}

fn int96_moment(bytes: &[u8]) -> Option<DateTime> {
    let (nanos, day) = (i64::from_le_bytes(*bytes.first_chunk()?), i32::from_le_bytes(*bytes.last_chunk()?));
    // Some writers give a moment before 1970 a negative time of day.
    let date = date_of(i64::from(day) - JULIAN_EPOCH + nanos.div_euclid(DAY_NANOS))?;
    Some(date.to_datetime(time_of(nanos.rem_euclid(DAY_NANOS))?))
}

/// Parquet's interval as an ISO 8601 duration.
fn interval_text(bytes: &[u8]) -> String {
    let [months, days, millis] = std::array::from_fn(|part| u32::from_le_bytes(bytes.as_chunks().0[part]));
    format!("P{months}M{days}DT{}.{:03}S", millis / 1000, millis % 1000)
}

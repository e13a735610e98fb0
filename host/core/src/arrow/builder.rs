//! The values of one destination column, on their way to an Arrow array.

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
use dtspump_runtime::convert::{Rules, convert_in_line};
use jiff::civil::DateTime;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::build::{Resolution, TimeUse, field_for};
use super::calendar::{DAY_SECONDS, DAYS, days_of, micros_of};
use super::content::item_of;
use super::is_figure;
use super::nest::{Nest, push_single};
use crate::nested::{Json, misfit, write_json, write_value};
use crate::report::{RowError, Side};
use crate::rows::{Content, EndColumn, Feed, NO_SOURCE, Origin, Rows, Scratch, Slot, fit};
use crate::simd::{BLOCK, push_block, whole_block_at};

const DAY_MICROS: i64 = DAY_SECONDS * 1_000_000;

/// Unlike Arrow's own builders, it can give rows back.
#[derive(Default)]
pub struct Builder {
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
    pub fn push(&mut self, value: Value<'_>, data_type: DataType) -> bool {
        use DataType as Type;
        let halves = |number: i128| [number as i64, (number >> 64) as i64];
        let since_1970 = |moment: DateTime| {
            let [micros, nanos] = micros_of(moment.time());
            [days_of(moment.date()) * DAY_MICROS + micros, nanos]
        };
        let words = match (value, data_type) {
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
        self.push_words(!matches!(value, Value::Null), words, data_type);
        true
    }

    #[inline(always)]
    fn push_words(&mut self, is_present: bool, [word, extra]: [i64; 2], data_type: DataType) {
        self.present.push(is_present);
        self.words.push(word);
        if has_extras(data_type) {
            self.extras.push(extra);
        }
    }

    #[inline(always)]
    fn add_span(&mut self, bytes: &[u8], span: Range<usize>) -> i64 {
        match whole_block_at(bytes, span.start).filter(|_| span.len() <= BLOCK) {
            Some(block) => push_block(&mut self.bytes, block, span.len()),
            None => self.bytes.extend_from_slice(&bytes[span]),
        }
        self.bytes.len() as i64
    }

    #[inline(always)]
    fn add_bytes(&mut self, bytes: &[u8]) -> i64 {
        self.bytes.extend_from_slice(bytes);
        self.bytes.len() as i64
    }

    pub fn add_rows(
        &mut self,
        rows: Rows<'_>,
        range: Range<usize>,
        feed: &Feed,
        scratch: &mut Scratch,
    ) -> Added {
        // The commonest types each get a copy of the loop, with no choice of type left in it.
        match feed.target.column.data_type {
            DataType::Text { .. } if !feed.target.content().is_plain() => {
                self.add_described(rows, range, feed, scratch)
            }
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

    /// Takes a short cut for values that are stored as they will be kept, and for text that converts.
    #[inline(always)]
    fn add_as(
        &mut self,
        data_type: DataType,
        rows: Rows<'_>,
        range: Range<usize>,
        feed: &Feed,
        scratch: &mut Scratch,
    ) -> Added {
        let same_array = match feed.origin {
            Origin::Source(Slot::Array(column)) => Some(rows.chunk.arrays.column(column)),
            _ => None,
        }
        .filter(|array| array.data_type == data_type);
        for row in range {
            let source = rows.output.sources[row];
            let word = match data_type {
                DataType::TEXT => {
                    rows.text_span(row, feed.origin).map(|(bytes, span)| self.add_span(bytes, span))
                }
                _ => same_array.filter(|_| source != NO_SOURCE).and_then(|array| array.word(source as usize)),
            };
            if let Some(word) = word {
                self.push_words(true, [word, 0], data_type);
                continue;
            }
            let is_added = match (rows.raw_value(row, feed.origin, &mut scratch.unquoted), &feed.conversion) {
                (Value::Null, _) => feed.target.column.nullable && self.push(Value::Null, data_type),
                (Value::Text(text), Some(rules)) if data_type != DataType::TEXT => {
                    match convert_in_line(Value::Text(text), data_type, rules, &mut scratch.converted) {
                        Ok(value) => self.push(value, data_type),
                        Err(_) => false,
                    }
                }
                (value, None) => self.push(value, data_type),
                (value, Some(_)) => data_type == DataType::TEXT && self.push(value, data_type),
            };
            if !is_added {
                self.add_row(rows, row, feed, scratch)?;
            }
        }
        Ok(())
    }

    /// A number that a decimal holds is kept as one. Any other value is kept as JSON that its field is known to
    /// take, so that its row can still be given back.
    #[inline(never)]
    fn add_described(
        &mut self,
        rows: Rows<'_>,
        range: Range<usize>,
        feed: &Feed,
        scratch: &mut Scratch,
    ) -> Added {
        let (field, content) = (field_for(&feed.target, Resolution::Micros), feed.target.content());
        let (item, mut trial, mut written) = (item_of(&field), Nest::new(field.into()), Vec::new());
        for row in range {
            let value = rows.value(row, feed, scratch).map_err(|error| (row, error))?;
            let mut add = || {
                written.clear();
                match (value, content) {
                    (Value::Null, _) => {
                        self.push(value, item.data_type);
                        return Ok(());
                    }
                    (Value::Text(text), Content::Json) => written.extend_from_slice(text.as_bytes()),
                    (Value::Text(text), _) => write_json(text, content, &mut written)?,
                    _ => write_value(value, &mut written),
                }
                let text = str::from_utf8(&written).expect("JSON is written as UTF-8");
                let json = Json::parse(text)?;
                if is_figure(item.data_type) {
                    return push_single(self, &item, json);
                } else if json.is_null() && *content != Content::Json {
                    return Err("it is JSON's null".into());
                }
                trial.push(Some(json)).map(|()| _ = self.push(Value::Text(text), DataType::TEXT))
            };
            add().map_err(|cause| (row, misfit(feed, value, &cause)))?;
        }
        Ok(())
    }

    /// The array of values that [`Self::add_described`] has kept as JSON.
    fn to_nested_array(&self, data_type: &ArrowType) -> ArrayRef {
        let mut nest = Nest::new(Field::new("", data_type.clone(), true).into());
        for row in 0..self.len() {
            let text = str::from_utf8(&self.bytes[self.start_of(row)..self.start_of(row + 1)]).ok();
            nest.push(text.and_then(|text| Json::parse(text).ok())).expect("each value has had a trial");
        }
        nest.into_array()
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

    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn size(&self) -> usize {
        8 * self.words.len() + self.bytes.len()
    }

    pub fn time_use(&self, rows: Range<usize>) -> TimeUse {
        let Self { words, extras, .. } = self;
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

    pub fn variety(&self) -> usize {
        const SAMPLE_ROWS: usize = 4096;
        let sample = (0..self.len()).filter(|&row| self.present[row]).take(SAMPLE_ROWS);
        let mut hashes: Vec<_> = sample.map(|row| self.hash_of(row)).collect();
        let count = hashes.len();
        hashes.sort_unstable();
        hashes.dedup();
        // Among n draws from d values, about n² / 2d are repeats.
        (count * count / 2).checked_div(count - hashes.len()).unwrap_or(usize::MAX)
    }

    fn hash_of(&self, row: usize) -> u64 {
        match self.bytes.is_empty() {
            true => {
                xxh3_64_with_seed(&self.words[row].to_le_bytes(), *self.extras.get(row).unwrap_or(&0) as u64)
            }
            false => xxh3_64_with_seed(&self.bytes[self.start_of(row)..self.start_of(row + 1)], 0),
        }
    }

    pub fn truncate(&mut self, len: usize) {
        self.present.truncate(len);
        self.words.truncate(len);
        self.extras.truncate(len);
        self.bytes.truncate(self.start_of(self.words.len()));
    }

    pub fn append(&mut self, other: &Self, rows: Range<usize>, data_type: DataType) {
        self.present.extend_from_slice(&other.present[rows.clone()]);
        self.extras.extend_from_slice(other.extras.get(rows.clone()).unwrap_or_default());
        let bytes = other.start_of(rows.start)..other.start_of(rows.end);
        let shift = if is_figure(data_type) { 0 } else { self.bytes.len() as i64 - bytes.start as i64 };
        self.words.extend(other.words[rows].iter().map(|word| word + shift));
        self.bytes.extend_from_slice(&other.bytes[bytes]);
    }

    pub fn to_array(&self, data_type: &ArrowType) -> ArrayRef {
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
            nested => self.to_nested_array(nested),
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
pub type Added = Result<(), (usize, RowError)>;

//! Gathers the values of one column for an Arrow array.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, StringArray, make_array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType as ArrowType, Field, TimeUnit};
use dtspump_plugin::{DataType, Decimal, Value};
use jiff::civil::DateTime;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::calendar::{DAY_SECONDS, DAYS, days_of, micros_of};
use super::nested_builder::NestedBuilder;
use super::{Resolution, is_fixed_size};
use crate::nested::Json;

const DAY_MICROS: i64 = DAY_SECONDS * 1_000_000;

/// What a run of times or timestamps needs of the array that will hold it.
#[derive(Clone, Copy, Default)]
pub struct TimeNeeds {
    /// Some value has digits past the microsecond.
    pub needs_nanos: bool,
    /// Some value is too far from 1970 to be counted in nanoseconds.
    pub needs_micros: bool,
    /// Some value had an offset from UTC, which an array does not keep.
    pub had_offset: bool,
}

impl TimeNeeds {
    /// Why an array of this resolution cannot hold the values, if it cannot.
    pub fn conflict_with(self, resolution: Resolution) -> Option<&'static str> {
        match resolution {
            Resolution::Micros => self.needs_nanos.then_some("it has digits past the column's microseconds"),
            Resolution::Nanos => {
                self.needs_micros.then_some("the column's nanoseconds reach only from 1678 to 2261")
            }
        }
    }
}

/// The values of one column. Unlike Arrow's own builders, it can drop its last rows.
#[derive(Default)]
pub struct ArrayBuilder {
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

impl ArrayBuilder {
    /// Adds a value, and says whether it was of the column's type.
    #[inline(always)]
    pub fn push(&mut self, value: Value<'_>, data_type: DataType) -> bool {
        use DataType as Type;
        use DataType::{Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32};
        let halves = |number: i128| [number as i64, (number >> 64) as i64];
        let since_1970 = |moment: DateTime| {
            let [micros, nanos] = micros_of(moment.time());
            [days_of(moment.date()) * DAY_MICROS + micros, nanos]
        };
        let words = match (value, data_type) {
            (Value::Null, _) => [self.bytes.len() as i64, 0],
            (Value::Bool(flag), Type::Bool) => [flag.into(), 0],
            (Value::Int(number), Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32) => [number, 0],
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

    /// Adds a value that [`ArrayReader::word`](super::ArrayReader::word) gave for a column of this type.
    #[inline(always)]
    pub fn push_word(&mut self, word: i64, data_type: DataType) {
        self.push_words(true, [word, 0], data_type);
    }

    /// Adds the text that `append` puts at the end of the column's bytes.
    #[inline(always)]
    pub fn push_text_with(&mut self, append: impl FnOnce(&mut Vec<u8>)) {
        append(&mut self.bytes);
        self.push_word(self.bytes.len() as i64, DataType::TEXT);
    }

    #[inline(always)]
    fn add_bytes(&mut self, bytes: &[u8]) -> i64 {
        self.bytes.extend_from_slice(bytes);
        self.bytes.len() as i64
    }

    /// The array of values that a [`ContentWriter`](super::ContentWriter) has kept as JSON.
    fn to_nested_array(&self, data_type: &ArrowType) -> ArrayRef {
        let mut nested = NestedBuilder::new(Field::new("", data_type.clone(), true).into());
        for row in 0..self.len() {
            let text = str::from_utf8(&self.bytes[self.start_of(row)..self.start_of(row + 1)]).ok();
            let json = text.and_then(|text| Json::parse(text).ok());
            nested.push(json).expect("each value was checked when it was added");
        }
        nested.into_array()
    }

    /// Where a row starts in `bytes`.
    fn start_of(&self, row: usize) -> usize {
        if row == 0 || self.bytes.is_empty() { 0 } else { self.words[row - 1] as usize }
    }

    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "nothing asks whether a builder is empty")]
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// About how much memory the values take.
    pub fn size(&self) -> usize {
        8 * self.words.len() + self.bytes.len()
    }

    /// What these rows of a time or timestamp column need of their array.
    pub fn time_needs(&self, rows: Range<usize>) -> TimeNeeds {
        let Self { words, extras, .. } = self;
        let all_extras = extras[rows.clone()].iter().fold(0, |all, extra| all | extra);
        let fits_nanos = |(&micros, extra): (&i64, &i64)| {
            i64::try_from(i128::from(micros) * 1000 + i128::from(extra & !HAD_OFFSET)).is_ok()
        };
        TimeNeeds {
            needs_nanos: all_extras & !HAD_OFFSET != 0,
            needs_micros: !words[rows.clone()].iter().zip(&extras[rows]).all(fits_nanos),
            had_offset: all_extras & HAD_OFFSET != 0,
        }
    }

    /// About how many different values the column has, going by how often its first ones repeat.
    pub fn estimate_distinct(&self) -> usize {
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
        if self.bytes.is_empty() {
            xxh3_64_with_seed(&self.words[row].to_le_bytes(), *self.extras.get(row).unwrap_or(&0) as u64)
        } else {
            xxh3_64_with_seed(&self.bytes[self.start_of(row)..self.start_of(row + 1)], 0)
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
        let shift = if is_fixed_size(data_type) { 0 } else { self.bytes.len() as i64 - bytes.start as i64 };
        self.words.extend(other.words[rows].iter().map(|word| word + shift));
        self.bytes.extend_from_slice(&other.bytes[bytes]);
    }

    /// The values as an array of a type from [`field_for`](super::field_for), whose resolution holds them.
    pub fn to_array(&self, data_type: &ArrowType) -> ArrayRef {
        let nulls = self.present.contains(&false).then(|| NullBuffer::from(&self.present[..]));
        let (words, pairs) = (self.words.iter().copied(), self.words.iter().zip(&self.extras));
        let wide = pairs.clone().map(|(&low, &high)| i128::from(high) << 64 | i128::from(low as u64));
        let nanos = pairs.map(|(&micros, extra)| micros.wrapping_mul(1000).wrapping_add(extra & !HAD_OFFSET));
        let offsets =
            || OffsetBuffer::new([0].into_iter().chain(words.clone().map(|end| end as i32)).collect());
        // A word has its value's bits, so only the width tells one type of number from another.
        let values = match data_type {
            ArrowType::Boolean => {
                BooleanBuffer::collect_bool(self.len(), |row| self.words[row] != 0).into_inner()
            }
            ArrowType::Decimal128(..=18, _) => buffer_of(words.map(i128::from)),
            ArrowType::Decimal128(..) => buffer_of(wide),
            ArrowType::Time64(TimeUnit::Nanosecond) | ArrowType::Timestamp(TimeUnit::Nanosecond, _) => {
                buffer_of(nanos)
            }
            ArrowType::FixedSizeBinary(16) => wide.flat_map(i128::to_be_bytes).collect(),
            ArrowType::Utf8 => return Arc::new(StringArray::new(offsets(), self.bytes[..].into(), nulls)),
            ArrowType::Binary => return Arc::new(BinaryArray::new(offsets(), self.bytes[..].into(), nulls)),
            _ => match data_type.primitive_width() {
                Some(1) => buffer_of(words.map(|word| word as i8)),
                Some(2) => buffer_of(words.map(|word| word as i16)),
                Some(4) => buffer_of(words.map(|word| word as i32)),
                Some(8) => buffer_of(words),
                _ => return self.to_nested_array(data_type),
            },
        };
        let data = ArrayData::builder(data_type.clone()).len(self.len()).add_buffer(values).nulls(nulls);
        make_array(data.build().expect("the buffer has a value for each row"))
    }
}

fn buffer_of<T: ArrowNativeType>(values: impl Iterator<Item = T>) -> Buffer {
    Buffer::from_vec(values.collect())
}

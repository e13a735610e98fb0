//! Arrow has several layouts for most kinds of value. The engine reads one of each: the plain one.
//!
//! The crate arrow-cast has these conversions too, among hundreds that make it slow to compile.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    ArrowPrimitiveType, BinaryType, ByteArrayType, Date32Type, Date64Type, Decimal32Type, Decimal64Type,
    Decimal128Type, Int64Type, IntervalDayTimeType, IntervalMonthDayNanoType, IntervalYearMonthType,
    LargeBinaryType, LargeUtf8Type, Time32MillisecondType, Time32SecondType, Utf8Type,
};
use arrow_array::{
    Array, ArrayRef, BinaryViewArray, GenericByteArray, ListArray, ListLikeArray, MapArray, PrimitiveArray,
    StringArray, StringViewArray, StructArray, UInt64Array, downcast_run_array,
};
use arrow_buffer::{ArrowNativeType, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field, IntervalUnit, TimeUnit};
use arrow_select::take::take;
use dtspump_core::arrow::tick_nanos;

const DAY_MILLIS: i64 = 86_400_000;
const SECOND_NANOS: i128 = 1_000_000_000;

pub fn plain_field(field: &Field) -> Field {
    field.clone().with_data_type(plain_type(field.data_type()))
}

pub fn plain_type(data_type: &DataType) -> DataType {
    use DataType::*;
    let inner = |field: &Field| Arc::new(plain_field(field));
    match data_type {
        LargeUtf8 | Utf8View | Duration(_) | Interval(_) => Utf8,
        LargeBinary | BinaryView => Binary,
        Date64 => Date32,
        Time32(TimeUnit::Second) => Time32(TimeUnit::Millisecond),
        Decimal32(precision, scale) | Decimal64(precision, scale) => Decimal128(*precision, *scale),
        Dictionary(_, values) => plain_type(values),
        RunEndEncoded(_, values) => plain_type(values.data_type()),
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) => {
            List(inner(item))
        }
        Struct(members) => Struct(members.iter().map(|member| inner(member)).collect()),
        Map(entry, is_sorted) => Map(inner(entry), *is_sorted),
        other => other.clone(),
    }
}

/// The values of `array` in the plain layout. A value that does not fit is an error, never a NULL.
///
/// A nested array is always copied, since a slice of one still has all the children.
pub fn to_plain(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    use DataType::*;
    let (plain, nulls) = (plain_type(array.data_type()), array.nulls().cloned());
    Ok(match (array.data_type(), &plain) {
        (Dictionary(..), _) => {
            let dictionary = array.as_any_dictionary();
            to_plain(&take(dictionary.values(), dictionary.keys(), None)?)?
        }
        (RunEndEncoded(..), _) => downcast_run_array!(
            array => {
                let runs = array.get_physical_indices(&Vec::from_iter(0..array.len() as u64))?;
                gather(array.values(), runs.into_iter())?
            }
            _ => array.clone(),
        ),
        (_, List(item)) => {
            let (offsets, items) = items_of(array)?;
            Arc::new(ListArray::try_new(item.clone(), offsets, items, nulls)?)
        }
        (_, Map(entry, is_sorted)) => {
            let (offsets, entries) = items_of(&ListArray::from(array.as_map().clone()))?;
            let entries = entries.as_struct().clone();
            Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, *is_sorted)?)
        }
        (_, Struct(fields)) => {
            let members = array.as_struct().columns().iter().map(|member| gather(member, 0..array.len()));
            let members = members.collect::<Result<_, _>>()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), members, nulls, array.len())?)
        }
        (LargeUtf8, _) => with_offsets::<LargeUtf8Type, Utf8Type>(array.as_bytes())?,
        (LargeBinary, _) => with_offsets::<LargeBinaryType, BinaryType>(array.as_bytes())?,
        (Utf8View, _) => copy_views::<Utf8Type>(&array.as_string_view().clone().to_binary_view())?,
        (BinaryView, _) => copy_views::<BinaryType>(array.as_binary_view())?,
        (Date64, _) => {
            convert::<Date64Type, Date32Type>(array, plain, |it| it.div_euclid(DAY_MILLIS).try_into().ok())?
        }
        (Time32(TimeUnit::Second), _) => {
            convert::<Time32SecondType, Time32MillisecondType>(array, plain, |it| it.checked_mul(1000))?
        }
        (Decimal32(..), _) => convert::<Decimal32Type, Decimal128Type>(array, plain, |it| Some(it.into()))?,
        (Decimal64(..), _) => convert::<Decimal64Type, Decimal128Type>(array, plain, |it| Some(it.into()))?,
        (Duration(unit), _) => Arc::new(duration_texts(array, *unit)?),
        (Interval(unit), _) => Arc::new(interval_texts(array, *unit)),
        _ => array.clone(),
    })
}

/// A plain array of text or bytes in a large or a view layout. Any other array stays as it is.
pub fn from_plain(array: &ArrayRef, layout: &DataType) -> Result<ArrayRef, ArrowError> {
    use DataType::*;
    Ok(match (array.data_type(), layout) {
        (Utf8, LargeUtf8) => with_offsets::<Utf8Type, LargeUtf8Type>(array.as_bytes())?,
        (Binary, LargeBinary) => with_offsets::<BinaryType, LargeBinaryType>(array.as_bytes())?,
        (Utf8, Utf8View) => Arc::new(StringViewArray::from(array.as_string::<i32>())),
        (Binary, BinaryView) => Arc::new(BinaryViewArray::from(array.as_binary::<i32>())),
        _ => array.clone(),
    })
}

/// Copies the values at these indexes into a plain array.
fn gather(array: &ArrayRef, indexes: impl Iterator<Item = usize>) -> Result<ArrayRef, ArrowError> {
    to_plain(&take(array, &UInt64Array::from_iter_values(indexes.map(|index| index as u64)), None)?)
}

/// Converts each number of an array to the type `to`. `None` is a number outside that type's range.
fn convert<From: ArrowPrimitiveType, To: ArrowPrimitiveType>(
    array: &ArrayRef,
    to: DataType,
    number: impl Fn(From::Native) -> Option<To::Native>,
) -> Result<ArrayRef, ArrowError> {
    let checked = |it| number(it).ok_or_else(|| ArrowError::CastError(format!("{it:?} does not fit {to}")));
    Ok(Arc::new(array.as_primitive::<From>().try_unary::<_, To, _>(checked)?.with_data_type(to)))
}

/// The offsets and the plain items of a list in any layout.
fn items_of(array: &dyn Array) -> Result<(OffsetBuffer<i32>, ArrayRef), ArrowError> {
    let list: &dyn ListLikeArray = match array.data_type() {
        DataType::List(_) => array.as_list::<i32>(),
        DataType::LargeList(_) => array.as_list::<i64>(),
        DataType::ListView(_) => array.as_list_view::<i32>(),
        DataType::LargeListView(_) => array.as_list_view::<i64>(),
        _ => array.as_fixed_size_list(),
    };
    let ranges = (0..list.len()).map(|row| if list.is_null(row) { 0..0 } else { list.element_range(row) });
    Ok((offsets_of(ranges.clone().map(|range| range.len()))?, gather(list.values(), ranges.flatten())?))
}

fn offsets_of(lengths: impl Iterator<Item = usize>) -> Result<OffsetBuffer<i32>, ArrowError> {
    OffsetBuffer::try_from_lengths(lengths).map_err(|_| too_large())
}

fn too_large() -> ArrowError {
    ArrowError::CastError("it has more than 2 GiB of values".into())
}

/// The bytes of `array`, which are not copied, under offsets of another width.
fn with_offsets<From: ByteArrayType, To: ByteArrayType<Native = From::Native>>(
    array: &GenericByteArray<From>,
) -> Result<ArrayRef, ArrowError> {
    let offsets = array.value_offsets();
    let (start, end) = (offsets[0].as_usize(), offsets[array.len()].as_usize());
    To::Offset::from_usize(end - start).ok_or_else(too_large)?;
    let offsets = offsets.iter().map(|offset| To::Offset::usize_as(offset.as_usize() - start)).collect();
    let bytes = array.values().slice_with_length(start, end - start);
    // SAFETY: the offsets are in order as they were.
    let offsets = unsafe { OffsetBuffer::new_unchecked(offsets) };
    // SAFETY: the offsets have moved with their bytes, so each value is what it was in `array`.
    Ok(Arc::new(unsafe { GenericByteArray::<To>::new_unchecked(offsets, bytes, array.nulls().cloned()) }))
}

/// Copies the values of views end to end. If `To` is text, `views` are those of a text array.
fn copy_views<To: ByteArrayType<Offset = i32>>(views: &BinaryViewArray) -> Result<ArrayRef, ArrowError> {
    let offsets = offsets_of(views.lengths().map(|length| length as usize))?;
    let mut bytes = Vec::with_capacity(offsets[views.len()] as usize);
    views.bytes_iter().for_each(|value| bytes.extend_from_slice(value));
    // SAFETY: each value is a whole one of `views`. Text that is not UTF-8 stays so, for the engine to find.
    Ok(Arc::new(unsafe {
        GenericByteArray::<To>::new_unchecked(offsets, bytes.into(), views.nulls().cloned())
    }))
}

/// Durations as ISO 8601 text.
fn duration_texts(array: &ArrayRef, unit: TimeUnit) -> Result<StringArray, ArrowError> {
    let ticks =
        PrimitiveArray::<Int64Type>::from(array.to_data().into_builder().data_type(DataType::Int64).build()?);
    let text = |ticks: i64| match i128::from(ticks) * i128::from(tick_nanos(unit)) {
        0 => "P0D".to_owned(),
        nanos => format!("{}PT{}S", if nanos < 0 { "-" } else { "" }, seconds_text(nanos.abs())),
    };
    Ok(ticks.iter().map(|ticks| ticks.map(text)).collect())
}

/// Intervals as ISO 8601 text, in which each part has its own sign.
fn interval_texts(array: &ArrayRef, unit: IntervalUnit) -> StringArray {
    let parts = |row| match unit {
        IntervalUnit::YearMonth => (array.as_primitive::<IntervalYearMonthType>().value(row), 0, 0),
        IntervalUnit::DayTime => {
            let interval = array.as_primitive::<IntervalDayTimeType>().value(row);
            (0, interval.days, i64::from(interval.milliseconds) * 1_000_000)
        }
        IntervalUnit::MonthDayNano => {
            IntervalMonthDayNanoType::to_parts(array.as_primitive::<IntervalMonthDayNanoType>().value(row))
        }
    };
    let text =
        |(months, days, nanos): (i32, i32, i64)| format!("P{months}M{days}DT{}S", seconds_text(nanos.into()));
    (0..array.len()).map(|row| array.is_valid(row).then(|| text(parts(row)))).collect()
}

/// Nanoseconds as seconds, with no more digits than they need.
fn seconds_text(nanos: i128) -> String {
    let (sign, size) = (if nanos < 0 { "-" } else { "" }, nanos.abs());
    let text = format!("{sign}{}.{:09}", size / SECOND_NANOS, size % SECOND_NANOS);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests;

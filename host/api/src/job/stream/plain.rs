//! Arrow has several layouts for most kinds of value. The engine reads one of each: the plain one.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};

pub fn plain_field(field: &Field) -> Field {
    field.clone().with_data_type(plain_type(field.data_type()))
}

fn plain_type(data_type: &DataType) -> DataType {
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

/// The same values in another layout. One that does not fit is an error, never a NULL.
pub fn recast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    let options = CastOptions { safe: false, ..CastOptions::default() };
    if array.data_type().is_nested() {
        // A slice of a nested array still has all the children, which a cast would go through.
        let compact =
            arrow_select::take::take(array, &UInt32Array::from_iter_values(0..array.len() as u32), None)?;
        return cast_with_options(&compact, to, &options);
    }
    cast_with_options(array, to, &options)
}

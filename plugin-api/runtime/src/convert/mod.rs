//! The one converter, behind `IDTSDataConvert` and every connector.
//!
//! A conversion gives the same value in another type, or it fails. Only the two truncation flags let it
//! drop anything, and neither the machine's locale nor its time zone is ever asked.

mod bytes;
mod date_text;
mod error;
mod number;
mod number_text;
#[cfg(test)]
mod property_tests;
mod temporal;
#[cfg(test)]
mod tests;
mod write;

pub use dtspump_plugin::can_convert;
use dtspump_plugin::cell::MONEY_SCALE;
use dtspump_plugin::{DataType, DateFormat, Decimal, TransformFlags, Value};
pub use error::ConvertError;
pub use write::{write_in_line, write_text};

/// How a text file spells its values.
#[derive(Clone, Debug, Default)]
pub struct Spelling {
    /// The layout of dates. Without one they are written as ISO 8601, and read in any form that has one
    /// meaning.
    pub date_format: Option<DateFormat>,
    /// The decimal mark. Without one it is a point, and `1,234`, which reads two ways, is refused.
    pub decimal: Option<char>,
}

/// What a conversion may do, and how it reads and writes text.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Only the two truncation flags bear on a value. The rest are for checking schemas.
    pub flags: TransformFlags,
    /// How text spells numbers and dates.
    pub spelling: Spelling,
}

impl Rules {
    /// Fails with `error` if something was `lost` from a number or a timestamp without leave.
    #[inline]
    pub(crate) fn check_loss(&self, lost: bool, error: ConvertError) -> Result<(), ConvertError> {
        let is_refused = lost && !self.flags.contains(TransformFlags::ALLOW_NUMERIC_TRUNCATION);
        if is_refused { Err(error) } else { Ok(()) }
    }
}

/// Converts `value` to the type `to`. NULL stays NULL.
///
/// The result is `Int` for every integer type but `uint64`, and a `Decimal` at the type's own scale for
/// `decimal` and `money`. New text and bytes are built in `scratch`, whose contents are replaced.
#[inline(always)]
pub fn convert<'a>(
    value: Value<'a>,
    to: DataType,
    rules: &Rules,
    scratch: &'a mut Vec<u8>,
) -> Result<Value<'a>, ConvertError> {
    // Most cells of a load need nothing done, which the caller then finds out without a call.
    match (value, to) {
        (Value::Null, _)
        | (Value::Text(_), DataType::Text { width: None })
        | (Value::Int(_), DataType::Int64)
        | (Value::Float64(_), DataType::Float64) => Ok(value),
        (Value::Text(text), DataType::Text { width: Some(width) }) if text.len() <= width as usize => {
            Ok(value)
        }
        _ => change_type(value, to, rules, scratch),
    }
}

#[inline(never)]
fn change_type<'a>(
    value: Value<'a>,
    to: DataType,
    rules: &Rules,
    scratch: &'a mut Vec<u8>,
) -> Result<Value<'a>, ConvertError> {
    convert_in_line(value, to, rules, scratch)
}

/// [`convert`] for a value that is not NULL, in a loop whose types are known when it is compiled.
#[inline(always)]
pub fn convert_in_line<'a>(
    value: Value<'a>,
    to: DataType,
    rules: &Rules,
    scratch: &'a mut Vec<u8>,
) -> Result<Value<'a>, ConvertError> {
    match to {
        DataType::Int8 => number::to_integer::<i8>(value, to, rules),
        DataType::Int16 => number::to_integer::<i16>(value, to, rules),
        DataType::Int32 => number::to_integer::<i32>(value, to, rules),
        DataType::Int64 => number::to_integer::<i64>(value, to, rules),
        DataType::UInt8 => number::to_integer::<u8>(value, to, rules),
        DataType::UInt16 => number::to_integer::<u16>(value, to, rules),
        DataType::UInt32 => number::to_integer::<u32>(value, to, rules),
        DataType::UInt64 => number::to_units(value, 0, to, rules)
            .and_then(|units| u64::try_from(units).map_err(|_| ConvertError::Overflow(to)))
            .map(Value::UInt),
        DataType::Bool => number::to_bool(value).map(Value::Bool),
        DataType::Float32 => number::to_float(value, rules).map(Value::Float32),
        DataType::Float64 => number::to_float(value, rules).map(Value::Float64),
        DataType::Decimal { precision, scale } => {
            number::to_decimal(value, precision, scale, rules).map(Value::Decimal)
        }
        DataType::Money => number::to_units(value, MONEY_SCALE, to, rules)
            .and_then(|units| i64::try_from(units).map_err(|_| ConvertError::Overflow(to)))
            .map(|units| Value::Decimal(Decimal { units: units.into(), scale: MONEY_SCALE })),
        DataType::Text { width } => bytes::to_text(value, width, rules, scratch).map(Value::Text),
        DataType::Binary { width } => bytes::to_binary(value, width, rules, scratch).map(Value::Binary),
        DataType::Uuid => bytes::to_uuid(value).map(Value::Uuid),
        DataType::Date | DataType::Time | DataType::Timestamp | DataType::TimestampTz => {
            temporal::convert(value, to, rules)
        }
    }
}

/// [`convert`] from text to `float64`, with no [`Value`] to move about.
#[inline(always)]
pub fn text_to_float(text: &str, rules: &Rules) -> Result<f64, ConvertError> {
    number::to_float(Value::Text(text), rules)
}

/// The type that holds `value` as it is: `int32` for an integer that fits one, and text for NULL.
pub fn type_of(value: Value<'_>) -> DataType {
    match value {
        Value::Null | Value::Text(_) => DataType::TEXT,
        Value::Bool(_) => DataType::Bool,
        Value::Int(int) if i32::try_from(int).is_ok() => DataType::Int32,
        Value::Int(_) => DataType::Int64,
        Value::UInt(_) => DataType::UInt64,
        Value::Float32(_) => DataType::Float32,
        Value::Float64(_) => DataType::Float64,
        Value::Decimal(Decimal { scale, .. }) => DataType::Decimal { precision: 38, scale },
        Value::Binary(_) => DataType::Binary { width: None },
        Value::Date(_) => DataType::Date,
        Value::Time(_) => DataType::Time,
        Value::Timestamp(_) => DataType::Timestamp,
        Value::TimestampTz(..) => DataType::TimestampTz,
        Value::Uuid(_) => DataType::Uuid,
    }
}

/// Whether `value` is an integer, a float or a decimal.
pub fn is_number(value: Value<'_>) -> bool {
    matches!(
        value,
        Value::Int(_) | Value::UInt(_) | Value::Float32(_) | Value::Float64(_) | Value::Decimal(_)
    )
}

fn unsupported(value: Value<'_>, to: DataType) -> ConvertError {
    ConvertError::Unsupported { from: type_of(value), to }
}

//! Variants to and from the cells of a row. A value that makes the round trip comes back the same.

use std::rc::Rc;

use dtspump_plugin::{DataType, Value, cell};
use jiff::civil::Time;
use jiff::tz::Offset;

use crate::number_text::{Numeral, mismatch};
use crate::{Date, Decimal, Fault, Locale, Result, Text, Variant};

impl Variant {
    /// What a script sees of a cell. The column's type picks the subtype of a number.
    #[inline]
    pub fn from_value(value: Value<'_>, data_type: DataType) -> Self {
        match value {
            Value::Text(text) => text.into(),
            Value::Null => Self::Null,
            Value::Bool(truth) => Self::Boolean(truth),
            Value::Int(number) => match data_type {
                DataType::UInt8 => number.try_into().map(Self::Byte),
                DataType::Int8 | DataType::Int16 => number.try_into().map(Self::Integer),
                DataType::Int64 | DataType::UInt32 | DataType::UInt64 => Ok(Self::LongLong(number)),
                _ => number.try_into().map(Self::Long),
            }
            .unwrap_or(Self::LongLong(number)),
            Value::UInt(number) => {
                number.try_into().map_or(Self::Decimal(Decimal::new(number.into(), 0)), Self::LongLong)
            }
            Value::Float32(number) => Self::Single(number),
            Value::Float64(number) => Self::Double(number),
            Value::Decimal(number) => match (data_type, number.scale, number.units.try_into()) {
                (DataType::Money, 4, Ok(units)) => Self::Currency(units),
                _ => Self::Decimal(Decimal::new(number.units, number.scale)),
            },
            Value::Binary(bytes) => Self::Bytes(Rc::new(bytes.to_vec())),
            Value::Date(day) => Date::Day(day).into(),
            Value::Time(time) => Date::Clock(time).into(),
            Value::Timestamp(civil) => Date::Stamp(civil).into(),
            Value::TimestampTz(civil, offset) => Date::Zoned(civil, (offset.seconds() / 60) as i16).into(),
            Value::Uuid(bytes) => cell::uuid_text(bytes).as_str().into(),
        }
    }

    /// The value to hand to the host's converter for a column of this type. Empty is NULL. Text that
    /// is not ASCII is put in `buffer`. An object must be [resolved](Variant::resolved) first.
    ///
    /// The converter knows no locale, so under one, text for a number or a date is read here.
    #[inline]
    pub fn to_value<'a>(
        &'a self,
        data_type: DataType,
        locale: &Locale,
        buffer: &'a mut String,
    ) -> Result<Value<'a>> {
        Ok(match *self {
            Self::String(ref text) if locale.is_specified() || text.is_script_date() => {
                local_value(text, data_type, locale, buffer)?
            }
            Self::String(ref text) => Value::Text(text.to_str(buffer)?),
            Self::Empty | Self::Null => Value::Null,
            Self::Boolean(truth) => Value::Bool(truth),
            Self::Byte(number) => Value::Int(number.into()),
            Self::Integer(number) => Value::Int(number.into()),
            Self::Long(number) => Value::Int(number.into()),
            Self::LongLong(number) => Value::Int(number),
            Self::Single(number) => Value::Float32(number),
            Self::Double(number) => float_value(number, data_type),
            Self::Currency(units) => decimal_value(Decimal::new(units.into(), 4).normalized()),
            Self::Decimal(number) => decimal_value(number),
            Self::Date(date) => date_value(date, data_type),
            Self::Bytes(ref bytes) => Value::Binary(bytes),
            Self::Nothing | Self::Object(_) | Self::Array(_) | Self::Error(_) => {
                let cause = format!("a column cannot hold {}", self.describe());
                return Err(Fault::TypeMismatch.because(cause));
            }
        })
    }
}

/// What the locale has no reading for, such as `NaN` or a time with an offset, is left to the converter.
fn local_value<'a>(
    text: &'a Text,
    data_type: DataType,
    locale: &Locale,
    buffer: &'a mut String,
) -> Result<Value<'a>> {
    match data_type {
        DataType::Text { .. } | DataType::Binary { .. } | DataType::Uuid | DataType::Bool => {}
        DataType::Date | DataType::Time | DataType::Timestamp | DataType::TimestampTz => {
            if let Ok(date) = Date::parse(text, locale) {
                return Ok(date_value(date, data_type));
            }
        }
        // `CDbl` would read the German "3.5" as 35. Here nobody has asked for that.
        _ => match Numeral::scan(text, locale).filter(|numeral| !numeral.oddly_grouped) {
            Some(Numeral { digits, exponent: exponent @ -38..=0, .. }) => {
                return Ok(decimal_value(Decimal::new(digits, exponent.unsigned_abs() as u8)));
            }
            Some(Numeral { digits, exponent, .. }) => {
                *buffer = format!("{digits}e{exponent}");
                return Ok(Value::Text(buffer));
            }
            None if text.iter().any(|unit| [b'.'.into(), b','.into()].contains(&unit)) => {
                let complaint = format!("is not a number as the locale {} writes them", locale.name);
                return Err(mismatch(text, &complaint));
            }
            None => {}
        },
    }
    Ok(Value::Text(text.to_str(buffer)?))
}

fn decimal_value(number: Decimal) -> Value<'static> {
    Value::Decimal(number.into())
}

/// `19.99 * 3` is a hair under 59.97. Automation takes 15 digits of a Double, so that fits in money.
fn float_value(number: f64, data_type: DataType) -> Value<'static> {
    let scale = match data_type {
        DataType::Money => 4,
        DataType::Int8 | DataType::Int16 | DataType::Int32 | DataType::Int64 if number.fract() != 0.0 => 0,
        DataType::Decimal { scale, .. } => scale,
        // Scripts make a Double of any text that they multiply, and expect 15, not 15.0.
        DataType::Text { .. } if number.fract() == 0.0 && number.abs() < 1e15 => {
            return Value::Int(number as i64);
        }
        _ => return Value::Float64(number),
    };
    // Where the column has room for more than 15 digits, they may be real.
    let is_narrow = number.abs() * 10_f64.powi(scale.into()) < 1e15;
    match Decimal::from_float(number, 15) {
        Ok(exact) if is_narrow && exact.scale() <= scale && exact.units() != 0 => decimal_value(exact),
        _ => Value::Float64(number),
    }
}

fn date_value(date: Date, data_type: DataType) -> Value<'static> {
    let civil = date.civil();
    match (date.moved_to(civil), data_type) {
        (Date::Zoned(_, minutes), _) => {
            Value::TimestampTz(civil, Offset::from_seconds(i32::from(minutes) * 60).unwrap_or(Offset::UTC))
        }
        (_, DataType::Timestamp) => Value::Timestamp(civil),
        (_, DataType::Time) if civil.date() == Date::EPOCH => Value::Time(civil.time()),
        (_, DataType::Date) if civil.time() == Time::MIN => Value::Date(civil.date()),
        (Date::Day(day), _) => Value::Date(day),
        (Date::Clock(time), _) => Value::Time(time),
        _ => Value::Timestamp(civil),
    }
}

//! Writes values in PostgreSQL's binary and text forms, and refuses any that it would change.

use dtspump_core::nested::last_place;
use dtspump_plugin::{Decimal, Value};
use dtspump_runtime::convert::{Rules, Spelling, convert, write_text};

use super::calendar;
use super::types::ScalarType;

/// Whether `text` is a value of this kind that the pump's own type cannot hold.
pub fn is_beyond_type(text: &str, kind: ScalarType) -> bool {
    match kind {
        ScalarType::Numeric { .. } => text == "NaN",
        _ => calendar::count_of_text(text, kind).is_some(),
    }
}

/// Readies a value for [`binary`] or [`text`]. Unless `converts`, it is known to be of the kind's type.
#[inline(always)]
pub fn admit<'a>(
    value: Value<'a>,
    kind: ScalarType,
    converts: bool,
    scratch: &'a mut Vec<u8>,
) -> Result<Value<'a>, String> {
    let value = match value {
        _ if !converts => value,
        Value::Text(text) if is_beyond_type(text, kind) => value,
        // The type may be a domain over `bytea`.
        Value::Binary(_) if kind == ScalarType::Other => value,
        _ => {
            convert(value, kind.data_type(), &Rules::default(), scratch).map_err(|cause| cause.to_string())?
        }
    };
    let nanoseconds = match (value, kind) {
        (Value::Text(text), _) if text.as_bytes().contains(&0) => {
            return Err("PostgreSQL cannot store a NUL in text; remove it, or use a bytea column".into());
        }
        (Value::Text(""), ScalarType::LongNumeric { .. }) => return Ok(Value::Null),
        (Value::Text(text), ScalarType::LongNumeric { size: Some((_, scale)) })
            if last_place(text) > scale.into() =>
        {
            return Err(format!("the column has a scale of {scale}, and would round the number"));
        }
        (Value::Decimal(number), ScalarType::Money { .. }) if i64::try_from(number.units).is_err() => {
            return Err("the number is too large for money".into());
        }
        (Value::Time(time), _) => time.subsec_nanosecond(),
        (Value::Timestamp(moment) | Value::TimestampTz(moment, _), _) => moment.subsec_nanosecond(),
        _ => 0,
    };
    match kind {
        ScalarType::Time { digits }
        | ScalarType::Timestamp { digits }
        | ScalarType::TimestampTz { digits }
            if nanoseconds != 0 && nanoseconds % 10_i32.pow(9 - u32::from(digits)) != 0 =>
        {
            Err(format!("the column keeps {digits} digits of a second, and would round the time"))
        }
        _ => Ok(value),
    }
}

#[inline(always)]
pub fn binary(value: Value<'_>, kind: ScalarType, out: &mut Vec<u8>) {
    match (kind, value) {
        (ScalarType::Int2, Value::Int(number)) => out.extend((number as i16).to_be_bytes()),
        (ScalarType::Int4, Value::Int(number)) => out.extend((number as i32).to_be_bytes()),
        (ScalarType::Int8, Value::Int(number)) => out.extend(number.to_be_bytes()),
        (ScalarType::Bool, Value::Bool(flag)) => out.push(flag.into()),
        (ScalarType::Float4, Value::Float32(number)) => out.extend(number.to_be_bytes()),
        (ScalarType::Float8, Value::Float64(number)) => out.extend(number.to_be_bytes()),
        (ScalarType::Money { .. }, Value::Decimal(number)) => out.extend((number.units as i64).to_be_bytes()),
        (ScalarType::Numeric { .. }, Value::Decimal(number)) => numeric(number, out),
        (ScalarType::Numeric { .. }, Value::Text("NaN")) => out.extend([0, 0, 0, 0, 0xC0, 0, 0, 0]),
        (ScalarType::Text { .. }, Value::Text(text)) => out.extend_from_slice(text.as_bytes()),
        (ScalarType::Jsonb, Value::Text(text)) => {
            const VERSION: u8 = 1;
            out.push(VERSION);
            out.extend_from_slice(text.as_bytes());
        }
        (ScalarType::Bytea, Value::Binary(bytes)) => out.extend_from_slice(bytes),
        (ScalarType::Uuid, Value::Uuid(bytes)) => out.extend(bytes),
        _ => {
            let count = match value {
                Value::Text(text) => calendar::count_of_text(text, kind),
                _ => calendar::count(value),
            };
            match (kind, count.expect("an admitted value is of its kind")) {
                (ScalarType::Date, days) => out.extend((days as i32).to_be_bytes()),
                (_, microseconds) => out.extend(microseconds.to_be_bytes()),
            }
        }
    }
}

/// Writes a `numeric`: the count of its base 10,000 digits, the place of the first, sign, scale and digits.
#[inline]
fn numeric(Decimal { units, scale }: Decimal, out: &mut Vec<u8>) {
    // Dividing 128 bits is slow, and seldom needed.
    let divide = |number: u128, by: u64| match u64::try_from(number) {
        Ok(small) => (u128::from(small / by), (small % by) as u16),
        Err(_) => (number / u128::from(by), (number % u128::from(by)) as u16),
    };
    let (mut digits, mut count, mut rest) = ([0_u16; 12], 0, units.unsigned_abs());
    if scale % 4 > 0 {
        let (unit, last);
        unit = 10_u16.pow((scale % 4).into());
        (rest, last) = divide(rest, unit.into());
        (digits[0], count) = (last * (10_000 / unit), 1);
    }
    while rest > 0 {
        (rest, digits[count]) = divide(rest, 10_000);
        count += 1;
    }
    let place = count as i16 - i16::from(scale.div_ceil(4)) - 1;
    let header = [count as u16, place as u16, if units < 0 { 0x4000 } else { 0 }, scale.into()];
    header.iter().chain(digits[..count].iter().rev()).for_each(|word| out.extend(word.to_be_bytes()));
}

pub fn text(value: Value<'_>, out: &mut Vec<u8>) {
    if let Value::Binary(_) = value {
        out.extend_from_slice(b"\\x");
    }
    write_text(value, &Spelling::default(), out);
}

/// Writes a parameter in the format that [`ScalarType::is_sent_in_binary`] announces.
pub fn parameter(value: Value<'_>, kind: ScalarType, out: &mut Vec<u8>) {
    if kind.is_sent_in_binary() { binary(value, kind, out) } else { text(value, out) }
}

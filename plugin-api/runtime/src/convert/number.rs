//! Conversions to integers, decimals, floats and booleans.

use std::fmt::LowerExp;
use std::io::Write;

use dtspump_plugin::cell::MAX_DIGITS;
use dtspump_plugin::{DataType, Decimal, Value};

use super::number_text::{Number, POWERS_OF_TEN};
use super::{ConvertError, Rules, unsupported};

type Converted<T> = Result<T, ConvertError>;

#[inline(always)]
pub(super) fn to_integer<T: TryFrom<i128> + Into<i64>>(
    value: Value<'_>,
    to: DataType,
    rules: &Rules,
) -> Converted<Value<'static>> {
    let units = match value {
        Value::Int(int) => int.into(),
        Value::Text(text) if let Ok(int) = text.parse::<i64>() => int.into(),
        _ => to_units(value, 0, to, rules)?,
    };
    T::try_from(units).map(|int| Value::Int(int.into())).map_err(|_| ConvertError::Overflow(to))
}

#[inline(always)]
pub(super) fn to_decimal(value: Value<'_>, precision: u8, scale: u8, rules: &Rules) -> Converted<Decimal> {
    let to = DataType::Decimal { precision, scale };
    let units = to_units(value, scale, to, rules)?;
    let limit = POWERS_OF_TEN[usize::from(precision.min(MAX_DIGITS))];
    if units.unsigned_abs() < limit { Ok(Decimal { units, scale }) } else { Err(ConvertError::Overflow(to)) }
}

/// `value` as a count of `10^-scale`.
#[inline(always)]
pub(super) fn to_units(value: Value<'_>, scale: u8, to: DataType, rules: &Rules) -> Converted<i128> {
    let number = match value {
        Value::Text(text) => Number::parse(text, rules.spelling.decimal, to)?,
        _ => to_number(value, to)?,
    };
    let (units, lost) = number.to_units(scale).ok_or(ConvertError::Overflow(to))?;
    rules.check_loss(lost, ConvertError::DigitsLost(to))?;
    Ok(units)
}

fn to_number(value: Value<'_>, to: DataType) -> Converted<Number> {
    let whole = |units| Ok(Decimal { units, scale: 0 }.into());
    // An integer type takes a whole float as it is, where its shortest text would end in made-up zeros.
    let is_whole = |float: f64| !matches!(to, DataType::Decimal { .. }) && float.fract() == 0.0;
    match value {
        Value::Bool(bool) => whole(bool.into()),
        Value::Int(int) => whole(int.into()),
        Value::UInt(int) => whole(int.into()),
        Value::Decimal(decimal) => Ok(decimal.into()),
        Value::Float32(float) if is_whole(float.into()) => whole(float as i128),
        Value::Float64(float) if is_whole(float) => whole(float as i128),
        Value::Float32(float) => shortest(float).ok_or(ConvertError::Overflow(to)),
        Value::Float64(float) => shortest(float).ok_or(ConvertError::Overflow(to)),
        _ => Err(unsupported(value, to)),
    }
}

pub(super) fn to_bool(value: Value<'_>) -> Converted<bool> {
    let number = match value {
        Value::Bool(bool) => return Ok(bool),
        Value::Text(text) => {
            let text = text.trim();
            let is_one_of = |words: [&str; 6]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
            if is_one_of(["1", "true", "yes", "t", "y", "on"]) {
                return Ok(true);
            } else if is_one_of(["0", "false", "no", "f", "n", "off"]) {
                return Ok(false);
            } else if text.is_empty() {
                return Err(ConvertError::Blank(DataType::Bool));
            }
            Number::parse_any(text, None).ok_or(ConvertError::NotABool)?
        }
        _ => to_number(value, DataType::Bool)?,
    };
    // True is -1 in Visual Basic and Access.
    match number.to_units(0) {
        Some((units @ -1..=1, false)) => Ok(units != 0),
        _ => Err(ConvertError::NotABool),
    }
}

pub(super) trait Float: Copy + LowerExp + Into<f64> + zmij::Float + fast_float2::FastFloat {
    const TYPE: DataType;
    /// Any number with up to this many digits survives, if it is in the normal range.
    const SAFE_DIGITS: usize;
    const SMALLEST_NORMAL: f64;

    fn nearest(float: f64) -> Self;
}

impl Float for f32 {
    const TYPE: DataType = DataType::Float32;
    const SAFE_DIGITS: usize = Self::DIGITS as usize;
    const SMALLEST_NORMAL: f64 = Self::MIN_POSITIVE as f64;

    fn nearest(float: f64) -> Self {
        float as Self
    }
}

impl Float for f64 {
    const TYPE: DataType = DataType::Float64;
    const SAFE_DIGITS: usize = Self::DIGITS as usize;
    const SMALLEST_NORMAL: f64 = Self::MIN_POSITIVE;

    fn nearest(float: f64) -> Self {
        float
    }
}

#[inline(always)]
pub(super) fn to_float<F: Float>(value: Value<'_>, rules: &Rules) -> Converted<F> {
    // Nearly all text has too few digits to lose any, or is what a program printed for a float.
    if let (Value::Text(text), None | Some('.')) = (value, rules.spelling.decimal)
        && let Ok(float) = fast_float2::parse::<F, _>(text)
        && (text.len() <= F::SAFE_DIGITS
            && (is_normal(float) || text.bytes().all(|byte| matches!(byte, b'0' | b'.')))
            || zmij::Buffer::new().format(float) == text)
    {
        return Ok(float);
    }
    to_float_with_care(value, rules)
}

fn to_float_with_care<F: Float>(value: Value<'_>, rules: &Rules) -> Converted<F> {
    let number = match value {
        Value::Text(text) => match Number::parse(text, rules.spelling.decimal, F::TYPE) {
            Ok(number) => number,
            Err(error) => return parse_non_finite(text).map(F::nearest).ok_or(error),
        },
        Value::Float32(float) => return Ok(F::nearest(float.into())),
        Value::Float64(float) => {
            let nearest = F::nearest(float);
            match shortest(float) {
                Some(number) if nearest.into() != float => number,
                _ => return Ok(nearest),
            }
        }
        Value::Int(int) => return integer_to_float(int.into(), rules),
        Value::UInt(int) => return integer_to_float(int.into(), rules),
        _ => to_number(value, F::TYPE)?,
    };

    let float: F = nearest_float(number);
    if float.into().is_infinite() {
        return Err(ConvertError::Overflow(F::TYPE));
    }
    rules.check_loss(!spells(number, float), ConvertError::DigitsLost(F::TYPE))?;
    Ok(float)
}

fn is_normal<F: Float>(float: F) -> bool {
    (F::SMALLEST_NORMAL..f64::INFINITY).contains(&float.into().abs())
}

fn integer_to_float<F: Float>(int: i128, rules: &Rules) -> Converted<F> {
    let float = F::nearest(int as f64);
    rules.check_loss(float.into() as i128 != int, ConvertError::DigitsLost(F::TYPE))?;
    Ok(float)
}

fn parse_non_finite(text: &str) -> Option<f64> {
    let text = text.trim();
    text.parse().ok().filter(|_| text.ends_with(char::is_alphabetic))
}

fn nearest_float<F: Float>(number: Number) -> F {
    let (mut digits, mut exponent) = (itoa::Buffer::new(), itoa::Buffer::new());
    let sign = if number.negative { "-" } else { "" };
    let mut text = [0; 64];
    let mut length = 0;
    for part in [sign, digits.format(number.digits), "e", exponent.format(number.exponent)] {
        text[length..length + part.len()].copy_from_slice(part.as_bytes());
        length += part.len();
    }
    fast_float2::parse(&text[..length]).expect("digits and an exponent make a float")
}

/// The number with the fewest digits that reads back as `float`, if that is finite.
fn shortest(float: impl zmij::Float) -> Option<Number> {
    Number::parse(zmij::Buffer::new().format(float), None, DataType::Float64).ok()
}

/// Whether `float` gives `number` back: as its shortest text, or when printed to as many digits, which is
/// how `%.17g` wrote 0.10000000000000001.
fn spells<F: Float>(number: Number, float: F) -> bool {
    if number.has_more {
        return false;
    }
    if number.digits == 0 || number.digits < POWERS_OF_TEN[F::SAFE_DIGITS] && is_normal(float) {
        return true;
    }
    let number = number.normalized();
    let is_same = |printed: Option<Number>| printed.map(Number::normalized) == Some(number);
    is_same(shortest(float)) || {
        let mut text = [b' '; 64];
        let decimals = number.digits.ilog10() as usize;
        write!(&mut text[..], "{float:.decimals$e}").is_ok()
            && is_same(str::from_utf8(&text).ok().and_then(|text| Number::parse_any(text, None)))
    }
}

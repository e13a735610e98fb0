//! Functions of numbers.

use dtspump_automation::{Arguments, Date, Fault, Result, Rounding, Variant};

use super::{Builtin, length, pure};
use crate::operators::{as_number, negate};

pub(super) const FUNCTIONS: &[Builtin] = &[
    pure("abs", 1..=1, abs),
    pure("sgn", 1..=1, |it| Ok(Variant::Integer(sign(it.value(0)?.to_double(it.locale)?)))),
    pure("int", 1..=1, |it| rounded(it, 0, Rounding::Floor)),
    pure("fix", 1..=1, |it| rounded(it, 0, Rounding::Truncate)),
    pure("round", 1..=2, round),
    pure("atn", 1..=1, |it| real(it, f64::atan)),
    pure("cos", 1..=1, |it| real(it, f64::cos)),
    pure("sin", 1..=1, |it| real(it, f64::sin)),
    pure("tan", 1..=1, |it| real(it, f64::tan)),
    pure("exp", 1..=1, |it| real(it, f64::exp)),
    pure("log", 1..=1, |it| real(it, f64::ln)),
    pure("sqr", 1..=1, |it| real(it, f64::sqrt)),
    pure("hex", 1..=1, |it| digits(it, |bits| format!("{bits:X}"))),
    pure("oct", 1..=1, |it| digits(it, |bits| format!("{bits:o}"))),
    pure("rgb", 3..=3, rgb),
];

fn sign(number: f64) -> i16 {
    i16::from(number > 0.0) - i16::from(number < 0.0)
}

fn abs(arguments: Arguments<'_>) -> Result<Variant> {
    match arguments.value(0)? {
        Variant::Null => Ok(Variant::Null),
        value if value.to_double(arguments.locale)? < 0.0 => negate(value, arguments.locale),
        value => as_number(value, arguments.locale),
    }
}

fn round(arguments: Arguments<'_>) -> Result<Variant> {
    let places = length(arguments, 1, Some(0))?.min(u8::MAX.into()) as u8;
    match arguments.value(0)? {
        truth @ Variant::Boolean(_) => Ok(truth.clone()),
        _ => rounded(arguments, places, Rounding::HalfEven),
    }
}

/// The first argument with at most `places` decimals, in its own subtype.
#[inline]
fn rounded(arguments: Arguments<'_>, places: u8, rounding: Rounding) -> Result<Variant> {
    let float = |number: f64| match rounding {
        Rounding::Floor => number.floor(),
        Rounding::Truncate => number.trunc(),
        _ => {
            let scale = 10_f64.powi(places.into());
            // From 2^52 on, a Double has no fraction to round.
            if (number * scale).abs() < 4.5e15 { (number * scale).round_ties_even() / scale } else { number }
        }
    };
    let (value, locale) = (arguments.value(0)?, arguments.locale);
    Ok(match *value {
        Variant::Null => Variant::Null,
        Variant::Double(number) => Variant::Double(float(number)),
        Variant::String(_) => Variant::Double(float(value.to_double(locale)?)),
        Variant::Single(number) => Variant::Single(float(number.into()) as f32),
        Variant::Date(date) => Date::from_serial(float(date.serial()))?.into(),
        Variant::Decimal(number) => Variant::Decimal(number.round(places, rounding)),
        Variant::Currency(_) => {
            Variant::Currency(value.to_decimal(locale)?.round(places, rounding).to_scaled(4)?)
        }
        _ => as_number(value, locale)?,
    })
}

#[inline]
fn real(arguments: Arguments<'_>, function: impl Fn(f64) -> f64) -> Result<Variant> {
    let number = arguments.value(0)?.to_double(arguments.locale)?;
    match function(number) {
        result if result.is_finite() => Ok(result.into()),
        f64::INFINITY => Err(Fault::Overflow.into()),
        _ => Err(Fault::InvalidArgument.because(format_args!("the function is not defined at {number}"))),
    }
}

/// The digits of `Hex` or `Oct`. A negative number shows as many bits as its subtype has.
fn digits(arguments: Arguments<'_>, write: impl Fn(u64) -> String) -> Result<Variant> {
    let bits = match *arguments.value(0)? {
        Variant::Null => return Ok(Variant::Null),
        Variant::Integer(number) => number.cast_unsigned().into(),
        Variant::Boolean(true) => u16::MAX.into(),
        Variant::LongLong(number) => number.cast_unsigned(),
        _ => arguments.long(0)?.cast_unsigned().into(),
    };
    Ok(write(bits).as_str().into())
}

fn rgb(arguments: Arguments<'_>) -> Result<Variant> {
    let part = |index| length(arguments, index, None).map(|level| (level.min(255) as i32) << (8 * index));
    Ok((part(0)? | part(1)? | part(2)?).into())
}

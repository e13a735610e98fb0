//! Conversions between subtypes, by the rules of `CStr`, `CLng` and their kin.

use std::borrow::Cow;

use crate::number_text::{Numeral, decimal_text, float_text};
use crate::{Arguments, Date, DateStyle, Decimal, Error, Fault, Locale, MemberId, Result, Text, Variant};

/// How many default members in a row may give another object.
const MAX_DEFAULT_CHAIN: usize = 100;

impl Variant {
    /// The value itself or, for an object, the value of its default member.
    #[inline]
    pub fn resolved(&self, locale: &'static Locale) -> Result<Cow<'_, Self>> {
        if self.is_object() { self.default_value(locale).map(Cow::Owned) } else { Ok(Cow::Borrowed(self)) }
    }

    /// The value itself or, for an object that [stands for one](crate::Object::stands_for_value), the value of
    /// the moment.
    #[inline]
    pub fn snapshot(&self, locale: &'static Locale) -> Result<Cow<'_, Self>> {
        match self {
            Self::Object(object) if object.stands_for_value() => self.resolved(locale),
            _ => Ok(Cow::Borrowed(self)),
        }
    }

    fn default_value(&self, locale: &'static Locale) -> Result<Self> {
        let mut value = self.clone();
        for _ in 0..MAX_DEFAULT_CHAIN {
            value = match &value {
                Self::Object(object) => object.get(MemberId::DEFAULT, Arguments::new(&[], locale))?,
                Self::Nothing => return Err(Fault::ObjectNotSet.into()),
                _ => return Ok(value),
            };
        }
        Err(Fault::OutOfStackSpace.refusal("an object's default member never gives a value"))
    }

    #[cold]
    fn mismatch(&self, wanted: &str) -> Error {
        match self {
            Self::Null => Fault::InvalidUseOfNull.because(format_args!("Null is not {wanted}")),
            Self::Nothing => Fault::ObjectNotSet.into(),
            _ => Fault::TypeMismatch.because(format_args!("{} is not {wanted}", self.describe())),
        }
    }

    /// The value of an integer subtype, a Boolean or Empty.
    #[inline]
    pub fn as_integer(&self) -> Option<i64> {
        match *self {
            Self::Integer(number) => Some(number.into()),
            Self::Long(number) => Some(number.into()),
            Self::Byte(number) => Some(number.into()),
            Self::LongLong(number) => Some(number),
            Self::Boolean(truth) => Some(-i64::from(truth)),
            Self::Empty => Some(0),
            _ => None,
        }
    }

    /// The value as text, by the rules of `CStr`.
    pub fn to_text(&self, locale: &'static Locale) -> Result<Text> {
        Ok(match self {
            Self::String(text) => text.clone(),
            Self::Empty => Text::new(),
            Self::Boolean(truth) => if *truth { "True" } else { "False" }.into(),
            Self::Single(number) => float_text((*number).into(), 7, locale),
            Self::Double(number) => float_text(*number, 15, locale),
            Self::Currency(_) | Self::Decimal(_) => decimal_text(self.to_decimal(locale)?, locale),
            Self::Date(date) => date.format(DateStyle::General, locale),
            Self::Bytes(bytes) => Text::from_raw_bytes(bytes),
            Self::Object(_) => self.default_value(locale)?.to_text(locale)?,
            _ => Text::from_integer(self.as_integer().ok_or_else(|| self.mismatch("text"))?),
        })
    }

    /// The value as a Double, by the rules of `CDbl`.
    pub fn to_double(&self, locale: &'static Locale) -> Result<f64> {
        Ok(match self {
            Self::Double(number) => *number,
            Self::Single(number) => (*number).into(),
            Self::Currency(_) | Self::Decimal(_) => self.to_decimal(locale)?.to_f64(),
            Self::Date(date) => date.serial(),
            Self::String(text) => Numeral::parse(text, locale)?.to_f64()?,
            Self::Object(_) => self.default_value(locale)?.to_double(locale)?,
            _ => self.as_integer().ok_or_else(|| self.mismatch("a number"))? as f64,
        })
    }

    /// The value as an exact number. A Double gives 15 digits and a Single 7.
    pub fn to_decimal(&self, locale: &'static Locale) -> Result<Decimal> {
        match self {
            Self::Decimal(number) => Ok(*number),
            Self::Currency(units) => Ok(Decimal::new((*units).into(), 4)),
            Self::Single(number) => Decimal::from_float((*number).into(), 7),
            Self::Double(_) | Self::Date(_) => Decimal::from_float(self.to_double(locale)?, 15),
            Self::String(text) => Numeral::parse(text, locale)?.to_decimal(),
            Self::Object(_) => self.default_value(locale)?.to_decimal(locale),
            _ => self.as_integer().map(Decimal::from).ok_or_else(|| self.mismatch("a number")),
        }
    }

    /// The value in ten-thousandths, by the rules of `CCur`.
    pub fn to_currency(&self, locale: &'static Locale) -> Result<i64> {
        match *self {
            // From here on, 15 digits would not reach the fourth decimal.
            Self::Double(number) if number.abs() >= 1e11 => {
                let whole = Self::Double(number.trunc()).to_i64(locale)?;
                let units = i128::from(whole) * 10_000 + (number.fract() * 1e4).round_ties_even() as i128;
                Decimal::new(units, 4).to_scaled(4)
            }
            _ => self.to_decimal(locale)?.to_scaled(4),
        }
    }

    /// The nearest integer; a half goes to the even one.
    pub fn to_i64(&self, locale: &'static Locale) -> Result<i64> {
        match self {
            Self::String(text) => Numeral::parse(text, locale)?.to_i64(),
            Self::Currency(_) | Self::Decimal(_) => self.to_decimal(locale)?.to_scaled(0),
            Self::Double(_) | Self::Single(_) | Self::Date(_) => {
                let number = self.to_double(locale)?;
                let fits = number.abs() < i64::MAX as f64;
                fits.then(|| number.round_ties_even() as i64).ok_or_else(|| self.overflow("an integer"))
            }
            Self::Object(_) => self.default_value(locale)?.to_i64(locale),
            _ => self.as_integer().ok_or_else(|| self.mismatch("a number")),
        }
    }

    #[cold]
    fn overflow(&self, wanted: &str) -> Error {
        Fault::Overflow.because(format_args!("{} does not fit in {wanted}", self.describe()))
    }

    /// The value as a Long, by the rules of `CLng`.
    #[inline]
    pub fn to_long(&self, locale: &'static Locale) -> Result<i32> {
        match *self {
            Self::Integer(number) => Ok(number.into()),
            Self::Long(number) => Ok(number),
            _ => self.to_i64(locale)?.try_into().map_err(|_| self.overflow("a Long")),
        }
    }

    /// The value as an Integer, by the rules of `CInt`.
    pub fn to_integer(&self, locale: &'static Locale) -> Result<i16> {
        let number = self.to_i64(locale)?;
        match (self, u16::try_from(number)) {
            // Hexadecimal text gives the bits, so "&HFFFF" is -1.
            (Self::String(text), Ok(bits)) if text.get(0) == Some(b'&'.into()) => Ok(bits.cast_signed()),
            _ => number.try_into().map_err(|_| self.overflow("an Integer")),
        }
    }

    /// The value as a Byte, by the rules of `CByte`.
    pub fn to_byte(&self, locale: &'static Locale) -> Result<u8> {
        match self {
            Self::Boolean(true) => Ok(255),
            _ => self.to_i64(locale)?.try_into().map_err(|_| self.overflow("a Byte")),
        }
    }

    /// The value as a Single, by the rules of `CSng`.
    pub fn to_single(&self, locale: &'static Locale) -> Result<f32> {
        let number = self.to_double(locale)?;
        let narrowed = number as f32;
        if narrowed.is_finite() == number.is_finite() { Ok(narrowed) } else { Err(self.overflow("a Single")) }
    }

    /// The value as a Boolean, by the rules of `CBool`.
    pub fn to_bool(&self, locale: &'static Locale) -> Result<bool> {
        match self {
            Self::Boolean(truth) => return Ok(*truth),
            Self::Object(_) => return self.default_value(locale)?.to_bool(locale),
            Self::String(text) => {
                let word = text.as_ascii().unwrap_or_default();
                for (name, marked, truth) in [("true", "#TRUE#", true), ("false", "#FALSE#", false)] {
                    if word.eq_ignore_ascii_case(name) || word == marked {
                        return Ok(truth);
                    }
                }
            }
            _ => {}
        }
        Ok(self.to_double(locale)? != 0.0)
    }

    /// The value as a date, by the rules of `CDate`.
    pub fn to_date(&self, locale: &'static Locale) -> Result<Date> {
        match self {
            Self::Date(date) => Ok(*date),
            Self::Object(_) => self.default_value(locale)?.to_date(locale),
            Self::String(text) => Date::parse(text, locale).or_else(|error| {
                let serial = Numeral::scan(text, locale).filter(|_| !Date::is_readable(text, locale));
                serial.and_then(|serial| Date::from_serial(serial.to_f64().ok()?).ok()).ok_or(error)
            }),
            Self::Null => Err(self.mismatch("a date")),
            _ => Date::from_serial(self.to_double(locale)?),
        }
    }

    /// What `IsNumeric` answers for a value that is no object.
    pub fn is_numeric(&self, locale: &Locale) -> bool {
        match self {
            Self::String(text) => Numeral::scan(text, locale).is_some_and(|number| number.to_f64().is_ok()),
            Self::Single(_) | Self::Double(_) | Self::Currency(_) | Self::Decimal(_) => true,
            _ => self.as_integer().is_some(),
        }
    }
}

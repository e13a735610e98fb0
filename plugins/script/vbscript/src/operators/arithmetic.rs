//! `+ - * / \ Mod ^`, with promotion on overflow.

use dtspump_automation::{Date, Decimal, Fault, Locale, Result, Variant};

use super::{Rank, whole_operand};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    DivideWhole,
    Modulo,
    Power,
}

impl Arithmetic {
    pub fn apply(self, left: &Variant, right: &Variant, locale: &'static Locale) -> Result<Variant> {
        use Variant::{Empty, Null, String};
        match (self, left, right) {
            (_, Null, _) | (_, _, Null) => Ok(Null),
            (Self::Add, String(first), String(second)) => {
                let mut text = first.clone();
                text.push(second)?;
                Ok(text.into())
            }
            (Self::Add, text @ String(_), Empty) | (Self::Add, Empty, text @ String(_)) => Ok(text.clone()),
            (Self::Add, Variant::Date(Date::Day(day)), Variant::Date(Date::Clock(time)))
                if *day >= Date::EPOCH =>
            {
                Ok(Date::Stamp(day.to_datetime(*time)).into())
            }
            (Self::Add, Variant::Date(date), days) | (Self::Add, days, Variant::Date(date)) => {
                Ok(date.plus_days(days.to_double(locale)?)?.into())
            }
            (Self::Subtract, Variant::Date(later), Variant::Date(earlier)) => {
                Ok((later.serial() - earlier.serial()).into())
            }
            (Self::Subtract, Variant::Date(date), days) => {
                Ok(date.plus_days(-days.to_double(locale)?)?.into())
            }
            (Self::Subtract, days, Variant::Date(date)) => {
                Ok(Date::from_serial(days.to_double(locale)? - date.serial())?.into())
            }
            (Self::DivideWhole | Self::Modulo, ..) => self.on_whole_numbers(left, right, locale),
            _ => match self.result_rank(Rank::of(left), Rank::of(right)) {
                rank @ (Rank::Single | Rank::Double) => {
                    let result = self.on_floats(left.to_double(locale)?, right.to_double(locale)?)?;
                    let single =
                        Some(result as f32).filter(|single| rank == Rank::Single && single.is_finite());
                    Ok(single.map_or(Variant::Double(result), Variant::Single))
                }
                Rank::Currency => {
                    let exact = |value: &Variant| {
                        value.to_currency(locale).map(|units| Decimal::new(units.into(), 4))
                    };
                    Ok(Variant::Currency(self.on_decimals(exact(left)?, exact(right)?)?.to_scaled(4)?))
                }
                Rank::Decimal => self
                    .on_decimals(left.to_decimal(locale)?, right.to_decimal(locale)?)
                    .map(Variant::Decimal),
                rank => {
                    let (left, right) = (left.to_i64(locale)?, right.to_i64(locale)?);
                    match self.on_integers(left, right) {
                        Some(result) => Ok(rank.integer(result)),
                        None => self.on_decimals(left.into(), right.into()).map(Variant::Decimal),
                    }
                }
            },
        }
    }

    fn result_rank(self, left: Rank, right: Rank) -> Rank {
        match (self, left.min(right), left.max(right)) {
            (Self::Power, ..) => Rank::Double,
            (_, _, Rank::Decimal) => Rank::Decimal,
            (_, Rank::Long | Rank::LongLong, Rank::Single) => Rank::Double,
            (_, _, Rank::Single) => Rank::Single,
            (Self::Divide, ..) | (Self::Multiply, Rank::Single | Rank::Double, Rank::Currency) => {
                Rank::Double
            }
            (_, _, higher) => higher,
        }
    }

    /// The operator's result, or `None` where that is no 64-bit integer.
    #[inline(always)]
    pub fn on_integers(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::DivideWhole => left.checked_div(right),
            Self::Modulo => left.checked_rem(right),
            Self::Divide | Self::Power => None,
        }
    }

    /// The result, which may be infinite or no number. `None` for the operators that round first.
    #[inline(always)]
    pub fn on_floats_unchecked(self, left: f64, right: f64) -> Option<f64> {
        match self {
            Self::Add => Some(left + right),
            Self::Subtract => Some(left - right),
            Self::Multiply => Some(left * right),
            Self::Divide => Some(left / right),
            Self::Power => Some(left.powf(right)),
            Self::DivideWhole | Self::Modulo => None,
        }
    }

    fn on_floats(self, left: f64, right: f64) -> Result<f64> {
        match (self, self.on_floats_unchecked(left, right)) {
            (_, Some(result)) if result.is_finite() => Ok(result),
            (Self::Divide, _) if right == 0.0 && left != 0.0 => Err(Fault::DivisionByZero.into()),
            (Self::Divide, _) if right == 0.0 => Err(Fault::Overflow.because("zero was divided by zero")),
            (Self::Power, Some(result)) if result.is_nan() || left == 0.0 => {
                Err(Fault::InvalidArgument.because(format_args!("{left} has no power {right}")))
            }
            _ => Err(Fault::Overflow.into()),
        }
    }

    fn on_decimals(self, left: Decimal, right: Decimal) -> Result<Decimal> {
        match self {
            Self::Add => left.plus(right),
            Self::Subtract => left.plus(right.negated()),
            Self::Multiply => left.times(right),
            _ => left.divided_by(right),
        }
    }

    fn on_whole_numbers(self, left: &Variant, right: &Variant, locale: &'static Locale) -> Result<Variant> {
        let (left, right) = (whole_operand(left, locale)?, whole_operand(right, locale)?);
        match self.on_integers(left.0, right.0) {
            Some(result) => Ok(left.1.max(right.1).integer(result)),
            None if right.0 == 0 => Err(Fault::DivisionByZero.into()),
            None => Err(Fault::Overflow.into()),
        }
    }
}

/// The value in a subtype of numbers or dates: Empty and Booleans become Integers, and text a Double.
pub(crate) fn as_number(value: &Variant, locale: &'static Locale) -> Result<Variant> {
    match (value, Rank::of(value)) {
        (Variant::Date(_), _) => Ok(value.clone()),
        (_, Rank::Integer) => value.to_integer(locale).map(Variant::Integer),
        (_, Rank::Double) => value.to_double(locale).map(Variant::Double),
        _ => Ok(value.clone()),
    }
}

pub(crate) fn negate(value: &Variant, locale: &'static Locale) -> Result<Variant> {
    Arithmetic::Subtract.apply(&Variant::Byte(0), value, locale)
}

//! Exact decimal arithmetic to 38 digits.

use std::cmp::Ordering;
use std::fmt;

use ethnum::I256;

use crate::float::{nearest_float, significant_digits};
use crate::{Fault, Result};

const MAX_DIGITS: u32 = dtspump_plugin::cell::MAX_DIGITS as u32;
const LIMIT: i128 = 10_i128.pow(MAX_DIGITS);

/// An exact number: at most 38 digits, any number of them after the point.
#[derive(Clone, Copy)]
pub struct Decimal {
    /// The digits, as an `i128` without its alignment, which would make every variant half as large again.
    units: [u8; 16],
    scale: u8,
}

/// What becomes of digits that are cut off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// Rounds to the nearest, and a half to the even neighbour: `Round` and the conversions.
    HalfEven,
    /// Rounds to the nearest, and a half away from zero: `FormatNumber`.
    HalfAway,
    /// Rounds down: `Int`.
    Floor,
    /// Rounds toward zero: `Fix`.
    Truncate,
}

fn power(exponent: u32) -> I256 {
    10_i128.checked_pow(exponent).map_or_else(|| I256::new(10).pow(exponent), I256::new)
}

/// Divides by a positive number.
fn divide(dividend: I256, divisor: I256, rounding: Rounding) -> I256 {
    let (quotient, remainder) = dividend.div_rem(divisor);
    let half = remainder.abs().cmp(&(divisor - remainder.abs()));
    let away = match rounding {
        Rounding::HalfEven => half.is_gt() || (half.is_eq() && quotient & 1 != 0),
        Rounding::HalfAway => half.is_ge(),
        Rounding::Floor => remainder < 0,
        Rounding::Truncate => false,
    };
    if away { quotient + remainder.signum() } else { quotient }
}

impl Decimal {
    /// `units` divided by ten to the power of `scale`. The caller keeps both within 38 digits.
    #[inline]
    pub const fn new(units: i128, scale: u8) -> Self {
        Self { units: units.to_le_bytes(), scale }
    }

    /// Parses a number such as `-9.50`, and keeps its places. Gives `None` for other text, or too many digits.
    pub fn exact(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let with = |fraction: &str| {
            let units: i128 = [whole, fraction].concat().parse().ok()?;
            let fits = units.unsigned_abs() < LIMIT.unsigned_abs() && fraction.len() <= MAX_DIGITS as usize;
            (fits && !fraction.starts_with(['+', '-'])).then(|| Self::new(units, fraction.len() as u8))
        };
        with(fraction).or_else(|| with(fraction.trim_end_matches('0')))
    }

    /// The digits, as an integer.
    #[inline]
    pub const fn units(self) -> i128 {
        i128::from_le_bytes(self.units)
    }

    /// How many of the digits come after the point.
    #[inline]
    pub const fn scale(self) -> u8 {
        self.scale
    }

    /// `digits` times ten to the power of `exponent`, rounded to 38 digits.
    pub(crate) fn from_digits(digits: i128, exponent: i32) -> Result<Self> {
        match exponent {
            _ if digits == 0 || exponent < -76 => Ok(Self::new(0, 0)),
            ..=0 => Self::fit(digits.into(), exponent.unsigned_abs()),
            1..38 => Self::fit(I256::new(digits) * power(exponent.unsigned_abs()), 0),
            _ => Err(Fault::Overflow.into()),
        }
    }

    /// The first `digits` significant digits of a float: 15 for a Double, 7 for a Single.
    pub(crate) fn from_float(number: f64, digits: usize) -> Result<Self> {
        if !number.is_finite() {
            return Err(Fault::Overflow.into());
        }
        let (digits, exponent) = significant_digits(number, digits);
        Self::from_digits(digits.into(), exponent)
    }

    /// Drops the decimals that do not fit in 38 digits.
    fn fit(units: I256, scale: u32) -> Result<Self> {
        let mut excess = scale.saturating_sub(MAX_DIGITS);
        while excess <= scale {
            let cut = if excess == 0 { units } else { divide(units, power(excess), Rounding::HalfEven) };
            if cut.abs() < LIMIT {
                return Ok(Self::new(cut.as_i128(), (scale - excess) as u8));
            }
            excess += 1;
        }
        Err(Fault::Overflow.because("the result has more than 38 digits"))
    }

    fn aligned(self, other: Self) -> (I256, I256, u32) {
        let scale = self.scale.max(other.scale);
        let widen = |number: Self| I256::new(number.units()) * power((scale - number.scale).into());
        (widen(self), widen(other), scale.into())
    }

    /// The sum of the two numbers.
    pub fn plus(self, other: Self) -> Result<Self> {
        let (left, right, scale) = self.aligned(other);
        Self::fit(left + right, scale)
    }

    /// The number with the other sign.
    pub fn negated(self) -> Self {
        Self::new(-self.units(), self.scale)
    }

    /// The product of the two numbers.
    pub fn times(self, other: Self) -> Result<Self> {
        Self::fit(I256::new(self.units()) * other.units(), u32::from(self.scale + other.scale))
    }

    /// The quotient of the two numbers, to 38 digits.
    pub fn divided_by(self, other: Self) -> Result<Self> {
        if other.units() == 0 {
            return Err(Fault::DivisionByZero.into());
        }
        let digits = self.units().unsigned_abs().checked_ilog10().unwrap_or(0) + 1;
        let shift = (76 - digits).min(MAX_DIGITS + u32::from(other.scale) - u32::from(self.scale));
        let dividend = I256::new(self.units() * other.units().signum()) * power(shift);
        let quotient = divide(dividend, other.units().abs().into(), Rounding::HalfEven);
        Ok(Self::fit(quotient, shift + u32::from(self.scale) - u32::from(other.scale))?.normalized())
    }

    /// The number with at most `places` decimals.
    pub fn round(self, places: u8, rounding: Rounding) -> Self {
        let Some(cut @ 1..) = self.scale.checked_sub(places) else { return self };
        Self::new(divide(self.units().into(), power(cut.into()), rounding).as_i128(), places)
    }

    /// The number with no zeros at the end of its decimals.
    pub fn normalized(self) -> Self {
        let (mut units, mut scale) = (self.units(), self.scale);
        while scale > 0 && units % 10 == 0 {
            units /= 10;
            scale -= 1;
        }
        Self::new(units, scale)
    }

    /// The nearest count of units with `places` decimals: 0 for an integer, 4 for Currency.
    pub fn to_scaled(self, places: u8) -> Result<i64> {
        let rounded = self.round(places, Rounding::HalfEven);
        let units = rounded.units().checked_mul(10_i128.pow((places - rounded.scale).into()));
        let units = units.and_then(|units| units.try_into().ok());
        units.ok_or_else(|| Fault::Overflow.because(format_args!("{self} is too large")))
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        nearest_float(self.units(), -i32::from(self.scale))
    }
}

impl From<i64> for Decimal {
    fn from(number: i64) -> Self {
        Self::new(number.into(), 0)
    }
}

impl From<Decimal> for dtspump_plugin::Decimal {
    fn from(number: Decimal) -> Self {
        Self { units: number.units(), scale: number.scale }
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let (left, right, _) = self.aligned(*other);
        left.cmp(&right)
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        dtspump_plugin::Decimal::from(*self).fmt(f)
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

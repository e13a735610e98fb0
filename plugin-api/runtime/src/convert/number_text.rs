//! Reads numbers from text, exactly.

use dtspump_plugin::cell::MAX_DIGITS;
use dtspump_plugin::{DataType, Decimal};

use super::ConvertError;

pub(super) const POWERS_OF_TEN: [u128; MAX_DIGITS as usize + 1] = {
    let mut powers = [1; MAX_DIGITS as usize + 1];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// A number as it was written: `digits` times ten to the power of `exponent`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Number {
    pub negative: bool,
    pub digits: u128,
    pub exponent: i32,
    /// Whether digits other than zero came after the first 38.
    pub has_more: bool,
}

impl From<Decimal> for Number {
    fn from(Decimal { units, scale }: Decimal) -> Self {
        let exponent = -i32::from(scale);
        Self { negative: units < 0, digits: units.unsigned_abs(), exponent, has_more: false }
    }
}

impl Number {
    /// Reads any spelling, with `mark` as its decimal mark. `to` is only for the error.
    #[inline(always)]
    pub fn parse(text: &str, mark: Option<char>, to: DataType) -> Result<Self, ConvertError> {
        match Self::parse_plain(text, mark) {
            Some(number) => Ok(number),
            None => Self::parse_any(text, mark).ok_or_else(|| explain(text, mark, to)),
        }
    }

    /// Reads the common case: a minus, up to 19 digits and a decimal mark.
    #[inline(always)]
    fn parse_plain(text: &str, mark: Option<char>) -> Option<Self> {
        let (negative, body) = match text.as_bytes() {
            [b'-', body @ ..] => (true, body),
            body => (false, body),
        };
        if body.is_empty() || body.len() > 19 {
            return None;
        }
        let (mut digits, mut exponent) = (0_u64, 0);
        for (index, &byte) in body.iter().enumerate() {
            let after = body.len() - index - 1;
            if byte.is_ascii_digit() {
                digits = digits * 10 + u64::from(byte - b'0');
            } else if byte.is_ascii() && char::from(byte) == mark.unwrap_or('.') && exponent == 0 && after > 0
            {
                exponent = -(after as i32);
            } else {
                return None;
            }
        }
        Some(Self { negative, digits: digits.into(), exponent, has_more: false })
    }

    /// Reads a number that may have blanks round it, a plus, thousands in groups of three, and an exponent.
    pub fn parse_any(text: &str, mark: Option<char>) -> Option<Self> {
        let text = text.trim();
        let unsigned = text.strip_prefix(['-', '\u{2212}']);
        let body = unsigned.or(text.strip_prefix('+')).unwrap_or(text);
        let (body, power) = match body.split_once(['e', 'E']) {
            Some((body, power)) => (body, parse_exponent(power)?),
            None => (body, 0),
        };
        let parts = body.split_once(mark.unwrap_or('.'));
        let (whole, fraction) = parts.unwrap_or((body, ""));
        if !is_digits(fraction) || whole.is_empty() && fraction.is_empty() {
            return None;
        }
        if !is_digits(whole) {
            // Until something shows what the decimal mark is, the one comma of `1,234` may be it.
            let could_be_fraction = mark.is_none() && parts.is_none() && whole.matches(',').count() == 1;
            if could_be_fraction || !is_grouped(whole) {
                return None;
            }
        }

        let mut number = Self { negative: unsigned.is_some(), ..Self::default() };
        let mut exponent = power - fraction.len() as i64;
        for digit in body.bytes().filter(u8::is_ascii_digit) {
            if number.digits < POWERS_OF_TEN[MAX_DIGITS as usize - 1] {
                number.digits = number.digits * 10 + u128::from(digit - b'0');
            } else {
                exponent += 1;
                number.has_more |= digit != b'0';
            }
        }
        // Far outside every type's range, yet safe to add a scale to.
        number.exponent = exponent.clamp(-100_000, 100_000) as i32;
        Some(number)
    }

    /// The number's count of `10^-scale`, cut toward zero, and whether that lost anything. None if it is too large.
    #[inline(always)]
    pub fn to_units(self, scale: u8) -> Option<(i128, bool)> {
        let shift = self.exponent + i32::from(scale);
        let power = POWERS_OF_TEN.get(shift.unsigned_abs() as usize);
        let (units, lost) = match power {
            _ if shift == 0 || self.digits == 0 => (self.digits, false),
            Some(&power) if shift > 0 => (self.digits.checked_mul(power)?, false),
            Some(&power) => (self.digits / power, !self.digits.is_multiple_of(power)),
            None if shift > 0 => return None,
            None => (0, true),
        };
        let units = i128::try_from(units).ok()?;
        Some((if self.negative { -units } else { units }, lost || self.has_more))
    }

    /// The number with no zeros at the end of its digits, so that equal numbers compare equal.
    pub fn normalized(mut self) -> Self {
        if self.digits == 0 {
            return Self::default();
        }
        while self.digits.is_multiple_of(10) {
            self.digits /= 10;
            self.exponent += 1;
        }
        self
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn parse_exponent(text: &str) -> Option<i64> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let size = i64::from(digits.parse().unwrap_or(u32::MAX));
    (!digits.is_empty() && is_digits(digits)).then_some(if text.starts_with('-') { -size } else { size })
}

/// Whether `whole` is like `12,345,678`, with any one of the usual separators.
fn is_grouped(whole: &str) -> bool {
    let is_separator = |c: &char| matches!(c, ',' | '.' | ' ' | '\'' | '\u{2019}' | '\u{a0}' | '\u{202f}');
    let Some(separator) = whole.chars().find(is_separator) else { return false };
    let mut groups = whole.split(separator);
    groups.next().is_some_and(|first| {
        matches!(first.as_bytes(), [b'1'..=b'9', ..]) && first.len() <= 3 && is_digits(first)
    }) && groups.all(|group| group.len() == 3 && is_digits(group))
}

#[cold]
fn explain(text: &str, mark: Option<char>, to: DataType) -> ConvertError {
    let reads_with = |mark| Number::parse_any(text, Some(mark)).is_some();
    match mark {
        _ if text.trim().is_empty() => ConvertError::Blank(to),
        None if reads_with('.') => ConvertError::AmbiguousComma,
        None | Some('.') if text.contains(',') && reads_with(',') => ConvertError::DecimalComma,
        Some(mark) if text.contains('.') && reads_with('.') => ConvertError::DecimalPoint(mark),
        _ => ConvertError::NotANumber(to),
    }
}

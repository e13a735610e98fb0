//! Numbers to and from text.

use crate::float::{nearest_float, significant_digits};
use crate::{Decimal, Error, Fault, Locale, Result, Text, Units, Variant};

impl Text {
    /// An integer in decimal digits.
    #[inline]
    pub fn from_integer(number: i64) -> Self {
        Self::from_latin1(itoa::Buffer::new().format(number).as_bytes())
    }
}

/// Writes `digits` with `places` of them after the point.
fn fixed_text(digits: &str, negative: bool, places: usize, locale: &Locale) -> Text {
    let (whole, decimals) = digits.as_bytes().split_at(digits.len().saturating_sub(places));
    let mut buffer = [b'0'; 48];
    buffer[0] = if negative { b'-' } else { b'0' };
    let start = usize::from(negative);
    buffer[start..start + whole.len()].copy_from_slice(whole);
    let mut end = start + whole.len().max(1);
    if places > 0 {
        buffer[end] = locale.decimal_point;
        end += 1 + places;
        buffer[end - decimals.len()..end].copy_from_slice(decimals);
    }
    Text::from_latin1(&buffer[..end])
}

pub(crate) fn decimal_text(number: Decimal, locale: &Locale) -> Text {
    let number = number.normalized();
    let (units, places) = (number.units(), number.scale().into());
    fixed_text(itoa::Buffer::new().format(units.unsigned_abs()), units < 0, places, locale)
}

/// Writes `precision` digits, with an exponent where plain notation would need more places.
pub(crate) fn float_text(number: f64, precision: usize, locale: &Locale) -> Text {
    if !number.is_finite() {
        return match number {
            f64::INFINITY => "1.#INF",
            f64::NEG_INFINITY => "-1.#INF",
            _ => "-1.#IND",
        }
        .into();
    }
    let (digits, exponent) = significant_digits(number, precision);
    let mut buffer = itoa::Buffer::new();
    let shown = buffer.format(digits.unsigned_abs());
    let places = exponent.unsigned_abs() as usize;
    if exponent >= 0 && shown.len() + places <= precision {
        Text::from_integer(digits * 10_i64.pow(places as u32))
    } else if exponent < 0 && places <= precision {
        fixed_text(shown, digits < 0, places, locale)
    } else {
        let mantissa = fixed_text(shown, digits < 0, shown.len() - 1, locale);
        format!("{mantissa}E{:+03}", exponent + shown.len() as i32 - 1).as_str().into()
    }
}

/// A number as it was written: `digits` times ten to the power of `exponent`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Numeral {
    pub digits: i128,
    pub exponent: i32,
    /// Whether a separator stands where thousands do not end, as in `3,5`.
    pub oddly_grouped: bool,
}

impl Numeral {
    /// Reads what Automation reads: signs on either side, brackets, the currency symbol, grouped
    /// thousands, exponents, and `&H` and `&O` numbers.
    pub(crate) fn scan(text: &Text, locale: &Locale) -> Option<Self> {
        if let Units::Narrow(bytes) = text.units()
            && let Some(numeral) = Self::scan_plain(bytes, locale)
        {
            return Some(numeral);
        }
        let text = text.to_str_lossy();
        let mut rest = text.trim();
        if let Some(digits) = rest.strip_prefix('&') {
            return Self::scan_radix(digits);
        }
        let mut sign = None;
        if let Some(inner) = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
            (rest, sign) = (inner.trim(), Some(-1));
        }
        let mut symbol = Some(locale.currency);
        loop {
            let strip = |affix: &str| rest.strip_prefix(affix).or_else(|| rest.strip_suffix(affix));
            if let Some(inner) = symbol.and_then(strip) {
                (rest, symbol) = (inner.trim(), None);
            } else if let (None, Some(inner)) = (sign, strip("-")) {
                (rest, sign) = (inner.trim(), Some(-1));
            } else if let (None, Some(inner)) = (sign, strip("+")) {
                (rest, sign) = (inner.trim(), Some(1));
            } else {
                break;
            }
        }
        let (mantissa, exponent) = rest.split_once(['e', 'E', 'd', 'D']).unwrap_or((rest, "0"));
        let mut numeral = Self::scan_mantissa(mantissa, locale)?;
        numeral.digits *= sign.unwrap_or(1);
        numeral.exponent = numeral.exponent.saturating_add(exponent.parse().ok()?);
        Some(numeral)
    }

    /// The usual case: a short run of digits, with perhaps a minus and a point.
    fn scan_plain(bytes: &[u8], locale: &Locale) -> Option<Self> {
        let (sign, bytes) = bytes.strip_prefix(b"-").map_or((1, bytes), |rest| (-1, rest));
        if bytes.len() > 18 || !bytes.last()?.is_ascii_digit() {
            return None;
        }
        let (mut digits, mut exponent) = (0_i64, 0);
        for (index, &byte) in bytes.iter().enumerate() {
            match byte {
                b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
                _ if byte == locale.decimal_point && exponent == 0 => {
                    exponent = index as i32 + 1 - bytes.len() as i32;
                }
                _ => return None,
            }
        }
        Some(Self { digits: (sign * digits).into(), exponent, oddly_grouped: false })
    }

    fn scan_radix(text: &str) -> Option<Self> {
        let (radix, digits) = match text.strip_prefix(['h', 'H']) {
            Some(digits) => (16, digits),
            None => (8, text.strip_prefix(['o', 'O']).unwrap_or(text)),
        };
        let bits = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
        let number = u32::try_from(bits).map_or(bits.cast_signed(), |bits| bits.cast_signed().into());
        Some(Self { digits: number.into(), ..Self::default() })
    }

    fn scan_mantissa(text: &str, locale: &Locale) -> Option<Self> {
        let (whole, decimals) = text.split_once(char::from(locale.decimal_point)).unwrap_or((text, ""));
        let is_separator = |c: char| c == locale.thousands || (c == ' ' && locale.thousands == '\u{a0}');
        if text.starts_with(is_separator) {
            return None;
        }
        let mut groups = whole.split(is_separator);
        let first = groups.next()?;
        let odd_start = first.len() < whole.len() && (first.len() > 3 || first.starts_with('0'));
        let oddly_grouped =
            odd_start || groups.any(|group| group.len() != 3) || decimals.contains(is_separator);
        let mut numeral = Self { oddly_grouped, ..Self::default() };
        let mut any = false;
        for (part, is_decimal) in [(whole, false), (decimals, true)] {
            for character in part.chars().filter(|&character| !is_separator(character)) {
                let digit = character.to_digit(10)?;
                any = true;
                if numeral.digits < 10_i128.pow(37) {
                    numeral.digits = numeral.digits * 10 + i128::from(digit);
                    numeral.exponent -= i32::from(is_decimal);
                } else {
                    numeral.exponent += i32::from(!is_decimal);
                }
            }
        }
        any.then_some(numeral)
    }

    /// Reads a number, and refuses one that another locale would read differently from the default.
    pub(crate) fn parse(text: &Text, locale: &Locale) -> Result<Self> {
        const ODD_COMMA: &str = "has a comma where no thousands end; set the parameter `locale` (such as \
                                 \"de-DE\") to say how numbers are written";
        match Self::scan(text, locale) {
            Some(numeral) if !numeral.oddly_grouped || locale.is_specified() => Ok(numeral),
            Some(_) => Err(mismatch(text, ODD_COMMA).into_refusal()),
            None => Err(mismatch(text, "is not a number")),
        }
    }

    pub(crate) fn to_f64(self) -> Result<f64> {
        let number = nearest_float(self.digits, self.exponent);
        if number.is_finite() { Ok(number) } else { Err(Fault::Overflow.into()) }
    }

    pub(crate) fn to_decimal(self) -> Result<Decimal> {
        Decimal::from_digits(self.digits, self.exponent)
    }

    pub(crate) fn to_i64(self) -> Result<i64> {
        match (self.exponent, i64::try_from(self.digits)) {
            (0, Ok(number)) => Ok(number),
            _ => self.to_decimal()?.to_scaled(0),
        }
    }
}

#[cold]
pub(crate) fn mismatch(text: &Text, complaint: &str) -> Error {
    Variant::String(text.clone()).error(Fault::TypeMismatch, complaint)
}

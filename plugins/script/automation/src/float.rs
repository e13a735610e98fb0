//! Floats to and from decimal digits.

use std::io::Write;

/// A finite number as at most `count` digits, with no zero at their end, and a power of ten.
pub(crate) fn significant_digits(number: f64, count: usize) -> (i64, i32) {
    // Most numbers in business data have a few decimals, and need no general formatting.
    let millionths = (number * 1e6) as i64;
    let (mut digits, mut exponent) = (millionths, -6);
    if millionths.unsigned_abs() >= 10_u64.pow(count as u32) || millionths as f64 / 1e6 != number {
        let mut buffer = [0; 32];
        let mut rest = &mut buffer[..];
        let _ = write!(rest, "{number:.*e}", count - 1);
        let length = 32 - rest.len();
        let text = str::from_utf8(&buffer[..length]).unwrap_or_default();
        let (mantissa, power) = text.split_once('e').unwrap_or_default();
        digits = mantissa.bytes().filter(u8::is_ascii_digit).fold(0, |sum, b| sum * 10 + i64::from(b - b'0'));
        digits *= if number < 0.0 { -1 } else { 1 };
        exponent = power.parse().unwrap_or(0) - (count as i32 - 1);
    }
    if digits == 0 {
        return (0, 0);
    }
    while digits % 10 == 0 {
        digits /= 10;
        exponent += 1;
    }
    (digits, exponent)
}

/// The float nearest to `digits` times ten to the power of `exponent`.
#[inline]
pub(crate) fn nearest_float(digits: i128, exponent: i32) -> f64 {
    // Both operands are exact here, so the one division rounds correctly.
    if digits.unsigned_abs() < 1 << 53 && (-18..=0).contains(&exponent) {
        return digits as i64 as f64 / 10_i64.pow(exponent.unsigned_abs()) as f64;
    }
    format!("{digits}e{exponent}").parse().unwrap_or(f64::NAN)
}

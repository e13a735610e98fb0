//! The text form of each value.

use std::ops::Range;

use dtspump_plugin::{Decimal, Value};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

use super::Spelling;
use super::bytes::UUID_GROUPS;

/// Appends the text form of `value`, as UTF-8. It converts back to the same value. NULL adds nothing.
#[inline(never)]
pub fn write_text(value: Value<'_>, spelling: &Spelling, out: &mut Vec<u8>) {
    write_in_line(value, spelling, out);
}

/// [`write_text`], for a hot loop in which the value's type has just been matched.
#[inline(always)]
pub fn write_in_line(value: Value<'_>, spelling: &Spelling, out: &mut Vec<u8>) {
    let mark = spelling.decimal.unwrap_or('.');
    let format = spelling.date_format.as_ref();
    match value {
        Value::Null => {}
        Value::Text(text) => out.extend_from_slice(text.as_bytes()),
        Value::Bool(bool) => out.extend_from_slice(if bool { b"true" } else { b"false" }),
        Value::Int(int @ 0..SHORT_BELOW) => write_short(int as u64, 0, out),
        Value::Decimal(Decimal { units, scale: scale @ ..8 })
            if mark == '.' && (0..SHORT_BELOW.into()).contains(&units) =>
        {
            write_short(units as u64, scale.into(), out)
        }
        Value::Int(int) => out.extend_from_slice(itoa::Buffer::new().format(int).as_bytes()),
        Value::UInt(int) => out.extend_from_slice(itoa::Buffer::new().format(int).as_bytes()),
        Value::Float32(float) => write_float(zmij::Buffer::new().format(float), mark, out),
        Value::Float64(float) => write_float(zmij::Buffer::new().format(float), mark, out),
        Value::Decimal(decimal) => write_decimal(decimal, mark, out),
        Value::Binary(bytes) => write_hex(bytes, b"0123456789ABCDEF", out),
        Value::Uuid(uuid) => {
            let mut start = 0;
            for group in UUID_GROUPS {
                out.extend((start > 0).then_some(b'-'));
                write_hex(&uuid[start..start + group], b"0123456789abcdef", out);
                start += group;
            }
        }
        Value::Date(date) => match format.filter(|format| format.has_date()) {
            Some(format) => format.format(date.into(), out),
            None => write_date(date, out),
        },
        Value::Time(time) => match format.filter(|format| !format.has_date()) {
            Some(format) => format.format(Date::ZERO.to_datetime(time), out),
            None => write_time(time, out),
        },
        Value::Timestamp(moment) => write_timestamp(moment, spelling, out),
        Value::TimestampTz(moment, offset)
            if format.is_some_and(|format| format.is_in_utc() && format.has_date())
                && let Ok(utc) = moment.checked_sub(offset.duration_since(Offset::UTC)) =>
        {
            write_timestamp(utc, spelling, out)
        }
        Value::TimestampTz(moment, offset) => {
            write_timestamp(moment, spelling, out);
            write_offset(offset, out);
        }
    }
}

/// A number below this has digits that fit in one word.
const SHORT_BELOW: i64 = 100_000_000;

/// Writes a short number, whose last `scale` digits come after a point, without a call to copy them.
#[inline(always)]
fn write_short(number: u64, scale: usize, out: &mut Vec<u8>) {
    // Each step splits every group of digits in two. The first digit ends up in the lowest byte.
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let high = ((fours * 10_486) >> 20) & 0x7F_0000_007F;
    let twos = high | ((fours - 100 * high) << 16);
    let high = ((twos * 103) >> 10) & 0x000F_000F_000F_000F;
    let digits = high | ((twos - 10 * high) << 8);

    #[inline(always)]
    fn write(digits: u64, places: Range<usize>, out: &mut Vec<u8>) {
        let end = out.len() + places.len();
        out.extend_from_slice(&((digits | 0x3030_3030_3030_3030) >> (8 * places.start)).to_le_bytes());
        out.truncate(end);
    }
    let point = 8 - scale;
    write(digits, (digits.trailing_zeros() as usize / 8).min(point - 1)..point, out);
    if scale > 0 {
        out.push(b'.');
        write(digits, point..8, out);
    }
}

fn write_mark(mark: char, out: &mut Vec<u8>) {
    out.extend_from_slice(mark.encode_utf8(&mut [0; 4]).as_bytes());
}

#[inline(always)]
fn write_float(text: &str, mark: char, out: &mut Vec<u8>) {
    if mark != '.'
        && let Some((whole, rest)) = text.split_once('.')
    {
        out.extend_from_slice(whole.as_bytes());
        write_mark(mark, out);
        out.extend_from_slice(rest.as_bytes());
    } else {
        out.extend_from_slice(text.as_bytes());
    }
}

fn write_decimal(Decimal { units, scale }: Decimal, mark: char, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = match u64::try_from(units.unsigned_abs()) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(units.unsigned_abs()),
    };
    let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(scale.into()));
    out.extend((units < 0).then_some(b'-'));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        write_mark(mark, out);
        out.resize(out.len() + usize::from(scale) - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

fn write_hex(bytes: &[u8], digits: &[u8; 16], out: &mut Vec<u8>) {
    out.extend(bytes.iter().flat_map(|byte| [byte >> 4, byte & 15].map(|half| digits[usize::from(half)])));
}

#[inline(always)]
fn two_digits(number: i8) -> [u8; 2] {
    const PAIRS: [[u8; 2]; 256] = {
        let (mut pairs, mut byte) = ([[0; 2]; 256], 0);
        while byte < 256 {
            let size = (byte as i8).unsigned_abs();
            pairs[byte] = [b'0' + size / 10, b'0' + size % 10];
            byte += 1;
        }
        pairs
    };
    PAIRS[usize::from(number as u8)]
}

#[inline(always)]
fn write_date(date: Date, out: &mut Vec<u8>) {
    let [century, year, month, day] =
        [(date.year() / 100) as i8, (date.year() % 100) as i8, date.month(), date.day()].map(two_digits);
    out.extend_from_slice(&[
        century[0], century[1], year[0], year[1], b'-', month[0], month[1], b'-', day[0], day[1],
    ]);
}

#[inline(always)]
fn write_time(time: Time, out: &mut Vec<u8>) {
    let [hour, minute, second] = [time.hour(), time.minute(), time.second()].map(two_digits);
    out.extend_from_slice(&[hour[0], hour[1], b':', minute[0], minute[1], b':', second[0], second[1]]);
    if time.subsec_nanosecond() != 0 {
        // The added 1 keeps the zeros in front, and makes way for the point.
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(1_000_000_000 + time.subsec_nanosecond());
        out.push(b'.');
        out.extend_from_slice(digits[1..].trim_end_matches('0').as_bytes());
    }
}

/// A layout that shows only the date is followed by the time, so that one key serves both kinds of column.
#[inline(always)]
fn write_timestamp(moment: DateTime, spelling: &Spelling, out: &mut Vec<u8>) {
    let format = spelling.date_format.as_ref().filter(|format| format.has_date());
    match format {
        Some(format) => format.format(moment, out),
        None => write_date(moment.date(), out),
    }
    if !format.is_some_and(|format| format.has_time()) {
        out.push(b' ');
        write_time(moment.time(), out);
    }
}

fn write_offset(offset: Offset, out: &mut Vec<u8>) {
    let minutes = offset.seconds() / 60;
    let [hour, minute] = [(minutes / 60) as i8, (minutes % 60) as i8].map(two_digits);
    let sign = if minutes < 0 { b'-' } else { b'+' };
    out.extend_from_slice(&[sign, hour[0], hour[1], b':', minute[0], minute[1]]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cut_writes_what_the_general_way_does() {
        let edges = (0..9).flat_map(|power| [10_i64.pow(power) - 1, 10_i64.pow(power)]);
        for number in (0..SHORT_BELOW).step_by(9973).chain(edges).filter(|&number| number < SHORT_BELOW) {
            for scale in 0..8 {
                let (mut short, mut general) = (Vec::new(), Vec::new());
                write_short(number as u64, scale.into(), &mut short);
                write_decimal(Decimal { units: number.into(), scale }, '.', &mut general);
                assert_eq!(short, general);
            }
        }
    }
}

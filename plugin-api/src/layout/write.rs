//! From a value to a cell's bytes, which need not be aligned.

use jiff::civil::{Date, DateTime, Time};

use super::{AUTOMATION_EPOCH, CellError, DECIMAL_LIMIT, MAX_AUTOMATION_SCALE, MAX_DIGITS, MONEY_SCALE};
use crate::sys::*;
use crate::{Decimal, Value};

/// Writes a value at the start of `out`, and gives its length. Text is followed by a NUL if there is
/// room, which the length leaves out.
///
/// This is no converter: the value is of the type's own kind, and is never cut. Only `DBTYPE_DATE`, a
/// float, rounds. `precision` is for the field of that name in a `DB_NUMERIC`.
#[inline]
pub fn write(value: Value<'_>, db_type: DBTYPE, precision: u8, out: &mut [u8]) -> Result<usize, CellError> {
    let (length, nul) = match (db_type, value) {
        (DBTYPE_STR, Value::Text(text)) => (put(out, [text.as_bytes()])?, 1),
        (DBTYPE_BYTES, Value::Binary(bytes)) => return put(out, [bytes]),
        (DBTYPE_WSTR, Value::Text(text)) => (put_utf16(out, text)?, 2),
        _ => return write_fixed(value, db_type, precision, out),
    };
    if let Some(end) = out.get_mut(length..length + nul) {
        end.fill(0);
    }
    Ok(length)
}

/// Writes a value as [`write()`] does, for a type that has a [`fixed_size`](super::fixed_size).
#[inline]
pub fn write_fixed(
    value: Value<'_>,
    db_type: DBTYPE,
    precision: u8,
    out: &mut [u8],
) -> Result<usize, CellError> {
    macro_rules! integer {
        ($type:ty, $number:expr) => {
            put(out, [&<$type>::try_from($number).map_err(|_| CellError::DoesNotFit)?.to_ne_bytes()])
        };
    }
    match (db_type, value) {
        (DBTYPE_BOOL, Value::Bool(truth)) => {
            put(out, [&if truth { VARIANT_TRUE } else { VARIANT_FALSE }.to_ne_bytes()])
        }
        (DBTYPE_I1, Value::Int(number)) => integer!(i8, number),
        (DBTYPE_I2, Value::Int(number)) => integer!(i16, number),
        (DBTYPE_I4, Value::Int(number)) => integer!(i32, number),
        (DBTYPE_I8, Value::Int(number)) => put(out, [&number.to_ne_bytes()]),
        (DBTYPE_UI1, Value::Int(number)) => integer!(u8, number),
        (DBTYPE_UI2, Value::Int(number)) => integer!(u16, number),
        (DBTYPE_UI4, Value::Int(number)) => integer!(u32, number),
        (DBTYPE_UI8, Value::UInt(number)) => put(out, [&number.to_ne_bytes()]),
        (DBTYPE_R4, Value::Float32(number)) => put(out, [&number.to_ne_bytes()]),
        (DBTYPE_R8, Value::Float64(number)) => put(out, [&number.to_ne_bytes()]),
        (DBTYPE_CY, Value::Decimal(Decimal { units, scale: MONEY_SCALE })) => integer!(i64, units),
        (DBTYPE_NUMERIC, Value::Decimal(Decimal { units, scale })) => {
            require(units.unsigned_abs() < DECIMAL_LIMIT && scale <= MAX_DIGITS)?;
            put(out, [&[precision, scale, u8::from(units >= 0)], &units.unsigned_abs().to_le_bytes()])
        }
        (DBTYPE_DECIMAL, Value::Decimal(Decimal { units, scale })) => {
            let magnitude = units.unsigned_abs();
            require(magnitude >> 96 == 0 && scale <= MAX_AUTOMATION_SCALE)?;
            let head = [0, 0, scale, if units < 0 { DECIMAL_NEG } else { 0 }];
            put(out, [&head, &((magnitude >> 64) as u32).to_ne_bytes(), &(magnitude as u64).to_ne_bytes()])
        }
        (DBTYPE_GUID, Value::Uuid(bytes)) => {
            let id = u128::from_be_bytes(bytes);
            let (first, second, third) = ((id >> 96) as u32, (id >> 80) as u16, (id >> 64) as u16);
            put(out, [&first.to_ne_bytes(), &second.to_ne_bytes(), &third.to_ne_bytes(), &bytes[8..]])
        }
        _ => write_temporal(value, db_type, out),
    }
}

/// Each struct is put together from its fields, so that no byte of it is left undefined.
fn write_temporal(value: Value<'_>, db_type: DBTYPE, out: &mut [u8]) -> Result<usize, CellError> {
    let fraction = |time: Time| time.subsec_nanosecond().to_ne_bytes();
    match (db_type, value) {
        (DBTYPE_DATE, Value::Date(date)) => put(out, [&automation_date(date.into())?]),
        (DBTYPE_DATE, Value::Time(time)) => put(out, [&automation_date(AUTOMATION_EPOCH.to_datetime(time))?]),
        (DBTYPE_DATE, Value::Timestamp(timestamp)) => put(out, [&automation_date(timestamp)?]),
        (DBTYPE_DBDATE, Value::Date(date)) => put(out, [day(date)?.as_flattened()]),
        (DBTYPE_DBTIME, Value::Time(time)) => {
            require(time.subsec_nanosecond() == 0)?;
            put(out, [clock(time).as_flattened()])
        }
        (DBTYPE_DBTIME2, Value::Time(time)) => {
            put(out, [clock(time).as_flattened(), &[0; 2], &fraction(time)])
        }
        (DBTYPE_DBTIMESTAMP, Value::Timestamp(at)) => {
            put(out, [day(at.date())?.as_flattened(), clock(at.time()).as_flattened(), &fraction(at.time())])
        }
        (DBTYPE_DBTIMESTAMPOFFSET, Value::TimestampTz(at, offset)) => {
            require(offset.seconds() % 60 == 0)?;
            let minutes = (offset.seconds() / 60) as i16;
            let zone = [minutes / 60, minutes % 60].map(i16::to_ne_bytes);
            let (day, clock) = (day(at.date())?, clock(at.time()));
            put(out, [day.as_flattened(), clock.as_flattened(), &fraction(at.time()), zone.as_flattened()])
        }
        _ => Err(CellError::WrongType),
    }
}

#[inline]
fn require(fits: bool) -> Result<(), CellError> {
    if fits { Ok(()) } else { Err(CellError::DoesNotFit) }
}

#[inline(always)]
fn put<const N: usize>(out: &mut [u8], parts: [&[u8]; N]) -> Result<usize, CellError> {
    let needed = parts.iter().map(|part| part.len()).sum();
    let mut rest = out.get_mut(..needed).ok_or(CellError::TooShort { needed })?;
    for part in parts {
        let (place, after) = rest.split_at_mut(part.len());
        place.copy_from_slice(part);
        rest = after;
    }
    Ok(needed)
}

fn put_utf16(out: &mut [u8], text: &str) -> Result<usize, CellError> {
    let needed = text.encode_utf16().count() * 2;
    let (places, _) = out.get_mut(..needed).ok_or(CellError::TooShort { needed })?.as_chunks_mut();
    places.iter_mut().zip(text.encode_utf16()).for_each(|(place, unit)| *place = unit.to_ne_bytes());
    Ok(needed)
}

fn day(date: Date) -> Result<[[u8; 2]; 3], CellError> {
    require(date.year() >= 1)?;
    Ok([date.year(), date.month().into(), date.day().into()].map(i16::to_ne_bytes))
}

fn clock(time: Time) -> [[u8; 2]; 3] {
    [time.hour(), time.minute(), time.second()].map(|part| i16::from(part).to_ne_bytes())
}

fn automation_date(timestamp: DateTime) -> Result<[u8; 8], CellError> {
    require(timestamp.year() >= 1)?;
    let days = (timestamp.date().duration_since(AUTOMATION_EPOCH).as_hours() / 24) as f64;
    // Past the day's last millisecond, rounding would carry: backwards, for a day before the epoch.
    let seconds = timestamp.time().duration_since(Time::midnight()).as_secs_f64().min(86_399.999);
    Ok((days + (seconds / 86_400.0).copysign(days)).to_ne_bytes())
}

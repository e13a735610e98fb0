//! From a cell's bytes to a value. The bytes are not trusted, and need not be aligned.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

use super::{AUTOMATION_EPOCH, CellError, DECIMAL_LIMIT, MAX_AUTOMATION_SCALE, MAX_DIGITS, MONEY_SCALE};
use crate::sys::*;
use crate::{Decimal, Value};

/// The value in `bytes`: the whole of them for text and binary, else their start. UTF-16 text is
/// decoded into `scratch`.
#[inline]
pub fn read<'a>(db_type: DBTYPE, bytes: &'a [u8], scratch: &'a mut String) -> Result<Value<'a>, CellError> {
    match db_type {
        DBTYPE_STR => utf8(bytes).map(Value::Text),
        DBTYPE_WSTR => match bytes.as_chunks() {
            (units, []) => {
                decode_utf16(units.iter().copied().map(u16::from_ne_bytes), scratch).map(Value::Text)
            }
            _ => Err(CellError::InvalidUtf16),
        },
        DBTYPE_BYTES => Ok(Value::Binary(bytes)),
        _ => read_fixed(db_type, bytes),
    }
}

/// Checks text. For short ASCII, which most cells are, this is quicker than `str::from_utf8` alone.
#[inline(always)]
pub fn utf8(bytes: &[u8]) -> Result<&str, CellError> {
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        return Ok(unsafe { str::from_utf8_unchecked(bytes) });
    }
    str::from_utf8(bytes).map_err(|_| CellError::InvalidUtf8)
}

/// Replaces `scratch` with the text of `units`.
pub fn decode_utf16(units: impl IntoIterator<Item = u16>, scratch: &mut String) -> Result<&str, CellError> {
    scratch.clear();
    for character in char::decode_utf16(units) {
        scratch.push(character.map_err(|_| CellError::InvalidUtf16)?);
    }
    Ok(scratch)
}

/// The value at the start of `bytes`, for a type that has a [`fixed_size`](super::fixed_size).
#[inline]
pub fn read_fixed(db_type: DBTYPE, bytes: &[u8]) -> Result<Value<'static>, CellError> {
    Ok(match db_type {
        DBTYPE_BOOL => Value::Bool(plain::<VARIANT_BOOL>(bytes)? != VARIANT_FALSE),
        DBTYPE_I1 => Value::Int(plain::<i8>(bytes)?.into()),
        DBTYPE_I2 => Value::Int(plain::<i16>(bytes)?.into()),
        DBTYPE_I4 => Value::Int(plain::<i32>(bytes)?.into()),
        DBTYPE_I8 => Value::Int(plain(bytes)?),
        DBTYPE_UI1 => Value::Int(plain::<u8>(bytes)?.into()),
        DBTYPE_UI2 => Value::Int(plain::<u16>(bytes)?.into()),
        DBTYPE_UI4 => Value::Int(plain::<u32>(bytes)?.into()),
        DBTYPE_UI8 => Value::UInt(plain(bytes)?),
        DBTYPE_R4 => Value::Float32(plain(bytes)?),
        DBTYPE_R8 => Value::Float64(plain(bytes)?),
        DBTYPE_CY => Value::Decimal(Decimal { units: plain::<i64>(bytes)?.into(), scale: MONEY_SCALE }),
        DBTYPE_NUMERIC => {
            let DB_NUMERIC { scale, sign, val, .. } = plain(bytes)?;
            decimal(u128::from_le_bytes(val), sign == 0, scale, sign <= 1 && scale <= MAX_DIGITS)?
        }
        DBTYPE_DECIMAL => {
            let DECIMAL { scale, sign, Hi32: high, .. } = plain(bytes)?;
            let low: u64 = plain(&bytes[std::mem::offset_of!(DECIMAL, u1)..])?;
            let valid = sign & !DECIMAL_NEG == 0 && scale <= MAX_AUTOMATION_SCALE;
            decimal(u128::from(high) << 64 | u128::from(low), sign != 0, scale, valid)?
        }
        DBTYPE_GUID => {
            let id: GUID = plain(bytes)?;
            let head = u64::from(id.Data1) << 32 | u64::from(id.Data2) << 16 | u64::from(id.Data3);
            Value::Uuid((u128::from(head) << 64 | u128::from(u64::from_be_bytes(id.Data4))).to_be_bytes())
        }
        _ => read_temporal(db_type, bytes)?,
    })
}

fn read_temporal(db_type: DBTYPE, bytes: &[u8]) -> Result<Value<'static>, CellError> {
    let value = match db_type {
        DBTYPE_DATE => automation_date(plain(bytes)?).map(Value::Timestamp),
        DBTYPE_DBDATE => {
            let DBDATE { year, month, day } = plain(bytes)?;
            date(year, month, day).map(Value::Date)
        }
        DBTYPE_DBTIME => {
            let DBTIME { hour, minute, second } = plain(bytes)?;
            time(hour, minute, second, 0).map(Value::Time)
        }
        DBTYPE_DBTIME2 => {
            let DBTIME2 { hour, minute, second, fraction } = plain(bytes)?;
            time(hour, minute, second, fraction).map(Value::Time)
        }
        DBTYPE_DBTIMESTAMP => timestamp(plain(bytes)?).map(Value::Timestamp),
        DBTYPE_DBTIMESTAMPOFFSET => {
            let DBTIMESTAMPOFFSET { timezone_hour, timezone_minute, .. } = plain(bytes)?;
            // It starts as a DBTIMESTAMP does.
            let parts = timestamp(plain(bytes)?).zip(offset(timezone_hour.into(), timezone_minute.into()));
            parts.map(|(timestamp, offset)| Value::TimestampTz(timestamp, offset))
        }
        _ => return Err(CellError::UnknownType(db_type)),
    };
    value.ok_or(CellError::ImpossibleDate)
}

/// A type for which any bytes are a valid value.
trait Plain: Copy {}

macro_rules! plain_types {
    ($($name:ty)*) => { $(impl Plain for $name {})* };
}
plain_types!(i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 GUID DECIMAL DB_NUMERIC);
plain_types!(DBDATE DBTIME DBTIME2 DBTIMESTAMP DBTIMESTAMPOFFSET);

#[inline]
fn plain<T: Plain>(bytes: &[u8]) -> Result<T, CellError> {
    if bytes.len() < size_of::<T>() {
        return Err(CellError::TooShort { needed: size_of::<T>() });
    }
    // SAFETY: there are enough bytes, and any bytes make a `T`.
    Ok(unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
}

fn decimal(magnitude: u128, negative: bool, scale: u8, valid: bool) -> Result<Value<'static>, CellError> {
    if !valid || magnitude >= DECIMAL_LIMIT {
        return Err(CellError::ImpossibleDecimal);
    }
    let units = magnitude as i128;
    Ok(Value::Decimal(Decimal { units: if negative { -units } else { units }, scale }))
}

fn date(year: i16, month: u16, day: u16) -> Option<Date> {
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok().filter(|_| year >= 1)
}

fn time(hour: u16, minute: u16, second: u16, fraction: u32) -> Option<Time> {
    let (hour, minute, second) = (hour.try_into().ok()?, minute.try_into().ok()?, second.try_into().ok()?);
    Time::new(hour, minute, second, fraction.try_into().ok()?).ok()
}

fn timestamp(raw: DBTIMESTAMP) -> Option<DateTime> {
    let time = time(raw.hour, raw.minute, raw.second, raw.fraction)?;
    Some(date(raw.year, raw.month, raw.day)?.to_datetime(time))
}

fn offset(hours: i32, minutes: i32) -> Option<Offset> {
    let is_valid = minutes.abs() < 60 && hours * minutes >= 0;
    Offset::from_seconds(hours * 3600 + minutes * 60).ok().filter(|_| is_valid)
}

/// Rounds to the millisecond, which is as fine as a double is exact up to year 9999.
fn automation_date(days: f64) -> Option<DateTime> {
    const DAY: f64 = 86_400_000.0;
    let milliseconds = days.trunc() * DAY + (days.fract().abs() * DAY).round();
    let since = days.is_finite().then(|| SignedDuration::from_millis(milliseconds as i64))?;
    DateTime::from(AUTOMATION_EPOCH).checked_add(since).ok().filter(|timestamp| timestamp.year() >= 1)
}

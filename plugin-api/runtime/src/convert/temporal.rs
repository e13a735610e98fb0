//! Conversions to dates, times and timestamps.

use dtspump_plugin::{DataType, Value};
use jiff::civil::Time;
use jiff::tz::Offset;

use super::date_text::{self, Moment};
use super::{ConvertError, Rules, unsupported};

#[inline(always)]
pub(super) fn convert(value: Value<'_>, to: DataType, rules: &Rules) -> Result<Value<'static>, ConvertError> {
    let Moment { date, time, offset, has_more_digits } = match value {
        Value::Text(text) => date_text::parse(text, rules.spelling.date_format.as_ref(), to)?,
        Value::Date(date) if to != DataType::Time => Moment::at(date.into(), Offset::UTC),
        Value::Time(time) if to == DataType::Time => return Ok(Value::Time(time)),
        Value::Timestamp(moment) => Moment::at(moment, Offset::UTC),
        Value::TimestampTz(moment, offset) => Moment::at(moment, offset),
        _ => return Err(unsupported(value, to)),
    };
    rules.check_loss(has_more_digits, ConvertError::DigitsLost(to))?;
    rules.check_loss(to == DataType::Date && time != Time::midnight(), ConvertError::TimeLost)?;
    rules.check_loss(to != DataType::TimestampTz && offset != Offset::UTC, ConvertError::OffsetLost(to))?;
    if to == DataType::Time {
        return rules.check_loss(date.is_some(), ConvertError::DateLost).map(|()| Value::Time(time));
    }
    let date = date.ok_or(ConvertError::NotADate)?;
    match to {
        _ if date.year() < 1 => Err(ConvertError::NoSuchDate),
        DataType::Date => Ok(Value::Date(date)),
        DataType::Timestamp => Ok(Value::Timestamp(date.to_datetime(time))),
        _ => Ok(Value::TimestampTz(date.to_datetime(time), offset)),
    }
}

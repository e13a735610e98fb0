//! Dates and times as PostgreSQL counts them: in days and microseconds from the start of 2000.
//!
//! It also has years before 1 and after 9999, infinities and the time 24:00. Those travel as text.

use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, Spelling, convert, write_text};
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time, date};
use jiff::tz::Offset;

use super::types::ScalarType;

const EPOCH: Date = date(2000, 1, 1);
const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;

/// The calendar repeats after 400 years, which have this many days.
const CYCLE_DAYS: i64 = 146_097;

/// The count for a date, a time or a timestamp.
#[inline]
pub fn count(value: Value<'_>) -> Option<i64> {
    let days = |date: Date| date.duration_since(EPOCH).as_secs() / 86_400;
    let micros = |time: Time| {
        let seconds =
            i64::from(time.hour()) * 3600 + i64::from(time.minute()) * 60 + i64::from(time.second());
        seconds * SECOND + i64::from(time.subsec_nanosecond() / 1000)
    };
    let both = |moment: DateTime| days(moment.date()) * DAY + micros(moment.time());
    match value {
        Value::Date(date) => Some(days(date)),
        Value::Time(time) => Some(micros(time)),
        Value::Timestamp(moment) => Some(both(moment)),
        Value::TimestampTz(moment, offset) => Some(both(moment) - i64::from(offset.seconds()) * SECOND),
        _ => None,
    }
}

/// The counts for `-infinity` and `infinity`, and that of one day.
fn scale_of(kind: ScalarType) -> (i64, i64, i64) {
    if kind == ScalarType::Date { (i32::MIN.into(), i32::MAX.into(), 1) } else { (i64::MIN, i64::MAX, DAY) }
}

/// The value that a count stands for. Text is built in `scratch`.
#[inline]
pub fn value(count: i64, kind: ScalarType, scratch: &mut Vec<u8>) -> Value<'_> {
    let (least, most, day) = scale_of(kind);
    let time = || Time::midnight() + SignedDuration::from_micros(count.rem_euclid(day));
    match kind {
        ScalarType::Time { .. } if count == DAY => return Value::Text("24:00:00"),
        ScalarType::Time { .. } => return Value::Time(time()),
        _ if count == least => return Value::Text("-infinity"),
        _ if count == most => return Value::Text("infinity"),
        _ => {}
    }
    let on = |date: Date| match kind {
        ScalarType::Date => Value::Date(date),
        ScalarType::Timestamp { .. } => Value::Timestamp(date.to_datetime(time())),
        _ => Value::TimestampTz(date.to_datetime(time()), Offset::UTC),
    };
    let days = count.div_euclid(day);
    let date = EPOCH.checked_add(SignedDuration::from_hours(days * 24));
    if let Some(date) = date.ok().filter(|it| it.year() > 0) {
        return on(date);
    }
    let twin = EPOCH + SignedDuration::from_hours(days.rem_euclid(CYCLE_DAYS) * 24);
    let year = i64::from(twin.year()) + days.div_euclid(CYCLE_DAYS) * 400;
    scratch.clear();
    write_text(on(twin), &Spelling::default(), scratch);
    scratch.splice(..4, format!("{:04}", if year < 1 { 1 - year } else { year }).into_bytes());
    scratch.extend_from_slice(if year < 1 { b" BC" } else { b"" });
    Value::Text(str::from_utf8(scratch).expect("a date is written in ASCII"))
}

/// The count for text that [`value`] would give.
pub(crate) fn count_of_text(text: &str, kind: ScalarType) -> Option<i64> {
    let (least, most, day) = scale_of(kind);
    match (kind.data_type(), text) {
        (DataType::Time, "24:00:00") => Some(DAY),
        (DataType::Date | DataType::Timestamp | DataType::TimestampTz, "-infinity") => Some(least),
        (DataType::Date | DataType::Timestamp | DataType::TimestampTz, "infinity") => Some(most),
        (data_type @ (DataType::Date | DataType::Timestamp | DataType::TimestampTz), _) => {
            let (digits, rest) = text.split_once('-').filter(|(digits, _)| digits.len() >= 4)?;
            let (year, rest) = match (i64::from(digits.parse::<u32>().ok()?), rest.strip_suffix(" BC")) {
                (year @ 1.., Some(rest)) => (1 - year, rest),
                (year @ 10_000.., None) => (year, rest),
                _ => return None,
            };
            let twin = format!("{}-{rest}", 2000 + year.rem_euclid(400));
            let twin =
                count(convert(Value::Text(&twin), data_type, &Rules::default(), &mut Vec::new()).ok()?)?;
            let cycles = (year - 2000).div_euclid(400).checked_mul(CYCLE_DAYS * day)?;
            cycles.checked_add(twin).filter(|count| (least + 1..most).contains(count))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(dtspump_seeded::seeded(2000))]

        #[test]
        fn each_count_comes_back(days in -2_451_545_i64..6_000_000, micros in 0..DAY) {
            for (kind, given) in [(ScalarType::Date, days), (ScalarType::TimestampTz { digits: 6 }, days * DAY + micros)] {
                let found = match value(given, kind, &mut Vec::new()) {
                    Value::Text(text) => count_of_text(text, kind),
                    value => count(value),
                };
                prop_assert_eq!(found, Some(given));
            }
        }
    }
}

//! The way in which a column spells its dates, times or UUIDs.
//!
//! SQLite has no such types, so each program writes them in its own way, and they compare as text. A value that
//! is spelt like the column's others sorts among them, and meets its equal in a unique index.

use std::fmt::Write;

use dtspump_database::has_zone;
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};
use dtspump_runtime::variables::text_form;
use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use rusqlite::types::Value as Stored;

/// How much of the time of day is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimePrecision {
    Day,
    Minute,
    /// The second, with this many digits after it.
    Second(usize),
}

impl TimePrecision {
    /// The least precision that loses nothing of `time`.
    fn needed_by(time: Time) -> Self {
        match time.subsec_nanosecond() {
            0 if time == Time::midnight() => Self::Day,
            0 if time.second() == 0 => Self::Minute,
            fraction => Self::Second((0..9).take_while(|it| fraction % 10_i32.pow(9 - it) != 0).count()),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ValueLayout {
    /// The layout in which the pump writes each type.
    #[default]
    Own,
    /// Dates and times as text. `precisions` are those that the column has, least first.
    Clock { separator: char, precisions: Vec<TimePrecision>, writes_z: bool },
    /// UUIDs as text.
    Hex { is_upper: bool, has_hyphens: bool },
    /// UUIDs as blobs.
    Bytes,
}

/// A stored value as one of its column's type, with its zone if it has one.
pub fn read(stored: Value<'_>, data_type: DataType) -> Option<Value<'static>> {
    let to = match (data_type, stored) {
        (DataType::Timestamp, Value::TimestampTz(..)) => DataType::TimestampTz,
        (DataType::Timestamp | DataType::TimestampTz, Value::Text(text)) if has_zone(text) => {
            DataType::TimestampTz
        }
        (DataType::TimestampTz, Value::Text(_)) => DataType::Timestamp,
        _ => data_type,
    };
    Some(match convert(stored, to, &Rules::default(), &mut Vec::new()).ok()? {
        Value::Bool(flag) => Value::Bool(flag),
        Value::Decimal(number) => Value::Decimal(number),
        Value::Date(date) => Value::Date(date),
        Value::Time(time) => Value::Time(time),
        Value::Timestamp(moment) => Value::Timestamp(moment),
        Value::TimestampTz(moment, offset) => Value::TimestampTz(moment, offset),
        Value::Uuid(bytes) => Value::Uuid(bytes),
        _ => return None,
    })
}

impl ValueLayout {
    /// The layout of some of a column's values, each as it is stored and as it is [`read`].
    pub fn of(samples: &[(Stored, Value<'_>)]) -> Self {
        if samples.iter().all(|(stored, value)| *stored == Self::Own.spell(*value)) {
            return Self::Own;
        }
        // A guess counts only if it gives the stored value back.
        let mut layouts = samples.iter().filter_map(|(stored, value)| {
            Self::guess(stored, *value).filter(|layout| layout.spell(*value) == *stored)
        });
        let mut layout = layouts.next().unwrap_or_default();
        if let Self::Clock { separator, precisions, writes_z } = &mut layout {
            for other in layouts {
                let Self::Clock { separator: mark, precisions: more, writes_z: z } = other else { continue };
                // A date alone shows no separator.
                if precisions.iter().all(|&it| it == TimePrecision::Day) {
                    *separator = mark;
                }
                precisions.extend(more);
                *writes_z |= z;
            }
            precisions.sort();
            precisions.dedup();
        }
        layout
    }

    fn guess(stored: &Stored, value: Value<'_>) -> Option<Self> {
        let (text, separator) = match (stored, value) {
            (Stored::Blob(_), Value::Uuid(_)) => return Some(Self::Bytes),
            (Stored::Text(text), Value::Uuid(_)) => {
                let is_upper = text.bytes().any(|byte| byte.is_ascii_uppercase());
                return Some(Self::Hex { is_upper, has_hyphens: text.contains('-') });
            }
            (Stored::Text(text), Value::Time(_)) => (text.as_str(), ' '),
            (Stored::Text(text), Value::Date(_) | Value::Timestamp(_) | Value::TimestampTz(..)) => {
                (text.get(11..).unwrap_or_default(), if text.contains('T') { 'T' } else { ' ' })
            }
            _ => return None,
        };
        let precision = match text.find(['Z', '+', '-']).unwrap_or(text.len()) {
            0 => TimePrecision::Day,
            5 => TimePrecision::Minute,
            length => TimePrecision::Second(length.saturating_sub(9).min(9)),
        };
        Some(Self::Clock { separator, precisions: vec![precision], writes_z: text.ends_with('Z') })
    }

    /// A value of a type that has several spellings, ready to be stored. Nothing of it is lost.
    pub fn spell(&self, value: Value<'_>) -> Stored {
        Stored::Text(match (self, value) {
            (_, Value::Bool(flag)) => return Stored::Integer(flag.into()),
            (Self::Bytes, Value::Uuid(bytes)) => return Stored::Blob(bytes.into()),
            (Self::Hex { is_upper, has_hyphens }, Value::Uuid(_)) => {
                let text = text_form(value).replace('-', if *has_hyphens { "-" } else { "" });
                if *is_upper { text.to_ascii_uppercase() } else { text }
            }
            _ => self.clock(value).unwrap_or_else(|| text_form(value)),
        })
    }

    fn clock(&self, value: Value<'_>) -> Option<String> {
        let Self::Clock { separator, precisions, writes_z } = self else { return None };
        let (date, time, offset) = match value {
            Value::Date(date) => (Some(date), Time::midnight(), None),
            Value::Time(time) => (None, time, None),
            Value::Timestamp(moment) => (Some(moment.date()), moment.time(), None),
            Value::TimestampTz(moment, offset) => (Some(moment.date()), moment.time(), Some(offset)),
            _ => return None,
        };
        let least =
            if date.is_some() && offset.is_none() { TimePrecision::Day } else { TimePrecision::Minute };
        let needed = TimePrecision::needed_by(time).max(least);
        let in_column = precisions.iter().copied().find(|&it| it >= needed);
        let precision = in_column.unwrap_or(needed.max(TimePrecision::Second(0)));
        let mut text = date.map_or_else(String::new, |date| date.to_string());
        text.extend(Some(separator).filter(|_| date.is_some() && precision != TimePrecision::Day));
        match precision {
            TimePrecision::Day => {}
            TimePrecision::Minute => write!(text, "{:02}:{:02}", time.hour(), time.minute()).ok()?,
            TimePrecision::Second(digits) => write!(text, "{time:.digits$}").ok()?,
        }
        match offset {
            Some(Offset::UTC) if *writes_z => text.push('Z'),
            Some(offset) => {
                let own = text_form(Value::TimestampTz(Date::default().into(), offset));
                text.push_str(&own["0000-01-01 00:00:00".len()..]);
            }
            None => {}
        }
        Some(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_spelt_like_the_others_and_loses_nothing() {
        let cases: [(&[&str], &str, &str); 7] = [
            (&["2031-01-02 10:00:00.25"], "2031-01-03T00:00:00.5", "2031-01-03 00:00:00.5"),
            (&["2031-01-02T10:00:00"], "2031-01-03 00:00:00.5", "2031-01-03T00:00:00.5"),
            (&["2031-01-02 10:00:00.000000"], "2031-01-03 09:30", "2031-01-03 09:30:00.000000"),
            (
                &["2031-01-02 10:00:00", "2031-01-02 10:00:00.120000"],
                "2031-01-03 09:30:00.5",
                "2031-01-03 09:30:00.500000",
            ),
            (&["2031-01-02T10:00:00.000Z"], "2031-01-03 09:30:00+00:00", "2031-01-03T09:30:00.000Z"),
            (&["2031-01-02T10:00Z"], "2031-01-03 09:30:00-05:30", "2031-01-03T09:30-05:30"),
            (&["2031-01-02"], "2031-01-03 09:30:00", "2031-01-03 09:30:00"),
        ];
        for (stored, new, expected) in cases {
            let value = |text| read(Value::Text(text), DataType::Timestamp).unwrap();
            let samples: Vec<_> =
                stored.iter().map(|&text| (Stored::Text(text.into()), value(text))).collect();
            assert_eq!(ValueLayout::of(&samples).spell(value(new)), Stored::Text(expected.into()));
        }
    }
}

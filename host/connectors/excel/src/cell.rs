//! What a cell holds, and how its number format gives a number its meaning.
//!
//! A date or a time is a number of days since an epoch, with the time as a fraction.

use std::fmt::Write;

use dtspump_plugin::Value;
use dtspump_plugin::cell::AUTOMATION_EPOCH;
use dtspump_runtime::keys::SELECT;
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time, date};

pub const DAY_MILLIS: i64 = 86_400_000;

/// The first day on which all programs agree. Day 60 of the 1900 system is a 29 February that never was.
const FIRST_SURE_DAY: Date = date(1900, 3, 1);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Epoch {
    #[default]
    Year1900,
    Year1904,
}

impl Epoch {
    /// The moment that is `millis` after the start of day 0.
    pub fn moment(self, millis: i64) -> Option<DateTime> {
        let day_zero = match (self, millis.div_euclid(DAY_MILLIS)) {
            (Self::Year1904, _) => date(1904, 1, 1),
            (Self::Year1900, 0 | 60) => return None,
            (Self::Year1900, 1..60) => date(1899, 12, 31),
            (Self::Year1900, _) => AUTOMATION_EPOCH,
        };
        let moment = DateTime::from(day_zero).checked_add(SignedDuration::from_millis(millis)).ok()?;
        (moment.year() >= 1).then_some(moment)
    }
}

/// The number for a time of day, if it is in whole milliseconds, which is as far as Excel goes.
pub fn serial_of_time(time: Time) -> Option<f64> {
    serial(time.duration_since(Time::midnight()))
}

/// The number for a moment in the 1900 system, if every program would read it back the same.
pub fn serial_of_moment(moment: DateTime) -> Option<f64> {
    serial(moment.duration_since(AUTOMATION_EPOCH.into())).filter(|_| moment.date() >= FIRST_SURE_DAY)
}

fn serial(duration: SignedDuration) -> Option<f64> {
    (duration.subsec_nanos() % 1_000_000 == 0).then(|| duration.as_millis() as f64 / DAY_MILLIS as f64)
}

/// The size below which a whole number has no more digits than Excel keeps.
pub const EXACT_BELOW: u64 = 1_000_000_000_000_000;

/// Why a cell has no value.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum CellError {
    #[error("holds an error; mend its formula, or leave the column out with {SELECT}")]
    Error,
    #[error("has a formula with no saved result; open the workbook in a spreadsheet program, and save it")]
    NotCalculated,
    #[error("is formatted as a date, but its number is no day of the years 1 to 9999; mend it or its format")]
    NoSuchDate,
}

impl CellError {
    pub const ALL: [Self; 3] = [Self::Error, Self::NotCalculated, Self::NoSuchDate];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Text(&'a str),
    Int(i64),
    Float(f64),
    Bool(bool),
    Date(DateTime),
    Time(DateTime),
    Timestamp(DateTime),
    /// A cell with no usable value, and the text that stands in it.
    Invalid(CellError, &'a str),
}

impl<'a> Cell<'a> {
    pub fn of_float(number: f64) -> Self {
        let is_whole = number.fract() == 0.0 && number.abs() < EXACT_BELOW as f64;
        if is_whole { Self::Int(number as i64) } else { Self::Float(number) }
    }

    pub fn value(self) -> Value<'a> {
        match self {
            Self::Text(text) | Self::Invalid(_, text) => Value::Text(text),
            Self::Int(number) => Value::Int(number),
            Self::Float(number) => Value::Float64(number),
            Self::Bool(flag) => Value::Bool(flag),
            Self::Date(moment) => Value::Date(moment.date()),
            Self::Time(moment) => Value::Time(moment.time()),
            Self::Timestamp(moment) => Value::Timestamp(moment),
        }
    }
}

/// What a number format makes of a number.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum NumberFormat {
    #[default]
    Number,
    /// A code such as `00420`, with this many digits.
    Padded(usize),
    Date,
    Time,
    Timestamp,
    /// A length of time, such as `37:30:00`.
    Elapsed,
}

impl NumberFormat {
    pub fn built_in(id: u32) -> Self {
        match id {
            14..=17 | 27..=31 | 36 | 50..=54 | 57 | 58 | 71..=74 | 81 => Self::Date,
            18..=21 | 32..=35 | 45 | 47 | 55 | 56 | 75 | 76 | 78 | 80 => Self::Time,
            22 | 77 => Self::Timestamp,
            46 | 79 => Self::Elapsed,
            _ => Self::Number,
        }
    }

    pub fn of_code(code: &str) -> Self {
        if (2..=32).contains(&code.len()) && code.bytes().all(|byte| byte == b'0') {
            return Self::Padded(code.len());
        }
        let (code, mut tokens) = (code.to_ascii_lowercase(), String::new());
        let mut rest = code.chars();
        while let Some(character) = rest.next().filter(|&character| character != ';') {
            match character {
                '\\' | '_' | '*' => drop(rest.next()),
                '"' => drop(rest.find(|&character| character == '"')),
                '[' => {
                    let inside: String = rest.by_ref().take_while(|&character| character != ']').collect();
                    if matches!(&*inside, "h" | "hh" | "m" | "mm" | "s" | "ss") {
                        return Self::Elapsed;
                    }
                }
                _ => tokens.push(character),
            }
        }
        // Only a fraction of a second has digits, so these are numbers with a unit, such as `0.0 km`.
        if tokens.contains(['#', '?']) || tokens.trim_start().starts_with('0') || tokens.contains("standard")
        {
            return Self::Number;
        }
        match (tokens.contains(['y', 'd']), tokens.contains(['h', 's'])) {
            (true, true) => Self::Timestamp,
            (false, true) => Self::Time,
            (false, false) if !tokens.contains('m') => Self::Number,
            _ => Self::Date,
        }
    }

    /// The cell for a number in this style. A format may hide a part of a moment, and that part is kept.
    pub fn apply(self, number: f64, epoch: Epoch, scratch: &mut String) -> Cell<'_> {
        let millis = (number * DAY_MILLIS as f64).round() as i64;
        match (self, Cell::of_float(number)) {
            (Self::Padded(width), Cell::Int(code @ 0..)) => {
                Cell::Text(spell(scratch, format_args!("{code:0width$}")))
            }
            (Self::Number | Self::Padded(_), cell) => cell,
            (_, cell) if !number.is_finite() => cell,
            (Self::Time | Self::Timestamp | Self::Elapsed, _)
                if (0..DAY_MILLIS).contains(&millis)
                    && (self != Self::Timestamp || epoch == Epoch::Year1900) =>
            {
                Cell::Time(DateTime::ZERO + SignedDuration::from_millis(millis))
            }
            (Self::Elapsed, _) => Cell::Text(elapsed(millis, scratch)),
            (Self::Time, _) if millis < 2 * DAY_MILLIS => Cell::Text(elapsed(millis, scratch)),
            _ => match epoch.moment(millis) {
                Some(moment) if self == Self::Date && moment.time() == Time::midnight() => Cell::Date(moment),
                Some(moment) => Cell::Timestamp(moment),
                None => Cell::Invalid(CellError::NoSuchDate, spell(scratch, format_args!("{number}"))),
            },
        }
    }
}

fn elapsed(millis: i64, scratch: &mut String) -> &str {
    let (sign, millis) = (if millis < 0 { "-" } else { "" }, millis.unsigned_abs());
    let (seconds, fraction) = (millis / 1000, millis % 1000);
    let (hours, minutes, seconds) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    let text = spell(scratch, format_args!("{sign}{hours:02}:{minutes:02}:{seconds:02}.{fraction:03}"));
    text.trim_end_matches('0').trim_end_matches('.')
}

fn spell<'a>(scratch: &'a mut String, text: std::fmt::Arguments<'_>) -> &'a str {
    scratch.clear();
    scratch.write_fmt(text).expect("a String takes any text");
    scratch
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_is_a_date_only_by_its_bare_letters() {
        for (code, style) in [
            ("General", NumberFormat::Number),
            ("0.00E+00", NumberFormat::Number),
            ("#,##0.00 \"days\";[Red]-0", NumberFormat::Number),
            ("[Red]0\\d", NumberFormat::Number),
            ("[$USD-409] 0.0_s", NumberFormat::Number),
            ("00000", NumberFormat::Padded(5)),
            ("[$-409]d\\-mmm\\-yy;@", NumberFormat::Date),
            ("mmmm", NumberFormat::Date),
            ("h:mm AM/PM", NumberFormat::Time),
            ("mm:ss.000", NumberFormat::Time),
            ("YYYY-MM-DD\"T\"HH:MM", NumberFormat::Timestamp),
            ("[h]:mm", NumberFormat::Elapsed),
        ] {
            assert_eq!(NumberFormat::of_code(code), style, "{code}");
        }
    }
}

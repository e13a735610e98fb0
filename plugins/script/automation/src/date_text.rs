//! Dates to and from text.

use std::fmt::Write;

use jiff::civil::{self, DateTime, Time};

use crate::locale::DateOrder;
use crate::number_text::mismatch;
use crate::{Date, Locale, Result, Text};

/// The layouts of `FormatDateTime`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateStyle {
    /// The short date unless it is day 0, and the long time unless it is midnight.
    General,
    /// The date with the names of the month and, in some locales, the weekday.
    LongDate,
    /// The date in digits.
    ShortDate,
    /// The time with seconds.
    LongTime,
    /// Hours from 00 to 23, and minutes.
    ShortTime,
}

/// The year that a script means: 0 to 29 are 2000 to 2029, and 30 to 99 are 1930 to 1999.
pub fn full_year(year: i32) -> i32 {
    match year {
        0..30 => year + 2000,
        30..100 => year + 1900,
        _ => year,
    }
}

impl Date {
    /// The date as text.
    pub fn format(self, style: DateStyle, locale: &Locale) -> Text {
        let civil = self.civil();
        let patterns: &[&str] = match style {
            DateStyle::General if civil.date() == Self::EPOCH => &[locale.long_time],
            DateStyle::General if civil.time() != Time::MIN => &[locale.short_date, " ", locale.long_time],
            DateStyle::General | DateStyle::ShortDate => &[locale.short_date],
            DateStyle::LongDate => &[locale.long_date],
            DateStyle::LongTime => &[locale.long_time],
            DateStyle::ShortTime => &["%H:%N"],
        };
        let mut text = Text::new();
        for pattern in patterns {
            // Writing fails only at the length limit of strings.
            let _ = write_pattern(&mut text, pattern, civil, locale);
        }
        let reads_two_ways = !locale.is_specified() && civil.day() <= 12 && civil.day() != civil.month();
        if reads_two_ways { text.into_script_date() } else { text }
    }

    /// Reads a date, a time or both. Text that reads two ways is an error, unless a locale is set or
    /// [`format`](Self::format) wrote it.
    pub fn parse(text: &Text, locale: &Locale) -> Result<Self> {
        const TWO_READINGS: &str = "reads as a date in two ways; set the parameter `locale` (\"en-US\" has \
                                    the month first, \"en-GB\" the day)";
        match scan(text, locale) {
            Some((date, is_guess)) if !is_guess || text.is_script_date() => Ok(date),
            Some(_) => Err(mismatch(text, TWO_READINGS).into_refusal()),
            None => Err(mismatch(text, "is not a date")),
        }
    }

    /// Whether the text is a date, in one way or in two.
    pub fn is_readable(text: &Text, locale: &Locale) -> bool {
        scan(text, locale).is_some()
    }
}

/// Writes a date by a locale's pattern. In a pattern, a capital after `%` pads to two digits and a small letter
/// does not.
fn write_pattern(text: &mut Text, pattern: &str, civil: DateTime, locale: &Locale) -> std::fmt::Result {
    let mut parts = pattern.split('%');
    text.write_str(parts.next().unwrap_or_default())?;
    for part in parts {
        let (code, literal) = part.split_at(1);
        let number = match code {
            "d" | "D" => Some(civil.day().into()),
            "m" | "M" => Some(civil.month().into()),
            "y" => Some(civil.year().into()),
            "h" | "H" => Some(civil.hour().into()),
            "i" => Some(i64::from((civil.hour() + 11) % 12 + 1)),
            "N" => Some(civil.minute().into()),
            "S" => Some(civil.second().into()),
            _ => None,
        };
        match (number, code) {
            (Some(year @ ..100), "y") => write!(text, "{year:04}")?,
            (Some(number), _) => {
                if number < 10 && code.as_bytes()[0].is_ascii_uppercase() {
                    text.write_str("0")?;
                }
                text.push(&Text::from_integer(number)).map_err(|_| std::fmt::Error)?;
            }
            (None, "B") => text.write_str(locale.month_name(civil.month(), false))?,
            (None, "A") => {
                text.write_str(locale.weekday_name(civil.weekday().to_sunday_one_offset(), false))?
            }
            (None, _) => text.write_str(if civil.hour() < 12 { "AM" } else { "PM" })?,
        }
        text.write_str(literal)?;
    }
    Ok(())
}

/// A number in a date. With more than two digits and a zero in front, it can only be a year.
#[derive(Clone, Copy, Default)]
struct DateField {
    value: i32,
    digits: usize,
}

impl DateField {
    fn year(self) -> i32 {
        if self.digits >= 4 { self.value } else { full_year(self.value) }
    }
}

struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    #[inline]
    fn eat(&mut self, symbols: &[u8]) -> bool {
        let found = self.rest.as_bytes().first().is_some_and(|first| symbols.contains(first));
        self.rest = &self.rest[found.into()..];
        found
    }

    #[inline]
    fn skip_spaces(&mut self) {
        self.rest = self.rest.trim_ascii_start();
    }

    #[inline]
    fn field(&mut self) -> Option<DateField> {
        let mut field = DateField::default();
        for digit in self.rest.bytes().take_while(u8::is_ascii_digit) {
            field.value = field.value.checked_mul(10)?.checked_add((digit - b'0').into())?;
            field.digits += 1;
        }
        self.rest = &self.rest[field.digits..];
        (field.digits > 0).then_some(field)
    }

    /// Takes AM or PM, and gives the hours that it adds.
    fn meridiem(&mut self) -> Option<i32> {
        let mut ahead = Scanner { rest: self.rest.trim_ascii_start() };
        ahead.rest.starts_with(['a', 'A', 'p', 'P']).then_some(())?;
        let hours = match ahead.take_while(char::is_alphabetic).as_bytes() {
            [b'a' | b'A'] | [b'a' | b'A', b'm' | b'M'] => 0,
            [b'p' | b'P'] | [b'p' | b'P', b'm' | b'M'] => 12,
            _ => return None,
        };
        self.rest = ahead.rest;
        Some(hours)
    }

    /// The rest of a time whose hour has been read.
    fn time(&mut self, hour: i32) -> Option<Time> {
        let (mut parts, mut count, mut nanoseconds) = ([0; 2], 0, 0);
        while count < 2 && self.eat(b":") {
            self.skip_spaces();
            parts[count] = self.field()?.value.try_into().ok()?;
            count += 1;
        }
        if count == 2 && self.eat(b".") {
            let fraction = self.field()?;
            nanoseconds = fraction.value * 10_i32.pow(9_usize.checked_sub(fraction.digits)? as u32);
        }
        let hour = match self.meridiem() {
            Some(added) if hour <= 12 => hour % 12 + added,
            _ => hour,
        };
        Time::new(hour.try_into().ok()?, parts[0], parts[1], nanoseconds).ok()
    }
}

/// The date, and whether it is a guess between two readings.
fn scan(text: &Text, locale: &Locale) -> Option<(Date, bool)> {
    let text = text.to_str_lossy();
    let mut scanner = Scanner { rest: text.trim_ascii() };
    let (mut fields, mut count) = ([DateField::default(); 3], 0);
    let (mut month, mut time, mut dotted) = (None, None, false);
    while !scanner.rest.is_empty() {
        if scanner.rest.starts_with(|c: char| c.is_ascii_digit()) {
            let field = scanner.field()?;
            scanner.skip_spaces();
            if scanner.rest.starts_with(':') || (Scanner { rest: scanner.rest }).meridiem().is_some() {
                time.is_none().then_some(())?;
                time = Some(scanner.time(field.value)?);
            } else {
                *fields.get_mut(count)? = field;
                count += 1;
            }
        } else {
            match scanner.take_while(|c| c.is_alphabetic() && !"年月日".contains(c)) {
                "T" if count == 3 && !scanner.rest.is_empty() => {}
                "de" if locale.long_date.contains(" de ") => {}
                word => {
                    month.is_none().then_some(())?;
                    month = Some(locale.find_month(word)?);
                    scanner.eat(b".");
                }
            }
        }
        scanner.skip_spaces();
        dotted |= scanner.rest.starts_with('.');
        if scanner.eat(b"/-,.") && scanner.rest.is_empty() {
            return None;
        }
        scanner.rest = scanner.rest.strip_prefix(['年', '月', '日']).unwrap_or(scanner.rest);
        scanner.skip_spaces();
    }
    // With no locale, 15.03.2026 has one reading; but a number with decimals is no date.
    let takes_dots = || locale.short_date.contains('.') || (count == 3 && !locale.is_specified());
    if dotted && month.is_none() && !takes_dots() {
        return None;
    }
    let (day, ambiguous) = match (month, &fields[..count]) {
        (None, []) => return Some((Date::Clock(time?), false)),
        (Some(month), fields) => (day_in_month(month, fields, locale.date_order)?, false),
        (None, fields) => {
            let day = day_from_numbers(fields, locale.date_order)?;
            let other = || day_from_numbers(fields, DateOrder::DayMonthYear);
            (day, !locale.is_specified() && fields[0].digits < 4 && other() != Some(day))
        }
    };
    Some((time.map_or(Date::Day(day), |time| Date::Stamp(day.to_datetime(time))), ambiguous))
}

fn day(year: i32, month: i32, day: DateField) -> Option<civil::Date> {
    (year >= 1 && day.digits <= 2).then_some(())?;
    civil::Date::new(year.try_into().ok()?, month.try_into().ok()?, day.value.try_into().ok()?).ok()
}

const FIRST_DAY: DateField = DateField { value: 1, digits: 1 };

fn this_year() -> i32 {
    jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).year().into()
}

fn day_in_month(month: i32, fields: &[DateField], order: DateOrder) -> Option<civil::Date> {
    match *fields {
        [only] => day(this_year(), month, only).or_else(|| day(only.year(), month, FIRST_DAY)),
        [a, b] if order == DateOrder::YearMonthDay => {
            day(a.year(), month, b).or_else(|| day(b.year(), month, a))
        }
        [a, b] => day(b.year(), month, a).or_else(|| day(a.year(), month, b)),
        _ => None,
    }
}

/// Tries the locale's order first and then the others, as Windows does.
fn day_from_numbers(fields: &[DateField], order: DateOrder) -> Option<civil::Date> {
    let read = |year: i32, month: DateField, date: DateField| {
        day(year, month.value, date).filter(|_| month.digits <= 2)
    };
    match *fields {
        [a, b] => {
            let (month, date) = if order == DateOrder::DayMonthYear { (b, a) } else { (a, b) };
            read(this_year(), month, date)
                .or_else(|| read(this_year(), date, month))
                .or_else(|| read(b.year(), a, FIRST_DAY))
                .or_else(|| read(a.year(), b, FIRST_DAY))
        }
        [a, b, c] => {
            let (mdy, dmy, ymd) = ([c, a, b], [c, b, a], [a, b, c]);
            let readings = match order {
                DateOrder::MonthDayYear => [mdy, ymd, dmy],
                DateOrder::DayMonthYear => [dmy, ymd, mdy],
                DateOrder::YearMonthDay => [ymd, mdy, dmy],
            };
            readings.into_iter().find_map(|[year, month, date]| read(year.year(), month, date))
        }
        _ => None,
    }
}

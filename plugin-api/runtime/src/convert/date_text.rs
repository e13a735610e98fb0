//! Reads dates and times from text, in every spelling that has just one meaning.
//!
//! Nothing is learnt from other rows, so a result never depends on their order or on the thread count.
//! `25/12/2031` and `12/25/2031` are both read, since each is a real date one way round only.
//! `04/07/2031` is refused until `date_format` gives the order, and from then on so is the other order.

use dtspump_plugin::{DataType, DateFormat};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

use super::ConvertError;

/// What a text or a value says. A missing time is midnight, and a missing offset is UTC.
pub(super) struct Moment {
    pub date: Option<Date>,
    pub time: Time,
    pub offset: Offset,
    /// Whether the second had digits beyond the nanosecond.
    pub has_more_digits: bool,
}

impl Moment {
    pub fn at(moment: DateTime, offset: Offset) -> Self {
        Self { date: Some(moment.date()), time: moment.time(), offset, has_more_digits: false }
    }
}

#[inline(always)]
pub(super) fn parse(text: &str, format: Option<&DateFormat>, to: DataType) -> Result<Moment, ConvertError> {
    if format.is_none()
        && to != DataType::Time
        && let Some(moment) = parse_iso(text.as_bytes())
    {
        return Ok(Moment::at(moment, Offset::UTC));
    }
    parse_any(text.trim(), format, to)
}

/// Reads the common case: `2031-03-09`, `2031-03-09 02:30:00` and `2031-03-09T02:30:00.25Z`.
#[inline(always)]
fn parse_iso(text: &[u8]) -> Option<DateTime> {
    let pair = |high: u8, low: u8| {
        let (high, low) = (high.wrapping_sub(b'0'), low.wrapping_sub(b'0'));
        (high < 10 && low < 10).then(|| (high * 10 + low) as i8)
    };
    let (&[c1, c2, y1, y2, b'-', m1, m2, b'-', d1, d2], rest) = text.split_first_chunk()? else {
        return None;
    };
    let time = match *rest {
        [] => Time::midnight(),
        [b' ' | b'T', h1, h2, b':', m1, m2, b':', s1, s2, ref rest @ ..] => {
            let nanosecond = match rest.strip_suffix(b"Z").unwrap_or(rest) {
                [] => 0,
                [b'.', digits @ ..]
                    if (1..=9).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit) =>
                {
                    nanoseconds(digits)
                }
                _ => return None,
            };
            Time::new(pair(h1, h2)?, pair(m1, m2)?, pair(s1, s2)?, nanosecond).ok()?
        }
        _ => return None,
    };
    let year = i16::from(pair(c1, c2)?) * 100 + i16::from(pair(y1, y2)?);
    Some(Date::new(year, pair(m1, m2)?, pair(d1, d2)?).ok()?.to_datetime(time))
}

/// The nanoseconds that up to nine digits after the point stand for.
#[inline]
fn nanoseconds(digits: &[u8]) -> i32 {
    (0..9).fold(0, |sum, place| sum * 10 + digits.get(place).map_or(0, |digit| i32::from(digit - b'0')))
}

fn parse_any(text: &str, format: Option<&DateFormat>, to: DataType) -> Result<Moment, ConvertError> {
    if text.is_empty() {
        return Err(ConvertError::Blank(to));
    }
    let wants_time = to == DataType::Time;
    if let Some(moment) = format.and_then(|format| parse_formatted(text, format)) {
        // A date alone is no time of day, nor a time a date.
        if moment.date.is_some() != wants_time {
            return Ok(moment);
        }
    }
    if wants_time && let Ok(moment) = Scanner(text).time_to_end(None) {
        return Ok(moment);
    }

    // Another column of the file may be spelt another way, but never with day and month the other way round.
    let format = format.filter(|format| format.has_date());
    let mut scanner = Scanner(text);
    let moment = scanner.date(format).and_then(|date| match scanner.0 {
        "" if wants_time => Err(ConvertError::NotATime),
        _ => scanner.rest_after(date),
    });
    moment.map_err(|error| match error {
        _ if wants_time => ConvertError::NotATime,
        _ if format.is_some() => ConvertError::DateFormatMismatch,
        error => error,
    })
}

fn parse_formatted(text: &str, format: &DateFormat) -> Option<Moment> {
    let (moment, rest) = format.parse_start(text)?;
    let mut scanner = Scanner(rest);
    if format.has_time() {
        let offset = scanner.offset_to_end().ok()?;
        Some(Moment { date: format.has_date().then(|| moment.date()), ..Moment::at(moment, offset) })
    } else {
        scanner.rest_after(moment.date()).ok()
    }
}

/// A day, month or year, before it is known which.
#[derive(Clone, Copy)]
enum Part {
    Short(i8),
    Year(i16),
    MonthName(i8),
}

/// The text that is still to be read.
struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn take(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.bytes().take_while(wanted).count());
        self.0 = rest;
        taken
    }

    fn digits(&mut self) -> &'a str {
        self.take(u8::is_ascii_digit)
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.0.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        if found {
            self.0 = &self.0[word.len()..];
        }
        found
    }

    fn eat_any(&mut self, words: &[&str]) -> bool {
        words.iter().any(|word| self.eat(word))
    }

    fn skip_blanks(&mut self) -> bool {
        let before = self.0.len();
        self.0 = self.0.trim_start();
        self.0.len() < before
    }

    fn separator(&mut self) -> &'a str {
        self.take(|byte| matches!(byte, b'-' | b'/' | b'.' | b',' | b' '))
    }

    fn part(&mut self) -> Option<Part> {
        let digits = self.digits();
        match digits.len() {
            0 => DateFormat::month_named(self.take(u8::is_ascii_alphabetic)).map(Part::MonthName),
            1 | 2 => {
                self.eat_any(&["st", "nd", "rd", "th"]);
                digits.parse().ok().map(Part::Short)
            }
            4 => digits.parse().ok().map(Part::Year),
            _ => None,
        }
    }

    fn date(&mut self, format: Option<&DateFormat>) -> Result<Date, ConvertError> {
        use Part::{MonthName, Short, Year};

        let real = |year, month, day| Date::new(year, month, day).map_err(|_| ConvertError::NoSuchDate);
        let mut ahead = Scanner(self.0);
        if let (digits, None) = (ahead.digits(), format)
            && let (8, Ok(number)) = (digits.len(), digits.parse::<i32>())
        {
            *self = ahead;
            let date = real((number / 10_000) as i16, (number / 100 % 100) as i8, (number % 100) as i8);
            return date.map_err(|_| ConvertError::NotADate);
        }

        let mut ahead = Scanner(self.0);
        let weekday = DateFormat::weekday_named(ahead.take(u8::is_ascii_alphabetic));
        if weekday.is_some() {
            ahead.separator();
            *self = ahead;
        }
        let (first, separator, second, second_separator, third) =
            (self.part(), self.separator(), self.part(), self.separator(), self.part());
        let day_first = format.and_then(DateFormat::is_day_first);
        let date = match (first, second, third) {
            (Some(Year(year)), Some(MonthName(month)), Some(Short(day)))
            | (Some(Short(day)), Some(MonthName(month)), Some(Year(year)))
            | (Some(MonthName(month)), Some(Short(day)), Some(Year(year))) => real(year, month, day),
            (Some(Short(_) | MonthName(_)), Some(Short(_) | MonthName(_)), Some(Short(_))) => {
                Err(ConvertError::ShortYear)
            }
            _ if separator != second_separator => Err(ConvertError::NotADate),
            (Some(Year(year)), Some(Short(month)), Some(Short(day)))
                if !format.is_some_and(has_year_day_month) =>
            {
                real(year, month, day)
            }
            (Some(Short(a)), Some(Short(b)), Some(Year(year))) => match day_first {
                Some(true) => real(year, b, a),
                Some(false) => real(year, a, b),
                None if a == b || a.max(b) > 12 || a.min(b) == 0 => real(year, a.min(b), a.max(b)),
                None => Err(ConvertError::AmbiguousDate(separator.chars().next().unwrap_or('/'))),
            },
            _ => Err(ConvertError::NotADate),
        }?;
        let agrees = weekday.is_none_or(|weekday| weekday == date.weekday().to_monday_zero_offset());
        if agrees { Ok(date) } else { Err(ConvertError::NoSuchDate) }
    }

    /// The time and the offset that may follow `date`.
    fn rest_after(&mut self, date: Date) -> Result<Moment, ConvertError> {
        if self.0.is_empty() {
            return Ok(Moment::at(date.into(), Offset::UTC));
        }
        if !(self.eat_any(&["T", ",", " at "]) | self.skip_blanks()) {
            return Err(ConvertError::NotADate);
        }
        self.time_to_end(Some(date))
    }

    fn time_to_end(&mut self, date: Option<Date>) -> Result<Moment, ConvertError> {
        let number = |digits: &str| digits.parse::<i8>().map_err(|_| ConvertError::NotADate);
        let first = self.digits();
        let (hour, minute, second) = if first.len() == 6 {
            (&first[..2], Some(&first[2..4]), Some(&first[4..]))
        } else {
            let minute = self.eat(":").then(|| self.digits());
            (first, minute, self.eat(":").then(|| self.digits()))
        };
        let fraction = (second.is_some() && self.eat_any(&[".", ","])).then(|| self.digits());
        let is_malformed = [minute, second].iter().flatten().any(|part| part.len() != 2);
        if hour.len() > 2 || is_malformed || fraction == Some("") {
            return Err(ConvertError::NotADate);
        }

        self.skip_blanks();
        let morning = self.eat_any(&["am", "a.m."]);
        let afternoon = !morning && self.eat_any(&["pm", "p.m."]);
        let hour = match number(hour)? {
            hour @ 0..=12 if morning => hour % 12,
            hour @ 1..=12 if afternoon => hour % 12 + 12,
            hour @ 13.. if afternoon => hour,
            _ if morning || afternoon => return Err(ConvertError::NoSuchDate),
            hour if minute.is_some() => hour,
            _ => return Err(ConvertError::NotADate),
        };
        let fraction = fraction.unwrap_or_default();
        let (kept, more) = fraction.split_at(fraction.len().min(9));
        let nanosecond = nanoseconds(kept.as_bytes());
        let time = Time::new(hour, minute.map_or(Ok(0), number)?, second.map_or(Ok(0), number)?, nanosecond)
            .map_err(|_| ConvertError::NoSuchDate)?;
        let has_more_digits = more.bytes().any(|digit| digit != b'0');
        Ok(Moment { date, time, offset: self.offset_to_end()?, has_more_digits })
    }

    fn offset_to_end(&mut self) -> Result<Offset, ConvertError> {
        self.skip_blanks();
        self.eat_any(&["Z", "UTC", "GMT"]);
        if self.0.is_empty() {
            return Ok(Offset::UTC);
        }
        let west = self.eat("-");
        let signed = west || self.eat("+");
        let (hours, minutes) = match self.digits() {
            digits if digits.len() == 4 => digits.split_at(2),
            digits => (digits, if self.eat(":") { self.digits() } else { "00" }),
        };
        match (hours.parse::<i32>(), minutes.parse::<i32>()) {
            (Ok(hour @ 0..24), Ok(minute @ 0..60)) if signed && minutes.len() == 2 && self.0.is_empty() => {
                let seconds = (hour * 60 + minute) * if west { -60 } else { 60 };
                Offset::from_seconds(seconds).map_err(|_| ConvertError::NoSuchDate)
            }
            _ => Err(ConvertError::NotADate),
        }
    }
}

/// Whether the layout is like `yyyy-dd-MM`, in which what looks like ISO 8601 is not.
fn has_year_day_month(format: &DateFormat) -> bool {
    format.is_year_first() && format.is_day_first() == Some(true)
}

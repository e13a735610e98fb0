//! Dates and times in a layout that the user names, such as `dd/MM/yyyy HH:mm`.

mod pattern;
#[cfg(test)]
mod tests;
mod words;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use jiff::civil::{Date, DateTime, Time};

pub use pattern::DateFormatError;
use pattern::{Field, Token};
pub use words::DateWords;
use words::{MONTHS, WEEKDAYS};

/// A layout for dates and times, which both reads and writes them.
///
/// | Tokens | Meaning |
/// |---|---|
/// | `yyyy`, `yy` | the year; two digits mean 1930 to 2029 |
/// | `MMMM`, `MMM`, `MM`, `M` | the month: `July`, `Jul`, `07`, `7` |
/// | `dddd`, `ddd`, `dd`, `d` | the day: `Friday`, `Fri`, `04`, `4` |
/// | `HH`, `H` | the hour, from 0 to 23 |
/// | `hh`, `h`, with `tt` | the hour from 1 to 12, and `AM` or `PM` |
/// | `mm`, `m`, `ss`, `s` | the minute and the second |
/// | `f` to `fffffffff` | that many digits of the second's fraction |
///
/// Tokens may touch, and [`with_words`](Self::with_words) gives them other names.
/// Any other letter but `T` and `Z` goes in quotes or after a backslash.
///
/// ```
/// use dtspump_plugin::DateFormat;
///
/// let format = DateFormat::new("dd/MM/yyyy")?;
/// assert_eq!(format.parse("04/07/2031").unwrap().month(), 7);
/// # Ok::<(), dtspump_plugin::DateFormatError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DateFormat {
    pattern: Arc<str>,
    tokens: Arc<[Token]>,
    /// The tokens that a text must match: all but the blanks at either end, which readers trim.
    required: Range<usize>,
    words: Arc<DateWords>,
}

impl DateFormat {
    /// Reads a pattern, and refuses one that is surely a slip, such as `dd/mm/yyyy`.
    pub fn new(pattern: &str) -> Result<Self, DateFormatError> {
        let tokens = pattern::compile(pattern)?;
        let is_blank = |token: &&Token| matches!(token, Token::Literal(literal) if literal.is_whitespace());
        let required = tokens.iter().take_while(is_blank).count()
            ..tokens.len() - tokens.iter().rev().take_while(is_blank).count();
        Ok(Self { tokens: tokens.into(), required, pattern: pattern.into(), words: Arc::default() })
    }

    /// The format in another language, or with another century for `yy`.
    pub fn with_words(self, words: DateWords) -> Self {
        Self { words: words.into(), ..self }
    }

    /// Why the format can only write dates, if so.
    pub fn why_unreadable(&self) -> Option<String> {
        if self.has_date() && !self.fields().any(|field| field == Field::Year) {
            return Some("it has no year".into());
        }
        self.tokens.iter().find_map(|token| {
            let Token::Name { field, short } = *token else { return None };
            let names = self.words.names(field, short);
            let is_repeated =
                |name| names.iter().filter(|other| words::after(other, name) == Some("")).count() > 1;
            let name = names.iter().find(|name| is_repeated(name))?;
            let way_out = if short { "; list the short names too" } else { "" };
            Some(format!("two of its names are `{name}`{way_out}"))
        })
    }

    /// The month, from 1, that has this English name or its short form, in any letter case.
    pub fn month_named(name: &str) -> Option<i8> {
        position_of(name, &MONTHS).map(|index| index as i8 + 1)
    }

    /// The day of the week, from 0 for Monday, that has this English name or its short form.
    pub fn weekday_named(name: &str) -> Option<i8> {
        position_of(name, &WEEKDAYS).map(|index| index as i8)
    }

    /// Whether the format shows any part of the date.
    pub fn has_date(&self) -> bool {
        self.fields().any(Field::is_of_date)
    }

    /// Whether the format shows any part of the time of day.
    pub fn has_time(&self) -> bool {
        self.fields().any(|field| !field.is_of_date())
    }

    /// Whether the format ends a time with `Z`, which says that the time is in UTC.
    pub fn is_in_utc(&self) -> bool {
        self.tokens.last() == Some(&Token::Literal('Z')) && self.has_time()
    }

    /// Whether the day comes before the month, if it has both.
    pub fn is_day_first(&self) -> Option<bool> {
        let place = |wanted| self.fields().position(|field| field == wanted);
        Some(place(Field::Day)? < place(Field::Month)?)
    }

    /// Whether the year comes before the rest of the date.
    pub fn is_year_first(&self) -> bool {
        self.fields().find(|field| matches!(field, Field::Year | Field::Month | Field::Day))
            == Some(Field::Year)
    }

    fn fields(&self) -> impl Iterator<Item = Field> {
        self.tokens.iter().filter_map(Token::field)
    }

    /// Reads text that has this layout and names a real date and time.
    ///
    /// A day or month that the layout lacks is 1, and a time is midnight. A layout with no date gives
    /// the day 0001-01-01. One that has a date but no year reads nothing.
    pub fn parse(&self, text: &str) -> Option<DateTime> {
        let (moment, rest) = self.parse_start(text)?;
        let ends_in_blanks = self.required.end < self.tokens.len();
        (rest.is_empty() || ends_in_blanks && rest.trim_start().is_empty()).then_some(moment)
    }

    /// Reads a date as [`parse`](Self::parse) does, but stops where the layout ends and also gives the rest of the text.
    pub fn parse_start<'a>(&self, text: &'a str) -> Option<(DateTime, &'a str)> {
        let mut found = [None; Field::COUNT];
        let mut rest = if self.required.start > 0 { text.trim_start() } else { text };
        for token in &self.tokens[self.required.clone()] {
            let (field, value) = match *token {
                Token::Literal(' ') => {
                    // Of several blanks in quotes, the first has taken them all.
                    let follows_blank = || text[..text.len() - rest.len()].ends_with(' ').then_some(rest);
                    rest = rest.strip_prefix(' ').or_else(follows_blank)?.trim_start_matches(' ');
                    continue;
                }
                Token::Literal(literal) => {
                    rest = rest.strip_prefix(literal)?;
                    continue;
                }
                Token::Number { field, width, least } => {
                    let most = if field == Field::Fraction { width } else { width.max(2) };
                    let digits = rest.bytes().take(most.into()).take_while(u8::is_ascii_digit).count();
                    if digits < least.into() {
                        return None;
                    }
                    let number =
                        rest.bytes().take(digits).fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
                    rest = &rest[digits..];
                    match field {
                        Field::Year if width == 2 => {
                            (field, number + if number < self.words.year_cutoff.into() { 2000 } else { 1900 })
                        }
                        Field::Fraction => (field, number * 10_u32.pow(9 - digits as u32)),
                        _ => (field, number),
                    }
                }
                Token::Name { field, short } => {
                    let (index, after) = words::read_name(rest, self.words.names(field, short))?;
                    rest = after;
                    (field, index as u32 + u32::from(field == Field::Month))
                }
            };
            if found[field as usize].replace(value).is_some_and(|earlier| earlier != value) {
                return None;
            }
        }

        let get = |field: Field| found[field as usize];
        let year = get(Field::Year).or_else(|| (!self.has_date()).then_some(1)).filter(|&year| year > 0)?;
        let small = |field, default| get(field).unwrap_or(default) as i8;
        let date = Date::new(year as i16, small(Field::Month, 1), small(Field::Day, 1)).ok()?;
        let hour = match get(Field::Hour12) {
            Some(hour @ 1..=12) => hour as i8 % 12 + 12 * small(Field::HalfOfDay, 0),
            Some(_) => return None,
            None => small(Field::Hour, 0),
        };
        let fraction = get(Field::Fraction).unwrap_or(0) as i32;
        let time = Time::new(hour, small(Field::Minute, 0), small(Field::Second, 0), fraction).ok()?;
        let moment = date.to_datetime(time);
        let agrees = |field: Field| get(field).is_none_or(|value| value == field.of(moment));
        (agrees(Field::Weekday) && agrees(Field::HalfOfDay)).then_some((moment, rest))
    }

    /// Appends `moment` in this layout, as UTF-8.
    pub fn format(&self, moment: DateTime, out: &mut Vec<u8>) {
        for token in self.tokens.iter() {
            match *token {
                Token::Literal(literal) if literal.is_ascii() => out.push(literal as u8),
                Token::Literal(literal) => out.extend_from_slice(literal.encode_utf8(&mut [0; 4]).as_bytes()),
                Token::Number { field, width, .. } => {
                    let number = match field {
                        Field::Year if width == 2 => field.of(moment) % 100,
                        Field::Fraction => field.of(moment) / 10_u32.pow(9 - u32::from(width)),
                        _ => field.of(moment),
                    };
                    write_number(number, width, out);
                }
                Token::Name { field, short } => {
                    let index = field.of(moment) - u32::from(field == Field::Month);
                    out.extend_from_slice(self.words.names(field, short)[index as usize].as_bytes());
                }
            }
        }
    }
}

impl fmt::Display for DateFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.pattern)
    }
}

/// Appends `number` with at least `width` digits.
#[inline]
fn write_number(mut number: u32, width: u8, out: &mut Vec<u8>) {
    if width == 2 && number < 100 {
        return out.extend_from_slice(&[b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]);
    }
    let start = out.len();
    while number > 0 || out.len() - start < width.into() {
        out.push(b'0' + (number % 10) as u8);
        number /= 10;
    }
    out[start..].reverse();
}

/// Three letters or more of a name will do: people write `Sept` and `Thurs` too.
fn position_of(word: &str, names: &[&str]) -> Option<usize> {
    let starts = |name: &&str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    names.iter().position(starts).filter(|_| word.len() >= 3)
}

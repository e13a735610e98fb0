//! Turns a pattern into tokens, and catches the usual slips.

use jiff::civil::DateTime;

/// Why a pattern is no date format.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{pattern}` is not a date format: {fault}; {}", way_out(.likely.as_deref()))]
pub struct DateFormatError {
    pattern: String,
    fault: Fault,
    likely: Option<String>,
}

fn way_out(likely: Option<&str>) -> String {
    let usual =
        "write it like `dd/MM/yyyy HH:mm:ss.fff` or `MMM d, yyyy h:mm tt`, with other letters in quotes";
    likely.map_or(usual.into(), |likely| format!("did you mean `{likely}`?"))
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Fault {
    #[error("`{0}` stands for no part of a date or time")]
    Unknown(String),
    #[error("a quote is not closed")]
    OpenQuote,
    #[error("it has no part of a date or time")]
    Empty,
    #[error("it has no month (`mm` is the minute, `MM` the month)")]
    NoMonth,
    #[error("it has a month where the minute belongs (`mm` is the minute, `MM` the month)")]
    MonthForMinute,
    #[error("`hh` counts to 12, and there is no `tt` for AM and PM")]
    NoHalfOfDay,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Year,
    Month,
    Day,
    Weekday,
    Hour,
    Hour12,
    HalfOfDay,
    Minute,
    Second,
    Fraction,
}

impl Field {
    pub const COUNT: usize = Self::Fraction as usize + 1;

    pub fn is_of_date(self) -> bool {
        matches!(self, Self::Year | Self::Month | Self::Day | Self::Weekday)
    }

    pub fn of(self, moment: DateTime) -> u32 {
        match self {
            Self::Year => moment.year().unsigned_abs().into(),
            Self::Month => moment.month() as u32,
            Self::Day => moment.day() as u32,
            Self::Weekday => moment.weekday().to_monday_zero_offset() as u32,
            Self::Hour => moment.hour() as u32,
            Self::Hour12 => (moment.hour() as u32 + 11) % 12 + 1,
            Self::HalfOfDay => moment.hour() as u32 / 12,
            Self::Minute => moment.minute() as u32,
            Self::Second => moment.second() as u32,
            Self::Fraction => moment.subsec_nanosecond() as u32,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    /// A character that stands for itself.
    Literal(char),
    /// A field that is written with at least `width` digits, and read from at least `least`.
    Number { field: Field, width: u8, least: u8 },
    /// A field that is written as a word, in full or `short`.
    Name { field: Field, short: bool },
}

impl Token {
    pub fn field(&self) -> Option<Field> {
        match *self {
            Self::Literal(_) => None,
            Self::Number { field, .. } | Self::Name { field, .. } => Some(field),
        }
    }
}

pub(super) fn compile(pattern: &str) -> Result<Vec<Token>, DateFormatError> {
    checked_tokens(pattern).map_err(|fault| DateFormatError {
        pattern: pattern.to_owned(),
        fault,
        likely: Some(likely_spelling(pattern)).filter(|likely| checked_tokens(likely).is_ok()),
    })
}

fn checked_tokens(pattern: &str) -> Result<Vec<Token>, Fault> {
    let mut tokens = tokens(pattern)?;
    let fields: Vec<Field> = tokens.iter().filter_map(Token::field).collect();
    let has = |field| fields.contains(&field);
    let has_hour = has(Field::Hour) || has(Field::Hour12);
    if fields.is_empty() {
        return Err(Fault::Empty);
    }
    if !has(Field::Month) && (has(Field::Day) || has(Field::Year) && has(Field::Minute) && !has_hour) {
        return Err(Fault::NoMonth);
    }
    let is_month_after_hour = |pair: &[Field]| matches!(pair, [Field::Hour | Field::Hour12, Field::Month]);
    if !has(Field::Minute) && fields.windows(2).any(is_month_after_hour) {
        return Err(Fault::MonthForMinute);
    }
    if has(Field::Hour12) && !has(Field::HalfOfDay) {
        return Err(Fault::NoHalfOfDay);
    }

    // Where two numbers touch, only their widths tell them apart.
    for index in 1..tokens.len() {
        if let [
            Token::Number { width: a, least: least_a, .. },
            Token::Number { width: b, least: least_b, .. },
        ] = &mut tokens[index - 1..=index]
        {
            (*least_a, *least_b) = (*a, *b);
        }
    }
    Ok(tokens)
}

fn tokens(pattern: &str) -> Result<Vec<Token>, Fault> {
    let mut tokens = Vec::new();
    let mut rest = pattern;
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        rest = match first {
            '\'' | '"' => {
                let (quoted, after) = after.split_once(first).ok_or(Fault::OpenQuote)?;
                tokens.extend(quoted.chars().map(Token::Literal));
                after
            }
            '\\' => {
                let mut chars = after.chars();
                tokens.push(Token::Literal(chars.next().unwrap_or('\\')));
                chars.as_str()
            }
            '%' => return Err(Fault::Unknown(rest.chars().take(2).collect())),
            _ if first.is_ascii_alphabetic() && !matches!(first, 'T' | 'Z') => {
                let after = rest.trim_start_matches(first);
                let run = &rest[..rest.len() - after.len()];
                tokens.push(token(first, run.len()).ok_or_else(|| Fault::Unknown(run.to_owned()))?);
                after
            }
            _ => {
                if first != ' ' || tokens.last() != Some(&Token::Literal(' ')) {
                    tokens.push(Token::Literal(first));
                }
                after
            }
        };
    }
    Ok(tokens)
}

fn token(letter: char, count: usize) -> Option<Token> {
    let width = u8::try_from(count).ok()?;
    let number = |field, least| Token::Number { field, width, least };
    Some(match (letter, count) {
        ('y', 2 | 4) => number(Field::Year, width),
        ('M', 1 | 2) => number(Field::Month, 1),
        ('M', 3 | 4) => Token::Name { field: Field::Month, short: count == 3 },
        ('d', 1 | 2) => number(Field::Day, 1),
        ('d', 3 | 4) => Token::Name { field: Field::Weekday, short: count == 3 },
        ('H', 1 | 2) => number(Field::Hour, 1),
        ('h', 1 | 2) => number(Field::Hour12, 1),
        ('m', 1 | 2) => number(Field::Minute, width),
        ('s', 1 | 2) => number(Field::Second, width),
        ('f', 1..=9) => number(Field::Fraction, 1),
        ('t', 2) => Token::Name { field: Field::HalfOfDay, short: false },
        _ => return None,
    })
}

/// What someone used to strftime, SQL or a spreadsheet meant by `pattern`.
fn likely_spelling(pattern: &str) -> String {
    const FOREIGN: [(&str, &str); 22] = [
        ("%Y", "yyyy"),
        ("%y", "yy"),
        ("%m", "MM"),
        ("%B", "MMMM"),
        ("%b", "MMM"),
        ("%d", "dd"),
        ("%H", "HH"),
        ("%I", "hh"),
        ("%M", "mm"),
        ("%S", "ss"),
        ("%f", "ffffff"),
        ("%p", "tt"),
        ("HH24", "HH"),
        ("MI", "mm"),
        ("MON", "MMM"),
        ("AM/PM", "tt"),
        (".SSS", ".fff"),
        (" a", " tt"),
        ("nn", "mm"),
        ("Y", "y"),
        ("D", "d"),
        ("S", "s"),
    ];
    let pattern = FOREIGN.iter().fold(pattern.to_owned(), |pattern, (from, to)| pattern.replace(from, to));
    let twelve_hours = pattern.contains("tt");
    let mut in_time = false;
    let respell = |letter| {
        in_time = matches!(letter, 'h' | 'H') || in_time && !matches!(letter, 's' | 'd' | 'y' | ' ');
        match letter {
            'm' | 'M' if in_time => 'm',
            'm' => 'M',
            'h' if !twelve_hours => 'H',
            other => other,
        }
    };
    pattern.chars().map(respell).collect()
}

//! Reads an interval exactly, so as to know whether its column keeps all of it.

use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};

use super::types::second_digits;

const SECOND: i128 = 1_000_000;
const MINUTE: i128 = 60 * SECOND;
const HOUR: i128 = 60 * MINUTE;
const DAY: i128 = 24 * HOUR;

/// Amounts are read with this many places, in units of `1 / ONE`.
const PLACES: u8 = 18;
const ONE: i128 = 10_i128.pow(PLACES as u32);

/// A unit of time, as a number of months, days or microseconds.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Months(i128),
    Days(i128),
    Micros(i128),
}

use Unit::{Days, Micros, Months};

const UNITS: [(&str, Unit); 12] = [
    ("microseconds microsecond useconds usecond usecs usec us", Micros(1)),
    ("milliseconds millisecond mseconds msecond msecs msec ms", Micros(1000)),
    ("seconds second secs sec s", Micros(SECOND)),
    ("minutes minute mins min m", Micros(MINUTE)),
    ("hours hour hrs hr h", Micros(HOUR)),
    ("days day d", Days(1)),
    ("weeks week w", Days(7)),
    ("months month mons mon", Months(1)),
    ("years year yrs yr y", Months(12)),
    ("decades decade decs dec", Months(120)),
    ("centuries century cent c", Months(1200)),
    ("millennia millennium mils mil", Months(12_000)),
];

/// The fields that a column may end in, from the smallest, each with its bit in the column's modifier.
const FIELDS: [(u32, &str, Unit); 6] = [
    (28, "seconds", Micros(SECOND)),
    (27, "minutes", Micros(MINUTE)),
    (26, "hours", Micros(HOUR)),
    (19, "days", Days(1)),
    (17, "months", Months(1)),
    (18, "years", Months(12)),
];

#[derive(Default)]
struct Interval {
    months: i128,
    days: i128,
    micros: i128,
    /// Whether the interval has a part of a microsecond, or a part of a year that is no whole months.
    is_inexact: bool,
    /// The units so far. None may come twice.
    units: Vec<Unit>,
}

/// The interval in a spelling that means the same to every column, if one with this modifier keeps it.
pub fn normalize(text: &str, modifier: i32) -> Result<String, String> {
    let text = text.trim().to_ascii_lowercase();
    if matches!(&*text, "infinity" | "-infinity") {
        return Ok(text);
    }
    let has = |bit: u32| (modifier >> bit) & 1 == 1;
    let (_, last_field, last_unit) = FIELDS.into_iter().find(|(bit, ..)| has(*bit)).unwrap_or(FIELDS[0]);
    let mut interval = Interval::default();
    let read = match text.strip_prefix('p') {
        Some(rest) => interval.read_iso(rest),
        None => interval.read_words(&text, last_unit, has(28) && has(27) && !has(26)),
    };
    if read.is_none() || interval.units.is_empty() {
        let message = "it is not an interval with one meaning, like `1 year 2 days 03:04:05` or `P1Y2DT3H`";
        return Err(message.into());
    }

    let Interval { months, days, micros, is_inexact, .. } = interval;
    let digits = second_digits(i32::from(modifier as i16));
    let is_kept = match last_unit {
        Months(each) => (months % each, days, micros) == (0, 0, 0),
        Days(_) => micros == 0,
        Micros(SECOND) => micros % 10_i128.pow(6 - u32::from(digits)) == 0,
        Micros(each) => micros % each == 0,
    };
    if is_inexact || !is_kept {
        return Err(match last_unit {
            Micros(SECOND) => {
                format!("the column keeps whole months and {digits} digits of a second, and would round it")
            }
            _ => format!("the column keeps whole {last_field}, and would cut the interval"),
        });
    }
    let (sign, time) = (if micros < 0 { '-' } else { '+' }, micros.abs());
    let (hour, minute, second) = (time / HOUR, time % HOUR / MINUTE, time % MINUTE / SECOND);
    Ok(format!("{months:+} mons {days:+} days {sign}{hour}:{minute:02}:{second:02}.{:06}", time % SECOND))
}

impl Interval {
    /// Adds an amount. A part of a month or a day goes to the next field, at 30 days or 24 hours, as in PostgreSQL.
    fn add(&mut self, number: &str, is_negative: bool, unit: Unit) -> Option<()> {
        let (data_type, mut scratch) = (DataType::Decimal { precision: 38, scale: PLACES }, Vec::new());
        let converted = convert(Value::Text(number), data_type, &Rules::default(), &mut scratch);
        let Ok(Value::Decimal(amount)) = converted else { return None };
        (!self.units.contains(&unit)).then(|| self.units.push(unit))?;
        let (Months(each) | Days(each) | Micros(each)) = unit;
        let mut rest = amount.units.checked_mul(if is_negative { -each } else { each })?;
        if let Months(_) = unit {
            self.is_inexact |= each > 1 && rest % ONE != 0;
            (self.months, rest) = (self.months + rest / ONE, rest % ONE * 30);
        }
        if let Months(_) | Days(_) = unit {
            (self.days, rest) = (self.days + rest / ONE, rest % ONE * DAY);
        }
        self.micros += rest / ONE;
        self.is_inexact |= rest % ONE != 0;
        Some(())
    }

    /// Reads what follows the `P` of ISO 8601.
    fn read_iso(&mut self, text: &str) -> Option<()> {
        let (date, time) = text.split_once('t').unwrap_or((text, ""));
        let date_units = [('y', Months(12)), ('m', Months(1)), ('w', Days(7)), ('d', Days(1))];
        let time_units = [('h', Micros(HOUR)), ('m', Micros(MINUTE)), ('s', Micros(SECOND))];
        for (mut rest, units) in [(date, &date_units[..]), (time, &time_units)] {
            for &(letter, unit) in units {
                if let Some((number, after)) = rest.split_once(letter) {
                    self.add(number, false, unit)?;
                    rest = after;
                }
            }
            rest.is_empty().then_some(())?;
        }
        Some(())
    }

    /// Reads amounts with units, `1-2` for years and months, and times. A number at the end counts `last_unit`.
    fn read_words(&mut self, text: &str, last_unit: Unit, starts_at_minutes: bool) -> Option<()> {
        let text = text.trim_start_matches('@');
        let (mut rest, is_ago) = text.strip_suffix(" ago").map_or((text, false), |rest| (rest, true));
        // SQL gives the sign of `-1 2:00` to the hours too, and PostgreSQL does not.
        let mut needs_sign = false;
        loop {
            rest = rest.trim_start_matches([' ', ',']);
            if rest.is_empty() {
                return Some(());
            }
            let unsigned = rest.strip_prefix(['+', '-']);
            (unsigned.is_some() || !needs_sign).then_some(())?;
            let (number, word);
            let has_minus = rest.starts_with('-');
            (number, rest) = take(unsigned.unwrap_or(rest), |it| it.is_ascii_digit() || ".:-".contains(it));
            (word, rest) = take(rest, |it| it.is_ascii_alphabetic());
            let is_negative = has_minus != is_ago;
            needs_sign = has_minus && word.is_empty();

            if !word.is_empty() {
                let (_, unit) =
                    UNITS.into_iter().find(|(names, _)| names.split(' ').any(|name| name == word))?;
                self.add(number, is_negative, unit)?;
            } else if number.contains(':') {
                let parts = Vec::from_iter(number.split(':'));
                let lacks_hours = parts.len() == 2 && (starts_at_minutes || parts[1].contains('.'));
                let units = &[HOUR, MINUTE, SECOND][usize::from(lacks_hours)..];
                let is_below_60 = |part: &&str| part.parse().is_ok_and(|it: f64| (0.0..60.0).contains(&it));
                (parts.len() <= units.len() && parts[1..].iter().all(is_below_60)).then_some(())?;
                for (part, &each) in parts.iter().zip(units) {
                    self.add(part, is_negative, Micros(each))?;
                }
            } else if let Some((years, months)) = number.split_once('-') {
                months.parse::<u8>().ok().filter(|&months| months < 12)?;
                self.add(years, is_negative, Months(12))?;
                self.add(months, is_negative, Months(1))?;
            } else {
                let is_last = rest.is_empty();
                (is_last || rest.contains(':') || last_unit == Micros(HOUR)).then_some(())?;
                self.add(number, is_negative, if is_last { last_unit } else { Days(1) })?;
            }
        }
    }
}

/// The characters of one kind that follow any blanks, and the rest.
fn take(text: &str, is_of_kind: impl Fn(char) -> bool) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|it| !is_of_kind(it)).unwrap_or(text.len()))
}

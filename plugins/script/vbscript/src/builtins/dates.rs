//! Functions of dates.

use dtspump_automation::{Arguments, Date, Error, Fault, Result, Variant, full_year};
use jiff::SignedDuration;
use jiff::civil::{self, DateTime, Time};

use super::{Builtin, has_null, integer_in, pure};

const DAY: i64 = 86_400;

pub(super) const FUNCTIONS: &[Builtin] = &[
    pure("year", 1..=1, |it| of_date(it, 0, |civil| civil.year())),
    pure("month", 1..=1, |it| of_date(it, 0, |civil| i16::from(civil.month()))),
    pure("day", 1..=1, |it| of_date(it, 0, |civil| i16::from(civil.day()))),
    pure("hour", 1..=1, |it| of_date(it, 0, |civil| i16::from(civil.hour()))),
    pure("minute", 1..=1, |it| of_date(it, 0, |civil| i16::from(civil.minute()))),
    pure("second", 1..=1, |it| of_date(it, 0, |civil| i16::from(civil.second()))),
    pure("weekday", 1..=2, |it| {
        let first = first_weekday(it, 1)?;
        of_date(it, 0, |civil| days_into_week(civil.date(), first) as i16 + 1)
    }),
    pure("datevalue", 1..=1, |it| Ok(Date::Day(written_date(it)?.date()).into())),
    pure("timevalue", 1..=1, |it| Ok(Date::Clock(written_date(it)?.time()).into())),
    pure("dateserial", 3..=3, date_serial),
    pure("timeserial", 3..=3, time_serial),
    pure("dateadd", 3..=3, date_add),
    pure("datediff", 3..=5, date_diff),
    pure("datepart", 2..=4, date_part),
    pure("monthname", 1..=2, |it| {
        let abbreviated = it.bool_or(1, false)?;
        Ok(it.locale.month_name(integer_in(it, 0, 1..=12, None)? as i8, abbreviated).into())
    }),
    pure("weekdayname", 1..=3, |it| {
        let first = first_weekday_or(it, 2, 0)?;
        let weekday = (integer_in(it, 0, 1..=7, None)? as i8 + first - 2) % 7 + 1;
        Ok(it.locale.weekday_name(weekday, it.bool_or(1, false)?).into())
    }),
];

#[derive(Clone, Copy)]
enum Interval {
    /// A number of months.
    Months(i64),
    /// A number of seconds, up to a day.
    Seconds(i64),
    DayOfYear,
    Weekday,
    Week,
}

impl Interval {
    fn of(arguments: Arguments<'_>) -> Result<Self> {
        let name = arguments.text(0)?;
        // Each name is one letter, repeated.
        let letter = name.get(0).filter(|&first| name.iter().all(|unit| unit | 0x20 == first | 0x20));
        Ok(match (letter.and_then(|letter| u8::try_from(letter | 0x20).ok()), name.len()) {
            (Some(b'y'), 4) => Self::Months(12),
            (Some(b'q'), 1) => Self::Months(3),
            (Some(b'm'), 1) => Self::Months(1),
            (Some(b'y'), 1) => Self::DayOfYear,
            (Some(b'w'), 1) => Self::Weekday,
            (Some(b'w'), 2) => Self::Week,
            (Some(b'd'), 1) => Self::Seconds(DAY),
            (Some(b'h'), 1) => Self::Seconds(3600),
            (Some(b'n'), 1) => Self::Seconds(60),
            (Some(b's'), 1) => Self::Seconds(1),
            _ => {
                let cause = format!("the interval {name:?} is not yyyy, q, m, y, d, w, ww, h, n or s");
                return Err(Fault::InvalidArgument.because(cause));
            }
        })
    }
}

#[inline]
fn date(arguments: Arguments<'_>, index: usize) -> Result<Date> {
    arguments.value(index)?.to_date(arguments.locale)
}

/// One part of an argument as a date, or Null if the argument is Null.
#[inline]
fn of_date(arguments: Arguments<'_>, index: usize, part: impl FnOnce(DateTime) -> i16) -> Result<Variant> {
    if arguments.value(index)?.is_null() {
        return Ok(Variant::Null);
    }
    Ok(part(date(arguments, index)?.civil()).into())
}

/// `DateValue` and `TimeValue` take no serial numbers.
fn written_date(arguments: Arguments<'_>) -> Result<DateTime> {
    match arguments.value(0)? {
        Variant::Date(date) => Ok(date.civil()),
        _ => Ok(Date::parse(&*arguments.text(0)?, arguments.locale)?.civil()),
    }
}

fn first_weekday_or(arguments: Arguments<'_>, index: usize, default: i32) -> Result<i8> {
    let first = integer_in(arguments, index, 0..=7, Some(default))?;
    Ok(if first == 0 { arguments.locale.first_weekday } else { first as i8 })
}

fn first_weekday(arguments: Arguments<'_>, index: usize) -> Result<i8> {
    first_weekday_or(arguments, index, 1)
}

fn days_into_week(day: civil::Date, first_weekday: i8) -> i64 {
    i64::from(day.weekday().to_sunday_one_offset() - first_weekday).rem_euclid(7)
}

fn months_since_year_zero(day: civil::Date) -> i64 {
    i64::from(day.year()) * 12 + i64::from(day.month()) - 1
}

fn first_of_month(months_since_year_zero: i64) -> Option<civil::Date> {
    let (year, month) = (months_since_year_zero.div_euclid(12), months_since_year_zero.rem_euclid(12));
    civil::Date::new(year.try_into().ok()?, month as i8 + 1, 1).ok()
}

fn out_of_range() -> Error {
    Fault::InvalidArgument.because("the result is not within the years 100 to 9999")
}

fn three_integers(arguments: Arguments<'_>) -> Result<[i64; 3]> {
    let part = |index| arguments.value(index)?.to_integer(arguments.locale).map(i64::from);
    Ok([part(0)?, part(1)?, part(2)?])
}

fn date_serial(arguments: Arguments<'_>) -> Result<Variant> {
    let [year, month, day] = three_integers(arguments)?;
    let year = if year < 0 { year + 2000 } else { full_year(year as i32).into() };
    let first = first_of_month(year * 12 + month - 1);
    let day = first.and_then(|first| first.checked_add(SignedDuration::from_secs((day - 1) * DAY)).ok());
    day.filter(|day| day.year() >= 100).map(|day| Date::Day(day).into()).ok_or_else(out_of_range)
}

fn time_serial(arguments: Arguments<'_>) -> Result<Variant> {
    let [hour, minute, second] = three_integers(arguments)?;
    let seconds = hour * 3600 + minute * 60 + second;
    Ok(match seconds {
        0..DAY => Date::Clock(Time::MIN.wrapping_add(SignedDuration::from_secs(seconds))),
        _ => Date::Serial(seconds as f64 / DAY as f64),
    }
    .into())
}

fn date_add(arguments: Arguments<'_>) -> Result<Variant> {
    let interval = Interval::of(arguments)?;
    // No count this large stays in range, and none of the products below overflows with it.
    let count = arguments.value(1)?.to_double(arguments.locale)?.clamp(-1e12, 1e12) as i64;
    if arguments.value(2)?.is_null() {
        return Ok(Variant::Null);
    }
    let start = date(arguments, 2)?;
    let civil = start.civil();
    let later = |seconds: i64| civil.checked_add(SignedDuration::from_secs(count * seconds)).ok();
    let end = match interval {
        Interval::Months(months) => first_of_month(months_since_year_zero(civil.date()) + count * months)
            .and_then(|first| first.with().day(civil.day().min(first.days_in_month())).build().ok())
            .map(|day| day.to_datetime(civil.time())),
        Interval::Seconds(seconds) => later(seconds),
        Interval::DayOfYear | Interval::Weekday => later(DAY),
        Interval::Week => later(7 * DAY),
    };
    // A column may hold an earlier year than VBScript can make, and then the result may too.
    let earliest = if civil.year() < 100 { 1 } else { 100 };
    end.filter(|end| end.year() >= earliest).map(|end| start.moved_to(end).into()).ok_or_else(out_of_range)
}

/// Counts the boundaries of the interval that lie between two dates.
fn date_diff(arguments: Arguments<'_>) -> Result<Variant> {
    let (interval, first) = (Interval::of(arguments)?, first_weekday(arguments, 3)?);
    integer_in(arguments, 4, 0..=3, Some(1))?;
    if has_null(&arguments.values[1..3]) {
        return Ok(Variant::Null);
    }
    let (start, end) = (date(arguments, 1)?, date(arguments, 2)?);
    let (start, end) = (start.civil(), end.civil_beside(start));
    let between = |count: &dyn Fn(DateTime) -> i64| count(end) - count(start);
    let days = |civil: DateTime| Date::day_number(civil.date());
    let count = match interval {
        Interval::Months(months) => between(&|civil| months_since_year_zero(civil.date()) / months),
        Interval::Seconds(DAY) | Interval::DayOfYear => between(&days),
        Interval::Seconds(seconds) => between(&|civil| {
            (days(civil) * DAY + civil.time().duration_since(Time::MIN).as_secs()).div_euclid(seconds)
        }),
        Interval::Weekday => between(&days) / 7,
        Interval::Week => between(&|civil| days(civil) - days_into_week(civil.date(), first)) / 7,
    };
    Ok(i32::try_from(count).map_or(Variant::Double(count as f64), Variant::Long))
}

fn date_part(arguments: Arguments<'_>) -> Result<Variant> {
    let (interval, first) = (Interval::of(arguments)?, first_weekday(arguments, 2)?);
    let days_in_first_week = match integer_in(arguments, 3, 0..=3, Some(1))? {
        0 if arguments.locale.iso_weeks => 4,
        2 => 4,
        3 => 7,
        _ => 1,
    };
    of_date(arguments, 1, |civil| match interval {
        Interval::Months(12) => civil.year(),
        Interval::Months(months) => (i16::from(civil.month()) - 1) / months as i16 + 1,
        Interval::Seconds(DAY) => civil.day().into(),
        Interval::Seconds(3600) => civil.hour().into(),
        Interval::Seconds(60) => civil.minute().into(),
        Interval::Seconds(_) => civil.second().into(),
        Interval::DayOfYear => civil.day_of_year(),
        Interval::Weekday => days_into_week(civil.date(), first) as i16 + 1,
        Interval::Week => week_of_year(civil.date(), first, days_in_first_week),
    })
}

/// The number of a day's week. Week 1 is the first that has at least `least_days` in the year.
fn week_of_year(day: civil::Date, first_weekday: i8, least_days: i64) -> i16 {
    // A week belongs to the year of this day of it; but by the rule of 1 January, December keeps its days.
    let deciding = 7 - least_days - days_into_week(day, first_weekday);
    let mut ordinal = i64::from(day.day_of_year()) + deciding;
    if ordinal < 1 {
        ordinal += day.first_of_year().yesterday().map_or(365, |last| i64::from(last.day_of_year()));
    } else if least_days > 1 && ordinal > day.days_in_year().into() {
        ordinal = 1;
    }
    ((ordinal - 1) / 7 + 1) as i16
}

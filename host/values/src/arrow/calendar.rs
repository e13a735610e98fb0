//! Dates and times as Arrow counts them: from midnight, and from 1970.

use std::ops::RangeInclusive;

use arrow_schema::TimeUnit;
use jiff::civil::{Date, DateTime, Time};

pub const DAY_SECONDS: i64 = 86_400;
pub const SECOND_NANOS: i64 = 1_000_000_000;

/// The days of years 1 to 9999.
pub const DAYS: RangeInclusive<i64> = -719_162..=2_932_896;

/// The nanoseconds in one tick of a unit.
pub fn tick_nanos(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => SECOND_NANOS,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1000,
        TimeUnit::Nanosecond => 1,
    }
}

/// The date that is `days` after 1970. This is Neri and Schneider's method, in which years start in March.
#[inline(always)]
pub fn date_of(days: i64) -> Option<Date> {
    let quarter_days = DAYS.contains(&days).then(|| 4 * (days + 719_468) as u32 + 3)?;
    let (century, in_century) = (quarter_days / 146_097, (quarter_days % 146_097) | 3);
    let (year, in_year) = (100 * century + in_century / 1461, in_century % 1461 / 4);
    let month_and_day = 2141 * in_year + 197_913;
    let (month, day) = (month_and_day >> 16, (month_and_day & 0xFFFF) / 2141 + 1);
    let (year, month) = if month > 12 { (year + 1, month - 12) } else { (year, month) };
    Date::new(year as i16, month as i8, day as i8).ok()
}

/// The time that is `nanos` after midnight.
#[inline(always)]
pub fn time_of(nanos: i64) -> Option<Time> {
    let seconds = u32::try_from(nanos.div_euclid(SECOND_NANOS)).ok()?;
    let (hour, minute, second) = (i8::try_from(seconds / 3600).ok()?, seconds / 60 % 60, seconds % 60);
    Time::new(hour, minute as i8, second as i8, (nanos % SECOND_NANOS) as i32).ok()
}

/// The moment that is `ticks` after 1970, at `PER_SECOND` ticks a second.
#[inline(always)]
pub fn moment_of<const PER_SECOND: i64>(ticks: i64) -> Option<DateTime> {
    let per_day = PER_SECOND * DAY_SECONDS;
    let time = time_of(ticks.rem_euclid(per_day) * (SECOND_NANOS / PER_SECOND))?;
    Some(date_of(ticks.div_euclid(per_day))?.to_datetime(time))
}

/// The number of days from 1970 to `date`.
#[inline(always)]
pub fn days_of(date: Date) -> i64 {
    let is_early = date.month() < 3;
    let year = i64::from(date.year()) - i64::from(is_early);
    let month = i64::from(date.month()) + if is_early { 12 } else { 0 };
    let century = year.div_euclid(100);
    let before_year = ((1461 * year) >> 2) - century + (century >> 2);
    before_year + ((979 * month - 2919) >> 5) + i64::from(date.day()) - 719_469
}

/// Microseconds since midnight, and the nanoseconds that are left over.
#[inline(always)]
pub fn micros_of(time: Time) -> [i64; 2] {
    let seconds = i64::from(time.hour()) * 3600 + i64::from(time.minute()) * 60 + i64::from(time.second());
    let nanos = i64::from(time.subsec_nanosecond());
    [seconds * 1_000_000 + nanos / 1000, nanos % 1000]
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn each_day_is_counted_as_the_date_library_counts_it() {
        for day in DAYS {
            let found = date_of(day).unwrap();
            assert_eq!(found.duration_since(date(1970, 1, 1)).as_secs(), day * DAY_SECONDS);
            assert_eq!(days_of(found), day);
        }
    }

    #[test]
    fn the_range_is_years_1_to_9999() {
        assert_eq!(
            [DAYS.start(), DAYS.end()].map(|&day| date_of(day)),
            [Some(date(1, 1, 1)), Some(Date::MAX)]
        );
        assert_eq!([DAYS.start() - 1, DAYS.end() + 1].map(date_of), [None, None]);
        assert_eq!(moment_of::<1000>(-1), Some(date(1969, 12, 31).at(23, 59, 59, 999_000_000)));
        assert_eq!([-1, DAY_SECONDS * SECOND_NANOS].map(time_of), [None, None]);
    }
}

//! The Date subtype.

use std::cmp::Ordering;

use jiff::SignedDuration;
use jiff::civil::{self, DateTime, Time};

use crate::{Fault, Result};

const SECONDS_PER_DAY: i64 = 86_400;

/// A Date. Automation has only the first form; the others keep a column's value exact.
#[derive(Clone, Copy, Debug)]
pub enum Date {
    /// Days since 30 December 1899. The fraction is the time of day, whatever the sign.
    Serial(f64),
    /// A day.
    Day(civil::Date),
    /// A time of day. Its day is day 0.
    Clock(Time),
    /// A day and time.
    Stamp(DateTime),
    /// A wall-clock day and time, with its offset from UTC in minutes.
    Zoned(DateTime, i16),
}

impl Date {
    /// Day 0.
    pub const EPOCH: civil::Date = dtspump_plugin::cell::AUTOMATION_EPOCH;

    /// The date with this serial number, which must lie within the years 100 to 9999.
    pub fn from_serial(serial: f64) -> Result<Self> {
        if serial > -657_435.0 && serial < 2_958_466.0 {
            Ok(Self::Serial(serial))
        } else {
            Err(Fault::Overflow.because("a date must lie within the years 100 to 9999"))
        }
    }

    /// The number of days from day 0 to `day`.
    #[inline]
    pub fn day_number(day: civil::Date) -> i64 {
        day.duration_since(Self::EPOCH).as_secs() / SECONDS_PER_DAY
    }

    /// The number that arithmetic sees.
    pub fn serial(self) -> f64 {
        if let Self::Serial(serial) = self {
            return serial;
        }
        let civil = self.civil();
        let days = Self::day_number(civil.date()) as f64;
        let time = civil.time().duration_since(Time::MIN).as_secs_f64() / SECONDS_PER_DAY as f64;
        // A time just short of midnight must not round up into the neighbouring day.
        (days.abs() + time).min((days.abs() + 1.0).next_down()).copysign(days)
    }

    /// The date's day and time. A serial number is read to the nearest second.
    #[inline]
    pub fn civil(self) -> DateTime {
        match self {
            Self::Serial(serial) => {
                let days = serial as i64;
                let seconds = ((serial - days as f64).abs() * SECONDS_PER_DAY as f64 + 0.5) as i64;
                let since = SignedDuration::from_secs(days.saturating_mul(SECONDS_PER_DAY) + seconds);
                let last = civil::datetime(9999, 12, 31, 23, 59, 59, 0);
                DateTime::from(Self::EPOCH).checked_add(since).unwrap_or(last)
            }
            Self::Day(day) => day.into(),
            Self::Clock(time) => Self::EPOCH.to_datetime(time),
            Self::Stamp(civil) | Self::Zoned(civil, _) => civil,
        }
    }

    /// The date's day and time. If both dates have offsets, they are given at the offset of `other`.
    #[inline]
    pub fn civil_beside(self, other: Self) -> DateTime {
        match (self, other) {
            (Self::Zoned(civil, own), Self::Zoned(_, wanted)) => {
                civil.saturating_add(SignedDuration::from_mins((wanted - own).into()))
            }
            _ => self.civil(),
        }
    }

    /// Another day and time in the same form as this one, as far as that form can hold it.
    pub fn moved_to(self, civil: DateTime) -> Self {
        match self {
            Self::Zoned(_, offset) => Self::Zoned(civil, offset),
            Self::Day(_) | Self::Serial(_) if civil.time() == Time::MIN => Self::Day(civil.date()),
            Self::Clock(_) | Self::Serial(_) if civil.date() == Self::EPOCH => Self::Clock(civil.time()),
            _ => Self::Stamp(civil),
        }
    }

    /// The date plus a number of days, with no digit of an exact date lost.
    pub fn plus_days(self, days: f64) -> Result<Self> {
        let is_precise = match self {
            Self::Serial(_) => return Self::from_serial(self.serial() + days),
            Self::Zoned(..) => true,
            _ => self.civil().subsec_nanosecond() != 0,
        };
        if !is_precise && days != days as i32 as f64 {
            return Self::from_serial(self.serial() + days);
        }
        let shift = SignedDuration::from_millis((days * 86_400_000.0).round() as i64);
        match self.civil().checked_add(shift) {
            Ok(civil) if civil.year() >= 1 => Ok(self.moved_to(civil)),
            _ => Err(Fault::Overflow.because("a date must lie within the years 1 to 9999")),
        }
    }

    /// Orders two dates. Two dates with offsets compare as instants.
    pub fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Serial(_), _) | (_, Self::Serial(_)) => {
                self.serial().partial_cmp(&other.serial()).unwrap_or(Ordering::Equal)
            }
            _ => self.civil().cmp(&other.civil_beside(self)),
        }
    }
}

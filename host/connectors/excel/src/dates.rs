//! Dates and times as a workbook has them: days since an epoch, with the time as a fraction.

use dtspump_plugin::cell::AUTOMATION_EPOCH;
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

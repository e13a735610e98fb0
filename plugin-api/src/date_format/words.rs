//! The words that a date format reads and writes.

use super::pattern::Field;

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// What the tokens of a [`DateFormat`](super::DateFormat) stand for. The default is English.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DateWords {
    /// The names of the months for `MMMM`, from January on.
    pub months: [String; 12],
    /// The short names of the months for `MMM`.
    pub short_months: [String; 12],
    /// The names of the days for `dddd`, from Monday on.
    pub weekdays: [String; 7],
    /// The short names of the days for `ddd`.
    pub short_weekdays: [String; 7],
    /// The marks for `tt`: before noon, and from noon on.
    pub halves_of_day: [String; 2],
    /// A `yy` below this is in the 2000s, and any other in the 1900s. The default is 30.
    pub year_cutoff: u8,
}

impl Default for DateWords {
    fn default() -> Self {
        Self {
            months: MONTHS.map(String::from),
            short_months: MONTHS.map(shortened),
            weekdays: WEEKDAYS.map(String::from),
            short_weekdays: WEEKDAYS.map(shortened),
            halves_of_day: ["AM", "PM"].map(String::from),
            year_cutoff: 30,
        }
    }
}

impl DateWords {
    /// Sets the months' names, and takes the first three characters of each as its short name.
    pub fn with_months(self, months: [String; 12]) -> Self {
        Self { short_months: months.each_ref().map(|name| shortened(name)), months, ..self }
    }

    /// Sets the weekdays' names, and takes the first three characters of each as its short name.
    pub fn with_weekdays(self, weekdays: [String; 7]) -> Self {
        Self { short_weekdays: weekdays.each_ref().map(|name| shortened(name)), weekdays, ..self }
    }

    pub(super) fn names(&self, field: Field, short: bool) -> &[String] {
        match (field, short) {
            (Field::Month, false) => &self.months,
            (Field::Month, true) => &self.short_months,
            (Field::Weekday, false) => &self.weekdays,
            (Field::Weekday, true) => &self.short_weekdays,
            _ => &self.halves_of_day,
        }
    }
}

fn shortened(name: &str) -> String {
    name.chars().take(3).collect()
}

/// The index of the name that `text` starts with, and the text after it.
///
/// The longest name wins, since one may begin another, as Czech `červen` does `červenec`.
pub(super) fn read_name<'a>(text: &'a str, names: &[String]) -> Option<(usize, &'a str)> {
    let matches = names.iter().enumerate().filter_map(|(index, name)| Some((index, after(text, name)?)));
    matches.min_by_key(|(_, rest)| rest.len())
}

/// What follows `name`, if `text` starts with it in any letter case.
#[inline]
pub(super) fn after<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut rest = text.chars();
    let are_alike = |found: char, wanted: char| {
        if found.is_ascii() && wanted.is_ascii() {
            return found.eq_ignore_ascii_case(&wanted);
        }
        found.to_uppercase().eq(wanted.to_uppercase())
    };
    let starts_with = name.chars().all(|wanted| rest.next().is_some_and(|found| are_alike(found, wanted)));
    starts_with.then_some(rest.as_str())
}

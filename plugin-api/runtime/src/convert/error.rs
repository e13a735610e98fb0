//! Why a value did not convert.

use std::fmt;

use dtspump_plugin::DataType;

use crate::keys::{DATE_FORMAT, DECIMAL, FLAGS, NULL};

/// Why a value did not convert, and the way out. The caller adds the place and the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum ConvertError {
    Unsupported { from: DataType, to: DataType },
    Blank(DataType),
    NotANumber(DataType),
    DecimalComma,
    AmbiguousComma,
    DecimalPoint(char),
    Overflow(DataType),
    DigitsLost(DataType),
    NotABool,
    TooLong { length: u32, to: DataType },
    NumberTooLong(DataType),
    NotHex,
    NotAUuid,
    NotADate,
    NotATime,
    NoSuchDate,
    AmbiguousDate(char),
    ShortYear,
    DateFormatMismatch,
    TimeLost,
    DateLost,
    OffsetLost(DataType),
}

impl ConvertError {
    fn cause(self) -> String {
        match self {
            Self::Unsupported { from, to } => format!("a value of type {from} cannot be converted to {to}"),
            Self::Blank(to) => format!("blank text is no {to} value"),
            Self::NotANumber(to) => format!("it is not a number, which {to} needs"),
            Self::DecimalComma => "it has a comma".into(),
            Self::AmbiguousComma => "it reads two ways".into(),
            Self::DecimalPoint(mark) => format!("it has a decimal point, but {DECIMAL} is set to \"{mark}\""),
            Self::Overflow(to) => format!("it is outside the range of {to}"),
            Self::DigitsLost(to) => format!("{to} would lose some of its digits"),
            Self::NotABool => "it is not one of true, false, yes, no, 1 and 0".into(),
            Self::TooLong { length, to } => {
                let unit = if matches!(to, DataType::Binary { .. }) { "bytes" } else { "characters" };
                format!("it is {length} {unit} long, too long for {to}")
            }
            Self::NumberTooLong(to) => {
                format!("the number is too long for {to}, and cutting it would make it another")
            }
            Self::NotHex => "it is not hexadecimal, with two digits for each byte, which binary needs".into(),
            Self::NotAUuid => "it is not a UUID, which has 16 bytes or 32 hexadecimal digits".into(),
            Self::NotADate => "it is not a date like 2031-03-09 or 2031-03-09 02:30:00".into(),
            Self::NotATime => "it is not a time of day like 14:30, 14:30:05 or 2:30 PM".into(),
            Self::NoSuchDate => "there is no such date or time (years run from 1 to 9999)".into(),
            Self::AmbiguousDate(_) => "the day and the month could be either way round".into(),
            Self::ShortYear => "its year does not have four digits".into(),
            Self::DateFormatMismatch => {
                format!("it is not a real date in the layout that {DATE_FORMAT} gives")
            }
            Self::TimeLost => "a date would lose its time of day".into(),
            Self::DateLost => "a time would lose its date".into(),
            Self::OffsetLost(to) => format!("{to} would lose its offset from UTC"),
        }
    }

    /// The way out for the value of a column.
    fn way_out(self) -> Option<String> {
        let or_cut = |way, what| format!("{way}, or add `allow_{what}_truncation` to a transform's {FLAGS}");
        let (comma, point) = (DECIMAL.set_to("\",\""), DECIMAL.set_to("\".\""));
        Some(match self {
            Self::Blank(_) => "leave the field empty, without quotes, for NULL".into(),
            Self::NotANumber(_) => {
                format!("mend the value, make the column text, or set {NULL} if it means none")
            }
            Self::DecimalComma => format!("if that is the decimal mark, set {comma} on the source"),
            Self::AmbiguousComma => format!(
                "set {comma} on the source if the comma is the decimal mark, or {point} if it marks thousands"
            ),
            Self::Overflow(_) => "use a wider type".into(),
            Self::DigitsLost(_) => or_cut("use a type that holds them", "numeric"),
            Self::TooLong { .. } => or_cut("widen the column", "string"),
            Self::NumberTooLong(_) => "widen the column".into(),
            Self::NotADate => format!("set {DATE_FORMAT} on the source to its layout"),
            Self::AmbiguousDate(mark) => format!(
                "set {DATE_FORMAT} on the source, to \"dd{mark}MM{mark}yyyy\" or \"MM{mark}dd{mark}yyyy\""
            ),
            Self::ShortYear => format!("set {DATE_FORMAT} on the source, such as \"dd/MM/yy\""),
            Self::TimeLost | Self::DateLost => or_cut("use timestamp", "numeric"),
            Self::OffsetLost(_) => or_cut("use timestamptz", "numeric"),
            _ => return None,
        })
    }

    /// The cause with a way out for a variable, to which the keys of a source or a transform do not apply.
    pub(crate) fn for_variable(self) -> String {
        let cause = self.cause();
        match self {
            Self::DecimalComma | Self::AmbiguousComma => format!("{cause}; write it like 1234.5"),
            Self::AmbiguousDate(_) | Self::ShortYear => format!("{cause}; write it like 2031-03-09"),
            Self::Overflow(_)
            | Self::DigitsLost(_)
            | Self::TooLong { .. }
            | Self::NumberTooLong(_)
            | Self::TimeLost
            | Self::DateLost
            | Self::OffsetLost(_) => format!("{cause}; declare a type that holds it"),
            _ => cause,
        }
    }
}

impl fmt::Display for ConvertError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.cause())?;
        self.way_out().map_or(Ok(()), |way_out| write!(formatter, "; {way_out}"))
    }
}

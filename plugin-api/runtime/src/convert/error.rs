//! Why a value did not convert.

use dtspump_plugin::DataType;

const DROP_IT: &str = "or add `allow_numeric_truncation` to a transform's `flags`";

/// Why a value did not convert, and the way out. The caller adds the place and the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum ConvertError {
    #[error("a value of type {from} cannot be converted to {to}")]
    Unsupported { from: DataType, to: DataType },
    #[error("blank text is no {0} value; leave the field empty, without quotes, for NULL")]
    Blank(DataType),
    #[error(
        "it is not a number, which {0} needs; mend the value, make the column text, or set `null` if it means none"
    )]
    NotANumber(DataType),
    #[error("it has a comma; if that is the decimal mark, set `decimal = \",\"` on the source")]
    DecimalComma,
    #[error(
        "it reads two ways; set `decimal = \",\"` on the source if the comma is the decimal mark, or \
         `decimal = \".\"` if it marks thousands"
    )]
    AmbiguousComma,
    #[error("it has a decimal point, but `decimal` is set to \"{0}\"")]
    DecimalPoint(char),
    #[error("it is outside the range of {0}; use a wider type")]
    Overflow(DataType),
    #[error("{0} would lose some of its digits; use a type that holds them, {DROP_IT}")]
    DigitsLost(DataType),
    #[error("it is not one of true, false, yes, no, 1 and 0")]
    NotABool,
    #[error(
        "it is {length} {} long, too long for {to}; widen the column, or add `allow_string_truncation` to a \
         transform's `flags`",
        if matches!(to, DataType::Binary { .. }) { "bytes" } else { "characters" }
    )]
    TooLong { length: u32, to: DataType },
    #[error("the number is too long for {0}, and cutting it would make it another; widen the column")]
    NumberTooLong(DataType),
    #[error("it is not hexadecimal, with two digits for each byte, which binary needs")]
    NotHex,
    #[error("it is not a UUID, which has 16 bytes or 32 hexadecimal digits")]
    NotAUuid,
    #[error(
        "it is not a date like 2031-03-09 or 2031-03-09 02:30:00; set `date_format` on the source to its layout"
    )]
    NotADate,
    #[error("it is not a time of day like 14:30, 14:30:05 or 2:30 PM")]
    NotATime,
    #[error("there is no such date or time (years run from 1 to 9999)")]
    NoSuchDate,
    #[error(
        "the day and the month could be either way round; set `date_format` on the source, to \
         \"dd{0}MM{0}yyyy\" or \"MM{0}dd{0}yyyy\""
    )]
    AmbiguousDate(char),
    #[error("its year does not have four digits; set `date_format` on the source, such as \"dd/MM/yy\"")]
    ShortYear,
    #[error("it is not a real date in the layout that `date_format` gives")]
    DateFormatMismatch,
    #[error("a date would lose its time of day; use timestamp, {DROP_IT}")]
    TimeLost,
    #[error("a time would lose its date; use timestamp, {DROP_IT}")]
    DateLost,
    #[error("{0} would lose its offset from UTC; use timestamptz, {DROP_IT}")]
    OffsetLost(DataType),
}

impl ConvertError {
    /// The cause with a way out for a variable, to which the keys of a source or a transform do not apply.
    pub(crate) fn for_variable(self) -> String {
        let message = self.to_string();
        let cause = message.split_once("; ").map_or(&*message, |(cause, _)| cause);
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
            _ => cause.to_owned(),
        }
    }
}

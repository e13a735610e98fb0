//! How packages and messages spell column types.

use std::fmt;
use std::str::FromStr;

use crate::{Column, DataType};

/// The types that take no numbers in brackets.
const PLAIN: [(&str, DataType); 19] = [
    ("bool", DataType::Bool),
    ("int8", DataType::Int8),
    ("int16", DataType::Int16),
    ("int32", DataType::Int32),
    ("int64", DataType::Int64),
    ("uint8", DataType::UInt8),
    ("uint16", DataType::UInt16),
    ("uint32", DataType::UInt32),
    ("uint64", DataType::UInt64),
    ("float32", DataType::Float32),
    ("float64", DataType::Float64),
    ("money", DataType::Money),
    ("text", DataType::TEXT),
    ("binary", DataType::Binary { width: None }),
    ("date", DataType::Date),
    ("time", DataType::Time),
    ("timestamp", DataType::Timestamp),
    ("timestamptz", DataType::TimestampTz),
    ("uuid", DataType::Uuid),
];

/// Four bytes for each character, and a NUL, must fit the ABI's 32-bit sizes.
const MAX_WIDTH: u32 = 1_000_000_000;

/// Text that is no column type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseTypeError {
    /// The name is unknown.
    #[error(
        "`{0}` is not a type; use bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, \
         float64, decimal(p,s), money, text, text(n), binary, binary(n), date, time, timestamp, timestamptz or uuid"
    )]
    Unknown(String),
    /// A decimal's numbers are missing or out of range.
    #[error("`{0}` needs 1 to 38 digits and how many of them follow the point, as in decimal(10,2)")]
    Digits(String),
    /// A width is out of range.
    #[error("`{0}` needs a width from 1 to {MAX_WIDTH}, or no brackets for any length")]
    Width(String),
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            Self::Text { width: Some(width) } => write!(f, "text({width})"),
            Self::Binary { width: Some(width) } => write!(f, "binary({width})"),
            _ => f.write_str(PLAIN.iter().find(|(_, plain)| plain == self).ok_or(fmt::Error)?.0),
        }
    }
}

impl FromStr for DataType {
    type Err = ParseTypeError;

    /// Reads a type as a package spells it, in any letter case.
    fn from_str(text: &str) -> Result<Self, ParseTypeError> {
        let text = text.trim();
        let lower = text.to_ascii_lowercase();
        let (name, numbers) = match lower.strip_suffix(')').and_then(|open| open.split_once('(')) {
            Some((name, numbers)) => (name.trim_end(), Some(numbers)),
            None => (lower.as_str(), None),
        };
        let width = |number: &str| match number.trim().parse() {
            Ok(width @ 1..=MAX_WIDTH) => Ok(Some(width)),
            _ => Err(ParseTypeError::Width(text.into())),
        };
        match (name, numbers) {
            ("text", Some(number)) => Ok(Self::Text { width: width(number)? }),
            ("binary", Some(number)) => Ok(Self::Binary { width: width(number)? }),
            ("decimal", _) => {
                let numbers = numbers.unwrap_or_default();
                let (precision, scale) = numbers.split_once(',').unwrap_or((numbers, "0"));
                match (precision.trim().parse(), scale.trim().parse()) {
                    (Ok(precision @ 1..=38), Ok(scale)) if scale <= precision => {
                        Ok(Self::Decimal { precision, scale })
                    }
                    _ => Err(ParseTypeError::Digits(text.into())),
                }
            }
            _ => match PLAIN.iter().find(|(plain, _)| *plain == lower) {
                Some((_, data_type)) => Ok(*data_type),
                None => Err(ParseTypeError::Unknown(text.into())),
            },
        }
    }
}

/// A type and whether it may be NULL, spelt `int32` or `int32 not null`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColumnType {
    /// The type of the values.
    pub data_type: DataType,
    /// Whether the column may hold NULL.
    pub nullable: bool,
}

impl Column {
    /// The column without its name.
    pub fn column_type(&self) -> ColumnType {
        ColumnType { data_type: self.data_type, nullable: self.nullable }
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.data_type, if self.nullable { "" } else { " not null" })
    }
}

impl FromStr for ColumnType {
    type Err = ParseTypeError;

    fn from_str(text: &str) -> Result<Self, ParseTypeError> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let is_not_null = |pair: &[&str; 2]| pair.join(" ").eq_ignore_ascii_case("not null");
        match words.split_last_chunk().filter(|(_, last)| is_not_null(last)) {
            Some((name, _)) => Ok(Self { data_type: name.join(" ").parse()?, nullable: false }),
            None => Ok(Self { data_type: text.parse()?, nullable: true }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_reads_back() {
        let sized = ["decimal(38,38)", "text(5)", "binary(16)", "decimal(10,2) not null"];
        for name in PLAIN.iter().map(|(name, _)| *name).chain(sized) {
            assert_eq!(name.parse::<ColumnType>().unwrap().to_string(), name);
        }
    }

    #[test]
    fn case_and_spaces_do_not_matter() {
        let parsed: ColumnType = " DECIMAL ( 10 , 2 )  NOT  NULL ".parse().unwrap();
        assert_eq!(parsed.to_string(), "decimal(10,2) not null");
    }

    #[test]
    fn a_bad_type_says_what_is_wrong() {
        for name in ["decimal", "decimal(39,0)", "decimal(2,3)"] {
            assert_eq!(name.parse::<DataType>(), Err(ParseTypeError::Digits(name.into())));
        }
        assert_eq!("text(0)".parse::<DataType>(), Err(ParseTypeError::Width("text(0)".into())));
        assert_eq!("int32(4)".parse::<DataType>(), Err(ParseTypeError::Unknown("int32(4)".into())));
    }
}

//! Columns, their types, and the values that cells hold.

use std::fmt;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

/// The value of one cell. Text and bytes are borrowed from the row.
// A whole word for the tag keeps small payloads off odd offsets, where each move of a value would stall.
#[repr(u64)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// SQL's NULL.
    Null,
    /// A `bool`.
    Bool(bool),
    /// Any integer type but `uint64`.
    Int(i64),
    /// A `uint64`.
    UInt(u64),
    /// A `float32`.
    Float32(f32),
    /// A `float64`.
    Float64(f64),
    /// A `decimal`, or `money` with a scale of 4.
    Decimal(Decimal),
    /// Text.
    Text(&'a str),
    /// Bytes.
    Binary(&'a [u8]),
    /// A day from year 1 to 9999.
    Date(Date),
    /// A time of day, to the nanosecond.
    Time(Time),
    /// A wall-clock date and time, in no time zone.
    Timestamp(DateTime),
    /// A wall-clock date and time, and its distance from UTC in whole minutes.
    TimestampTz(DateTime, Offset),
    /// A UUID, with its bytes in the order in which they are printed.
    Uuid([u8; 16]),
}

/// An exact number of up to 38 digits: `units` divided by ten to the power of `scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decimal {
    /// The digits, as an integer.
    pub units: i128,
    /// How many of the digits come after the decimal point.
    pub scale: u8,
}

impl fmt::Display for Decimal {
    /// With a point, and with as many decimals as its scale.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (digits, scale) = (self.units.unsigned_abs().to_string(), usize::from(self.scale));
        let (whole, decimals) = digits.split_at(digits.len().saturating_sub(scale));
        let (sign, point) = (if self.units < 0 { "-" } else { "" }, if scale > 0 { "." } else { "" });
        write!(f, "{sign}{whole:0>1}{point}{decimals:0>scale$}")
    }
}

/// The type of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DataType {
    /// True or false.
    Bool,
    /// A signed 8-bit integer.
    Int8,
    /// A signed 16-bit integer.
    Int16,
    /// A signed 32-bit integer.
    Int32,
    /// A signed 64-bit integer.
    Int64,
    /// An unsigned 8-bit integer.
    UInt8,
    /// An unsigned 16-bit integer.
    UInt16,
    /// An unsigned 32-bit integer.
    UInt32,
    /// An unsigned 64-bit integer.
    UInt64,
    /// A 32-bit float.
    Float32,
    /// A 64-bit float.
    Float64,
    /// An exact number.
    Decimal {
        /// The number of digits, from 1 to 38.
        precision: u8,
        /// How many of them come after the decimal point.
        scale: u8,
    },
    /// A 64-bit count of ten-thousandths.
    Money,
    /// Unicode text.
    Text {
        /// The most characters that a value may have.
        width: Option<u32>,
    },
    /// Bytes.
    Binary {
        /// The most bytes that a value may have.
        width: Option<u32>,
    },
    /// A day.
    Date,
    /// A time of day.
    Time,
    /// A date and time in no time zone.
    Timestamp,
    /// A date and time with its distance from UTC.
    TimestampTz,
    /// A UUID.
    Uuid,
}

impl DataType {
    /// Text of any length.
    pub const TEXT: Self = Self::Text { width: None };
}

/// The name and type of a column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// The name, as the source or destination spells it.
    pub name: String,
    /// The type of its values.
    pub data_type: DataType,
    /// Whether the column may hold NULL.
    pub nullable: bool,
}

macro_rules! values_from {
    ($($variant:ident: $($type:ty)*;)*) => {$($(
        impl<'a> From<$type> for Value<'a> {
            #[inline]
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

values_from! {
    Bool: bool;
    Int: i8 i16 i32 i64 u8 u16 u32;
    UInt: u64;
    Float32: f32;
    Float64: f64;
    Decimal: Decimal;
    Text: &'a str;
    Binary: &'a [u8];
    Date: Date;
    Time: Time;
    Timestamp: DateTime;
}

impl<'a> From<&'a String> for Value<'a> {
    #[inline]
    fn from(text: &'a String) -> Self {
        Self::Text(text)
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

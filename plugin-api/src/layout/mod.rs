//! The plain bytes of each `DBTYPE`. Both `com` and `cell` are built on these, and `cell` exports them.

mod column;
mod read;
mod write;

pub use column::{NO_WIDTH, column_info, data_type, db_type};
pub use read::{decode_utf16, read, read_fixed, utf8};
pub use write::{write, write_fixed};

use crate::Value;
use crate::sys::*;

/// The most digits of a `DB_NUMERIC`.
pub const MAX_DIGITS: u8 = 38;
/// The least magnitude that has too many digits for a `DB_NUMERIC`.
pub(crate) const DECIMAL_LIMIT: u128 = 10_u128.pow(MAX_DIGITS as u32);
/// The largest scale of an Automation `DECIMAL`.
pub const MAX_AUTOMATION_SCALE: u8 = 28;
/// The digits of a `CY` that come after the point.
pub const MONEY_SCALE: u8 = 4;
/// Day 0 of an Automation `DATE`.
pub const AUTOMATION_EPOCH: jiff::civil::Date = jiff::civil::date(1899, 12, 30);

/// Bytes that are no value of their type, or a value that a type cannot hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CellError {
    /// The code names no type of value.
    #[error("the type code {0} is not one that holds a value")]
    UnknownType(DBTYPE),
    /// A value by reference points nowhere.
    #[error("the pointer to the value is null")]
    NullPointer,
    /// A variant holds an array, an object or an error code.
    #[error("an array, an object or an error code stands where one value is needed")]
    NotOneValue,
    /// `DBTYPE_STR` bytes are not UTF-8.
    #[error("the text is not valid UTF-8")]
    InvalidUtf8,
    /// `DBTYPE_WSTR` bytes are not UTF-16.
    #[error("the text is not valid UTF-16")]
    InvalidUtf16,
    /// No such day from year 1 to 9999, or no such time or offset.
    #[error("the date or time does not exist, or is outside the years 1 to 9999")]
    ImpossibleDate,
    /// A decimal has too many digits or too large a scale, or its sign is neither of the two.
    #[error("the decimal has more digits than its type allows, or no valid sign")]
    ImpossibleDecimal,
    /// The value is of another kind than the type. The converter turns one kind into another.
    #[error("the value is not of the cell's type")]
    WrongType,
    /// The type cannot hold the value exactly.
    #[error("the value does not fit the cell's type")]
    DoesNotFit,
    /// There are too few bytes for the value.
    #[error("the value takes {needed} bytes, which is more than the cell has")]
    TooShort {
        /// The bytes that the value takes, without a NUL.
        needed: usize,
    },
}

/// The size of a type that is a fixed number of plain bytes. Text, binary, `BSTR` and `VARIANT` are not.
#[inline]
pub const fn fixed_size(db_type: DBTYPE) -> Option<usize> {
    Some(match db_type {
        DBTYPE_I1 | DBTYPE_UI1 => 1,
        DBTYPE_I2 | DBTYPE_UI2 | DBTYPE_BOOL => 2,
        DBTYPE_I4 | DBTYPE_UI4 | DBTYPE_R4 => 4,
        DBTYPE_I8 | DBTYPE_UI8 | DBTYPE_R8 | DBTYPE_CY | DBTYPE_DATE => 8,
        DBTYPE_DECIMAL => size_of::<DECIMAL>(),
        DBTYPE_NUMERIC => size_of::<DB_NUMERIC>(),
        DBTYPE_GUID => size_of::<GUID>(),
        DBTYPE_DBDATE => size_of::<DBDATE>(),
        DBTYPE_DBTIME => size_of::<DBTIME>(),
        DBTYPE_DBTIME2 => size_of::<DBTIME2>(),
        DBTYPE_DBTIMESTAMP => size_of::<DBTIMESTAMP>(),
        DBTYPE_DBTIMESTAMPOFFSET => size_of::<DBTIMESTAMPOFFSET>(),
        _ => return None,
    })
}

/// The largest [`fixed_size`].
pub const MAX_FIXED_SIZE: usize = size_of::<DBTIMESTAMPOFFSET>();

/// The type that holds every value of this one's kind. NULL is `DBTYPE_NULL`.
#[inline]
pub(crate) const fn natural_type(value: &Value<'_>) -> DBTYPE {
    match value {
        Value::Null => DBTYPE_NULL,
        Value::Bool(_) => DBTYPE_BOOL,
        Value::Int(_) => DBTYPE_I8,
        Value::UInt(_) => DBTYPE_UI8,
        Value::Float32(_) => DBTYPE_R4,
        Value::Float64(_) => DBTYPE_R8,
        Value::Decimal(_) => DBTYPE_NUMERIC,
        Value::Text(_) => DBTYPE_STR,
        Value::Binary(_) => DBTYPE_BYTES,
        Value::Date(_) => DBTYPE_DBDATE,
        Value::Time(_) => DBTYPE_DBTIME2,
        Value::Timestamp(_) => DBTYPE_DBTIMESTAMP,
        Value::TimestampTz(..) => DBTYPE_DBTIMESTAMPOFFSET,
        Value::Uuid(_) => DBTYPE_GUID,
    }
}

/// A UUID as it is printed.
pub fn uuid_text(bytes: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

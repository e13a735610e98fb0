//! Between column types and `DBCOLUMNINFO`.

use super::{MAX_DIGITS, MONEY_SCALE, fixed_size};
use crate::sys::*;
use crate::{ColumnType, DataType};

/// The `ulColumnSize` of text or binary values of any length.
pub const NO_WIDTH: DBLENGTH = !0;

/// The type in which a column crosses the border. `utf16` asks for text as `DBTYPE_WSTR`.
pub const fn db_type(data_type: DataType, utf16: bool) -> DBTYPE {
    match data_type {
        DataType::Bool => DBTYPE_BOOL,
        DataType::Int8 => DBTYPE_I1,
        DataType::Int16 => DBTYPE_I2,
        DataType::Int32 => DBTYPE_I4,
        DataType::Int64 => DBTYPE_I8,
        DataType::UInt8 => DBTYPE_UI1,
        DataType::UInt16 => DBTYPE_UI2,
        DataType::UInt32 => DBTYPE_UI4,
        DataType::UInt64 => DBTYPE_UI8,
        DataType::Float32 => DBTYPE_R4,
        DataType::Float64 => DBTYPE_R8,
        DataType::Decimal { .. } => DBTYPE_NUMERIC,
        DataType::Money => DBTYPE_CY,
        DataType::Text { .. } if utf16 => DBTYPE_WSTR,
        DataType::Text { .. } => DBTYPE_STR,
        DataType::Binary { .. } => DBTYPE_BYTES,
        DataType::Date => DBTYPE_DBDATE,
        DataType::Time => DBTYPE_DBTIME2,
        DataType::Timestamp => DBTYPE_DBTIMESTAMP,
        DataType::TimestampTz => DBTYPE_DBTIMESTAMPOFFSET,
        DataType::Uuid => DBTYPE_GUID,
    }
}

/// How much of `ulColumnSize` one character, or one byte of a binary value, may take.
const fn size_per_character(db_type: DBTYPE) -> u32 {
    match db_type {
        DBTYPE_STR => 4,
        DBTYPE_WSTR | DBTYPE_BSTR => 2,
        _ => 1,
    }
}

/// The column type that a `wType` (with or without `DBTYPE_BYREF`), `ulColumnSize`, precision and scale
/// stand for, or `None` if there is none. A size of 0 is no width.
pub fn data_type(db_type: DBTYPE, size: DBLENGTH, precision: u8, scale: u8) -> Option<DataType> {
    let db_type = db_type & !DBTYPE_BYREF;
    let width = (size != NO_WIDTH && size != 0).then(|| size.div_ceil(size_per_character(db_type)));
    Some(match db_type {
        DBTYPE_BOOL => DataType::Bool,
        DBTYPE_I1 => DataType::Int8,
        DBTYPE_I2 => DataType::Int16,
        DBTYPE_I4 => DataType::Int32,
        DBTYPE_I8 => DataType::Int64,
        DBTYPE_UI1 => DataType::UInt8,
        DBTYPE_UI2 => DataType::UInt16,
        DBTYPE_UI4 => DataType::UInt32,
        DBTYPE_UI8 => DataType::UInt64,
        DBTYPE_R4 => DataType::Float32,
        DBTYPE_R8 => DataType::Float64,
        DBTYPE_NUMERIC | DBTYPE_DECIMAL if (1..=MAX_DIGITS).contains(&precision) && scale <= precision => {
            DataType::Decimal { precision, scale }
        }
        DBTYPE_CY => DataType::Money,
        DBTYPE_STR | DBTYPE_WSTR | DBTYPE_BSTR => DataType::Text { width },
        DBTYPE_BYTES => DataType::Binary { width },
        DBTYPE_DBDATE => DataType::Date,
        DBTYPE_DBTIME | DBTYPE_DBTIME2 => DataType::Time,
        DBTYPE_DATE | DBTYPE_DBTIMESTAMP => DataType::Timestamp,
        DBTYPE_DBTIMESTAMPOFFSET => DataType::TimestampTz,
        DBTYPE_GUID => DataType::Uuid,
        _ => return None,
    })
}

/// A column's type, size and flags. The name and the ordinal are left for the caller, as is
/// `DBCOLUMNFLAGS_WRITE`.
pub fn column_info(column: ColumnType, utf16: bool) -> DBCOLUMNINFO {
    let db_type = db_type(column.data_type, utf16);
    let (size, shape) = match column.data_type {
        DataType::Binary { width: None } => (NO_WIDTH, DBCOLUMNFLAGS_ISLONG),
        DataType::Text { width } | DataType::Binary { width } => {
            (width.map_or(NO_WIDTH, |width| width.saturating_mul(size_per_character(db_type))), 0)
        }
        _ => (fixed_size(db_type).unwrap_or_default() as DBLENGTH, DBCOLUMNFLAGS_ISFIXEDLENGTH),
    };
    let (precision, scale) = match column.data_type {
        DataType::Decimal { precision, scale } => (precision, scale),
        DataType::Money => (19, MONEY_SCALE),
        DataType::Int8 | DataType::UInt8 => (3, 0),
        DataType::Int16 | DataType::UInt16 => (5, 0),
        DataType::Int32 | DataType::UInt32 => (10, 0),
        DataType::Int64 => (19, 0),
        DataType::UInt64 => (20, 0),
        DataType::Float32 => (7, 0),
        DataType::Float64 => (15, 0),
        _ => (0, 0),
    };
    let nulls = if column.nullable { DBCOLUMNFLAGS_ISNULLABLE | DBCOLUMNFLAGS_MAYBENULL } else { 0 };
    DBCOLUMNINFO {
        dwFlags: shape | nulls,
        ulColumnSize: size,
        wType: db_type,
        bPrecision: precision,
        bScale: scale,
        ..DBCOLUMNINFO::default()
    }
}

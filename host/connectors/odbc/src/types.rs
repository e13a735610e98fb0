//! The types of a database's columns, and ours.

use dtspump_core::rows::{Content, Digits};
use dtspump_plugin::DataType;

use super::api::ResultColumn;
use super::api::codes::*;
use super::driver::Product;
use super::driver::Product::*;

/// What a column holds. A type that we do not have is text.
pub fn data_type(column: &ResultColumn, product: Product) -> DataType {
    let width = u32::try_from(column.size).ok().filter(|&size| size > 0);
    let is_text = matches!(column.sql_type, CHAR | VARCHAR | WCHAR | WVARCHAR);
    let by_sign = |signed, unsigned| if column.is_unsigned { unsigned } else { signed };
    match (product, column.sql_type, &*column.type_name) {
        _ if is_wide_number(column, product) => DataType::TEXT,
        (SqlServer, _, "money" | "smallmoney") => DataType::Money,
        (Postgres, _, "timestamptz") | (SqlServer, SS_TIMESTAMPOFFSET, _) => DataType::TimestampTz,
        (Oracle, _, name) if name.contains("with time zone") => DataType::TimestampTz,
        (Postgres, _, "oid" | "xid") => DataType::UInt32,
        // The driver would make a float of the first, and drop the zone of the second.
        (Postgres, _, "money" | "timetz") => DataType::TEXT,
        (Postgres, _, name) if is_text && !matches!(name, "varchar" | "bpchar" | "char") => DataType::TEXT,
        (MySql, _, "bit") if column.size > 1 => DataType::Binary { width: None },
        (_, BIT, _) => DataType::Bool,
        (_, TINYINT, _) => by_sign(DataType::Int8, DataType::UInt8),
        (_, SMALLINT, _) => by_sign(DataType::Int16, DataType::UInt16),
        (_, INTEGER, _) => by_sign(DataType::Int32, DataType::UInt32),
        (_, BIGINT, _) => by_sign(DataType::Int64, DataType::UInt64),
        (_, REAL, _) => DataType::Float32,
        (_, FLOAT | DOUBLE, _) => DataType::Float64,
        (_, NUMERIC | DECIMAL, _) => {
            DataType::Decimal { precision: column.size as u8, scale: column.digits as u8 }
        }
        _ if is_text => DataType::Text { width },
        (Postgres, BINARY | VARBINARY, _) | (_, LONGVARBINARY, _) | (SqlServer, SS_UDT, _) => {
            DataType::Binary { width: None }
        }
        (_, BINARY | VARBINARY, _) => DataType::Binary { width },
        (_, TYPE_DATE, _) => DataType::Date,
        (_, TYPE_TIME, _) | (SqlServer, SS_TIME2, _) => DataType::Time,
        (_, TYPE_TIMESTAMP, _) => DataType::Timestamp,
        (_, GUID, _) => DataType::Uuid,
        _ => DataType::TEXT,
    }
}

/// Whether a column holds exact numbers that no `decimal(p,s)` of ours covers.
pub fn is_wide_number(column: &ResultColumn, product: Product) -> bool {
    let is_ours = (1..=38).contains(&column.size) && (0..=column.size as i16).contains(&column.digits);
    match (product, column.sql_type) {
        // A NUMBER with no precision is described as a float, or as having 38 whole digits.
        (Oracle, FLOAT | DOUBLE) => !column.type_name.starts_with("binary_"),
        (Oracle, NUMERIC | DECIMAL) => !is_ours || (column.size, column.digits) == (38, 0),
        // This is how its driver describes a numeric with no precision.
        (Postgres, NUMERIC | DECIMAL) => !is_ours || (column.size, column.digits) == (28, 6),
        (_, NUMERIC | DECIMAL) => !is_ours,
        _ => false,
    }
}

/// What a column's text stands for.
pub fn content(column: &ResultColumn, product: Product) -> Content {
    match (product, &*column.type_name) {
        (MySql, _) if is_wide_number(column, product) => {
            Content::Number(Digits::declared(column.size as i32, column.digits.into()))
        }
        // The others do not tell a size that was declared from one that their driver makes up.
        _ if is_wide_number(column, product) => Content::Number(Digits::default()),
        (Postgres | MySql, "json" | "jsonb") => Content::Json,
        _ => Content::Plain,
    }
}

/// A type that the driver offers.
pub struct DriverType {
    pub name: String,
    pub sql_type: i16,
    pub takes_sizes: bool,
}

/// The first of the driver's types that holds `data_type`, else one for text.
pub fn choose(data_type: DataType, offered: &[DriverType]) -> String {
    use DataType::*;
    let (wanted, sizes): (&[i16], _) = match data_type {
        Bool => (&[BIT, SMALLINT], None),
        Int8 | UInt8 | Int16 => (&[SMALLINT, INTEGER], None),
        UInt16 | Int32 => (&[INTEGER], None),
        UInt32 | Int64 => (&[BIGINT], None),
        Float32 | Float64 => (&[DOUBLE, FLOAT], None),
        Decimal { precision, scale } => (&[DECIMAL, NUMERIC], Some(format!("({precision},{scale})"))),
        Text { width: Some(width) } => (&[WVARCHAR, VARCHAR], Some(format!("({width})"))),
        Binary { .. } => (&[LONGVARBINARY, VARBINARY], None),
        Date => (&[TYPE_DATE], None),
        Timestamp => (&[TYPE_TIMESTAMP], None),
        _ => (&[], None),
    };
    let find = |wanted: &[i16]| wanted.iter().find_map(|code| offered.iter().find(|it| it.sql_type == *code));
    match find(wanted) {
        Some(it) => format!("{}{}", it.name, sizes.filter(|_| it.takes_sizes).unwrap_or_default()),
        None => find(&[WLONGVARCHAR, LONGVARCHAR, WVARCHAR, VARCHAR]).map_or("CLOB", |it| &it.name).into(),
    }
}

//! The types of a database's columns, and ours.

use dtspump_core::rows::{Content, Digits};
use dtspump_plugin::DataType;

use super::api::ResultColumn;
use super::api::codes::*;
use super::dialect::Dialect;
use super::dialect::Dialect::*;
use super::driver::Driver;

/// What a column holds. A type that we do not have is text.
pub fn data_type(column: &ResultColumn, dialect: Dialect) -> DataType {
    let width = u32::try_from(column.size).ok().filter(|&size| size > 0);
    let by_sign = |signed, unsigned| if column.is_unsigned { unsigned } else { signed };
    match (dialect, column.sql_type, &*column.type_name) {
        _ if is_wide_number(column, dialect) => DataType::TEXT,
        (SqlServer, _, "money" | "smallmoney") => DataType::Money,
        (Postgres, _, "timestamptz") | (SqlServer, SS_TIMESTAMPOFFSET, _) => DataType::TimestampTz,
        (Oracle, _, name) if name.contains("with time zone") => DataType::TimestampTz,
        (Postgres, _, "oid" | "xid") => DataType::UInt32,
        // The driver would make a float of the first, and drop the zone of the second.
        (Postgres, _, "money" | "timetz") => DataType::TEXT,
        (Postgres, CHAR | VARCHAR | WCHAR | WVARCHAR, name)
            if !matches!(name, "varchar" | "bpchar" | "char") =>
        {
            DataType::TEXT
        }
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
        (_, CHAR | VARCHAR | WCHAR | WVARCHAR, _) => DataType::Text { width },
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

/// Whether it holds exact numbers that no `decimal(p,s)` of ours covers.
pub fn is_wide_number(column: &ResultColumn, dialect: Dialect) -> bool {
    let is_ours = (1..=38).contains(&column.size) && (0..=column.size as i16).contains(&column.digits);
    match (dialect, column.sql_type) {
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
pub fn content(column: &ResultColumn, dialect: Dialect) -> Content {
    match (dialect, &*column.type_name) {
        (MySql, _) if is_wide_number(column, dialect) => {
            Content::Number(Digits::declared(column.size as i32, column.digits.into()))
        }
        // The others do not tell a size that was declared from one that their driver makes up.
        _ if is_wide_number(column, dialect) => Content::Number(Digits::default()),
        (Postgres | MySql, "json" | "jsonb") => Content::Json,
        _ => Content::Plain,
    }
}

/// The precision and scale of a new column for numbers of any size. `None` where it needs no limit.
pub fn number_size(digits: Digits, dialect: Dialect) -> Option<(u8, u8)> {
    match dialect {
        Postgres => None,
        MySql => Some(digits.decimal(65)).map(|(precision, scale)| (precision, scale.min(30))),
        SqlServer | Oracle | Standard => Some(digits.decimal(38)),
    }
}

/// The digits of a second that a new column keeps.
pub fn second_digits(dialect: Dialect) -> i32 {
    match dialect {
        SqlServer => 7,
        Oracle => 9,
        MySql | Postgres | Standard => 6,
    }
}

/// A type that the driver offers.
pub struct Offered {
    pub name: String,
    pub sql_type: i16,
    pub takes_sizes: bool,
}

/// The type for a new column. `offered` is only for a database whose dialect is not known.
pub fn declare(data_type: DataType, dialect: Dialect, offered: &[Offered]) -> String {
    use DataType::*;
    let decimal = |precision, scale| declare(Decimal { precision, scale }, dialect, offered);
    let text = |width| declare(Text { width: Some(width) }, dialect, offered);
    let name = match (dialect, data_type) {
        (SqlServer, Money) => "money",
        (_, Money) => return decimal(19, 4),
        (MySql, UInt8) => "TINYINT UNSIGNED",
        (MySql, UInt16) => "SMALLINT UNSIGNED",
        (MySql, UInt32) => "INT UNSIGNED",
        (MySql, UInt64) => "BIGINT UNSIGNED",
        (_, UInt64) => return decimal(20, 0),
        (MySql | Oracle | Standard, Uuid) => return text(36),
        // Nothing else there keeps the offset, or the time alone.
        (MySql | Standard, TimestampTz) => return text(35),
        (Oracle, Time) => return text(18),
        (Standard, _) => return choose(data_type, offered),
        (Oracle, Decimal { precision, scale }) => return format!("NUMBER({precision},{scale})"),
        (_, Decimal { precision, scale }) => return format!("DECIMAL({precision},{scale})"),

        (SqlServer, Text { width: Some(width @ ..=4000) }) => return format!("nvarchar({width})"),
        (SqlServer, Text { .. }) => "nvarchar(max)",
        (SqlServer, Binary { width: Some(width @ ..=8000) }) => return format!("varbinary({width})"),
        (SqlServer, Binary { .. }) => "varbinary(max)",
        (SqlServer, Bool) => "bit",
        (SqlServer, UInt8) => "tinyint",
        (SqlServer, Time) => "time(7)",
        (SqlServer, Timestamp) => "datetime2(7)",
        (SqlServer, TimestampTz) => "datetimeoffset(7)",
        (SqlServer, Uuid) => "uniqueidentifier",

        (Oracle, Text { width: Some(width @ ..=1000) }) => return format!("VARCHAR2({width} CHAR)"),
        (Oracle, Text { .. }) => "NCLOB",
        (Oracle, Binary { width: Some(width @ ..=2000) }) => return format!("RAW({width})"),
        (Oracle, Binary { .. }) => "BLOB",
        (Oracle, Bool) => "NUMBER(1)",
        (Oracle, Int8 | UInt8 | Int16 | UInt16) => "NUMBER(5)",
        (Oracle, Int32 | UInt32) => "NUMBER(10)",
        (Oracle, Int64) => "NUMBER(19)",
        (Oracle, Float32) => "BINARY_FLOAT",
        (Oracle, Float64) => "BINARY_DOUBLE",
        (Oracle, Timestamp) => "TIMESTAMP(9)",
        (Oracle, TimestampTz) => "TIMESTAMP(9) WITH TIME ZONE",

        // All the VARCHARs of a row share 64 KiB.
        (MySql, Text { width: Some(width @ ..=255) }) => {
            return format!("VARCHAR({width}) CHARACTER SET utf8mb4");
        }
        (MySql, Text { .. }) => "LONGTEXT CHARACTER SET utf8mb4",
        (MySql, Binary { width: Some(width @ ..=1000) }) => return format!("VARBINARY({width})"),
        (MySql, Binary { .. }) => "LONGBLOB",
        (MySql, Int8) => "TINYINT",
        (MySql, Float32) => "FLOAT",
        (MySql, Time) => "TIME(6)",
        (MySql, Timestamp) => "DATETIME(6)",

        (Postgres, Text { width: Some(width @ ..=10_485_760) }) => return format!("varchar({width})"),
        (Postgres, Text { .. }) => "text",
        (Postgres, Binary { .. }) => "bytea",
        (Postgres, Time) => "time",
        (Postgres, Timestamp) => "timestamp",
        (Postgres, TimestampTz) => "timestamptz",
        (Postgres, Uuid) => "uuid",

        (_, Bool) => "BOOLEAN",
        (_, Int8 | UInt8 | Int16) => "SMALLINT",
        (_, UInt16 | Int32) => "INTEGER",
        (_, UInt32 | Int64) => "BIGINT",
        (_, Float32) => "REAL",
        (_, Float64) => "DOUBLE PRECISION",
        (_, Date) => "DATE",
    };
    name.into()
}

/// The type for a new column of a key, where the usual one cannot be indexed or takes `a` for `A`.
pub fn declare_key(data_type: DataType, driver: &Driver) -> Option<String> {
    let DataType::Text { width } = data_type else { return None };
    let width = width.unwrap_or(255);
    let collation = if driver.product.contains("MariaDB") { "nopad" } else { "0900" };
    match driver.dialect {
        MySql => Some(format!("VARCHAR({width}) CHARACTER SET utf8mb4 COLLATE utf8mb4_{collation}_bin")),
        SqlServer => Some(format!("nvarchar({width}) COLLATE Latin1_General_100_BIN2")),
        Oracle => Some(format!("VARCHAR2({width} CHAR)")),
        Postgres | Standard => None,
    }
}

/// The first of the driver's types that holds `data_type`, else one for text.
fn choose(data_type: DataType, offered: &[Offered]) -> String {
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

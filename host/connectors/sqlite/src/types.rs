//! What a SQLite column's declared type means.
//!
//! SQLite enforces no types. It only has an affinity for each column, by which it may turn text into a
//! number and a long number into a float. So the pump does the enforcing.

use dtspump_core::rows::{ColumnSchema, Content};
use dtspump_plugin::DataType;

/// The digits that come back unchanged from a float.
pub const FLOAT_DIGITS: u8 = 15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Affinity {
    /// INTEGER or NUMERIC: what reads as a number is stored as one.
    Numeric,
    Real,
    Text,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Typed(DataType),
    /// `NUMERIC` or `DECIMAL` with no size: an integer or a float.
    Number,
    /// Any value.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeclaredType {
    pub meaning: Meaning,
    pub affinity: Affinity,
}

impl DeclaredType {
    pub fn parse(declaration: &str) -> Self {
        let declaration = declaration.to_ascii_uppercase();
        let has = |parts: &[&str]| parts.iter().any(|part| declaration.contains(part));
        let (name, sizes) = declaration.split_once('(').unwrap_or((&declaration, ""));
        let mut sizes = sizes.split([',', ')']).map(|size| size.trim().parse::<u32>().ok());
        let (size, scale) =
            (sizes.next().flatten().filter(|&size| size > 0), sizes.next().flatten().unwrap_or(0));

        let affinity = match () {
            () if has(&["INT"]) => Affinity::Numeric,
            () if has(&["CHAR", "CLOB", "TEXT"]) => Affinity::Text,
            () if has(&["BLOB"]) || declaration.is_empty() => Affinity::None,
            () if has(&["REAL", "FLOA", "DOUB"]) => Affinity::Real,
            () => Affinity::Numeric,
        };
        let data_type = match name.trim() {
            "DECIMAL" | "NUMERIC" | "NUMBER" | "DEC" | "DECIMAL_TEXT" => match size {
                Some(size @ ..=38) if scale <= size => {
                    DataType::Decimal { precision: size as u8, scale: scale as u8 }
                }
                _ => return Self { meaning: Meaning::Number, affinity },
            },
            "MONEY" | "SMALLMONEY" | "MONEY_TEXT" => DataType::Money,
            "BOOL" | "BOOLEAN" | "BIT" => DataType::Bool,
            "DATE" => DataType::Date,
            "TIME" => DataType::Time,
            "DATETIME" | "DATETIME2" | "SMALLDATETIME" | "TIMESTAMP" | "TIMESTAMP WITHOUT TIME ZONE" => {
                DataType::Timestamp
            }
            "DATETIMEOFFSET" | "TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE" => DataType::TimestampTz,
            "UUID" | "GUID" | "UNIQUEIDENTIFIER" => DataType::Uuid,
            "BLOB" | "BINARY" | "VARBINARY" | "BYTEA" | "IMAGE" => DataType::Binary { width: size },
            // These have INT in them by chance.
            "POINT" | "INTERVAL" => return Self { meaning: Meaning::Any, affinity },
            _ if has(&["INT"]) => DataType::Int64,
            _ if affinity == Affinity::Text => DataType::Text { width: size },
            _ if affinity == Affinity::Real => DataType::Float64,
            _ => return Self { meaning: Meaning::Any, affinity },
        };
        Self { meaning: Meaning::Typed(data_type), affinity }
    }
}

/// The declaration for a new column. With `TEXT` in it, SQLite keeps all the digits of a long number.
pub fn declare(column: &ColumnSchema) -> String {
    use DataType::*;
    match column.column.data_type {
        _ if column.untyped => String::new(),
        Text { .. } if matches!(column.content(), Content::Number(_)) => "NUMERIC".into(),
        Bool => "BOOLEAN".into(),
        Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 => "INTEGER".into(),
        UInt64 => "DECIMAL_TEXT(20,0)".into(),
        // SQLite stores a whole float in such a column as an integer.
        Float64 if column.has_bare_wholes => "NUMERIC".into(),
        Float32 | Float64 => "REAL".into(),
        Decimal { precision, scale } if precision <= FLOAT_DIGITS => format!("DECIMAL({precision},{scale})"),
        Decimal { precision, scale } => format!("DECIMAL_TEXT({precision},{scale})"),
        Money => "MONEY_TEXT".into(),
        Text { width: None } => "TEXT".into(),
        Text { width: Some(width) } => format!("VARCHAR({width})"),
        Binary { width: None } => "BLOB".into(),
        Binary { width: Some(width) } => format!("BLOB({width})"),
        Date => "DATE".into(),
        Time => "TIME".into(),
        Timestamp => "TIMESTAMP".into(),
        TimestampTz => "TIMESTAMPTZ".into(),
        Uuid => "UUID".into(),
    }
}

//! PostgreSQL's types, and the pump's type for each.

use dtspump_core::rows::{ColumnSchema, Content};
use dtspump_plugin::DataType;

/// The digits that PostgreSQL keeps of a second.
const SECOND_DIGITS: u8 = 6;

/// The digits of a second that a column with this modifier keeps.
pub(crate) fn second_digits(modifier: i32) -> u8 {
    u8::try_from(modifier).unwrap_or(SECOND_DIGITS)
}

/// Whether a type is the very one that [`ScalarType::for_new`] declares for its values.
pub fn is_usual(id: i64, modifier: i32) -> bool {
    match (id, ScalarType::of(id, modifier, 0)) {
        (16 | 17 | 20 | 21 | 23 | 25 | 700 | 701 | 1082 | 1083 | 1114 | 1184 | 2950, _) => modifier == -1,
        (1043, ScalarType::Text { width: Some(_) }) | (_, ScalarType::Numeric { .. }) => true,
        _ => false,
    }
}

/// The type for a new column that brings none of PostgreSQL's own.
pub fn declare(column: &ColumnSchema) -> String {
    declare_content(column.column.data_type, column.content())
}

fn declare_content(data_type: DataType, content: &Content) -> String {
    match content {
        Content::Plain | Content::JsonMember(_) => ScalarType::for_new(data_type).1,
        Content::Number(digits) if digits.are_declared => {
            format!("numeric({},{})", digits.whole + digits.scale, digits.scale)
        }
        Content::Number(_) => "numeric".into(),
        // The rows of an array must be of one length, and lists need not be.
        Content::List(item) | Content::Array(item, _) if !item.content.is_nested() => {
            declare_content(item.data_type, &item.content) + "[]"
        }
        // `jsonb` would sort an object's keys, and drop one that comes twice.
        _ => "json".into(),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScalarType {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    Numeric {
        precision: u8,
        scale: u8,
    },
    /// A `numeric` with no limit, or with one that a decimal cannot have. It travels as text.
    LongNumeric {
        /// The column's precision and scale.
        size: Option<(i16, i16)>,
    },
    Money {
        scale: u8,
    },
    Text {
        width: Option<u32>,
    },
    Jsonb,
    Bytea,
    Date,
    Time {
        digits: u8,
    },
    Timestamp {
        digits: u8,
    },
    TimestampTz {
        digits: u8,
    },
    Uuid,
    /// Any other type. It travels as text, which the server writes and reads.
    Other,
}

impl ScalarType {
    /// The type that has this id in `pg_type`, with a column's `atttypmod`.
    pub fn of(id: i64, modifier: i32, money_scale: u8) -> Self {
        let size = modifier.checked_sub(4).and_then(|size| u32::try_from(size).ok());
        let digits = second_digits(modifier);
        match id {
            16 => Self::Bool,
            17 => Self::Bytea,
            19 => Self::Text { width: Some(63) },
            20 => Self::Int8,
            21 => Self::Int2,
            23 => Self::Int4,
            // `text` and `json`; `char` and `varchar`.
            25 | 114 => Self::Text { width: None },
            1042 | 1043 => Self::Text { width: size },
            700 => Self::Float4,
            701 => Self::Float8,
            790 => Self::Money { scale: money_scale },
            1082 => Self::Date,
            1083 => Self::Time { digits },
            1114 => Self::Timestamp { digits },
            1184 => Self::TimestampTz { digits },
            // The scale is an 11-bit signed number.
            1700 => match size.map(|size| ((size >> 16) as i16, (size as i16) << 5 >> 5)) {
                Some((precision @ ..=38, scale @ 0..)) if scale <= precision => {
                    Self::Numeric { precision: precision as u8, scale: scale as u8 }
                }
                size => Self::LongNumeric { size },
            },
            2950 => Self::Uuid,
            3802 => Self::Jsonb,
            _ => Self::Other,
        }
    }

    /// The kind and the declaration of a new column.
    pub fn for_new(data_type: DataType) -> (Self, String) {
        const MOST_VARCHAR: u32 = 10_485_760;
        let digits = SECOND_DIGITS;
        let numeric =
            |precision, scale| (Self::Numeric { precision, scale }, format!("numeric({precision},{scale})"));
        let (kind, name) = match data_type {
            DataType::Bool => (Self::Bool, "boolean"),
            DataType::Int8 | DataType::UInt8 | DataType::Int16 => (Self::Int2, "smallint"),
            DataType::UInt16 | DataType::Int32 => (Self::Int4, "integer"),
            DataType::UInt32 | DataType::Int64 => (Self::Int8, "bigint"),
            DataType::UInt64 => return numeric(20, 0),
            DataType::Float32 => (Self::Float4, "real"),
            DataType::Float64 => (Self::Float8, "double precision"),
            DataType::Decimal { precision, scale } => return numeric(precision, scale),
            DataType::Money => return numeric(19, 4),
            DataType::Text { width: width @ Some(count @ 1..=MOST_VARCHAR) } => {
                return (Self::Text { width }, format!("varchar({count})"));
            }
            DataType::Text { .. } => (Self::Text { width: None }, "text"),
            DataType::Binary { .. } => (Self::Bytea, "bytea"),
            DataType::Date => (Self::Date, "date"),
            DataType::Time => (Self::Time { digits }, "time"),
            DataType::Timestamp => (Self::Timestamp { digits }, "timestamp"),
            DataType::TimestampTz => (Self::TimestampTz { digits }, "timestamptz"),
            DataType::Uuid => (Self::Uuid, "uuid"),
        };
        (kind, name.to_owned())
    }

    #[inline]
    pub fn data_type(self) -> DataType {
        match self {
            Self::Bool => DataType::Bool,
            Self::Int2 => DataType::Int16,
            Self::Int4 => DataType::Int32,
            Self::Int8 => DataType::Int64,
            Self::Float4 => DataType::Float32,
            Self::Float8 => DataType::Float64,
            Self::Numeric { precision, scale } => DataType::Decimal { precision, scale },
            Self::Money { scale } => DataType::Decimal { precision: 19, scale },
            Self::Text { width } => DataType::Text { width },
            Self::LongNumeric { .. } | Self::Jsonb | Self::Other => DataType::TEXT,
            Self::Bytea => DataType::Binary { width: None },
            Self::Date => DataType::Date,
            Self::Time { .. } => DataType::Time,
            Self::Timestamp { .. } => DataType::Timestamp,
            Self::TimestampTz { .. } => DataType::TimestampTz,
            Self::Uuid => DataType::Uuid,
        }
    }

    pub fn is_sent_in_binary(self) -> bool {
        !matches!(self, Self::LongNumeric { .. } | Self::Other)
    }

    pub fn is_read_in_binary(self) -> bool {
        self.is_sent_in_binary() && !matches!(self, Self::Numeric { .. } | Self::Text { .. } | Self::Jsonb)
    }
}

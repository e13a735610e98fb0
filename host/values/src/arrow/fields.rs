//! The Arrow field for each kind of column, and the kind of column that each field makes.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::new_empty_array;
use arrow_schema::{DataType as ArrowType, Field, TimeUnit};
use dtspump_package::content::{Content, Digits, Item};
use dtspump_plugin::{Column, DataType};

use super::ArrayReader;

/// The most digits of Arrow's widest decimal.
const MOST_DIGITS: u8 = 76;

const EXTENSION_KEY: &str = "ARROW:extension:name";

/// What a field's fixed-size binary values, or its strings, stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extension {
    Uuid,
    Json,
    /// Parquet's old timestamp: nanoseconds of the day, then the Julian day.
    Int96,
    /// Parquet's interval: months, days and milliseconds.
    Interval,
}

impl Extension {
    fn name(self) -> &'static str {
        match self {
            Self::Uuid => "arrow.uuid",
            Self::Json => "arrow.json",
            Self::Int96 => "dtspump.int96",
            Self::Interval => "dtspump.interval",
        }
    }

    pub fn of(field: &Field) -> Option<Self> {
        let name = field.metadata().get(EXTENSION_KEY)?;
        [Self::Uuid, Self::Json, Self::Int96, Self::Interval].into_iter().find(|it| it.name() == name)
    }

    pub fn mark(self, field: Field) -> Field {
        field.with_metadata(HashMap::from([(EXTENSION_KEY.to_owned(), self.name().to_owned())]))
    }
}

/// The unit of an array of times or timestamps. In 64 bits, neither unit holds every timestamp.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolution {
    Micros,
    Nanos,
}

impl Resolution {
    /// The resolution of a field of times or timestamps.
    pub fn of_field(field: &Field) -> Option<Self> {
        let (ArrowType::Timestamp(unit, _) | ArrowType::Time64(unit)) = field.data_type() else {
            return None;
        };
        Some(if *unit == TimeUnit::Nanosecond { Self::Nanos } else { Self::Micros })
    }

    pub(super) fn of(item: &Item) -> Self {
        if item.has_nanos { Self::Nanos } else { Self::Micros }
    }
}

/// The field whose arrays hold a column. `content` says what its text stands for.
pub fn field_for(column: &Column, content: &Content, resolution: Resolution) -> Field {
    let unit = if resolution == Resolution::Nanos { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
    let data_type = match column.data_type {
        DataType::Bool => ArrowType::Boolean,
        DataType::Int8 => ArrowType::Int8,
        DataType::Int16 => ArrowType::Int16,
        DataType::Int32 => ArrowType::Int32,
        DataType::Int64 => ArrowType::Int64,
        DataType::UInt8 => ArrowType::UInt8,
        DataType::UInt16 => ArrowType::UInt16,
        DataType::UInt32 => ArrowType::UInt32,
        DataType::UInt64 => ArrowType::UInt64,
        DataType::Float32 => ArrowType::Float32,
        DataType::Float64 => ArrowType::Float64,
        DataType::Decimal { precision: precision @ ..=18, scale } => {
            ArrowType::Decimal64(precision, scale as i8)
        }
        DataType::Decimal { precision, scale } => ArrowType::Decimal128(precision, scale as i8),
        DataType::Money => ArrowType::Decimal128(19, 4),
        DataType::Text { .. } => ArrowType::Utf8,
        DataType::Binary { .. } => ArrowType::Binary,
        DataType::Date => ArrowType::Date32,
        DataType::Time => ArrowType::Time64(unit),
        DataType::Timestamp => ArrowType::Timestamp(unit, None),
        DataType::TimestampTz => ArrowType::Timestamp(unit, Some("UTC".into())),
        DataType::Uuid => ArrowType::FixedSizeBinary(16),
    };
    let field = Field::new(&column.name, data_type, column.nullable);
    match column.data_type {
        DataType::Uuid => Extension::Uuid.mark(field),
        DataType::Text { .. } => with_content_type(field, content),
        _ => field,
    }
}

/// What the text that is read from a field's arrays stands for.
pub fn content_of(field: &Field) -> Content {
    match field.data_type() {
        ArrowType::Utf8 if Extension::of(field) == Some(Extension::Json) => Content::Json,
        ArrowType::Decimal256(precision, scale) => {
            Content::Number(Digits::declared((*precision).into(), (*scale).into()))
        }
        ArrowType::List(item) => Content::List(Box::new(item_of(item))),
        ArrowType::Map(entry, _) => match entry.data_type() {
            ArrowType::Struct(parts) if parts.len() == 2 => {
                Content::Map(Box::new([item_of(&parts[0]), item_of(&parts[1])]))
            }
            _ => Content::Json,
        },
        // Parquet has no struct without members.
        ArrowType::Struct(members) if members.is_empty() => Content::Json,
        ArrowType::Struct(members) => {
            Content::Struct(members.iter().map(|member| (member.name().clone(), item_of(member))).collect())
        }
        _ => Content::Plain,
    }
}

/// The type of the values that are read from a field inside a list, a map or a struct.
pub(super) fn item_of(field: &Field) -> Item {
    let column = ArrayReader::flat(field, &new_empty_array(field.data_type()));
    let data_type = column.map_or(DataType::TEXT, |column| column.data_type);
    let has_nanos = Resolution::of_field(field) == Some(Resolution::Nanos);
    Item { data_type, content: content_of(field), has_nanos }
}

/// Gives a text field the Arrow type that holds `content`.
fn with_content_type(field: Field, content: &Content) -> Field {
    let list_of = |item: Field| ArrowType::List(Arc::new(item));
    let data_type = match content {
        Content::Plain | Content::JsonMember(_) => return field,
        Content::Json => return Extension::Json.mark(field),
        Content::Number(digits) => match digits.decimal(MOST_DIGITS) {
            (precision @ ..=38, scale) => ArrowType::Decimal128(precision, scale as i8),
            (precision, scale) => ArrowType::Decimal256(precision, scale as i8),
        },
        Content::List(item) => list_of(field_of("element", item)),
        Content::Array(item, dimensions) => (1..*dimensions)
            .fold(list_of(field_of("element", item)), |inner, _| list_of(Field::new("element", inner, true))),
        Content::Map(parts) => {
            let parts = vec![field_of("key", &parts[0]).with_nullable(false), field_of("value", &parts[1])];
            ArrowType::Map(Arc::new(Field::new_struct("key_value", parts, false)), false)
        }
        Content::Struct(members) => {
            ArrowType::Struct(members.iter().map(|(name, item)| field_of(name, item)).collect())
        }
    };
    field.with_data_type(data_type)
}

fn field_of(name: &str, item: &Item) -> Field {
    let column = Column { name: name.into(), data_type: item.data_type, nullable: true };
    with_wide_decimal(field_for(&column, &item.content, Resolution::of(item)))
}

/// Makes a field of 64-bit decimals one of 128 bits, since few programs take the narrow ones yet.
pub fn with_wide_decimal(field: Field) -> Field {
    match *field.data_type() {
        ArrowType::Decimal64(precision, scale) => {
            field.with_data_type(ArrowType::Decimal128(precision, scale))
        }
        _ => field,
    }
}

//! Between Arrow's fields and what is known of a text column: long numbers, JSON, lists, maps and structs.

use std::sync::Arc;

use arrow_array::new_empty_array;
use arrow_schema::{DataType as ArrowType, Field, TimeUnit};
use dtspump_plugin::DataType;

use super::column::Column;
use super::{Extension, Resolution, field_for};
use crate::rows::{Content, Digits, EndColumn, Item};

/// The most digits of Arrow's widest decimal.
const MOST_DIGITS: u8 = 76;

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

pub fn item_of(field: &Field) -> Item {
    let column = Column::new(field, &new_empty_array(field.data_type()));
    Item {
        data_type: column.map_or(DataType::TEXT, |column| column.data_type),
        content: content_of(field),
        has_nanos: matches!(
            field.data_type(),
            ArrowType::Timestamp(TimeUnit::Nanosecond, _) | ArrowType::Time64(TimeUnit::Nanosecond)
        ),
    }
}

/// `field`, which is one for text, with the type that holds `content`.
pub fn holding(content: &Content, field: Field) -> Field {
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
    let column = EndColumn::new(name, item.data_type).with_content(item.content.clone());
    with_wide_decimal(field_for(&column, if item.has_nanos { Resolution::Nanos } else { Resolution::Micros }))
}

/// Few programs take the narrow decimals yet.
pub fn with_wide_decimal(field: Field) -> Field {
    match *field.data_type() {
        ArrowType::Decimal64(precision, scale) => {
            field.with_data_type(ArrowType::Decimal128(precision, scale))
        }
        _ => field,
    }
}

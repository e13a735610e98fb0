//! Values that hold others. JSON is the form in which they pass from one kind of source to another destination.

mod array;
mod json;
pub mod scan;

pub use array::{Array, Element, quoted};
use dtspump_plugin::{DataType, Value};
pub use json::Json;

use dtspump_runtime::convert::{Rules, Spelling, convert, is_number, write_text};

use super::database::storer::unfit;
use crate::report::RowError;
use crate::rows::{Content, Feed, Item, decimal_of};

/// The error for a value that the destination's kind of number, JSON or list cannot hold.
pub fn misfit(feed: &Feed, value: Value<'_>, cause: &str) -> RowError {
    unfit(feed, value, &format!("{cause}; give the column the type text, which holds every value"))
}

/// Writes the JSON, on one line, for the text of a column or an item.
pub fn write_json(text: &str, content: &Content, out: &mut Vec<u8>) -> Result<(), String> {
    match content {
        Content::Plain | Content::JsonMember(_) => write_value(Value::Text(text), out),
        // JSON has no NaN or infinity. As strings they still convert back.
        Content::Number(_) if matches!(text, "NaN" | "Infinity" | "-Infinity") => {
            write_value(Value::Text(text), out);
        }
        Content::Number(_) => match Json::parse(text) {
            Ok(number) if number.is_number() => number.write(out),
            // Oracle writes `.5`.
            _ => {
                write_value(decimal_of(text).ok_or("it is not a number, as the rest of its column is")?, out)
            }
        },
        Content::Json | Content::List(_) | Content::Map(_) | Content::Struct(_) => {
            Json::parse(text)?.write(out)
        }
        Content::Array(item, _) => {
            let array = Array::parse(text)?;
            if !array.starts_at_one() {
                return Err("the array does not count from 1, and a list has no place for its bounds".into());
            }
            write_elements(&array.elements, item, out)?;
        }
    }
    Ok(())
}

fn write_elements(elements: &[Element], item: &Item, out: &mut Vec<u8>) -> Result<(), String> {
    let mut scratch = Vec::new();
    out.push(b'[');
    for (index, element) in elements.iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        match element {
            Element::Null => write_value(Value::Null, out),
            Element::Row(inner) => write_elements(inner, item, out)?,
            Element::Text(text) if matches!(item.data_type, DataType::Text { .. }) => {
                write_json(text, &item.content, out)?;
            }
            Element::Text(text) => {
                // A value outside its type, such as the date `infinity`, stays text.
                let text = Value::Text(text);
                write_value(
                    convert(text, item.data_type, &Rules::default(), &mut scratch).unwrap_or(text),
                    out,
                );
            }
        }
    }
    out.push(b']');
    Ok(())
}

/// Writes one value as JSON. Dates, bytes and floats that are not finite are strings.
pub fn write_value(value: Value<'_>, out: &mut Vec<u8>) {
    let is_bare = match value {
        Value::Null => return out.extend_from_slice(b"null"),
        Value::Text(text) => return serde_json::to_writer(out, text).expect("a Vec takes any bytes"),
        Value::Bool(_) => true,
        Value::Float32(number) => number.is_finite(),
        Value::Float64(number) => number.is_finite(),
        _ => is_number(value),
    };
    let quote = (!is_bare).then_some(b'"');
    out.extend(quote);
    write_text(value, &Spelling::default(), out);
    out.extend(quote);
}

//! Lists, maps, structs and long numbers. They pass from a source to another kind of destination as JSON.

mod json;
mod postgres_array;
pub mod scan;

use dtspump_package::content::{Content, Item, decimal_of};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, Spelling, convert, is_number, write_text};
pub use json::Json;
pub use postgres_array::{ArrayElement, PostgresArray, quoted};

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
            let array = PostgresArray::parse(text)?;
            if !array.starts_at_one() {
                return Err("the array does not count from 1, and a list has no place for its bounds".into());
            }
            write_elements(&array.elements, item, out)?;
        }
    }
    Ok(())
}

fn write_elements(elements: &[ArrayElement], item: &Item, out: &mut Vec<u8>) -> Result<(), String> {
    let mut scratch = Vec::new();
    out.push(b'[');
    for (index, element) in elements.iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        match element {
            ArrayElement::Null => write_value(Value::Null, out),
            ArrayElement::Row(inner) => write_elements(inner, item, out)?,
            ArrayElement::Text(text) if matches!(item.data_type, DataType::Text { .. }) => {
                write_json(text, &item.content, out)?;
            }
            ArrayElement::Text(text) => {
                // A value outside its type, such as the date `infinity`, stays text.
                let converted = convert(Value::Text(text), item.data_type, &Rules::default(), &mut scratch);
                write_value(converted.unwrap_or(Value::Text(text)), out);
            }
        }
    }
    out.push(b']');
    Ok(())
}

/// Writes one value as JSON. Dates, bytes and floats that are not finite are strings.
pub fn write_value(value: Value<'_>, out: &mut Vec<u8>) {
    let quote = match value {
        Value::Null => return out.extend_from_slice(b"null"),
        Value::Text(text) => return serde_json::to_writer(out, text).expect("a Vec takes any bytes"),
        _ => (!is_bare(value)).then_some(b'"'),
    };
    out.extend(quote);
    write_text(value, &Spelling::default(), out);
    out.extend(quote);
}

/// Whether JSON writes a value with no quotes. It has no NaN or infinity; as strings they still convert back.
#[inline]
pub fn is_bare(value: Value<'_>) -> bool {
    match value {
        Value::Bool(_) => true,
        Value::Float32(number) => number.is_finite(),
        Value::Float64(number) => number.is_finite(),
        _ => is_number(value),
    }
}

/// How many places after the point a number's last digit other than 0 stands.
pub fn last_place(number: &str) -> i64 {
    let (digits, exponent) = number.trim().split_once(['e', 'E']).unwrap_or((number.trim(), ""));
    let point = digits.find('.').unwrap_or(digits.len()) as i64;
    let Some(last) = digits.rfind(|digit| matches!(digit, '1'..='9')) else { return i64::MIN };
    (last as i64 - point + i64::from((last as i64) < point)).saturating_sub(exponent.parse().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_place_of_a_number() {
        let places = ["1.250", "-7", "1200", "1200.0", "15e-3", "1.5E2", "100e-2"].map(super::last_place);
        assert_eq!(places, [2, 0, -2, -2, 3, -1, 0]);
    }
}

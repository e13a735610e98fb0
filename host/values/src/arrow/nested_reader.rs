//! Reads lists, maps and structs as JSON text.

use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, StringArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType as ArrowType, Field};
use dtspump_package::content::Content;
use dtspump_plugin::Value;

use super::ArrayReader;
use super::fields::content_of;
use super::reader::InvalidValue;
use crate::RECORD_LIMIT;
use crate::nested::{write_json, write_value};

enum Children {
    Scalar(ArrayReader, Content),
    List(OffsetBuffer<i32>, Box<NestedReader>),
    Map(OffsetBuffer<i32>, Box<[NestedReader; 2]>),
    Struct(Vec<(String, NestedReader)>),
}

/// Reads an array, with the arrays inside it.
pub struct NestedReader {
    children: Children,
    nulls: Option<NullBuffer>,
}

impl NestedReader {
    /// A reader for the array, or `None` if it holds a type that cannot be read.
    pub fn new(field: &Field, array: &dyn Array) -> Option<Self> {
        let children = match field.data_type() {
            ArrowType::List(item) => {
                let list = array.as_list::<i32>();
                Children::List(list.offsets().clone(), Box::new(Self::new(item, list.values())?))
            }
            ArrowType::Map(entry, _) => {
                let ArrowType::Struct(parts) = entry.data_type() else { return None };
                let map = array.as_map();
                let parts = [Self::new(parts.first()?, map.keys())?, Self::new(parts.get(1)?, map.values())?];
                Children::Map(map.offsets().clone(), Box::new(parts))
            }
            ArrowType::Struct(fields) => {
                let members = fields.iter().zip(array.as_struct().columns());
                let members =
                    members.map(|(field, array)| Some((field.name().clone(), Self::new(field, array)?)));
                Children::Struct(members.collect::<Option<_>>()?)
            }
            _ => Children::Scalar(ArrayReader::flat(field, array)?, content_of(field)),
        };
        Some(Self { children, nulls: array.logical_nulls() })
    }

    /// The text of each of `len` rows. `None` if the text comes to more than the limit of a record.
    pub fn to_texts(&self, len: usize, invalid: &mut Vec<InvalidValue>) -> Option<StringArray> {
        let mut texts = StringBuilder::with_capacity(len, 0);
        let mut json = JsonWriter::default();
        for row in 0..len {
            json.text.clear();
            json.node(self, row);
            if texts.values_slice().len() + json.text.len() > RECORD_LIMIT {
                return None;
            }
            invalid.extend(json.cause.take().map(|cause| (row, cause)));
            texts.append_option((!self.is_null(row)).then(|| String::from_utf8_lossy(&json.text)));
        }
        Some(texts.finish())
    }

    fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }
}

#[derive(Default)]
struct JsonWriter {
    text: Vec<u8>,
    /// Why the first invalid value in the row is invalid.
    cause: Option<&'static str>,
}

impl JsonWriter {
    fn node(&mut self, node: &NestedReader, row: usize) {
        let items = |offsets: &OffsetBuffer<i32>| offsets[row] as usize..offsets[row + 1] as usize;
        match &node.children {
            _ if node.is_null(row) => write_value(Value::Null, &mut self.text),
            Children::Scalar(column, content) => {
                self.cause = self.cause.or(column.why_invalid(row));
                match column.get(row).unwrap_or_else(|stored| stored) {
                    Value::Text(text) if write_json(text, content, &mut self.text).is_ok() => {}
                    text @ Value::Text(_) => {
                        self.cause = self.cause.or(Some("it is not the JSON that its column declares"));
                        write_value(text, &mut self.text);
                    }
                    value => write_value(value, &mut self.text),
                }
            }
            Children::List(offsets, item) => {
                self.list(*b"[]", items(offsets), |json, at| json.node(item, at))
            }
            Children::Map(offsets, parts) => self.list(*b"{}", items(offsets), |json, at| {
                json.key(&parts[0], at);
                json.node(&parts[1], at);
            }),
            Children::Struct(members) => self.list(*b"{}", members, |json, (name, member)| {
                write_value(Value::Text(name), &mut json.text);
                json.text.push(b':');
                json.node(member, row);
            }),
        }
    }

    fn list<T>(&mut self, brackets: [u8; 2], items: impl IntoIterator<Item = T>, add: impl Fn(&mut Self, T)) {
        self.text.push(brackets[0]);
        for (index, item) in items.into_iter().enumerate() {
            self.text.extend((index > 0).then_some(b','));
            add(self, item);
        }
        self.text.push(brackets[1]);
    }

    /// Writes a map's key and its colon. JSON's keys are strings, so any other key is put in one.
    fn key(&mut self, keys: &NestedReader, row: usize) {
        let start = self.text.len();
        self.node(keys, row);
        if self.text[start] != b'"' {
            let key = self.text.split_off(start);
            write_value(Value::Text(&String::from_utf8_lossy(&key)), &mut self.text);
        }
        self.text.push(b':');
    }
}

//! Nested arrays as JSON text.

use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, StringArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType as ArrowType, Field};
use dtspump_plugin::Value;

use super::column::Column;
use super::content::content_of;
use crate::nested::{write_json, write_value};
use crate::rows::{Content, RECORD_LIMIT};

enum Shape {
    Single(Column, Content),
    List(OffsetBuffer<i32>, Box<Node>),
    Map(OffsetBuffer<i32>, Box<[Node; 2]>),
    Struct(Vec<(String, Node)>),
}

/// An array, and those inside it.
pub struct Node {
    shape: Shape,
    nulls: Option<NullBuffer>,
}

/// A row, and why a value in it is none of its type.
pub type Flaw = (usize, &'static str);

impl Node {
    /// `None` if it holds a type that has no values of ours.
    pub fn new(field: &Field, array: &dyn Array) -> Option<Self> {
        let shape = match field.data_type() {
            ArrowType::List(item) => {
                let list = array.as_list::<i32>();
                Shape::List(list.offsets().clone(), Box::new(Self::new(item, list.values())?))
            }
            ArrowType::Map(entry, _) => {
                let (map, ArrowType::Struct(parts)) = (array.as_map(), entry.data_type()) else {
                    return None;
                };
                let parts = [Self::new(parts.first()?, map.keys())?, Self::new(parts.get(1)?, map.values())?];
                Shape::Map(map.offsets().clone(), Box::new(parts))
            }
            ArrowType::Struct(fields) => {
                let members = fields.iter().zip(array.as_struct().columns());
                let members =
                    members.map(|(field, array)| Some((field.name().clone(), Self::new(field, array)?)));
                Shape::Struct(members.collect::<Option<_>>()?)
            }
            _ => Shape::Single(Column::new(field, array)?, content_of(field)),
        };
        Some(Self { shape, nulls: array.logical_nulls() })
    }

    /// The text of each of `len` rows. `None` if it comes to more than the limit of a record.
    pub fn to_texts(&self, len: usize, flaws: &mut Vec<Flaw>) -> Option<StringArray> {
        let mut texts = StringBuilder::with_capacity(len, 0);
        let mut json = Json::default();
        for row in 0..len {
            json.text.clear();
            json.node(self, row);
            if texts.values_slice().len() + json.text.len() > RECORD_LIMIT {
                return None;
            }
            flaws.extend(json.flaw.take().map(|flaw| (row, flaw)));
            texts.append_option((!self.is_null(row)).then(|| String::from_utf8_lossy(&json.text)));
        }
        Some(texts.finish())
    }

    fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }
}

#[derive(Default)]
struct Json {
    text: Vec<u8>,
    flaw: Option<&'static str>,
}

impl Json {
    fn node(&mut self, node: &Node, row: usize) {
        let items = |offsets: &OffsetBuffer<i32>| offsets[row] as usize..offsets[row + 1] as usize;
        match &node.shape {
            _ if node.is_null(row) => self.value(Value::Null),
            Shape::Single(column, content) => {
                self.flaw = self.flaw.or(column.flaw(row));
                match column.get(row).unwrap_or_else(|stored| stored) {
                    Value::Text(text) if write_json(text, content, &mut self.text).is_ok() => {}
                    text @ Value::Text(_) => {
                        self.flaw = self.flaw.or(Some("it is not the JSON that its column declares"));
                        self.value(text);
                    }
                    value => self.value(value),
                }
            }
            Shape::List(offsets, item) => self.list(*b"[]", items(offsets), |json, at| json.node(item, at)),
            Shape::Map(offsets, parts) => self.list(*b"{}", items(offsets), |json, at| {
                json.key(&parts[0], at);
                json.node(&parts[1], at);
            }),
            Shape::Struct(members) => self.list(*b"{}", members, |json, (name, member)| {
                json.value(Value::Text(name));
                json.text.push(b':');
                json.node(member, row);
            }),
        }
    }

    fn list<T>(
        &mut self,
        [open, close]: [u8; 2],
        items: impl IntoIterator<Item = T>,
        add: impl Fn(&mut Self, T),
    ) {
        self.text.push(open);
        for (index, item) in items.into_iter().enumerate() {
            self.text.extend((index > 0).then_some(b','));
            add(self, item);
        }
        self.text.push(close);
    }

    /// JSON's keys are strings, so any other key is put in one.
    fn key(&mut self, keys: &Node, row: usize) {
        let start = self.text.len();
        self.node(keys, row);
        if self.text[start] != b'"' {
            let key = self.text.split_off(start);
            self.value(Value::Text(&String::from_utf8_lossy(&key)));
        }
        self.text.push(b':');
    }

    fn value(&mut self, value: Value<'_>) {
        write_value(value, &mut self.text);
    }
}

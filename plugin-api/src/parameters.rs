//! Reads a variant, with its arrays and tables, through serde.

use std::fmt;

use serde::de::value::StringDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::forward_to_deserialize_any;

use crate::Value;
use crate::com::{Contents, Variant, exact_text};
use crate::sys::IDTSNamedValues;

/// The fields of a struct, or the variants of an enum.
type Names = &'static [&'static str];

/// A value that is not of the shape asked for. The text starts with the keys that lead to it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct ShapeError(String);

impl de::Error for ShapeError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn unknown_field(key: &str, known: Names) -> Self {
        match known {
            [] => Self(format!("`{key}` is not known, as it takes none")),
            _ => Self(format!("`{key}` is not known; the keys are `{}`", known.join("`, `"))),
        }
    }

    fn missing_field(key: &'static str) -> Self {
        Self(format!("`{key}` is missing"))
    }
}

type Result<T> = std::result::Result<T, ShapeError>;

fn fail(message: impl fmt::Display) -> ShapeError {
    de::Error::custom(message)
}

pub(crate) fn read<T: DeserializeOwned>(value: &Variant) -> Result<T> {
    T::deserialize(Reader(value))
}

/// The keys that `T` takes, or `None` if it takes any.
pub(crate) fn keys<T: DeserializeOwned>() -> Option<Names> {
    let mut keys = None;
    // The probe fails on purpose, once it has seen what `T` asks for.
    let _ = T::deserialize(KeyProbe(&mut keys));
    keys
}

struct Reader<'a>(&'a Variant);

impl Reader<'_> {
    fn is_nothing(&self) -> bool {
        matches!(self.0.contents(), Ok(Contents::Empty | Contents::Value(Value::Null)))
    }

    fn text(&self) -> Option<String> {
        if let Ok(Contents::Text(text)) = self.0.contents() { Some(text.to_string()) } else { None }
    }

    /// The entries of a table, with nothing taken as an empty one. Given `known`, other keys are errors.
    fn table(&self, known: Option<Names>) -> Result<Option<Entries>> {
        let mut pairs = Vec::new();
        if let Some(table) = self.0.query::<IDTSNamedValues>() {
            for index in 0..table.count().map_err(fail)? {
                let key = table.name(index).map_err(fail)?.to_string();
                if let Some(known) = known.filter(|known| !known.contains(&key.as_str())) {
                    return Err(de::Error::unknown_field(&key, known));
                }
                pairs.push((key, table.get(index).map_err(fail)?));
            }
        } else if !self.is_nothing() {
            return Ok(None);
        }
        Ok(Some(Entries { rest: pairs.into_iter(), current: Default::default() }))
    }
}

/// `${NAME}` in a package always gives text, so text serves as a number or a boolean too. A decimal is
/// read through its text.
macro_rules! also_from_text {
    ($($method:ident $visit:ident;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            let text = match self.0.contents() {
                Ok(Contents::Value(number @ Value::Decimal(_))) => Some(exact_text(number)),
                _ => self.text(),
            };
            match text.and_then(|text| text.parse().ok()) {
                Some(value) => visitor.$visit(value),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = ShapeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.0.contents().map_err(fail)? {
            Contents::Empty | Contents::Value(Value::Null) => visitor.visit_unit(),
            Contents::Value(Value::Bool(truth)) => visitor.visit_bool(truth),
            Contents::Value(Value::Int(number)) => visitor.visit_i64(number),
            Contents::Value(Value::UInt(number)) => visitor.visit_u64(number),
            Contents::Value(Value::Float32(number)) => visitor.visit_f32(number),
            Contents::Value(Value::Float64(number)) => visitor.visit_f64(number),
            Contents::Value(Value::Binary(bytes)) => visitor.visit_bytes(bytes),
            Contents::Value(other) => visitor.visit_string(exact_text(other)),
            Contents::Text(text) => visitor.visit_string(text.to_string()),
            Contents::Array(all) => {
                let mut items = Items { all, read: 0 };
                let list = visitor.visit_seq(&mut items)?;
                if items.read < all.len() {
                    return Err(fail(format_args!("expected {} items, found {}", items.read, all.len())));
                }
                Ok(list)
            }
            Contents::Object(_) | Contents::Error(_) => visitor.visit_map(
                self.table(None)?.ok_or_else(|| fail("it is neither a value, a list nor a table"))?,
            ),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, keys: Names, visitor: V) -> Result<V::Value> {
        match self.table(Some(keys))? {
            Some(entries) => visitor.visit_map(entries),
            None => Err(fail(format_args!("expected a table, with the keys `{}`", keys.join("`, `")))),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(self.table(None)?.ok_or_else(|| fail("expected a table"))?)
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.table(Some(&[]))?.ok_or_else(|| fail("it takes none"))?;
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.is_nothing() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, names: Names, visitor: V) -> Result<V::Value> {
        match (self.text(), self.table(None)?) {
            (Some(name), _) => visitor.visit_enum(StringDeserializer::new(name)),
            (_, Some(entries)) if entries.rest.len() == 1 => {
                visitor.visit_enum(de::value::MapAccessDeserializer::new(entries))
            }
            _ => Err(fail(format_args!("expected one of `{}`", names.join("`, `")))),
        }
    }

    also_from_text! {
        deserialize_bool visit_bool; deserialize_f32 visit_f32; deserialize_f64 visit_f64;
        deserialize_i8 visit_i64; deserialize_i16 visit_i64; deserialize_i32 visit_i64; deserialize_i64 visit_i64;
        deserialize_u8 visit_u64; deserialize_u16 visit_u64; deserialize_u32 visit_u64; deserialize_u64 visit_u64;
        deserialize_i128 visit_i128; deserialize_u128 visit_u128;
    }

    forward_to_deserialize_any! { char str string bytes byte_buf seq tuple tuple_struct identifier ignored_any }
}

struct Items<'a> {
    all: &'a [Variant],
    read: usize,
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = ShapeError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(item) = self.all.get(self.read) else { return Ok(None) };
        self.read += 1;
        let value = seed.deserialize(Reader(item));
        value.map(Some).map_err(|error| fail(format_args!("item {}: {error}", self.read)))
    }
}

struct Entries {
    rest: std::vec::IntoIter<(String, Variant)>,
    current: (String, Variant),
}

impl<'de> MapAccess<'de> for Entries {
    type Error = ShapeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(entry) = self.rest.next() else { return Ok(None) };
        self.current = entry;
        seed.deserialize(StringDeserializer::new(self.current.0.clone())).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let (key, value) = &self.current;
        seed.deserialize(Reader(value)).map_err(|error| fail(format_args!("`{key}`: {error}")))
    }
}

/// Notes the keys that a type asks for.
struct KeyProbe<'a>(&'a mut Option<Names>);

impl<'de> Deserializer<'de> for KeyProbe<'_> {
    type Error = ShapeError;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(fail(""))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, keys: Names, visitor: V) -> Result<V::Value> {
        *self.0 = Some(keys);
        self.deserialize_any(visitor)
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

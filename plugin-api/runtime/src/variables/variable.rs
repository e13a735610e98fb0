//! What one variable holds.

use std::any::Any;
use std::sync::Arc;

use dtspump_plugin::{DataType, Value};

use crate::convert::{Spelling, type_of, write_text};

/// A value that owns its text or bytes, and knows its type.
#[derive(Clone, Debug, PartialEq)]
pub struct Scalar {
    data_type: DataType,
    stored: Stored,
}

#[derive(Clone, Debug, PartialEq)]
enum Stored {
    Text(Arc<String>),
    Binary(Arc<[u8]>),
    Plain(Value<'static>),
}

impl Scalar {
    /// Copies `value`, which is of type `data_type`.
    pub fn new(value: Value<'_>, data_type: DataType) -> Self {
        let stored = match value {
            Value::Text(text) => Stored::Text(text.to_owned().into()),
            Value::Binary(bytes) => Stored::Binary(bytes.into()),
            Value::Null => Stored::Plain(Value::Null),
            Value::Bool(bool) => Stored::Plain(Value::Bool(bool)),
            Value::Int(int) => Stored::Plain(Value::Int(int)),
            Value::UInt(int) => Stored::Plain(Value::UInt(int)),
            Value::Float32(float) => Stored::Plain(Value::Float32(float)),
            Value::Float64(float) => Stored::Plain(Value::Float64(float)),
            Value::Decimal(decimal) => Stored::Plain(Value::Decimal(decimal)),
            Value::Date(date) => Stored::Plain(Value::Date(date)),
            Value::Time(time) => Stored::Plain(Value::Time(time)),
            Value::Timestamp(moment) => Stored::Plain(Value::Timestamp(moment)),
            Value::TimestampTz(moment, offset) => Stored::Plain(Value::TimestampTz(moment, offset)),
            Value::Uuid(uuid) => Stored::Plain(Value::Uuid(uuid)),
        };
        Self { data_type, stored }
    }

    /// The value, which borrows any text or bytes.
    pub fn value(&self) -> Value<'_> {
        match &self.stored {
            Stored::Text(text) => Value::Text(text),
            Stored::Binary(bytes) => Value::Binary(bytes),
            Stored::Plain(value) => *value,
        }
    }

    /// The value's type, which tells money from a decimal, and one size of integer from another.
    pub fn data_type(&self) -> DataType {
        self.data_type
    }
}

/// What a variable holds. It is cheap to clone.
#[derive(Clone, Debug, Default)]
pub enum Variable {
    /// Nothing yet, which is not NULL.
    #[default]
    Empty,
    /// One value, or NULL.
    Scalar(Scalar),
    /// Values in order.
    Array(Arc<[Variable]>),
    /// An object that a plugin stored. Only the plugin layer can look inside.
    Object(Arc<dyn Any + Send + Sync>),
}

impl From<Value<'_>> for Variable {
    fn from(value: Value<'_>) -> Self {
        Self::Scalar(Scalar::new(value, type_of(value)))
    }
}

impl Variable {
    /// The variable's one value, with Empty as NULL. An array or an object has none.
    pub fn value(&self) -> Option<Value<'_>> {
        match self {
            Self::Empty => Some(Value::Null),
            Self::Scalar(scalar) => Some(scalar.value()),
            Self::Array(_) | Self::Object(_) => None,
        }
    }

    /// The variable's one value as text. NULL has none.
    pub fn text(&self) -> Option<String> {
        self.value().filter(|value| *value != Value::Null).map(text_form)
    }

    /// Appends to the variable's text, and says whether it has any.
    pub(super) fn push_str(&mut self, more: &str) -> bool {
        let Self::Scalar(Scalar { stored: Stored::Text(text), .. }) = self else { return false };
        Arc::make_mut(text).push_str(more);
        true
    }

    pub(super) fn has_object(&self) -> bool {
        match self {
            Self::Object(_) => true,
            Self::Array(items) => items.iter().any(Self::has_object),
            Self::Empty | Self::Scalar(_) => false,
        }
    }

    /// The variable as JSON. What that has no exact form for, decimals above all, is text.
    pub(super) fn to_json(&self) -> serde_json::Value {
        if let Self::Array(items) = self {
            return items.iter().map(Self::to_json).collect();
        }
        match self.value().unwrap_or(Value::Null) {
            Value::Null => serde_json::Value::Null,
            Value::Bool(bool) => bool.into(),
            Value::Int(int) => int.into(),
            Value::UInt(int) => int.into(),
            Value::Float32(float) if float.is_finite() => float.into(),
            Value::Float64(float) if float.is_finite() => float.into(),
            other => text_form(other).into(),
        }
    }
}

/// A value as text, with the default spelling.
pub fn text_form(value: Value<'_>) -> String {
    let mut text = Vec::new();
    write_text(value, &Spelling::default(), &mut text);
    String::from_utf8(text).expect("the text form is UTF-8")
}

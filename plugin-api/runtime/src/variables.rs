//! A package's variables, and the parameters of its transforms.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dtspump_plugin::{DataType, Value};
use jiff::civil::DateTime;

use crate::convert::{ConvertError, Rules, Spelling, convert, type_of, write_text};

/// A transform's `parameters`, or a part of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Parameter {
    /// None were given.
    #[default]
    None,
    /// Text.
    Text(String),
    /// A whole number.
    Integer(i64),
    /// A float.
    Float(f64),
    /// True or false.
    Bool(bool),
    /// A date, with a time or at midnight.
    Date(DateTime),
    /// Values in order.
    List(Vec<Parameter>),
    /// Values by name, in the order in which they were written.
    Table(Vec<(String, Parameter)>),
}

macro_rules! parameters_from {
    ($($variant:ident: $($type:ty)*;)*) => {$($(
        impl From<$type> for Parameter {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

parameters_from! {
    Text: &str String;
    Integer: i32 i64;
    Float: f64;
    Bool: bool;
    Date: DateTime;
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Parameter {
    fn from(items: [T; N]) -> Self {
        Self::List(items.map(Into::into).into())
    }
}

/// A value that owns its text or bytes, and knows its type.
#[derive(Clone, Debug, PartialEq)]
pub struct Scalar {
    data_type: DataType,
    stored: Stored,
}

#[derive(Clone, Debug, PartialEq)]
enum Stored {
    Text(Arc<str>),
    Binary(Arc<[u8]>),
    Plain(Value<'static>),
}

impl Scalar {
    /// Copies `value`, which is of type `data_type`.
    pub fn new(value: Value<'_>, data_type: DataType) -> Self {
        let stored = match value {
            Value::Text(text) => Stored::Text(text.into()),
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

    /// The value.
    pub fn value(&self) -> Value<'_> {
        match &self.stored {
            Stored::Text(text) => Value::Text(text),
            Stored::Binary(bytes) => Value::Binary(bytes),
            Stored::Plain(value) => *value,
        }
    }

    /// Its type, which tells money from a decimal, and one size of integer from another.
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
    /// Its one value, with Empty as NULL. An array or an object has none.
    pub fn value(&self) -> Option<Value<'_>> {
        match self {
            Self::Empty => Some(Value::Null),
            Self::Scalar(scalar) => Some(scalar.value()),
            Self::Array(_) | Self::Object(_) => None,
        }
    }

    /// Its one value as text. NULL has none.
    pub fn text(&self) -> Option<String> {
        self.value().filter(|value| *value != Value::Null).map(text_form)
    }

    fn has_object(&self) -> bool {
        match self {
            Self::Object(_) => true,
            Self::Array(items) => items.iter().any(Self::has_object),
            Self::Empty | Self::Scalar(_) => false,
        }
    }

    /// What JSON has no exact form for, decimals above all, is text.
    fn to_json(&self) -> serde_json::Value {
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

/// Why a variable could not be made, set or used. No message shows a value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum VariableError {
    #[error("variable `{name}` differs from `{existing}` only by letter case; use one spelling")]
    CaseClash { name: String, existing: String },
    #[error("variable `{name}` cannot take that value: {}", cause.for_variable())]
    WrongType { name: String, cause: ConvertError },
    #[error("variable `{name}` is declared as {data_type}, so it cannot hold an array or an object")]
    NotScalar { name: String, data_type: DataType },
    #[error("variable `{name}` has no single value to put into text; set it to one first")]
    NoText { name: String },
}

/// The variables of one run. Clones share them, across tasks and threads.
#[derive(Clone, Default)]
pub struct Variables(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    entries: Vec<Entry>,
    by_name: HashMap<String, usize>,
    by_lower_case: HashMap<String, usize>,
}

#[derive(Default)]
struct Entry {
    name: String,
    value: Variable,
    declared_type: Option<DataType>,
    secret: bool,
}

impl Table {
    fn find(&self, name: &str) -> Option<&Entry> {
        self.by_name.get(name).map(|&index| &self.entries[index])
    }

    fn position_or_make(&mut self, name: &str) -> Result<usize, VariableError> {
        if let Some(&index) = self.by_name.get(name) {
            return Ok(index);
        }
        let next = self.entries.len();
        let index = *self.by_lower_case.entry(name.to_lowercase()).or_insert(next);
        if let Some(existing) = self.entries.get(index) {
            return Err(VariableError::CaseClash { name: name.to_owned(), existing: existing.name.clone() });
        }
        self.by_name.insert(name.to_owned(), index);
        self.entries.push(Entry { name: name.to_owned(), ..Entry::default() });
        Ok(index)
    }
}

impl Variables {
    fn lock(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a variable. With a `data_type`, this and every later value is converted to it.
    pub fn declare(
        &self,
        name: &str,
        value: Variable,
        data_type: Option<DataType>,
        secret: bool,
    ) -> Result<(), VariableError> {
        {
            let mut table = self.lock();
            let index = table.position_or_make(name)?;
            let entry = &mut table.entries[index];
            entry.declared_type = data_type;
            entry.secret |= secret;
        }
        self.set(name, value)
    }

    /// Keeps a variable out of reports from now on, if there is one of that name.
    pub fn make_secret(&self, name: &str) {
        let mut table = self.lock();
        if let Some(&index) = table.by_name.get(name) {
            table.entries[index].secret = true;
        }
    }

    /// The variable's value, if it exists.
    pub fn get(&self, name: &str) -> Option<Variable> {
        self.lock().find(name).map(|entry| entry.value.clone())
    }

    /// The variable's position, which never changes. As in DTS, its first use makes it, Empty.
    pub(crate) fn position_or_make(&self, name: &str) -> Result<usize, VariableError> {
        self.lock().position_or_make(name)
    }

    pub(crate) fn count(&self) -> usize {
        self.lock().entries.len()
    }

    /// Panics unless `position` is below the count, as do `get_at` and `set_at`.
    pub(crate) fn name_at(&self, position: usize) -> String {
        self.lock().entries[position].name.clone()
    }

    pub(crate) fn get_at(&self, position: usize) -> Variable {
        self.lock().entries[position].value.clone()
    }

    /// Sets a variable, making it if need be.
    pub fn set(&self, name: &str, value: Variable) -> Result<(), VariableError> {
        self.set_at(self.position_or_make(name)?, value)
    }

    pub(crate) fn set_at(&self, position: usize, value: Variable) -> Result<(), VariableError> {
        let mut table = self.lock();
        let entry = &mut table.entries[position];
        let name = &entry.name;
        let new = match (entry.declared_type, &value) {
            (None, _) | (_, Variable::Empty) => value.clone(),
            (Some(to), Variable::Scalar(scalar)) => Variable::Scalar(converted(name, scalar.value(), to)?),
            (Some(data_type), _) => {
                return Err(VariableError::NotScalar { name: name.to_owned(), data_type });
            }
        };
        let old = std::mem::replace(&mut entry.value, new);
        // Releasing an object runs its plugin's code, which may use the variables.
        drop(table);
        drop(old);
        Ok(())
    }

    /// Sets a variable as `--set` does: `text` is converted to the type of the value that it has now.
    pub fn set_text(&self, name: &str, text: &str) -> Result<(), VariableError> {
        let is_typed = self.lock().find(name).is_some_and(|entry| entry.declared_type.is_some());
        let value = match self.get(name) {
            Some(Variable::Scalar(old)) if !is_typed => {
                let to = if let Value::Int(_) = old.value() { DataType::Int64 } else { old.data_type };
                converted(name, Value::Text(text), to)?.value().into()
            }
            _ => Value::Text(text).into(),
        };
        self.set(name, value)
    }

    /// What `${name}` stands for, if there is such a variable.
    pub fn text(&self, name: &str) -> Result<Option<String>, VariableError> {
        let Some(variable) = self.get(name) else { return Ok(None) };
        variable.text().map(Some).ok_or_else(|| VariableError::NoText { name: name.to_owned() })
    }

    /// Empties each variable that holds an object. Call it when the run ends, on the thread of its transforms:
    /// an object that refers to the variables would otherwise keep itself alive.
    pub fn release_objects(&self) {
        let mut table = self.lock();
        let holders = table.entries.iter_mut().filter(|entry| entry.value.has_object());
        let released: Vec<Variable> = holders.map(|entry| std::mem::take(&mut entry.value)).collect();
        drop(table);
        drop(released);
    }

    /// The names, in the order in which the variables were made.
    pub fn names(&self) -> Vec<String> {
        self.lock().entries.iter().map(|entry| entry.name.clone()).collect()
    }

    /// The name and value of each variable that is not secret.
    pub fn unsecret(&self) -> Vec<(String, Variable)> {
        let table = self.lock();
        let shown = table.entries.iter().filter(|entry| !entry.secret);
        shown.map(|entry| (entry.name.clone(), entry.value.clone())).collect()
    }

    /// `message` with `***` for the text of each secret variable among `names`.
    pub fn hide_secrets<'a>(&self, names: impl Iterator<Item = &'a str>, message: String) -> String {
        let table = self.lock();
        let secrets = names.filter_map(|name| table.entries.iter().find(|it| it.secret && it.name == name));
        secrets.fold(message, |message, entry| match entry.value.value() {
            Some(Value::Text(text)) if !text.is_empty() => message.replace(text, "***"),
            _ => message,
        })
    }

    /// The variables for a report, without the secret ones. An object shows as null.
    pub fn to_json(&self) -> serde_json::Map<String, serde_json::Value> {
        self.unsecret().into_iter().map(|(name, value)| (name, value.to_json())).collect()
    }
}

impl std::fmt::Debug for Variables {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Variables").field(&self.to_json()).finish()
    }
}

fn converted(name: &str, value: Value<'_>, to: DataType) -> Result<Scalar, VariableError> {
    match convert(value, to, &Rules::default(), &mut Vec::new()) {
        Ok(value) => Ok(Scalar::new(value, to)),
        Err(cause) => Err(VariableError::WrongType { name: name.to_owned(), cause }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn report(variables: &Variables) -> serde_json::Value {
        variables.to_json().into()
    }

    #[test]
    fn set_text_takes_the_type_of_the_declared_value() {
        let variables = Variables::default();
        variables.declare("Rows", Value::Int(0).into(), None, false).unwrap();
        variables.declare("Zip", Value::Text("").into(), None, false).unwrap();
        variables.declare("Sum", Value::Text("0").into(), Some(DataType::Money), false).unwrap();
        for (name, text) in [("Rows", "5000000000"), ("Zip", "00420"), ("Sum", "1.5"), ("New", "7")] {
            variables.set_text(name, text).unwrap();
        }
        assert_eq!(
            report(&variables),
            json!({"Rows": 5_000_000_000_i64, "Zip": "00420", "Sum": "1.5000", "New": "7"})
        );
        assert!(matches!(variables.set_text("Rows", "many"), Err(VariableError::WrongType { .. })));
        assert_eq!(variables.text("Rows").unwrap().unwrap(), "5000000000");
    }

    #[test]
    fn only_a_declared_type_binds_later_values() {
        let variables = Variables::default();
        variables.declare("Free", Value::Int(0).into(), None, false).unwrap();
        variables.declare("Small", Variable::Empty, Some(DataType::Int8), false).unwrap();
        let array = Variable::Array([Value::Int(1).into(), Variable::Empty].into());
        variables.set("Free", array.clone()).unwrap();
        assert!(matches!(variables.set("Small", array), Err(VariableError::NotScalar { .. })));
        assert!(variables.set("Small", Value::Int(300).into()).is_err());
        assert_eq!(report(&variables), json!({"Free": [1, null], "Small": null}));
        assert!(variables.text("Free").is_err() && variables.text("Small").is_err());
        assert_eq!(variables.text("Other"), Ok(None));
    }

    #[test]
    fn names_may_not_differ_only_by_case() {
        let variables = Variables::default();
        variables.position_or_make("Total").unwrap();
        let message = variables.set("total", Variable::Empty).unwrap_err().to_string();
        assert!(message.contains("`total` differs from `Total`"), "{message}");
        assert!(variables.get("total").is_none());
        assert_eq!(variables.names(), ["Total"]);
    }

    #[test]
    fn secrets_are_usable_but_never_shown() {
        let variables = Variables::default();
        variables.declare("Key", Value::Text("hunter2").into(), None, true).unwrap();
        variables.set_text("Host", "hunter2").unwrap();
        variables.make_secret("Host");
        assert_eq!(variables.text("Key").unwrap().unwrap(), "hunter2");
        assert_eq!(report(&variables), json!({}));
        assert!(!format!("{variables:?}").contains("hunter2"));
    }

    #[test]
    fn an_object_may_use_the_variables_as_it_is_released() {
        struct Farewell(Variables);
        impl Drop for Farewell {
            fn drop(&mut self) {
                self.0.set_text("Said", "bye").unwrap();
            }
        }
        let variables = Variables::default();
        variables.set("Kept", Variable::Object(Arc::new(Farewell(variables.clone())))).unwrap();
        variables.set("Kept", Variable::Empty).unwrap();
        assert_eq!(variables.text("Said").unwrap().unwrap(), "bye");
    }
}

//! The values that a package writes out: its variables, and the parameters of its transforms.

use std::fmt;

use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};
use dtspump_runtime::variables::{Parameter, Scalar, Secrets, Variable, text_form};
use serde::de::Error as _;
use serde::ser::{Error as _, SerializeMap};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use toml::Value as Toml;

use super::WrittenType;
use crate::error::PackageError;
use crate::located::Located;
use crate::redact::value_has_secret;

/// A declared variable: a bare value, or `{ type = ..., value = ..., secret = ... }`.
#[derive(Clone, Default)]
pub struct VariableSpec {
    /// The value that the variable starts with.
    pub value: Variable,
    /// The type that each of the variable's values is converted to.
    pub data_type: Option<DataType>,
    /// Whether the variable is left out of reports, and its values are hidden in every message.
    pub secret: bool,
}

impl fmt::Debug for VariableSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_hidden = self.secret || value_has_secret(&self.value, &Secrets::default());
        (formatter.debug_struct("VariableSpec"))
            .field("value", if is_hidden { &"***" } else { &self.value })
            .field("data_type", &self.data_type)
            .field("secret", &self.secret)
            .finish()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LongForm {
    r#type: Option<WrittenType>,
    value: Option<Toml>,
    secret: bool,
}

impl<'de> Deserialize<'de> for VariableSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = match Toml::deserialize(deserializer)? {
            Toml::Table(mut table) => {
                // A second trip through serde would turn a date into text.
                let value = table.remove("value");
                LongForm { value, ..LongForm::deserialize(table).map_err(|e| D::Error::custom(e.message()))? }
            }
            value => LongForm { value: Some(value), ..LongForm::default() },
        };
        let data_type = written.r#type.map(|written| written.0.data_type);
        let is_exact = matches!(data_type, Some(DataType::Money | DataType::Decimal { .. }));
        if is_exact && matches!(written.value, Some(Toml::Float(_))) {
            return Err(D::Error::custom("put an exact number in quotes, or TOML reads it as a float"));
        }
        let value = written.value.map(variable).transpose().map_err(PackageError::into_serde)?;
        Ok(Self { value: value.unwrap_or_default(), data_type, secret: written.secret })
    }
}

fn variable(written: Toml) -> Result<Variable, PackageError> {
    Ok(match written {
        Toml::String(text) => Value::Text(&text).into(),
        Toml::Integer(integer) => Value::Int(integer).into(),
        Toml::Float(float) => Value::Float64(float).into(),
        Toml::Boolean(boolean) => Value::Bool(boolean).into(),
        Toml::Datetime(written) => Variable::Scalar(moment(&written)?),
        Toml::Array(items) => Variable::Array(items.into_iter().map(variable).collect::<Result<_, _>>()?),
        Toml::Table(_) => return Err(PackageError::new("a variable cannot hold a table")),
    })
}

fn moment(written: &toml::value::Datetime) -> Result<Scalar, PackageError> {
    let data_type = match (written.date, written.time, written.offset) {
        (None, ..) => DataType::Time,
        (_, None, _) => DataType::Date,
        (.., None) => DataType::Timestamp,
        _ => DataType::TimestampTz,
    };
    convert(Value::Text(&written.to_string()), data_type, &Rules::default(), &mut Vec::new())
        .map(|value| Scalar::new(value, data_type))
        .map_err(|cause| PackageError::new(format!("{written} cannot be used: {cause}")))
}

/// Reads a transform's `parameters`.
pub fn read_parameters<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Located<Parameter>, D::Error> {
    let Located { value, span } = Located::<Toml>::deserialize(deserializer)?;
    Ok(Located { value: parameter(value).map_err(PackageError::into_serde)?, span })
}

/// Reads a transform's parameters from a TOML value. A table may leave out its braces.
pub fn parse_parameters(text: &str) -> Result<Parameter, PackageError> {
    let written = text.parse::<Toml>().or_else(|_| format!("{{{text}}}").parse());
    parameter(written.map_err(|error| {
        PackageError::new(format!("{}; write them as in: count = 2, name = \"x\"", error.message()))
    })?)
}

fn parameter(written: Toml) -> Result<Parameter, PackageError> {
    Ok(match written {
        Toml::String(text) => Parameter::Text(text),
        Toml::Integer(integer) => Parameter::Integer(integer),
        Toml::Float(float) => Parameter::Float(float),
        Toml::Boolean(boolean) => Parameter::Bool(boolean),
        Toml::Datetime(written) => match moment(&written)?.value() {
            Value::Date(date) => Parameter::Date(date.into()),
            Value::Timestamp(timestamp) => Parameter::Date(timestamp),
            _ => {
                let error = PackageError::new(format!("{written} does not fit the date that plugins get"));
                let help =
                    "give a day, with or without a time and with no offset, or put the value in quotes";
                return Err(error.help(help));
            }
        },
        Toml::Array(items) => Parameter::List(items.into_iter().map(parameter).collect::<Result<_, _>>()?),
        Toml::Table(table) => Parameter::Table(
            table.into_iter().map(|(key, value)| Ok((key, parameter(value)?))).collect::<Result<_, _>>()?,
        ),
    })
}

/// Writes a transform's `parameters`.
pub fn write_parameters<S: Serializer>(given: &Located<Parameter>, serializer: S) -> Result<S::Ok, S::Error> {
    WrittenParameter(given).serialize(serializer)
}

struct WrittenParameter<'a>(&'a Parameter);

impl Serialize for WrittenParameter<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Parameter::None => serializer.serialize_none(),
            Parameter::Text(text) => text.serialize(serializer),
            Parameter::Integer(integer) => integer.serialize(serializer),
            Parameter::Float(float) => float.serialize(serializer),
            Parameter::Bool(boolean) => boolean.serialize(serializer),
            Parameter::Date(moment) => written_scalar(Value::Timestamp(*moment)).serialize(serializer),
            Parameter::List(items) => serializer.collect_seq(items.iter().map(WrittenParameter)),
            Parameter::Table(items) => {
                serializer.collect_map(items.iter().map(|(key, item)| (key, WrittenParameter(item))))
            }
        }
    }
}

impl Serialize for VariableSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = written_variable(&self.value);
        if value.is_none() && !matches!(self.value, Variable::Empty) {
            return Err(S::Error::custom("a variable holds NULL or an object"));
        }
        if let (Some(bare), None, false) = (&value, self.data_type, self.secret) {
            return bare.serialize(serializer);
        }
        let mut long_form = serializer.serialize_map(None)?;
        long_form.serialize_entry("type", &self.data_type.as_ref().map(DataType::to_string))?;
        long_form.serialize_entry("value", &value)?;
        long_form.serialize_entry("secret", &self.secret.then_some(true))?;
        long_form.end()
    }
}

fn written_variable(held: &Variable) -> Option<Toml> {
    match held {
        Variable::Array(items) => items.iter().map(written_variable).collect::<Option<_>>().map(Toml::Array),
        other => other.value().filter(|value| *value != Value::Null).map(written_scalar),
    }
}

/// A value in TOML's own type for it, or else as text.
fn written_scalar(value: Value<'_>) -> Toml {
    let text = text_form(value);
    match value {
        Value::Bool(boolean) => boolean.into(),
        Value::Int(integer) => integer.into(),
        Value::Float64(float) => float.into(),
        Value::Date(_) | Value::Time(_) | Value::Timestamp(_) | Value::TimestampTz(..) => {
            text.parse().map_or(Toml::String(text), Toml::Datetime)
        }
        _ => text.into(),
    }
}

//! The values that a package writes out: its variables, and the parameters of its transforms.

use std::fmt;

use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};
use dtspump_runtime::variables::{Parameter, Scalar, Secrets, Variable, VariableError, Variables};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::template::references;
use super::values::WrittenType;
use super::{Located, Package, PackageError, nearest};
use crate::redact::value_has_secret;

/// A declared variable: a bare value, or `{ type = ..., value = ..., secret = ... }`.
#[derive(Clone, Default)]
pub struct VariableSpec {
    /// Its first value.
    pub value: Variable,
    /// The type that each of its values is converted to.
    pub data_type: Option<DataType>,
    /// Whether it is left out of reports, and its values are hidden in every message.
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
    value: Option<toml::Value>,
    secret: bool,
}

impl<'de> Deserialize<'de> for VariableSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = match toml::Value::deserialize(deserializer)? {
            toml::Value::Table(mut table) => {
                // A second trip through serde would turn a date into text.
                let value = table.remove("value");
                LongForm { value, ..LongForm::deserialize(table).map_err(|e| D::Error::custom(e.message()))? }
            }
            value => LongForm { value: Some(value), ..LongForm::default() },
        };
        let data_type = written.r#type.map(|written| written.0.data_type);
        let is_exact = matches!(data_type, Some(DataType::Money | DataType::Decimal { .. }));
        if is_exact && matches!(written.value, Some(toml::Value::Float(_))) {
            return Err(D::Error::custom("put an exact number in quotes, or TOML reads it as a float"));
        }
        let value = written.value.map(variable).transpose().map_err(D::Error::custom)?;
        Ok(Self { value: value.unwrap_or_default(), data_type, secret: written.secret })
    }
}

fn variable(written: toml::Value) -> Result<Variable, PackageError> {
    Ok(match written {
        toml::Value::String(text) => Value::Text(&text).into(),
        toml::Value::Integer(integer) => Value::Int(integer).into(),
        toml::Value::Float(float) => Value::Float64(float).into(),
        toml::Value::Boolean(boolean) => Value::Bool(boolean).into(),
        toml::Value::Datetime(written) => Variable::Scalar(moment(&written)?),
        toml::Value::Array(items) => {
            Variable::Array(items.into_iter().map(variable).collect::<Result<_, _>>()?)
        }
        toml::Value::Table(_) => return Err(PackageError::new("a variable cannot hold a table")),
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
pub(super) fn parameters<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Located<Parameter>, D::Error> {
    let Located { value, span } = Located::<toml::Value>::deserialize(deserializer)?;
    Ok(Located { value: parameter(value).map_err(D::Error::custom)?, span })
}

/// Reads a transform's parameters from a TOML value. A table may leave out its braces.
pub fn parse_parameters(text: &str) -> Result<Parameter, PackageError> {
    let written = text.parse::<toml::Value>().or_else(|_| format!("{{{text}}}").parse());
    parameter(written.map_err(|error| {
        PackageError::new(format!("{}; write them as in: count = 2, name = \"x\"", error.message()))
    })?)
}

fn parameter(written: toml::Value) -> Result<Parameter, PackageError> {
    Ok(match written {
        toml::Value::String(text) => Parameter::Text(text),
        toml::Value::Integer(integer) => Parameter::Integer(integer),
        toml::Value::Float(float) => Parameter::Float(float),
        toml::Value::Boolean(boolean) => Parameter::Bool(boolean),
        toml::Value::Datetime(written) => match moment(&written)?.value() {
            Value::Date(date) => Parameter::Date(date.into()),
            Value::Timestamp(timestamp) => Parameter::Date(timestamp),
            _ => {
                return Err(PackageError::new(format!("{written} does not fit the date that plugins get"))
                    .help(
                        "give a day, with or without a time and with no offset, or put the value in quotes",
                    ));
            }
        },
        toml::Value::Array(items) => {
            Parameter::List(items.into_iter().map(parameter).collect::<Result<_, _>>()?)
        }
        toml::Value::Table(table) => Parameter::Table(
            table.into_iter().map(|(key, value)| Ok((key, parameter(value)?))).collect::<Result<_, _>>()?,
        ),
    })
}

impl Package {
    /// The variables that a run starts with: the declared ones, then `settings` as `--set` gives them.
    ///
    /// A name that is not declared makes a text variable, unless it looks like a slip of the finger.
    pub fn start_variables(&self, settings: &[(String, String)]) -> Result<Variables, PackageError> {
        self.set_variables(settings).map_err(|error| self.locate(error))
    }

    fn set_variables(&self, settings: &[(String, String)]) -> Result<Variables, PackageError> {
        let variables = self.declared_variables()?;
        let known = [variables.names(), self.used_variables()?].concat();
        for (name, text) in settings {
            if let Some(near) = nearest(name, &known).filter(|_| !known.contains(name)) {
                return Err(PackageError::new(format!(
                    "the package neither declares nor uses a variable `{name}`"
                ))
                .help(format!("did you mean `{near}`? If not, declare `{name}` under [variables]")));
            }
            variables.set_text(name, text).map_err(|error| self.variable_error(name, &error))?;
        }
        for (key, connection) in &self.connections {
            references(&connection.reveal().to_string_lossy())?
                .iter()
                .for_each(|name| variables.make_secret(name));
            // This makes its password known before the first task. A task that needs it says what is wrong.
            let _ = self.connection_location(key, &variables);
        }
        Ok(variables)
    }

    pub(super) fn declared_variables(&self) -> Result<Variables, PackageError> {
        let variables = Variables::default();
        for (name, declared) in &self.variables {
            let VariableSpec { value, data_type, secret } = declared.value.clone();
            variables
                .declare(name, value, data_type, secret)
                .map_err(|error| self.variable_error(name, &error))?;
        }
        Ok(variables)
    }

    /// Points at the variable's declaration, unless that would quote a secret.
    fn variable_error(&self, name: &str, error: &VariableError) -> PackageError {
        let declared = self.variables.get(name).filter(|declared| !declared.secret);
        PackageError::new(error.to_string()).at(declared.and_then(|declared| declared.span.clone()))
    }
}

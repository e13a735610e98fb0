//! From a [`Package`] to TOML text that reads back the same.
//!
//! The keys come from the types' `Serialize`. This module only lays them out.

use std::mem;

use bitflags::Flags;
use dtspump_plugin::{DataType, DateFormat, Value};
use dtspump_runtime::variables::{Parameter, Variable, text_form};
use serde::ser::{Error as _, SerializeMap};
use serde::{Serialize, Serializer};
use toml_edit::{InlineTable, Item, Table};

use super::{
    DestinationSpec, Encoding, FileFormat, Located, MaxErrors, Package, PackageError, Quote, Separator,
    SourceSpec, Task, TransformSpec, Types, VariableSpec,
};

/// A table that would make a longer line gets a heading of its own.
const LINE_WIDTH: usize = 100;

impl Package {
    /// The package as the text of a package file. Keys that have their default values are left out.
    ///
    /// Paths and connections are written as they stand, with any password in them.
    pub fn to_toml(&self) -> Result<String, PackageError> {
        let mut root = keys(self)?;
        drop_defaults(&mut root, &keys(&Self::default())?);
        for task in tables(&mut root, "task") {
            drop_defaults(task, &keys(&Task::default())?);
            let ends = [
                ("source", keys(&SourceSpec::default())?),
                ("destination", keys(&DestinationSpec::default())?),
            ];
            for (side, mut defaults) in ends {
                spread_groups(&mut defaults);
                for end in tables(task, side) {
                    spread_groups(end);
                    drop_defaults(end, &defaults);
                }
            }
            for transform in tables(task, "transform") {
                drop_defaults(transform, &keys(&TransformSpec::default())?);
            }
        }
        let mut root = root.into_table();
        give_headings(&mut root, 0);
        Ok(toml_edit::DocumentMut::from(root).to_string().trim_start().to_owned())
    }
}

fn keys(value: &impl Serialize) -> Result<InlineTable, PackageError> {
    let document = toml_edit::ser::to_document(value)
        .map_err(|cause| PackageError::new(format!("the package cannot be written as TOML: {cause}")))?;
    Ok(document.into_table().into_inline_table())
}

/// The table at `key`, or the tables in the list at `key`.
fn tables<'a>(parent: &'a mut InlineTable, key: &str) -> Vec<&'a mut InlineTable> {
    match parent.get_mut(key) {
        Some(toml_edit::Value::Array(list)) => {
            list.iter_mut().filter_map(|it| it.as_inline_table_mut()).collect()
        }
        other => other.and_then(|it| it.as_inline_table_mut()).into_iter().collect(),
    }
}

fn drop_defaults(table: &mut InlineTable, defaults: &InlineTable) {
    let text = |value: &toml_edit::Value| value.to_string().trim().to_owned();
    table.retain(|key, value| defaults.get(key).is_none_or(|default| text(default) != text(value)));
}

/// Writes the keys of `$end` and `$text` beside the others, which undoes what the reader does.
fn spread_groups(end: &mut InlineTable) {
    for (key, value) in mem::take(end) {
        match value {
            toml_edit::Value::InlineTable(mut group) if key.starts_with('$') => {
                spread_groups(&mut group);
                end.extend(group);
            }
            value => _ = end.insert(key, value),
        }
    }
}

/// Puts the top-level tables, the tasks, their transforms and each long table under headings.
fn give_headings(table: &mut Table, depth: usize) {
    for (mut key, item) in table.iter_mut() {
        let is_long = key.len() + item.to_string().chars().count() + 2 > LINE_WIDTH;
        if depth == 0 || is_long || (depth == 1 && key == "transform" && item.is_array()) {
            *item = match mem::take(item).into_table() {
                Ok(table) => Item::Table(table),
                Err(other) => other.into_array_of_tables().map_or_else(|it| it, Item::ArrayOfTables),
            };
            key.fmt();
        }
        match item {
            Item::Table(table) => give_headings(table, depth + 1),
            Item::ArrayOfTables(list) => list.iter_mut().for_each(|table| give_headings(table, depth + 1)),
            _ => {}
        }
    }
}

impl<T: Serialize> Serialize for Located<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(serializer)
    }
}

impl Serialize for FileFormat {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Serialize for MaxErrors {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // No source has more rows than TOML's integers can count.
        match i64::try_from(self.limit()) {
            Ok(count) => serializer.serialize_i64(count),
            Err(_) => serializer.serialize_str("unlimited"),
        }
    }
}

impl Serialize for Separator {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let word = Self::WORDS.iter().find(|(_, text)| *text == &**self);
        serializer.serialize_str(word.map_or(self, |(word, _)| word))
    }
}

impl Serialize for Quote {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&String::from_iter(self.0))
    }
}

impl Serialize for Encoding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0.name().to_ascii_lowercase())
    }
}

/// Writes `types`.
pub(super) fn types<S: Serializer>(types: &Types, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(types.iter().map(|(column, given)| (column, given.to_string())))
}

/// Writes `date_format`.
pub(super) fn date_format<S: Serializer>(
    format: &Option<Located<DateFormat>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    format.as_ref().map(ToString::to_string).serialize(serializer)
}

/// Writes `flags` or `phases`.
pub(super) fn flag_set<S: Serializer, F: Flags>(
    set: &Option<Located<F>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let names =
        |set: &Located<F>| Vec::from_iter(set.iter_names().map(|(name, _)| name.to_ascii_lowercase()));
    set.as_ref().map(names).serialize(serializer)
}

pub(super) fn parameters<S: Serializer>(
    given: &Located<Parameter>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    Written(given).serialize(serializer)
}

struct Written<'a>(&'a Parameter);

impl Serialize for Written<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Parameter::None => serializer.serialize_none(),
            Parameter::Text(text) => text.serialize(serializer),
            Parameter::Integer(integer) => integer.serialize(serializer),
            Parameter::Float(float) => float.serialize(serializer),
            Parameter::Bool(boolean) => boolean.serialize(serializer),
            Parameter::Date(moment) => scalar(Value::Timestamp(*moment)).serialize(serializer),
            Parameter::List(items) => serializer.collect_seq(items.iter().map(Written)),
            Parameter::Table(items) => {
                serializer.collect_map(items.iter().map(|(key, item)| (key, Written(item))))
            }
        }
    }
}

impl Serialize for VariableSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = match &self.value {
            Variable::Empty => None,
            other => {
                Some(variable(other).ok_or_else(|| S::Error::custom("a variable holds NULL or an object"))?)
            }
        };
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

fn variable(held: &Variable) -> Option<toml::Value> {
    match held {
        Variable::Array(items) => items.iter().map(variable).collect::<Option<_>>().map(toml::Value::Array),
        other => other.value().filter(|value| *value != Value::Null).map(scalar),
    }
}

/// A value in TOML's own type for it, or else as text.
fn scalar(value: Value<'_>) -> toml::Value {
    let text = text_form(value);
    match value {
        Value::Bool(boolean) => boolean.into(),
        Value::Int(integer) => integer.into(),
        Value::Float64(float) => float.into(),
        Value::Date(_) | Value::Time(_) | Value::Timestamp(_) | Value::TimestampTz(..) => {
            text.parse().map_or(toml::Value::String(text), toml::Value::Datetime)
        }
        _ => text.into(),
    }
}

//! From a [`Package`] to TOML text that reads back the same.
//!
//! The keys come from the types' `Serialize`. This module only lays them out.

use std::mem;

use serde::Serialize;
use toml_edit::{InlineTable, Item, Table, Value};

use crate::error::PackageError;
use crate::spec::{DestinationSpec, Package, SourceSpec, Task, TransformSpec};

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
            let defaults = [keys(&SourceSpec::default())?, keys(&DestinationSpec::default())?];
            for (side, mut defaults) in ["source", "destination"].into_iter().zip(defaults) {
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
        Some(Value::Array(list)) => list.iter_mut().filter_map(Value::as_inline_table_mut).collect(),
        other => other.and_then(|it| it.as_inline_table_mut()).into_iter().collect(),
    }
}

fn drop_defaults(table: &mut InlineTable, defaults: &InlineTable) {
    let text = |value: &Value| value.to_string().trim().to_owned();
    table.retain(|key, value| defaults.get(key).is_none_or(|default| text(default) != text(value)));
}

/// Writes the keys of `$end` and `$text` beside the others, which undoes what the reader does.
fn spread_groups(end: &mut InlineTable) {
    for (key, value) in mem::take(end) {
        match value {
            Value::InlineTable(mut group) if key.starts_with('$') => {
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

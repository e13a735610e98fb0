//! The file beside a task's rejects that says how to read them: the source's dialect, columns and types.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use dtspump_core::connector::Source;
use dtspump_core::error::Error;
use dtspump_core::files::rejects::layout_path;
use dtspump_core::rows::{ColumnSchema, Detail};
use dtspump_package::content::type_name;
use dtspump_plugin::DataType;
use dtspump_pump::checkpoint::InferredType;
use serde::{Deserialize, Serialize};

/// What a few rejected rows cannot tell of their source.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RejectsLayout {
    /// Whether the task made its last commit. If not, the rows are still to be loaded from its source.
    pub finished: bool,
    /// Whether a retry has, or may have, committed the rows.
    pub retried: bool,
    /// The delimiter of a delimited source, unless blanks follow it, which a `delimiter` key would keep.
    pub delimiter: Option<String>,
    pub columns: Vec<LayoutColumn>,
    /// The types that inference gave the source's text, if it looked.
    pub inferred_types: Option<Vec<InferredType>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LayoutColumn {
    pub name: String,
    #[serde(rename = "type", with = "type_name")]
    pub data_type: DataType,
    /// Whether the column holds values of any type.
    #[serde(default, skip_serializing_if = "is_default")]
    pub untyped: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub detail: Detail,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl RejectsLayout {
    pub fn of(source: &Source) -> Self {
        let column = |(ColumnSchema { column, untyped, detail, .. }, _)| {
            let (name, data_type) = (column.name, column.data_type);
            LayoutColumn { name, data_type, untyped, detail }
        };
        Self {
            delimiter: source.syntax.as_ref().filter(|it| !it.skips_blanks).map(|it| it.delimiter.clone()),
            columns: source.columns.iter().cloned().map(column).collect(),
            ..Self::default()
        }
    }

    /// The layout that is stored beside `rejects`, if there is one.
    pub fn read(rejects: &Path) -> Result<Option<Self>, Error> {
        let path = layout_path(rejects);
        match fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(Error::file("read the layout of the rejects in", path.display())),
        }
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is text") + "\n"
    }

    /// Changes the layout that is stored beside `rejects`. Those of an older dtspump have none.
    pub fn update(rejects: &Path, change: impl FnOnce(&mut Self)) -> Result<(), Error> {
        let (Some(mut layout), path) = (Self::read(rejects)?, layout_path(rejects)) else { return Ok(()) };
        change(&mut layout);
        File::create(&path)
            .and_then(|mut file| file.write_all(layout.to_text().as_bytes()).and_then(|()| file.sync_data()))
            .map_err(Error::file("note what has become of the rejects in", path.display()))
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }
}

//! What a preview found.

use dtspump_package::Mode;
use serde::{Deserialize, Serialize};

use super::RowError;
use crate::rows::{Content, EndColumn};

/// What a task would do. `Job::preview` puts one in each
/// `TaskReport`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Preview {
    /// How a source file is read, as the keys of a package would say it. It is empty for a database.
    pub dialect: serde_json::Map<String, serde_json::Value>,
    /// The columns that the task takes from its source.
    pub source_columns: Vec<PreviewColumn>,
    /// The destination's columns, in order, and who writes each.
    pub mapping: Vec<Mapping>,
    /// The destination's `mode`, if the package gives one.
    pub mode: Option<Mode>,
    /// The statement that would make the destination's table.
    pub create_table: Option<String>,
    /// The rows that would be written.
    pub rows: Vec<PreviewRow>,
    /// The rows that failed. A database's own constraints are not tried.
    pub failed: Vec<RowError>,
}

/// A column of a source or a destination.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PreviewColumn {
    /// Its name.
    pub name: String,
    /// Its type as a package spells it, or `any` if it holds values of every type.
    #[serde(rename = "type")]
    pub column_type: String,
}

impl From<&EndColumn> for PreviewColumn {
    fn from(end: &EndColumn) -> Self {
        let column_type = match end.content() {
            _ if end.untyped => "any".to_owned(),
            Content::Plain | Content::JsonMember(_) => end.column.column_type().to_string(),
            Content::Number(_) => "number".to_owned(),
            Content::Json => "json".to_owned(),
            Content::List(_) | Content::Array(..) => "list".to_owned(),
            Content::Map(_) => "map".to_owned(),
            Content::Struct(_) => "struct".to_owned(),
        };
        Self { name: end.name().to_owned(), column_type }
    }
}

/// Where a destination column gets its values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mapping {
    /// The destination column.
    #[serde(flatten)]
    pub column: PreviewColumn,
    /// The transform that writes it. With none, it is copied.
    pub transform: Option<String>,
    /// The source column that is copied, or those that the transform reads.
    pub from: Vec<String>,
}

/// One destination row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PreviewRow {
    /// The source row that it came from, from 1. A header or footer row has none.
    pub row: Option<u64>,
    /// Its values as text, in the order of [`Preview::mapping`]. `None` is NULL.
    pub values: Vec<Option<String>>,
}

//! What a preview found.

use dtspump_package::Mode;
use dtspump_package::redact::{Redact, redact_all};
use dtspump_runtime::variables::Secrets;
use serde::{Deserialize, Serialize};

use crate::error::RowError;

/// What a task would do. A preview puts one in each [`TaskReport`](super::TaskReport).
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

impl Redact for Preview {
    fn redact(&mut self, secrets: &Secrets) {
        self.rows.iter_mut().for_each(|row| row.values.redact(secrets));
        self.mapping.iter_mut().for_each(|mapping| mapping.transform.redact(secrets));
        redact_all([&mut self.create_table, &mut self.failed], secrets);
    }
}

/// A column of a source or a destination.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PreviewColumn {
    /// The column's name.
    pub name: String,
    /// The column's type as a package spells it, or `any` if it holds values of every type.
    #[serde(rename = "type")]
    pub column_type: String,
}

/// Where a destination column gets its values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mapping {
    /// The destination column.
    #[serde(flatten)]
    pub column: PreviewColumn,
    /// The transform that writes the column. With none, the column is copied.
    pub transform: Option<String>,
    /// The source column that is copied, or those that the transform reads.
    pub from: Vec<String>,
}

/// One destination row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PreviewRow {
    /// The source row that this row came from, from 1. A header or footer row has none.
    pub row: Option<u64>,
    /// The row's values as text, in the order of [`Preview::mapping`]. `None` is NULL.
    pub values: Vec<Option<String>>,
}

//! The columns and rows that the checks give a plugin.

use std::fmt;

use dtspump_core::report::column_list;
use dtspump_core::rows::{Chunk, ColumnSchema, Slot};
use dtspump_package::some_of;
use dtspump_plugin::{Column, DataType, Value};
use dtspump_plugin_host::TransformColumns;
use dtspump_runtime::convert::{Rules, convert};
use serde::{Deserialize, Serialize};

const COLUMNS_SHOWN: usize = 8;

/// The values of a row, each as text, or `None` for NULL.
pub type SampleRow = Vec<Option<String>>;

/// Columns and rows that a plugin accepts. They are found in one process and used in others, so they are plain data.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Sample {
    #[serde(with = "column_list")]
    pub source: Vec<Column>,
    #[serde(with = "column_list")]
    pub destination: Vec<Column>,
    /// Whether the transform is told the names of its destination columns.
    pub is_listed: bool,
    /// Whether the plugin accepted the columns only once their text was UTF-16.
    pub is_utf16: bool,
    /// The rows, of which there is at least one.
    pub rows: Vec<SampleRow>,
}

pub fn column(name: &str, data_type: DataType) -> Column {
    Column { name: name.into(), data_type, nullable: true }
}

/// The value that `text` stands for in a column, if it fits there.
pub fn value_in<'a>(column: &Column, text: Option<&'a str>, scratch: &'a mut Vec<u8>) -> Option<Value<'a>> {
    let Some(text) = text else { return column.nullable.then_some(Value::Null) };
    match (convert(Value::Text(text), column.data_type, &Rules::default(), scratch), column.data_type) {
        (Err(_), DataType::Binary { width }) if width.is_none_or(|width| text.len() <= width as usize) => {
            Some(Value::Binary(text.as_bytes()))
        }
        (converted, _) => converted.ok(),
    }
}

impl Sample {
    pub fn columns(&self) -> TransformColumns {
        let slotted =
            |(index, column): (_, &Column)| (ColumnSchema::from(column.clone()), Slot::Typed(index));
        let source = self.source.iter().enumerate().map(slotted).collect();
        let destination = self.destination.iter().cloned().map(ColumnSchema::from).collect();
        TransformColumns { source, source_indexes: (0..self.source.len()).collect(), destination }
    }

    pub fn destination_names(&self) -> Vec<&str> {
        self.destination.iter().map(|column| column.name.as_str()).collect()
    }

    /// The rows, as a source would deliver them.
    pub fn chunk(&self) -> Chunk {
        let (mut chunk, mut scratch) = (Chunk { len: self.rows.len(), ..Chunk::default() }, Vec::new());
        chunk.typed.reset(self.source.len());
        for (column, text) in self.rows.iter().flat_map(|row| self.source.iter().zip(row)) {
            chunk.typed.push(value_in(column, text.as_deref(), &mut scratch).unwrap_or(Value::Null));
        }
        chunk
    }

    pub fn with_rows(&self, rows: Vec<SampleRow>) -> Self {
        Self { source: self.source.clone(), destination: self.destination.clone(), rows, ..*self }
    }

    /// A row, for a message.
    pub fn show_row(&self, row: usize) -> String {
        const SHOWN: usize = 24;
        let show = |text: &Option<String>| match text {
            None => "NULL".to_owned(),
            Some(text) if text.chars().count() <= SHOWN + 12 => format!("{text:?}"),
            Some(text) => format!("{:?}... ({} bytes)", format!("{text:.SHOWN$}"), text.len()),
        };
        format!("the row [{}]", some_of(self.rows[row].iter().map(show), COLUMNS_SHOWN))
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |column: &Column| format!("{} ({})", column.name, column.column_type());
        let list = |columns: &[Column]| match columns {
            [] => "no columns".to_owned(),
            _ => some_of(columns.iter().map(show), COLUMNS_SHOWN),
        };
        let text = if self.is_utf16 { ", with text = \"utf16\"" } else { "" };
        write!(formatter, "from {} to {}{text}", list(&self.source), list(&self.destination))
    }
}

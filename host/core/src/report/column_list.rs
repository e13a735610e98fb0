//! For `#[serde(with)]`: columns as their names and their types' names.

use dtspump_plugin::{Column, ColumnType};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

pub fn serialize<S: Serializer>(columns: &[Column], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(columns.iter().map(|column| (&column.name, column.column_type().to_string())))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Column>, D::Error> {
    let parse = |(name, written): (String, String)| {
        let ColumnType { data_type, nullable } = written.parse().map_err(D::Error::custom)?;
        Ok(Column { name, data_type, nullable })
    };
    Vec::deserialize(deserializer)?.into_iter().map(parse).collect()
}

//! The metadata of a pandas frame, and its index, which stays with each row whatever the task does to its columns.
//!
//! pandas gives an index as columns, or just notes a range in the schema. A range holds only while each source
//! row makes one row, so its labels are written out in a column, as pandas does itself for a filtered frame.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::{DataType, Field, Schema};
use serde::Deserialize;
use serde_json::{Value, json};

/// The key of pandas's metadata in a schema. Without it pandas loses its index, and makes floats of integers that
/// have NULLs.
const PANDAS: &str = "pandas";

/// How pandas starts the name of the column for a level that has none.
const UNNAMED: &str = "__index_level_";

#[derive(Default)]
pub struct PandasIndex {
    /// The source's columns that hold the index.
    pub columns: Vec<usize>,
    pub range: Option<RangeIndex>,
}

#[derive(Clone, Deserialize)]
pub struct RangeIndex {
    name: Value,
    start: i64,
    stop: i64,
    step: i64,
}

impl PandasIndex {
    /// The index of a whole table of `length` rows. A range of another length is left over from before some filter.
    pub fn of(schema: &Schema, length: u64) -> Option<Self> {
        let pandas: Value = serde_json::from_str(schema.metadata().get(PANDAS)?).ok()?;
        let levels = pandas["index_columns"].as_array()?;
        let range = if let [only] = &levels[..] { RangeIndex::deserialize(only).ok() } else { None };
        let columns = levels.iter().filter_map(|level| schema.index_of(level.as_str()?).ok()).collect();
        Some(Self { columns, range: range.filter(|range| range.length() == Some(length)) })
    }

    /// Whether pandas made this column's name up, so that it is none of the frame's data.
    pub fn is_unnamed(field: &Field) -> bool {
        field.name().starts_with(UNNAMED)
    }
}

impl RangeIndex {
    pub fn length(&self) -> Option<u64> {
        let span = (i128::from(self.stop) - i128::from(self.start)) * i128::from(self.step.signum());
        let span = u64::try_from(span.max(0)).ok()?;
        (self.step != 0).then(|| span.div_ceil(self.step.unsigned_abs()))
    }

    /// Gives `schema` with a column for the labels at `position`.
    pub fn add_to(&self, schema: &Schema, position: usize) -> Schema {
        let made_up = (0..).map(|level| format!("{UNNAMED}{level}__"));
        let mut names = self.name.as_str().map(str::to_owned).into_iter().chain(made_up);
        let name = names.find(|name| schema.index_of(name).is_err()).expect("there is no end to them");

        let mut metadata = schema.metadata().clone();
        if let Some(Ok(mut pandas)) = metadata.get(PANDAS).map(|text| serde_json::from_str::<Value>(text))
            && let Some(Value::Array(columns)) = pandas.get_mut("columns")
        {
            columns.push(json!({
                "name": self.name, "field_name": name, "pandas_type": "int64", "numpy_type": "int64", "metadata": null,
            }));
            pandas["index_columns"] = json!([name]);
            metadata.insert(PANDAS.to_owned(), pandas.to_string());
        }
        let mut fields = schema.fields().to_vec();
        fields.insert(position, Arc::new(Field::new(name, DataType::Int64, true)));
        Schema::new_with_metadata(fields, metadata)
    }

    /// The labels of source rows, which count from 1.
    pub fn labels(&self, rows: impl Iterator<Item = u64>) -> ArrayRef {
        let label = |row: u64| self.start.wrapping_add(self.step.wrapping_mul(row.wrapping_sub(1) as i64));
        Arc::new(Int64Array::from_iter_values(rows.map(label)))
    }
}

/// A schema of `fields`, with as much of the source's metadata as still holds.
pub fn schema_after(source: &Schema, fields: Vec<Field>) -> Schema {
    let old: HashMap<_, _> = source.fields().iter().map(|it| (it.name().as_str(), it.data_type())).collect();
    let new: HashMap<_, _> = fields.iter().map(|it| (it.name().as_str(), it.data_type())).collect();
    let is_retyped = |name: &str| new.get(name).is_some_and(|data_type| old.get(name) != Some(data_type));
    let mut metadata = source.metadata().clone();
    if let Some(Ok(mut pandas)) = metadata.get(PANDAS).map(|text| serde_json::from_str::<Value>(text))
        && let Some(Value::Array(columns)) = pandas.get_mut("columns")
    {
        for column in columns.iter_mut().filter(|it| it["field_name"].as_str().is_some_and(is_retyped)) {
            // These leave the choice to the Arrow type. The entry stays, since an index may refer to it.
            (column["pandas_type"], column["numpy_type"], column["metadata"]) =
                ("object".into(), "object".into(), Value::Null);
        }
        metadata.insert(PANDAS.to_owned(), pandas.to_string());
    }
    Schema::new_with_metadata(fields, metadata)
}

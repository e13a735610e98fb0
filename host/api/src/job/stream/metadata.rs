//! What a source's schema says beside its fields.

use std::collections::HashMap;

use arrow_schema::{Field, Schema};
use serde_json::Value;

/// Without it pandas loses its index, and makes floats of integers that have NULLs.
pub const PANDAS: &str = "pandas";

/// A schema of `fields`, with as much of the source's metadata as still holds.
pub fn schema_after(source: &Schema, fields: Vec<Field>) -> Schema {
    let mut metadata = source.metadata().clone();
    if let Some(Ok(mut pandas)) = metadata.get(PANDAS).map(|text| serde_json::from_str::<Value>(text))
        && let Some(Value::Array(columns)) = pandas.get_mut("columns")
    {
        let old: HashMap<_, _> =
            source.fields().iter().map(|it| (it.name().as_str(), it.data_type())).collect();
        let new: HashMap<_, _> = fields.iter().map(|it| (it.name().as_str(), it.data_type())).collect();
        let is_retyped = |name: &str| new.get(name).is_some_and(|data_type| old.get(name) != Some(data_type));
        for column in
            columns.iter_mut().filter(|column| column["field_name"].as_str().is_some_and(is_retyped))
        {
            // These leave the choice to the Arrow type. The entry stays, since an index may refer to it.
            (column["pandas_type"], column["numpy_type"], column["metadata"]) =
                ("object".into(), "object".into(), Value::Null);
        }
        metadata.insert(PANDAS.to_owned(), pandas.to_string());
    }
    Schema::new_with_metadata(fields, metadata)
}

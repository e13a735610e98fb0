//! What transforms share that pair each source column with one destination column.

use dtspump_plugin::{Column, ColumnType, DataType, Error, Output, Result, Schema, check_schema};

/// Describes one output for each source column. With no list in the package, each column keeps its name.
/// `result` gives the type that a column yields.
pub fn describe(
    source: &[Column],
    listed: Option<&[String]>,
    result: impl Fn(&Column) -> ColumnType,
) -> Result<Option<Vec<Output>>> {
    check_counts(source.len(), listed.map_or(source.len(), <[_]>::len))?;
    let output = |(index, column): (usize, &Column)| Output {
        name: listed.map_or(&column.name, |listed| &listed[index]).clone(),
        column_type: Some(result(column)),
    };
    Ok(Some(source.iter().enumerate().map(output).collect()))
}

/// Checks each pair against the package's `flags`, and gives the number of pairs.
pub fn validate(schema: &Schema, result: impl Fn(&Column) -> ColumnType) -> Result<usize> {
    check_counts(schema.source.len(), schema.destination.len())?;
    for (from, to) in schema.source.iter().zip(&schema.destination) {
        let ColumnType { data_type, nullable } = result(from);
        check_schema(&Column { name: from.name.clone(), data_type, nullable }, to, schema.flags)?;
    }
    Ok(schema.source.len())
}

/// Text of any length. A new column gets no width, since text can grow: ß becomes SS.
pub fn any_text(column: &Column) -> ColumnType {
    ColumnType { data_type: DataType::TEXT, nullable: column.nullable }
}

/// A text column's own type, and text for any other.
pub fn as_text(column: &Column) -> ColumnType {
    if matches!(column.data_type, DataType::Text { .. }) { column.column_type() } else { any_text(column) }
}

fn check_counts(source: usize, destination: usize) -> Result<()> {
    if source == destination {
        return Ok(());
    }
    Err(Error::fatal(format_args!(
        "it pairs each source column with one destination column, but was given {source} and {destination}; \
         make `source` and `destination` equally long"
    )))
}

//! Small queries and commands, which a dialect runs through whichever connector has reached its database.

use dtspump_core::database::sql::quoted;
use dtspump_core::database::{EachRow, RowSink, SqlResult};
use dtspump_core::error::Error;
use dtspump_plugin::Value;
use dtspump_runtime::variables::text_form;

/// The rows of a small result, as text. NULL is empty.
pub type TextRows = Vec<Vec<String>>;

/// A connection on which any failure ends the task.
pub trait SqlRunner {
    /// An error that names the database.
    fn error(&self, message: String) -> Error;

    fn quote(&self, name: &str) -> String {
        quoted(name)
    }

    fn query(&mut self, sql: &str, parameters: &[Value<'_>]) -> Result<TextRows, Error>;

    /// Runs statements that have no parameters.
    fn execute(&mut self, sql: &str) -> Result<(), Error>;
}

/// Collects the rows that `run` gives to a sink.
pub fn text_rows(run: impl FnOnce(&mut dyn RowSink) -> SqlResult<u64>) -> SqlResult<TextRows> {
    let text = |value: Value<'_>| match value {
        Value::Binary(name) => String::from_utf8_lossy(name).into_owned(),
        _ => text_form(value),
    };
    let mut rows = Vec::new();
    run(&mut EachRow::new(|cells, _| {
        rows.push(cells.row(0).map(text).collect());
        Ok(())
    }))?;
    Ok(rows)
}

/// Runs a query that has `N` columns, and text for each parameter.
pub fn ask<const N: usize>(
    server: &mut dyn SqlRunner,
    sql: &str,
    parameters: &[&str],
) -> Result<Vec<[String; N]>, Error> {
    let rows = server.query(sql, &Vec::from_iter(parameters.iter().copied().map(Value::Text)))?;
    Ok(rows.into_iter().filter_map(|row| row.try_into().ok()).collect())
}

/// Whether a query, which has text for each parameter, gives any row.
pub fn finds_row(server: &mut dyn SqlRunner, sql: &str, parameters: &[&str]) -> Result<bool, Error> {
    Ok(!server.query(sql, &Vec::from_iter(parameters.iter().copied().map(Value::Text)))?.is_empty())
}

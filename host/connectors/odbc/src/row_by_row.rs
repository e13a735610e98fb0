//! Writes rows one at a time, where an array of them gives no sure answer on MySQL or PostgreSQL.
//!
//! Their upsert is an INSERT, which is checked as a whole row before it meets the row with its key. So the
//! columns that a load leaves alone can get it refused. And a count of 0 need not mean that a row was dropped.

use dtspump_core::database::{BufferedRows, SqlError, SqlResult};
use dtspump_database::Load;
use dtspump_database::dialect::TableDetails;
use dtspump_plugin::Value;

use super::connection::OdbcConnection;
use super::driver::Product;
use super::query::OdbcStatement;

/// A statement, and the written column for each of its marks.
struct KeyedStatement {
    prepared: OdbcStatement,
    columns: Vec<usize>,
}

impl KeyedStatement {
    /// Runs the statement, and says whether it found or changed a row.
    fn meets_row(&mut self, odbc: &OdbcConnection, row: &[Value<'_>]) -> SqlResult<bool> {
        let (values, mut found) =
            (Vec::from_iter(self.columns.iter().map(|&at| row[at])), BufferedRows::default());
        let changed = odbc.run(&mut self.prepared, &values, &mut found)?;
        Ok(changed > 0 || found.len > 0)
    }
}

pub struct RowUpdater {
    /// The UPDATE, which is `None` if only the key is written.
    update: Option<KeyedStatement>,
    find: KeyedStatement,
    /// PostgreSQL's query for the row as the update would have left it, and its columns.
    find_same: Option<(String, Vec<usize>)>,
}

impl RowUpdater {
    pub fn new(odbc: &OdbcConnection, load: &Load, table: &TableDetails) -> SqlResult<Self> {
        let names: Vec<_> = load.written_names().collect();
        let (key, mut changed): (Vec<_>, Vec<_>) =
            (0..names.len()).partition(|&at| load.is_in_key(names[at]));
        changed.retain(|&at| !table.is_identity(names[at]));
        let each = |columns: &[usize], operator: &str, separator: &str| {
            Vec::from_iter(columns.iter().map(|&at| format!("{} {operator} ?", odbc.driver.quote(names[at]))))
                .join(separator)
        };
        let (table, has_key, all) = (&load.table, each(&key, "=", " AND "), [&changed[..], &key].concat());
        let step = |sql: String, columns: &[usize]| {
            odbc.prepare(&sql).map(|prepared| KeyedStatement { prepared, columns: columns.to_vec() })
        };
        let update = format!("UPDATE {table} SET {} WHERE {has_key}", each(&changed, "=", ", "));
        let is_same = each(&changed, "IS NOT DISTINCT FROM", " AND ");
        let find_same = format!("SELECT 1 FROM {table} WHERE {is_same} AND {has_key}");
        let may_drop = odbc.driver.product == Product::Postgres && !changed.is_empty();
        Ok(Self {
            update: (!changed.is_empty()).then(|| step(update, &all)).transpose()?,
            find: step(format!("SELECT 1 FROM {table} WHERE {has_key} FOR UPDATE"), &key)?,
            find_same: may_drop.then_some((find_same, all)),
        })
    }

    /// Updates the row that has the key, and says whether there is one.
    pub fn update(&mut self, odbc: &OdbcConnection, row: &[Value<'_>]) -> SqlResult<bool> {
        if self.update.as_mut().map_or(Ok(false), |update| update.meets_row(odbc, row))? {
            return Ok(true);
        } else if !self.find.meets_row(odbc, row)? {
            return Ok(false);
        }
        // MySQL does not count an update that changes nothing, and a trigger of PostgreSQL's may skip one.
        let Some((sql, columns)) = &self.find_same else { return Ok(true) };
        let mut find_same = KeyedStatement { prepared: odbc.prepare(sql)?, columns: columns.clone() };
        if find_same.meets_row(odbc, row)? { Ok(true) } else { Err(SqlError::ignored()) }
    }
}

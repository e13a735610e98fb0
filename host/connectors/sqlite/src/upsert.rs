//! Updates the row that has a key, or else inserts one.

use std::ops::Range;

use dtspump_core::database::sql::quoted;
use dtspump_core::database::{SqlError, SqlResult};
use dtspump_core::rows::Cells;
use dtspump_database::Load;
use dtspump_plugin::Value;
use rusqlite::types::Value as Stored;
use rusqlite::{Connection, Result, Statement};

use super::SqliteSession;
use super::encoder::{bindable, value_of};
use super::insert::verb;
use super::spellings::{Spellings, stored};

/// A column of the unique index that an upsert goes by.
pub struct KeyColumn {
    name: String,
    /// The index's collation, which need not be the column's.
    collation: String,
    /// The column's spellings. `None` if its type has only one.
    spellings: Option<Spellings>,
}

impl KeyColumn {
    /// The key of a load whose table exists by now. `None` if no unique index has just its columns.
    pub fn all(connection: &Connection, load: &Load, table: &str) -> Result<Option<Vec<Self>>> {
        let sql = r#"SELECT i.name, coalesce(c.name, ''), c.coll FROM pragma_index_list(?1) AS i, pragma_index_xinfo(i.name) AS c
                     WHERE i."unique" AND NOT i.partial AND c.key
                     UNION ALL SELECT '', name, 'BINARY' FROM pragma_table_info(?1) WHERE pk"#;
        let mut statement = connection.prepare(sql)?;
        let columns = statement.query_map([table], |row| <(String, String, String)>::try_from(row))?;
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let is_key = |index: &&[(String, String, String)]| load.is_key(index.iter().map(|it| &it.1));
        let column = |(_, name, collation)| Self { name, collation, spellings: None };
        let index = columns.chunk_by(|a, b| a.0 == b.0).find(is_key);
        Ok(index.map(|index| index.iter().cloned().map(column).collect()))
    }

    /// Reads the whole column, if its type has several spellings.
    pub fn scan(&mut self, connection: &Connection, table: &str) -> Result<()> {
        let sql = "SELECT type FROM pragma_table_xinfo(?) WHERE name = ?";
        let declaration: String = connection.query_row(sql, [table, &self.name], |row| row.get(0))?;
        self.spellings = Spellings::sample(connection, table, &self.name, &declaration)?;
        self.spellings.iter_mut().try_for_each(|spellings| spellings.scan(connection))
    }
}

/// The statements for one row. In each, `?N` is the Nth written column.
pub struct UpsertStatements {
    /// Where each column of the key is among the written ones.
    places: Vec<usize>,
    find: String,
    /// The query that finds the row only if an update would change nothing.
    find_same: String,
    /// The UPDATE, which is `None` if only the key is written.
    update: Option<String>,
    /// The INSERT, which updates a row that has the key.
    pub insert: String,
}

impl UpsertStatements {
    pub fn new(load: &Load, key: &[KeyColumn], replaces: bool) -> Self {
        let (table, verb) = (&load.table, |word| verb(word, replaces));
        let names: Vec<_> = load.written_names().collect();
        let place = |column: &KeyColumn| names.iter().position(|name| *name == column.name);
        let places: Vec<_> = key.iter().map(|column| place(column).expect("a key is written")).collect();
        let test = |(column, place): (&KeyColumn, &usize)| {
            format!("{} = ?{} COLLATE {}", quoted(&column.name), place + 1, quoted(&column.collation))
        };
        let test = Vec::from_iter(key.iter().zip(&places).map(test)).join(" AND ");
        let changed = (0..names.len()).filter(|place| !places.contains(place));
        let is_same = |at: usize| format!(" AND {} IS ?{} COLLATE BINARY", quoted(names[at]), at + 1);
        let find = format!("SELECT 1 FROM {table} WHERE {test}");
        let find_same = find.clone() + &String::from_iter(changed.clone().map(is_same));
        let changes =
            Vec::from_iter(changed.map(|at| format!("{} = ?{}", quoted(names[at]), at + 1))).join(",");
        let action = if changes.is_empty() { "NOTHING".to_owned() } else { format!("UPDATE SET {changes}") };
        let update = format!("{} {table} SET {changes} WHERE {test}", verb("UPDATE"));
        let list = Vec::from_iter(load.written_names().map(quoted)).join(",");
        let target = Vec::from_iter(key.iter().map(|column| quoted(&column.name))).join(",");
        let (verb, marks) = (verb("INSERT"), vec!["?"; names.len()].join(","));
        let insert =
            format!("{verb} INTO {table} ({list}) VALUES ({marks}) ON CONFLICT ({target}) DO {action}");
        Self { places, find, find_same, update: (!changes.is_empty()).then_some(update), insert }
    }
}

/// Runs a statement on as many of `values` as it takes, and says whether it found or changed a row.
fn meets_row(connection: &Connection, statement: &mut Statement<'_>, values: &[Value<'_>]) -> Result<bool> {
    for (index, value) in values.iter().enumerate().take(statement.parameter_count()) {
        statement.raw_bind_parameter(index + 1, bindable(*value))?;
    }
    let has_row = statement.raw_query().next()?.is_some();
    Ok(if statement.readonly() { has_row } else { connection.changes() > 0 })
}

/// The row with its key as the table spells it, if the table has that key in another spelling.
fn with_stored_key(
    connection: &Connection,
    upsert: &UpsertStatements,
    key: &[KeyColumn],
    values: &[Value<'_>],
) -> Result<Option<Vec<Stored>>> {
    let mut rows: Vec<Vec<Stored>> = Vec::new();
    for (column, &place) in key.iter().zip(&upsert.places) {
        let Some(spellings) = &column.spellings else { continue };
        let others = spellings.others(values[place])?;
        if rows.is_empty() && !others.is_empty() {
            rows.push(values.iter().copied().map(stored).collect());
        }
        let so_far = rows.len();
        for other in others {
            for index in 0..so_far {
                let row = rows[index].clone();
                rows.push_mut(row)[place] = other.clone();
            }
        }
    }
    for row in rows {
        let values = Vec::from_iter(row.iter().map(value_of));
        if meets_row(connection, &mut *connection.prepare_cached(&upsert.find)?, &values)? {
            return Ok(Some(row));
        }
    }
    Ok(None)
}

impl SqliteSession {
    /// Upserts rows one at a time, and names the one that is refused.
    pub(super) fn upsert(&self, load: &Load, cells: &Cells, rows: Range<usize>) -> SqlResult<()> {
        let key = &mut *self.key.borrow_mut();
        let (connection, upsert) = (self.attempt()?, UpsertStatements::new(load, key, self.replaces));
        let mut insert = self.fatal(connection.prepare_cached(&upsert.insert))?;
        // An INSERT is checked as a whole row before it meets the row with its key.
        let first =
            upsert.update.as_ref().map_or(Some(&upsert.find), |update| load.is_partial().then_some(update));
        let mut first = self.fatal(first.map(|sql| connection.prepare_cached(sql)).transpose())?;
        let mut write = |values: &[Value<'_>]| -> Result<bool> {
            let is_done = first.as_mut().map_or(Ok(false), |first| meets_row(connection, first, values))?;
            // A trigger may skip an update that changes nothing.
            Ok(is_done
                || meets_row(connection, &mut insert, values)?
                || meets_row(connection, &mut *connection.prepare_cached(&upsert.find_same)?, values)?)
        };
        let mut values = Vec::new();
        for row in rows {
            values.clear();
            values.extend(cells.row(row));
            let written = match self.fatal(with_stored_key(connection, &upsert, key, &values))? {
                Some(found) => write(&Vec::from_iter(found.iter().map(value_of))),
                None => write(&values),
            };
            if !written.map_err(|error| self.failure(&error).at_row(row))? {
                return Err(SqlError::ignored().at_row(row));
            }
            for (column, &place) in key.iter_mut().zip(&upsert.places) {
                self.fatal(column.spellings.iter_mut().try_for_each(|it| it.note(values[place])))?;
            }
        }
        Ok(())
    }
}

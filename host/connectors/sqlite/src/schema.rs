//! Reads what a SQLite database says about its tables.

use std::collections::HashSet;

use dtspump_core::database::sql::quoted;
use dtspump_core::database::{Catalog, NativeType, SqlResult, Table, TableColumn, TableName};
use dtspump_core::error::Error;
use dtspump_core::rows::ColumnSchema;
use dtspump_package::Located;
use dtspump_plugin::{DataType, Value};
use rusqlite::{Connection, OptionalExtension};

use super::access::TableAccess;
use super::types::{self, DeclaredType, Meaning};
use super::{LEXICON, SqliteSession};

impl Catalog for SqliteSession {
    fn declare(&self, column: &ColumnSchema) -> String {
        types::declare(column)
    }

    fn table_names(&mut self) -> Result<Vec<String>, Error> {
        let sql = "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY 1";
        let query = self.connection.prepare(sql);
        self.fatal(query.and_then(|mut query| query.query_map([], |row| row.get(0))?.collect()))
    }

    fn find_table(&mut self, name: &Located<TableName>) -> Result<(String, Option<Table>), Error> {
        if name.parts.len() > 1 + usize::from(name.parts[0].text.eq_ignore_ascii_case("main")) {
            let message = format!("`{}` names a schema, and a SQLite database has only `main`", name.written);
            return Err(name.error(message).help(name.quoting_help()).into());
        }
        Ok((quoted(name.last()), self.fatal(find_table(&self.connection, name.last()))?))
    }

    fn find_referrer(&mut self, table: &Table) -> Result<Option<String>, Error> {
        // A view is emptied by its trigger. If it has none, the load will say so.
        let emptying = format!("DELETE FROM {}", quoted(&table.name));
        let access =
            table.is_view.then(|| TableAccess::of(&mut self.connection, &emptying).unwrap_or_default());
        let mut emptied = access.iter().flat_map(|access| &access.deletes).chain([&table.name]);
        self.fatal(emptied.find_map(|it| find_referrer(&self.connection, it).transpose()).transpose())
    }

    fn tables_read(&mut self, sql: &str, _parameters: &[Value<'_>], _table: &str) -> SqlResult<Vec<String>> {
        let reads = TableAccess::of(&mut self.connection, sql).map_err(|error| self.failure(&error))?.reads;
        Ok(reads.iter().map(|(table, _)| table.to_ascii_lowercase()).collect())
    }
}

pub fn column_schema(name: &str, declaration: &str) -> ColumnSchema {
    if let Meaning::Typed(data_type) = DeclaredType::parse(declaration).meaning {
        return ColumnSchema::new(name, data_type);
    }
    ColumnSchema { untyped: true, ..ColumnSchema::new(name, DataType::TEXT) }
}

fn find_table(connection: &Connection, name: &str) -> rusqlite::Result<Option<Table>> {
    let sql = "SELECT name, type = 'view', strict FROM pragma_table_list(?) WHERE schema = 'main'";
    let found = connection.query_row(sql, [name], |row| <(String, bool, bool)>::try_from(row)).optional()?;
    let Some((name, is_view, is_strict)) = found else { return Ok(None) };

    // The catalog says BLOB for a view's column that has no type.
    let view =
        is_view.then(|| connection.prepare(&format!("SELECT * FROM {}", quoted(&name)))).transpose()?;
    let is_untyped = |name: &str| {
        view.iter().flat_map(|view| view.columns()).any(|it| it.name() == name && it.decl_type().is_none())
    };
    // Hidden 1 is a virtual table's hidden column; 2 and 3 are generated columns.
    let sql = r#"SELECT name, type, "notnull", pk, hidden > 1, (SELECT max(pk) FROM pragma_table_info(?1))
                 FROM pragma_table_xinfo(?1) WHERE hidden <> 1"#;
    let column = |row: &rusqlite::Row<'_>| {
        let (name, mut declaration, not_null, key, is_computed, keys): (String, String, bool, u32, _, u32) =
            row.try_into()?;
        // It then has no affinity, like a column with no type.
        if is_strict && declaration.eq_ignore_ascii_case("ANY") || declaration == "BLOB" && is_untyped(&name)
        {
            declaration.clear();
        }
        // Given NULL, such a column takes the next free number.
        let is_row_id = key == 1 && keys == 1 && declaration.eq_ignore_ascii_case("INTEGER");
        let mut schema = column_schema(&name, &declaration);
        schema.column.nullable = !not_null || is_row_id;
        let native = NativeType { name: declaration, ..NativeType::default() };
        Ok(TableColumn { schema, native, is_computed })
    };
    let columns = connection.prepare(sql)?.query_map([&name], column)?.collect::<rusqlite::Result<_>>()?;
    let sql = r#"SELECT 1 FROM pragma_foreign_key_list(?1) WHERE "table" = ?1 COLLATE NOCASE"#;
    let refers_to_itself = connection.prepare(sql)?.exists([&name])?;
    Ok(Some(Table { name, is_view, columns, refers_to_itself }))
}

/// Whether ON CONFLICT REPLACE might have a row of the `written` columns delete one that has another key. Where
/// they have only one key, a row just takes the place of its older self.
pub fn replaces_others(connection: &Connection, table: &str, written: &[&str]) -> rusqlite::Result<bool> {
    let sql = "SELECT i.name, c.name FROM pragma_index_list(?1) AS i, pragma_index_info(i.name) AS c WHERE i.origin = 'u'
               UNION ALL SELECT '', name FROM pragma_table_info(?1) WHERE pk";
    let mut keys = HashSet::new();
    for part in connection.prepare(sql)?.query_map([table], |row| <(String, String)>::try_from(row))? {
        let (key, column) = part?;
        keys.extend(written.contains(&&*column).then_some(key));
    }
    let sql = "SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ?";
    let definition: Option<String> = connection.query_row(sql, [table], |row| row.get(0)).optional()?;
    let words: Vec<_> = LEXICON.code(&definition.unwrap_or_default()).map(str::to_ascii_uppercase).collect();
    Ok(keys.len() > 1 && words.windows(2).any(|pair| pair == ["CONFLICT", "REPLACE"]))
}

/// Another table that has rows which refer to rows of `table`.
fn find_referrer(connection: &Connection, table: &str) -> rusqlite::Result<Option<String>> {
    let sql = r#"SELECT other.name, key."from" FROM sqlite_schema AS other, pragma_foreign_key_list(other.name) AS key
                 WHERE other.type = 'table' AND key."table" = ?1 COLLATE NOCASE AND other.name <> ?1"#;
    for key in connection.prepare(sql)?.query_map([table], |row| <(String, String)>::try_from(row))? {
        let (other, column) = key?;
        let sql = format!("SELECT 1 FROM {} WHERE {} IS NOT NULL", quoted(&other), quoted(&column));
        if connection.prepare(&sql)?.exists([])? {
            return Ok(Some(other));
        }
    }
    Ok(None)
}

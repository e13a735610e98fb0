//! Reads what a SQLite database says about its tables.

use rusqlite::{Connection, OptionalExtension};

use super::quoted;
use super::types::{Affinity, Declared};
use crate::package::{Located, PackageError};

pub struct Table {
    /// As the database spells it.
    pub name: String,
    pub is_view: bool,
    pub columns: Vec<TableColumn>,
    /// Whether a row's foreign key may refer to another row of this table.
    pub refers_to_itself: bool,
}

pub struct TableColumn {
    pub name: String,
    pub declared: Declared,
    pub nullable: bool,
    pub is_computed: bool,
}

/// The name that the package's `table` stands for. It is read as SQL would read it.
pub fn table_name(written: &Located<String>) -> Result<String, PackageError> {
    let (mut parts, mut rest) = (Vec::new(), written.trim());
    loop {
        let (part, after) =
            take_name(rest).ok_or_else(|| written.error("a quote in the name is never closed"))?;
        parts.push(part);
        match after.trim_start().strip_prefix('.') {
            Some(next) => rest = next.trim_start(),
            None if after.is_empty() => break,
            None => return Err(written.error("there is text after the quoted name")),
        }
    }
    match &parts[..] {
        [name] => Ok(name.clone()),
        [schema, name] if schema.eq_ignore_ascii_case("main") => Ok(name.clone()),
        _ => Err(written
            .error(format!("`{written}` names a schema, and a SQLite database has only `main`"))
            .help(format!("if the dot is part of the name, quote it: '{}'", quoted(written)))),
    }
}

/// The first name in `text`, and what follows it.
fn take_name(text: &str) -> Option<(String, &str)> {
    let closing = match text.chars().next() {
        Some('[') => ']',
        Some(quote @ ('"' | '`')) => quote,
        _ => {
            let (name, rest) = text.split_at(text.find('.').unwrap_or(text.len()));
            return Some((name.trim_end().to_owned(), rest));
        }
    };
    let (mut name, mut rest) = (String::new(), &text[1..]);
    loop {
        let (piece, after) = rest.split_once(closing)?;
        name.push_str(piece);
        let Some(after) = after.strip_prefix(closing) else { return Some((name, after)) };
        name.push(closing);
        rest = after;
    }
}

/// The tables and views that the user made.
pub fn table_names(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let sql = "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY 1";
    connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
}

pub fn find_table(connection: &Connection, name: &str) -> rusqlite::Result<Option<Table>> {
    let sql = "SELECT name, type = 'view', strict FROM pragma_table_list(?) WHERE schema = 'main'";
    let found = connection.query_row(sql, [name], |row| <(String, bool, bool)>::try_from(row)).optional()?;
    let Some((name, is_view, is_strict)) = found else { return Ok(None) };

    // Hidden 1 is a virtual table's hidden column; 2 and 3 are generated columns.
    let sql = r#"SELECT name, type, "notnull", pk, hidden > 1, (SELECT max(pk) FROM pragma_table_info(?1))
                 FROM pragma_table_xinfo(?1) WHERE hidden <> 1"#;
    let column = |row: &rusqlite::Row<'_>| {
        let (name, declaration, not_null, key, is_computed, keys): (_, String, bool, u32, _, u32) =
            row.try_into()?;
        let mut declared = Declared::parse(&declaration);
        if is_strict && declaration.eq_ignore_ascii_case("ANY") {
            declared.affinity = Affinity::None;
        }
        // Given NULL, such a column takes the next free number.
        let is_row_id = key == 1 && keys == 1 && declaration.eq_ignore_ascii_case("INTEGER");
        Ok(TableColumn { name, declared, nullable: !not_null || is_row_id, is_computed })
    };
    let columns = connection.prepare(sql)?.query_map([&name], column)?.collect::<rusqlite::Result<_>>()?;
    let sql = r#"SELECT 1 FROM pragma_foreign_key_list(?1) WHERE "table" = ?1 COLLATE NOCASE"#;
    let refers_to_itself = connection.prepare(sql)?.exists([&name])?;
    Ok(Some(Table { name, is_view, columns, refers_to_itself }))
}

/// Another table that has rows which refer to rows of `table`.
pub fn find_referrer(connection: &Connection, table: &str) -> rusqlite::Result<Option<String>> {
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

//! The SQL and the types of MySQL and MariaDB.

use std::collections::{BTreeSet, HashMap};

use dtspump_core::database::NativeType;
use dtspump_core::database::sql::Lexicon;
use dtspump_core::error::Error;
use dtspump_plugin::{DataType, Value};

use super::catalog::{Referrer, ask_by_schema, table_names_in};
use super::limits::UTF8_CODE_PAGE;
use super::writing::each;
use super::{
    CatalogSql, Dialect, LoadSql, STANDARD, TableDetails, TablePath, TypeRules, ValueLimit, WrittenColumns,
};
use crate::runner::{SqlRunner, finds_row};

pub const DIALECT: Dialect = Dialect {
    name: "MySQL",
    lexicon: Lexicon { backticks: true, backslashes: true, ..Lexicon::STANDARD },
    reads_snapshots: true,
    // Without the first mode it bends a value to fit, and without the second it renumbers an id of 0. The write
    // timeout is how long it lets a slow reader pause.
    settings: "SET SESSION sql_mode = CONCAT(REPLACE(@@sql_mode, 'EMPTY_STRING_IS_NULL', ''), \
            ',STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'), \
        default_storage_engine = InnoDB, net_write_timeout = 86400, \
        lock_wait_timeout = IF(@@lock_wait_timeout < 86400, @@lock_wait_timeout, {LOCK_SECONDS}), \
        innodb_lock_wait_timeout = IF(@@innodb_lock_wait_timeout = 50, {LOCK_SECONDS}, @@innodb_lock_wait_timeout)",
    fatal_codes: &[1021, 1053, 1114, 1153, 1205, 1206, 1213, 1290, 1317, 1927, 1969, 2006, 2013],
    catalog: CatalogSql {
        most_name_parts: 2,
        counts_names_in_bytes: false,
        table_names: Some(
            "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() ORDER BY 1",
        ),
        ask_about: ask_by_schema,
        columns: "SELECT c.column_name, c.extra REGEXP '(VIRTUAL|STORED) GENERATED', \
                IF(c.extra LIKE '%auto_increment%', 'yes', ''), c.column_type, \
                IF(c.character_set_name LIKE 'utf8%', 65001, 0), c.numeric_scale, \
                IF(t.table_type = 'VIEW', 'view', IF(e.transactions = 'YES', '', t.engine)) \
            FROM information_schema.tables t JOIN information_schema.columns c USING (table_schema, table_name) \
            LEFT JOIN information_schema.engines e ON e.engine = t.engine \
            WHERE t.table_schema = COALESCE(?, DATABASE()) AND t.table_name = ?",
        add_details,
        referrers: "SELECT table_schema, table_name, column_name FROM information_schema.key_column_usage \
            WHERE referenced_table_schema = COALESCE(?, DATABASE()) AND BINARY referenced_table_name = ? \
                AND NOT (table_schema = referenced_table_schema AND table_name = referenced_table_name)",
        find_referrer,
        unique_indexes: Some(
            "SELECT index_name, IF(sub_part IS NULL, column_name, '') FROM information_schema.statistics \
             WHERE table_schema = COALESCE(?, DATABASE()) AND table_name = ? AND non_unique = 0 ORDER BY 1",
        ),
        first_row: |rows| format!("SELECT 1 {rows} LIMIT 1"),
    },
    types: TypeRules {
        own_type,
        key_type: Some(key_type),
        own_limit,
        most_digits: Some((65, 30)),
        has_infinity: false,
        ..TypeRules::STANDARD
    },
    load: LoadSql {
        write_row,
        swap_tables: |[table, new, old], _| vec![format!("RENAME TABLE {table} TO {old}, {new} TO {table}")],
        ..LoadSql::STANDARD
    },
    ..STANDARD
};

fn add_details(server: &mut dyn SqlRunner, table: &mut TableDetails) -> Result<(), Error> {
    // The zone may be called SYSTEM, so it is told by two midnights of UTC, half a year apart.
    let sql = "SELECT 1 FROM DUAL WHERE FROM_UNIXTIME(1577836800) <> '2020-01-01' \
         OR FROM_UNIXTIME(1593561600) <> '2020-07-01'";
    table.has_local_time = finds_row(server, sql, &[])?;
    Ok(())
}

/// Finds a table that refers to `table`. A view's rows are deleted from the tables under it.
fn find_referrer(catalog: &CatalogSql, server: &mut dyn SqlRunner, table: &TableDetails) -> Referrer {
    let query = format!("SELECT * FROM {}", table.path.sql(server));
    let tables = if table.is_view { tables_under(server, &query)? } else { vec![table.path.clone()] };
    tables.iter().find_map(|table| catalog.first_referrer(server, table).transpose()).transpose()
}

/// The tables that a query reads, each by a name that starts with that of its server.
pub fn tables_read(server: &mut dyn SqlRunner, sql: &str) -> Result<Vec<String>, Error> {
    let host = server.query("SELECT CONCAT_WS(' ', @@hostname, @@port, @@datadir)", &[])?.concat().concat();
    let tables = tables_under(server, sql)?;
    Ok(tables.iter().map(|path| format!("{host} {}", path.sql(server).to_lowercase())).collect())
}

/// The tables that a query names, and those that the views and routines among those name in turn.
fn tables_under(server: &mut dyn SqlRunner, sql: &str) -> Result<Vec<TablePath>, Error> {
    let question = "SELECT table_schema, table_name, view_definition FROM information_schema.views \
         WHERE table_schema <> 'sys' UNION ALL \
         SELECT routine_schema, routine_name, routine_definition FROM information_schema.routines \
         WHERE routine_schema <> 'sys'";
    let (rows, mut definitions) = (server.query(question, &[])?, HashMap::new());
    for row in &rows {
        let name = (row[0].to_lowercase(), row[1].to_lowercase());
        definitions.entry(name).or_insert_with(Vec::new).push(&*row[2]);
    }
    let database = server.query("SELECT DATABASE()", &[])?.concat().concat();
    let (mut found, mut waiting) = (BTreeSet::new(), vec![(database, sql)]);
    while let Some((database, sql)) = waiting.pop() {
        for parts in table_names_in(DIALECT.lexicon, sql) {
            let (schema, name) =
                if let [schema, name, ..] = &parts[..] { (schema, name) } else { (&database, &parts[0]) };
            found.insert((schema.clone(), name.clone()));
            let bodies = definitions.remove(&(schema.to_lowercase(), name.to_lowercase()));
            waiting.extend(bodies.into_iter().flatten().map(|body| (schema.clone(), body)));
        }
    }
    Ok(found.into_iter().map(|(schema, name)| TablePath { qualifiers: vec![schema], name }).collect())
}

/// Waits for the lock that stands for a table, and gives its name and whether it was taken. Gives `None` on a
/// Galera cluster, which has no such locks.
pub fn take_lock(server: &mut dyn SqlRunner, table: &TablePath) -> Option<(String, bool)> {
    let sql = "SELECT name, GET_LOCK(name, @@lock_wait_timeout) \
         FROM (SELECT CONCAT(?, '_', CRC32(COALESCE(?, DATABASE(), ''))) AS name) AS given";
    let row = server.query(sql, &[Value::Text(&table.name), table.qualifiers.last().into()]).ok()?.pop()?;
    Some((row[0].clone(), row[1] == "1"))
}

pub fn release_lock(server: &mut dyn SqlRunner, name: &str) {
    // If this fails, the lock goes with the connection.
    let _ = server.query("SELECT RELEASE_LOCK(?)", &[Value::Text(name)]);
}

/// Whether a table has a row. The locking read waits for the commit of any other run that is loading it.
pub fn has_committed_row(server: &mut dyn SqlRunner, table: &str) -> Result<bool, Error> {
    finds_row(server, &format!("SELECT 1 FROM {table} LIMIT 1 LOCK IN SHARE MODE"), &[])
}

fn own_type(data_type: DataType) -> Option<String> {
    use DataType::*;
    Some(match data_type {
        // All the VARCHARs of a row share 64 KiB.
        Text { width: Some(width @ ..=255) } => format!("VARCHAR({width}) CHARACTER SET utf8mb4"),
        Text { .. } => "LONGTEXT CHARACTER SET utf8mb4".into(),
        Binary { width: Some(width @ ..=1000) } => format!("VARBINARY({width})"),
        Binary { .. } => "LONGBLOB".into(),
        Int8 => "TINYINT".into(),
        UInt8 => "TINYINT UNSIGNED".into(),
        UInt16 => "SMALLINT UNSIGNED".into(),
        UInt32 => "INT UNSIGNED".into(),
        UInt64 => "BIGINT UNSIGNED".into(),
        Float32 => "FLOAT".into(),
        Time => "TIME(6)".into(),
        Timestamp => "DATETIME(6)".into(),
        _ => return None,
    })
}

fn key_type(width: u32, product: &str) -> String {
    let collation = if product.contains("MariaDB") { "nopad" } else { "0900" };
    format!("VARCHAR({width}) CHARACTER SET utf8mb4 COLLATE utf8mb4_{collation}_bin")
}

fn own_limit(native: &NativeType, data_type: DataType) -> Option<ValueLimit> {
    let is_utf8 = native.code == UTF8_CODE_PAGE;
    let text_bytes = |bits: u32| ValueLimit::TextBytes { most: (1 << bits) - 1, is_utf8 };
    Some(match (&*native.name, data_type) {
        (name, DataType::Binary { width: Some(width) }) if name.starts_with("binary(") => {
            ValueLimit::Bytes(width as usize)
        }
        ("tinytext", _) => text_bytes(8),
        ("text", _) => text_bytes(16),
        ("mediumtext", _) => text_bytes(24),
        ("tinyint(1)", _) => ValueLimit::Flag,
        (name, _) if name.starts_with("year") => ValueLimit::Year,
        (name, _) if name.starts_with("enum(") || name.starts_with("set(") => {
            ValueLimit::Members(name.into())
        }
        (name, DataType::Float32 | DataType::Float64) if name.contains(',') => {
            ValueLimit::Number(usize::try_from(native.modifier).ok())
        }
        _ => return None,
    })
}

fn write_row(columns: &WrittenColumns<'_>, _table: &TableDetails) -> String {
    let insert =
        format!("INSERT INTO {} ({}) VALUES ({})", columns.table, columns.all.join(", "), columns.marks());
    let Some(first) = columns.key.first() else { return insert };
    // It would update a row that clashes in any unique index. The cast then fails, and shows its text.
    let is_match = each(&columns.key, " AND ", |name| format!("{name} = VALUES({name})"));
    let clash = format!(
        "CAST(CONCAT('a row with another key has the same unique value', LEFT({first}, 0)) AS SIGNED)"
    );
    let changes = each(&columns.changed, "", |name| format!(", {name} = VALUES({name})"));
    format!("{insert} ON DUPLICATE KEY UPDATE {first} = IF({is_match} OR {clash}, {first}, {first}){changes}")
}

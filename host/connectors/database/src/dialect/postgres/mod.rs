//! PostgreSQL's SQL and its types, whether it is reached by its own protocol or by ODBC.

pub mod catalog;
pub mod values;

use dtspump_core::database::sql::Lexicon;
use dtspump_core::error::Error;
use values::type_tree::TypeTree;
use values::types::ScalarType;

use super::catalog::ask_by_name;
use super::writing::each;
use super::{CatalogSql, Dialect, LoadSql, STANDARD, TableDetails, TypeRules, WrittenColumns};
use crate::runner::{SqlRunner, ask, finds_row};

/// The words with which an INSERT may write an identity column.
pub const KEEPS_IDENTITIES: &str = "OVERRIDING SYSTEM VALUE ";

pub const DIALECT: Dialect = Dialect {
    name: "PostgreSQL",
    lexicon: Lexicon { dollar_quotes: true, ..Lexicon::STANDARD },
    reads_snapshots: true,
    errors_spread: true,
    settings: "SELECT set_config(name, '{LOCK_SECONDS}s', false) FROM pg_settings \
        WHERE name = 'lock_timeout' AND source = 'default'",
    is_about_a_row: |error| error.message.contains("row-level security"),
    catalog: CatalogSql {
        counts_names_in_bytes: true,
        ask_about: ask_by_name,
        columns: "SELECT attname, (attgenerated <> '')::int, pg_get_serial_sequence(attrelid::regclass::text, attname), \
                '', 0, CASE WHEN atttypid <> 'numeric'::regtype THEN NULL WHEN atttypmod < 0 THEN -1 \
                    ELSE (atttypmod - 4) & 2047 END, \
                CASE WHEN relkind IN ('v', 'f') THEN 'view' END \
            FROM pg_attribute JOIN pg_class c ON c.oid = attrelid \
            WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped",
        add_details,
        find_referrer: |_, server, table| {
            let name = table.path.sql(server);
            catalog::find_referrer(server, &name)
        },
        unique_indexes: Some(
            "SELECT indexrelid::text, attname FROM pg_index \
             JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1]) \
             WHERE indrelid = to_regclass(?) AND indisunique AND indpred IS NULL AND indexprs IS NULL ORDER BY 1",
        ),
        first_row: |rows| format!("SELECT 1 {rows} LIMIT 1"),
        ..CatalogSql::STANDARD
    },
    types: TypeRules {
        own_type: |data_type| Some(ScalarType::for_new(data_type).1),
        most_digits: None,
        nul_refusal: Some("PostgreSQL's text cannot hold a NUL; remove it, or use a bytea column"),
        ..TypeRules::STANDARD
    },
    load: LoadSql {
        write_row: |columns, table| write_row(columns, !table.identities.is_empty()),
        ..LoadSql::STANDARD
    },
    ..STANDARD
};

fn add_details(server: &mut dyn SqlRunner, table: &mut TableDetails) -> Result<(), Error> {
    let name = table.path.sql(server);
    let sql = "SELECT 1 FROM pg_class WHERE oid = to_regclass(?) AND relkind = 'r' AND relhassubclass";
    table.has_children = finds_row(server, sql, &[&name])?;
    let sql = "SELECT attname, atttypid::int8, atttypmod FROM pg_attribute \
         WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped";
    for [name, id, modifier] in ask(server, sql, &[&name])? {
        match TypeTree::of(server, id.parse().unwrap_or(0), modifier.parse().unwrap_or(-1))? {
            // A driver describes these, and they are checked by that.
            TypeTree::Single(kind) if !matches!(kind, ScalarType::LongNumeric { size: Some(_) }) => {}
            tree => table.type_trees.push((name, tree)),
        }
    }
    Ok(())
}

/// An INSERT of the written columns. With a key, it updates the row that has that key.
pub fn write_row(columns: &WrittenColumns<'_>, writes_identities: bool) -> String {
    let insert = columns.insert(if writes_identities { KEEPS_IDENTITIES } else { "" });
    if columns.key.is_empty() { insert } else { format!("{insert} {}", on_conflict(columns)) }
}

/// The clause that makes an INSERT update the row that has its key.
pub fn on_conflict(columns: &WrittenColumns<'_>) -> String {
    let changes = each(&columns.changed, ", ", |name| format!("{name} = excluded.{name}"));
    let action = if changes.is_empty() { "NOTHING".into() } else { format!("UPDATE SET {changes}") };
    format!("ON CONFLICT ({}) DO {action}", columns.key.join(", "))
}

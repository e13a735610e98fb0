//! Oracle's SQL and its types.

use dtspump_core::database::sql::{Blocks, Lexicon};
use dtspump_plugin::DataType;

use super::catalog::ask_by_schema;
use super::writing::each;
use super::{CatalogSql, Dialect, LoadSql, STANDARD, TableDetails, TypeRules, WrittenColumns};

pub const DIALECT: Dialect = Dialect {
    name: "Oracle",
    lexicon: Lexicon { blocks: Blocks::PlSql, ..Lexicon::STANDARD },
    reads_snapshots: true,
    settings: "ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = 'GREGORIAN' \
        NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF' \
        NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM' DDL_LOCK_TIMEOUT = {LOCK_SECONDS}",
    releases_savepoints: false,
    fatal_codes: &[28, 54, 60, 257, 1013, 1536, 1653, 1654, 3113, 3114, 3135, 30036],
    catalog: CatalogSql {
        most_name_parts: 2,
        counts_names_in_bytes: true,
        table_names: Some("SELECT table_name FROM user_tables UNION SELECT view_name FROM user_views"),
        ask_about: ask_by_schema,
        columns: "SELECT c.column_name, DECODE(c.virtual_column, 'YES', '1', '0'), \
                DECODE(c.default_on_null, 'YES', NVL2(i.generation_type, 'BY DEFAULT ON NULL', NULL), i.generation_type), \
                LOWER(c.data_type), '0', NVL(TO_CHAR(c.data_scale), DECODE(c.data_type, 'DATE', '0', '-1')), NULL \
            FROM all_tab_cols c LEFT JOIN all_tab_identity_cols i \
                ON i.owner = c.owner AND i.table_name = c.table_name AND i.column_name = c.column_name \
            WHERE c.owner = NVL(?, SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')) AND c.table_name = ?",
        referrers: "SELECT c.owner, c.table_name, c.column_name FROM all_constraints p \
            JOIN all_constraints f ON f.r_owner = p.owner AND f.r_constraint_name = p.constraint_name \
            JOIN all_cons_columns c ON c.owner = f.owner AND c.constraint_name = f.constraint_name \
            WHERE p.owner = NVL(?, SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')) AND p.table_name = ? \
                AND NOT (f.owner = p.owner AND f.table_name = p.table_name)",
        first_row: |rows| format!("SELECT 1 {rows} AND ROWNUM = 1"),
        ..CatalogSql::STANDARD
    },
    types: TypeRules {
        own_type,
        key_type: Some(|width, _| format!("VARCHAR2({width} CHAR)")),
        second_digits: 9,
        ..TypeRules::STANDARD
    },
    load: LoadSql { write_row, close_identity: Some(restart_identity), ..LoadSql::STANDARD },
    ..STANDARD
};

fn own_type(data_type: DataType) -> Option<String> {
    use DataType::*;
    Some(match data_type {
        Decimal { precision, scale } => format!("NUMBER({precision},{scale})"),
        Text { width: Some(width @ ..=1000) } => format!("VARCHAR2({width} CHAR)"),
        Text { .. } => "NCLOB".into(),
        Binary { width: Some(width @ ..=2000) } => format!("RAW({width})"),
        Binary { .. } => "BLOB".into(),
        Bool => "NUMBER(1)".into(),
        Int8 | UInt8 | Int16 | UInt16 => "NUMBER(5)".into(),
        Int32 | UInt32 => "NUMBER(10)".into(),
        Int64 => "NUMBER(19)".into(),
        Float32 => "BINARY_FLOAT".into(),
        Float64 => "BINARY_DOUBLE".into(),
        // No other type keeps a time without a date.
        Time => "VARCHAR2(18 CHAR)".into(),
        Timestamp => "TIMESTAMP(9)".into(),
        TimestampTz => "TIMESTAMP(9) WITH TIME ZONE".into(),
        _ => return None,
    })
}

fn write_row(columns: &WrittenColumns<'_>, _table: &TableDetails) -> String {
    if columns.key.is_empty() {
        return columns.insert("");
    }
    let values = each(&columns.all, ", ", |name| format!("? {name}"));
    columns.merge(&format!("t USING (SELECT {values} FROM dual) s"), |name| format!("s.{name}"))
}

/// Moves an identity past the values that a load has given it.
fn restart_identity(table: &str, column: &str, clause: &str) -> String {
    format!("ALTER TABLE {table} MODIFY ({column} GENERATED {clause} AS IDENTITY (START WITH LIMIT VALUE))")
}

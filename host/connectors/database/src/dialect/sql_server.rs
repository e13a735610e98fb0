//! SQL Server's Transact-SQL and its types.

use std::io::Write;

use dtspump_core::database::NativeType;
use dtspump_core::database::sql::{Blocks, Lexicon};
use dtspump_core::error::Error;
use dtspump_plugin::{DataType, Value};
use encoding_rs::Encoding;
use jiff::civil::DateTime;

use super::catalog::ask_by_name;
use super::limits::UTF8_CODE_PAGE;
use super::{CatalogSql, Dialect, LoadSql, TableDetails, TablePath, TypeRules, ValueLimit, WrittenColumns};
use crate::runner::{SqlRunner, TextRows};

pub const DIALECT: Dialect = Dialect {
    name: "SQL Server",
    lexicon: Lexicon { brackets: true, blocks: Blocks::TransactSql, ..Lexicon::STANDARD },
    reads_snapshots: false,
    errors_spread: true,
    // The server's `user options` may turn on NOCOUNT, which hides the counts that checkpoints need.
    settings: "SET ANSI_WARNINGS, ANSI_NULL_DFLT_ON ON; SET XACT_ABORT OFF; SET NOCOUNT OFF; \
        SET NUMERIC_ROUNDABORT OFF; SET TEXTSIZE 2147483647; \
        IF @@LOCK_TIMEOUT < 0 SET LOCK_TIMEOUT {LOCK_SECONDS}000",
    // A savepoint does not start the implicit transaction, and an explicit one starts both.
    savepoint: "IF @@TRANCOUNT = 0 BEGIN BEGIN TRANSACTION; IF @@TRANCOUNT > 1 COMMIT END; SAVE TRANSACTION",
    undo_savepoint: "ROLLBACK TRANSACTION",
    releases_savepoints: false,
    // Locks, a full disk or log, a read-only database, and a transaction that is lost.
    fatal_codes: &[1101, 1105, 1204, 1222, 3906, 3930, 9002],
    // The driver gives the state of a syntax error to all that it has no other for: a row, a key or a text that
    // is too long, a failed conversion, bad XML, a row policy, and what a trigger raises.
    is_about_a_row: |error| matches!(error.native, 511 | 1946 | 2628 | 3609 | 6522 | 8114 | 8169 | 8672 | 9400..=9499 | 33504 | 50_000..),
    catalog: CatalogSql {
        table_names: Some(
            "SELECT name FROM sys.objects WHERE type IN ('U', 'V') AND is_ms_shipped = 0 ORDER BY 1",
        ),
        ask_about,
        columns: "SELECT c.name, CASE WHEN c.is_computed = 1 OR c.system_type_id = 189 \
                OR COLUMNPROPERTY(c.object_id, c.name, 'GeneratedAlwaysType') > 0 THEN 1 ELSE 0 END, \
                CASE WHEN c.is_identity = 1 THEN 'yes' END, TYPE_NAME(c.system_type_id), \
                CAST(COLLATIONPROPERTY(c.collation_name, 'CodePage') AS int), NULL, \
                CASE WHEN o.type = 'V' THEN 'view' END \
            FROM sys.columns c JOIN sys.objects o ON o.object_id = c.object_id WHERE c.object_id = OBJECT_ID(?)",
        add_details,
        referrers: "SELECT s.name, t.name, c.name FROM sys.foreign_key_columns k \
            JOIN sys.tables t ON t.object_id = k.parent_object_id JOIN sys.schemas s ON s.schema_id = t.schema_id \
            JOIN sys.columns c ON c.object_id = t.object_id AND c.column_id = k.parent_column_id \
            WHERE k.referenced_object_id = OBJECT_ID(?) AND k.parent_object_id <> k.referenced_object_id",
        first_row: |rows| format!("SELECT TOP 1 1 {rows}"),
        ..CatalogSql::STANDARD
    },
    types: TypeRules {
        own_type,
        key_type: Some(|width, _| format!("nvarchar({width}) COLLATE Latin1_General_100_BIN2")),
        own_limit,
        second_digits: 7,
        has_infinity: false,
        ..TypeRules::STANDARD
    },
    load: LoadSql {
        write_row,
        open_identity: Some(|table| format!("SET IDENTITY_INSERT {table} ON")),
        close_identity: Some(|table, _, _| format!("SET IDENTITY_INSERT {table} OFF")),
        ..LoadSql::STANDARD
    },
};

/// Commits the transactions that a script has begun, however deep they are nested.
pub const COMMIT_ALL: &str = "WHILE @@TRANCOUNT > 0 COMMIT";

/// Runs a query about a table in the catalog of that table's own database.
fn ask_about(server: &mut dyn SqlRunner, path: &TablePath, sql: &str) -> Result<TextRows, Error> {
    let [database, _] = &path.qualifiers[..] else { return ask_by_name(server, path, sql) };
    let sql = sql.replace(" sys.", &format!(" {}.sys.", server.quote(database)));
    ask_by_name(server, path, &sql)
}

fn add_details(server: &mut dyn SqlRunner, table: &mut TableDetails) -> Result<(), Error> {
    let sql = "SELECT 1 FROM sys.indexes WHERE object_id = OBJECT_ID(?) AND ignore_dup_key = 1";
    table.drops_duplicates = !ask_about(server, &table.path, sql)?.is_empty();
    let sql = "SELECT name, collation_name FROM sys.columns WHERE object_id = OBJECT_ID(?) \
         AND system_type_id IN (167, 175) AND collation_name LIKE 'SQL[_]%'";
    let rows = ask_about(server, &table.path, sql)?;
    table.old_collations = rows.iter().map(|row| (server.quote(&row[0]), row[1].clone())).collect();
    Ok(())
}

fn own_type(data_type: DataType) -> Option<String> {
    use DataType::*;
    Some(match data_type {
        Text { width: Some(width @ ..=4000) } => format!("nvarchar({width})"),
        Text { .. } => "nvarchar(max)".into(),
        Binary { width: Some(width @ ..=8000) } => format!("varbinary({width})"),
        Binary { .. } => "varbinary(max)".into(),
        Bool => "bit".into(),
        UInt8 => "tinyint".into(),
        Money => "money".into(),
        Time => "time(7)".into(),
        Timestamp => "datetime2(7)".into(),
        TimestampTz => "datetimeoffset(7)".into(),
        Uuid => "uniqueidentifier".into(),
        _ => return None,
    })
}

fn own_limit(native: &NativeType, data_type: DataType) -> Option<ValueLimit> {
    Some(match (&*native.name, data_type) {
        ("datetime", _) => ValueLimit::Ticks,
        ("smalldatetime", _) => ValueLimit::Minutes,
        ("binary", DataType::Binary { width: Some(width) }) => ValueLimit::Bytes(width as usize),
        ("char" | "varchar" | "text", _) if native.code != UTF8_CODE_PAGE => {
            let label = match native.code {
                932 => "shift_jis".into(),
                936 => "gbk".into(),
                949 => "euc-kr".into(),
                950 => "big5".into(),
                page => format!("windows-{page}"),
            };
            ValueLimit::CodePage(Encoding::for_label(label.as_bytes()))
        }
        _ => return None,
    })
}

/// A moment that SQL Server's `datetime` can hold, as text that it reads alike in every language.
///
/// The driver sends a timestamp as `datetime2`, and no `datetime` that ends in 3 or 7 equals one of those. Text
/// takes the type of the column that it meets.
pub fn spell_datetime(moment: DateTime, room: &mut Vec<u8>) -> Option<Value<'_>> {
    if ![0, 3_000_000, 7_000_000].contains(&(moment.subsec_nanosecond() % 10_000_000)) {
        return None;
    }
    room.clear();
    write!(room, "{moment:.3}").ok()?;
    str::from_utf8(room).ok().map(Value::Text)
}

fn write_row(columns: &WrittenColumns<'_>, table: &TableDetails) -> String {
    let hint = match columns.key[..] {
        // An INSERT would drop a duplicate with a mere warning, and MERGE refuses it.
        [] if table.drops_duplicates && !columns.all.is_empty() => "",
        [] => return columns.insert(""),
        // Without the lock, two sessions could each find a key missing.
        _ => "WITH (HOLDLOCK) ",
    };
    let new_value = |name: &str| match table.old_collations.iter().find(|(column, _)| column == name) {
        // Compared with Unicode text, the column would be scanned for each row, and `ss` would match `ß`.
        Some((_, collation)) => format!("CAST(s.{name} COLLATE {collation} AS varchar(max))"),
        None => format!("s.{name}"),
    };
    columns.merge(&format!("{hint}{}", columns.values_source()), new_value) + ";"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::Diagnostic;

    fn statement(key: &[&str], table: &TableDetails) -> String {
        let names = |names: &[&str]| names.iter().map(|name| format!("[{name}]")).collect();
        let (all, changed) = (names(&["id", "k", "v"]), names(&["v"]));
        write_row(&WrittenColumns { table: "[x]", all, key: names(key), changed }, table)
    }

    #[test]
    fn an_upsert_compares_in_the_collation_of_its_key() {
        let old_collations = vec![("[k]".into(), "SQL_Latin1_General_CP1_CI_AS".into())];
        assert_eq!(
            statement(&["k"], &TableDetails { old_collations, ..TableDetails::default() }),
            "MERGE INTO [x] WITH (HOLDLOCK) AS t USING (VALUES (?, ?, ?)) AS s ([id], [k], [v]) \
             ON (t.[k] = CAST(s.[k] COLLATE SQL_Latin1_General_CP1_CI_AS AS varchar(max))) \
             WHEN MATCHED THEN UPDATE SET [v] = s.[v] \
             WHEN NOT MATCHED THEN INSERT ([id], [k], [v]) VALUES (s.[id], s.[k], s.[v]);"
        );
    }

    #[test]
    fn a_table_that_drops_duplicates_gets_no_plain_insert() {
        assert_eq!(
            statement(&[], &TableDetails::default()),
            "INSERT INTO [x] ([id], [k], [v]) VALUES (?, ?, ?)"
        );
        assert_eq!(
            statement(&[], &TableDetails { drops_duplicates: true, ..TableDetails::default() }),
            "MERGE INTO [x] AS t USING (VALUES (?, ?, ?)) AS s ([id], [k], [v]) ON (1 = 0) \
             WHEN NOT MATCHED THEN INSERT ([id], [k], [v]) VALUES (s.[id], s.[k], s.[v]);"
        );
    }

    #[test]
    fn a_bad_value_is_no_fault_of_the_table() {
        let error = |native| Diagnostic { state: "42000".into(), native, message: String::new() };
        let stops = |native| DIALECT.is_about_the_table(&error(native));
        assert_eq!([2628, 8114, 50_000, 102, 229].map(stops), [false, false, false, true, true]);
    }
}

//! Reads what a PostgreSQL database says about its tables.

use dtspump_core::database::sql::quoted;
use dtspump_core::database::{Catalog, NativeType, SqlResult, Table, TableColumn, TableName};
use dtspump_core::error::Error;
use dtspump_core::rows::ColumnSchema;
use dtspump_database::ask;
use dtspump_database::dialect::postgres::catalog::{find_referrer, tables_read};
use dtspump_package::{Located, PackageError};
use dtspump_plugin::Value;

use super::PostgresSession;
use super::client::Client;
use super::types::{self, ScalarType};

/// The longest name. PostgreSQL cuts a longer one, with only a notice.
const NAME_BYTES: usize = 63;

pub fn check_name(name: &str) -> Result<(), PackageError> {
    if name.len() <= NAME_BYTES {
        return Ok(());
    }
    Err(PackageError::new(format!(
        "the name `{name}` is longer than the {NAME_BYTES} bytes that PostgreSQL keeps, which would cut it"
    )))
}

impl Catalog for PostgresSession {
    fn declare(&self, column: &ColumnSchema) -> String {
        let target = self.targets.iter().find(|target| target.name == column.name());
        target.and_then(|target| target.declaration.clone()).unwrap_or_else(|| types::declare(column))
    }

    fn table_names(&mut self) -> Result<Vec<String>, Error> {
        let sql =
            "SELECT relname FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND pg_table_is_visible(oid)
                   AND relnamespace <> 'pg_catalog'::regnamespace AND NOT relispartition ORDER BY 1";
        Ok(ask(&mut self.client, sql, &[])?.into_iter().map(|[name]| name).collect())
    }

    /// Finds a table. A name without quotes is in lower case, as in SQL, unless only the written one exists.
    fn find_table(&mut self, name: &Located<TableName>) -> Result<(String, Option<Table>), Error> {
        if name.parts.len() > 2 {
            let error = name.error("a table's name has at most a schema before it");
            return Err(error.help(name.quoting_help()).into());
        }
        for part in &name.parts {
            check_name(&part.text).map_err(|error| error.at(name.span.clone()))?;
        }
        let spell = |fold| Vec::from_iter(name.folded(fold).iter().map(|part| quoted(part))).join(".");
        for spelling in [spell(str::to_ascii_lowercase), spell(str::to_owned)] {
            if let Some(table) = describe(&mut self.client, &spelling)? {
                return Ok((spelling, Some(table)));
            }
        }
        Ok((spell(str::to_ascii_lowercase), None))
    }

    fn find_referrer(&mut self, table: &Table) -> Result<Option<String>, Error> {
        find_referrer(&mut self.client, &table.name)
    }

    fn tables_read(&mut self, sql: &str, parameters: &[Value<'_>], table: &str) -> SqlResult<Vec<String>> {
        tables_read(self, sql, parameters, table)
    }
}

/// Describes a table, if it exists. Its `name` is also fit for SQL.
fn describe(client: &mut Client, table: &str) -> Result<Option<Table>, Error> {
    let sql = "SELECT oid::regclass, relkind = 'v',
                   EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid AND NOT condeferred)
               FROM pg_class c WHERE oid = to_regclass(?)";
    let Some([name, is_view, refers_to_itself]) = ask(client, sql, &[table])?.pop() else { return Ok(None) };

    // A domain stands for the type under it. An enum's binary form is its text.
    let sql = "WITH RECURSIVE typed AS (
                   SELECT attnum, attname, attnotnull, attgenerated, atttypid AS id, atttypmod AS modifier
                   FROM pg_attribute WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped
                   UNION ALL
                   SELECT attnum, attname, attnotnull, attgenerated, typbasetype, typtypmod
                   FROM typed JOIN pg_type t ON t.oid = id WHERE typtype = 'd')
               SELECT attname, attnotnull, attgenerated <> '', CASE typtype WHEN 'e' THEN 25 ELSE id::int8 END, modifier
               FROM typed JOIN pg_type t ON t.oid = id WHERE typtype <> 'd' ORDER BY attnum";
    let money_scale = client.setup.money_scale;
    let column = |[name, not_null, is_computed, code, modifier]: [String; 5]| {
        let (code, modifier) = (code.parse().unwrap_or(0), modifier.parse().unwrap_or(-1));
        let mut schema = ColumnSchema::new(name, ScalarType::of(code, modifier, money_scale).data_type());
        schema.column.nullable = not_null != "true";
        let native = NativeType { code, modifier, ..NativeType::default() };
        TableColumn { schema, native, is_computed: is_computed == "true" }
    };
    let columns = ask(client, sql, &[table])?.into_iter().map(column).collect();
    let (is_view, refers_to_itself) = (is_view == "true", refers_to_itself == "true");
    Ok(Some(Table { name, is_view, columns, refers_to_itself }))
}

//! Reads what a PostgreSQL database says about its tables.

use dtspump_core::database::sql::quoted;
use dtspump_core::database::{NativeType, Table, TableColumn, TableName};
use dtspump_core::error::Error;
use dtspump_core::rows::EndColumn;
use dtspump_database::TextRows;
use dtspump_database::postgres_catalog::{Server, ask};
use dtspump_package::{Located, PackageError};
use dtspump_plugin::Value;

use super::client::Client;
use super::types::Kind;

/// PostgreSQL cuts a longer name, with only a notice.
const NAME_BYTES: usize = 63;

impl Server for Client {
    fn name(&self) -> &str {
        &self.name
    }

    fn text_rows(&mut self, sql: &str, parameters: &[Value<'_>]) -> Result<Vec<Vec<String>>, Error> {
        let mut texts = TextRows::default();
        self.run(sql, parameters, &mut texts).map_err(|failure| failure.in_database(&self.name))?;
        Ok(texts.rows)
    }

    fn command(&mut self, sql: &str) -> Result<(), Error> {
        Client::command(self, sql)
    }
}

pub fn check_name(name: &str) -> Result<(), PackageError> {
    if name.len() <= NAME_BYTES {
        return Ok(());
    }
    Err(PackageError::new(format!(
        "the name `{name}` is longer than the {NAME_BYTES} bytes that PostgreSQL keeps, which would cut it"
    )))
}

pub fn table_names(client: &mut Client) -> Result<Vec<String>, Error> {
    let sql =
        "SELECT relname FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND pg_table_is_visible(oid)
               AND relnamespace <> 'pg_catalog'::regnamespace AND NOT relispartition ORDER BY 1";
    Ok(ask(client, sql, &[])?.into_iter().map(|[name]| name).collect())
}

/// A name without quotes is in lower case, as in SQL, unless only the one that was written exists.
pub fn find_table(client: &mut Client, name: &Located<TableName>) -> Result<(String, Option<Table>), Error> {
    if name.parts.len() > 2 {
        return Err(name
            .error("a table's name has at most a schema before it")
            .help(name.quoting_help())
            .into());
    }
    name.parts.iter().try_for_each(|part| check_name(&part.text)).map_err(|it| it.at(name.span.clone()))?;
    let spell = |folds: bool| {
        let parts = name.parts.iter().map(|part| {
            if folds && !part.is_quoted {
                quoted(&part.text.to_ascii_lowercase())
            } else {
                quoted(&part.text)
            }
        });
        parts.collect::<Vec<_>>().join(".")
    };
    for spelling in [spell(true), spell(false)] {
        if let Some(table) = describe(client, &spelling)? {
            return Ok((spelling, Some(table)));
        }
    }
    Ok((spell(true), None))
}

/// The table's `name` is also fit for SQL.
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
    let money_scale = client.money_scale;
    let column = |[name, not_null, is_computed, code, modifier]: [String; 5]| {
        let (code, modifier) = (code.parse().unwrap_or(0), modifier.parse().unwrap_or(-1));
        let mut end = EndColumn::new(name, Kind::of(code, modifier, money_scale).data_type());
        end.column.nullable = not_null != "true";
        TableColumn {
            end,
            native: NativeType { code, modifier, ..NativeType::default() },
            is_computed: is_computed == "true",
        }
    };
    let columns = ask(client, sql, &[table])?.into_iter().map(column).collect();
    Ok(Some(Table {
        name,
        is_view: is_view == "true",
        columns,
        refers_to_itself: refers_to_itself == "true",
    }))
}

//! Finds out whether a task writes to a table that its source reads.
//!
//! One database has many names, and a query reaches a table through views. So each end's own session is asked.

use dtspump_core::connector::Context;
use dtspump_core::database::{Failure, IfMissing, Outcome, Parameters, Session};
use dtspump_core::error::Error;
use dtspump_core::files::is_same_file;
use dtspump_package::DatabaseAddress::{File, Server};
use dtspump_package::DatabaseLocation;
use dtspump_plugin::Value;

use super::TextRows;
use super::source::choose_query;

/// Whether the task's source reads rows that are kept in `table`, a name for SQL in the `destination`.
pub fn reads(context: &Context<'_>, destination: &mut dyn Session, table: &str) -> Result<bool, Error> {
    let task = context.task;
    let [from, into] = [&task.source, &task.destination].map(|end| Some(DatabaseLocation::of(end)?.address));
    let may_be_same = match (from, into) {
        (Some(File(source)), Some(File(destination))) => is_same_file(source, destination),
        ends => matches!(ends, (Some(Server(_)), Some(Server(_)))),
    };
    if !may_be_same {
        return Ok(false);
    }
    let mut source = context.connectors.connect(&task.source, IfMissing::Fail, context.cancel)?;
    let (_, sql) = choose_query(&mut *source, context)?;
    let parameters = Parameters::of(task.spec.source.parameters.as_ref(), context.variables)?;
    let read = tables_under(&mut *source, &sql, &parameters.values(), "");
    let read = read.map_err(|failure| failure.in_database(source.name()))?;
    let written = tables_under(destination, &format!("SELECT * FROM {table}"), &[], table);
    let written = written.map_err(|failure| failure.in_database(destination.name()))?;
    Ok(written.iter().any(|one| read.iter().any(|other| may_be_one(one, other))))
}

/// A table's schema may follow it, after a NUL. Where only one name has that, the other may be in any schema.
fn may_be_one(one: &str, other: &str) -> bool {
    one.split('\0').zip(other.split('\0')).all(|(one, other)| one == other)
}

/// The tables that a query reads. `table` is the one that it names, if that is known.
fn tables_under(
    session: &mut dyn Session,
    sql: &str,
    values: &[Value<'_>],
    table: &str,
) -> Outcome<Vec<String>> {
    if !session.lexicon().postgres {
        return session.tables_read(sql);
    }
    session.begin()?;
    let tables = postgres_tables(session, sql, values, table);
    session.roll_back();
    tables
}

/// Planning a query locks all that it will read, but for what its functions do. Those are taken to read each
/// table whose name is in their text. This serves PostgreSQL's own protocol and ODBC alike.
fn postgres_tables(
    session: &mut dyn Session,
    sql: &str,
    values: &[Value<'_>],
    table: &str,
) -> Outcome<Vec<String>> {
    // A user may have the right to empty a table and not to read it.
    if let Err(Failure::Fatal(error)) =
        session.run(&format!("EXPLAIN {sql}"), values, &mut TextRows::default())
    {
        return Err(error.into());
    }
    let question = "WITH RECURSIVE locked AS (
            SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation'
        ), routine AS (
            SELECT lower(proname) AS name, lower(prosrc) AS body FROM pg_proc JOIN pg_language l ON l.oid = prolang
            WHERE pg_proc.oid >= 16384 AND lanname NOT IN ('c', 'internal')
        ), code (body) AS (
            SELECT lower(CAST(? AS text)) COLLATE \"C\"
            UNION SELECT lower(pg_get_viewdef(oid)) FROM pg_class JOIN locked ON oid = relation WHERE relkind = 'v'
        ), called (body) AS (
            SELECT routine.body FROM routine JOIN code ON name = ANY (regexp_split_to_array(code.body, '\\W+'))
            UNION SELECT routine.body FROM routine JOIN called ON name = ANY (regexp_split_to_array(called.body, '\\W+'))
        )
        SELECT concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), current_database(), oid) FROM pg_class
        WHERE relkind IN ('r', 'p', 'f') AND oid >= 16384 AND (
            oid IN (SELECT relation FROM locked) OR oid = to_regclass(nullif(CAST(? AS text), ''))
            OR lower(relname) IN (SELECT regexp_split_to_table(body, '\\W+') FROM called))";
    let mut tables = TextRows::default();
    session.run(question, &[sql.into(), table.into()], &mut tables)?;
    Ok(tables.rows.concat())
}

#[cfg(test)]
mod tests {
    use super::may_be_one;

    #[test]
    fn tables_differ_in_their_schemas_only_if_both_name_one() {
        assert!(may_be_one("orders\0dbo", "orders") && may_be_one("orders\0dbo", "orders\0dbo"));
        assert!(!may_be_one("orders\0dbo", "orders\0staging") && !may_be_one("orders", "items"));
    }
}

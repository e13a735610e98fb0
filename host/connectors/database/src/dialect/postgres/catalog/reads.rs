//! Finds the tables that a query reads.

use dtspump_core::database::{Connection, SqlError, SqlResult};
use dtspump_core::rows::Cells;
use dtspump_plugin::Value;

use crate::runner::text_rows;

/// Finds the tables of a query that has just been planned, which locks all that it will read, but for what its
/// functions do. Those are taken to read each table whose name is in their text.
const LOCKED_TABLES: &str = "WITH RECURSIVE locked AS (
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

/// The tables that a query reads, by names that are the same in every session. No transaction may be open.
pub fn tables_read(
    session: &mut dyn Connection,
    sql: &str,
    values: &[Value<'_>],
    table: &str,
) -> SqlResult<Vec<String>> {
    session.begin()?;
    let tables = match session.run(&format!("EXPLAIN {sql}"), values, &mut Cells::default()) {
        Err(fatal @ SqlError::Fatal(_)) => Err(fatal),
        // A user may have the right to empty a table and not to read it.
        _ => text_rows(|sink| session.run(LOCKED_TABLES, &[sql.into(), table.into()], sink)),
    };
    session.roll_back();
    Ok(tables?.concat())
}

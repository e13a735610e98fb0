//! What decides how a table that exists is loaded.

use dtspump_core::error::Error;

use super::{SqlRunner, ask, with_children};

#[derive(Default)]
pub struct TableBehavior {
    /// The table's name with no schema and no quotes.
    pub bare_name: String,
    pub is_view: bool,
    /// Whether COPY cannot serve: it passes rules by, and refuses views and row security.
    pub needs_inserts: bool,
    /// Whether a rule sees the table's rows, or a trigger does before they are stored, and so may drop one
    /// without a word.
    pub may_drop: bool,
    /// If a trigger or a rule may store a row that the server does not count, the query for the number of
    /// rows that this session has written where it would go.
    pub count_stored: Option<String>,
    /// If an INSTEAD OF trigger may have the server count a row that it has stored nowhere, the query for the
    /// number of rows that this session has changed in any table.
    pub count_changed: Option<String>,
    /// The test for a row that breaks a CHECK. `None` unless a row meets its types and CHECKs as it was sent,
    /// before all else, and with no regard to any other row.
    pub breaks_check: Option<String>,
    /// The deferred constraints that no later row can mend, so that to check them at once changes nothing but
    /// lets a row fail alone.
    pub early_constraints: Vec<String>,
}

/// The table, and those that its rows may go to: its children, and what its definition and INSTEAD rules name.
const REACH: &str = "WITH RECURSIVE reach (rel) AS (
    SELECT to_regclass(?)::oid
    UNION SELECT next FROM reach, LATERAL (
        SELECT inhrelid FROM pg_inherits WHERE inhparent = rel
        UNION ALL SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON (classid, objid) = (r.tableoid, r.oid)
            WHERE ev_class = rel AND is_instead AND ev_type IN ('1', '3') AND refclassid = 'pg_class'::regclass
    ) AS step (next))";

impl TableBehavior {
    pub fn read(server: &mut dyn SqlRunner, table: &str, is_upsert: bool) -> Result<Self, Error> {
        let sql = "SELECT relname, relkind = 'v', relkind = 'v' OR relhasrules OR row_security_active(oid),
                       relkind = 'r' AND NOT (relhasrules OR relhastriggers OR relhassubclass)
                   FROM pg_class WHERE oid = to_regclass(?)";
        let [bare_name, is_view, needs_inserts, is_plain] =
            ask(server, sql, &[table])?.pop().unwrap_or_default();
        let (is_view, needs_inserts) = (is_view == "true", needs_inserts == "true");
        let breaks_check = breaks_check(server, table)?;
        let mut behavior = Self { bare_name, is_view, needs_inserts, breaks_check, ..Self::default() };
        if is_plain == "true" {
            return Ok(behavior);
        }
        // The bits of `tgtype` are 1 for each row, 2 before, 4 on insert and 64 instead of. A trigger that routes
        // rows to children may have yet to make the first.
        let sql = format!(
            "{REACH} SELECT string_agg(DISTINCT rel::text, ',') FILTER (WHERE relkind IN ('r', 'p')),
                 bool_or(tgtype & 3 = 3 OR tgtype & 64 = 64 OR r.oid IS NOT NULL OR relkind = 'f'),
                 bool_or(r.is_instead AND ev_type = '3' OR tgtype & 68 = 68
                     OR tgtype & 7 = 7 AND relkind = 'r' AND (relhassubclass OR prosrc ~* 'inherit')),
                 bool_or(r.oid IS NOT NULL OR tgtype & 2 = 0 AND tgconstraint = 0), bool_or(tgtype & 68 = 68)
             FROM reach JOIN pg_class c ON c.oid = rel
                 LEFT JOIN pg_trigger t ON tgrelid = rel AND NOT tgisinternal LEFT JOIN pg_proc p ON p.oid = tgfoid
                 LEFT JOIN pg_rewrite r ON ev_class = rel AND ev_type <> '1'"
        );
        let [tables, may_drop, diverts, writes_later, is_instead] =
            ask(server, &sql, &[table])?.pop().unwrap_or_default();
        behavior.may_drop = may_drop == "true";
        behavior.count_stored = (diverts == "true").then(|| count_stored(&tables));
        if is_instead == "true" {
            behavior.count_changed = count_changed(server)?;
        }
        if writes_later != "true" {
            behavior.early_constraints = early_constraints(server, &tables, is_upsert)?;
        }
        Ok(behavior)
    }
}

/// The query for the rows written to `tables`, a list of ids. A view that reads no table may stand for any.
fn count_stored(tables: &str) -> String {
    let roots = match tables {
        "" => "SELECT relid FROM pg_stat_xact_user_tables".to_owned(),
        _ => format!("SELECT unnest('{{{tables}}}'::oid[])"),
    };
    format!(
        "{} SELECT sum(pg_stat_get_xact_tuples_inserted(rel) + pg_stat_get_xact_tuples_updated(rel))::int8 FROM tree",
        with_children(&roots)
    )
}

/// The query for the rows changed in any table. `None` if rows may go where the server keeps no count.
fn count_changed(server: &mut dyn SqlRunner) -> Result<Option<String>, Error> {
    let sql = "SELECT string_agg(relid::text, ',') FROM pg_stat_xact_user_tables
               HAVING current_setting('track_counts') = 'on' AND NOT EXISTS (SELECT FROM pg_foreign_table)";
    let query = |[tables]: [String; 1]| {
        format!(
            "SELECT sum(pg_stat_get_xact_tuples_inserted(rel) + pg_stat_get_xact_tuples_updated(rel)
                 + pg_stat_get_xact_tuples_deleted(rel))::int8 FROM unnest('{{{tables}}}'::oid[]) AS rel"
        )
    };
    Ok(ask(server, sql, &[])?.pop().map(query))
}

/// The deferred constraints of the tables in `ids` that can be checked at once. A later row may be the one that a
/// row refers to, and an upsert may move the row that it clashes with.
fn early_constraints(server: &mut dyn SqlRunner, ids: &str, is_upsert: bool) -> Result<Vec<String>, Error> {
    let sql = "SELECT DISTINCT format('%s.%I', connamespace::regnamespace, conname), contype = 'f' FROM pg_constraint
               WHERE conrelid = ANY (string_to_array(?, ',')::oid[]) AND condeferred AND contype <> 't'
                   AND has_schema_privilege(connamespace, 'USAGE')
                   AND coalesce(pg_partition_root(confrelid), confrelid)
                       <> coalesce(pg_partition_root(conrelid), conrelid)";
    let found = ask(server, sql, &[ids])?.into_iter();
    Ok(found.filter(|[_, is_reference]| is_reference == "true" || !is_upsert).map(|[name, _]| name).collect())
}

fn breaks_check(server: &mut dyn SqlRunner, table: &str) -> Result<Option<String>, Error> {
    // The server tries CHECKs in the order of their names. A function of the user's may read the table, also
    // from a domain; the built-in ones are not in `pg_depend`.
    let sql = "SELECT (SELECT coalesce(string_agg('(' || pg_get_expr(conbin, c.oid) || ') IS FALSE', ' OR ' ORDER BY conname),
                                       'false')
                       FROM pg_constraint WHERE conrelid = c.oid AND contype = 'c')
               FROM pg_class c WHERE oid = to_regclass(?) AND relkind = 'r'
                   AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)
                   AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated <> '')
                   AND NOT EXISTS (
                       SELECT FROM pg_depend WHERE refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass)
                           AND (classid, objid) IN (
                               SELECT tableoid, oid FROM pg_constraint WHERE conrelid IN (c.oid, 0)
                               UNION ALL SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = c.oid
                               UNION ALL SELECT tableoid, oid FROM pg_type WHERE typdefaultbin IS NOT NULL))";
    Ok(ask(server, sql, &[table])?.pop().map(|[test]| test))
}

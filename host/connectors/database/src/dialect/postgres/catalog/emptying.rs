//! Takes a table's rows away for `truncate` and `replace`, and no row of any other table.

use dtspump_core::database::sql::quoted;
use dtspump_core::error::Error;
use dtspump_package::PackageError;

use super::behavior::TableBehavior;
use super::{SqlRunner, ask, finds_row, views, with_children};

/// A table and its partitions, whose rows are its own.
const OWN: &str = "(SELECT to_regclass(name) UNION SELECT relid FROM pg_partition_tree(to_regclass(name)))";

/// Each other table that has a foreign key to `table`, the test for a row that uses it, and whether the user
/// may ask for such a row.
fn foreign_keys(server: &mut dyn SqlRunner, table: &str) -> Result<Vec<[String; 3]>, Error> {
    let sql = format!(
        "SELECT conrelid::regclass, string_agg(quote_ident(attname) || ' IS NOT NULL', ' AND '),
             bool_and(has_column_privilege(conrelid, attnum, 'SELECT') AND has_schema_privilege(connamespace, 'USAGE'))
         FROM (SELECT ?::text) AS given (name), pg_constraint c
             JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
         WHERE confrelid IN {OWN} AND conrelid NOT IN {OWN} GROUP BY c.oid, conrelid ORDER BY 1"
    );
    ask(server, &sql, &[table])
}

/// Another table whose rows refer to `table`. It finds only rows that the user can see. The server or
/// [`EmptyingPlan::run`] stops at the others.
pub fn find_referrer(server: &mut dyn SqlRunner, table: &str) -> Result<Option<String>, Error> {
    for [other, test, may_ask] in foreign_keys(server, table)? {
        let sql = format!("SELECT 1 FROM {other} WHERE {test} LIMIT 1");
        if may_ask == "true" && finds_row(server, &sql, &[])? {
            return Ok(Some(other));
        }
    }
    Ok(None)
}

#[derive(Default)]
pub struct EmptyingPlan {
    table: String,
    command: String,
    /// The name under which a table that is replaced is made again.
    full_name: Option<String>,
    /// The ids of the other tables from which the command might take rows.
    affected_tables: Option<String>,
    /// If a trigger, a rule or a policy might keep rows from the command, the text after FROM that finds them.
    kept_rows: Option<String>,
}

fn refusal(table: &str, cause: &str, help: impl Into<String>) -> Error {
    PackageError::new(format!("table {table} cannot be emptied: {cause}")).help(help).into()
}

impl EmptyingPlan {
    pub(crate) fn for_replace(server: &mut dyn SqlRunner, table: &str) -> Result<Self, Error> {
        let sql = "SELECT oid::regclass, relnamespace::regnamespace, relname, row_security_active(oid),
                       (SELECT min(inhparent::regclass::text) FROM pg_inherits WHERE inhrelid = c.oid)
                   FROM pg_class c WHERE oid = to_regclass(?)";
        let Some([table, schema, name, hides_rows, parent]) = ask(server, sql, &[table])?.pop() else {
            return Ok(Self::default());
        };
        let cause = if hides_rows == "true" {
            "row security may hide rows that would go with it".to_owned()
        } else if !parent.is_empty() {
            format!("a new one would be no part of table {parent}")
        } else {
            let full_name = format!("{schema}.{}", quoted(&name));
            let command = format!("DROP TABLE IF EXISTS {full_name}");
            return Ok(Self { table, command, full_name: Some(full_name), ..Self::default() });
        };
        let error = PackageError::new(format!("table {table} cannot be replaced: {cause}"));
        Err(error.help("use mode \"truncate\", which keeps the table's definition").into())
    }

    /// Plans mode `truncate`. Unless the load `may_lock` others out of the table, it deletes the rows.
    pub(crate) fn for_truncate(
        server: &mut dyn SqlRunner,
        table: &str,
        behavior: &TableBehavior,
        may_lock: bool,
    ) -> Result<Self, Error> {
        let sql = "SELECT oid::regclass, oid::int8, CASE relkind WHEN 'r' THEN 'ONLY' END, row_security_active(oid),
                       relkind IN ('r', 'p') AND has_table_privilege(oid, 'TRUNCATE'),
                       has_any_column_privilege(oid, 'SELECT'),
                       relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid)
                   FROM pg_class c WHERE oid = to_regclass(?)";
        let [table, id, only, hides_rows, may_truncate, may_read, has_children] =
            ask(server, sql, &[table])?.pop().unwrap_or_default();
        if has_children == "true" && may_read != "true" {
            let cause = "other tables inherit from it, and this user cannot see whether they have rows";
            return Err(refusal(&table, cause, format!("GRANT SELECT ON {table}, or use mode \"append\"")));
        } else if has_children == "true" {
            check_children(server, &table, &id)?;
        }
        // TRUNCATE passes row security by, and refuses a table that a foreign key names even if no row uses it.
        let mut own_rows = table.clone();
        if hides_rows == "true" {
            own_rows = rows_under_policies(server, &table)?;
        } else if may_lock && may_truncate == "true" && foreign_keys(server, &table)?.is_empty() {
            return Ok(Self { command: format!("TRUNCATE {only} {table}"), table, ..Self::default() });
        }
        let ids = match behavior.is_view {
            true => views::base_relations(server, &table)?.into_iter().map(|base| base.id).collect(),
            false => vec![id],
        };
        let may_keep_rows = behavior.may_drop || behavior.needs_inserts;
        let command = format!("DELETE FROM {only} {table}");
        let affected_tables = affected_tables(server, &table, &ids.join(","))?;
        let kept_rows = (may_read == "true" && may_keep_rows).then_some(own_rows);
        Ok(Self { table, command, full_name: None, affected_tables, kept_rows })
    }

    /// Empties the table, and runs `create`, in which the table is spelt as `name`.
    pub fn run(&self, server: &mut dyn SqlRunner, name: &str, create: Option<&str>) -> Result<(), Error> {
        // With no schema it would be made in the first of the search path.
        let create = create.unwrap_or_default().replacen(name, self.full_name.as_deref().unwrap_or(name), 1);
        if self.command.starts_with("DELETE") {
            // It would not see the rows that another load has yet to commit, and both loads' rows would stay.
            let sql = "SELECT 1 FROM pg_advisory_xact_lock(hashtext('dtspump'), to_regclass(?)::oid::int4)";
            ask::<1>(server, sql, &[&self.table])?;
        }
        let before = self.count_changes(server)?;
        server.execute(&format!("{}; {create}", self.command))?;
        let after = self.count_changes(server)?;
        let cause = if let Some([other, _]) = after.iter().find(|count| !before.contains(count)) {
            &format!(
                "rows of table {other} refer to it or inherit from it, and would change too; empty {other} first"
            )
        } else if let Some(rows) = &self.kept_rows
            && finds_row(server, &format!("SELECT 1 FROM {rows} LIMIT 1"), &[])?
        {
            "a trigger, a rule or a row security policy keeps rows from being deleted; remove those first"
        } else {
            return Ok(());
        };
        Err(server.error(format!("table {} cannot be emptied: {cause}, or use mode \"append\"", self.table)))
    }

    /// What this session has deleted and updated in each of the other tables. That takes in rows which it cannot see.
    fn count_changes(&self, server: &mut dyn SqlRunner) -> Result<Vec<[String; 2]>, Error> {
        let sql = "SELECT rel::regclass, pg_stat_get_xact_tuples_deleted(rel) + pg_stat_get_xact_tuples_updated(rel)
                   FROM unnest(string_to_array(?, ',')::oid[]) AS rel";
        self.affected_tables.as_ref().map_or(Ok(Vec::new()), |ids| ask(server, sql, &[ids]))
    }
}

/// Fails if a child table has rows. A query of `table` gives them, so they can neither go nor stay.
fn check_children(server: &mut dyn SqlRunner, table: &str, id: &str) -> Result<(), Error> {
    let sql = format!("SELECT tableoid::regclass FROM {table} WHERE tableoid <> {id} LIMIT 1");
    let Some([child]) = ask(server, &sql, &[])?.pop() else { return Ok(()) };
    let help = format!(
        "use mode \"append\" after a SQL task: TRUNCATE {table} empties {child} too, and TRUNCATE ONLY {table} does not"
    );
    Err(refusal(table, &format!("table {child} inherits from it, and has rows"), help))
}

/// Gives the text after FROM for the rows that row security lets the user load, who may see others too. Fails if
/// the user could load rows and not delete them, since each run would add them again.
fn rows_under_policies(server: &mut dyn SqlRunner, table: &str) -> Result<String, Error> {
    let sql = "WITH own AS (
                   SELECT polcmd, pg_get_expr(polqual, polrelid) AS old,
                       pg_get_expr(coalesce(polwithcheck, polqual), polrelid) AS new
                   FROM pg_policy WHERE polrelid = to_regclass(?) AND polpermissive AND EXISTS (
                       SELECT FROM unnest(polroles) AS role WHERE CASE role WHEN 0 THEN true ELSE pg_has_role(role, 'USAGE') END))
               SELECT coalesce(string_agg('(' || new || ')', ' OR '), 'true'),
                   bool_or(NOT EXISTS (SELECT FROM own WHERE polcmd IN ('*', 'd') AND old IN (adding.new, 'true')))
               FROM own AS adding WHERE polcmd IN ('*', 'a')";
    let [test, loads_others] = ask(server, sql, &[table])?.pop().unwrap_or_default();
    if loads_others != "true" {
        // The operator `?` would be taken for a parameter.
        return Ok(if test.contains('?') { table.to_owned() } else { format!("{table} WHERE {test}") });
    }
    let help = "give the policies for INSERT and DELETE one condition, or delete in a SQL task and use mode \"append\"";
    Err(refusal(table, "row security may keep this user from deleting rows that it can load", help))
}

/// The children of the tables in `ids`, and the tables whose foreign keys act when rows of those go.
fn affected_tables(server: &mut dyn SqlRunner, table: &str, ids: &str) -> Result<Option<String>, Error> {
    let sql = format!(
        "{} SELECT string_agg(rel::text, ','), min(rel::regclass::text), current_setting('track_counts') FROM (
             SELECT conrelid FROM pg_constraint WHERE confrelid IN (TABLE tree) AND confdeltype NOT IN ('a', 'r')
                 AND conrelid NOT IN (TABLE tree)
             UNION SELECT inhrelid FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
                 WHERE inhparent IN (TABLE tree) AND NOT relispartition) AS others (rel)",
        with_children("SELECT unnest(string_to_array(?, ',')::oid[])")
    );
    let [others, first, is_counted] = ask(server, &sql, &[ids])?.pop().unwrap_or_default();
    if !others.is_empty() && is_counted != "on" {
        let cause =
            format!("without `track_counts` the server cannot tell whether rows of table {first} go too");
        return Err(refusal(table, &cause, "turn it on, or delete in a SQL task and use mode \"append\""));
    }
    Ok(Some(others).filter(|ids| !ids.is_empty()))
}

//! The statement with which a row is inserted, or updates the row that has its key.

use dtspump_core::database::sql::quoted;
use dtspump_core::error::Error;
use dtspump_database::dialect::WrittenColumns;
use dtspump_database::dialect::postgres::catalog::TargetTable;
use dtspump_database::dialect::postgres::{KEEPS_IDENTITIES, on_conflict, write_row};
use dtspump_database::{Load, ask};

use super::client::Client;

/// What an upsert must know of its table. The default suits a table that the load makes, and a plain INSERT.
#[derive(Default)]
pub struct UpsertPlan {
    columns: Vec<UpsertColumn>,
    /// Whether the key may be in a child table, where ON CONFLICT does not look.
    has_children: bool,
    may_drop: bool,
    /// Whether the table may take or refuse a row because of an earlier one, or keep a trace of a row that a
    /// later one overwrites.
    pub rows_depend_on_others: bool,
}

struct UpsertColumn {
    name: String,
    /// The column's type without its size, and with it.
    bare_type: String,
    full_type: String,
    /// Whether the table might refuse a new row for leaving the column out.
    is_needed: bool,
    /// Whether a row keeps the number that the column's sequence gave it.
    is_fixed: bool,
}

impl UpsertPlan {
    /// Reads the catalog, and fails unless the table has a unique index on the key.
    pub fn read(client: &mut Client, load: &Load, table: &TargetTable) -> Result<Self, Error> {
        let sql =
            "SELECT indexrelid, attname, indisunique AND indimmediate AND indisvalid AND indpred IS NULL
                       AND indexprs IS NULL, attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE 'nextval(%'
                   FROM pg_index LEFT JOIN pg_attribute
                           ON attrelid = indrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
                       LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
                   WHERE indrelid = to_regclass(?) AND (indisunique OR indisexclusion) ORDER BY 1";
        let indexes = ask::<4>(client, sql, &[&load.table])?;
        let indexes = || indexes.chunk_by(|a, b| a[0] == b[0]);
        let is_key = |index: &[[String; 4]]| {
            index[0][2] == "true" && load.is_key(index.iter().map(|[_, name, ..]| name))
        };
        if !table.behavior.is_view && !indexes().any(is_key) {
            return Err(load.no_unique_index().into());
        }
        let is_numbered =
            |[_, name, _, has_sequence]: &[String; 4]| has_sequence == "true" && !load.writes(name);
        let rows_may_clash = !indexes().all(|index| is_key(index) || index.iter().any(is_numbered));

        // A partition may have constraints of its own. A default is trusted to meet a CHECK on its column alone.
        let sql = "WITH own AS MATERIALIZED (
                       SELECT * FROM pg_attribute, (SELECT to_regclass(?) AS root) AS given
                       WHERE attrelid = ANY (root || ARRAY(SELECT relid FROM pg_partition_tree(root))) AND attnum > 0)
                   SELECT attname, format_type(atttypid, -1), format_type(atttypid, atttypmod),
                       typtype = 'd' OR relkind NOT IN ('r', 'p') OR row_security_active(c.oid)
                           OR EXISTS (SELECT FROM own WHERE attgenerated <> '' AND attnotnull)
                           OR NOT atthasdef AND attidentity = '' AND attname IN (SELECT attname FROM own WHERE attnotnull)
                           OR (attname, atthasdef) IN (
                               SELECT attname, has_default FROM own JOIN pg_constraint ON conrelid = attrelid,
                                   (VALUES (false), (true)) AS cases (has_default)
                               WHERE contype = 'c' AND conkey && ARRAY[attnum, 0::int2]
                                   AND NOT (has_default AND conkey = ARRAY[attnum])),
                       relkind = 'r' AND relhassubclass,
                       EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid)
                   FROM pg_class c JOIN pg_attribute ON attrelid = c.oid JOIN pg_type t ON t.oid = atttypid
                   WHERE c.oid = to_regclass(?) AND attnum > 0 AND attgenerated = ''";
        let found = ask::<6>(client, sql, &[&load.table, &load.table])?;
        let [has_children, refers_to_itself] = [4, 5].map(|at| found.iter().any(|row| row[at] == "true"));
        let column = |[name, bare_type, full_type, is_needed, ..]: [String; 6]| {
            let is_numbered = table.sequences.iter().any(|it| it.column == name && it.owns_sequence);
            let is_fixed = is_numbered && !load.is_in_key(&name);
            UpsertColumn { name, bare_type, full_type, is_needed: is_needed == "true", is_fixed }
        };
        let columns = Vec::from_iter(found.into_iter().map(column));
        let behavior = &table.behavior;
        let is_plain =
            behavior.breaks_check.is_some() && !behavior.needs_inserts && !has_children && !refers_to_itself;
        let rows_depend_on_others = !is_plain || rows_may_clash || columns.iter().any(|it| it.is_fixed);
        Ok(Self { columns, has_children, may_drop: behavior.may_drop, rows_depend_on_others })
    }

    /// The statement that takes the written columns. Where the table may drop a row, its count is 1 if the row is
    /// stored.
    pub fn statement(&self, load: &Load) -> String {
        let find = |name: &str| self.columns.iter().find(|column| column.name == name);
        // A new row must meet the constraints before ON CONFLICT finds the old one, which has the other columns.
        let updates_first = self.has_children
            || self.columns.iter().any(|column| column.is_needed && !load.writes(&column.name));
        let names = WrittenColumns::new(load, quoted, |name| find(name).is_some_and(|it| it.is_fixed));
        if !updates_first && !self.may_drop {
            return write_row(&names, true);
        }
        let written = load.written().zip(1..).filter_map(|((mapping, _), number)| {
            find(mapping.target.name()).map(|column| (column, format!("${number}::{}", column.bare_type)))
        });
        let written = Vec::from_iter(written);
        let keys = Vec::from_iter(written.iter().filter(|(it, _)| load.key.contains(&it.name)).cloned());
        let changed = written.iter().filter(|(it, _)| !load.key.contains(&it.name) && !it.is_fixed);
        let changed = Vec::from_iter(changed.cloned());
        let list = |columns: &[(&UpsertColumn, String)], between, form: fn(String, &str, &str) -> String| {
            let parts = columns.iter().map(|(it, value)| form(quoted(&it.name), value, &it.full_type));
            Vec::from_iter(parts).join(between)
        };
        let (table, has_key) =
            (&load.table, list(&keys, " AND ", |name, value, _| format!("{name} = {value}")));

        let found = if !updates_first {
            "SELECT WHERE false".to_owned()
        } else if changed.is_empty() {
            format!("SELECT FROM {table} WHERE {has_key}")
        } else {
            let changes = list(&changed, ",", |name, value, _| format!("{name} = {value}"));
            format!("UPDATE {table} SET {changes} WHERE {has_key} RETURNING 1")
        };
        // A trigger may skip an update that changes nothing. Not every type has `=`, but each has a text.
        let new_values = list(&changed, ",", |_, value, full_type| format!("{value}::{full_type}"));
        let is_same = format!("ROW({})::text = ROW({new_values})::text", names.changed.join(","));
        format!(
            "WITH dtspump_found AS ({found}), dtspump_added AS (
                 INSERT INTO {table} ({}) {KEEPS_IDENTITIES}SELECT {} WHERE NOT EXISTS (TABLE dtspump_found)
                 {} RETURNING 1)
             SELECT WHERE EXISTS (TABLE dtspump_found) OR EXISTS (TABLE dtspump_added)
                 OR EXISTS (SELECT FROM {table} WHERE {has_key} AND {is_same})",
            names.all.join(","),
            list(&written, ",", |_, value, _| value.to_owned()),
            on_conflict(&names),
        )
    }
}

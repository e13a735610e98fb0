//! Moves the sequences that number a table's columns past the values that a load gives them.

use dtspump_core::database::sql::quoted;
use dtspump_core::error::Error;
use dtspump_package::PackageError;

use super::{SqlRunner, ask, finds_row, views};
use crate::load::Load;

/// A written column that takes its default from a sequence.
pub struct SequenceColumn {
    pub column: String,
    /// Whether the column is an identity or a `serial`.
    pub owns_sequence: bool,
    sequence: String,
    may_be_set: bool,
    /// The query that gives a row if the column's values have passed the sequence, and moves that if it
    /// `may_be_set`.
    query: String,
}

impl SequenceColumn {
    /// Moves the sequence past the column's values. Call it before each commit.
    pub fn catch_up(&self, server: &mut dyn SqlRunner) -> Result<(), Error> {
        if !finds_row(server, &self.query, &[])? || self.may_be_set {
            return Ok(());
        }
        let (cause, help) = refusal(&self.column, &format!("SELECT, UPDATE ON SEQUENCE {}", self.sequence));
        Err(server.error(format!("{cause}; {help}")))
    }
}

fn refusal(column: &str, rights: &str) -> (String, String) {
    let cause = format!("column `{column}` gets values, and this user cannot move its sequence past them");
    (cause, format!("GRANT {rights}, or leave the column out"))
}

/// The numbered columns of a table, of its children and of the tables that it inherits from, the nearest first.
/// The table is given by its name or its id.
/// `holder` is where their values are read. A default that computes more than the next number is none.
const NUMBERED: &str = r"WITH RECURSIVE
    below (rel, depth) AS (
        SELECT regclassin(textout(?::text))::oid, 0
        UNION SELECT inhrelid, depth + 1 FROM pg_inherits, below WHERE inhparent = rel),
    above (rel, holder, depth) AS (
        SELECT rel, rel, 0 FROM below WHERE depth = 0
        UNION SELECT inhparent, holder, depth + 1 FROM pg_inherits, above WHERE inhrelid = rel)
    SELECT attname, seqrelid::regclass, is_owned, holder::regclass, seqincrement > 0, seqmin, seqmax,
        has_sequence_privilege(seqrelid, 'UPDATE'),
        has_sequence_privilege(seqrelid, 'SELECT')
            AND has_schema_privilege((SELECT relnamespace FROM pg_class WHERE oid = seqrelid), 'USAGE'),
        has_column_privilege(holder, attname, 'SELECT')
            AND has_schema_privilege((SELECT relnamespace FROM pg_class WHERE oid = holder), 'USAGE')
    FROM (SELECT rel, rel, depth FROM below UNION TABLE above) AS kin (rel, holder, depth)
        JOIN pg_attribute ON attrelid = rel AND attnum > 0
        JOIN pg_type t ON t.oid = atttypid AND typcategory = 'N'
        LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (rel, attnum),
        LATERAL (
            SELECT objid, true FROM pg_depend
            WHERE (refclassid, refobjid, refobjsubid, classid) = ('pg_class'::regclass, rel, attnum, 'pg_class'::regclass)
            UNION ALL SELECT refobjid, false FROM pg_depend
            WHERE (classid, objid) = (coalesce(d.tableoid, t.tableoid), coalesce(d.oid, t.oid))
                AND refclassid = 'pg_class'::regclass
                AND pg_get_expr(coalesce(adbin, typdefaultbin), rel) ~ '^\(*nextval\(''([^'']|'''')*''::regclass(\)|::[\w .(,]+)*$'
        ) AS used (id, is_owned)
        JOIN pg_sequence ON seqrelid = id
    ORDER BY depth, is_owned DESC";

/// Finds the written columns that have a sequence, and fails if the user may not move one. A sequence that the
/// column only shares, as that of a staging table does, is mostly ahead of it, so to read that one is enough
/// until it falls behind.
pub fn find(server: &mut dyn SqlRunner, load: &Load, is_view: bool) -> Result<Vec<SequenceColumn>, Error> {
    let places = if is_view {
        // A table has all the rows, of which a view may show some.
        views::base_relations(server, &load.table)?.into_iter().rev().map(|it| (it.id, it.columns)).collect()
    } else {
        vec![(load.table.clone(), load.written_names().map(|name| (name.into(), name.into())).collect())]
    };
    let mut sequences = Vec::<SequenceColumn>::new();
    for (table, columns) in places {
        for [name, sequence, is_owned, holder, ascends, least, most, may_set, may_see, may_read] in
            ask(server, NUMBERED, &[&table])?
        {
            let found = columns.iter().find(|(column, here)| *here == name && load.writes(column));
            let Some((column, _)) = found else { continue };
            if sequences.iter().any(|it| it.column == *column && it.sequence == sequence) {
                continue;
            }
            let (owns_sequence, may_be_set) = (is_owned == "true", may_set == "true");
            let (holder, name) = if may_read == "true" { (&holder, &name) } else { (&load.table, column) };
            let can_read = "SELECT 1 WHERE has_column_privilege(?::text, ?::text, 'SELECT')";
            let lacking = if may_see != "true" || owns_sequence && !may_be_set {
                Some(format!("SELECT, UPDATE ON SEQUENCE {sequence}"))
            } else if may_read != "true" && !finds_row(server, can_read, &[holder, name])? {
                Some(format!("SELECT ({}) ON {holder}", quoted(name)))
            } else {
                None
            };
            if let Some((cause, help)) = lacking.map(|rights| refusal(column, &rights)) {
                return Err(PackageError::new(cause).help(help).into());
            }
            let (furthest, passes) = if ascends == "true" { ("max", ">") } else { ("min", "<") };
            let query = format!(
                "SELECT {action} FROM {sequence} AS numbers,
                     (SELECT {furthest}({name})::int8 FROM {holder} WHERE {name} BETWEEN {least} AND {most}) AS rows (last)
                 WHERE last {passes} last_value OR last = last_value AND NOT is_called",
                action = if may_be_set { "setval(numbers.tableoid, last)" } else { "last" },
                name = quoted(name),
            );
            let column = column.clone();
            sequences.push(SequenceColumn { column, owns_sequence, sequence, may_be_set, query });
        }
    }
    Ok(sequences)
}

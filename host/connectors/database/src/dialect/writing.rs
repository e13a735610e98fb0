//! The statements with which a dialect loads a table.

use super::catalog::TableDetails;
use crate::load::Load;

pub struct LoadSql {
    /// Gives the statement that takes one row: an INSERT, or an upsert if there is a key.
    pub write_row: fn(&WrittenColumns<'_>, &TableDetails) -> String,
    /// Gives the statements that put a new table in the place of another, which has a third name for a moment.
    /// It takes the whole names `[table, new, old]`, and then the last parts of `table` and `old`.
    pub swap_tables: fn([&str; 3], [&str; 2]) -> Vec<String>,
    /// Gives the statement that lets a load write a table's identity column.
    pub open_identity: Option<fn(&str) -> String>,
    /// Gives the statement that follows a load of an identity column, from the table, the column and its clause.
    pub close_identity: Option<fn(&str, &str, &str) -> String>,
}

impl LoadSql {
    pub(super) const STANDARD: Self = Self {
        write_row: |columns, _| match columns.key[..] {
            [] => columns.insert(""),
            _ => columns.merge(&columns.values_source(), |name| format!("s.{name}")),
        },
        swap_tables: |[table, new, _], [bare_table, bare_old]| {
            let rename = |from: &str, to: &str| format!("ALTER TABLE {from} RENAME TO {to}");
            vec![rename(table, bare_old), rename(new, bare_table)]
        },
        open_identity: None,
        close_identity: None,
    };
}

/// The quoted names of the columns that a load writes.
pub struct WrittenColumns<'a> {
    /// The table's name, ready for SQL.
    pub table: &'a str,
    pub all: Vec<String>,
    pub key: Vec<String>,
    /// The columns that an upsert updates in a row that it finds.
    pub changed: Vec<String>,
}

/// The SQL for each of `names`, with `separator` between them.
pub(super) fn each(names: &[String], separator: &str, item: impl Fn(&str) -> String) -> String {
    Vec::from_iter(names.iter().map(|name| item(name))).join(separator)
}

impl<'a> WrittenColumns<'a> {
    /// Quotes the names of a load's columns. No update touches a column that `is_fixed`.
    pub fn new(load: &'a Load, quote: impl Fn(&str) -> String, is_fixed: impl Fn(&str) -> bool) -> Self {
        let changed = load.written_names().filter(|name| !load.is_in_key(name) && !is_fixed(name));
        let all = load.written_names().map(&quote).collect();
        let key = load.key.iter().map(|name| quote(name)).collect();
        Self { table: &load.table, all, key, changed: changed.map(&quote).collect() }
    }

    pub(super) fn marks(&self) -> String {
        vec!["?"; self.all.len()].join(", ")
    }

    pub(super) fn insert(&self, before_values: &str) -> String {
        match self.all.join(", ") {
            list if list.is_empty() => format!("INSERT INTO {} DEFAULT VALUES", self.table),
            list => format!("INSERT INTO {} ({list}) {before_values}VALUES ({})", self.table, self.marks()),
        }
    }

    /// The words of a MERGE that call the table `t`, and one row of parameters `s`.
    pub(super) fn values_source(&self) -> String {
        format!("AS t USING (VALUES ({})) AS s ({})", self.marks(), self.all.join(", "))
    }

    /// A MERGE of `source`, which compares each column of the key with its `new_value`. With no key it inserts.
    pub(super) fn merge(&self, source: &str, new_value: impl Fn(&str) -> String) -> String {
        let is_match = match self.key[..] {
            [] => "1 = 0".to_owned(),
            _ => each(&self.key, " AND ", |name| format!("t.{name} = {}", new_value(name))),
        };
        let update = match each(&self.changed, ", ", |name| format!("{name} = s.{name}")) {
            changes if changes.is_empty() || self.key.is_empty() => String::new(),
            changes => format!(" WHEN MATCHED THEN UPDATE SET {changes}"),
        };
        let (table, list) = (self.table, self.all.join(", "));
        let values = each(&self.all, ", ", |name| format!("s.{name}"));
        format!(
            "MERGE INTO {table} {source} ON ({is_match}){update} WHEN NOT MATCHED THEN INSERT ({list}) VALUES ({values})"
        )
    }
}

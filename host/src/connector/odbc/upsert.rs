//! The statement that writes one row of a load.

use super::dialect::Dialect::*;
use super::link::Driver;
use crate::connector::database::{Load, statements};

/// An INSERT, or an upsert if the load has a key. No update touches the `identities`.
pub fn statement(load: &Load, identities: &[&str], driver: &Driver) -> String {
    if driver.dialect == Postgres {
        let overriding = if identities.is_empty() { "" } else { "OVERRIDING SYSTEM VALUE" };
        return statements::insert(load, overriding, |name| identities.contains(&name));
    }
    let names: Vec<_> = load.written().map(|(feed, _)| feed.target.name()).collect();
    let key: Vec<_> = load.key.iter().map(String::as_str).collect();
    let changed: Vec<_> =
        names.iter().copied().filter(|it| !key.contains(it) && !identities.contains(it)).collect();
    let each = |names: &[&str], separator, item: fn(String) -> String| {
        names.iter().map(|name| item(driver.quote(name))).collect::<Vec<_>>().join(separator)
    };
    let (table, list, marks) =
        (&load.table, each(&names, ", ", |name| name), vec!["?"; names.len()].join(", "));
    let insert = format!("INSERT INTO {table} ({list}) VALUES ({marks})");
    let source = match driver.dialect {
        dialect if names.is_empty() && dialect != MySql => {
            return format!("INSERT INTO {table} DEFAULT VALUES");
        }
        _ if key.is_empty() => return insert,
        MySql => {
            // It would update a row that clashes in any unique index. The cast then fails, and shows its text.
            let is_match = each(&key, " AND ", |name| format!("{name} = VALUES({name})"));
            let first = driver.quote(key[0]);
            let clash = format!(
                "CAST(CONCAT('a row with another key has the same unique value', LEFT({first}, 0)) AS SIGNED)"
            );
            let changes = each(&changed, "", |name| format!(", {name} = VALUES({name})"));
            return format!(
                "{insert} ON DUPLICATE KEY UPDATE {first} = IF({is_match} OR {clash}, {first}, {first}){changes}"
            );
        }
        Oracle => format!("t USING (SELECT {} FROM dual) s", each(&names, ", ", |name| format!("? {name}"))),
        // Without the lock, two sessions could each find a key missing.
        SqlServer => format!("WITH (HOLDLOCK) AS t USING (VALUES ({marks})) AS s ({list})"),
        Postgres | Standard => format!("AS t USING (VALUES ({marks})) AS s ({list})"),
    };
    let is_match = each(&key, " AND ", |name| format!("t.{name} = s.{name}"));
    let changes = each(&changed, ", ", |name| format!("{name} = s.{name}"));
    let update =
        if changed.is_empty() { changes } else { format!(" WHEN MATCHED THEN UPDATE SET {changes}") };
    let (values, end) =
        (each(&names, ", ", |name| format!("s.{name}")), if driver.dialect == SqlServer { ";" } else { "" });
    format!(
        "MERGE INTO {table} {source} ON ({is_match}){update} WHEN NOT MATCHED THEN INSERT ({list}) VALUES ({values}){end}"
    )
}

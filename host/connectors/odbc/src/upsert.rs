//! The statement that writes one row of a load.

use dtspump_core::database::{Load, statements};

use super::catalog::Found;
use super::dialect::Dialect::*;
use super::driver::Driver;

/// An INSERT, or an upsert if the load has a key. No update touches an identity.
pub fn statement(load: &Load, found: &Found, driver: &Driver) -> String {
    if driver.dialect == Postgres {
        let overriding = if found.identities.is_empty() { "" } else { "OVERRIDING SYSTEM VALUE" };
        return statements::insert(load, overriding, |name| is_identity(found, name));
    }
    let names: Vec<_> = load.written().map(|(feed, _)| feed.target.name()).collect();
    let key: Vec<_> = load.key.iter().map(String::as_str).collect();
    let new = Found::default();
    write(&load.table, &names, &key, if load.kept.is_some() { found } else { &new }, driver)
}

pub fn is_identity(found: &Found, name: &str) -> bool {
    found.identities.iter().any(|(identity, _)| identity == name)
}

fn write(table: &str, names: &[&str], key: &[&str], found: &Found, driver: &Driver) -> String {
    let changed: Vec<_> =
        names.iter().copied().filter(|it| !key.contains(it) && !is_identity(found, it)).collect();
    let each = |names: &[&str], separator, item: fn(String) -> String| {
        names.iter().map(|name| item(driver.quote(name))).collect::<Vec<_>>().join(separator)
    };
    let (list, marks) = (each(names, ", ", |name| name), vec!["?"; names.len()].join(", "));
    let insert = format!("INSERT INTO {table} ({list}) VALUES ({marks})");
    let source = match driver.dialect {
        dialect if names.is_empty() && dialect != MySql => {
            return format!("INSERT INTO {table} DEFAULT VALUES");
        }
        // An INSERT would drop a duplicate with a mere warning, and MERGE refuses it.
        SqlServer if key.is_empty() && found.drops_duplicates => {
            format!("AS t USING (VALUES ({marks})) AS s ({list})")
        }
        _ if key.is_empty() => return insert,
        MySql => {
            // It would update a row that clashes in any unique index. The cast then fails, and shows its text.
            let is_match = each(key, " AND ", |name| format!("{name} = VALUES({name})"));
            let first = driver.quote(key[0]);
            let clash = format!(
                "CAST(CONCAT('a row with another key has the same unique value', LEFT({first}, 0)) AS SIGNED)"
            );
            let changes = each(&changed, "", |name| format!(", {name} = VALUES({name})"));
            return format!(
                "{insert} ON DUPLICATE KEY UPDATE {first} = IF({is_match} OR {clash}, {first}, {first}){changes}"
            );
        }
        Oracle => format!("t USING (SELECT {} FROM dual) s", each(names, ", ", |name| format!("? {name}"))),
        // Without the lock, two sessions could each find a key missing.
        SqlServer => format!("WITH (HOLDLOCK) AS t USING (VALUES ({marks})) AS s ({list})"),
        Postgres | Standard => format!("AS t USING (VALUES ({marks})) AS s ({list})"),
    };
    let compare = |column: &&str| {
        let name = driver.quote(column);
        match found.old_collations.iter().find(|(it, _)| it == column) {
            // Compared with Unicode text, the column would be scanned for each row, and `ss` would match `ß`.
            Some((_, collation)) => format!("t.{name} = CAST(s.{name} COLLATE {collation} AS varchar(max))"),
            None => format!("t.{name} = s.{name}"),
        }
    };
    let is_match = if key.is_empty() {
        "1 = 0".to_owned()
    } else {
        key.iter().map(compare).collect::<Vec<_>>().join(" AND ")
    };
    let changes = each(&changed, ", ", |name| format!("{name} = s.{name}"));
    let update = if changed.is_empty() || key.is_empty() {
        String::new()
    } else {
        format!(" WHEN MATCHED THEN UPDATE SET {changes}")
    };
    let (values, end) =
        (each(names, ", ", |name| format!("s.{name}")), if driver.dialect == SqlServer { ";" } else { "" });
    format!(
        "MERGE INTO {table} {source} ON ({is_match}){update} WHEN NOT MATCHED THEN INSERT ({list}) VALUES ({values}){end}"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_sql_server(key: &[&str], found: &Found) -> String {
        write("[x]", &["id", "k", "v"], key, found, &Driver::of_dialect(SqlServer))
    }

    #[test]
    fn an_upsert_compares_in_the_collation_of_its_key_and_updates_no_identity() {
        let found = Found {
            identities: vec![("id".into(), "yes".into())],
            old_collations: vec![("k".into(), "SQL_Latin1_General_CP1_CI_AS".into())],
            ..Found::default()
        };
        assert_eq!(
            on_sql_server(&["k"], &found),
            "MERGE INTO [x] WITH (HOLDLOCK) AS t USING (VALUES (?, ?, ?)) AS s ([id], [k], [v]) \
             ON (t.[k] = CAST(s.[k] COLLATE SQL_Latin1_General_CP1_CI_AS AS varchar(max))) \
             WHEN MATCHED THEN UPDATE SET [v] = s.[v] \
             WHEN NOT MATCHED THEN INSERT ([id], [k], [v]) VALUES (s.[id], s.[k], s.[v]);"
        );
    }

    #[test]
    fn a_table_that_drops_duplicates_gets_no_plain_insert() {
        assert_eq!(
            on_sql_server(&[], &Found::default()),
            "INSERT INTO [x] ([id], [k], [v]) VALUES (?, ?, ?)"
        );
        assert_eq!(
            on_sql_server(&[], &Found { drops_duplicates: true, ..Found::default() }),
            "MERGE INTO [x] AS t USING (VALUES (?, ?, ?)) AS s ([id], [k], [v]) ON (1 = 0) \
             WHEN NOT MATCHED THEN INSERT ([id], [k], [v]) VALUES (s.[id], s.[k], s.[v]);"
        );
    }
}

//! The tables that a query reads, by the names in its text. No driver can be asked for them.

use std::collections::{BTreeSet, HashMap};

use dtspump_core::database::sql::{Lexicon, name_in};
use dtspump_core::error::Error;

use super::api::codes::{DATABASE_NAME, SERVER_NAME};
use super::catalog::Place;
use super::dialect::Dialect;
use super::link::Link;

/// The parts of each name that stands where a table or a routine can. Some are those of columns.
fn names_in(lexicon: Lexicon, sql: &str) -> Vec<Vec<String>> {
    let (code, mut names) = (Vec::from_iter(lexicon.code(sql)), Vec::new());
    for start in 1..code.len() {
        let mut parts = Vec::from_iter(name_in(code[start]).filter(|_| code[start - 1] != "."));
        let mut rest = &code[start + 1..];
        while let [".", next, after @ ..] = rest {
            parts.extend(name_in(next).filter(|_| !parts.is_empty()));
            rest = after;
        }
        let leads = ["FROM", "JOIN", "STRAIGHT_JOIN", "TABLE", "CALL", ",", "("];
        let may_be_table = leads.iter().any(|it| it.eq_ignore_ascii_case(code[start - 1]));
        if !parts.is_empty() && (may_be_table || rest.first() == Some(&"(")) {
            names.push(parts);
        }
    }
    names
}

impl Link {
    /// For [`Session::tables_read`](dtspump_core::database::Session::tables_read).
    pub fn tables_read(&self, sql: &str) -> Result<Vec<String>, Error> {
        if self.driver.dialect == Dialect::MySql {
            let server = self
                .text_rows("SELECT CONCAT_WS(' ', @@hostname, @@port, @@datadir)", &[])?
                .concat()
                .concat();
            let name = |place: &Place| format!("{server} {}", self.sql_name(place).to_lowercase());
            return Ok(self.mysql_tables(sql)?.iter().map(name).collect());
        }
        let [server, database] =
            [SERVER_NAME, DATABASE_NAME].map(|it| self.connection.text_info(it).unwrap_or_default());
        let name = |parts: &Vec<String>| {
            let database = if let [database, _, _] = &parts[..] { database } else { &database };
            let schema = if let [.., schema, _] = &parts[..] { format!("\0{schema}") } else { String::new() };
            format!("{} {server} {database} {}{schema}", self.driver.product, parts[parts.len() - 1])
                .to_lowercase()
        };
        Ok(names_in(self.driver.dialect.lexicon(), sql).iter().map(name).collect())
    }

    /// What a query names, and what the views and routines among those name in turn.
    pub fn mysql_tables(&self, sql: &str) -> Result<Vec<Place>, Error> {
        let question = "SELECT table_schema, table_name, view_definition FROM information_schema.views \
             WHERE table_schema <> 'sys' UNION ALL \
             SELECT routine_schema, routine_name, routine_definition FROM information_schema.routines \
             WHERE routine_schema <> 'sys'";
        let (rows, mut definitions) = (self.text_rows(question, &[])?, HashMap::new());
        for row in &rows {
            definitions
                .entry((row[0].to_lowercase(), row[1].to_lowercase()))
                .or_insert_with(Vec::new)
                .push(&*row[2]);
        }
        let database = self.text_rows("SELECT DATABASE()", &[])?.concat().concat();
        let (mut found, mut waiting) = (BTreeSet::new(), vec![(database, sql)]);
        while let Some((database, sql)) = waiting.pop() {
            for parts in names_in(Dialect::MySql.lexicon(), sql) {
                let (schema, name) =
                    if let [schema, name, ..] = &parts[..] { (schema, name) } else { (&database, &parts[0]) };
                found.insert((schema.clone(), name.clone()));
                let bodies = definitions.remove(&(schema.to_lowercase(), name.to_lowercase()));
                waiting.extend(bodies.into_iter().flatten().map(|body| (schema.clone(), body)));
            }
        }
        Ok(found.into_iter().map(|(schema, name)| Place { qualifiers: vec![schema], name }).collect())
    }
}

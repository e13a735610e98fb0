//! What a database's own catalog says about a table, beyond the description of a query's columns.

use dtspump_core::database::sql::{Lexicon, is_any, name_in};
use dtspump_core::error::Error;

use super::postgres::values::type_tree::TypeTree;
use crate::load::Load;
use crate::runner::{SqlRunner, TextRows, finds_row};

/// A table's name, with its parts spelt as the database has them.
#[derive(Clone, Default)]
pub struct TablePath {
    pub qualifiers: Vec<String>,
    pub name: String,
}

impl TablePath {
    /// The name as messages show it.
    pub fn shown(&self) -> String {
        self.joined(str::to_owned)
    }

    pub fn sql(&self, server: &dyn SqlRunner) -> String {
        self.joined(|part| server.quote(part))
    }

    fn joined(&self, spell: impl Fn(&str) -> String) -> String {
        Vec::from_iter(self.qualifiers.iter().chain([&self.name]).map(|part| spell(part))).join(".")
    }
}

/// What only a load needs to know of a table.
#[derive(Clone, Default)]
pub struct TableDetails {
    pub path: TablePath,
    pub exists: bool,
    pub is_view: bool,
    /// The columns that number themselves, each with Oracle's clause for that.
    pub identities: Vec<(String, String)>,
    /// MySQL's storage engine, if it cannot undo a write.
    pub non_transactional_engine: Option<String>,
    /// Whether tables inherit from this one. PostgreSQL's ON CONFLICT does not look for a key in those.
    pub has_children: bool,
    /// Whether an index of SQL Server's has `IGNORE_DUP_KEY`.
    pub(super) drops_duplicates: bool,
    /// SQL Server's `char` and `varchar` columns that compare by other rules than Unicode's: the quoted name of
    /// each, and its collation.
    pub(super) old_collations: Vec<(String, String)>,
    /// PostgreSQL's columns that take text, and might round or cut it.
    pub(super) type_trees: Vec<(String, TypeTree)>,
    /// Whether MySQL reads what goes to a TIMESTAMP in another zone than UTC.
    pub(super) has_local_time: bool,
}

impl TableDetails {
    pub fn is_identity(&self, column: &str) -> bool {
        self.identities.iter().any(|(identity, _)| identity == column)
    }
}

/// A dialect's queries of its catalog.
pub struct CatalogSql {
    pub most_name_parts: usize,
    /// Whether the limit on a name's length counts bytes, and not characters.
    pub counts_names_in_bytes: bool,
    /// The query for the tables and views that a user may mean.
    pub table_names: Option<&'static str>,
    /// Runs a query about one table, and fills its marks with the table's name.
    pub(super) ask_about: fn(&mut dyn SqlRunner, &TablePath, &str) -> Result<TextRows, Error>,
    /// The query that gives, for each column: its name, whether it is computed, how it numbers itself, its type,
    /// its code page and its decimal places. Last comes `view`, or the engine if that cannot undo a write.
    pub(super) columns: &'static str,
    /// Fills in the details that only this dialect has.
    pub(super) add_details: fn(&mut dyn SqlRunner, &mut TableDetails) -> Result<(), Error>,
    /// The query for the schema, the name and a key column of each other table with a foreign key to this one.
    pub(super) referrers: &'static str,
    /// Gives another table that has rows which refer to rows of the given one.
    pub find_referrer: fn(&Self, &mut dyn SqlRunner, &TableDetails) -> Referrer,
    /// The query for the index and the column of each part of a unique index that covers whole values of all
    /// rows. A dialect whose upsert needs no index has none.
    pub(super) unique_indexes: Option<&'static str>,
    /// Gives the query for one row, from its FROM and WHERE clauses.
    pub(super) first_row: fn(&str) -> String,
}

/// The name of a table whose rows refer to those of another, if there is one.
pub type Referrer = Result<Option<String>, Error>;

impl CatalogSql {
    pub(super) const STANDARD: Self = Self {
        most_name_parts: 3,
        counts_names_in_bytes: false,
        table_names: None,
        ask_about: |_, _, _| Ok(Vec::new()),
        columns: "",
        add_details: |_, _| Ok(()),
        referrers: "",
        find_referrer: |catalog, server, table| catalog.first_referrer(server, &table.path),
        unique_indexes: None,
        first_row: |rows| format!("SELECT DISTINCT 1 {rows}"),
    };

    /// Gives the details of a table that exists, and the rows of the query for its columns.
    pub fn describe(
        &self,
        server: &mut dyn SqlRunner,
        path: TablePath,
    ) -> Result<(TableDetails, TextRows), Error> {
        let columns = (self.ask_about)(server, &path, self.columns)?;
        let kind = columns.first().map_or("", |row| &row[6]);
        let identities = columns.iter().filter(|row| !row[2].is_empty());
        let mut details = TableDetails {
            path,
            exists: true,
            is_view: kind == "view",
            identities: identities.map(|row| (row[0].clone(), row[2].clone())).collect(),
            non_transactional_engine: (!matches!(kind, "" | "view")).then(|| kind.to_owned()),
            ..TableDetails::default()
        };
        (self.add_details)(server, &mut details)?;
        Ok((details, columns))
    }

    /// The other tables with a foreign key to a table, each with a column of that key.
    pub fn referrers(
        &self,
        server: &mut dyn SqlRunner,
        path: &TablePath,
    ) -> Result<Vec<(TablePath, String)>, Error> {
        let database = &path.qualifiers[..path.qualifiers.len().saturating_sub(1)];
        let referrer = |row: &Vec<String>| {
            (TablePath { qualifiers: [database, &row[..1]].concat(), name: row[1].clone() }, row[2].clone())
        };
        Ok((self.ask_about)(server, path, self.referrers)?.iter().map(referrer).collect())
    }

    /// The first other table that has rows which refer to rows of `table`.
    pub(super) fn first_referrer(&self, server: &mut dyn SqlRunner, table: &TablePath) -> Referrer {
        for (other, column) in self.referrers(server, table)? {
            let refers = format!("{} IS NOT NULL", server.quote(&column));
            if self.has_row(server, &other, &refers)? {
                return Ok(Some(other.name));
            }
        }
        Ok(None)
    }

    /// Fails if an upsert into a table that exists needs a unique index on its key, and has none.
    pub fn check_key(&self, server: &mut dyn SqlRunner, load: &Load, path: &TablePath) -> Result<(), Error> {
        let Some(sql) = self.unique_indexes.filter(|_| !load.key.is_empty() && load.kept.is_some()) else {
            return Ok(());
        };
        let rows = (self.ask_about)(server, path, sql)?;
        let has_index =
            rows.chunk_by(|a, b| a[0] == b[0]).any(|index| load.is_key(index.iter().map(|row| &row[1])));
        if has_index { Ok(()) } else { Err(load.no_unique_index().into()) }
    }

    /// Whether any row of a table passes a test.
    pub fn has_row(&self, server: &mut dyn SqlRunner, path: &TablePath, test: &str) -> Result<bool, Error> {
        let sql = (self.first_row)(&format!("FROM {} WHERE {test}", path.sql(server)));
        finds_row(server, &sql, &[])
    }
}

/// Runs a query whose two marks take a table's schema, which may be NULL, and its name.
pub fn ask_by_schema(server: &mut dyn SqlRunner, path: &TablePath, sql: &str) -> Result<TextRows, Error> {
    server.query(sql, &[path.qualifiers.last().into(), (&path.name).into()])
}

/// Runs a query whose one mark takes a table's whole name.
pub fn ask_by_name(server: &mut dyn SqlRunner, path: &TablePath, sql: &str) -> Result<TextRows, Error> {
    let name = path.sql(server);
    server.query(sql, &[(&name).into()])
}

/// The parts of each name that stands where a table or a routine can. Some are those of columns.
pub fn table_names_in(lexicon: Lexicon, sql: &str) -> Vec<Vec<String>> {
    let (code, mut names) = (Vec::from_iter(lexicon.code(sql)), Vec::new());
    for start in 1..code.len() {
        let mut parts = Vec::from_iter(name_in(code[start]).filter(|_| code[start - 1] != "."));
        let mut rest = &code[start + 1..];
        while let [".", next, after @ ..] = rest {
            parts.extend(name_in(next).filter(|_| !parts.is_empty()));
            rest = after;
        }
        let leads = ["FROM", "JOIN", "STRAIGHT_JOIN", "TABLE", "CALL", ",", "("];
        let may_be_table = is_any(code[start - 1], &leads);
        if !parts.is_empty() && (may_be_table || rest.first() == Some(&"(")) {
            names.push(parts);
        }
    }
    names
}

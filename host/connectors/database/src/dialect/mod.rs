//! Where the SQL and the types of the databases differ.
//!
//! Each dialect is one module, which states how it departs from [`STANDARD`]. It serves every connector that
//! reaches its database.

mod catalog;
mod limits;
pub mod mysql;
pub mod oracle;
pub mod postgres;
pub mod sql_server;
mod types;
mod values;
mod writing;

pub use catalog::{CatalogSql, TableDetails, TablePath, table_names_in};
use dtspump_core::database::sql::Lexicon;
pub use limits::{ValueLimit, WIDE_NUMBER};
pub use types::TypeRules;
pub use values::CheckingEncoder;
pub use writing::{LoadSql, WrittenColumns};

/// How long another session may hold a lock before the task fails, unless the server has been told otherwise.
const LOCK_SECONDS: &str = "10";

/// An error that a server or its driver has reported.
#[derive(Debug)]
pub struct Diagnostic {
    /// The SQLSTATE.
    pub state: String,
    /// The database's own number for the error.
    pub native: i32,
    pub message: String,
}

pub struct Dialect {
    pub name: &'static str,
    pub lexicon: Lexicon,
    /// Whether a query sees the rows as they were when it began, and holds up no writer of rows.
    pub reads_snapshots: bool,
    /// Whether a statement that fails may spoil or end its transaction.
    pub errors_spread: bool,
    /// The statement that makes a session exact, and keeps it from waiting for ever. It has `{LOCK_SECONDS}` in
    /// place of that number.
    settings: &'static str,
    /// The words that, before a savepoint's name, set it.
    pub savepoint: &'static str,
    /// The words that, before a savepoint's name, undo what was done since.
    undo_savepoint: &'static str,
    releases_savepoints: bool,
    /// The native numbers of errors that end the task, though their SQLSTATE does not say so.
    fatal_codes: &'static [i32],
    /// Whether an error is about one row, though its SQLSTATE blames the statement.
    is_about_a_row: fn(&Diagnostic) -> bool,
    pub catalog: CatalogSql,
    pub types: TypeRules,
    pub load: LoadSql,
}

/// The dialect of a database that has no module here.
pub const STANDARD: Dialect = Dialect {
    name: "standard SQL",
    lexicon: Lexicon::STANDARD,
    reads_snapshots: false,
    errors_spread: false,
    settings: "",
    savepoint: "SAVEPOINT",
    undo_savepoint: "ROLLBACK TO SAVEPOINT",
    releases_savepoints: true,
    fatal_codes: &[],
    is_about_a_row: |_| false,
    catalog: CatalogSql::STANDARD,
    types: TypeRules::STANDARD,
    load: LoadSql::STANDARD,
};

impl Dialect {
    /// The statement with which a session starts, if it needs one.
    pub fn settings(&self) -> Option<String> {
        (!self.settings.is_empty()).then(|| self.settings.replace("{LOCK_SECONDS}", LOCK_SECONDS))
    }

    /// The statements that end a savepoint, and keep or undo what was done since.
    pub fn end_savepoint(&self, name: &str, keep: bool) -> impl Iterator<Item = String> {
        let undo = (!keep).then(|| format!("{} {name}", self.undo_savepoint));
        undo.into_iter().chain(self.releases_savepoints.then(|| format!("RELEASE SAVEPOINT {name}")))
    }

    /// Whether an error is about the connection, the server or the transaction, and not about the statement.
    pub fn is_fatal(&self, error: &Diagnostic) -> bool {
        const STATES: [&str; 13] =
            ["08", "25", "40", "53", "55P03", "57", "58", "XX", "IM", "HYT", "HY001", "HY008", "HY010"];
        STATES.iter().any(|state| error.state.starts_with(state)) || self.fatal_codes.contains(&error.native)
    }

    /// Whether an error of a statement would come for every row.
    pub fn is_about_the_table(&self, error: &Diagnostic) -> bool {
        error.state.starts_with("42") && !(self.is_about_a_row)(error)
    }
}

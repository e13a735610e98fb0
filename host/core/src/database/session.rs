//! What the engine can do with one open database.

use dtspump_package::Located;
use dtspump_plugin::Value;

use super::{Capabilities, RowSink, SqlResult, Table, TableName, sql};
use crate::error::Error;
use crate::rows::{Cells, ColumnSchema};

/// What a statement takes and gives.
pub struct StatementInfo {
    /// The number of `?` marks.
    pub parameters: usize,
    /// The result's columns, of which a statement that gives no rows has none. An untyped column's `data_type`
    /// means nothing.
    pub columns: Vec<ColumnSchema>,
    /// Whether the statement is known to change the database.
    pub writes: bool,
}

/// One open database, as the engine knows it.
pub trait Session: Connection + Catalog + Send {}

impl<T: Connection + Catalog + Send> Session for T {}

/// Runs statements and transactions. All SQL that it is given has `?` for each parameter.
pub trait Connection {
    /// The database as messages show it, with no password.
    fn name(&self) -> &str;

    fn capabilities(&self) -> Capabilities;

    fn lexicon(&self) -> sql::Lexicon;

    /// Starts a transaction that will write.
    fn begin(&mut self) -> Result<(), Error>;

    fn commit(&mut self) -> Result<(), Error>;

    /// Undoes the open transaction, if there is one, also after a cancellation.
    fn roll_back(&mut self);

    fn savepoint(&mut self, name: &str) -> Result<(), Error> {
        self.command(&format!("SAVEPOINT {name}"))
    }

    /// Ends a savepoint, and keeps or undoes what was done since.
    fn release(&mut self, name: &str, keep: bool) -> Result<(), Error> {
        if !keep {
            self.command(&format!("ROLLBACK TO SAVEPOINT {name}"))?;
        }
        self.command(&format!("RELEASE SAVEPOINT {name}"))
    }

    /// Prepares one statement, and does not run it.
    fn describe(&mut self, sql: &str) -> SqlResult<StatementInfo>;

    /// Runs one statement, streams its rows to `sink`, and gives the number of rows that it changed.
    ///
    /// The statement stays prepared. A refused one leaves the open transaction as it was.
    fn run(&mut self, sql: &str, parameters: &[Value<'_>], sink: &mut dyn RowSink) -> SqlResult<u64>;

    /// Runs a statement without which the task cannot go on.
    fn command(&mut self, sql: &str) -> Result<(), Error> {
        let ran = self.run(sql, &[], &mut Cells::default());
        ran.map(drop).map_err(|failure| failure.in_database(self.name()))
    }
}

/// Knows a database's tables, and how it spells names and types.
pub trait Catalog {
    fn quote(&self, name: &str) -> String {
        sql::quoted(name)
    }

    /// The type for a new column.
    fn declare(&self, column: &ColumnSchema) -> String;

    /// The tables and views that a user may mean.
    fn table_names(&mut self) -> Result<Vec<String>, Error>;

    /// Gives the name of a table, ready for SQL, and the table if it exists.
    fn find_table(&mut self, name: &Located<TableName>) -> Result<(String, Option<Table>), Error>;

    /// Another table that has rows which refer to rows of `table`.
    fn find_referrer(&mut self, table: &Table) -> Result<Option<String>, Error>;

    /// The tables that a query reads, also through views, by names that are the same in every session and
    /// differ between servers. A schema that is not always known goes last, after a NUL.
    ///
    /// `table` is the one table that the query names, or is empty if that is not known.
    fn tables_read(&mut self, sql: &str, parameters: &[Value<'_>], table: &str) -> SqlResult<Vec<String>>;
}

//! One connection to a database: what each kind of database must be able to do.

use std::ops::Range;

use dtspump_package::{Located, PackageError, ResolvedTask};
use dtspump_plugin::Value;

use super::{Capabilities, Load, Outcome, Parameters, Refusal, Statement, Storer, Table, TableName, sql};
use crate::error::Error;
use crate::report::RowError;
use crate::rows::{Cells, Encoded, Encoder, EndColumn};

/// What a statement takes and gives.
pub struct Description {
    /// The number of `?` marks.
    pub parameters: usize,
    /// Empty if it gives no rows. An untyped column's `data_type` means nothing.
    pub columns: Vec<EndColumn>,
    /// Whether it is known to change the database.
    pub writes: bool,
}

/// Takes the rows of a statement as they come.
pub trait RowSink {
    /// Called before any row, with the number of columns.
    fn start(&mut self, width: usize);
    /// Where the values of the next row are to be pushed.
    fn cells(&mut self) -> &mut Cells;
    /// Ends that row. `fault` says why a value of it could not be read. An error stops the statement.
    fn end_row(&mut self, fault: Option<RowError>) -> Outcome<()>;
}

/// Drops the rows.
impl RowSink for Cells {
    fn start(&mut self, _width: usize) {}

    fn cells(&mut self) -> &mut Cells {
        self
    }

    fn end_row(&mut self, _fault: Option<RowError>) -> Outcome<()> {
        self.reset(0);
        Ok(())
    }
}

/// A source's query.
pub struct Query {
    pub sql: String,
    pub parameters: Parameters,
    /// The number of its columns.
    pub width: usize,
}

/// All SQL that a session is given has `?` for each parameter.
pub trait Session: Send {
    /// The database as messages show it, with no password.
    fn name(&self) -> &str;

    fn capabilities(&self) -> Capabilities;

    fn lexicon(&self) -> sql::Lexicon;

    fn quote(&self, name: &str) -> String {
        sql::quoted(name)
    }

    /// The type for a new column.
    fn declare(&self, column: &EndColumn) -> String;

    /// The tables and views that a user may mean.
    fn table_names(&mut self) -> Result<Vec<String>, Error>;

    /// Gives the name of a table, ready for SQL, and the table if it exists.
    fn find_table(&mut self, name: &Located<TableName>) -> Result<(String, Option<Table>), Error>;

    /// Another table that has rows which refer to rows of `table`.
    fn find_referrer(&mut self, table: &Table) -> Result<Option<String>, Error>;

    /// The tables that a query reads, also through views, by names that are the same in every session and
    /// differ between servers. A schema that is not always known goes last, after a NUL. A session that speaks
    /// PostgreSQL's SQL is not asked.
    fn tables_read(&mut self, _sql: &str) -> Outcome<Vec<String>> {
        Ok(Vec::new())
    }

    /// Starts a transaction that will write.
    fn begin(&mut self) -> Result<(), Error>;

    fn commit(&mut self) -> Result<(), Error>;

    /// Commits and starts the next transaction. Nothing may fail once the commit has succeeded.
    fn commit_and_begin(&mut self) -> Result<(), Error>;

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
    fn describe(&mut self, sql: &str) -> Outcome<Description>;

    /// Asks the database what more there is to know of the columns of a source's query.
    fn study_source(&mut self, _sql: &str, _columns: &mut [EndColumn]) -> Result<(), Error> {
        Ok(())
    }

    /// Runs one statement, streams its rows to `sink`, and gives the number of rows that it changed.
    ///
    /// The statement stays prepared. A refused one leaves the open transaction as it was.
    fn run(&mut self, sql: &str, parameters: &[Value<'_>], sink: &mut dyn RowSink) -> Outcome<u64>;

    /// Runs a statement without which the task cannot go on.
    fn command(&mut self, sql: &str) -> Result<(), Error> {
        let ran = self.run(sql, &[], &mut Cells::default());
        ran.map(drop).map_err(|failure| failure.in_database(self.name()))
    }

    /// Gives a way to stop the running statement from another thread, when the session is no longer wanted.
    fn interrupter(&self) -> Box<dyn Fn() + Send>;

    /// Readies the session to be the source of `task`. If the query could block the destination or see its
    /// rows, this takes a copy of the result, and changes `query` to read that.
    fn isolate_source(&mut self, query: &mut Query, task: &ResolvedTask) -> Outcome<()>;

    /// Asks the database about the types that a load's values go into, before anything is made ready for them.
    fn study_types(&mut self, _load: &Load) -> Result<(), Error> {
        Ok(())
    }

    /// Asks the database what more [`Self::prepare_load`] must know.
    fn study_load(&mut self, _load: &Load) -> Result<(), Error> {
        Ok(())
    }

    /// Checks a load against the database's limits, and gives the encoder for [`Self::insert`].
    fn prepare_load(&mut self, load: &Load) -> Result<Box<dyn Encoder>, PackageError>;

    /// The statement that takes the written columns of one row, for an upsert or any other prepared load
    /// that [`Self::insert`] cannot do.
    fn statement_for_rows(&self, load: &Load) -> Result<Option<String>, PackageError>;

    /// Makes the values for [`Self::run_statements`].
    fn storer(&self, load: &Load) -> Box<dyn Storer>;

    /// Begins the load's transaction. `create` is the statement that makes the table, if it is not kept.
    fn begin_load(&mut self, load: &Load, create: Option<&str>) -> Result<(), Error>;

    /// Inserts rows in bulk, or upserts them. After a refusal the caller undoes them all.
    ///
    /// In an upsert, `load` may write fewer columns than the one that was prepared.
    fn insert(&mut self, load: &Load, encoded: &Encoded, rows: Range<usize>) -> Outcome<()>;

    /// Where it is quicker than to have [`Self::insert`] fail over each, takes rows that the table is sure to
    /// refuse out of the first `count`. It writes nothing, and gives the source row of each, in order.
    fn sift(&mut self, _encoded: &mut Encoded, _count: usize) -> Result<Vec<(u32, Refusal)>, Error> {
        Ok(Vec::new())
    }

    /// Runs each row's statement, in order, and adds to the rows that each statement has `affected`. After a
    /// refusal the caller undoes them all.
    fn run_statements(
        &mut self,
        statements: &[Statement],
        encoded: &Encoded,
        rows: Range<usize>,
        affected: &mut [u64],
    ) -> Outcome<()>;

    /// Whether a savepoint is better left out around `statements`, since a refused one changes nothing.
    /// [`Self::run_statements`] must then name the refused row, and have counted those before it. With no
    /// `statements`, the question is about the upserts of [`Self::insert`].
    fn undoes_each_alone(&self, _statements: &[Statement]) -> bool {
        false
    }
}

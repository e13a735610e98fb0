//! What a session must be able to do, beyond its connection and its catalog, to serve as a source or a destination.

use std::ops::Range;

use dtspump_core::database::{Parameters, Session, SqlResult};
use dtspump_core::error::{Error, RowError};
use dtspump_core::rows::{ColumnSchema, Encoded, Encoder};

use crate::load::Load;
use crate::statements::{RowStatement, StatementBatch};
use crate::values::ValueEncoder;

/// All that a connector implements for one open database.
pub trait DatabaseSession: Session + Extractor + Loader {}

impl<T: Session + Extractor + Loader> DatabaseSession for T {}

/// The query that gives a source's rows.
pub struct SourceQuery {
    pub sql: String,
    pub parameters: Parameters,
    /// Whether the whole result goes to a temporary file before any row is passed on.
    pub is_spooled: bool,
}

/// What a session knows for certain of the server that it has reached.
#[derive(Clone, Copy)]
pub struct ServerIdentity<'a> {
    /// The name of the server's dialect.
    pub dialect: &'static str,
    pub database: Option<&'a str>,
}

/// What the rest of a task may do to the database that its source reads.
#[derive(Clone, Copy, PartialEq)]
pub enum Contention {
    None,
    WritesRows,
    /// The task drops or truncates a table, and so waits for that table's readers.
    LocksTable,
}

/// Reads a source's rows.
pub trait Extractor {
    /// The server that the session has reached. A database that is a file has none.
    fn server(&self) -> Option<ServerIdentity<'_>> {
        None
    }

    /// Adds what the catalog knows of the columns of a source's query.
    fn add_column_details(&mut self, _sql: &str, _columns: &mut [ColumnSchema]) -> Result<(), Error> {
        Ok(())
    }

    /// Readies the session to run `query`. If the query could block the task's writes or see its rows, this
    /// changes it to read a copy of the result.
    fn isolate_source(&mut self, query: &mut SourceQuery, contention: Contention) -> SqlResult<()>;

    /// Gives a way to stop the running statement from another thread, when the session is no longer wanted.
    fn interrupter(&self) -> Box<dyn Fn() + Send>;
}

/// The source row and the error of each row that a database has refused.
pub type RefusedRows = Vec<(u32, RowError)>;

/// Writes a destination's rows.
pub trait Loader {
    /// Checks a load against the table and the database's limits, and gives the encoder for [`Self::insert`].
    /// A data driven task does not call this.
    fn prepare_load(&mut self, load: &Load) -> Result<Box<dyn Encoder>, Error>;

    /// The statement that takes the written columns of one row, for a prepared load that [`Self::insert`]
    /// cannot do.
    fn statement_for_rows(&self, _load: &Load) -> Option<String> {
        None
    }

    /// Gives the encoder of the values for [`Self::run_statements`].
    fn value_encoder(&mut self, load: &Load) -> Result<Box<dyn ValueEncoder>, Error>;

    /// Begins the load's transaction. `create` is the statement that makes the table, if it is not kept.
    fn begin_load(&mut self, load: &Load, create: Option<&str>) -> Result<(), Error>;

    /// Commits and starts the next transaction. Nothing may fail once the commit has succeeded.
    fn commit_and_begin(&mut self) -> Result<(), Error>;

    /// Inserts rows in bulk, or upserts them. After a refusal the caller undoes them all.
    ///
    /// In an upsert, `load` may write fewer columns than the one that was prepared.
    fn insert(&mut self, load: &Load, encoded: &Encoded, rows: Range<usize>) -> SqlResult<()>;

    /// Takes rows that are sure to be refused out of the first `count`, where that is quicker than to insert them.
    fn remove_refused(&mut self, _encoded: &mut Encoded, _count: usize) -> Result<RefusedRows, Error> {
        Ok(Vec::new())
    }

    /// Runs each row's statement, in order, and adds to the rows that each statement has `affected`. After a
    /// refusal the caller undoes them all.
    fn run_statements(&mut self, batch: &StatementBatch<'_>, affected: &mut [u64]) -> SqlResult<()>;

    /// Whether a savepoint is better left out around `statements`, since a refused one changes nothing.
    /// [`Self::run_statements`] must then name the refused row, and have counted those before it. With no
    /// `statements`, the question is about the upserts of [`Self::insert`].
    fn undoes_each_alone(&self, _statements: &[RowStatement]) -> bool {
        false
    }
}

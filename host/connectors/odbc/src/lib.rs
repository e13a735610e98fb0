//! Any database that has an ODBC driver.
//!
//! The SQL and the types of each database are in `dtspump_database::dialect`. What is here is about drivers.

mod api;
mod attributes;
mod catalog;
mod connection;
mod driver;
mod load;
mod new_table;
mod paging;
mod parameters;
mod query;
mod read;
mod row_by_row;
mod types;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use attributes::OdbcAttributes;
use connection::{Endpoint, OdbcConnection};
use driver::Product;
use dtspump_core::database::sql::Lexicon;
use dtspump_core::database::{Capabilities, Connection, RowSink, SqlError, SqlResult, StatementInfo};
use dtspump_core::error::Error;
use dtspump_database::dialect::{Dialect, TableDetails, sql_server};
use dtspump_database::{
    Access, Contention, DatabaseConnector, Extractor, Loader, Opened, ServerIdentity, SourceQuery,
};
use dtspump_package::{ConnectionString, Located};
use dtspump_plugin::Value;
use load::TableLoader;
use query::StatementCache;
use types::DriverType;

pub const CONNECTOR: DatabaseConnector = DatabaseConnector {
    name: "odbc",
    capabilities: Capabilities { loads_drivers: true, ..Capabilities::BASELINE },
    // A connection string does not tell which database, or even which kind, its driver reaches.
    access: Access::Server { open, may_lead_to: |_, _| true, truncate_locks_table: false },
};

fn open(text: &Located<&ConnectionString>, cancel: &Arc<AtomicBool>) -> Opened {
    let odbc = OdbcConnection::open(Arc::new(Endpoint::new(OdbcAttributes::new(text), cancel)))?;
    let offered = if odbc.driver.product == Product::Other { Some(odbc.offered_types()?) } else { None };
    Ok(Box::new(OdbcSession {
        statements: StatementCache::default(),
        prepared_load: None,
        loader: None,
        odbc,
        offered,
        tables: HashMap::new(),
        is_in_transaction: false,
        reads_copy: false,
    }))
}

struct OdbcSession {
    statements: StatementCache,
    /// The load until it begins. Other transactions may come and go before that.
    prepared_load: Option<TableLoader>,
    /// The load to which the open transaction belongs.
    loader: Option<TableLoader>,
    odbc: OdbcConnection,
    /// The driver's list of types, if the database has no dialect of its own.
    offered: Option<Vec<DriverType>>,
    /// The details of the table behind each name that was given out for SQL.
    tables: HashMap<String, TableDetails>,
    is_in_transaction: bool,
    /// Whether the next statement's rows come from the copy that the server has made of them.
    reads_copy: bool,
}

impl OdbcSession {
    fn dialect(&self) -> &'static Dialect {
        self.odbc.driver.dialect()
    }

    /// Runs `work` so that a refusal leaves the transaction as it was. If that is lost, the savepoint says so.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> SqlResult<T>) -> SqlResult<T> {
        if !self.is_in_transaction || !self.dialect().errors_spread {
            return work(self);
        }
        self.savepoint("dtspump_statement")?;
        let outcome = work(self);
        match &outcome {
            Ok(_) => self.release("dtspump_statement", true)?,
            Err(SqlError::Refused(refusal)) => self.release("dtspump_statement", false).map_err(|_| {
                self.odbc.endpoint.error(format!("{}; that ended the transaction", refusal.message))
            })?,
            Err(SqlError::Fatal(_)) => {}
        }
        outcome
    }

    fn end_transaction(&mut self) {
        // The transaction is over, and a connection that fails here fails the next statement too.
        let _ = self.odbc.handle.set_autocommit(true);
        if let Some(loader) = self.loader.take() {
            let _guard = self.odbc.defer_cancellation();
            loader.end(&mut self.odbc);
        }
        self.is_in_transaction = false;
    }
}

impl Connection for OdbcSession {
    fn name(&self) -> &str {
        &self.odbc.endpoint.name
    }

    fn capabilities(&self) -> Capabilities {
        CONNECTOR.capabilities
    }

    fn lexicon(&self) -> Lexicon {
        self.dialect().lexicon
    }

    fn begin(&mut self) -> Result<(), Error> {
        let odbc = &self.odbc;
        if !odbc.driver.has_transactions {
            return Err(odbc.endpoint.error("it has no transactions, so a failed task could not be undone"));
        }
        odbc.fatal(odbc.handle.set_autocommit(false))?;
        self.is_in_transaction = true;
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Error> {
        match self.odbc.driver.product {
            _ if self.is_in_transaction => self.commit_and_begin().map(|()| self.end_transaction()),
            // The driver does not know of a transaction that a statement began.
            Product::SqlServer => self.odbc.command(sql_server::COMMIT_ALL),
            _ => self.odbc.command("COMMIT"),
        }
    }

    fn roll_back(&mut self) {
        // Going back to autocommit would commit what a failed rollback left.
        if self.odbc.handle.end_transaction(false).is_ok() {
            self.end_transaction();
        }
    }

    fn savepoint(&mut self, name: &str) -> Result<(), Error> {
        self.odbc.savepoint(name)
    }

    fn release(&mut self, name: &str, keep: bool) -> Result<(), Error> {
        self.odbc.release(name, keep)
    }

    fn describe(&mut self, sql: &str) -> SqlResult<StatementInfo> {
        self.guarded(|Self { odbc, statements, .. }| {
            odbc.describe(statements.get(sql, |sql| odbc.prepare(sql))?)
        })
    }

    fn run(&mut self, sql: &str, values: &[Value<'_>], sink: &mut dyn RowSink) -> SqlResult<u64> {
        if std::mem::take(&mut self.reads_copy) {
            return self.odbc.read_copy(sink).map(|()| 0);
        }
        self.guarded(|Self { odbc, statements, .. }| {
            if values.is_empty() && odbc.driver.product == Product::SqlServer {
                return odbc.run_direct(sql, sink);
            }
            odbc.run(statements.get(sql, |sql| odbc.prepare(sql))?, values, sink)
        })
    }
}

impl Extractor for OdbcSession {
    fn server(&self) -> Option<ServerIdentity<'_>> {
        Some(ServerIdentity { dialect: self.dialect().name, database: None })
    }

    fn isolate_source(&mut self, query: &mut SourceQuery, contention: Contention) -> SqlResult<()> {
        self.statements.clear();
        self.odbc.stream()?;
        if self.odbc.driver.buffers_whole_results() {
            // A user who may not make temporary tables still gets the rows, at the price of memory.
            self.reads_copy = match self.odbc.copy_result(&query.sql, &query.parameters.values()) {
                Err(SqlError::Refused(_)) => false,
                copied => copied.map(|()| true)?,
            };
        } else {
            query.is_spooled = contention == Contention::LocksTable
                || contention == Contention::WritesRows && !self.dialect().reads_snapshots;
        }
        Ok(())
    }

    fn interrupter(&self) -> Box<dyn Fn() + Send> {
        let endpoint = self.odbc.endpoint.clone();
        Box::new(move || endpoint.interrupt.store(true, Ordering::Relaxed))
    }
}

//! Any database that has an ODBC driver.

mod api;
mod attributes;
mod catalog;
mod dialect;
mod driver;
mod link;
mod load;
mod paging;
mod parameters;
mod query;
mod reach;
mod read;
mod single;
mod spool;
mod store;
mod types;
mod upsert;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use attributes::Attributes;
use catalog::{Found, Place};
use dialect::Dialect;
use dtspump_core::connector::Encoder;
use dtspump_core::database::sql::Lexicon;
use dtspump_core::database::storer::CellEncoder;
use dtspump_core::database::{
    Capabilities, Description, Failure, Load, Outcome, Query, RowSink, Session, Statement, Storer, Table,
    TableName, statements,
};
use dtspump_core::error::Error;
use dtspump_core::rows::{Content, Encoded, EndColumn};
use dtspump_database::postgres_catalog::Target;
use dtspump_database::{Access, DatabaseConnector};
use dtspump_package::{ConnectionString, Located, Location, Mode, PackageError, ResolvedTask};
use dtspump_plugin::{DataType, Value};
use link::{Endpoint, Link};
use load::Loader;
use parameters::Parameters;
use query::Prepared;
use spool::Spool;
use store::OdbcStorer;
use types::Offered;

/// The most statements that stay prepared.
const MOST_PREPARED: usize = 64;

pub const CONNECTOR: DatabaseConnector = DatabaseConnector {
    name: "odbc",
    capabilities: Capabilities { loads_drivers: true, ..Capabilities::BASELINE },
    access: Access::Server(connect),
};

fn connect(text: &Located<&ConnectionString>, cancel: &Arc<AtomicBool>) -> Result<Box<dyn Session>, Error> {
    let link = Link::open(Arc::new(Endpoint::new(Attributes::new(text), cancel)))?;
    let offered = if link.driver.dialect == Dialect::Standard { link.offered_types()? } else { Vec::new() };
    Ok(Box::new(OdbcSession {
        prepared: HashMap::new(),
        loader: None,
        postgres: Target::default(),
        link,
        offered,
        tables: HashMap::new(),
        parameters: Parameters::default(),
        is_in_transaction: false,
        reading: Reading::Direct,
        load_key: None,
    }))
}

/// How the next statement's rows are read.
enum Reading {
    Direct,
    /// From the copy that the server has made.
    FromCopy,
    Spooled,
}

struct OdbcSession {
    prepared: HashMap<String, Prepared>,
    loader: Option<Loader>,
    /// What is known of a PostgreSQL table, until its load begins.
    postgres: Target,
    link: Link,
    offered: Vec<Offered>,
    /// What was found under each name that was given out for SQL, and the name that it is shown by if it exists.
    tables: HashMap<String, (Found, Option<String>)>,
    parameters: Parameters,
    is_in_transaction: bool,
    reading: Reading,
    /// The key of the load, if one was prepared. A data driven task prepares none.
    load_key: Option<Vec<String>>,
}

impl OdbcSession {
    fn dialect(&self) -> Dialect {
        self.link.driver.dialect
    }

    /// Runs `work` so that a refusal leaves the transaction as it was. If that is lost, the savepoint says so.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if !self.is_in_transaction || !self.dialect().errors_spread() {
            return work(self);
        }
        self.savepoint("dtspump_statement")?;
        let outcome = work(self);
        match &outcome {
            Ok(_) => self.release("dtspump_statement", true)?,
            Err(Failure::Refused(refusal)) => self.release("dtspump_statement", false).map_err(|_| {
                self.link.endpoint.error(format!("{}; that ended the transaction", refusal.message))
            })?,
            Err(Failure::Fatal(_)) => {}
        }
        outcome
    }

    fn prepare(&mut self, sql: &str) -> Outcome<()> {
        if !self.prepared.contains_key(sql) {
            if self.prepared.len() == MOST_PREPARED {
                self.prepared.clear();
            }
            self.prepared.insert(sql.to_owned(), self.link.prepare(sql)?);
        }
        Ok(())
    }

    /// Fails for a name that the database would cut short.
    fn check_name(&self, name: &str) -> Result<(), PackageError> {
        let (length, unit) = match self.dialect() {
            Dialect::Postgres | Dialect::Oracle => (name.len(), "bytes"),
            _ => (name.chars().count(), "characters"),
        };
        let (limit, product) = (self.link.driver.longest_name, &self.link.driver.product);
        if limit == 0 || length <= limit {
            return Ok(());
        }
        Err(PackageError::new(format!(
            "the name `{name}` is longer than the {limit} {unit} that {product} allows"
        ))
        .help("give it a shorter name"))
    }

    /// Whether a running query could block the destination, or see its rows.
    fn is_in_the_way_of(&self, task: &ResolvedTask) -> bool {
        let mode = task.spec.destination.mode.as_deref();
        let drops_table = mode == Some(&Mode::Replace);
        let reads_snapshots = !matches!(self.dialect(), Dialect::SqlServer | Dialect::Standard);
        // Two connection strings may name one database in different words.
        match *task.destination {
            Location::Odbc(_) => drops_table || !reads_snapshots,
            Location::Postgres(_) => {
                (drops_table || mode == Some(&Mode::Truncate)) && self.dialect() == Dialect::Postgres
            }
            _ => false,
        }
    }

    fn check_engine(&self, load: &Load) -> Result<(), PackageError> {
        let (Some(table), Some(engine)) = (&load.kept, &self.tables[&load.table].0.careless_engine) else {
            return Ok(());
        };
        let message = format!("table {} is stored by {engine}, which cannot undo a failed load", table.name);
        Err(PackageError::new(message).help(format!("run ALTER TABLE {} ENGINE = InnoDB", load.table)))
    }

    fn odbc_storer(&self, load: &Load) -> OdbcStorer {
        OdbcStorer::new(load, &self.tables[&load.table].0, self.dialect())
    }

    fn end_transaction(&mut self) {
        let Self { link, loader, .. } = self;
        // The transaction is over, and a connection that fails here fails the next statement too.
        let _ = link.connection.set_autocommit(true);
        link.tidy(|| loader.take().map(|loader| loader.end(link)));
        self.is_in_transaction = false;
    }
}

impl Session for OdbcSession {
    fn name(&self) -> &str {
        &self.link.endpoint.name
    }

    fn capabilities(&self) -> Capabilities {
        CONNECTOR.capabilities
    }

    fn lexicon(&self) -> Lexicon {
        self.dialect().lexicon()
    }

    fn quote(&self, name: &str) -> String {
        self.link.driver.quote(name)
    }

    fn declare(&self, column: &EndColumn) -> String {
        let data_type = match column.content() {
            Content::Number(digits) => match types::number_size(*digits, self.dialect()) {
                Some((precision, scale)) => DataType::Decimal { precision, scale },
                None => return "numeric".into(),
            },
            _ if column.untyped => DataType::TEXT,
            _ => column.column.data_type,
        };
        let is_key = self.load_key.iter().flatten().any(|name| name == column.name());
        let as_key = is_key.then(|| types::declare_key(data_type, &self.link.driver)).flatten();
        as_key.unwrap_or_else(|| types::declare(data_type, self.dialect(), &self.offered))
    }

    fn table_names(&mut self) -> Result<Vec<String>, Error> {
        self.link.table_names()
    }

    fn find_table(&mut self, name: &Located<TableName>) -> Result<(String, Option<Table>), Error> {
        if name.parts.len() > if matches!(self.dialect(), Dialect::MySql | Dialect::Oracle) { 2 } else { 3 } {
            return Err(name
                .error(format!("`{}` has too many parts", name.written))
                .help(name.quoting_help())
                .into());
        }
        self.check_name(name.last()).map_err(|error| error.at(name.span.clone()))?;
        let spelt = |fold: fn(&str) -> String| {
            let parts =
                name.parts.iter().map(|it| if it.is_quoted { it.text.clone() } else { fold(&it.text) });
            let mut qualifiers: Vec<_> = parts.collect();
            Place { name: qualifiers.pop().unwrap_or_default(), qualifiers }
        };
        // The first is the name that a new table gets.
        let places = match self.link.driver.folds_to_upper_case {
            true => [spelt(str::to_uppercase), spelt(str::to_owned)],
            false => [spelt(str::to_owned), spelt(str::to_lowercase)],
        };
        let (mut table, mut found) = (None, Found { place: places[0].clone(), ..Found::default() });
        for place in places {
            let look = |session: &mut Self| {
                session.link.table_columns(&place)?.ok_or(Failure::refused("there is no such table"))
            };
            match self.guarded(look) {
                Ok(columns) => {
                    (table, found) =
                        self.link.describe_table(place, &columns).map(|it| (Some(it.0), it.1))?;
                    break;
                }
                Err(Failure::Refused(_)) => {}
                Err(Failure::Fatal(error)) => return Err(error),
            }
        }
        let sql_name = self.link.sql_name(&found.place);
        self.tables.insert(sql_name.clone(), (found, table.as_ref().map(|table| table.name.clone())));
        Ok((sql_name, table))
    }

    fn find_referrer(&mut self, table: &Table) -> Result<Option<String>, Error> {
        let found = self.tables.values().find(|(_, shown)| shown.as_ref() == Some(&table.name));
        self.link.find_referrer(&found.expect("this session found the table").0)
    }

    fn tables_read(&mut self, sql: &str) -> Outcome<Vec<String>> {
        Ok(self.link.tables_read(sql)?)
    }

    fn begin(&mut self) -> Result<(), Error> {
        if !self.link.driver.has_transactions {
            return Err(self
                .link
                .endpoint
                .error("it has no transactions, so a failed task could not be undone"));
        }
        self.link.fatal(self.link.connection.set_autocommit(false))?;
        self.is_in_transaction = true;
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Error> {
        match self.dialect() {
            _ if self.is_in_transaction => self.commit_and_begin().map(|()| self.end_transaction()),
            // The driver does not know of a transaction that a statement began.
            Dialect::SqlServer => self.link.command("WHILE @@TRANCOUNT > 0 COMMIT"),
            _ => self.link.command("COMMIT"),
        }
    }

    fn commit_and_begin(&mut self) -> Result<(), Error> {
        match &mut self.loader {
            Some(loader) => loader.commit(&self.link),
            None => self.link.commit(),
        }
    }

    fn roll_back(&mut self) {
        // Going back to autocommit would commit what a failed rollback left.
        if self.link.connection.end_transaction(false).is_ok() {
            self.end_transaction();
        }
    }

    fn savepoint(&mut self, name: &str) -> Result<(), Error> {
        self.link.command(&self.dialect().savepoint(name))
    }

    fn release(&mut self, name: &str, keep: bool) -> Result<(), Error> {
        let undo = (!keep).then(|| self.dialect().undo_savepoint(name));
        undo.into_iter()
            .chain(self.dialect().release_savepoint(name))
            .try_for_each(|sql| self.link.command(&sql))
    }

    fn describe(&mut self, sql: &str) -> Outcome<Description> {
        self.guarded(|session| {
            session.prepare(sql)?;
            session.link.describe(&session.prepared[sql])
        })
    }

    fn run(&mut self, sql: &str, values: &[Value<'_>], sink: &mut dyn RowSink) -> Outcome<u64> {
        match std::mem::replace(&mut self.reading, Reading::Direct) {
            Reading::Direct => {}
            Reading::FromCopy => return self.link.read_copy(sink).map(|()| 0),
            Reading::Spooled => {
                let mut spool = Spool::new()?;
                self.run(sql, values, &mut spool)?;
                return spool.replay(sink).map(|()| 0);
            }
        }
        self.guarded(|session| {
            if values.is_empty() && session.dialect() == Dialect::SqlServer {
                return session.link.run_direct(sql, sink);
            }
            session.prepare(sql)?;
            let prepared = session.prepared.get_mut(sql).expect("it has just been prepared");
            session.link.run(prepared, values, &mut session.parameters, sink)
        })
    }

    fn interrupter(&self) -> Box<dyn Fn() + Send> {
        let endpoint = self.link.endpoint.clone();
        Box::new(move || endpoint.interrupt.store(true, Ordering::Relaxed))
    }

    fn isolate_source(&mut self, query: &mut Query, task: &ResolvedTask) -> Outcome<()> {
        self.prepared.clear();
        self.link.stream()?;
        if self.link.driver.hoards_results() {
            // A user who may not make temporary tables still gets the rows, at the price of memory.
            self.reading = match self.link.copy_result(&query.sql, &query.parameters.values()) {
                Err(Failure::Refused(_)) => Reading::Direct,
                copied => copied.map(|()| Reading::FromCopy)?,
            };
        } else if self.is_in_the_way_of(task) {
            self.reading = Reading::Spooled;
        }
        Ok(())
    }

    fn study_load(&mut self, load: &Load) -> Result<(), Error> {
        if self.dialect() == Dialect::Postgres {
            self.postgres = Target::study(&mut &self.link, load, false)?;
        }
        // MERGE needs no index.
        if load.key.is_empty()
            || load.kept.is_none()
            || !matches!(self.dialect(), Dialect::MySql | Dialect::Postgres)
        {
            return Ok(());
        }
        let indexes = self.link.unique_indexes(&self.tables[&load.table].0.place)?;
        if indexes.iter().any(|index| load.is_key(index)) {
            Ok(())
        } else {
            Err(statements::no_unique_index(load).into())
        }
    }

    fn prepare_load(&mut self, load: &Load) -> Result<Box<dyn Encoder>, PackageError> {
        self.check_engine(load)?;
        load.feeds.iter().try_for_each(|feed| self.check_name(feed.target.name()))?;
        self.load_key = Some(load.key.clone());
        Ok(Box::new(CellEncoder::new(self.odbc_storer(load), load)))
    }

    fn statement_for_rows(&self, _load: &Load) -> Result<Option<String>, PackageError> {
        Ok(None)
    }

    fn storer(&self, load: &Load) -> Box<dyn Storer> {
        Box::new(self.odbc_storer(load))
    }

    fn begin_load(&mut self, load: &Load, create: Option<&str>) -> Result<(), Error> {
        if self.load_key.is_none() {
            self.check_engine(load)?;
            return self.begin();
        }
        let (found, shown) = self.tables[&load.table].clone();
        let loader = self.loader.insert(Loader::new(load, found, std::mem::take(&mut self.postgres)));
        if !self.link.driver.can_undo_ddl {
            loader.make_table(&self.link, load, create)?;
        }
        self.begin()?;
        self.loader.as_mut().expect("it has just been made").begin(&self.link, load, create, shown.is_some())
    }

    fn insert(&mut self, load: &Load, encoded: &Encoded, rows: Range<usize>) -> Outcome<()> {
        self.loader.as_mut().expect("the load has begun").insert(&self.link, load, &encoded.cells, rows)
    }

    /// Neighbouring rows with the same statement go in one call.
    fn run_statements(
        &mut self,
        all: &[Statement],
        encoded: &Encoded,
        mut rows: Range<usize>,
        affected: &mut [u64],
    ) -> Outcome<()> {
        let choice_of = |row| statements::row(encoded, row).0;
        while !rows.is_empty() {
            let choice = choice_of(rows.start);
            let end = rows.clone().find(|&row| choice_of(row) != choice).unwrap_or(rows.end);
            self.prepare(&all[choice].sql)?;
            let prepared = self.prepared.get_mut(&all[choice].sql).expect("it has just been prepared");
            affected[choice] +=
                self.link.run_rows(prepared, &encoded.cells, rows.start..end, 1, &mut self.parameters)?;
            rows.start = end;
        }
        Ok(())
    }
}

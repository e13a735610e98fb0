//! PostgreSQL, by its own protocol.
//!
//! The client is a small blocking one on `postgres-protocol`. It needs no runtime, lends each row from its
//! buffer, and can send a savepoint and a whole run of rows or statements in one round trip.

mod catalog;
mod client;
mod copy;
mod declared;
mod decode;
mod keys;
mod loader;
mod login;
mod pipeline;
mod prepared;
mod repeats;
mod server_error;
mod settings;
mod setup;
mod store;
mod tls;
mod upsert;
mod wire;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use client::Client;
use copy::Copier;
use dtspump_core::connector::Encoder;
use dtspump_core::database::sql::{Blocks, Lexicon};
use dtspump_core::database::{
    Capabilities, Description, Load, Outcome, Query, Refusal, RowSink, Session, Statement, Storer, Table,
    TableName,
};
use dtspump_core::error::Error;
use dtspump_core::rows::{CHUNK_BYTES, Cells, Encoded, EndColumn};
use dtspump_database::postgres_values::{calendar, encode, form, respelling, types};
use dtspump_database::{Access, DatabaseConnector};
use dtspump_package::{ConnectionString, Located, Location, Mode, PackageError, ResolvedTask};
use dtspump_plugin::Value;
use dtspump_runtime::keys::COLUMNS;
use loader::Loader;
use pipeline::Run;
use repeats::Repeats;
use settings::Settings;
use store::PostgresEncoder;
use wire::Patience;

const LEXICON: Lexicon =
    Lexicon { brackets: false, backticks: false, backslashes: false, postgres: true, blocks: Blocks::None };

const MOST_COLUMNS: usize = 1600;

pub const CONNECTOR: DatabaseConnector = DatabaseConnector {
    name: "postgres",
    capabilities: Capabilities {
        // Each chunk is one COPY, and starting one costs the server as much as a thousand rows do.
        chunk_bytes: 5 * CHUNK_BYTES,
        has_transactional_ddl: true,
        has_limit_clause: true,
        ..Capabilities::BASELINE
    },
    access: Access::Server(connect),
};

fn connect(url: &Located<&ConnectionString>, cancel: &Arc<AtomicBool>) -> Result<Box<dyn Session>, Error> {
    let settings = Settings::read(url).map_err(|error| error.at(url.span.clone()))?;
    let interrupted = Arc::<AtomicBool>::default();
    let patience = Patience { flags: vec![cancel.clone(), interrupted.clone()], deadline: None };
    Ok(Box::new(PostgresSession {
        client: Client::connect(&settings, &patience)?,
        database: settings.database,
        interrupted,
        targets: Vec::new(),
        loader: None,
        shares_writing: false,
    }))
}

struct PostgresSession {
    client: Client,
    database: String,
    interrupted: Arc<AtomicBool>,
    /// The types of the columns that are written.
    targets: Vec<declared::Target>,
    /// `None` if the session loads no table, or does so by the user's queries.
    loader: Option<Loader>,
    /// Whether transforms write on it too, and so may mend what a loaded row breaks.
    shares_writing: bool,
}

const IS_STUDIED: &str = "a load is studied first";

impl PostgresSession {
    /// Has the constraints that no row can mend checked at this time: IMMEDIATE or DEFERRED.
    fn set_constraints(&mut self, time: &str) {
        let names = self.loader.as_ref().map(|loader| loader.traits.early_constraints.join(","));
        if let Some(names) = names.filter(|names| !names.is_empty()) {
            self.client.defer(&format!("SET CONSTRAINTS {names} {time}"));
        }
    }

    fn with_repeats(
        &mut self,
        work: impl FnOnce(&mut Repeats, &mut Client) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let repeats = self.loader.as_mut().and_then(|loader| loader.repeats.as_mut());
        repeats.map_or(Ok(()), |repeats| work(repeats, &mut self.client))
    }

    fn repeats(&mut self) -> Option<&mut Repeats> {
        self.loader.as_mut()?.repeats.as_mut()
    }
}

impl Session for PostgresSession {
    fn name(&self) -> &str {
        &self.client.name
    }

    fn capabilities(&self) -> Capabilities {
        CONNECTOR.capabilities
    }

    fn lexicon(&self) -> Lexicon {
        LEXICON
    }

    fn declare(&self, column: &EndColumn) -> String {
        let studied = self.targets.iter().find(|target| target.name == column.name());
        studied.and_then(|target| target.declaration.clone()).unwrap_or_else(|| types::declare(column))
    }

    fn table_names(&mut self) -> Result<Vec<String>, Error> {
        catalog::table_names(&mut self.client)
    }

    fn find_table(&mut self, name: &Located<TableName>) -> Result<(String, Option<Table>), Error> {
        catalog::find_table(&mut self.client, name)
    }

    fn find_referrer(&mut self, table: &Table) -> Result<Option<String>, Error> {
        dtspump_database::postgres_catalog::find_referrer(&mut self.client, &table.name)
    }

    fn begin(&mut self) -> Result<(), Error> {
        self.client.begin("BEGIN");
        if self.loader.as_ref().is_some_and(|loader| loader.traits.count_stored.is_some()) {
            // With many heirs, the server would compile that query anew for each row.
            self.client.defer("SET LOCAL jit = off");
        }
        if !self.shares_writing {
            self.set_constraints("IMMEDIATE");
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.with_repeats(Repeats::write_out)?;
        self.repeats().into_iter().for_each(Repeats::forget);
        let mut counters = self.loader.iter().flat_map(|loader| &loader.counters);
        counters.try_for_each(|counter| counter.catch_up(&mut self.client))?;
        self.client.commit()
    }

    fn commit_and_begin(&mut self) -> Result<(), Error> {
        self.commit()?;
        self.begin()
    }

    fn roll_back(&mut self) {
        self.repeats().into_iter().for_each(Repeats::forget);
        self.client.roll_back();
    }

    fn savepoint(&mut self, name: &str) -> Result<(), Error> {
        self.with_repeats(|repeats, client| repeats.savepoint(client, name))?;
        self.client.defer(&format!("SAVEPOINT {name}"));
        Ok(())
    }

    fn release(&mut self, name: &str, keep: bool) -> Result<(), Error> {
        self.repeats().into_iter().for_each(|repeats| repeats.release(name, keep));
        if !keep {
            self.client.defer(&format!("ROLLBACK TO {name}"));
        }
        self.client.defer(&format!("RELEASE {name}"));
        Ok(())
    }

    fn describe(&mut self, sql: &str) -> Outcome<Description> {
        let prepared = self.client.prepare(sql)?;
        let writes = LEXICON.starts_with(sql, &["INSERT", "UPDATE", "DELETE", "MERGE"]);
        let may_write = writes || prepared.columns.is_empty();
        if may_write && !std::mem::replace(&mut self.shares_writing, true) && self.client.is_in_transaction {
            self.set_constraints("DEFERRED");
        }
        Ok(Description {
            parameters: prepared.parameters.len(),
            columns: prepared
                .columns
                .iter()
                .map(|(name, kind)| {
                    EndColumn::new(name, kind.data_type()).with_content(form::Form::Single(*kind).content(0))
                })
                .collect(),
            writes,
        })
    }

    fn study_source(&mut self, sql: &str, columns: &mut [EndColumn]) -> Result<(), Error> {
        let prepared = self.client.prepare(sql).map_err(|failure| failure.in_database(&self.client.name))?;
        for (column, detail) in
            columns.iter_mut().zip(declared::details(&mut self.client, &prepared.typings)?)
        {
            column.detail = detail;
        }
        Ok(())
    }

    fn study_types(&mut self, load: &Load) -> Result<(), Error> {
        self.targets = declared::targets(&mut self.client, load)?;
        Ok(())
    }

    fn run(&mut self, sql: &str, parameters: &[Value<'_>], sink: &mut dyn RowSink) -> Outcome<u64> {
        self.with_repeats(Repeats::write_out)?;
        self.client.run(sql, parameters, sink)
    }

    fn interrupter(&self) -> Box<dyn Fn() + Send> {
        let interrupted = self.interrupted.clone();
        Box::new(move || interrupted.store(true, Ordering::Relaxed))
    }

    fn isolate_source(&mut self, query: &mut Query, task: &ResolvedTask) -> Outcome<()> {
        // A query sees the rows as they were when it began, but its locks keep a table from being emptied.
        // One server has many names, so only the database's name tells that it is another. A pooler may
        // give a database many names too.
        let may_be_same = match &*task.destination {
            Location::Postgres(_) if self.client.is_pooled() => true,
            Location::Postgres(url) => Settings::read(url).is_ok_and(|other| other.database == self.database),
            other => matches!(other, Location::Odbc(_)),
        };
        self.client.begin("BEGIN READ ONLY");
        if may_be_same
            && matches!(task.spec.destination.mode.as_deref(), Some(Mode::Truncate | Mode::Replace))
        {
            // On the commit, the server stores the cursor's rows and lets go of the locks. The next transaction
            // follows at once, so that a pooler leaves us the session that has the cursor.
            let declare = format!("DECLARE dtspump_source NO SCROLL CURSOR WITH HOLD FOR {}", query.sql);
            self.run(&declare, &std::mem::take(&mut query.parameters).values(), &mut Cells::default())?;
            self.command("COMMIT AND CHAIN")?;
            query.sql = "FETCH ALL FROM dtspump_source".into();
        }
        Ok(())
    }

    fn study_load(&mut self, load: &Load) -> Result<(), Error> {
        self.loader = Some(Loader::study(&mut self.client, load)?);
        Ok(())
    }

    fn prepare_load(&mut self, load: &Load) -> Result<Box<dyn Encoder>, PackageError> {
        load.check_width("PostgreSQL", MOST_COLUMNS)?;
        let mut names = load.feeds.iter().map(|feed| feed.target.name());
        names
            .try_for_each(catalog::check_name)
            .map_err(|it| it.help(format!("rename it with the source's {COLUMNS}")))?;

        let encoder = PostgresEncoder::new(load, &self.targets);
        // Foreign keys are checked when a statement ends. In a COPY a row could refer to a later row, and the
        // result would depend on the batch size.
        let refers_to_itself = load.kept.as_ref().is_some_and(|table| table.refers_to_itself);
        let loader = self.loader.as_mut().expect(IS_STUDIED);
        if encoder.suits_copy() && !loader.traits.needs_inserts && !refers_to_itself && load.key.is_empty() {
            loader.copier = Some(Copier::new(load, encoder.is_binary()));
        }
        Ok(Box::new(encoder))
    }

    fn statement_for_rows(&self, load: &Load) -> Result<Option<String>, PackageError> {
        Ok(self.loader.as_ref().expect(IS_STUDIED).statement(load))
    }

    fn storer(&self, load: &Load) -> Box<dyn Storer> {
        Box::new(PostgresEncoder::new(load, &self.targets))
    }

    fn begin_load(&mut self, load: &Load, create: Option<&str>) -> Result<(), Error> {
        self.begin()?;
        self.loader.as_mut().map_or(Ok(()), |loader| loader.begin(&mut self.client, load, create))
    }

    fn insert(&mut self, _load: &Load, encoded: &Encoded, rows: Range<usize>) -> Outcome<()> {
        self.loader.as_mut().expect(IS_STUDIED).copy(&mut self.client, encoded, rows)
    }

    fn sift(&mut self, encoded: &mut Encoded, count: usize) -> Result<Vec<(u32, Refusal)>, Error> {
        let copier = self.loader.as_mut().and_then(|loader| loader.copier.as_mut());
        copier.map_or(Ok(Vec::new()), |copier| copier.sift(&mut self.client, encoded, count))
    }

    fn run_statements(
        &mut self,
        statements: &[Statement],
        encoded: &Encoded,
        rows: Range<usize>,
        affected: &mut [u64],
    ) -> Outcome<()> {
        let run = Run { statements, encoded, rows };
        match &mut self.loader {
            Some(loader) => loader.write(&mut self.client, &run, affected),
            None => run.execute(&mut self.client, affected),
        }
    }
}

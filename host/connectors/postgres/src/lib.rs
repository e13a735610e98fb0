//! PostgreSQL, by its own protocol.
//!
//! The client is a small blocking one on `postgres-protocol`. It needs no runtime, lends each row from its
//! buffer, and can send a savepoint and a whole run of rows or statements in one round trip.

mod catalog;
mod client;
mod copy;
mod declared;
mod decode;
mod encoder;
mod hot_keys;
mod keys;
mod loader;
mod login;
mod pipeline;
mod prepared;
mod server_error;
mod settings;
mod setup;
mod tls;
mod upsert;
mod wire;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use client::Client;
use dtspump_core::database::sql::Lexicon;
use dtspump_core::database::{Capabilities, Connection, RowSink, SqlResult, StatementInfo};
use dtspump_core::error::Error;
use dtspump_core::rows::{CHUNK_BYTES, Cells, ColumnSchema};
use dtspump_database::dialect::postgres::DIALECT;
use dtspump_database::dialect::postgres::values::{calendar, encode, normalize, type_tree, types};
use dtspump_database::{
    Access, Contention, DatabaseConnector, Extractor, Opened, ServerIdentity, SourceQuery,
};
use dtspump_package::{ConnectionString, Located};
use dtspump_plugin::Value;
use hot_keys::HotKeyBuffer;
use loader::TableLoader;
use settings::ConnectSettings;
use type_tree::TypeTree;
use wire::WaitLimit;

const LEXICON: Lexicon = DIALECT.lexicon;

pub const CONNECTOR: DatabaseConnector = DatabaseConnector {
    name: "postgres",
    capabilities: Capabilities {
        // Each chunk is one COPY, and starting one costs the server as much as a thousand rows do.
        chunk_bytes: 5 * CHUNK_BYTES,
        has_transactional_ddl: true,
        has_limit_clause: true,
        ..Capabilities::BASELINE
    },
    access: Access::Server { open, may_lead_to, truncate_locks_table: true },
};

fn open(url: &Located<&ConnectionString>, cancel: &Arc<AtomicBool>) -> Opened {
    let settings = ConnectSettings::read(url).map_err(|error| error.at(url.span.clone()))?;
    let interrupted = Arc::<AtomicBool>::default();
    let wait_limit = WaitLimit { flags: vec![cancel.clone(), interrupted.clone()], deadline: None };
    Ok(Box::new(PostgresSession {
        client: Client::connect(&settings, &wait_limit)?,
        database: settings.database,
        interrupted,
        targets: Vec::new(),
        loader: None,
        shares_writing: false,
    }))
}

/// Whether `url` may reach the database of `server`. A server has many names, so only the database's name tells.
fn may_lead_to(url: &ConnectionString, server: ServerIdentity<'_>) -> bool {
    let is_named =
        |database: &str| ConnectSettings::read(url).is_ok_and(|settings| settings.database == database);
    server.dialect == DIALECT.name && server.database.is_none_or(is_named)
}

struct PostgresSession {
    client: Client,
    database: String,
    interrupted: Arc<AtomicBool>,
    /// The types of the columns that are written.
    targets: Vec<declared::TargetType>,
    /// The load. `None` if the session loads no table, or does so by the user's queries.
    loader: Option<TableLoader>,
    /// Whether transforms write in this session too, and so may mend what a loaded row breaks.
    shares_writing: bool,
}

fn hot_keys(loader: &mut Option<TableLoader>) -> impl Iterator<Item = &mut HotKeyBuffer> {
    loader.iter_mut().flat_map(|loader| &mut loader.hot_keys)
}

impl PostgresSession {
    /// Has the constraints that no row can mend checked at this time: IMMEDIATE or DEFERRED.
    fn set_constraints(&mut self, time: &str) {
        let names = self.loader.as_ref().map(|loader| loader.table.behavior.early_constraints.join(","));
        if let Some(names) = names.filter(|names| !names.is_empty()) {
            self.client.defer(&format!("SET CONSTRAINTS {names} {time}"));
        }
    }
}

impl Connection for PostgresSession {
    fn name(&self) -> &str {
        &self.client.name
    }

    fn capabilities(&self) -> Capabilities {
        CONNECTOR.capabilities
    }

    fn lexicon(&self) -> Lexicon {
        LEXICON
    }

    fn begin(&mut self) -> Result<(), Error> {
        self.client.begin("BEGIN");
        if self.loader.as_ref().is_some_and(|loader| loader.table.behavior.count_stored.is_some()) {
            // With many child tables, the server would compile that query anew for each row.
            self.client.defer("SET LOCAL jit = off");
        }
        if !self.shares_writing {
            self.set_constraints("IMMEDIATE");
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Error> {
        hot_keys(&mut self.loader).try_for_each(|held| held.write_out(&mut self.client))?;
        hot_keys(&mut self.loader).for_each(HotKeyBuffer::forget);
        let mut sequences = self.loader.iter().flat_map(|loader| &loader.table.sequences);
        sequences.try_for_each(|sequence_column| sequence_column.catch_up(&mut self.client))?;
        self.client.commit()
    }

    fn roll_back(&mut self) {
        hot_keys(&mut self.loader).for_each(HotKeyBuffer::forget);
        self.client.roll_back();
    }

    fn savepoint(&mut self, name: &str) -> Result<(), Error> {
        hot_keys(&mut self.loader).try_for_each(|held| held.savepoint(&mut self.client, name))?;
        self.client.defer(&format!("SAVEPOINT {name}"));
        Ok(())
    }

    fn release(&mut self, name: &str, keep: bool) -> Result<(), Error> {
        hot_keys(&mut self.loader).for_each(|hot_keys| hot_keys.release(name, keep));
        if !keep {
            self.client.defer(&format!("ROLLBACK TO {name}"));
        }
        self.client.defer(&format!("RELEASE {name}"));
        Ok(())
    }

    fn describe(&mut self, sql: &str) -> SqlResult<StatementInfo> {
        let prepared = self.client.prepare(sql)?;
        let writes = LEXICON.starts_with(sql, &["INSERT", "UPDATE", "DELETE", "MERGE"]);
        let may_write = writes || prepared.columns.is_empty();
        if may_write && !std::mem::replace(&mut self.shares_writing, true) && self.client.is_in_transaction {
            self.set_constraints("DEFERRED");
        }
        let column = |(name, kind): &(String, types::ScalarType)| {
            ColumnSchema::new(name, kind.data_type()).with_content(TypeTree::Single(*kind).content(0))
        };
        let columns = prepared.columns.iter().map(column).collect();
        Ok(StatementInfo { parameters: prepared.parameters.len(), columns, writes })
    }

    fn run(&mut self, sql: &str, parameters: &[Value<'_>], sink: &mut dyn RowSink) -> SqlResult<u64> {
        hot_keys(&mut self.loader).try_for_each(|held| held.write_out(&mut self.client))?;
        self.client.run(sql, parameters, sink)
    }
}

impl Extractor for PostgresSession {
    fn server(&self) -> Option<ServerIdentity<'_>> {
        // A pooler may give a database many names.
        let database = (!self.client.setup.is_pooled).then_some(&*self.database);
        Some(ServerIdentity { dialect: DIALECT.name, database })
    }

    fn add_column_details(&mut self, sql: &str, columns: &mut [ColumnSchema]) -> Result<(), Error> {
        let prepared = self.client.prepare(sql).map_err(|failure| failure.in_database(&self.client.name))?;
        let details = declared::details(&mut self.client, &prepared.origins)?;
        columns.iter_mut().zip(details).for_each(|(column, detail)| column.detail = detail);
        Ok(())
    }

    fn isolate_source(&mut self, query: &mut SourceQuery, contention: Contention) -> SqlResult<()> {
        self.client.begin("BEGIN READ ONLY");
        // A query sees the rows as they were when it began, but its locks keep a table from being emptied.
        if contention == Contention::LocksTable {
            // On the commit, the server stores the cursor's rows and lets go of the locks. The next transaction
            // follows at once, so that a pooler leaves us the session that has the cursor.
            let declare = format!("DECLARE dtspump_source NO SCROLL CURSOR WITH HOLD FOR {}", query.sql);
            self.run(&declare, &std::mem::take(&mut query.parameters).values(), &mut Cells::default())?;
            self.command("COMMIT AND CHAIN")?;
            query.sql = "FETCH ALL FROM dtspump_source".into();
        }
        Ok(())
    }

    fn interrupter(&self) -> Box<dyn Fn() + Send> {
        let interrupted = self.interrupted.clone();
        Box::new(move || interrupted.store(true, Ordering::Relaxed))
    }
}

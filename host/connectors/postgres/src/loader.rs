//! Loads one table: readies it, writes its rows, and makes sure that each was stored.

use std::ops::Range;

use dtspump_core::database::{Connection, SqlError, SqlResult};
use dtspump_core::error::Error;
use dtspump_core::rows::{Encoded, Encoder};
use dtspump_database::dialect::postgres::catalog::{TableBehavior, TargetTable};
use dtspump_database::{Load, Loader, RefusedRows, StatementBatch, ValueEncoder, ask};
use dtspump_package::PackageError;
use dtspump_runtime::keys::COLUMNS;

use super::client::Client;
use super::copy::Copier;
use super::encoder::PostgresEncoder;
use super::hot_keys::HotKeyBuffer;
use super::pipeline::dropped;
use super::upsert::UpsertPlan;
use super::{PostgresSession, catalog, declared};

const MOST_COLUMNS: usize = 1600;

const IS_PREPARED: &str = "a load is prepared first";

impl Loader for PostgresSession {
    fn prepare_load(&mut self, load: &Load) -> Result<Box<dyn Encoder>, Error> {
        self.targets = declared::targets(&mut self.client, load)?;
        let loader = self.loader.insert(TableLoader::new(&mut self.client, load)?);
        load.check_width("PostgreSQL", MOST_COLUMNS)?;
        let advise = |error: PackageError| error.help(format!("rename it with the source's {COLUMNS}"));
        load.mappings.iter().try_for_each(|it| catalog::check_name(it.target.name())).map_err(advise)?;

        let encoder = PostgresEncoder::new(load, &self.targets);
        // Foreign keys are checked when a statement ends. In a COPY a row could refer to a later row, and the
        // result would depend on the batch size.
        let refers_to_itself = load.kept.as_ref().is_some_and(|table| table.refers_to_itself);
        let needs_statements =
            loader.table.behavior.needs_inserts || refers_to_itself || !load.key.is_empty();
        if encoder.suits_copy() && !needs_statements {
            loader.copier = Some(Copier::new(load, encoder.is_binary));
        }
        Ok(Box::new(encoder))
    }

    fn statement_for_rows(&self, load: &Load) -> Option<String> {
        let loader = self.loader.as_ref().expect(IS_PREPARED);
        loader.copier.is_none().then(|| loader.upsert.statement(load))
    }

    fn value_encoder(&mut self, load: &Load) -> Result<Box<dyn ValueEncoder>, Error> {
        if self.loader.is_none() {
            self.targets = declared::targets(&mut self.client, load)?;
        }
        Ok(Box::new(PostgresEncoder::new(load, &self.targets)))
    }

    fn begin_load(&mut self, load: &Load, create: Option<&str>) -> Result<(), Error> {
        self.begin()?;
        let Some(loader) = &mut self.loader else { return Ok(()) };
        loader.table.emptying.run(&mut self.client, &load.table, create)?;
        if create.is_some() {
            loader.table.behavior = TableBehavior::read(&mut self.client, &load.table, false)?;
        }
        loader.copier.iter_mut().for_each(|copier| copier.learn(&loader.table.behavior));
        Ok(())
    }

    fn commit_and_begin(&mut self) -> Result<(), Error> {
        self.commit()?;
        self.begin()
    }

    fn insert(&mut self, _load: &Load, encoded: &Encoded, rows: Range<usize>) -> SqlResult<()> {
        let (loader, client) = (self.loader.as_mut().expect(IS_PREPARED), &mut self.client);
        let (before, sent) = (loader.count_stored(client)?, rows.len() as u64);
        let copier = loader.copier.as_mut().expect("without a COPY, rows go by statement");
        if copier.insert(client, encoded, rows)? == sent {
            return Ok(());
        }
        // A trigger may store one row in several places. The pump splits a run that does not add up.
        let stored = loader.count_stored(client)?.saturating_sub(before);
        if stored == sent || sent == 1 && stored > 0 { Ok(()) } else { Err(dropped()) }
    }

    fn remove_refused(&mut self, encoded: &mut Encoded, count: usize) -> Result<RefusedRows, Error> {
        let copier = self.loader.as_mut().and_then(|loader| loader.copier.as_mut());
        copier.map_or(Ok(Vec::new()), |copier| copier.remove_refused(&mut self.client, encoded, count))
    }

    fn run_statements(&mut self, batch: &StatementBatch<'_>, affected: &mut [u64]) -> SqlResult<()> {
        let Some(loader) = &mut self.loader else { return self.client.run_batch(batch, affected) };
        if loader.table.behavior.may_drop {
            loader.store(&mut self.client, batch)?;
        } else if !loader.hot_keys.as_mut().map_or(Ok(false), |held| held.take(&mut self.client, batch))? {
            self.client.run_batch(batch, &mut vec![0; batch.statements.len()])?;
        }
        // Each row of a load counts as one that its statement has affected, however it is stored.
        batch.rows.clone().for_each(|row| affected[batch.row(row).0] += 1);
        Ok(())
    }
}

/// The state of a load that is not data driven.
#[derive(Default)]
pub struct TableLoader {
    pub table: TargetTable,
    /// The COPY, if the load can go by one.
    copier: Option<Copier>,
    /// The rows that are held back, in an upsert that allows that.
    pub hot_keys: Option<HotKeyBuffer>,
    upsert: UpsertPlan,
    /// Whether a view's trigger stores its rows in the view's own tables. `None` before the first.
    stores_near: Option<bool>,
}

impl TableLoader {
    fn new(client: &mut Client, load: &Load) -> Result<Self, Error> {
        let table = TargetTable::read(client, load, true)?;
        let is_upsert = !load.key.is_empty();
        let upsert = match load.kept {
            Some(_) if is_upsert => UpsertPlan::read(client, load, &table)?,
            _ => UpsertPlan::default(),
        };
        let may_hold_rows = is_upsert && !upsert.rows_depend_on_others;
        let hot_keys = may_hold_rows.then(|| HotKeyBuffer::new(load, upsert.statement(load)));
        Ok(Self { table, upsert, hot_keys, ..Self::default() })
    }

    fn count_stored(&self, client: &mut Client) -> Result<u64, Error> {
        let Some(sql) = &self.table.behavior.count_stored else { return Ok(0) };
        Ok(ask(client, sql, &[])?.pop().and_then(|[count]| count.parse().ok()).unwrap_or(0))
    }

    /// Writes rows that the table may drop. To watch every table costs each row as much as there are tables. So
    /// once a view's trigger has stored a row in the view's own, only those are watched, and a batch is done
    /// again if that leaves a row in doubt.
    fn store(&mut self, client: &mut Client, batch: &StatementBatch<'_>) -> SqlResult<()> {
        let TableBehavior { count_stored, count_changed, .. } = &self.table.behavior;
        let (stored, changed) = (count_stored.as_deref(), count_changed.as_deref());
        if changed.is_none() {
            return client.store(batch, stored, None).map(drop);
        }
        let mut batch = StatementBatch { rows: batch.rows.clone(), ..*batch };
        if self.stores_near.is_none()
            && let Some(first) = batch.rows.next()
        {
            let first = StatementBatch { rows: first..first + 1, ..batch };
            self.stores_near = Some(client.store(&first, stored, changed)?);
        }
        if self.stores_near == Some(true) {
            client.defer("SAVEPOINT dtspump_trial");
            match client.store(&batch, stored, Some("0")) {
                Err(SqlError::Refused(_)) => client.defer("ROLLBACK TO dtspump_trial; RELEASE dtspump_trial"),
                outcome => return outcome.map(|_| client.defer("RELEASE dtspump_trial")),
            }
        }
        self.stores_near = Some(client.store(&batch, stored, changed)?);
        Ok(())
    }
}

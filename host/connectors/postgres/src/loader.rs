//! Loads one table: readies it, writes its rows, and makes sure that each was stored.

use std::ops::Range;

use dtspump_core::database::{Failure, Load, Outcome, statements};
use dtspump_core::error::Error;
use dtspump_core::rows::Encoded;
use dtspump_database::postgres_catalog::{Counter, Emptying, Target, Traits, ask};

use super::client::Client;
use super::copy::Copier;
use super::pipeline::{Run, dropped};
use super::repeats::Repeats;
use super::upsert::{KEEPS_IDENTITIES, Upsert};

#[derive(Default)]
pub struct Loader {
    pub traits: Traits,
    /// `None` unless the load can go by COPY.
    pub copier: Option<Copier>,
    /// `None` unless it is an upsert in which a row may be held back.
    pub repeats: Option<Repeats>,
    pub counters: Vec<Counter>,
    emptying: Emptying,
    upsert: Option<Upsert>,
    /// Whether a view's trigger stores its rows in the view's own tables. `None` before the first.
    stores_near: Option<bool>,
}

impl Loader {
    pub fn study(client: &mut Client, load: &Load) -> Result<Self, Error> {
        let Target { traits, counters, emptying } = Target::study(client, load, true)?;
        let mut loader = Self { traits, counters, emptying, ..Self::default() };
        if !load.key.is_empty() {
            let upsert = match load.kept {
                Some(_) => Upsert::read(client, load, &loader.traits, &loader.counters)?,
                None => Upsert::for_new_table(),
            };
            loader.repeats = upsert.rows_are_independent.then(|| Repeats::new(load, upsert.statement(load)));
            loader.upsert = Some(upsert);
        }
        Ok(loader)
    }

    /// `None` if the rows go by COPY.
    pub fn statement(&self, load: &Load) -> Option<String> {
        match &self.upsert {
            Some(upsert) => Some(upsert.statement(load)),
            None => self.copier.is_none().then(|| statements::insert(load, KEEPS_IDENTITIES, |_| false)),
        }
    }

    /// Empties or makes the table, in the open transaction.
    pub fn begin(&mut self, client: &mut Client, load: &Load, create: Option<&str>) -> Result<(), Error> {
        self.emptying.run(client, &load.table, create)?;
        if create.is_some() {
            self.traits = Traits::read(client, &load.table, false)?;
        }
        self.copier.iter_mut().for_each(|copier| copier.learn(&self.traits));
        Ok(())
    }

    pub fn copy(&mut self, client: &mut Client, encoded: &Encoded, rows: Range<usize>) -> Outcome<()> {
        let (before, sent) = (self.count_stored(client)?, rows.len() as u64);
        let copier = self.copier.as_mut().expect("without a COPY, rows go by statement");
        if copier.insert(client, encoded, rows)? == sent {
            return Ok(());
        }
        // A trigger may store one row in several places. The ledger narrows a run that does not add up.
        let stored = self.count_stored(client)?.saturating_sub(before);
        if stored == sent || sent == 1 && stored > 0 { Ok(()) } else { Err(dropped()) }
    }

    fn count_stored(&self, client: &mut Client) -> Result<u64, Error> {
        let Some(sql) = &self.traits.count_stored else { return Ok(0) };
        Ok(ask(client, sql, &[])?.pop().and_then(|[count]| count.parse().ok()).unwrap_or(0))
    }

    /// To watch every table costs each row as much as there are tables. So once a view's trigger has stored a row
    /// in the view's own, only those are watched, and a run is done again if that leaves a row in doubt.
    fn store(&mut self, client: &mut Client, run: &Run<'_>) -> Outcome<()> {
        let (stored, changed) = (self.traits.count_stored.as_deref(), self.traits.count_changed.as_deref());
        if changed.is_none() {
            return run.store(client, stored, None).map(drop);
        }
        let mut run = Run { rows: run.rows.clone(), ..*run };
        if self.stores_near.is_none()
            && let Some(first) = run.rows.next()
        {
            self.stores_near = Some(Run { rows: first..first + 1, ..run }.store(client, stored, changed)?);
        }
        if self.stores_near == Some(true) {
            client.defer("SAVEPOINT dtspump_trial");
            match run.store(client, stored, Some("0")) {
                Err(Failure::Refused(_)) => client.defer("ROLLBACK TO dtspump_trial; RELEASE dtspump_trial"),
                outcome => return outcome.map(|_| client.defer("RELEASE dtspump_trial")),
            }
        }
        self.stores_near = Some(run.store(client, stored, changed)?);
        Ok(())
    }

    /// Each row counts as one that its statement has `affected`, however it is stored.
    pub fn write(&mut self, client: &mut Client, run: &Run<'_>, affected: &mut [u64]) -> Outcome<()> {
        if self.traits.may_drop {
            self.store(client, run)?;
        } else if !self.repeats.as_mut().map_or(Ok(false), |repeats| repeats.take(client, run))? {
            run.execute(client, &mut vec![0; run.statements.len()])?;
        }
        run.rows.clone().for_each(|row| affected[statements::row(run.encoded, row).0] += 1);
        Ok(())
    }
}

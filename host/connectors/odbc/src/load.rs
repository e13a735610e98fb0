//! Loads a table, so that a failure leaves it as it was even where DDL commits by itself.

use std::collections::HashMap;
use std::ops::Range;

use dtspump_core::database::{Failure, Load, Outcome};
use dtspump_core::error::Error;
use dtspump_core::rows::Cells;
use dtspump_database::postgres_catalog::{Target, Traits};
use dtspump_package::Mode;
use dtspump_plugin::{DataType, Value};

use super::catalog::{Found, Place};
use super::dialect::Dialect::*;
use super::link::Link;
use super::parameters::Parameters;
use super::query::Prepared;
use super::single::Updater;
use super::{MOST_PREPARED, upsert};

/// A table that was made for the load, and that no rollback would remove.
enum Uncommitted {
    New,
    /// It takes the place of the old table at the first commit.
    StandIn,
}

pub struct Loader {
    found: Found,
    /// Empty, unless the database is PostgreSQL.
    postgres: Target,
    uncommitted: Option<Uncommitted>,
    /// The name of MySQL's lock on the stand-in, while this load holds it.
    lock: Option<String>,
    /// By their SQL. An upsert has one for each set of columns that its rows write.
    statements: HashMap<String, Prepared>,
    parameters: Parameters,
}

/// A table beside `place`. The name is always the same, so that what a killed run leaves is found again.
fn beside(place: &Place, role: &str) -> Place {
    let fnv = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let name = format!("_dtspump_{role}_{:08x}", place.name.bytes().fold(0x811C_9DC5, fnv));
    Place { qualifiers: place.qualifiers.clone(), name }
}

impl Loader {
    pub fn new(load: &Load, mut found: Found, postgres: Target) -> Self {
        let is_written = |name: &str| load.written().any(|(feed, _)| feed.target.name() == name);
        found.identities.retain(|(name, _)| load.kept.is_some() && is_written(name));
        Self {
            found,
            postgres,
            uncommitted: None,
            lock: None,
            statements: HashMap::new(),
            parameters: Parameters::default(),
        }
    }

    /// The table that the rows go to for now.
    fn target(&self) -> Place {
        match self.uncommitted {
            Some(Uncommitted::StandIn) => beside(&self.found.place, "new"),
            _ => self.found.place.clone(),
        }
    }

    /// Does the DDL that would commit a transaction, and so comes before it.
    pub fn make_table(&mut self, link: &Link, load: &Load, create: Option<&str>) -> Result<(), Error> {
        let stand_in = beside(&self.found.place, "new");
        if load.mode == Mode::Replace || link.table_columns(&stand_in)?.is_some() {
            self.lock_stand_in(link, &stand_in)?;
            self.drop_stand_in(link, load, &stand_in)?;
        }
        create.map(|create| self.create_table(link, load, create, &stand_in)).transpose()?;
        if !matches!(self.uncommitted, Some(Uncommitted::StandIn)) {
            self.unlock_stand_in(link);
        }
        Ok(())
    }

    /// Waits for any run that is filling the stand-in, which would else be taken for a killed run's.
    fn lock_stand_in(&mut self, link: &Link, stand_in: &Place) -> Result<(), Error> {
        if link.driver.dialect != MySql {
            return Ok(());
        }
        let sql = "SELECT name, GET_LOCK(name, @@lock_wait_timeout) \
             FROM (SELECT CONCAT(?, '_', CRC32(COALESCE(?, DATABASE(), ''))) AS name) AS given";
        let schema = stand_in.qualifiers.last().map_or(Value::Null, |it| Value::Text(it));
        // A Galera cluster has no such locks.
        let rows = link.text_rows(sql, &[Value::Text(&stand_in.name), schema]).unwrap_or_default();
        match rows.first().map(Vec::as_slice) {
            Some([name, is_taken]) if is_taken == "1" => self.lock = Some(name.clone()),
            Some(_) => {
                let table = &self.found.place.name;
                let message = format!("another run is replacing table {table}; try again when it has ended");
                return Err(link.endpoint.error(message));
            }
            None => {}
        }
        Ok(())
    }

    fn unlock_stand_in(&mut self, link: &Link) {
        if let Some(name) = self.lock.take() {
            // If this fails, the lock goes with the connection.
            let _ = link.text_rows("SELECT RELEASE_LOCK(?)", &[Value::Text(&name)]);
        }
    }

    /// Drops what a killed run has left.
    fn drop_stand_in(&self, link: &Link, load: &Load, stand_in: &Place) -> Result<(), Error> {
        if link.table_columns(stand_in)?.is_some() {
            if load.mode != Mode::Replace && link.has_row(stand_in, "1 = 1")? {
                return Err(link.endpoint.error(format!(
                    "an earlier run committed its rows to table {}, and could not put that in the place of {}; \
                     rename it or drop it",
                    stand_in.name, self.found.place.name
                )));
            }
            link.command(&format!("DROP TABLE {}", link.sql_name(stand_in)))?;
        }
        Ok(())
    }

    fn create_table(
        &mut self,
        link: &Link,
        load: &Load,
        create: &str,
        stand_in: &Place,
    ) -> Result<(), Error> {
        let place = &self.found.place;
        if link.table_columns(place)?.is_none() {
            link.tidy(|| link.command(create))?;
            self.uncommitted = Some(Uncommitted::New);
        } else if load.mode != Mode::Replace {
            let message = format!("table {} has been made since the task began; run it again", place.name);
            return Err(link.endpoint.error(message));
        } else if self.found.is_view {
            let message =
                format!("{} is a view, which a table would replace; use mode \"truncate\"", place.name);
            return Err(link.endpoint.error(message));
        } else if let Some((other, _)) = link.referrers(place)?.first() {
            return Err(link.endpoint.error(format!(
                "table {} cannot be replaced: table {} has a foreign key to it; use mode \"truncate\"",
                place.name, other.name
            )));
        } else {
            link.tidy(|| link.command(&create.replacen(&load.table, &link.sql_name(stand_in), 1)))?;
            self.uncommitted = Some(Uncommitted::StandIn);
        }
        Ok(())
    }

    /// The first steps inside the transaction.
    pub fn begin(
        &mut self,
        link: &Link,
        load: &Load,
        create: Option<&str>,
        exists: bool,
    ) -> Result<(), Error> {
        match create {
            _ if link.driver.dialect == Postgres => {
                self.postgres.emptying.run(&mut &*link, &load.table, create)?
            }
            Some(_) if self.uncommitted.is_some() => {}
            Some(create) => {
                exists.then(|| link.command(&format!("DROP TABLE {}", load.table))).transpose()?;
                link.command(create)?;
            }
            // TRUNCATE would commit, or need more rights.
            None if load.mode == Mode::Truncate => link.command(&format!("DELETE FROM {}", load.table))?,
            None => {}
        }
        self.allow_identities(link, "ON")
    }

    fn allow_identities(&self, link: &Link, switch: &str) -> Result<(), Error> {
        if link.driver.dialect != SqlServer || self.found.identities.is_empty() {
            return Ok(());
        }
        link.command(&format!("SET IDENTITY_INSERT {} {switch}", link.sql_name(&self.found.place)))
    }

    pub fn insert(&mut self, link: &Link, load: &Load, cells: &Cells, rows: Range<usize>) -> Outcome<()> {
        const SAVEPOINT: &str = "dtspump_array";
        let (dialect, is_upsert) = (link.driver.dialect, !load.key.is_empty());
        let may_mislead = match dialect {
            MySql => is_upsert && load.is_partial(),
            Postgres => is_upsert || self.postgres.traits.count_stored.is_some(),
            _ => false,
        };
        if !may_mislead {
            return if self.send(link, load, cells, rows)? { Ok(()) } else { Err(Failure::ignored()) };
        } else if is_upsert && self.found.has_heirs || self.postgres.traits.count_changed.is_some() {
            return self.insert_singly(link, load, cells, rows);
        }
        link.command(&dialect.savepoint(SAVEPOINT))?;
        let is_done = match self.send(link, load, cells, rows.clone()) {
            Err(Failure::Refused(_)) if is_upsert && load.is_partial() => false,
            sent => sent?,
        };
        let undo = (!is_done).then(|| dialect.undo_savepoint(SAVEPOINT));
        undo.into_iter()
            .chain(dialect.release_savepoint(SAVEPOINT))
            .try_for_each(|sql| link.command(&sql))?;
        if is_done { Ok(()) } else { self.insert_singly(link, load, cells, rows) }
    }

    /// Sends rows in arrays, and says whether the database counted them all.
    fn send(&mut self, link: &Link, load: &Load, cells: &Cells, rows: Range<usize>) -> Outcome<bool> {
        let sql = upsert::statement(load, &self.found, &link.driver);
        let sql = sql.replacen(&load.table, &link.sql_name(&self.target()), 1);
        if !self.statements.contains_key(&sql) {
            if self.statements.len() == MOST_PREPARED {
                self.statements.clear();
            }
            let types =
                load.written().map(|(feed, kept)| kept.map_or(&feed.target, |it| &it.end).column.data_type);
            let is_binary = types.map(|it| matches!(it, DataType::Binary { .. })).collect();
            self.statements.insert(sql.clone(), link.prepare_insert(&sql, is_binary)?);
        }
        let statement = self.statements.get_mut(&sql).expect("it has just been prepared");
        let taken = link.run_rows(statement, cells, rows.clone(), 0, &mut self.parameters)?;
        // Elsewhere the count takes in the work of triggers, or is not given. It also leaves out a row that an
        // upsert finds and has nothing to change in.
        Ok(!self.postgres.traits.may_drop || taken == rows.len() as u64)
    }

    fn insert_singly(
        &mut self,
        link: &Link,
        load: &Load,
        cells: &Cells,
        mut rows: Range<usize>,
    ) -> Outcome<()> {
        let mut updater =
            (!load.key.is_empty()).then(|| Updater::new(link, load, &self.found)).transpose()?;
        // A trigger or a rule may store a row and not count it, or count one that it has stored nowhere.
        let Traits { count_stored, count_changed, .. } = &self.postgres.traits;
        let (stored, changed) = (count_stored.clone(), count_changed.clone());
        let count = |sql: &Option<String>| sql.as_ref().map(|sql| link.text_rows(sql, &[])).transpose();
        let mut write = |row: usize| {
            let values = Vec::from_iter(cells.row(row));
            if updater.as_mut().map_or(Ok(false), |updater| updater.update(link, &values))? {
                return Ok(());
            }
            let (stored_before, changed_before) = (count(&stored)?, count(&changed)?);
            let is_stored = match self.send(link, load, cells, row..row + 1)? {
                true => changed.is_none() || count(&changed)? != changed_before,
                false => count(&stored)? != stored_before,
            };
            if is_stored { Ok(()) } else { Err(Failure::ignored()) }
        };
        rows.try_for_each(|row| write(row).map_err(|failure| failure.at_row(row)))
    }

    /// Commits the open transaction, and puts the table in place.
    pub fn commit(&mut self, link: &Link) -> Result<(), Error> {
        let (place, quote) = (&self.found.place, |name: &str| link.driver.quote(name));
        let table = link.sql_name(place);
        self.postgres.counters.iter().try_for_each(|counter| counter.catch_up(&mut &*link))?;
        if let Some(Uncommitted::StandIn) = self.uncommitted {
            self.statements.clear();
            let (new, old) = (link.sql_name(&self.target()), beside(place, "old"));
            let (bare, old) = ([quote(&place.name), quote(&old.name)], link.sql_name(&old));
            let drop_old = || drop(link.try_command(&format!("DROP TABLE {old}")));
            // The first statement commits, whether or not it works. The rows must then not be dropped.
            self.uncommitted = None;
            let swap = link.driver.dialect.swap([&table, &new, &old], [&bare[0], &bare[1]]);
            let swapped =
                link.tidy(|| swap.iter().try_for_each(|sql| link.command(sql)).map(|()| drop_old()));
            swapped.map_err(|error| match error {
                Error::Database { message, .. } => link.endpoint.error(format!(
                    "{message}; the new rows are in table {new}, which could not take the place of {table}"
                )),
                error => error,
            })?;
        }
        link.commit()?;
        self.uncommitted = None;
        Ok(())
    }

    /// Tidies up after the last commit or the rollback. What is committed stands, so nothing here can fail.
    pub fn end(mut self, link: &Link) {
        self.statements.clear();
        let table = link.sql_name(&self.target());
        let _ = self.allow_identities(link, "OFF");
        // Another run may have loaded a new table meanwhile. The locking read waits for its commit.
        let is_empty = || match link.driver.dialect {
            MySql => link
                .text_rows(&format!("SELECT 1 FROM {table} LIMIT 1 LOCK IN SHARE MODE"), &[])
                .is_ok_and(|rows| rows.is_empty()),
            _ => link.has_row(&self.found.place, "1 = 1").is_ok_and(|has_row| !has_row),
        };
        if self.uncommitted.as_ref().is_some_and(|it| matches!(it, Uncommitted::StandIn) || is_empty()) {
            let _ = link.try_command(&format!("DROP TABLE {table}"));
        }
        self.unlock_stand_in(link);
        for (column, clause) in self.found.identities.iter().filter(|_| link.driver.dialect == Oracle) {
            let column = link.driver.quote(column);
            let _ = link.try_command(&format!(
                "ALTER TABLE {table} MODIFY ({column} GENERATED {clause} AS IDENTITY (START WITH LIMIT VALUE))"
            ));
        }
    }
}

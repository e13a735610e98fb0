//! Loads a table: prepares the load, and sends its rows in arrays.

use std::ops::Range;

use dtspump_core::database::{Connection, SqlError, SqlResult};
use dtspump_core::error::Error;
use dtspump_core::rows::{Cells, Encoded, Encoder};
use dtspump_database::dialect::postgres::catalog::{TableBehavior, TargetTable};
use dtspump_database::dialect::{CheckingEncoder, TableDetails, WrittenColumns};
use dtspump_database::{CellEncoder, Load, Loader, StatementBatch, ValueEncoder};
use dtspump_package::{Mode, PackageError};
use dtspump_plugin::DataType;

use super::OdbcSession;
use super::connection::OdbcConnection;
use super::driver::Product::{MySql, Postgres};
use super::new_table::NewTable;
use super::query::StatementCache;
use super::row_by_row::RowUpdater;

impl Loader for OdbcSession {
    fn prepare_load(&mut self, load: &Load) -> Result<Box<dyn Encoder>, Error> {
        let (dialect, odbc, mut table) = (self.dialect(), &mut self.odbc, self.tables[&load.table].clone());
        let postgres =
            (odbc.driver.product == Postgres).then(|| TargetTable::read(odbc, load, false)).transpose()?;
        dialect.catalog.check_key(odbc, load, &table.path)?;
        check_engine(load, &table)?;
        load.mappings.iter().try_for_each(|mapping| odbc.check_name(mapping.target.name()))?;
        let encoder = CellEncoder::new(CheckingEncoder::new(load, &table, &dialect.types), load);
        table.identities.retain(|(name, _)| load.kept.is_some() && load.writes(name));
        let (key, postgres) = (load.key.clone(), postgres.unwrap_or_default());
        self.prepared_load = Some(TableLoader { key, table, postgres, ..TableLoader::default() });
        Ok(Box::new(encoder))
    }

    fn value_encoder(&mut self, load: &Load) -> Result<Box<dyn ValueEncoder>, Error> {
        Ok(Box::new(CheckingEncoder::new(load, &self.tables[&load.table], &self.dialect().types)))
    }

    fn begin_load(&mut self, load: &Load, create: Option<&str>) -> Result<(), Error> {
        let Some(loader) = self.prepared_load.take() else {
            check_engine(load, &self.tables[&load.table])?;
            return self.begin();
        };
        let loader = self.loader.insert(loader);
        if !self.odbc.driver.can_undo_ddl {
            loader.new_table.make(&mut self.odbc, load, &loader.table, create)?;
        }
        self.begin()?;
        self.loader.as_mut().expect("it has just been set").begin(&mut self.odbc, load, create)
    }

    fn commit_and_begin(&mut self) -> Result<(), Error> {
        let Some(TableLoader { table, postgres, new_table, statements, .. }) = &mut self.loader else {
            return self.odbc.commit();
        };
        postgres.sequences.iter().try_for_each(|sequence_column| sequence_column.catch_up(&mut self.odbc))?;
        if new_table.is_stand_in() {
            statements.clear();
        }
        new_table.commit(&self.odbc, &table.path)
    }

    fn insert(&mut self, load: &Load, encoded: &Encoded, rows: Range<usize>) -> SqlResult<()> {
        let loader = self.loader.as_mut().expect("the load has begun");
        RowWriter { loader, odbc: &self.odbc, load, cells: &encoded.cells }.insert(rows)
    }

    /// Runs each row's statement. Neighbouring rows with the same one go in one call.
    fn run_statements(&mut self, batch: &StatementBatch<'_>, affected: &mut [u64]) -> SqlResult<()> {
        let (odbc, mut rows, choice_of) = (&self.odbc, batch.rows.clone(), |row| batch.row(row).0);
        while !rows.is_empty() {
            let choice = choice_of(rows.start);
            let end = rows.clone().find(|&row| choice_of(row) != choice).unwrap_or(rows.end);
            let prepared = self.statements.get(&batch.statements[choice].sql, |sql| odbc.prepare(sql))?;
            affected[choice] += odbc.run_rows(prepared, &batch.encoded.cells, rows.start..end, 1)?;
            rows.start = end;
        }
        Ok(())
    }
}

fn check_engine(load: &Load, details: &TableDetails) -> Result<(), PackageError> {
    let (Some(table), Some(engine)) = (&load.kept, &details.non_transactional_engine) else { return Ok(()) };
    let message = format!("table {} is stored by {engine}, which cannot undo a failed load", table.name);
    Err(PackageError::new(message).help(format!("run ALTER TABLE {} ENGINE = InnoDB", load.table)))
}

/// The state of a load that is not data driven.
#[derive(Default)]
pub struct TableLoader {
    /// The columns that identify a row in an upsert.
    pub key: Vec<String>,
    /// The loaded table. Its `identities` are only those that the load writes.
    table: TableDetails,
    /// What is known of the table if the database is PostgreSQL. Otherwise it is empty.
    postgres: TargetTable,
    new_table: NewTable,
    /// An upsert has a statement for each set of columns that its rows write.
    statements: StatementCache,
}

impl TableLoader {
    /// Empties or makes the table, in the open transaction.
    fn begin(&mut self, odbc: &mut OdbcConnection, load: &Load, create: Option<&str>) -> Result<(), Error> {
        match create {
            _ if odbc.driver.product == Postgres => self.postgres.emptying.run(odbc, &load.table, create)?,
            Some(_) if self.new_table.is_made() => {}
            Some(create) => {
                self.table.exists.then(|| odbc.command(&format!("DROP TABLE {}", load.table))).transpose()?;
                odbc.command(create)?;
            }
            // TRUNCATE would commit, or need more rights.
            None if load.mode == Mode::Truncate => odbc.command(&format!("DELETE FROM {}", load.table))?,
            None => {}
        }
        let open = odbc.driver.dialect().load.open_identity.filter(|_| !self.table.identities.is_empty());
        open.map_or(Ok(()), |open| odbc.command(&open(&load.table)))
    }

    /// Tidies up after the last commit or the rollback. What is committed stands, so nothing here can fail.
    pub fn end(mut self, odbc: &mut OdbcConnection) {
        self.statements.clear();
        if let Some(close) = odbc.driver.dialect().load.close_identity {
            for (column, clause) in &self.table.identities {
                let _ =
                    odbc.try_command(&close(&self.table.path.sql(odbc), &odbc.driver.quote(column), clause));
            }
        }
        self.new_table.end(odbc, &self.table.path);
    }
}

/// Writes the rows of one chunk to the table of a load.
struct RowWriter<'a> {
    loader: &'a mut TableLoader,
    odbc: &'a OdbcConnection,
    load: &'a Load,
    cells: &'a Cells,
}

impl RowWriter<'_> {
    fn insert(&mut self, rows: Range<usize>) -> SqlResult<()> {
        const SAVEPOINT: &str = "dtspump_array";
        let Self { odbc, load, .. } = *self;
        let (is_upsert, behavior) = (!load.key.is_empty(), &self.loader.postgres.behavior);
        let may_mislead = match odbc.driver.product {
            MySql => is_upsert && load.is_partial(),
            Postgres => is_upsert || behavior.count_stored.is_some(),
            _ => false,
        };
        if !may_mislead {
            return if self.send(rows)? { Ok(()) } else { Err(SqlError::ignored()) };
        } else if is_upsert && self.loader.table.has_children || behavior.count_changed.is_some() {
            return self.insert_singly(rows);
        }
        odbc.savepoint(SAVEPOINT)?;
        let is_done = match self.send(rows.clone()) {
            Err(SqlError::Refused(_)) if is_upsert && load.is_partial() => false,
            sent => sent?,
        };
        odbc.release(SAVEPOINT, is_done)?;
        if is_done { Ok(()) } else { self.insert_singly(rows) }
    }

    /// Sends rows in arrays, and says whether the database counted them all.
    fn send(&mut self, rows: Range<usize>) -> SqlResult<bool> {
        let Self { odbc, load, cells, ref mut loader } = *self;
        let (table, new) = (&loader.new_table.target(&loader.table.path).sql(odbc), TableDetails::default());
        let details = if load.kept.is_some() { &loader.table } else { &new };
        let columns =
            WrittenColumns::new(load, |name| odbc.driver.quote(name), |name| details.is_identity(name));
        let sql = (odbc.driver.dialect().load.write_row)(&WrittenColumns { table, ..columns }, details);
        let statement = loader.statements.get(&sql, |sql| {
            let columns = load.written().map(|(mapping, kept)| kept.map_or(&mapping.target, |it| &it.schema));
            let is_binary = columns.map(|it| matches!(it.column.data_type, DataType::Binary { .. }));
            Ok(odbc.prepare_insert(sql, is_binary.collect())?)
        })?;
        let taken = odbc.run_rows(statement, cells, rows.clone(), 0)?;
        // Elsewhere the count takes in the work of triggers, or is not given. It also leaves out a row that an
        // upsert finds and has nothing to change in.
        Ok(!loader.postgres.behavior.may_drop || taken == rows.len() as u64)
    }

    fn insert_singly(&mut self, mut rows: Range<usize>) -> SqlResult<()> {
        let Self { odbc, load, cells, .. } = *self;
        let mut updater =
            (!load.key.is_empty()).then(|| RowUpdater::new(odbc, load, &self.loader.table)).transpose()?;
        // A trigger or a rule may store a row and not count it, or count one that it has stored nowhere.
        let TableBehavior { count_stored, count_changed, .. } = &self.loader.postgres.behavior;
        let (stored, changed) = (count_stored.clone(), count_changed.clone());
        let count = |sql: &Option<String>| sql.as_ref().map(|sql| odbc.text_rows(sql, &[])).transpose();
        let mut write = |row: usize| {
            let values = Vec::from_iter(cells.row(row));
            if updater.as_mut().map_or(Ok(false), |updater| updater.update(odbc, &values))? {
                return Ok(());
            }
            let (stored_before, changed_before) = (count(&stored)?, count(&changed)?);
            let is_stored = match self.send(row..row + 1)? {
                true => changed.is_none() || count(&changed)? != changed_before,
                false => count(&stored)? != stored_before,
            };
            if is_stored { Ok(()) } else { Err(SqlError::ignored()) }
        };
        rows.try_for_each(|row| write(row).map_err(|failure| failure.at_row(row)))
    }
}

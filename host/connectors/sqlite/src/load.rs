//! Gets a table ready for a load, and writes its rows.

use std::collections::HashMap;
use std::ops::Range;

use dtspump_core::database::sql::name_in;
use dtspump_core::database::{Connection, SqlError, SqlResult, Table};
use dtspump_core::error::Error;
use dtspump_core::rows::{Encoded, Encoder};
use dtspump_database::{CellEncoder, Load, Loader, RowStatement, StatementBatch, ValueEncoder};
use dtspump_package::{Mode, PackageError};

use super::encoder::SqliteEncoder;
use super::errors::message_of;
use super::insert::Inserts;
use super::layout::ValueLayout;
use super::spellings::Spellings;
use super::upsert::{KeyColumn, UpsertStatements};
use super::{LEXICON, SCATTERED_CACHE_KIB, SqliteSession, schema};

/// The most columns that the bundled SQLite allows in a table.
const MOST_COLUMNS: usize = 2000;

impl Loader for SqliteSession {
    fn prepare_load(&mut self, load: &Load) -> Result<Box<dyn Encoder>, Error> {
        load.kept.iter().try_for_each(|table| self.check_table(load, table))?;
        load.check_width("SQLite", MOST_COLUMNS)?;
        self.inserts = Inserts::new(load, self.replaces);
        Ok(Box::new(CellEncoder::new(SqliteEncoder::new(load, &self.fatal(self.layouts_of(load))?), load)))
    }

    fn value_encoder(&mut self, load: &Load) -> Result<Box<dyn ValueEncoder>, Error> {
        Ok(Box::new(SqliteEncoder::new(load, &self.layouts_of(load).unwrap_or_default())))
    }

    fn begin_load(&mut self, load: &Load, create: Option<&str>) -> Result<(), Error> {
        self.begin()?;
        match load.mode {
            Mode::Replace => self.command(&format!("DROP TABLE IF EXISTS {}", load.table))?,
            Mode::Truncate if create.is_none() => self.empty(load)?,
            _ => {}
        }
        create.map(|create| self.command(create)).transpose()?;
        self.fatal(self.inserts.check(&self.connection))?;
        if load.key.is_empty() { Ok(()) } else { self.scan_key(load) }
    }

    fn commit_and_begin(&mut self) -> Result<(), Error> {
        self.commit()?;
        // Deferred, so that it cannot fail.
        self.command("BEGIN")
    }

    fn insert(&mut self, load: &Load, encoded: &Encoded, rows: Range<usize>) -> SqlResult<()> {
        if !load.key.is_empty() {
            self.expect_scattered_writes()?;
            return self.upsert(load, &encoded.cells, rows);
        }
        let taken = self.inserts.run(self.attempt()?, &encoded.cells, rows.clone());
        if taken.map_err(|it| self.failure(&it))? == rows.len() { Ok(()) } else { Err(SqlError::ignored()) }
    }

    // Under a savepoint, each page that changes is first copied to a temporary file.
    fn undoes_each_alone(&self, statements: &[RowStatement]) -> bool {
        // Under these conflict rules, a statement that stops half-way may keep what it has done.
        let has_rule = |sql: &str| LEXICON.has_any(sql, &["FAIL", "IGNORE", "REPLACE"]);
        let sql = "SELECT group_concat(sql, char(10)) FROM sqlite_schema";
        let schema = self.connection.query_row(sql, [], |row| row.get::<_, Option<String>>(0));
        schema.is_ok_and(|schema| !has_rule(&schema.unwrap_or_default()))
            && !statements.iter().any(|it| has_rule(&it.sql))
    }

    fn run_statements(&mut self, batch: &StatementBatch<'_>, affected: &mut [u64]) -> SqlResult<()> {
        let statements = batch.statements;
        self.expect_scattered_writes()?;
        let found = statements.iter().try_for_each(|it| self.find_comparisons(&it.sql, true));
        found.map_err(|failure| failure.in_database(&self.name))?;
        let prepared = statements.iter().map(|it| self.prepared(&it.sql)).collect::<SqlResult<Vec<_>>>();
        let mut prepared = prepared.map_err(|failure| failure.in_database(&self.name))?;
        for row in batch.rows.clone() {
            let (choice, values) = batch.row(row);
            let (statement, comparisons) = &mut prepared[choice];
            let changed =
                self.run_stored(statement, *comparisons, values.take(statements[choice].columns.len()));
            affected[choice] += changed.map_err(|error| self.failure(&error).at_row(row))?;
        }
        Ok(())
    }
}

impl SqliteSession {
    fn expect_scattered_writes(&mut self) -> Result<(), Error> {
        if std::mem::replace(&mut self.cache_kib, SCATTERED_CACHE_KIB) == SCATTERED_CACHE_KIB {
            return Ok(());
        }
        self.command(&format!("PRAGMA cache_size = -{SCATTERED_CACHE_KIB}"))
    }

    fn check_table(&mut self, load: &Load, table: &Table) -> Result<(), Error> {
        let written = Vec::from_iter(load.written_names());
        self.replaces = self.fatal(schema::replaces_others(&self.connection, &table.name, &written))?;
        if load.key.is_empty() {
            return Ok(());
        } else if table.is_view {
            let help = "upsert into the table under it, or write with `queries`";
            return Err(PackageError::new("SQLite cannot upsert into a view").help(help).into());
        }
        let insert = UpsertStatements::new(load, &self.key_of(load, &table.name)?, self.replaces).insert;
        self.connection.prepare_cached(&insert).map_err(|error| PackageError::new(message_of(&error)))?;
        Ok(())
    }

    /// How the kept table spells the values of each written column. A view may take long to give any rows.
    fn layouts_of(&self, load: &Load) -> rusqlite::Result<HashMap<String, ValueLayout>> {
        let mut layouts = HashMap::new();
        let Some(table) = load.kept.as_ref().filter(|table| !table.is_view) else { return Ok(layouts) };
        for column in load.written().filter_map(|(_, kept)| kept) {
            let name = column.schema.name();
            let spellings = Spellings::sample(&self.connection, &table.name, name, &column.native.name)?;
            layouts.extend(spellings.map(|spellings| (name.to_owned(), spellings.layout)));
        }
        Ok(layouts)
    }

    fn key_of(&self, load: &Load, table: &str) -> Result<Vec<KeyColumn>, Error> {
        let key = self.fatal(KeyColumn::all(&self.connection, load, table))?;
        key.ok_or_else(|| load.no_unique_index().into())
    }

    /// Learns how the table spells the keys that it has, now that no other program can add one.
    fn scan_key(&mut self, load: &Load) -> Result<(), Error> {
        let table = name_in(&load.table).expect("the table's name is quoted");
        let mut key = self.key_of(load, &table)?;
        self.fatal(key.iter_mut().try_for_each(|column| column.scan(&self.connection, &table)))?;
        self.key = key.into();
        Ok(())
    }

    fn empty(&mut self, load: &Load) -> Result<(), Error> {
        self.command(&format!("DELETE FROM {}", load.table))?;
        let query = self.connection.prepare(&format!("SELECT 1 FROM {}", load.table));
        if self.fatal(query.and_then(|mut query| query.exists([])))? {
            let cause = "a trigger keeps its rows; drop that, or use mode \"append\"";
            return Err(self.error(format!("table {} cannot be emptied: {cause}", load.table)));
        }
        Ok(())
    }
}

//! Gets a table ready for a load.

use std::collections::HashMap;

use dtspump_core::database::sql::name_in;
use dtspump_core::database::{Load, Session, Table, statements};
use dtspump_core::error::Error;
use dtspump_package::PackageError;

use super::errors::message_of;
use super::layout::Layout;
use super::spellings::Spellings;
use super::upsert::{KeyColumn, Upsert};
use super::{SqliteSession, schema};

impl SqliteSession {
    pub(super) fn study_table(&mut self, load: &Load, table: &Table) -> Result<(), Error> {
        let written = Vec::from_iter(load.written().map(|(feed, _)| feed.target.name()));
        self.replaces = self.fatal(schema::replaces_others(&self.connection, &table.name, &written))?;
        self.layouts = self.fatal(self.layouts_of(load))?;
        if load.key.is_empty() {
            return Ok(());
        } else if table.is_view {
            let help = "upsert into the table under it, or write with `queries`";
            return Err(PackageError::new("SQLite cannot upsert into a view").help(help).into());
        }
        let insert = Upsert::new(load, &self.key_of(load, &table.name)?, self.replaces).insert;
        self.connection.prepare_cached(&insert).map_err(|error| PackageError::new(message_of(&error)))?;
        Ok(())
    }

    /// How the kept table spells the values of each written column. A view may take long to give any rows.
    pub(super) fn layouts_of(&self, load: &Load) -> rusqlite::Result<HashMap<String, Layout>> {
        let mut layouts = HashMap::new();
        let Some(table) = load.kept.as_ref().filter(|table| !table.is_view) else { return Ok(layouts) };
        for column in load.written().filter_map(|(_, kept)| kept) {
            let name = column.end.name();
            let spellings = Spellings::sample(&self.connection, &table.name, name, &column.native.name)?;
            layouts.extend(spellings.map(|spellings| (name.to_owned(), spellings.layout)));
        }
        Ok(layouts)
    }

    fn key_of(&self, load: &Load, table: &str) -> Result<Vec<KeyColumn>, Error> {
        let key = self.fatal(KeyColumn::all(&self.connection, load, table))?;
        key.ok_or_else(|| statements::no_unique_index(load).into())
    }

    /// Learns how the table spells the keys that it has, now that no other program can add one.
    pub(super) fn survey_key(&mut self, load: &Load) -> Result<(), Error> {
        let table = name_in(&load.table).expect("the table's name is quoted");
        let mut key = self.key_of(load, &table)?;
        self.fatal(key.iter_mut().try_for_each(|column| column.survey(&self.connection, &table)))?;
        self.key = key;
        Ok(())
    }

    pub(super) fn empty(&mut self, load: &Load) -> Result<(), Error> {
        self.command(&format!("DELETE FROM {}", load.table))?;
        let query = self.connection.prepare(&format!("SELECT 1 FROM {}", load.table));
        let is_left = self.fatal(query.and_then(|mut query| query.exists([])))?;
        if !is_left {
            return Ok(());
        }
        let message = format!(
            "table {} cannot be emptied: a trigger keeps its rows; drop that, or use mode \"append\"",
            load.table
        );
        Err(Error::Database { database: self.name.clone(), message })
    }
}

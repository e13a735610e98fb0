//! Loads a table, so that a failure leaves it as it was even where DDL commits by itself.

use std::ops::Range;

use dtspump_plugin::DataType;

use super::catalog::{Found, Place};
use super::dialect::Dialect::*;
use super::link::Link;
use super::parameters::Parameters;
use super::query::Prepared;
use super::upsert;
use crate::connector::database::{Load, Outcome};
use crate::error::Error;
use crate::package::Mode;
use crate::rows::Cells;

/// A table that was made for the load, and that no rollback would remove.
enum Uncommitted {
    New,
    /// It takes the place of the old table at the first commit.
    StandIn,
}

pub struct Loader {
    found: Found,
    uncommitted: Option<Uncommitted>,
    sql: String,
    statement: Option<Prepared>,
    is_binary: Vec<bool>,
    parameters: Parameters,
}

/// A table beside `place`. The name is always the same, so that what a killed run leaves is found again.
fn beside(place: &Place, role: &str) -> Place {
    let fnv = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let name = format!("_dtspump_{role}_{:08x}", place.name.bytes().fold(0x811C_9DC5, fnv));
    Place { qualifiers: place.qualifiers.clone(), name }
}

impl Loader {
    pub fn new(link: &Link, load: &Load, mut found: Found) -> Self {
        let written: Vec<_> =
            load.written().map(|(feed, kept)| kept.map_or(&feed.target, |it| &it.end)).collect();
        found
            .identities
            .retain(|(name, _)| load.kept.is_some() && written.iter().any(|it| it.name() == name));
        let sql = upsert::statement(load, &found, &link.driver);
        Self {
            found,
            uncommitted: None,
            sql,
            statement: None,
            is_binary: written
                .iter()
                .map(|it| matches!(it.column.data_type, DataType::Binary { .. }))
                .collect(),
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
        let (place, stand_in) = (&self.found.place, beside(&self.found.place, "new"));
        if link.table_columns(&stand_in)?.is_some() {
            if load.mode != Mode::Replace && link.has_row(&stand_in, "1 = 1")? {
                return Err(link.endpoint.error(format!(
                    "an earlier run committed its rows to table {}, and could not put that in the place of {}; \
                     rename it or drop it",
                    stand_in.name, place.name
                )));
            }
            link.command(&format!("DROP TABLE {}", link.sql_name(&stand_in)))?;
        }
        let Some(create) = create else { return Ok(()) };
        if link.table_columns(place)?.is_none() {
            link.tidy(|| link.command(create))?;
            self.uncommitted = Some(Uncommitted::New);
        } else if let Some((other, _)) = link.referrers(place)?.first() {
            return Err(link.endpoint.error(format!(
                "table {} cannot be replaced: table {} has a foreign key to it; use mode \"truncate\"",
                place.name, other.name
            )));
        } else {
            link.tidy(|| link.command(&create.replacen(&load.table, &link.sql_name(&stand_in), 1)))?;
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
        let statement = match self.statement.take() {
            Some(statement) => statement,
            None => {
                let sql = self.sql.replacen(&load.table, &link.sql_name(&self.target()), 1);
                link.prepare_insert(&sql, self.is_binary.clone())?
            }
        };
        let taken =
            link.run_rows(self.statement.insert(statement), cells, rows.clone(), 0, &mut self.parameters)?;
        // Elsewhere the count takes in the work of triggers, or is not given.
        if link.driver.dialect == Postgres && load.key.is_empty() {
            load.check_taken(taken, rows.len())
        } else {
            Ok(())
        }
    }

    /// Commits the open transaction, and puts the table in place.
    pub fn commit(&mut self, link: &Link) -> Result<(), Error> {
        let (place, quote) = (&self.found.place, |name: &str| link.driver.quote(name));
        let table = link.sql_name(place);
        for (column, sequence) in self.found.identities.iter().filter(|_| link.driver.dialect == Postgres) {
            let sql = format!(
                "SELECT setval(s, most) FROM (SELECT max({}) AS most, CAST(? AS regclass) AS s FROM {table}) AS t, \
                 pg_sequence WHERE seqrelid = s AND seqincrement > 0 \
                     AND most >= coalesce(pg_sequence_last_value(s), seqstart)",
                quote(column)
            );
            link.text_rows(&sql, &[sequence.into()])?;
        }
        if let Some(Uncommitted::StandIn) = self.uncommitted {
            self.statement = None;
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
        self.statement = None;
        let table = link.sql_name(&self.target());
        let _ = self.allow_identities(link, "OFF");
        if self.uncommitted.is_some() {
            let _ = link.try_command(&format!("DROP TABLE {table}"));
        }
        for (column, clause) in self.found.identities.iter().filter(|_| link.driver.dialect == Oracle) {
            let column = link.driver.quote(column);
            let _ = link.try_command(&format!(
                "ALTER TABLE {table} MODIFY ({column} GENERATED {clause} AS IDENTITY (START WITH LIMIT VALUE))"
            ));
        }
    }
}

//! Makes a load's table where DDL commits by itself, so that a failure still leaves the database as it was.

use dtspump_core::error::Error;
use dtspump_database::Load;
use dtspump_database::dialect::{TableDetails, TablePath, mysql};
use dtspump_package::Mode;

use super::connection::OdbcConnection;
use super::driver::Product::MySql;

/// A table that was made for the load, and that no rollback would remove.
#[derive(Clone, Copy, PartialEq)]
enum Uncommitted {
    New,
    /// A table that takes the place of the old one at the first commit.
    StandIn,
}

#[derive(Default)]
pub struct NewTable {
    uncommitted: Option<Uncommitted>,
    /// The name of MySQL's lock on the stand-in, while this load holds it.
    lock: Option<String>,
}

/// A table beside `path`. The name is always the same, so that what a killed run leaves is found again.
fn beside(path: &TablePath, role: &str) -> TablePath {
    let fnv = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let name = format!("_dtspump_{role}_{:08x}", path.name.bytes().fold(0x811C_9DC5, fnv));
    TablePath { qualifiers: path.qualifiers.clone(), name }
}

impl NewTable {
    pub fn is_made(&self) -> bool {
        self.uncommitted.is_some()
    }

    pub fn is_stand_in(&self) -> bool {
        self.uncommitted == Some(Uncommitted::StandIn)
    }

    /// The table that the rows for `path` go to for now.
    pub fn target(&self, path: &TablePath) -> TablePath {
        if self.is_stand_in() { beside(path, "new") } else { path.clone() }
    }

    /// Does the DDL that would commit a transaction, and so comes before it.
    pub fn make(
        &mut self,
        odbc: &mut OdbcConnection,
        load: &Load,
        table: &TableDetails,
        create: Option<&str>,
    ) -> Result<(), Error> {
        let (name, stand_in) = (&table.path.name, beside(&table.path, "new"));
        if load.mode == Mode::Replace || odbc.table_columns(&stand_in)?.is_some() {
            // Another run may be filling the stand-in, which would else be taken for a killed run's.
            let lock = (odbc.driver.product == MySql).then(|| mysql::take_lock(odbc, &stand_in)).flatten();
            if let Some((_, false)) = lock {
                let message = format!("another run is replacing table {name}; try again when it has ended");
                return Err(odbc.endpoint.error(message));
            }
            self.lock = lock.map(|(name, _)| name);
            drop_leftover(odbc, load, &table.path)?;
        }
        self.uncommitted = create.map(|create| create_table(odbc, load, table, create)).transpose()?;
        if !self.is_stand_in() {
            self.unlock(odbc);
        }
        Ok(())
    }

    fn unlock(&mut self, odbc: &mut OdbcConnection) {
        self.lock.take().inspect(|name| mysql::release_lock(odbc, name));
    }

    /// Commits the open transaction, and puts the table in place.
    pub fn commit(&mut self, odbc: &OdbcConnection, path: &TablePath) -> Result<(), Error> {
        if self.is_stand_in() {
            let [table, new, old] = [path.clone(), beside(path, "new"), beside(path, "old")];
            let [bare_table, bare_old] = [&table, &old].map(|path| odbc.driver.quote(&path.name));
            let [table, new, old] = [table, new, old].map(|path| path.sql(odbc));
            // The first statement commits, whether or not it works. The rows must then not be dropped.
            self.uncommitted = None;
            let swap =
                (odbc.driver.dialect().load.swap_tables)([&table, &new, &old], [&bare_table, &bare_old]);
            let _guard = odbc.defer_cancellation();
            let explain = |error| match error {
                Error::Database { message, .. } => odbc.endpoint.error(format!(
                    "{message}; the new rows are in table {new}, which could not take the place of {table}"
                )),
                error => error,
            };
            swap.iter().try_for_each(|sql| odbc.command(sql)).map_err(explain)?;
            let _ = odbc.try_command(&format!("DROP TABLE {old}"));
        }
        odbc.commit()?;
        self.uncommitted = None;
        Ok(())
    }

    /// Drops the table if it was never committed, unless another run has loaded it meanwhile.
    pub fn end(mut self, odbc: &mut OdbcConnection, path: &TablePath) {
        let table = self.target(path).sql(odbc);
        let mut has_row = || match odbc.driver.product {
            MySql => mysql::has_committed_row(odbc, &table),
            _ => odbc.driver.dialect().catalog.has_row(odbc, path, "1 = 1"),
        };
        if self.is_stand_in() || self.is_made() && has_row().is_ok_and(|has_row| !has_row) {
            let _ = odbc.try_command(&format!("DROP TABLE {table}"));
        }
        self.unlock(odbc);
    }
}

/// Drops the stand-in for a table that a killed run has left.
fn drop_leftover(odbc: &mut OdbcConnection, load: &Load, path: &TablePath) -> Result<(), Error> {
    let (name, stand_in) = (&path.name, &beside(path, "new"));
    if odbc.table_columns(stand_in)?.is_none() {
        return Ok(());
    } else if load.mode != Mode::Replace && odbc.driver.dialect().catalog.has_row(odbc, stand_in, "1 = 1")? {
        return Err(odbc.endpoint.error(format!(
            "an earlier run committed its rows to table {}, and could not put that in the place of {name}; \
             rename it or drop it",
            stand_in.name
        )));
    }
    odbc.command(&format!("DROP TABLE {}", stand_in.sql(odbc)))
}

fn create_table(
    odbc: &mut OdbcConnection,
    load: &Load,
    table: &TableDetails,
    create: &str,
) -> Result<Uncommitted, Error> {
    let (path, name) = (&table.path, &table.path.name);
    let message = if odbc.table_columns(path)?.is_none() {
        let _guard = odbc.defer_cancellation();
        return odbc.command(create).map(|()| Uncommitted::New);
    } else if load.mode != Mode::Replace {
        format!("table {name} has been made since the task began; run it again")
    } else if table.is_view {
        format!("{name} is a view, which a table would replace; use mode \"truncate\"")
    } else if let Some((other, _)) = odbc.driver.dialect().catalog.referrers(odbc, path)?.first() {
        let other = &other.name;
        format!(
            "table {name} cannot be replaced: table {other} has a foreign key to it; use mode \"truncate\""
        )
    } else {
        let (create, _guard) =
            (create.replacen(&load.table, &beside(path, "new").sql(odbc), 1), odbc.defer_cancellation());
        return odbc.command(&create).map(|()| Uncommitted::StandIn);
    };
    Err(odbc.endpoint.error(message))
}

//! Makes a load's table where DDL commits by itself, so that a failure still leaves the database as it was.

use dtspump_core::error::Error;
use dtspump_database::Load;
use dtspump_database::dialect::{TableDetails, TablePath, mysql};
use dtspump_package::Mode;

use super::driver::Product::MySql;
use super::link::Link;

/// A table that was made for the load, and that no rollback would remove.
#[derive(Clone, Copy, PartialEq)]
enum Uncommitted {
    New,
    /// It takes the place of the old table at the first commit.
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
        link: &mut Link,
        load: &Load,
        table: &TableDetails,
        create: Option<&str>,
    ) -> Result<(), Error> {
        let (name, stand_in) = (&table.path.name, beside(&table.path, "new"));
        if load.mode == Mode::Replace || link.table_columns(&stand_in)?.is_some() {
            // Another run may be filling the stand-in, which would else be taken for a killed run's.
            match (link.driver.product == MySql).then(|| mysql::take_lock(link, &stand_in)).flatten() {
                Some((_, false)) => {
                    let message =
                        format!("another run is replacing table {name}; try again when it has ended");
                    return Err(link.endpoint.error(message));
                }
                taken => self.lock = taken.map(|(lock, _)| lock),
            }
            drop_leftover(link, load, name, &stand_in)?;
        }
        self.uncommitted = create.map(|create| create_table(link, load, table, create)).transpose()?;
        if !self.is_stand_in() {
            self.unlock(link);
        }
        Ok(())
    }

    fn unlock(&mut self, link: &mut Link) {
        self.lock.take().inspect(|name| mysql::release_lock(link, name));
    }

    /// Commits the open transaction, and puts the table in place.
    pub fn commit(&mut self, link: &Link, path: &TablePath) -> Result<(), Error> {
        if self.is_stand_in() {
            let [table, new, old] = [path.clone(), beside(path, "new"), beside(path, "old")];
            let [bare_table, bare_old] = [&table, &old].map(|path| link.driver.quote(&path.name));
            let [table, new, old] = [table, new, old].map(|path| path.sql(link));
            let drop_old = || drop(link.try_command(&format!("DROP TABLE {old}")));
            // The first statement commits, whether or not it works. The rows must then not be dropped.
            self.uncommitted = None;
            let swap =
                (link.driver.dialect().load.swap_tables)([&table, &new, &old], [&bare_table, &bare_old]);
            let _guard = link.defer_cancellation();
            swap.iter().try_for_each(|sql| link.command(sql)).map(|()| drop_old()).map_err(|error| {
                match error {
                Error::Database { message, .. } => link.endpoint.error(format!(
                    "{message}; the new rows are in table {new}, which could not take the place of {table}"
                )),
                error => error,
            }
            })?;
        }
        link.commit()?;
        self.uncommitted = None;
        Ok(())
    }

    /// Drops the table if it was never committed, unless another run has loaded it meanwhile.
    pub fn end(mut self, link: &mut Link, path: &TablePath) {
        let table = self.target(path).sql(link);
        let mut has_row = || match link.driver.product {
            MySql => mysql::has_committed_row(link, &table),
            _ => link.driver.dialect().catalog.has_row(link, path, "1 = 1"),
        };
        if self.is_stand_in() || self.is_made() && has_row().is_ok_and(|has_row| !has_row) {
            let _ = link.try_command(&format!("DROP TABLE {table}"));
        }
        self.unlock(link);
    }
}

/// Drops the stand-in for table `name` that a killed run has left.
fn drop_leftover(link: &mut Link, load: &Load, name: &str, stand_in: &TablePath) -> Result<(), Error> {
    if link.table_columns(stand_in)?.is_none() {
        return Ok(());
    } else if load.mode != Mode::Replace && link.driver.dialect().catalog.has_row(link, stand_in, "1 = 1")? {
        return Err(link.endpoint.error(format!(
            "an earlier run committed its rows to table {}, and could not put that in the place of {name}; \
             rename it or drop it",
            stand_in.name
        )));
    }
    link.command(&format!("DROP TABLE {}", stand_in.sql(link)))
}

fn create_table(
    link: &mut Link,
    load: &Load,
    table: &TableDetails,
    create: &str,
) -> Result<Uncommitted, Error> {
    let (path, name) = (&table.path, &table.path.name);
    let message = if link.table_columns(path)?.is_none() {
        let _guard = link.defer_cancellation();
        return link.command(create).map(|()| Uncommitted::New);
    } else if load.mode != Mode::Replace {
        format!("table {name} has been made since the task began; run it again")
    } else if table.is_view {
        format!("{name} is a view, which a table would replace; use mode \"truncate\"")
    } else if let Some((other, _)) = link.driver.dialect().catalog.referrers(link, path)?.first() {
        let other = &other.name;
        format!(
            "table {name} cannot be replaced: table {other} has a foreign key to it; use mode \"truncate\""
        )
    } else {
        let (create, _guard) =
            (create.replacen(&load.table, &beside(path, "new").sql(link), 1), link.defer_cancellation());
        return link.command(&create).map(|()| Uncommitted::StandIn);
    };
    Err(link.endpoint.error(message))
}

//! Finds out whether a task writes to a table that its source reads.
//!
//! One database has many names, and a query reaches a table through views. So each end's own session is asked.

use dtspump_core::connector::Context;
use dtspump_core::database::{IfMissing, Parameters, Session};
use dtspump_core::error::Error;
use dtspump_core::files::is_same_file;
use dtspump_package::DatabaseAddress::{File, Server};
use dtspump_package::DatabaseLocation;

use crate::source::choose_query;

/// Whether the task's source reads rows that are kept in `table`, a name for SQL in the `destination`.
pub(crate) fn source_reads(
    context: &Context<'_>,
    destination: &mut dyn Session,
    table: &str,
) -> Result<bool, Error> {
    let task = context.task;
    let addresses = [&task.source, &task.destination].map(|end| Some(DatabaseLocation::of(end)?.address));
    let may_be_same = match addresses {
        [Some(File(source)), Some(File(destination))] => is_same_file(source, destination),
        addresses => matches!(addresses, [Some(Server(_)), Some(Server(_))]),
    };
    if !may_be_same {
        return Ok(false);
    }
    let mut source = context.connectors.connect(&task.source, IfMissing::Fail, context.cancel)?;
    let (_, sql) = choose_query(&mut *source, context)?;
    let parameters = Parameters::of(task.spec.source.parameters.as_ref(), context.variables)?;
    let read = source.tables_read(&sql, &parameters.values(), "");
    let read = read.map_err(|failure| failure.in_database(source.name()))?;
    let written = destination.tables_read(&format!("SELECT * FROM {table}"), &[], table);
    let written = written.map_err(|failure| failure.in_database(destination.name()))?;
    Ok(written.iter().any(|one| read.iter().any(|other| may_be_one(one, other))))
}

/// Whether two names may mean one table. A name that has no schema, after a NUL, may be in any.
fn may_be_one(one: &str, other: &str) -> bool {
    one.split('\0').zip(other.split('\0')).all(|(one, other)| one == other)
}

#[cfg(test)]
mod tests {
    use super::may_be_one;

    #[test]
    fn tables_differ_in_their_schemas_only_if_both_name_one() {
        assert!(may_be_one("orders\0dbo", "orders") && may_be_one("orders\0dbo", "orders\0dbo"));
        assert!(!may_be_one("orders\0dbo", "orders\0staging") && !may_be_one("orders", "items"));
    }
}

//! Lookups: statements that a task's transforms run with values of their own.

mod connections;
mod shared_cache;
mod statement;

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, OnceLock};

pub use connections::{ConnectionId, TaskConnections, describe};
use dtspump_core::caller::Listener;
use dtspump_core::connector::{Destination, Shape};
use dtspump_core::database::{RowSink, SqlError, SqlResult, StatementInfo, TableName};
use dtspump_core::error::{Error, RowError};
use dtspump_core::rows::Cells;
use dtspump_package::{Located, LookupSpec, ResolvedTask};
use dtspump_plugin::Value;
use shared_cache::SharedCache;

/// One of a task's lookups. Every thread uses the same.
pub struct Lookup {
    name: String,
    /// The most answers to keep.
    cache: usize,
    /// Whether the lookup runs in the destination's session.
    is_on_destination: bool,
    connections: TaskConnections,
    connection: ConnectionId,
    sql: Located<String>,
    description: OnceLock<StatementInfo>,
    /// The number of threads that are using the lookup.
    threads: AtomicUsize,
    shared_cache: Mutex<SharedCache>,
}

/// The first row that a lookup found.
#[derive(Default)]
struct FirstRow {
    /// The rows found or, for a statement that gives none, changed.
    count: u64,
    /// The number of values in `first`. It is 0 if there was no row.
    width: usize,
    first: Cells,
    rest: Cells,
}

impl FirstRow {
    fn values(&self) -> impl Iterator<Item = Value<'_>> {
        (0..self.width).map(|column| self.first.get(0, column))
    }
}

impl RowSink for FirstRow {
    fn start(&mut self, width: usize) {
        self.width = width;
        self.first.reset(width);
    }

    fn cells(&mut self) -> &mut Cells {
        if self.count == 0 { &mut self.first } else { &mut self.rest }
    }

    fn end_row(&mut self, fault: Option<RowError>) -> SqlResult<()> {
        self.count += 1;
        self.rest.reset(0);
        fault.filter(|_| self.count == 1).map_or(Ok(()), |fault| Err(SqlError::refused(fault.to_string())))
    }
}

/// Connects a task's lookups, and prepares those whose tables are there already.
///
/// `follows_unrun_tasks` says that this is a check, in which an earlier task may be yet to make a table.
pub fn open(
    task: &ResolvedTask,
    (shape, destination): (&Shape, &dyn Destination),
    connections: &TaskConnections,
    follows_unrun_tasks: bool,
    listener: &dyn Listener,
) -> Result<Vec<Arc<Lookup>>, Error> {
    let end = &task.spec.destination.end;
    if let (Some(session), Some(name)) = (destination.session(), &end.connection) {
        connections.add_destination(name, &task.destination, session);
    }
    let new_table =
        end.table.as_ref().filter(|_| shape.existing.is_none()).map(TableName::parse).transpose()?;
    let open_one = |((name, spec), place): ((&Located<String>, &Located<LookupSpec>), _)| {
        let connection = connections.add(&spec.connection, place, spec.cache > 0);
        let lookup = Lookup {
            name: name.to_string(),
            cache: spec.cache,
            is_on_destination: connections.is_destination(connection),
            connections: connections.clone(),
            connection,
            sql: spec.sql.clone(),
            description: OnceLock::new(),
            threads: AtomicUsize::new(0),
            shared_cache: Mutex::default(),
        };
        let mentions =
            |table: &Located<TableName>| spec.sql.to_lowercase().contains(&table.last().to_lowercase());
        if lookup.is_on_destination && new_table.as_ref().is_some_and(mentions) {
            return Ok(Arc::new(lookup));
        }
        match lookup.description() {
            Err(Error::Package(error)) if follows_unrun_tasks => listener.notice(&format!(
                "lookup {name} goes unchecked until an earlier task has run: {}",
                error.message
            )),
            described => drop(described?),
        }
        Ok(Arc::new(lookup))
    };
    task.spec.lookups.iter().zip(&task.lookups).map(open_one).collect()
}

impl Lookup {
    fn description(&self) -> Result<&StatementInfo, Error> {
        if let Some(description) = self.description.get() {
            return Ok(description);
        }
        let described =
            self.connections.with_session(self.connection, false, |session, _| describe(session, &self.sql));
        let description = described.map_err(|failure| failure.in_package(&self.sql))?;
        Ok(self.description.get_or_init(|| description))
    }

    /// Whether the lookup may write, so that the order of its runs may matter.
    pub fn may_write(&self) -> bool {
        self.description.get().is_none_or(connections::may_write)
    }

    /// Runs the lookup. A statement with no `?` marks ignores `keys`.
    fn run(&self, keys: &[Value<'_>], found: &mut FirstRow) -> SqlResult<()> {
        let description = self.description()?;
        let keys = if description.parameters == 0 { &[] } else { keys };
        if keys.len() != description.parameters {
            return Err(SqlError::wrong_count(description.parameters, keys.len()));
        }
        found.count = 0;
        let changed = self.connections.run(self.connection, (&self.sql, description), keys, found)?;
        if found.count == 0 {
            found.width = 0;
            found.count = if description.columns.is_empty() { changed } else { 0 };
        }
        Ok(())
    }
}

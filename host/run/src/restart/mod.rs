//! Going on after a task has stopped: from its checkpoint, from its first row, or with its rejects.

mod record;
mod retry;

pub use record::{Evidence, RunRecord};
pub use retry::Retry;

use dtspump_connectors::CONNECTORS;
use dtspump_core::database::{IfMissing, SharedSession};
use dtspump_core::error::Error;
use dtspump_package::{Located, Mode, Package, PackageError, ResolvedTask};
use dtspump_pump::checkpoint::{
    Start, Stopped, Store, Stored, changed_settings, source_identity, unfinished,
};
use dtspump_runtime::variables::Variables;

use crate::options::RunOptions;

/// A package's checkpoints, as they are found before a task has opened anything.
pub struct Checkpoints<'a> {
    pub package: &'a Package,
    pub options: &'a RunOptions,
    pub variables: &'a Variables,
}

impl Checkpoints<'_> {
    /// Drops the tasks that a resumed run passes over. Any other run deals now with the checkpoints of its
    /// later tasks, before the first one writes.
    pub fn choose_tasks(
        &self,
        tasks: &mut Vec<(usize, String)>,
        record: Option<&mut RunRecord>,
    ) -> Result<(), Error> {
        if self.options.start == Start::Resume {
            return self.pass_over_finished(tasks, record);
        }
        for (index, name) in
            tasks.iter().skip(1).filter(|(index, _)| self.package.tasks[*index].batch_size > 0)
        {
            // An earlier task may be yet to make the database. If not, the task itself will say what is wrong.
            let Ok(Some((mut store, all))) = self.list(*index, name) else { continue };
            let spec = &self.package.tasks[*index];
            let is_settled = spec.source.parameters.is_none();
            let id = self.id_of(*index, &store).filter(|_| is_settled);
            for old in all.iter().filter(|old| id.as_ref().is_none_or(|id| *id == old.id)) {
                if self.options.start != Start::Restart {
                    return Err(unfinished(name, old).into());
                }
                store.transact(|store| store.discard(&old.id).and_then(|()| store.tidy()))?;
            }
        }
        Ok(())
    }

    fn pass_over_finished(
        &self,
        tasks: &mut Vec<(usize, String)>,
        mut record: Option<&mut RunRecord>,
    ) -> Result<(), Error> {
        if let Some(record) = record.as_ref().filter(|record| record.is_resumed()) {
            for (_, name) in tasks.extract_if(.., |(_, name)| record.has_finished(name)) {
                self.options
                    .listener
                    .notice(&format!("task {name} has finished already, and is not run again"));
            }
            return Ok(());
        }
        // The stopped run may have been on another machine, where its record is.
        for position in 0..tasks.len() {
            let (index, name) = &tasks[position];
            if self.find(*index, name, None)?.is_some() {
                return tasks.drain(..position).try_for_each(|(_, name)| {
                    record.iter_mut().try_for_each(|record| record.pass_over(&name))
                });
            }
        }
        self.options.listener.notice("there is no checkpoint, so the run starts at the beginning");
        Ok(())
    }

    /// Resolves a task. If it is being resumed, that is with the variables that it started with, and
    /// with a mode that empties nothing.
    pub fn resolve(
        &self,
        index: usize,
        name: &str,
        record: Option<&RunRecord>,
    ) -> Result<(ResolvedTask, Option<Stopped>), Error> {
        let found = if self.options.start == Start::Resume { self.find(index, name, record)? } else { None };
        let Some(found) = found else {
            let mut task = self.package.resolve(index, self.variables)?;
            retry::restore_path(&mut task, &self.options.start);
            return Ok((task, None));
        };
        let checkpoint = found.read(name)?;
        let (at_start, given) =
            (&checkpoint.variables_at_start, changed_settings(&checkpoint, &self.options.variables));
        if checkpoint.has_begun() {
            at_start.restore_but_objects(self.variables, &given)?;
        } else {
            at_start.restore(self.variables, &given)?;
        }
        let mut task = self.package.resolve(index, self.variables)?;
        if checkpoint.has_begun() {
            if task.source == task.destination
                && task.spec.source.end.table == task.spec.destination.end.table
            {
                let message = "a table that is copied onto itself cannot be resumed: its rows have changed";
                return Err(task.source.error(message).help("put the table right, and use --restart").into());
            }
            keep_rows(&mut task.spec.destination.value.mode);
            self.options.listener.notice(&format!("resuming after source row {}", checkpoint.last_row));
        }
        Ok((task, Some(Stopped { id: found.id, turn: found.turn, checkpoint })))
    }

    /// `None` unless the task's destination is a table.
    fn store(&self, index: usize, name: &str) -> Result<Option<Store>, Error> {
        let end = &self.package.tasks[index].destination.end;
        let place =
            end.connection.as_ref().and_then(|it| self.package.connection_location(it, self.variables).ok());
        let (Some(place), Some(table)) = (place, &end.table) else { return Ok(None) };
        let session =
            SharedSession::new(CONNECTORS.connect(&place, IfMissing::Create, &self.options.cancel)?);
        Store::open(session, name, table).map(Some)
    }

    fn list(&self, index: usize, name: &str) -> Result<Option<(Store, Vec<Stored>)>, Error> {
        let Some(store) = self.store(index, name)? else { return Ok(None) };
        let all = store.list(true)?;
        Ok(Some((store, all)))
    }

    /// Whether the task's table is known to be empty or missing. The tasks that are due may not need its database.
    fn has_empty_table(&self, index: usize, name: &str) -> bool {
        self.store(index, name)
            .ok()
            .flatten()
            .is_some_and(|store| store.has_fewer_rows_than(1).unwrap_or(false))
    }

    /// `None` if the task's source waits for a variable.
    fn id_of(&self, index: usize, store: &Store) -> Option<String> {
        let task = self.package.resolve(index, self.variables).ok()?;
        Some(store.id_for(&source_identity(&task, self.variables)))
    }

    fn with_id(&self, index: usize, name: &str, id: &str) -> Result<Option<Stored>, Error> {
        Ok(self.list(index, name)?.and_then(|(_, all)| all.into_iter().find(|stored| stored.id == id)))
    }

    /// The task's checkpoint: the one that a stopped run's record names, or the one for this source. With no
    /// such record, it may also be the task's only one, since a mended source may have a new name.
    fn find(&self, index: usize, name: &str, record: Option<&RunRecord>) -> Result<Option<Stored>, Error> {
        let Some((store, mut all)) = self.list(index, name)? else { return Ok(None) };
        if let Some(record) = record.filter(|record| record.is_resumed()) {
            let id = record.checkpoint_of(name).map(str::to_owned).or_else(|| self.id_of(index, &store));
            return Ok(all.into_iter().find(|stored| Some(&stored.id) == id.as_ref()));
        }
        if all.len() <= 1 {
            return Ok(all.pop());
        }
        let (id, count) = (self.id_of(index, &store), all.len());
        let several = || {
            PackageError::new(format!("task {name} has {count} checkpoints, and none is for this source"))
                .help("give the source and the variables of the run that is to go on")
        };
        Ok(Some(all.into_iter().find(|it| Some(&it.id) == id.as_ref()).ok_or_else(several)?))
    }
}

/// Turns a mode that empties the destination into one that does not.
fn keep_rows(mode: &mut Option<Located<Mode>>) {
    if matches!(mode.as_deref(), None | Some(Mode::Truncate | Mode::Replace)) {
        *mode = Some(Mode::Append.into());
    }
}

//! Finds a package's checkpoints, before their tasks have opened anything.

use dtspump_connectors::CONNECTORS;
use dtspump_core::database::{IfMissing, SharedSession};
use dtspump_core::error::Error;
use dtspump_package::{Located, Mode, Package, PackageError, ResolvedTask};
use dtspump_pump::checkpoint::{
    CheckpointTable, ResumePoint, Start, StoredCheckpoint, changed_settings, source_identity, unfinished,
};
use dtspump_runtime::variables::Variables;

use crate::options::RunOptions;

/// Looks for the checkpoints of a package's tasks, in the databases to which these variables lead.
pub struct CheckpointFinder<'a> {
    pub package: &'a Package,
    pub options: &'a RunOptions,
    pub variables: &'a Variables,
}

/// Which of a task's checkpoints a resumed run goes on from.
#[derive(Clone, Copy)]
pub enum WantedCheckpoint<'a> {
    /// The one whose id the run's record has.
    WithId(&'a str),
    /// The one for the task's present source.
    OfSource,
    /// The same, or else the task's only one, since a mended source may have a new name.
    OfSourceOrOnly,
}

impl CheckpointFinder<'_> {
    /// Refuses the checkpoints of these tasks, or discards them for `--restart`. It comes before the first task of
    /// a run that is not resumed writes anything.
    pub fn clear(&self, tasks: &[(usize, String)]) -> Result<(), Error> {
        for (index, name) in tasks.iter().filter(|(index, _)| self.package.tasks[*index].batch_size > 0) {
            // An earlier task may be yet to make the database. If not, the task itself will say what is wrong.
            let Ok(Some((mut table, all))) = self.list(*index, name) else { continue };
            let is_settled = self.package.tasks[*index].source.parameters.is_none();
            let id = self.id_of(*index, &table).filter(|_| is_settled);
            for old in all.iter().filter(|old| id.as_ref().is_none_or(|id| *id == old.id)) {
                if self.options.start != Start::Restart {
                    return Err(unfinished(name, old).into());
                }
                table.transact(|table| table.discard(&old.id).and_then(|()| table.tidy()))?;
            }
        }
        Ok(())
    }

    /// The index of the first of `tasks` that has a checkpoint. The variables get the values that it started with.
    pub fn first_stopped(&self, tasks: &[(usize, String)]) -> Result<Option<usize>, Error> {
        for (index, name) in tasks {
            if let Some(found) = self.find(*index, name, WantedCheckpoint::OfSourceOrOnly)? {
                let checkpoint = found.read(name)?;
                let overridden = changed_settings(&checkpoint.settings, &self.options.variables);
                checkpoint.variables_at_start.restore_known(self.variables, &overridden);
                return Ok(Some(*index));
            }
        }
        Ok(None)
    }

    /// Resolves a task. If it is being resumed, that is with the variables that it started with, and
    /// with a mode that empties nothing.
    pub fn resolve(
        &self,
        index: usize,
        name: &str,
        wanted: WantedCheckpoint<'_>,
    ) -> Result<(ResolvedTask, Option<ResumePoint>), Error> {
        let found = if self.options.start == Start::Resume { self.find(index, name, wanted)? } else { None };
        let Some(found) = found else { return Ok((self.package.resolve(index, self.variables)?, None)) };
        let checkpoint = found.read(name)?;
        let overridden = changed_settings(&checkpoint.settings, &self.options.variables);
        if checkpoint.has_begun() {
            checkpoint.variables_at_start.restore_but_objects(self.variables, &overridden)?;
        } else {
            checkpoint.variables_at_start.restore(self.variables, &overridden)?;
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
        Ok((task, Some(ResumePoint { id: found.id, revision: found.revision, checkpoint })))
    }

    /// The table of a task's checkpoints. `None` unless the task's destination is a table that can be located.
    fn table(&self, index: usize, name: &str) -> Result<Option<CheckpointTable>, Error> {
        let end = &self.package.tasks[index].destination.end;
        let place =
            end.connection.as_ref().and_then(|it| self.package.connection_location(it, self.variables).ok());
        let (Some(place), Some(table)) = (place, &end.table) else { return Ok(None) };
        let session =
            SharedSession::new(CONNECTORS.connect(&place, IfMissing::Create, &self.options.cancel)?);
        CheckpointTable::open(session, name, table).map(Some)
    }

    /// The table of a task's checkpoints, and the checkpoints in it. `None` as for [`Self::table`].
    pub fn list(
        &self,
        index: usize,
        name: &str,
    ) -> Result<Option<(CheckpointTable, Vec<StoredCheckpoint>)>, Error> {
        let Some(table) = self.table(index, name)? else { return Ok(None) };
        let all = table.list(true)?;
        Ok(Some((table, all)))
    }

    /// Whether the task's table is known to be empty or missing. The tasks that are due may not need its database.
    pub fn has_empty_table(&self, index: usize, name: &str) -> bool {
        matches!(self.table(index, name), Ok(Some(table)) if table.target_rows.are_fewer_than(1).unwrap_or(false))
    }

    /// The id of the checkpoint for a task's present source. `None` if the source waits for a variable.
    fn id_of(&self, index: usize, table: &CheckpointTable) -> Option<String> {
        let task = self.package.resolve(index, self.variables).ok()?;
        Some(table.id_for(&source_identity(&task, self.variables)))
    }

    fn find(
        &self,
        index: usize,
        name: &str,
        wanted: WantedCheckpoint<'_>,
    ) -> Result<Option<StoredCheckpoint>, Error> {
        let Some((table, mut all)) = self.list(index, name)? else { return Ok(None) };
        let (count, needs_one) = (all.len(), matches!(wanted, WantedCheckpoint::OfSourceOrOnly));
        let id = match wanted {
            WantedCheckpoint::WithId(id) => Some(id.to_owned()),
            WantedCheckpoint::OfSourceOrOnly if count <= 1 => return Ok(all.pop()),
            _ => self.id_of(index, &table),
        };
        match all.into_iter().find(|stored| Some(&stored.id) == id.as_ref()) {
            None if needs_one => {
                let message = format!("task {name} has {count} checkpoints, and none is for this source");
                let help = "give the source and the variables of the run that is to go on";
                Err(PackageError::new(message).help(help).into())
            }
            found => Ok(found),
        }
    }
}

/// Turns a mode that empties the destination into one that does not.
pub fn keep_rows(mode: &mut Option<Located<Mode>>) {
    if matches!(mode.as_deref(), None | Some(Mode::Truncate | Mode::Replace)) {
        *mode = Some(Mode::Append.into());
    }
}

//! Finds a package's checkpoints, before their tasks have opened anything.
//!
//! A checkpoint belongs to one run, whose record has its key. With no such record, it must itself show that it is of
//! the command's work: by its source, its `--set` values and the tasks before its own.

use dtspump_connectors::CONNECTORS;
use dtspump_core::database::{IfMissing, SharedSession};
use dtspump_core::error::Error;
use dtspump_package::{Located, Location, Mode, PackageError, ResolvedTask};
use dtspump_pump::checkpoint::{
    Checkpoint, CheckpointTable, ResumePoint, Start, StoredCheckpoint, changed_settings, settings_to_store,
    source_identity,
};
use dtspump_runtime::variables::Variables;

use crate::fingerprint::Digester;
use crate::options::Invocation;

impl Invocation<'_> {
    /// Refuses the command's own checkpoints of these tasks, or discards them for `--restart`.
    pub fn clear_checkpoints(&self, tasks: impl Iterator<Item = usize>) -> Result<(), Error> {
        for index in tasks {
            // An earlier task may be yet to make the database. If not, the task itself will say what is wrong.
            let Ok(Some(mut table)) = self.checkpoint_table(index) else { continue };
            for old in table.list(false)? {
                // An earlier task may set what names the source, so the checkpoint's variables stand in for that.
                let is_of_command = |checkpoint: Checkpoint| {
                    let Ok(variables) = &self.variables_of(&checkpoint) else { return false };
                    Invocation { variables, ..*self }.is_own(index, &table, &old)
                };
                if !self.has_source(index, &table, &old) && !old.read().is_ok_and(is_of_command) {
                    continue;
                } else if self.options.start != Start::Restart {
                    return Err(old.refusal().into());
                }
                table.transact(|table| table.discard(&old.id).and_then(|()| table.tidy()))?;
            }
        }
        Ok(())
    }

    /// The first of `tasks` that has a checkpoint from which a `--resume` with no record can go on, and that
    /// checkpoint. The variables get the values that it started with.
    pub fn first_stopped(&self, tasks: &[usize]) -> Result<Option<(usize, ResumePoint)>, Error> {
        let mut doubtful = None;
        for &index in tasks {
            let Some(table) = self.checkpoint_table(index)? else { continue };
            let mut all = table.list(true)?;
            doubtful = doubtful.or((!all.is_empty()).then_some(index));
            // A task's only checkpoint may be for a source that has since been mended under a new name.
            if all.len() > 1 {
                all.retain(|stored| self.has_source(index, &table, stored));
            }
            let Some(stored) = all.pop() else { continue };
            let checkpoint = stored.read()?;
            let then = Invocation { variables: &self.variables_of(&checkpoint)?, ..*self };
            let has_source = then.has_source(index, &table, &stored);
            let follows = then.follows_same_tasks(index, &checkpoint);
            // To pass over tasks takes evidence of both. The hash of committed rows will vouch for a renamed source.
            let ran_alone = checkpoint.earlier_tasks.as_deref() == Some("");
            let is_first = index == tasks[0] && (follows || has_source || ran_alone);
            if is_first || follows && (has_source || checkpoint.has_begun()) {
                checkpoint.variables_at_start.restore_known(self.variables, &self.overridden(&checkpoint));
                return Ok(Some((index, ResumePoint { stored, checkpoint })));
            }
        }
        let Some(name) = doubtful.map(|index| self.package.task_names().remove(index)) else {
            return Ok(None);
        };
        let message = format!("task {name} was left unfinished by a run that had other sources or tasks");
        let help = format!(
            "to start a run of your own, leave out --resume. To go on with that one, give its package and values, \
             or use `--resume --task {name}` and then --task for each later task"
        );
        Err(PackageError::new(message).help(help).into())
    }

    /// The checkpoint from which a resumed task goes on: the one with `key`, or else one that the same command left.
    pub fn resume_point(&self, index: usize, key: Option<&str>) -> Result<Option<ResumePoint>, Error> {
        let Some(table) = self.checkpoint_table(index)? else { return Ok(None) };
        let mut all = table.list(true)?;
        let named = all.iter().position(|stored| key.is_some_and(|key| stored.has_key(key)));
        let own = || all.iter().position(|stored| self.is_own(index, &table, stored));
        let Some(found) = named.or_else(own) else { return Ok(None) };
        Ok(Some(ResumePoint { checkpoint: all[found].read()?, stored: all.remove(found) }))
    }

    /// Resolves a task that goes on from `checkpoint`: with the variables that it started with, and with a mode that
    /// empties nothing.
    pub fn resolve_resumed(&self, index: usize, checkpoint: &Checkpoint) -> Result<ResolvedTask, Error> {
        let overridden = self.overridden(checkpoint);
        if !checkpoint.has_begun() {
            checkpoint.variables_at_start.restore(self.variables, &overridden)?;
            return Ok(self.package.resolve(index, self.variables)?);
        }
        checkpoint.variables_at_start.restore_but_objects(self.variables, &overridden)?;
        let mut task = self.package.resolve(index, self.variables)?;
        if task.source == task.destination && task.spec.source.end.table == task.spec.destination.end.table {
            let message = "a table that is copied onto itself cannot be resumed: its rows have changed";
            return Err(task.source.error(message).help("put the table right, and use --restart").into());
        }
        keep_rows(&mut task.spec.destination.value.mode);
        self.options.listener.notice(&format!("resuming after source row {}", checkpoint.last_row));
        Ok(task)
    }

    /// The table of a task's checkpoints. `None` unless the task's destination is a table that can be located.
    pub fn checkpoint_table(&self, index: usize) -> Result<Option<CheckpointTable>, Error> {
        let table = &self.package.tasks[index].destination.end.table;
        let (Some(place), Some(table)) = (self.database(index), table) else { return Ok(None) };
        let session = CONNECTORS.connect(&place, IfMissing::Create, &self.options.cancel)?;
        CheckpointTable::open(SharedSession::new(session), &self.package.task_names()[index], table).map(Some)
    }

    /// The database that a task writes, if it can be located.
    pub fn database(&self, index: usize) -> Option<Located<Location>> {
        let task = &self.package.tasks[index];
        let connection = task.connection.as_ref().or(task.destination.end.connection.as_ref())?;
        self.package.connection_location(connection, self.variables).ok()
    }

    /// Whether `stored` is for a task's present source. It is not if the source waits for a variable.
    fn has_source(&self, index: usize, table: &CheckpointTable, stored: &StoredCheckpoint) -> bool {
        let task = self.package.resolve(index, self.variables);
        task.is_ok_and(|task| stored.is_for(&table.id_for(&source_identity(&task, self.variables))))
    }

    fn is_own(&self, index: usize, table: &CheckpointTable, stored: &StoredCheckpoint) -> bool {
        let settings = settings_to_store(&self.options.variables, self.variables);
        self.has_source(index, table, stored)
            && stored.read().is_ok_and(|it| it.settings == settings && self.follows_same_tasks(index, &it))
    }

    fn follows_same_tasks(&self, index: usize, checkpoint: &Checkpoint) -> bool {
        let digester = Digester { package: self.package, variables: self.variables, salt: &checkpoint.token };
        checkpoint.earlier_tasks.as_ref().is_none_or(|then| *then == digester.tasks_before(index))
    }

    fn overridden(&self, checkpoint: &Checkpoint) -> Vec<&str> {
        changed_settings(&checkpoint.settings, &self.options.variables)
    }

    /// The variables with which the command would go on from `checkpoint`.
    fn variables_of(&self, checkpoint: &Checkpoint) -> Result<Variables, PackageError> {
        let variables = self.options.start_variables(self.package)?;
        checkpoint.variables_at_start.restore_known(&variables, &self.overridden(checkpoint));
        Ok(variables)
    }
}

/// Turns a mode that empties the destination into one that does not.
pub fn keep_rows(mode: &mut Option<Located<Mode>>) {
    if matches!(mode.as_deref(), None | Some(Mode::Truncate | Mode::Replace)) {
        *mode = Some(Mode::Append.into());
    }
}

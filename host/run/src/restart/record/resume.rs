//! Takes up a stopped run's record, unless going on from it could lose or repeat work.

use std::collections::HashMap;

use dtspump_core::connector::{destination_file, source_file};
use dtspump_core::error::Error;
use dtspump_core::files::is_same_file;
use dtspump_package::{Package, PackageError};
use dtspump_pump::checkpoint::identity::{digest, environment_of, task_identity};
use dtspump_pump::checkpoint::{SavedVariables, Stored};
use dtspump_runtime::variables::Variables;

use super::RunRecord;
use super::event::{Begun, Event, Evidence, Finished, Given};
use crate::options::RunOptions;
use crate::restart::Checkpoints;

impl RunRecord {
    /// Restores the variables. It gives `false`, and restores nothing, if the stopped run had done all its
    /// work and this run's is other work.
    pub(super) fn resume(
        &mut self,
        package: &Package,
        options: &RunOptions,
        given: &Given,
        has_same_values: bool,
    ) -> Result<bool, Error> {
        // A `--set` whose value differs from the stopped run's wins.
        let changed = options
            .variables
            .iter()
            .filter(|(name, text)| self.history.given.settings.get(name) != Some(text));
        let changed = Vec::from_iter(changed.map(|(name, _)| name.as_str()));

        self.settle_doubt(package, options, &changed)?;
        let checkpoint = self.open_checkpoint(package, options, &changed)?;
        let has_batches = |open: &&Begun| {
            checkpoint.as_ref().is_some_and(|it| it.read(&open.task).is_ok_and(|it| it.has_begun()))
        };
        let part_done = self.history.open.as_ref().filter(has_batches).map(|open| open.task.as_str());
        if let Some((task, cause)) = self.find_other_work(package, options, &changed, part_done)? {
            if self.task_names.iter().all(|name| self.has_finished(name)) {
                return Ok(false);
            }
            // A task that runs alone is noted only in a record that has its values.
            let way_on = match has_same_values {
                true => format!("`--task {task}` runs that one again, and --resume then goes on"),
                false => {
                    "With the stopped run's own --set values and environment, --resume goes on".to_owned()
                }
            };
            return Err(PackageError::new(format!(
                "the stopped run cannot go on: task {task} has finished, but {cause}"
            ))
            .help(format!(
                "--restart runs every task again. {way_on}; --resume with --task NAME runs one that is due. \
                     To give up the stopped run, delete {}",
                self.shown_path()
            ))
            .into());
        }
        // The checkpoint of the task that stopped has the objects too, as its transforms saved them.
        match checkpoint.is_some() {
            true => self.history.variables.restore_but_objects(&self.variables, &changed)?,
            false => self.history.variables.restore(&self.variables, &changed)?,
        }
        let variables = SavedVariables::of(&self.variables).only(&changed);
        self.note(Event::Set { given: given.clone(), variables })?;
        self.last_saved = self.history.variables.clone();
        Ok(true)
    }

    /// The checkpoint of the task in which the run stopped, if it is still there.
    fn open_checkpoint(
        &self,
        package: &Package,
        options: &RunOptions,
        changed: &[&str],
    ) -> Result<Option<Stored>, Error> {
        let Some(Begun { task, checkpoint: Some(id), .. }) = &self.history.open else { return Ok(None) };
        let Some(index) = self.task_names.iter().position(|name| name == task) else { return Ok(None) };
        let variables = &options.start_variables(package)?;
        self.history.variables.restore_known(variables, changed);
        Checkpoints { package, options, variables }.with_id(index, task, id)
    }

    /// Finds out whether a last commit that nobody saw end has taken effect.
    fn settle_doubt(
        &mut self,
        package: &Package,
        options: &RunOptions,
        changed: &[&str],
    ) -> Result<(), Error> {
        let (Some(Begun { task, .. }), Some((evidence, _))) = (&self.history.open, &self.history.in_doubt)
        else {
            return Ok(());
        };
        let Some(index) = self.task_names.iter().position(|name| name == task) else { return Ok(()) };
        let has_finished = match evidence {
            Evidence::Repeatable => false,
            Evidence::Checkpoint => self.open_checkpoint(package, options, changed)?.is_none(),
            Evidence::None if options.task.is_some() => return Ok(()),
            Evidence::None => {
                let if_done = match self.task_names[index + 1..].iter().find(|name| !self.has_finished(name))
                {
                    Some(next) => format!("run the next task with --resume --task {next}"),
                    None => format!("the run is complete, so delete {}", self.shown_path()),
                };
                let message =
                    format!("task {task} stopped where some or all of its work may have been committed");
                return Err(PackageError::new(message)
                    .help(format!(
                        "look in its destination. If the work is there, {if_done}. If not, run it again with \
                         --resume --task {task}. After either, --resume goes on"
                    ))
                    .into());
            }
        };
        self.note(if has_finished { Event::finished_unseen() } else { Event::Undone })
    }

    fn shown_path(&self) -> String {
        self.file.as_ref().map(|file| file.path.display().to_string()).unwrap_or_default()
    }

    /// Names a finished task that would do other work now than it did then, and says why. To pass over it would
    /// lose that work. `part_done` is the task that has committed some of its batches.
    fn find_other_work(
        &self,
        package: &Package,
        options: &RunOptions,
        changed: &[&str],
        part_done: Option<&str>,
    ) -> Result<Option<(&str, String)>, PackageError> {
        let variables = &options.start_variables(package)?;
        let finished = self.history.finished.iter().enumerate();
        // A task that `--task` has run again is judged by its last turn.
        let last_turns: HashMap<_, _> = finished.clone().map(|(turn, it)| (&it.begun.task, turn)).collect();
        let chosen = package.select_tasks(options.task.as_deref())?;
        for (turn, Finished { begun, changes, outcome }) in finished {
            let Begun { task, identity, is_alone, files, environment, .. } = begun;
            changes.restore_known(variables, changed);
            let index = chosen.iter().copied().find(|&index| self.task_names[index] == *task);
            let Some(index) = index.filter(|_| identity.is_some() && last_turns[task] == turn) else {
                continue;
            };
            let has_new_file = file_stamps(package, index, variables).iter().any(|it| !files.contains(it));
            let other_environment = environment_of(&package.tasks[index], variables)
                .into_iter()
                .find(|(name, now)| environment.get(name).is_some_and(|then| then != now));
            // A task that ran alone had other variables, and to run it again would not change that.
            let other_input =
                outcome.inputs.first_changed(&SavedVariables::of(variables)).filter(|_| !is_alone);
            let cause = if task_identity(package, index, variables) != *identity {
                if *is_alone {
                    continue;
                }
                "it now has other files, tables or SQL".to_owned()
            } else if let Some(name) = other_input {
                format!("it used another value of `{name}`")
            } else if let Some((name, _)) = other_environment {
                format!("it used another value of the environment variable `{name}`")
            } else if has_new_file && !is_source_shared(package, index, variables, part_done) {
                "its source has changed since".to_owned()
            } else if self.must_have_rows(package, index, turn)
                && (Checkpoints { package, options, variables }).has_empty_table(index, task)
            {
                "its table has been emptied or dropped since".to_owned()
            } else {
                continue;
            };
            return Ok(Some((task, cause)));
        }
        Ok(None)
    }

    /// Whether the task at `index`, the run's `turn`th to finish, left rows that no later task may have removed.
    fn must_have_rows(&self, package: &Package, index: usize, turn: usize) -> bool {
        let (task, history) = (&package.tasks[index], &self.history);
        let may_remove_them = |later: &Begun| {
            let later =
                self.task_names.iter().position(|name| *name == later.task).map(|at| &package.tasks[at]);
            later.is_none_or(|later| {
                let runs_sql = later.sql.is_some() || !later.queries.is_empty() || !later.lookups.is_empty();
                runs_sql || later.destination.end.table.as_deref() == task.destination.end.table.as_deref()
            })
        };
        // If nobody saw its last commit end, to take it for empty could only make a finished run start again.
        let has_rows = history.finished[turn].outcome.has_rows;
        has_rows.unwrap_or_else(|| self.task_names.iter().all(|name| self.has_finished(name)))
            && task.queries.is_empty()
            && !history.finished[turn + 1..].iter().any(|later| may_remove_them(&later.begun))
    }
}

/// Whether a later task writes the source of the task at `index`, so that a change is the run's own. Or whether
/// `part_done` reads it too, and so will check that the file was only mended, and is not another day's.
fn is_source_shared(package: &Package, index: usize, variables: &Variables, part_done: Option<&str>) -> bool {
    let Ok(task) = package.resolve(index, variables) else { return false };
    let later = (index + 1..package.tasks.len()).filter(|&later| package.tasks[later].sql.is_none());
    later.filter_map(|later| package.resolve(later, variables).ok()).any(|later| {
        is_same_file(source_file(&task), destination_file(&later))
            || part_done == Some(&later.name) && later.source == task.source
    })
}

/// A digest of the name, size and time of each file that the task at `index` reads. A database has none, since
/// other programs go on writing to it.
pub(super) fn file_stamps(package: &Package, index: usize, variables: &Variables) -> Vec<String> {
    let task =
        package.tasks[index].source.end.file.as_ref().and_then(|_| package.resolve(index, variables).ok());
    let files = task
        .filter(|task| matches!(*task.source, dtspump_package::Location::File(..)))
        .map(|task| dtspump_connectors::source_paths(&task));
    let stamp = |path: &std::path::Path| {
        let file = path.metadata().ok().filter(|file| file.is_file())?;
        let time = jiff::Timestamp::try_from(file.modified().ok()?).ok()?;
        Some(digest(&format!("{}\0{}\0{}", path.file_name()?.display(), file.len(), time.as_nanosecond())))
    };
    files.unwrap_or_default().iter().filter_map(|path| stamp(path)).collect()
}

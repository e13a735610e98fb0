//! Goes on with an unfinished run, unless that could lose or repeat work.

use dtspump_connectors::SourceFiles;
use dtspump_core::connector::{destination_file, source_file};
use dtspump_core::error::Error;
use dtspump_core::files::is_same_file;
use dtspump_package::{PackageError, ResolvedTask, Task, TaskKind};
use dtspump_pump::checkpoint::{SavedVariables, Start, changed_settings};
use dtspump_runtime::variables::Variables;

use super::RunRecord;
use super::entry::{Entry, Stage, TaskEntry};
use super::unfinished::{UnfinishedRun, describe};

impl RunRecord<'_> {
    /// Takes over the record of `run`. It gives `run` back if that has done all its work, and the command's is other.
    pub(super) fn continue_run(&mut self, mut run: UnfinishedRun) -> Result<Option<UnfinishedRun>, Error> {
        run.file.take_over(&mut run.progress)?;
        let (shown, path) = (describe([&run]), run.file.path.display().to_string());
        self.overridden = changed_settings(&run.progress.values.settings, &self.options.variables);
        (self.progress, self.is_continued) = (std::mem::take(&mut run.progress), true);
        self.refuse_if_renamed()?;
        if self.is_resume() {
            self.settle_unfinished_tasks(&path)?;
        }
        self.refuse_if_overwritten(&shown)?;
        if self.is_resume() {
            // New values bear on every task. With none, the user may run one task whatever has become of the others.
            let only = self.only_task().filter(|_| !run.gets_new_values);
            if let Some((task, cause)) = self.find_other_work(only)? {
                if self.is_complete() && (run.gets_new_values || !self.has_several_tasks()) {
                    run.file.release();
                    return Ok(Some(run));
                }
                let mut way_on =
                    "With the stopped run's own --set values and environment, --resume goes on".into();
                if !run.gets_new_values {
                    way_on = format!(
                        "With the stopped run's own values, `--task {task}` runs that one again, and --resume then \
                         goes on; --resume with --task NAME runs one that is due"
                    );
                }
                let message = format!("the stopped run cannot go on: task {task} has finished, but {cause}");
                let help = format!(
                    "--restart runs every task again. {way_on}. To give up the stopped run, delete {shown}"
                );
                return Err(PackageError::new(message).help(help).into());
            }
        }
        let change = if run.gets_new_values { ", now with other values" } else { "" };
        self.options.listener.notice(&format!("going on with the run that has the record {shown}{change}"));
        self.file = Some(run.file);
        self.add_run(SavedVariables::of(self.variables).only(&self.overridden));
        self.write().map(|()| None)
    }

    /// Refuses to run a task that the record does not know, if the record has work under a name that has gone.
    fn refuse_if_renamed(&self) -> Result<(), PackageError> {
        let (names, entries) = (&self.task_names, &self.progress.tasks);
        let done = entries.values().filter(|it| it.stage != Stage::Begun || it.has_batches);
        let old = done.map(|it| &it.name).filter(|name| !names.contains(name)).min();
        let mut due = names.iter().filter(|name| self.only_task().is_none_or(|only| only == *name));
        let Some((old, new)) = old.zip(due.find(|name| !entries.contains_key(*name))) else { return Ok(()) };
        let message = format!(
            "the stopped run cannot go on: its task {old} has gone, and task {new} may repeat that work"
        );
        let help =
            format!("keep a task named {old} until the run has finished. --restart runs every task again");
        Err(PackageError::new(message).help(help))
    }

    /// Refuses to run a task that may depend on what an earlier one wrote, if that may no longer be there.
    pub(super) fn refuse_if_overwritten(&self, record: &str) -> Result<(), PackageError> {
        let (tasks, names) = (&self.package.tasks, &self.task_names);
        let will_run = |name: &str| {
            self.only_task().is_none_or(|only| only == name) && !(self.is_resume() && self.has_finished(name))
        };
        for (index, TaskEntry { name, is_undone, .. }) in
            self.finished_tasks(0..tasks.len()).filter(|it| it.1.is_overwritten)
        {
            // Only a plain load of a file into another table is sure not to.
            let may_depend = |later: &Task| {
                may_reach_table(later, &tasks[index])
                    || !later.transforms.is_empty()
                    || later.source.end.connection.is_some()
                    || tasks[index].destination.end.connection.is_none()
            };
            let is_needed =
                (index + 1..tasks.len()).any(|later| will_run(&names[later]) && may_depend(&tasks[later]));
            if is_needed || *is_undone && self.is_resume() && self.only_task().is_none() {
                let message = format!(
                    "the stopped run cannot go on: task {name} has finished, but what it wrote may have been \
                     overwritten since"
                );
                return Err(PackageError::new(message).help(format!(
                    "if so, run it again with `--task {name}` and the stopped run's own values, and then use \
                     --resume. If not, run each task that is due with --resume --task, after you delete {record}"
                )));
            }
        }
        Ok(())
    }

    /// Refuses a task that has committed batches, if it `goes_on` from ones that may have been overwritten, or would
    /// write them again unasked.
    pub fn check_batches(&self, index: usize, goes_on: bool, is_repeatable: bool) -> Result<(), Error> {
        let starts_unasked = !goes_on && !is_repeatable && self.options.start != Start::Restart;
        let name = &self.task_names[index];
        let cause = match self.progress.tasks.get(name).filter(|task| task.stage != Stage::Finished) {
            Some(task) if goes_on && task.is_overwritten => {
                "they may have been overwritten since. If they are all still there, delete the run's record and use --resume"
            }
            Some(task) if starts_unasked && task.has_batches => "its checkpoint has gone",
            _ => return Ok(()),
        };
        let message = format!("the stopped run cannot go on: task {name} has committed batches, but {cause}");
        let help = format!(
            "once its table has none of their rows, run it again with `--restart --task {name}` and the stopped \
             run's own values, and then use --resume"
        );
        Err(PackageError::new(message).help(help).into())
    }

    fn is_complete(&self) -> bool {
        self.task_names.iter().all(|name| self.has_finished(name))
    }

    /// The variables as the task at `index` would find them. They serve to work out its files, and not to run it.
    fn variables_before(&self, index: usize) -> Result<Variables, PackageError> {
        let variables = self.options.start_variables(self.package)?;
        self.variables_set_by(0..index).restore_known(&variables, &self.overridden);
        Ok(variables)
    }

    /// Finds the checkpoints of the tasks that have begun, and the outcome of each last commit that no run saw end.
    fn settle_unfinished_tasks(&mut self, record_path: &str) -> Result<(), Error> {
        // A secret may say which database has the checkpoint.
        self.progress.variables.check_secrets(&self.overridden)?;
        for index in 0..self.task_names.len() {
            let entry = self.progress.tasks.get(&self.task_names[index]);
            let Some(task) = entry.filter(|task| task.stage != Stage::Finished).cloned() else { continue };
            let mut stage = task.stage;
            let variables = &self.variables_before(index)?;
            if let Some(key) = &task.checkpoint
                && let Some(table) = self.invocation(variables).checkpoint_table(index)?
            {
                let own = table.list(true)?.into_iter().find(|stored| stored.has_key(key));
                if stage == Stage::Committing {
                    stage = if own.is_some() { Stage::Begun } else { Stage::Finished };
                }
                self.checkpoints.extend(own.map(|it| (index, it.read().is_ok_and(|it| it.has_begun()))));
            }
            if stage == Stage::InDoubt && self.is_vouched_for(&task.name, record_path)? {
                self.options.listener.notice(&format!("task {} is taken to have finished", task.name));
                stage = Stage::Finished;
            }
            self.add(Entry::Task(TaskEntry { stage, ..task }));
        }
        Ok(())
    }

    /// Whether the user says that a commit in doubt took effect, by going on with the task that is due next.
    fn is_vouched_for(&self, task: &str, record_path: &str) -> Result<bool, PackageError> {
        let next = self.task_names.iter().find(|name| *name != task && !self.has_finished(name));
        if let Some(chosen) = &self.options.task {
            return Ok(next == Some(chosen));
        }
        let if_done = match next {
            Some(next) => format!("run the next task with --resume --task {next}"),
            None => format!("the run is complete, so delete {record_path}"),
        };
        let message = format!("task {task} stopped where some or all of its work may have been committed");
        Err(PackageError::new(message).help(format!(
            "look in its destination. If the work is there, {if_done}. If not, run it again with \
             --resume --task {task}. After either, --resume goes on"
        )))
    }

    /// Names a finished task that would do other work now than it did then, and says why. To pass over it would
    /// lose that work. With `only`, no other task is looked at.
    fn find_other_work(&self, only: Option<&str>) -> Result<Option<(&str, String)>, PackageError> {
        let variables = &self.variables_before(0)?;
        for (index, task) in self.finished_tasks(0..self.task_names.len()) {
            if only.is_none_or(|only| only == task.name)
                && let Some(cause) = self.difference(index, task, variables)
            {
                return Ok(Some((&task.name, cause)));
            }
            task.changes.restore_known(variables, &self.overridden);
        }
        Ok(None)
    }

    /// How the work of the finished task at `index` would differ now, if it would.
    fn difference(&self, index: usize, task: &TaskEntry, variables: &Variables) -> Option<String> {
        let then = task.fingerprint.as_ref()?;
        let resolved = self.package.resolve(index, variables).ok();
        let files = resolved.as_ref().map(SourceFiles::paths_of).unwrap_or_default();
        let now = self.digester(variables).fingerprint(index, &files);
        let Some(now) = now.filter(|now| now.ends == then.ends) else {
            return Some("it now has other files, tables or SQL".to_owned());
        };
        let is_other =
            |(name, digest): &(&String, &String)| then.environment.get(*name).is_some_and(|it| it != *digest);
        // The tasks that are due may not need this one's database.
        let table = || self.invocation(variables).checkpoint_table(index).ok().flatten();
        let is_empty = || table().is_some_and(|it| it.target_rows.are_fewer_than(1).unwrap_or(false));
        if let Some(name) = task.inputs.first_changed(&SavedVariables::of(variables)) {
            Some(format!("it used another value of `{name}`"))
        } else if let Some((name, _)) = now.environment.iter().find(is_other) {
            Some(format!("it used another value of the environment variable `{name}`"))
        } else if now.files.iter().any(|file| !then.files.contains(file))
            && !resolved.is_some_and(|resolved| self.is_source_shared(index, &resolved, variables))
        {
            Some("its source has changed since".to_owned())
        } else if self.must_have_rows(index, task) && is_empty() {
            Some("its table has been emptied or dropped since".to_owned())
        } else {
            None
        }
    }

    /// Whether a later task writes the source of `task`, so that a change is the run's own. Or whether one with
    /// committed batches reads it too, and so will check that the file was only mended, and is not another day's.
    fn is_source_shared(&self, index: usize, task: &ResolvedTask, variables: &Variables) -> bool {
        (index + 1..self.task_names.len()).any(|index| {
            self.package.resolve(index, variables).is_ok_and(|later| {
                is_same_file(source_file(task), destination_file(&later))
                    || self.checkpoints.get(&index) == Some(&true) && later.source == task.source
            })
        })
    }

    /// Whether the finished task at `index` left rows that no later task may have removed.
    fn must_have_rows(&self, index: usize, entry: &TaskEntry) -> bool {
        let tasks = &self.package.tasks;
        let may_remove_them = |(later, _): (usize, _)| may_reach_table(&tasks[later], &tasks[index]);
        // If no run saw its last commit end, to take it for empty could only make a finished run start again.
        entry.has_rows.unwrap_or_else(|| self.is_complete())
            && tasks[index].queries.is_empty()
            && !self.finished_tasks(index + 1..tasks.len()).any(may_remove_them)
    }
}

/// Whether `task` runs SQL of its own, or loads the same table as `other`.
fn may_reach_table(task: &Task, other: &Task) -> bool {
    let runs_sql = task.kind() != TaskKind::Pump || !task.queries.is_empty() || !task.lookups.is_empty();
    runs_sql || task.destination.end.table == other.destination.end.table
}

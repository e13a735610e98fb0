//! The record of a run: which tasks have finished, and the variables that each has set.
//!
//! A checkpoint lies in one task's database, and goes when that task ends. The record spans all the tasks, so
//! that `--resume` repeats none of them. It is removed when the run succeeds.

mod entry;
mod file;
mod overwrites;
mod resume;
mod unfinished;

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use dtspump_core::error::Error;
use dtspump_core::report::TaskReport;
use dtspump_package::{Package, PackageError, Task};
use dtspump_pump::checkpoint::identity::random_text;
use dtspump_pump::checkpoint::{Checkpoint, Checkpointer, SavedVariables, Start};
use dtspump_runtime::variables::Variables;
pub use entry::Stage;
use entry::{Entry, RunProgress, TaskEntry, VERSION};
use file::{RecordFile, RecordFolders};
use overwrites::overwritten_tasks;
pub use overwrites::{guard_unrecorded_batches, warn_other_runs};
use unfinished::describe;
pub use unfinished::{UnfinishedRun, refuse_if_due};

use crate::fingerprint::Digester;
use crate::options::{Invocation, RunOptions};

/// The record of the present run.
pub struct RunRecord<'a> {
    package: &'a Package,
    options: &'a RunOptions,
    variables: &'a Variables,
    task_names: Vec<String>,
    progress: RunProgress,
    /// `None` until there is something to record, or if no folder can be written.
    file: Option<RecordFile>,
    /// The entries that are not yet in the file.
    unwritten: Vec<Entry>,
    /// Whether the command goes on with an unfinished run.
    is_continued: bool,
    /// Whether the run goes on from a checkpoint alone. Until it commits, that may prove to be another run's.
    is_adopted: bool,
    /// The unfinished runs whose records go when this run makes its first change.
    replaced: Vec<UnfinishedRun>,
    /// The variables to which `--set` now gives other values than it gave the unfinished run.
    overridden: Vec<&'a str>,
    /// By index, the tasks that have a checkpoint, and whether that has a committed batch.
    checkpoints: HashMap<usize, bool>,
    /// The index of the first task that the command has neither started nor passed over.
    next_index: usize,
    /// The variables as the running task found them.
    variables_at_start: SavedVariables,
    /// The entry of the running task, once that has begun.
    running: Option<TaskEntry>,
}

impl<'a> RunRecord<'a> {
    /// Starts a record, or takes over that of the run which the command goes on with. `None` if it needs neither.
    pub fn open(invocation: Invocation<'a>) -> Result<Option<Self>, Error> {
        let Invocation { package, options, variables } = invocation;
        let commits_batches = |task: &Task| task.batch_size > 0 && task.destination.end.connection.is_some();
        if package.tasks.len() == 1 && !commits_batches(&package.tasks[0]) {
            return Ok(None);
        }
        let mut record = Self::new(invocation);
        let mut runs = UnfinishedRun::all(invocation)?;
        let chosen = match record.only_task() {
            _ if record.is_resume() => UnfinishedRun::choose(&mut runs)?,
            Some(task) => {
                if !runs.iter().any(|run| run.has_same_values && run.has_due(task)) {
                    let way_out = "to run it as a part of that run, give the same --set values and environment, \
                                   or use --resume with --task";
                    refuse_if_due(&runs, task, way_out)?;
                }
                runs.retain(|run| run.has_same_values);
                UnfinishedRun::choose(&mut runs)?
            }
            None => None,
        };
        if let Some(run) = chosen {
            if !runs.is_empty() {
                let others = describe(&runs);
                options.listener.notice(&format!("runs with other values are left unfinished: {others}"));
            }
            let Some(complete) = record.continue_run(run)? else { return Ok(Some(record)) };
            record = Self { replaced: vec![complete], ..Self::new(invocation) };
        } else {
            // A run that began no task has done nothing that could be repeated.
            runs.retain(|run| run.has_same_values || run.progress.tasks.is_empty());
            record.replaced = runs;
        }
        record.add_run(SavedVariables::assigned(variables));
        Ok(record.only_task().is_none().then_some(record))
    }

    fn new(Invocation { package, options, variables }: Invocation<'a>) -> Self {
        Self {
            package,
            options,
            variables,
            task_names: package.task_names(),
            progress: RunProgress::default(),
            file: None,
            unwritten: Vec::new(),
            is_continued: false,
            is_adopted: false,
            replaced: Vec::new(),
            overridden: Vec::new(),
            checkpoints: HashMap::new(),
            next_index: 0,
            variables_at_start: SavedVariables::default(),
            running: None,
        }
    }

    /// Refuses to replace a run that has committed batches, unless their checkpoint is seen to have gone or to be for
    /// another source. `--restart` discards it. A task that is not among the `checked` sees to its own.
    pub fn clear_replaced_checkpoints(&self, checked: &[usize]) -> Result<(), Error> {
        for RunProgress { salt, tasks, .. } in self.replaced.iter().map(|run| &run.progress) {
            for task in tasks.values().filter(|it| it.has_batches && it.stage != Stage::Finished) {
                let index = self.task_names.iter().position(|name| *name == task.name);
                let to_check = index.into_iter().filter(|it| checked.contains(it));
                self.invocation(self.variables).clear_checkpoints(to_check)?;
                // No record keeps a variable that names a database, since it may be a secret.
                let digester = Digester { salt, ..self.digester(self.variables) };
                let place = index.and_then(|index| digester.fingerprint(index, &[])?.destination);
                let is_elsewhere = task.fingerprint.as_ref().is_some_and(|it| it.destination != place);
                if is_elsewhere && self.options.start != Start::Restart {
                    let message = format!("task {} was left unfinished with rows committed", task.name);
                    let help = "--resume goes on, with that run's package and a --set for each variable in its \
                                connection; --restart runs every task again, and takes no row back";
                    return Err(PackageError::new(message).help(help).into());
                }
            }
        }
        Ok(())
    }

    fn is_resume(&self) -> bool {
        self.options.start == Start::Resume
    }

    fn has_several_tasks(&self) -> bool {
        self.task_names.len() > 1
    }

    /// The task that `--task` has picked from several.
    fn only_task(&self) -> Option<&'a str> {
        self.options.task.as_deref().filter(|_| self.has_several_tasks())
    }

    /// Whether `--resume` goes on with an unfinished run.
    pub fn is_resumed(&self) -> bool {
        self.is_continued && self.is_resume()
    }

    /// Whether `--resume` would now pass over any work.
    pub fn is_resumable(&self) -> bool {
        self.file.is_some() && self.progress.has_work_done()
    }

    pub fn has_finished(&self, task: &str) -> bool {
        self.progress.finished(task).is_some()
    }

    /// The index and the entry of each finished task among those at `indexes`.
    pub fn finished_tasks(&self, indexes: Range<usize>) -> impl Iterator<Item = (usize, &TaskEntry)> {
        indexes.filter_map(|index| Some((index, self.progress.finished(&self.task_names[index])?)))
    }

    /// The key of the checkpoint that `task` had when the run stopped in it.
    pub fn checkpoint_of(&self, task: &str) -> Option<String> {
        self.progress.tasks.get(task)?.checkpoint.clone()
    }

    /// What `--set` has given the run, in this command or an earlier one.
    pub fn settings(&self) -> Vec<(String, String)> {
        let mut all = self.progress.values.settings.clone();
        all.extend(self.options.variables.iter().cloned());
        Vec::from_iter(all)
    }

    /// Notes that the tasks before `index` have finished and have left the present variables. Only the `checkpoint`
    /// of the task at `index` says so.
    pub fn pass_over(&mut self, index: usize, checkpoint: &Checkpoint) {
        self.is_adopted = true;
        self.progress.values.settings.clone_from(&checkpoint.settings);
        self.add_run(SavedVariables::assigned(self.variables));
        for index in 0..index {
            let name = self.task_names[index].clone();
            self.add(Entry::Task(TaskEntry { name, stage: Stage::Finished, ..TaskEntry::default() }));
        }
    }

    /// Gives the variables what the tasks before `index` have set, for the task at `index` to start with.
    pub fn start_task(&mut self, index: usize) -> Result<(), PackageError> {
        let saved = self.variables_set_by(self.next_index..index);
        match self.checkpoints.contains_key(&index) {
            _ if !self.is_resumed() => saved.restore_known(self.variables, &self.overridden),
            // The task's checkpoint has the objects too, as its transforms saved them.
            true => saved.restore_but_objects(self.variables, &self.overridden)?,
            false => saved.restore(self.variables, &self.overridden)?,
        }
        (self.next_index, self.variables_at_start) = (index + 1, SavedVariables::assigned(self.variables));
        Ok(())
    }

    /// What the finished tasks at `indexes` have set. From the first task on, that includes what commands have set.
    fn variables_set_by(&self, indexes: Range<usize>) -> SavedVariables {
        let mut saved = SavedVariables::default();
        if indexes.start == 0 && self.is_continued {
            saved.update(&self.progress.variables);
        }
        self.finished_tasks(indexes).for_each(|(_, task)| saved.update(&task.changes));
        saved
    }

    /// Call it before the task at `index` makes its first change.
    pub fn begin(
        &mut self,
        index: usize,
        source_files: &[PathBuf],
        checkpointer: Option<&Checkpointer<'_>>,
    ) -> Result<(), Error> {
        for old in self.replaced.drain(..).filter(|old| !old.file.is_in_use()) {
            old.file.remove()?;
        }
        self.running = Some(TaskEntry {
            name: self.task_names[index].clone(),
            fingerprint: self.digester(self.variables).fingerprint(index, source_files),
            checkpoint: checkpointer.map(Checkpointer::key),
            has_batches: checkpointer.is_some_and(Checkpointer::is_resumed),
            ..TaskEntry::default()
        });
        // A package of one task needs a record only for the moment of its last commit.
        if self.has_several_tasks() {
            (!self.is_adopted).then(|| self.make_file()).transpose()?;
            warn_other_runs(self.invocation(self.variables), index, self.file.as_ref().map(|it| &*it.path))?;
        }
        for entry in overwritten_tasks(&self.digester(self.variables), index, &self.progress, true) {
            self.add(entry);
        }
        self.update_task(|_| ())
    }

    /// Call it once the running task has committed a batch.
    pub fn note_batch(&mut self) -> Result<(), Error> {
        self.has_several_tasks().then(|| self.make_file()).transpose()?;
        self.update_task(|task| task.has_batches = true)?;
        self.file.as_mut().map_or(Ok(()), RecordFile::sync)
    }

    /// Call it before each commit that may be the running task's last, unless the task can simply run again.
    pub fn before_commit(&mut self, stage: Stage) -> Result<(), Error> {
        let changes = self.changed_variables();
        if self.running.as_ref().is_some_and(|task| task.stage == stage && task.changes == changes) {
            return Ok(());
        }
        if stage == Stage::Committing {
            self.make_file()?;
        }
        self.update_task(|task| (task.stage, task.changes) = (stage, changes))?;
        self.file.as_mut().map_or(Ok(()), RecordFile::sync)
    }

    /// Notes what has become of the task at `index`, whose last commit may be in doubt.
    pub fn end_task(&mut self, index: usize, report: &TaskReport, is_in_doubt: bool) -> Result<(), Error> {
        if report.is_committed {
            let changes = self.changed_variables();
            let used = [self.variables.take_read(), self.package.tasks[index].used_variables()?].concat();
            let used = Vec::from_iter(used.iter().map(String::as_str).filter(|name| !changes.has(name)));
            let inputs = SavedVariables::of(self.variables).only(&used);
            let rejects = report.rejects.as_ref().and_then(|path| path.canonicalize().ok());
            self.update_task(|task| {
                (task.stage, task.changes, task.inputs) = (Stage::Finished, changes, inputs);
                task.rows_failed = report.all_rows_failed();
                task.has_rows = Some(report.counts.destination_rows > 0);
                task.rejects = rejects.map(|path| path.display().to_string());
            })?;
        } else if !is_in_doubt && report.statements().is_none_or(|committed| committed.runs == 0) {
            self.update_task(|task| task.stage = Stage::Begun)?;
        }
        self.running = None;
        // The task may have undone one that this command has passed over.
        if report.is_committed && self.is_resumed() && self.only_task().is_none() {
            self.refuse_if_overwritten("its record")?;
        }
        Ok(())
    }

    /// Removes the record if the run's work is done, and otherwise leaves it for `--resume`.
    pub fn end(&mut self, has_succeeded: bool) -> Result<(), Error> {
        // After `--task`, a `--resume` may follow, and with no record it would start at the first task.
        let is_done = has_succeeded && self.only_task().is_none();
        if is_done {
            let saved = self.variables_set_by(self.next_index..self.task_names.len());
            saved.restore_known(self.variables, &self.overridden);
        }
        if is_done || !self.has_several_tasks() && !self.progress.has_work_done() {
            self.file.take().map_or(Ok(()), RecordFile::remove)
        } else if self.file.is_none() && self.is_adopted
            || self.replaced.iter().any(|old| old.has_same_values)
        {
            // This run changed nothing, so the checkpoint or the run that it was to replace still stands.
            Ok(())
        } else {
            self.make_file().and_then(|()| self.write())
        }
    }

    fn invocation<'b>(&'b self, variables: &'b Variables) -> Invocation<'b> {
        Invocation { package: self.package, options: self.options, variables }
    }

    fn digester<'b>(&'b self, variables: &'b Variables) -> Digester<'b> {
        Digester { package: self.package, variables, salt: &self.progress.salt }
    }

    fn changed_variables(&self) -> SavedVariables {
        SavedVariables::assigned(self.variables).changes_since(&self.variables_at_start)
    }

    fn add_run(&mut self, variables: SavedVariables) {
        if self.progress.salt.is_empty() {
            self.progress.salt = random_text();
        }
        let values = self.digester(self.variables).run_values(&self.settings());
        self.add(Entry::Run { version: VERSION, salt: self.progress.salt.clone(), values, variables });
    }

    /// Changes the entry of the running task, if that has begun, and writes it.
    fn update_task(&mut self, change: impl FnOnce(&mut TaskEntry)) -> Result<(), Error> {
        let Some(task) = &mut self.running else { return Ok(()) };
        change(task);
        let entry = Entry::Task(task.clone());
        self.add(entry);
        self.write()
    }

    fn add(&mut self, entry: Entry) {
        self.unwritten.push(entry.clone());
        self.progress.add(entry);
    }

    fn write(&mut self) -> Result<(), Error> {
        self.file.as_mut().map_or(Ok(()), |file| file.append(self.unwritten.drain(..)))
    }

    fn make_file(&mut self) -> Result<(), Error> {
        if self.file.is_some() {
            return Ok(());
        }
        match RecordFolders::of(self.package).create() {
            Ok(file) => self.file = Some(file),
            Err(cause) if self.is_resume() && self.has_several_tasks() => {
                let message = format!(
                    "--resume needs a record of the tasks that have finished, and none can be kept: {cause}"
                );
                let help = "let the run write in the package's folder, or set XDG_STATE_HOME to a folder that it \
                            may write in";
                return Err(PackageError::new(message).help(help).into());
            }
            // The same error then keeps a later `--resume` from repeating anything.
            Err(_) => {}
        }
        Ok(())
    }
}

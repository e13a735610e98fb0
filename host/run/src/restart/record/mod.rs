//! The record of a run: which tasks have finished, and the variables that they left.
//!
//! A checkpoint lies in one task's database, and goes when that task ends. The record spans all the tasks, so
//! that `--resume` repeats none of them. It is removed when the run succeeds.

mod earlier;
mod event;
mod file;
mod resume;

use std::collections::HashMap;
use std::io;
use std::path::Path;

use dtspump_core::error::Error;
use dtspump_core::report::TaskReport;
use dtspump_package::{Package, PackageError};
use dtspump_pump::checkpoint::identity::{environment_of, hidden_settings, task_identity};
use dtspump_pump::checkpoint::{SavedVariables, Start};
use dtspump_runtime::variables::Variables;
use earlier::Earlier;
pub use event::Evidence;
use event::{Begun, Event, Finished, Given, History, Outcome, VERSION};
use file::{RecordFile, RecordPlaces};

use crate::options::RunOptions;

pub struct RunRecord {
    places: RecordPlaces,
    /// `None` until there is something to record, or if no folder can be written.
    file: Option<RecordFile>,
    /// The events that wait for the file to be made.
    unwritten: Vec<Event>,
    history: History,
    role: Role,
    /// The records of earlier runs with the same settings, which this run replaces with its first change.
    replaced: Vec<RecordFile>,
    /// The records of runs with other settings, which this run follows from its first change on.
    others: Vec<Earlier>,
    /// Whether the run must fail if it can keep no record.
    is_required: bool,
    /// Whether `--task` has picked one of several tasks.
    is_one_of_several: bool,
    package: Package,
    task_names: Vec<String>,
    variables: Variables,
    /// The variables as the last event has them.
    last_saved: SavedVariables,
}

/// What a run is to its record.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It started the record.
    First,
    /// It goes on where the record ends.
    Resumed,
    /// It runs one task with variables of its own, and notes that in a stopped run's record.
    OneTask,
}

impl RunRecord {
    /// `None` if the run needs none. For a resumed run, this also restores `variables`.
    pub fn open(
        package: &Package,
        options: &RunOptions,
        variables: &Variables,
    ) -> Result<Option<Self>, Error> {
        let commits_batches =
            |task: &dtspump_package::Task| task.batch_size > 0 && task.destination.end.connection.is_some();
        let has_parts = package.tasks.len() > 1 || package.tasks.iter().any(|task| commits_batches(task));
        if !has_parts || matches!(options.start, Start::Retry(_)) {
            return Ok(None);
        }
        let is_resume = options.start == Start::Resume;
        let places = RecordPlaces::of(package);
        let saved = SavedVariables::assigned(variables);
        let settings = saved.settings_among(&options.variables, &variables.secrets());
        let given = Given { settings, hidden: hidden_settings(package, variables) };
        let mut earlier = Earlier::all(&places, is_resume)?;
        let stopped = if is_resume { Earlier::choose(&mut earlier, &given)? } else { None };
        let (mut same, others): (Vec<_>, Vec<_>) = earlier.into_iter().partition(|it| it.is_same(&given));
        let mut record = Self {
            places,
            file: None,
            unwritten: Vec::new(),
            history: History::default(),
            role: Role::First,
            replaced: Vec::new(),
            others,
            is_required: is_resume && package.tasks.len() > 1,
            is_one_of_several: options.task.is_some() && package.tasks.len() > 1,
            package: package.clone(),
            task_names: package.task_names(),
            variables: variables.clone(),
            last_saved: saved.clone(),
        };

        if let Some(stopped) = stopped {
            let has_same_values = stopped.is_same(&given);
            record.take_over(stopped.file, Role::Resumed)?;
            if record.resume(package, options, &given, has_same_values)? {
                return Ok(Some(record));
            }
            record.replaced.extend(record.file.take());
            (record.history, record.role) = (History::default(), Role::First);
        } else if is_resume && !record.others.is_empty() {
            let all = Vec::from_iter(record.others.iter().map(Earlier::describe)).join(", ");
            options.listener.notice(&format!("runs with other values are left unfinished: {all}"));
        }
        same.retain(|earlier| !earlier.file.is_live());
        if record.is_one_of_several {
            let Ok([stopped]) = <[_; 1]>::try_from(same) else { return Ok(None) };
            record.take_over(stopped.file, Role::OneTask)?;
            return Ok(Some(record));
        }
        record.replaced.extend(same.into_iter().map(|earlier| earlier.file));
        record.note(Event::Started { version: VERSION, given, variables: saved })?;
        Ok(Some(record))
    }

    fn take_over(&mut self, file: RecordFile, role: Role) -> Result<(), Error> {
        let shown = file.path.display().to_string();
        let (file, events) = file.take_over().map_err(Error::file("go on with the run in", shown))?;
        (self.file, self.history, self.role) = (Some(file), History::of(events), role);
        Ok(())
    }

    /// Whether the run goes on from a stopped run's record.
    pub fn is_resumed(&self) -> bool {
        self.role == Role::Resumed
    }

    pub fn has_finished(&self, task: &str) -> bool {
        self.history.has_finished(task)
    }

    /// The rows that failed in the tasks that a stopped run finished, each in its last turn.
    pub fn rows_failed_before(&self) -> u64 {
        let turns = self.finished_before().map(|it| (&it.begun.task, it.outcome.rows_failed));
        turns.collect::<HashMap<_, _>>().into_values().sum()
    }

    /// The rejects of those tasks.
    pub fn rejects_before(&self) -> impl Iterator<Item = &Path> {
        self.finished_before().filter_map(|it| it.outcome.rejects.as_deref().map(Path::new))
    }

    fn finished_before(&self) -> impl Iterator<Item = &Finished> {
        self.history.finished.iter().filter(|_| self.is_resumed())
    }

    /// The id of the checkpoint that `task` had when the run stopped in it.
    pub fn checkpoint_of(&self, task: &str) -> Option<&str> {
        self.history.open.as_ref().filter(|open| open.task == task)?.checkpoint.as_deref()
    }

    /// Whether `--resume` would now pass over any work.
    pub fn is_resumable(&self) -> bool {
        self.file.is_some() && self.history.has_progress()
    }

    /// Notes a task that a stopped run finished, though only a later task's checkpoint says so.
    pub fn pass_over(&mut self, task: &str) -> Result<(), Error> {
        self.note(Event::Begun(Begun { task: task.to_owned(), ..Begun::default() }))?;
        self.note(Event::finished_unseen())
    }

    /// Call it before the task at `index` makes its first change.
    pub fn begin(&mut self, index: usize, checkpoint: Option<&str>) -> Result<(), Error> {
        for old in self.replaced.drain(..) {
            let shown = old.path.display().to_string();
            old.remove().map_err(Error::file("remove the record of an earlier run,", shown))?;
        }
        for other in self.others.drain(..) {
            // It may have been resumed or deleted since.
            let _ = other.follow();
        }
        let identity = task_identity(&self.package, index, &self.variables);
        let is_alone = self.role == Role::OneTask;
        let task = self.task_names[index].clone();
        let (files, checkpoint) =
            (resume::file_stamps(&self.package, index, &self.variables), checkpoint.map(str::to_owned));
        let environment = environment_of(&self.package.tasks[index], &self.variables);
        self.note(Event::Begun(Begun { task, identity, is_alone, files, environment, checkpoint }))?;
        // One task needs a record only for the moment of its last commit.
        if self.task_names.len() > 1 { self.make_file() } else { Ok(()) }
    }

    /// Call it before each commit that may be the task's last.
    pub fn before_commit(&mut self, evidence: Evidence) -> Result<(), Error> {
        if self.history.in_doubt.is_some() && self.changed_variables().is_empty() {
            return Ok(());
        }
        self.note(Event::Committing { evidence, variables: self.changed_variables() })?;
        if evidence == Evidence::Checkpoint {
            self.make_file()?;
        }
        match &mut self.file {
            Some(file) if evidence != Evidence::Repeatable => file.sync().map_err(write_error(file)),
            _ => Ok(()),
        }
    }

    /// The last commit of the task at `index` has succeeded.
    pub fn finish_task(&mut self, index: usize, report: &TaskReport) -> Result<(), Error> {
        let variables = self.changed_variables();
        self.last_saved.update(&variables);
        let used = [self.variables.take_read(), self.package.tasks[index].used_variables()?].concat();
        let used = Vec::from_iter(used.iter().map(String::as_str).filter(|name| !variables.has(name)));
        let rejects = report.rejects.as_ref().and_then(|path| path.canonicalize().ok());
        let outcome = Outcome {
            inputs: SavedVariables::of(&self.variables).only(&used),
            rows_failed: report.all_rows_failed(),
            has_rows: Some(report.counts.destination_rows > 0),
            rejects: rejects.map(|path| path.display().to_string()),
        };
        self.note(Event::Finished { variables, outcome })
    }

    /// The task has failed, and its last commit is known not to have happened.
    pub fn undo_task(&mut self) -> Result<(), Error> {
        if self.history.in_doubt.is_some() { self.note(Event::Undone) } else { Ok(()) }
    }

    /// Removes the record if the package's work is done, and otherwise leaves it for `--resume`.
    pub fn end(mut self, has_succeeded: bool) -> Result<(), Error> {
        let is_done = match &self.task_names[..] {
            [_] if !has_succeeded => !self.history.has_progress(),
            // A `--resume` may follow, and with no record it would start at the first task.
            _ if self.is_one_of_several => false,
            names => has_succeeded && names.iter().all(|name| self.has_finished(name)),
        };
        if !is_done {
            // With no record of its own, `--resume` would take another run's for it.
            return if self.others.is_empty() || !self.replaced.is_empty() {
                Ok(())
            } else {
                self.make_file()
            };
        }
        let Some(file) = self.file.take() else { return Ok(()) };
        let shown = file.path.display().to_string();
        file.remove().map_err(Error::file("remove the record of the run,", shown))
    }

    fn changed_variables(&self) -> SavedVariables {
        SavedVariables::assigned(&self.variables).changes_since(&self.last_saved)
    }

    fn note(&mut self, event: Event) -> Result<(), Error> {
        match &mut self.file {
            Some(file) => file.append(&event).map_err(write_error(file))?,
            None => self.unwritten.push(event.clone()),
        }
        self.history.add(event);
        Ok(())
    }

    fn make_file(&mut self) -> Result<(), Error> {
        if self.file.is_some() {
            return Ok(());
        }
        let mut file = match self.places.create() {
            Ok(file) => file,
            Err(cause) if self.is_required => {
                return Err(PackageError::new(format!(
                    "--resume needs a record of the tasks that have finished, and none can be kept: {cause}"
                ))
                .help("let the run write in the package's folder, or set XDG_STATE_HOME to a folder that it may write in")
                .into());
            }
            // The same error then keeps a later `--resume` from repeating anything.
            Err(_) => return Ok(()),
        };
        let written = self.unwritten.drain(..).try_for_each(|event| file.append(&event));
        written.map_err(write_error(self.file.insert(file)))
    }
}

fn write_error(file: &RecordFile) -> impl FnOnce(io::Error) -> Error + use<> {
    Error::file("write the record of the run to", file.path.display().to_string())
}

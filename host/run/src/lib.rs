//! Runs or checks a package: its tasks in order, until one fails.

mod checkpoints;
mod fingerprint;
mod infer;
mod inner;
pub mod options;
mod preview;
mod record;
mod retry;
mod sql_task;
mod task;

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::Instant;

use dtspump_connectors::CONNECTORS;
use dtspump_core::connector::{destination_file, source_file};
use dtspump_core::crash::{self, CommitGuard, CrashNote};
use dtspump_core::database::IfMissing;
use dtspump_core::error::{Error, catching};
use dtspump_core::files::is_same_file;
use dtspump_core::mutex::lock;
use dtspump_core::report::{InnerTally, Report, Status, TaskReport, end_task};
use dtspump_package::{Location, Package, SqlSpec, TaskSpec};
use dtspump_plugin_host::load::Loader;
use dtspump_plugin_host::load_plugins;
use dtspump_plugin_host::lookup::TaskConnections;
use dtspump_plugin_host::objects::object_factory;
use dtspump_pump::checkpoint::{ResumePoint, Start};
use dtspump_runtime::objects;
use dtspump_runtime::variables::Variables;
use sql_task::SqlTask;
use task::run_pump_task;

use crate::inner::Nesting;
use crate::options::{Invocation, Purpose, RunOptions};
use crate::record::{RunRecord, Stage, guard_unrecorded_batches, warn_other_runs};
use crate::retry::Retry;

/// Runs, checks or previews a package. It never panics.
pub fn execute(package: &Package, options: &RunOptions, purpose: Purpose) -> Report {
    let attempt = || {
        package.validate()?;
        let variables = options.start_variables(package)?;
        let Start::Retry(file) = &options.start else {
            return run_tasks(package, options, purpose, variables, &Nesting::default(), None);
        };
        let retry = Retry::new(Invocation { package, options, variables: &variables }, file)?;
        let _lock = (purpose == Purpose::Run).then(|| retry.lock_rejects()).transpose()?;
        let options = &RunOptions { task: None, infer_types: retry.infers_types, ..options.clone() };
        run_tasks(&retry.package, options, purpose, variables, &Nesting::default(), Some(&retry))
    };
    catching(attempt).unwrap_or_else(|error| not_started(package, error))
}

fn not_started(package: &Package, error: Error) -> Report {
    Report::failed(if let Error::Package(error) = error { package.locate(error).into() } else { error })
}

/// Runs the tasks that `options` choose, in order, until one fails.
fn run_tasks(
    package: &Package,
    options: &RunOptions,
    purpose: Purpose,
    variables: Variables,
    nesting: &Nesting,
    retry: Option<&Retry>,
) -> Result<Report, Error> {
    let names = package.task_names();
    let mut tasks = package.select_tasks(options.task.as_deref())?;

    // A plugin that does not load is found before the first task writes anything. One whose name is
    // made of variables must wait, since an earlier task may set them.
    let loader = Loader {
        linked: options.classes.clone(),
        ..Loader::new(options.compile_plugins, options.search_plugins)
    };
    for index in &tasks[1..] {
        let mut task = package.tasks[*index].value.clone();
        task.transforms.retain(|transform| !transform.plugin.contains("${"));
        load_plugins(&task, &loader, &package.folder)?;
    }
    let is_recorded = purpose == Purpose::Run && nesting.depth == 0 && retry.is_none();
    let invocation = Invocation { package, options, variables: &variables };
    let record = if is_recorded { RunRecord::open(invocation)? } else { None };
    // A run's values are those of its record, whichever command gave them.
    let settings = record.as_ref().map_or_else(|| options.variables.clone(), RunRecord::settings);
    let options = &RunOptions { variables: settings, ..options.clone() };
    let inner_tally = InnerTally::default();
    let preview = purpose != Purpose::Run;
    let connections = TaskConnections::new(CONNECTORS, preview, &options.cancel);
    let outer = inner::outer_run(package, options, nesting, inner_tally.clone());
    let environment = objects::Context {
        factory: Some(object_factory(outer, variables.clone(), connections.clone(), preview)),
        variables: variables.clone(),
        objects: options.objects.clone(),
        base_folder: package.folder.clone(),
        preview,
        cancelled: options.cancel.clone(),
        ..objects::Context::default()
    };
    let mut run = Run {
        package,
        options,
        purpose,
        loader,
        environment,
        connections,
        unwritten_files: Vec::new(),
        unchanged_databases: Vec::new(),
        started_tasks: 0,
        nesting,
        inner_tally,
        record: record.map(Mutex::new),
        adopted: None,
        retry,
    };

    let mut report = Report::default();
    if purpose == Purpose::Run {
        report.status = run.settle_start(&mut tasks)?;
        guard_unrecorded_batches(run.invocation(), &tasks, run.is_apart())?;
    }
    for index in tasks {
        let name = names[index].clone();
        let started = Instant::now();
        options.listener.task_started(&name);
        let kind = package.tasks[index].kind();
        crash::note(|| CrashNote::TaskStarted(name.clone(), kind));
        let task = report.tasks.push_mut(TaskReport::default());
        (task.name, task.kind) = (name, kind);
        let outcome = run.run_and_record(index, task);
        // The task is over, so an observer that stops the run now stops only the next one.
        let _ = options.listener.catch_up();
        let error = outcome.err().map(|error| match error {
            Error::Package(_) | Error::Stream { .. } if options.cancel.load(Ordering::Relaxed) => {
                Error::Cancelled
            }
            Error::Package(error) => package.locate(error).into(),
            other => other,
        });
        end_task(task, error);
        task.seconds = started.elapsed().as_secs_f64();
        report.status = report.status.max(task.status);
        if !report.status.is_success() {
            if nesting.depth > 0 {
                crash::note(|| CrashNote::InnerTaskFailed);
            }
            break;
        }
        crash::note(|| CrashNote::success(task));
    }
    if let Err(error) = run.with_record(|record| record.end(report.status.is_success())) {
        options.listener.notice(&error.to_string());
    }
    report.variables = run.environment.variables.to_json();
    run.environment.variables.release_objects();
    Ok(report)
}

/// One run of a package's tasks.
struct Run<'a> {
    package: &'a Package,
    options: &'a RunOptions,
    purpose: Purpose,
    loader: Loader,
    environment: objects::Context,
    connections: TaskConnections,
    /// In a check or a preview, the files that the tasks so far would have written.
    unwritten_files: Vec<PathBuf>,
    /// In a check or a preview, the databases that the tasks so far would have changed.
    unchanged_databases: Vec<Location>,
    /// The number of tasks that have started.
    started_tasks: usize,
    nesting: &'a Nesting,
    inner_tally: InnerTally,
    /// The run's record. `None` unless the run could be resumed.
    record: Option<Mutex<RunRecord<'a>>>,
    /// The checkpoint from which the next task goes on, if `--resume` has found no record.
    adopted: Option<ResumePoint>,
    /// What `--retry` has set up, if the one task reads its rejects.
    retry: Option<&'a Retry>,
}

impl<'a> Run<'a> {
    fn invocation(&self) -> Invocation<'_> {
        Invocation { package: self.package, options: self.options, variables: &self.environment.variables }
    }

    /// Whether `--task` runs its task apart from any run, and so with no record.
    fn is_apart(&self) -> bool {
        self.record.is_none() && self.options.task.is_some() && self.purpose == Purpose::Run
    }

    /// Call it before the task at `index` makes its first change.
    fn warn_if_apart(&self, index: usize) -> Result<(), Error> {
        if self.is_apart() { warn_other_runs(self.invocation(), index, None) } else { Ok(()) }
    }

    /// Does `work` on the run's record, if the run has one.
    fn with_record(&self, work: impl FnOnce(&mut RunRecord<'a>) -> Result<(), Error>) -> Result<(), Error> {
        self.record.as_ref().map_or(Ok(()), |record| work(&mut lock(record)))
    }

    /// Deals with what earlier runs have left. It drops the tasks that `--resume` passes over, and gives their status.
    fn settle_start(&mut self, tasks: &mut Vec<usize>) -> Result<Status, Error> {
        let (RunOptions { listener, start, .. }, all) = (self.options, &self.package.tasks);
        if *start != Start::Resume {
            // The first task sees to its own checkpoint as it begins, unless a record is about to forget that one.
            let leaves_first = *start != Start::Restart || all.len() == 1;
            let checked = &tasks[leaves_first.into()..];
            self.with_record(|record| record.clear_replaced_checkpoints(checked))?;
            self.invocation()
                .clear_checkpoints(checked.iter().copied().filter(|&it| all[it].batch_size > 0))?;
            return Ok(Status::Ok);
        }
        let Some(record) = self.record.as_ref().map(lock).filter(|record| record.is_resumed()) else {
            // The stopped run may have been on another machine, where its record is.
            let Some((first, point)) = self.invocation().first_stopped(tasks)? else {
                listener.notice("there is no checkpoint, so the run starts at the beginning");
                return Ok(Status::Ok);
            };
            tasks.retain(|index| *index >= first);
            self.record.iter().for_each(|record| lock(record).pass_over(first, &point.checkpoint));
            self.adopted = Some(point);
            return Ok(Status::Ok);
        };
        let mut failed = 0;
        for (index, task) in record.finished_tasks(0..all.len()) {
            for _ in tasks.extract_if(.., |due| *due == index) {
                listener.notice(&format!("task {} has finished already, and is not run again", task.name));
            }
            task.rejects.iter().for_each(|path| self.nesting.note_rejects(path.as_ref()));
            failed += task.rows_failed;
        }
        if failed == 0 {
            return Ok(Status::Ok);
        }
        listener.notice(&format!("rows that failed in the tasks that have finished: {failed}"));
        Ok(Status::OkWithErrors)
    }

    fn task(&mut self, index: usize, report: &mut TaskReport) -> Result<(), Error> {
        self.started_tasks += 1;
        if self.is_resumable() {
            crash::note(|| CrashNote::Checkpointed);
        }
        self.with_record(|record| Ok(record.start_task(index)?))?;
        match TaskSpec::of(&self.package.tasks[index])? {
            TaskSpec::Pump(_) => self.pump_task(index, report),
            TaskSpec::Sql(spec) => self.sql_task(index, spec, report),
        }
    }

    fn pump_task(&mut self, index: usize, report: &mut TaskReport) -> Result<(), Error> {
        let mut resume_point = self.adopted.take();
        if self.options.start == Start::Resume && resume_point.is_none() {
            let key = self.record.as_ref().and_then(|record| lock(record).checkpoint_of(&report.name));
            resume_point = self.invocation().resume_point(index, key.as_deref())?;
        }
        let mut task = match &resume_point {
            Some(point) => self.invocation().resolve_resumed(index, &point.checkpoint)?,
            None => self.package.resolve(index, &self.environment.variables)?,
        };
        // A retry's package has the whole path of the rejects, and messages show the one that the user typed.
        if let (Some(retry), Location::File(path, _)) = (self.retry, &mut task.source.value) {
            path.clone_from(&retry.file);
        }
        let transforms = load_plugins(&task.spec, &self.loader, &self.package.folder)?;
        let outcome = run_pump_task(self, index, &task, &transforms, resume_point, report);
        if !self.environment.preview {
            return outcome;
        }

        let is_unwritten = || self.unwritten_files.iter().any(|file| is_same_file(file, source_file(&task)));
        let is_unchanged = |place: &Location| self.unchanged_databases.contains(place);
        let waits = if report.source.is_empty() {
            is_unwritten() || is_unchanged(&task.source)
        } else {
            report.destination.is_empty() && !task.spec.queries.is_empty() && is_unchanged(&task.destination)
        };
        self.unwritten_files.push(destination_file(&task).to_owned());
        self.unchanged_databases.push(task.destination.value);
        self.defer_check(outcome, waits)
    }

    fn is_resumable(&self) -> bool {
        self.record.as_ref().is_some_and(|record| lock(record).is_resumable())
    }

    /// Runs a task, notes in the run's record what became of it, and completes its report.
    fn run_and_record(&mut self, index: usize, report: &mut TaskReport) -> Result<(), Error> {
        let outcome = self.options.listener.catch_up().and_then(|()| catching(|| self.task(index, report)));
        let is_in_doubt = matches!(outcome, Err(Error::CommitInDoubt { .. }));
        report.inner = lock(&self.inner_tally).take();
        report.rejects.iter().for_each(|path| self.nesting.note_rejects(path));
        let outcome = outcome.and(self.with_record(|record| record.end_task(index, report, is_in_doubt)));
        report.resumable |= outcome.is_err() && self.is_resumable();
        outcome
    }

    /// Lets a check go on if the task `waits` for something that an earlier task would have made.
    fn defer_check(&self, outcome: Result<(), Error>, waits: bool) -> Result<(), Error> {
        match outcome {
            Err(Error::Package(error)) if waits => {
                let cause = error.message;
                let notice = format!("its columns go unchecked until an earlier task has run: {cause}");
                self.options.listener.notice(&notice);
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn sql_task(&mut self, index: usize, spec: SqlSpec<'_>, report: &mut TaskReport) -> Result<(), Error> {
        let variables = &self.environment.variables;
        let place = self.package.connection_location(spec.connection, variables)?;
        let mut session = CONNECTORS.connect(&place, IfMissing::Create, &self.options.cancel)?;
        (report.source, report.destination) = ("SQL".to_owned(), session.name().to_owned());
        let checked = SqlTask::new(spec, &mut *session, variables);
        if self.purpose == Purpose::Run {
            let (checked, commit) = (checked?, CommitGuard::begin(false));
            let committed = report.queries.entry("sql".to_owned()).or_default();
            self.warn_if_apart(index)?;
            self.with_record(|record| record.begin(index, &[], None))?;
            let before_commit = &mut || self.with_record(|record| record.before_commit(Stage::InDoubt));
            let outcome =
                checked.run(&mut *session, committed, before_commit).inspect_err(|_| session.roll_back());
            report.is_committed = outcome.is_ok();
            report.counts.destination_rows = committed.runs;
            commit.end(report.counts);
            return outcome;
        }
        // Later tasks may take these as parameters.
        let names = spec.into.iter().flat_map(|names| names.iter());
        for name in names.filter(|name| variables.get(name).is_none()) {
            variables.set(name, Default::default()).map_err(|error| name.error(error.to_string()))?;
        }
        let waits = self.unchanged_databases.contains(&place);
        self.unchanged_databases.push(place.value);
        self.defer_check(checked.map(drop), waits)
    }
}

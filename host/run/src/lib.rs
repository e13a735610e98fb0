//! Runs or checks a package: its tasks in order, until one fails.

mod infer;
mod inner;
mod nesting;
pub mod options;
mod preview;
mod restart;
mod task;

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use dtspump_connectors::CONNECTORS;
use dtspump_core::connector::{destination_file, source_file};
use dtspump_core::crash::{self, Commit, Note};
use dtspump_core::database::IfMissing;
use dtspump_core::error::{Error, catching};
use dtspump_core::files::is_same_file;
use dtspump_core::mutex::lock;
use dtspump_core::report::{InnerTally, Report, Status, TaskReport, end_task};
use dtspump_database::SqlTask;
use dtspump_package::{Location, Package, SqlSpec, TaskSpec};
use dtspump_plugin_host::load::Loader;
use dtspump_plugin_host::load_plugins;
use dtspump_plugin_host::lookup::Links;
use dtspump_plugin_host::objects::Surroundings;
use dtspump_pump::checkpoint::Start;
use dtspump_runtime::variables::Variables;
use nesting::Nesting;
use task::{Turn, run_task};

use crate::options::{Purpose, RunOptions};
use crate::restart::{Checkpoints, Evidence, Retry, RunRecord};

/// It never panics.
pub fn execute(package: &Package, options: &RunOptions, purpose: Purpose) -> Report {
    let attempt = || {
        package.validate()?;
        let variables = options.start_variables(package)?;
        let Start::Retry(file) = &options.start else {
            return run_tasks(package, options, purpose, variables, &Nesting::default());
        };
        let mut retry = Retry::new(package, file, options, &variables)?;
        let _lock = (purpose == Purpose::Run).then(|| retry.lock_rejects()).transpose()?;
        let mut infer_types = options.infer_types;
        if retry.needs_source_types(options, &variables) {
            let (task, listener) = (Some(retry.task.clone()), Arc::new(()));
            let whole = RunOptions { task, listener, start: Start::Fresh, ..options.clone() };
            let mut checked =
                run_tasks(package, &whole, Purpose::Check, variables.clone(), &Nesting::default())?;
            if let Some(task) = checked.tasks.pop().filter(|task| task.error.is_none()) {
                retry.take_types(task.inferred_types);
                infer_types = false;
            }
        }
        let mut report = run_tasks(
            &retry.package,
            &RunOptions { task: None, infer_types, ..options.clone() },
            purpose,
            variables,
            &Nesting::default(),
        )?;
        report
            .tasks
            .iter_mut()
            .filter(|_| purpose == Purpose::Run)
            .for_each(|task| retry.finish(task, options));
        Ok(report)
    };
    catching(attempt).unwrap_or_else(|error| not_started(package, error))
}

fn not_started(package: &Package, error: Error) -> Report {
    Report::failed(if let Error::Package(error) = error { package.locate(error).into() } else { error })
}

fn run_tasks(
    package: &Package,
    options: &RunOptions,
    purpose: Purpose,
    variables: Variables,
    nesting: &Nesting,
) -> Result<Report, Error> {
    let (mut run, tasks) = Run::start(package, options, purpose, variables, nesting)?;
    let mut report = Report::default();
    if let Some(record) = run.record.as_ref().map(RefCell::borrow) {
        record.rejects_before().for_each(|path| nesting.note_rejects(path));
        if let failed @ 1.. = record.rows_failed_before() {
            options.listener.notice(&format!("rows that failed in the tasks that have finished: {failed}"));
            report.status = Status::OkWithErrors;
        }
    }
    for (index, name) in tasks {
        let started = Instant::now();
        options.listener.task_started(&name);
        let kind = package.tasks[index].kind();
        crash::note(|| Note::TaskStarted(name.clone(), kind));
        let task = report.tasks.push_mut(TaskReport::default());
        (task.name, task.kind) = (name, kind);
        let outcome = options.listener.catch_up().and_then(|()| catching(|| run.task(index, task)));
        let outcome = run.end_task(index, task, outcome);
        // The task is over, so an observer that stops the run now stops only the next one.
        let _ = options.listener.catch_up();
        end_task(
            task,
            outcome.err().map(|error| match error {
                Error::Package(_) | Error::Stream { .. } if options.cancel.load(Ordering::Relaxed) => {
                    Error::Cancelled
                }
                Error::Package(error) => package.locate(error).into(),
                other => other,
            }),
        );
        task.seconds = started.elapsed().as_secs_f64();
        report.status = report.status.max(task.status);
        if !report.status.is_success() {
            if nesting.depth > 0 {
                crash::note(|| Note::InnerTaskFailed);
            }
            break;
        }
        crash::note(|| Note::success(task));
    }
    if let Some(Err(error)) = run.record.map(|record| record.into_inner().end(report.status.is_success())) {
        options.listener.notice(&error.to_string());
    }
    report.variables = run.surroundings.variables.to_json();
    run.surroundings.variables.release_objects();
    Ok(report)
}

struct Run<'a> {
    package: &'a Package,
    options: &'a RunOptions,
    purpose: Purpose,
    loader: Loader,
    surroundings: Surroundings,
    /// In a check or a preview, the files that the tasks so far would have written.
    unwritten: Vec<PathBuf>,
    /// The same for databases.
    unchanged: Vec<Location>,
    has_started_tasks: bool,
    nesting: &'a Nesting,
    inner_tally: InnerTally,
    /// `None` unless the run could be resumed.
    record: Option<RefCell<RunRecord>>,
}

impl<'a> Run<'a> {
    /// Also gives the index and name of each task to run.
    fn start(
        package: &'a Package,
        options: &'a RunOptions,
        purpose: Purpose,
        variables: Variables,
        nesting: &'a Nesting,
    ) -> Result<(Self, Vec<(usize, String)>), Error> {
        let names = package.task_names();
        let chosen = package.select_tasks(options.task.as_deref())?;
        let mut tasks: Vec<_> = chosen.into_iter().map(|index| (index, names[index].clone())).collect();

        // A plugin that does not load is found before the first task writes anything. One whose name is
        // made of variables must wait, since an earlier task may set them.
        let loader = Loader {
            linked: options.classes.clone(),
            ..Loader::new(options.compile_plugins, options.search_plugins)
        };
        for (index, _) in tasks.iter().skip(1) {
            let mut task = package.tasks[*index].value.clone();
            task.transforms.retain(|transform| !transform.plugin.contains("${"));
            load_plugins(&task, &loader, &package.folder)?;
        }
        let mut record = None;
        if purpose == Purpose::Run {
            if nesting.depth == 0 {
                record = RunRecord::open(package, options, &variables)?;
            }
            Checkpoints { package, options, variables: &variables }
                .choose_tasks(&mut tasks, record.as_mut())?;
        }
        let inner_tally = InnerTally::default();
        let surroundings = Surroundings {
            run: Some(inner::outer_run(package, options, nesting, inner_tally.clone())),
            variables,
            objects: options.objects.clone(),
            base_folder: package.folder.clone(),
            preview: purpose != Purpose::Run,
            cancelled: options.cancel.clone(),
            links: Links::new(CONNECTORS, purpose != Purpose::Run, &options.cancel),
            ..Surroundings::default()
        };
        Ok((
            Self {
                package,
                options,
                purpose,
                loader,
                surroundings,
                unwritten: Vec::new(),
                unchanged: Vec::new(),
                has_started_tasks: false,
                nesting,
                inner_tally,
                record: record.map(RefCell::new),
            },
            tasks,
        ))
    }

    fn task(&mut self, index: usize, report: &mut TaskReport) -> Result<(), Error> {
        let follows_others = std::mem::replace(&mut self.has_started_tasks, true);
        if self.is_resumable() {
            crash::note(|| Note::Checkpointed);
        }
        match TaskSpec::of(&self.package.tasks[index])? {
            TaskSpec::Pump(_) => self.pump_task(index, follows_others, report),
            TaskSpec::Sql(spec) => self.sql_task(index, spec, report),
        }
    }

    fn pump_task(
        &mut self,
        index: usize,
        follows_others: bool,
        report: &mut TaskReport,
    ) -> Result<(), Error> {
        let Self { package, options, .. } = *self;
        let checkpoints = Checkpoints { package, options, variables: &self.surroundings.variables };
        let (task, stopped) =
            checkpoints.resolve(index, &report.name, self.record.as_ref().map(RefCell::borrow).as_deref())?;
        let recipes = load_plugins(&task.spec, &self.loader, &self.package.folder)?;
        let (purpose, nesting, record) = (self.purpose, self.nesting, self.record.as_ref());
        let inner_tally = &self.inner_tally;
        let turn = Turn { index, purpose, follows_others, stopped, nesting, inner_tally, record };
        let outcome = run_task(&task, &recipes, &self.surroundings, self.options, turn, report);
        if !self.surroundings.preview {
            return outcome;
        }

        let is_unwritten = || self.unwritten.iter().any(|file| is_same_file(file, source_file(&task)));
        let waits = match (report.source.is_empty(), report.destination.is_empty()) {
            (true, _) => is_unwritten() || self.unchanged.contains(&task.source),
            (false, is_unopened) => {
                is_unopened && !task.spec.queries.is_empty() && self.unchanged.contains(&task.destination)
            }
        };
        self.unwritten.push(destination_file(&task).to_owned());
        self.unchanged.push(task.destination.value);
        self.excuse(outcome, waits)
    }

    fn is_resumable(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.borrow().is_resumable())
    }

    /// Notes in the run's record what became of a task, and completes its report.
    fn end_task(
        &mut self,
        index: usize,
        report: &mut TaskReport,
        outcome: Result<(), Error>,
    ) -> Result<(), Error> {
        report.inner = lock(&self.inner_tally).take();
        report.rejects.iter().for_each(|path| self.nesting.note_rejects(path));
        let Some(record) = self.record.as_mut().map(RefCell::get_mut) else { return outcome };
        let is_part_done = report.statements().is_some_and(|sql| sql.runs > 0);
        let noted = match &outcome {
            _ if report.is_committed => record.finish_task(index, report),
            Err(Error::CommitInDoubt { .. }) => Ok(()),
            _ if is_part_done => Ok(()),
            _ => record.undo_task(),
        };
        let outcome = outcome.and(noted);
        report.resumable |= outcome.is_err() && record.is_resumable();
        outcome
    }

    /// Lets a check go on if the task `waits` for something that an earlier task would have made.
    fn excuse(&self, outcome: Result<(), Error>, waits: bool) -> Result<(), Error> {
        match outcome {
            Err(Error::Package(error)) if waits => {
                let cause = error.message;
                self.options
                    .listener
                    .notice(&format!("its columns go unchecked until an earlier task has run: {cause}"));
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn sql_task(&mut self, index: usize, spec: SqlSpec<'_>, report: &mut TaskReport) -> Result<(), Error> {
        let variables = &self.surroundings.variables;
        let place = self.package.connection_location(spec.connection, variables)?;
        let mut session = CONNECTORS.connect(&place, IfMissing::Create, &self.options.cancel)?;
        (report.source, report.destination) = ("SQL".to_owned(), session.name().to_owned());
        let checked = SqlTask::new(spec, &mut *session, variables);
        if self.purpose == Purpose::Run {
            let (checked, commit) = (checked?, Commit::begin());
            let committed = report.queries.entry("sql".to_owned()).or_default();
            let mut record = self.record.as_mut().map(RefCell::get_mut);
            record.iter_mut().try_for_each(|record| record.begin(index, None))?;
            let before_commit =
                &mut || record.iter_mut().try_for_each(|record| record.before_commit(Evidence::None));
            let outcome = checked.run(&mut *session, committed, before_commit);
            report.is_committed = outcome.is_ok();
            report.counts.destination_rows = committed.runs;
            commit.end(report.counts);
            return outcome;
        }
        // Later tasks may take these as parameters.
        for name in
            spec.into.iter().flat_map(|names| names.iter()).filter(|name| variables.get(name).is_none())
        {
            variables.set(name, Default::default()).map_err(|error| name.error(error.to_string()))?;
        }
        let waits = self.unchanged.contains(&place);
        self.unchanged.push(place.value);
        self.excuse(checked.map(drop), waits)
    }
}

//! `dtspump run`, `check` and `copy`: from a package, through the public API, to a report and an exit code.

use std::io::{self, IsTerminal};
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;

use dtspump::package::{Location, Package, with_key_names};
use dtspump::{Error, Job, Report, Start};

use super::args::{Common, PackageArguments};
use super::copy::{CopyArguments, KeyFlags};
use super::progress::ProgressDisplay;
use super::save::PendingSave;
use super::summary::{Action, Summary};
use super::terminal::{self, Label};
use super::{Exit, command_line, preview, print, print_json, signals};

/// What the arguments say of a run, beside its package.
#[derive(Default)]
struct RunRequest {
    action: Action,
    variables: Vec<(String, String)>,
    task: Option<String>,
    start: Start,
    preview: Option<NonZeroU64>,
    infer_types: bool,
    save: Option<PathBuf>,
}

pub fn run(arguments: PackageArguments, preview: Option<NonZeroU64>, start: Start, common: &Common) -> Exit {
    RunRequest { preview, start, ..RunRequest::default() }.run_file(arguments, common)
}

pub fn check(arguments: PackageArguments, common: &Common) -> Exit {
    RunRequest { action: Action::Check, ..RunRequest::default() }.run_file(arguments, common)
}

pub fn copy(mut arguments: CopyArguments, common: &Common) -> Exit {
    let request = RunRequest {
        action: Action::Copy,
        start: arguments.start.start(),
        preview: arguments.preview.rows,
        infer_types: !arguments.writing.no_infer,
        save: arguments.save.take(),
        ..RunRequest::default()
    };
    let mut flags = KeyFlags::new(&arguments);
    let package = arguments.into_package(&mut flags, common);
    with_key_names(flags.names(), || request.run_package(package, common))
}

impl RunRequest {
    fn run_file(self, PackageArguments { package, set, task }: PackageArguments, common: &Common) -> Exit {
        let package = Package::load(package).inspect(|package| command_line::hide_settings(package, &set));
        Self { variables: set, task, ..self }.run_package(package.map_err(Into::into), common)
    }

    fn run_package(&self, package: Result<Package, Error>, common: &Common) -> Exit {
        let Self { action, preview, .. } = *self;
        let mut summary =
            Summary { action, preview, quiet: common.quiet, streamed: Vec::new(), unstarted: Vec::new() };
        let mut pending_save = None;
        let report = package.and_then(|package| {
            pending_save = self.save.as_ref().map(|path| PendingSave::prepare(&package, path)).transpose()?;
            self.execute(&package, common, &mut summary)
        });
        let report = report.unwrap_or_else(Report::failed);

        signals::claim_final_report();
        let shows_preview = preview.is_some() && !common.json;
        let shown = if shows_preview { print(preview::render(&report).as_bytes()) } else { Exit::Done };
        let mut exit = summary.show(&report).max(shown);
        if let Some(pending_save) = pending_save {
            exit = pending_save.finish(&report, exit, common.quiet);
        }
        if common.json { exit.max(print_json(&report)) } else { exit }
    }

    fn job<'a>(&self, package: &Package, common: &Common) -> Job<'a> {
        let mut job = Job::new(package).compile_plugins(true).search_plugins(true).default_rejects(true);
        job = job.start(self.start.clone()).infer_types(self.infer_types);
        job = job.preview_surveys_all(self.save.is_some());
        job = self.variables.iter().fold(job, |job, (name, text)| job.set(name, text));
        job = self.task.iter().fold(job, |job, name| job.task(name));
        common.threads.into_iter().fold(job, Job::threads)
    }

    /// Runs, previews or checks the package, and tells `summary` what a report does not.
    fn execute(&self, package: &Package, common: &Common, summary: &mut Summary) -> Result<Report, Error> {
        let (names, selected) = (package.task_names(), package.select_tasks(self.task.as_deref())?);
        if summary.writes() {
            let variables = package.start_variables(&self.variables)?;
            // A task that does not resolve yet may be waiting for a variable from an earlier one.
            let tasks = selected.iter().filter_map(|&index| package.resolve(index, &variables).ok());
            for task in tasks.filter(|task| is_standard_output(&task.destination)) {
                if common.json {
                    let message = "--json needs standard output, and the rows go there too";
                    let help = "write the rows to a file, or leave out --json";
                    return Err(package.locate(task.destination.error(message).help(help)).into());
                }
                summary.streamed.push(task.name);
            }
        }

        let rows_fill_the_screen = !summary.streamed.is_empty() && io::stdout().is_terminal();
        let with_bar = io::stderr().is_terminal() && !rows_fill_the_screen;
        let mut job = self.job(package, common);
        if !common.quiet {
            job = job.observer(ProgressDisplay::new(with_bar, selected.len() > 1));
        }
        let isolation = dtspump::may_crash(package).then(|| common.isolation()).flatten();
        let kill_child = isolation.is_some().then(Arc::default);
        if let Some((isolation, kill_child)) = isolation.zip(kill_child.clone()) {
            job = job.isolate(isolation.kill_flag(kill_child));
        }
        if let Err(cause) = signals::handle_interrupts(&job.cancel_flag(), kill_child, common.json) {
            terminal::say(Label::WARNING, &format!("Ctrl-C will end the run without tidying up: {cause}"));
        }

        let report = match (self.action, self.preview) {
            (Action::Check, _) => job.check(),
            (_, Some(rows)) => job.preview(rows),
            (_, None) => job.run(),
        };
        if !matches!(self.start, Start::Retry(_)) {
            let last = report.tasks.last().map(|task| &task.name);
            let started =
                selected.iter().rposition(|&index| Some(&names[index]) == last).map_or(0, |at| at + 1);
            summary.unstarted = selected[started..].iter().map(|&index| names[index].clone()).collect();
        }
        Ok(report)
    }
}

fn is_standard_output(destination: &Location) -> bool {
    match destination {
        Location::File(path, _) => dtspump::process::names_standard_output(path),
        other => matches!(other, Location::Standard(_)),
    }
}

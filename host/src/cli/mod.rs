//! The `dtspump` command: from arguments to a package, through the public API, to a report and an exit code.

mod args;
mod copy;
mod hints;
mod os;
mod plugin;
mod preview;
mod save;
mod signals;
mod summary;
mod supervisor;
mod table;
mod terminal;
mod text_flags;
mod transforms;
mod watcher;

use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Parser};
use dtspump::package::{Location, Package, PackageError, hide_passwords};
use dtspump::{Error, Job, Report, Start};

use args::{Arguments, Command, Common, PackageArguments};
use save::Saving;
use summary::Summary;
use terminal::Tone;
use watcher::Watcher;

/// How the command ends. The numbers are its exit codes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Done = 0,
    TaskFailed = 1,
    /// The command or the package is wrong, and nothing was written.
    Refused = 2,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Run,
    Check,
    Copy,
}

/// What the arguments say of a run, beside its package.
#[derive(Default)]
struct Choices {
    variables: Vec<(String, String)>,
    task: Option<String>,
    start: Start,
    infer_types: bool,
    preview_surveys_all: bool,
}

impl Choices {
    fn job<'a>(&self, package: &Package, common: &Common) -> Job<'a> {
        let mut job = Job::new(package)
            .start(self.start.clone())
            .infer_types(self.infer_types)
            .preview_surveys_all(self.preview_surveys_all)
            .compile_plugins(true)
            .search_plugins(true)
            .default_rejects(true);
        job = self.variables.iter().fold(job, |job, (name, text)| job.set(name, text));
        job = self.task.iter().fold(job, |job, name| job.task(name));
        common.threads.into_iter().fold(job, Job::threads)
    }
}

/// Runs the command, and gives its exit code. The first of the `arguments` is the program's name.
///
/// Unlike the rest of the library, this takes the process over: it prints, handles signals, forks and may exit.
/// Call it once, while the process has one thread, and exit when it returns.
pub fn main(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    dispatch(&Vec::from_iter(arguments.into_iter().map(Into::into))) as u8
}

fn dispatch(words: &[OsString]) -> Exit {
    let Arguments { command, common } = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(error) => return explain_usage(&error, words),
    };
    let from_file = |arguments: PackageArguments| {
        let options = Choices { variables: arguments.set, task: arguments.task, ..Choices::default() };
        (Package::load(arguments.package).map_err(Into::into), options)
    };
    let (mut preview, mut save) = (None, None);
    let (action, (package, options)) = match command {
        Command::Run { package, preview: flag, start } => {
            preview = flag.rows;
            let (package, options) = from_file(package);
            (Action::Run, (package, Choices { start: start.start(), ..options }))
        }
        Command::Check(arguments) => (Action::Check, from_file(arguments)),
        Command::Copy(mut arguments) => {
            (preview, save) = (arguments.preview.rows, arguments.save.take());
            let options = Choices {
                infer_types: arguments.infers_types(),
                preview_surveys_all: save.is_some(),
                start: arguments.start.start(),
                ..Choices::default()
            };
            (Action::Copy, (arguments.into_package(), options))
        }
        Command::Plugin(command) => return command.run(&common),
        Command::IsolatedRun => return supervisor::serve_a_program(),
        Command::Schema => return print(Package::json_schema().as_bytes()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "dtspump", &mut script);
            return print(&script);
        }
        Command::Man { folder } => return write_man_pages(&folder),
    };

    let mut summary =
        Summary { action, preview, quiet: common.quiet, streamed: Vec::new(), unstarted: Vec::new() };
    let mut saving = None;
    let report = package
        .and_then(|package| {
            saving = save.map(|path| Saving::prepare(&package, &path)).transpose()?;
            Ok(execute(&package, options, &common, &mut summary)?)
        })
        .unwrap_or_else(Report::failed);
    signals::claim_the_ending();
    let shown = if preview.is_some() && !common.json {
        print(preview::render(&report).as_bytes())
    } else {
        Exit::Done
    };
    let mut exit = summary.show(&report).max(shown);
    if let Some(saving) = saving {
        exit = saving.finish(&report, exit, common.quiet);
    }
    if common.json { exit.max(print_json(&report)) } else { exit }
}

/// Runs, previews or checks the package, and tells `summary` what a report does not.
fn execute(
    package: &Package,
    options: Choices,
    common: &Common,
    summary: &mut Summary,
) -> Result<Report, PackageError> {
    let (names, selected) = (package.task_names(), package.select_tasks(options.task.as_deref())?);
    if summary.writes() {
        let variables = package.start_variables(&options.variables)?;
        // A task that does not resolve yet may be waiting for a variable from an earlier one.
        let tasks = selected.iter().filter_map(|&index| package.resolve(index, &variables).ok());
        for task in tasks.filter(|task| is_standard_output(&task.destination)) {
            if common.json {
                let error = task.destination.error("--json needs standard output, and the rows go there too");
                return Err(package.locate(error.help("write the rows to a file, or leave out --json")));
            }
            summary.streamed.push(task.name);
        }
    }

    let rows_fill_the_screen = !summary.streamed.is_empty() && io::stdout().is_terminal();
    let with_bar = io::stderr().is_terminal() && !rows_fill_the_screen;
    let mut job = options.job(package, common);
    if !common.quiet {
        job = job.observer(Watcher::new(with_bar, selected.len() > 1, summary.action == Action::Copy));
    }
    let is_retry = matches!(options.start, Start::Retry(_));
    let set_unstarted = |summary: &mut Summary, report: &Report| {
        let is_past = |name: &String| report.tasks.last().is_some_and(|last| last.name == *name);
        let later =
            selected.iter().rev().map(|&index| names[index].clone()).take_while(|name| !is_past(name));
        summary.unstarted = later.filter(|_| !is_retry).collect();
        summary.unstarted.reverse();
    };
    let has_plugins = package.tasks.iter().any(|task| !task.transforms.is_empty());
    if let Some(crash) = has_plugins.then(supervisor::supervise).flatten() {
        set_unstarted(summary, &crash);
        return Ok(crash);
    }
    if let Err(cause) = signals::watch(job.cancel_flag(), common.json) {
        terminal::say(Tone::Warning, &format!("Ctrl-C will end the run without tidying up: {cause}"));
    }

    let report = match (summary.action, summary.preview) {
        (Action::Check, _) => job.check(),
        (_, Some(rows)) => job.preview(rows),
        (_, None) => job.run(),
    };
    set_unstarted(summary, &report);
    Ok(report)
}

fn write_man_pages(folder: &Path) -> Exit {
    match fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Arguments::command(), folder)) {
        Ok(()) => Exit::Done,
        Err(cause) => {
            terminal::say(Tone::Error, &format!("cannot write man pages in {}: {cause}", folder.display()));
            Exit::TaskFailed
        }
    }
}

fn is_standard_output(destination: &Location) -> bool {
    match destination {
        Location::File(path, _) => path == Path::new("/dev/stdout"),
        other => matches!(other, Location::Standard(_)),
    }
}

/// Shows the help, the version, or what is wrong with the arguments.
fn explain_usage(error: &clap::Error, words: &[OsString]) -> Exit {
    if !error.use_stderr() {
        return written(error.print());
    }
    let text = error.render();
    let plain = hide_passwords(&text.to_string());
    let has_password = plain != text.to_string();
    terminal::write(&if terminal::has_color() && !has_password {
        text.ansi().to_string()
    } else {
        plain.clone()
    });
    if let Some(ContextValue::String(extra)) = error.get(ContextKind::InvalidArg)
        && Path::new(extra).is_file()
        && words.iter().any(|word| word == "copy")
    {
        terminal::say(Tone::Help, "to read several files, put their pattern in quotes: 'data/*.csv'");
    }
    if words.iter().take_while(|&word| word != "--").any(|word| word == "--json") {
        let cause = plain.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        print_json(&Report::failed(Error::Package(PackageError::new(cause))));
    }
    Exit::Refused
}

fn print_json(report: &impl serde::Serialize) -> Exit {
    match serde_json::to_string(report) {
        Ok(json) => print((json + "\n").as_bytes()),
        Err(cause) => written(Err(cause.into())),
    }
}

fn print(bytes: &[u8]) -> Exit {
    written(dtspump::standard_output().and_then(|mut output| output.write_all(bytes)))
}

/// A reader that closes the pipe has seen all that it wants.
fn written(result: io::Result<()>) -> Exit {
    match result {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            terminal::say(Tone::Error, &format!("cannot write to standard output: {cause}"));
            Exit::TaskFailed
        }
        _ => Exit::Done,
    }
}

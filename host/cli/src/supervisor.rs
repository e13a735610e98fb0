//! Has a child process do the run, so that something is left to report and tidy up when it crashes.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, process};

use dtspump::crash::{self, CrashRecord, Death};
use dtspump::package::{Location, Package};
use dtspump::{Error, Report};

use super::Exit;
use super::os::{self, Child};
use super::terminal::{self, Tone, say};

/// A debugger follows only the process that it started.
pub fn stays_in_one_process() -> bool {
    env::var_os("DTSPUMP_ONE_PROCESS").is_some_and(|value| !value.is_empty() && value != "0")
}

/// Whether a run may die with no word. Any other is spared the cost of a second process.
pub fn may_die(package: &Package) -> bool {
    let mut connections = package.connections.values();
    package.tasks.iter().any(|task| !task.transforms.is_empty())
        // What starts with a variable may turn out to be ODBC too.
        || connections.any(|it| {
            matches!(it.server(), Ok(Some(Location::Odbc(_))))
                || it.reveal().to_string_lossy().trim_start().starts_with("${")
        })
        || crash::has_fatal_limit()
}

/// Gives `None` in the process that is to do the run. The other returns only after a crash, with its report.
pub fn supervise() -> Option<Report> {
    static HAS_BEEN_ASKED: AtomicBool = AtomicBool::new(false);
    if HAS_BEEN_ASKED.swap(true, Ordering::Relaxed) {
        return None;
    }
    let started = || {
        dtspump::reserve_standard_output()?;
        if stays_in_one_process() {
            return Ok(None);
        }
        let record = CrashRecord::new()?;
        io::Result::Ok(os::fork(&record)?.map(|child| (child, record)))
    };
    match started() {
        Ok(child) => child.map(|(child, record)| watch(child, &record)),
        Err(cause) => {
            say(Tone::Warning, &format!("a crash will go unreported: {cause}"));
            None
        }
    }
}

/// Is the child of a program that has isolated a run. That program does the supervising.
pub fn serve_a_program() -> Exit {
    os::note_the_thread_that_dies();
    let Err(cause) = dtspump::serve_isolated_run() else { os::end_child() };
    say(Tone::Error, &cause.to_string());
    Exit::Refused
}

fn watch(child: Child, record: &CrashRecord) -> Report {
    // Without this, an interruption still ends both processes.
    let _ = child.pass_on_interruptions();
    let death = child.wait(None);
    if death != Death::Exit(0) || !record.is_over() {
        record.tidy(dtspump::recover_database);
    }
    if record.is_over() {
        let Death::Exit(code) = death else {
            say(Tone::Error, &format!("after the run was over, {}", record.blame(death)));
            process::exit(Exit::TaskFailed as i32)
        };
        process::exit(code);
    }
    if io::stderr().is_terminal() {
        // The child's progress bar may still be there.
        terminal::write("\r\x1b[K");
    }
    record.report(if os::is_interruption(death) { Error::Cancelled } else { record.blame(death) })
}

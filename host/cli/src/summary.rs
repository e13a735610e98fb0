//! What the command says once a run has ended.

use std::num::NonZeroU64;

use dtspump::package::TaskKind;
use dtspump::{Counts, Error, InnerRuns, Report, TaskReport};
use indicatif::HumanCount;

use super::Exit;
use super::terminal::{self, Label, say};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Action {
    #[default]
    Run,
    Check,
    Copy,
}

pub struct Summary {
    pub action: Action,
    /// The rows that `--preview` asks for.
    pub preview: Option<NonZeroU64>,
    pub quiet: bool,
    /// The tasks that write to standard output, where nothing can be taken back.
    pub streamed: Vec<String>,
    /// The tasks that a failure kept from starting.
    pub unstarted: Vec<String>,
}

impl Summary {
    /// Whether the tasks may change their destinations.
    pub fn writes(&self) -> bool {
        self.action != Action::Check && self.preview.is_none()
    }

    /// Tells the user what happened, and gives the matching exit code.
    pub fn show(&self, report: &Report) -> Exit {
        let failure = report.failure();
        // `dtspump ... | head` is no failure, unless it kept other work from being done.
        let reader_left = matches!(failure, Some(Error::OutputClosed)) && self.unstarted.is_empty();
        let failure = failure.filter(|_| !reader_left);
        let finished = || report.tasks.iter().filter(|task| task.error.is_none());

        for task in &report.tasks {
            // After a failure, the tasks that finished are part of what was committed.
            if task.error.is_none() && (!self.quiet || failure.is_some()) {
                self.show_finished(task);
            } else if task.counts.rows_failed > 0 && (task.error.is_none() || reader_left) {
                let failed = rows(task.counts.rows_failed);
                say(Label::WARNING, &format!("{}: {failed} failed{}", self.title(task), rejects(task)));
            }
            let is_silent = self.quiet && failure.is_none();
            if is_silent && task.inner.as_ref().is_some_and(|inner| inner.counts.rows_failed > 0) {
                say(Label::WARNING, &(self.title(task) + &inner_runs(task)));
            }
        }
        let Some(error) = failure else { return Exit::Done };

        terminal::show_error(error);
        let wrote_nothing = !self.writes() || finished().next().is_none();
        if matches!(error, Error::Package(_)) && wrote_nothing {
            return Exit::Refused;
        }
        if self.writes() {
            report.tasks.iter().filter(|task| task.error.is_some()).for_each(|task| self.show_stopped(task));
        }
        if !self.unstarted.is_empty() && !report.tasks.is_empty() {
            say(Label::NOTE, &format!("not started: {}", self.unstarted.join(", ")));
        }
        if let Some(next_step) = self.next_step(report).filter(|_| self.writes()) {
            say(Label::HELP, &next_step);
        }
        Exit::TaskFailed
    }

    /// How to go on without doing again what was committed.
    fn next_step(&self, report: &Report) -> Option<String> {
        let (stopped, finished) = report.tasks.split_last().filter(|(last, _)| last.error.is_some())?;
        if matches!(stopped.error, Some(Error::Overtaken)) {
            Some("once that run has ended, add --resume if it did not finish".into())
        } else if matches!(stopped.error, Some(Error::CommitInDoubt { .. })) {
            Some("if all its rows are there, the task is done; if only some are, go on with --resume".into())
        } else if stopped.resumable {
            Some("to go on from there, run the same command with --resume; --restart starts over".into())
        } else {
            let name = (!finished.is_empty()).then_some(&stopped.name)?;
            Some(format!("a new run would repeat the tasks that are done; --task {name} runs just that one"))
        }
    }

    fn show_finished(&self, task: &TaskReport) {
        let (title, counts, time) = (self.title(task), &task.counts, duration(task.seconds));
        if self.action == Action::Check {
            return say(Label::CHECKED, &title);
        }
        if self.preview.is_some() {
            let text = format!("{title}\n{}; nothing was written", tally(counts, "passed"));
            return say(Label::PREVIEWED, &text);
        }
        if let Some(sql) = task.statements() {
            let text = format!("{title}\n{} affected in {time}", rows(sql.rows_affected));
            return say(Label::DONE, &text);
        }
        let mut text = format!("{title}\n{} in {time}", tally(counts, "written"));
        if counts.destination_rows != counts.rows_written || counts.batches > 1 {
            text += &format!("\n{} reached the destination{}", rows(counts.destination_rows), batches(task));
        }
        for (name, query) in &task.queries {
            let (runs, affected) = (HumanCount(query.runs), rows(query.rows_affected));
            text += &format!("\n{name} query: {runs} run, {affected} affected");
        }
        say(Label::DONE, &(text + &rejects(task) + &inner_runs(task)));
    }

    fn show_stopped(&self, task: &TaskReport) {
        let mut text = self.title(task);
        if task.counts.rows_read > 0 {
            text += &format!("\n{}", tally(&task.counts, "passed"));
        }
        let (count, in_batches) = (task.counts.destination_rows, batches(task));
        let is_in_doubt = matches!(task.error, Some(Error::CommitInDoubt { .. }));
        let inner_has_committed = task.inner.as_ref().is_some_and(InnerRuns::has_committed);
        text += &match count {
            _ if self.streamed.contains(&task.name) => "\nthe output is incomplete".to_owned(),
            _ if is_in_doubt => format!("\ncommitted for certain: {}{in_batches}", rows(count)),
            _ if task.is_committed => {
                format!("\nthis came after the last commit, so its work is done: {} written", rows(count))
            }
            0 if inner_has_committed => "\nnone of its own rows was committed".to_owned(),
            0 => "\nnothing was committed".to_owned(),
            _ if task.kind == TaskKind::Sql => {
                format!(
                    "\ncommitted before the stop: {count} of its statements, which a new run would repeat"
                )
            }
            _ => format!("\ncommitted before the stop: {}{in_batches}; the rest is undone", rows(count)),
        };
        say(Label::STOPPED, &(text + &rejects(task) + &inner_runs(task)));
    }

    fn title(&self, task: &TaskReport) -> String {
        let route = format!("{} -> {}", task.source, task.destination);
        let is_open = !task.source.is_empty() && !task.destination.is_empty();
        match (self.action, is_open) {
            (Action::Copy, true) => route,
            (Action::Copy, false) => "copy".to_owned(),
            (_, true) => format!("{}: {route}", task.name),
            (_, false) => task.name.clone(),
        }
    }
}

/// The counts in words. `taken` is the word for the rows that the destination took.
fn tally(counts: &Counts, taken: &str) -> String {
    let mut text = format!("{} read, {} {taken}", rows(counts.rows_read), HumanCount(counts.rows_written));
    if counts.rows_recovered > 0 {
        text += &format!(" ({} recovered)", HumanCount(counts.rows_recovered));
    }
    for (count, fate) in [(counts.rows_skipped, "skipped"), (counts.rows_failed, "failed")] {
        if count > 0 {
            text += &format!(", {} {fate}", HumanCount(count));
        }
    }
    text
}

fn rejects(task: &TaskReport) -> String {
    let files = [("failed rows", &task.rejects), ("reasons", &task.reasons)];
    files.iter().filter_map(|(what, path)| Some(format!("\n{what}: {}", path.as_ref()?.display()))).collect()
}

fn inner_runs(task: &TaskReport) -> String {
    const MOST_FILES: usize = 3;
    let Some(inner) = &task.inner else { return String::new() };
    let mut text = format!("\nin the packages that it ran: {}", tally(&inner.counts, "written"));
    if inner.has_committed() {
        text += &format!("\nthey committed {}", rows(inner.counts.destination_rows));
    }
    if inner.statements > 0 {
        text += &format!(" and {} of their SQL statements", HumanCount(inner.statements));
    }
    text.extend(inner.rejects.iter().take(MOST_FILES).map(|path| format!("\ntheir failed rows: {path}")));
    if inner.rejects.len() > MOST_FILES {
        text += &format!("\nand {} more such files, which --json lists", inner.rejects.len() - MOST_FILES);
    }
    text
}

fn batches(task: &TaskReport) -> String {
    match task.counts.batches {
        0 | 1 => String::new(),
        count => format!(" in {} batches", HumanCount(count)),
    }
}

fn rows(count: u64) -> String {
    format!("{} {}", HumanCount(count), if count == 1 { "row" } else { "rows" })
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", (seconds * 1000.0).ceil()),
        ..120.0 => format!("{seconds:.1} s"),
        _ => format!("{} min {} s", seconds as u64 / 60, seconds as u64 % 60),
    }
}

//! What the command shows while a run goes on.

use std::time::{Duration, Instant};

use dtspump::{Flow, LogLevel, LogLine, Observer, Progress, RowError};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};

use super::terminal::{self, Label, labelled};

/// The failed rows that are shown for each task. The rejects have them all.
const FAILURES_SHOWN: u64 = 5;
/// How long a task runs before it shows a bar.
const BAR_DELAY: Duration = Duration::from_millis(200);

/// The observer that shows notices, log lines, the first failed rows and a progress bar.
pub struct ProgressDisplay {
    with_bar: bool,
    /// Whether a line says which task it is about.
    with_task_names: bool,
    task: RunningTask,
    /// The lines that wait for the tick which follows their events, so that many share one write.
    unwritten: String,
}

#[derive(Default)]
struct RunningTask {
    name: String,
    started: Option<Instant>,
    failures: u64,
    bar: Option<ProgressBar>,
}

impl Drop for RunningTask {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl ProgressDisplay {
    pub fn new(with_bar: bool, with_task_names: bool) -> Self {
        Self { with_bar, with_task_names, task: RunningTask::default(), unwritten: String::new() }
    }

    fn say(&mut self, label: Label, text: &str) -> Flow {
        let names_task = self.with_task_names && self.task.started.is_some();
        let text = if names_task { &format!("{}: {text}", self.task.name) } else { text };
        self.unwritten += &labelled(label, text);
        Flow::Continue
    }
}

impl Observer for ProgressDisplay {
    fn task_started(&mut self, name: &str) -> Flow {
        self.task =
            RunningTask { name: name.to_owned(), started: Some(Instant::now()), failures: 0, bar: None };
        Flow::Continue
    }

    fn notice(&mut self, text: &str) -> Flow {
        self.say(Label::NOTE, text)
    }

    fn log(&mut self, line: &LogLine) -> Flow {
        let label = match line.level {
            LogLevel::Debug | LogLevel::Info => Label::LOG,
            LogLevel::Warning => Label::WARNING,
            LogLevel::Error => Label::ERROR,
        };
        let row = line.row.map(|row| format!(", row {row}")).unwrap_or_default();
        self.say(label, &format!("{}{row}: {}", line.transform, line.text))
    }

    fn row_failed(&mut self, error: &RowError) -> Flow {
        self.task.failures += 1;
        match self.task.failures {
            // The summary shows the error that stops the task.
            _ if error.stops_task => Flow::Continue,
            ..=FAILURES_SHOWN => self.say(Label::WARNING, &error.to_string()),
            _ => self.say(Label::NOTE, "more rows have failed, which are not shown here"),
        }
    }

    fn progress(&mut self, progress: Progress) -> Flow {
        let RunningTask { name, started, bar, .. } = &mut self.task;
        if self.with_bar && started.is_some_and(|started| started.elapsed() >= BAR_DELAY) {
            let mut message = format!("{} rows", HumanCount(progress.rows_read));
            if progress.rows_failed > 0 {
                message += &format!(", {} failed", HumanCount(progress.rows_failed));
            }
            let bar = bar.get_or_insert_with(|| new_bar(name, progress));
            bar.set_position(progress.bytes_read);
            bar.set_message(message);
        }
        Flow::Continue
    }

    fn tick(&mut self) -> Flow {
        let lines = std::mem::take(&mut self.unwritten);
        match self.task.bar.as_ref().filter(|_| !lines.is_empty()) {
            Some(bar) => bar.suspend(|| terminal::write(&lines)),
            None => terminal::write(&lines),
        }
        Flow::Continue
    }

    fn wants_rows(&self) -> bool {
        false
    }

    fn failure_limit(&self) -> u64 {
        FAILURES_SHOWN + 1
    }
}

fn new_bar(name: &str, progress: Progress) -> ProgressBar {
    let (bar, template) = match progress.bytes_total {
        Some(total) => {
            (ProgressBar::new(total), "{prefix:.bold} [{bar:25.cyan}] {percent:>3}%  {msg}, {eta} left")
        }
        None => (ProgressBar::no_length(), "{prefix:.bold} {spinner:.cyan} {msg}, {elapsed}"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ");
    let bar = bar.with_style(style).with_prefix(name.to_owned()).with_position(progress.bytes_read);
    // Or the rows that came before the bar would count as having taken no time.
    bar.reset_eta();
    bar.with_elapsed(BAR_DELAY)
}

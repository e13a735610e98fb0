//! The rare events of a run. They are in the record's file, as JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use dtspump_package::TaskKind;
use dtspump_package::redact::{Redact, redact_all};
use dtspump_runtime::variables::Secrets;
use serde::{Deserialize, Serialize};

use super::{ACTIVE_RECORD, CrashRecord};
use crate::mutex::lock;
use crate::os;
use crate::report::{
    Counts, InnerRuns, QueryCounts, Report, TaskReport, add_inner_runs, end_task, inner_runs_of,
};

/// The most bytes of notes that are read. A greater length is the work of a wild pointer.
const MAX_NOTES_BYTES: u64 = 256 << 20;

/// An event that a parent needs in order to report on a dead child, or to undo what it left.
#[derive(Deserialize, Serialize)]
pub enum CrashNote {
    /// A task of this name and kind has started.
    TaskStarted(String, TaskKind),
    /// The task has opened its source and its destination, named as messages show them.
    EndsOpened { source: String, destination: String },
    /// The task has made its rejects file and its reasons file.
    RejectsMade { rows: OsString, reasons: OsString },
    /// `--resume` would now pass over some work.
    Checkpointed,
    /// The task has ended well.
    TaskSucceeded { counts: Counts, seconds: f64, queries: BTreeMap<String, QueryCounts> },
    /// A task failed, and the run that it was inside goes on.
    InnerTaskFailed,
    /// A transform starts a package, while its own task has these counts.
    InnerStarted(Counts),
    /// A package that a transform ran has ended.
    InnerRun(InnerRuns),
    /// An ODBC driver, by its data source as messages show it.
    DriverLoaded(String),
    /// A temporary file has been made, which a crash would leave behind.
    TemporaryFile(OsString),
    /// Rows are about to be added to this file in place.
    Append(OsString),
    /// A database in this file is open, and `is_new` if the run has made it.
    DatabaseFile { path: OsString, is_new: bool },
}

impl CrashNote {
    pub fn success(task: &TaskReport) -> Self {
        Self::TaskSucceeded { counts: task.counts, seconds: task.seconds, queries: task.queries.clone() }
    }
}

impl Redact for CrashNote {
    /// Redacts the notes that reach a report. The others are for tidying up, and are never shown.
    fn redact(&mut self, secrets: &Secrets) {
        match self {
            Self::EndsOpened { source, destination } => redact_all([source, destination], secrets),
            Self::DriverLoaded(data_source) => data_source.redact(secrets),
            Self::InnerRun(inner) => inner.redact(secrets),
            Self::RejectsMade { rows, reasons } => redact_all([rows, reasons], secrets),
            _ => {}
        }
    }
}

static SECRETS: OnceLock<Secrets> = OnceLock::new();

/// Keeps a run's secrets out of the record. A process that has one does a single run.
pub fn redact_notes_with(secrets: &Secrets) {
    ACTIVE_RECORD.get().inspect(|_| _ = SECRETS.set(secrets.clone()));
}

/// `part` of the record, without the run's secrets. The parent that shows it does not know them.
pub(super) fn redacted<T: Redact>(mut part: T) -> T {
    SECRETS.get().inspect(|secrets| part.redact(secrets));
    part
}

/// Adds a note to the record, if this process has an active one.
pub fn note(make: impl FnOnce() -> CrashNote) {
    let Some(record) = ACTIVE_RECORD.get() else { return };
    let (state, note) = (record.state(), redacted(make()));
    if matches!(note, CrashNote::TaskStarted(..)) {
        state.set_counts(Counts::default());
    }
    let json = serde_json::to_vec(&note).expect("a note is plain data");
    let place = state.notes_length.fetch_add(json.len() as u64, Relaxed);
    // A record that falls short is no reason to fail a run.
    let _ = os::write_at(&record.file, &json, record.notes_start() + place);
}

/// Notes that a driver's code is about to run. Once is enough, though a script may connect on every row.
pub fn note_driver(data_source: &str) {
    static NOTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if ACTIVE_RECORD.get().is_some() && lock(&NOTED).insert(data_source.to_owned()) {
        note(|| CrashNote::DriverLoaded(data_source.to_owned()));
    }
}

/// Does a run inside a task, and then gives the record back the counts of that task.
pub fn keeping_counts<T>(inner_run: impl FnOnce() -> T) -> T {
    let Some(record) = ACTIVE_RECORD.get() else { return inner_run() };
    let outer = record.state().counts();
    note(|| CrashNote::InnerStarted(outer));
    let outcome = inner_run();
    record.state().set_counts(outer);
    outcome
}

impl CrashRecord {
    /// All that the child has noted, in order.
    pub fn notes(&self) -> Vec<CrashNote> {
        let length = self.state().notes_length.load(Relaxed).min(MAX_NOTES_BYTES) as usize;
        let json = os::read_range(&self.file, self.notes_start(), length).unwrap_or_default();
        // The last may be cut short. All before it are read even so.
        serde_json::Deserializer::from_slice(&json).into_iter().map_while(Result::ok).collect()
    }

    /// The outermost run's tasks that succeeded, and its task that was running.
    pub(super) fn tasks(&self) -> (Vec<TaskReport>, Option<TaskReport>) {
        // A script can run a package inside a task, so each of these has the innermost last.
        let (mut done, mut inner_runs, mut open) = (Vec::new(), Vec::<Report>::new(), Vec::new());
        for note in self.notes() {
            match (note, open.last_mut()) {
                (CrashNote::TaskStarted(name, kind), _) => {
                    open.push(TaskReport { name, kind, ..TaskReport::default() })
                }
                (CrashNote::EndsOpened { source, destination }, Some(task)) => {
                    (task.source, task.destination) = (source, destination);
                }
                (CrashNote::RejectsMade { rows, reasons }, Some(task)) => {
                    (task.rejects, task.reasons) = (Some(rows.into()), Some(reasons.into()));
                }
                (CrashNote::Checkpointed, Some(task)) => task.resumable = true,
                (CrashNote::TaskSucceeded { counts, seconds, queries }, Some(task)) => {
                    task.resumable = false;
                    task.counts = counts;
                    (task.seconds, task.queries) = (seconds, queries);
                    end_task(task, None);
                    inner_runs.last_mut().map_or(&mut done, |run| &mut run.tasks).extend(open.pop());
                }
                (CrashNote::InnerStarted(counts), Some(task)) => {
                    task.counts = counts;
                    inner_runs.push(Report::default());
                }
                (CrashNote::InnerRun(inner), Some(task)) => {
                    inner_runs.pop();
                    add_inner_runs(&mut task.inner, inner);
                }
                (CrashNote::InnerTaskFailed, _) => _ = open.pop(),
                _ => {}
            }
        }
        if let Some(task) = open.get_mut(inner_runs.len()) {
            task.counts = self.state().counts();
        }
        while let Some(mut run) = inner_runs.pop() {
            let caller = inner_runs.len();
            run.tasks.extend(open.split_off(open.len().min(caller + 1)));
            if let Some(task) = open.get_mut(caller) {
                add_inner_runs(&mut task.inner, inner_runs_of(&run));
            }
        }
        (done, open.pop())
    }
}

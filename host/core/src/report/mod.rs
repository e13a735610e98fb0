//! What a run did.

pub mod column_list;
mod inner;
mod preview;
mod wire;

use std::collections::BTreeMap;
use std::path::PathBuf;

use dtspump_package::TaskKind;
use dtspump_package::redact::{Redact, redact_all};
use dtspump_plugin::{Column, DataType};
use dtspump_runtime::variables::Secrets;
use serde::{Deserialize, Serialize};

pub use self::inner::{InnerRuns, InnerTally, add_inner_runs, inner_runs_of};
pub use self::preview::{Mapping, Preview, PreviewColumn, PreviewRow};
pub use self::wire::{WireError, WireReport};
use crate::error::{Error, ErrorCode, Failure};

/// How a task or a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// No row failed.
    #[default]
    Ok,
    /// Some rows failed, within `max_errors`, or in a package that a transform ran.
    OkWithErrors,
    /// More rows failed than `max_errors` allows, or rows failed and none was written.
    TooManyErrors,
    /// A transform returned AbortPump.
    Aborted,
    /// The run was cancelled, or the reader of its output has gone.
    Cancelled,
    /// Something went wrong that no other status names.
    Failed,
}

impl Status {
    /// Whether the work was done.
    pub fn is_success(self) -> bool {
        self <= Self::OkWithErrors
    }
}

impl Error {
    /// The status of a task that ends with this error.
    pub fn status(&self) -> Status {
        match self.code() {
            ErrorCode::TooManyErrors => Status::TooManyErrors,
            ErrorCode::Aborted => Status::Aborted,
            ErrorCode::Cancelled => Status::Cancelled,
            _ => Status::Failed,
        }
    }
}

/// What a run did.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The worst status of any task.
    pub status: Status,
    /// The tasks that were started, in order.
    pub tasks: Vec<TaskReport>,
    /// The variables as the run left them, less the secret ones.
    pub variables: serde_json::Map<String, serde_json::Value>,
    /// What stopped the run before any task was started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

impl Report {
    /// The report of a run that could not start.
    pub fn failed(mut error: Error) -> Self {
        error.redact(&Secrets::default());
        Self { status: error.status(), error: Some(error), ..Self::default() }
    }

    /// What stopped the run, if anything did.
    pub fn failure(&self) -> Option<&Error> {
        self.error.as_ref().or_else(|| self.tasks.last()?.error.as_ref())
    }

    /// What stopped the run, as data.
    pub fn failure_details(&self) -> Option<Failure> {
        let task = self.tasks.last().filter(|task| task.error.is_some());
        Some(Failure {
            task: task.map(|task| task.name.clone()),
            rows_committed: task.map_or(0, |task| task.counts.destination_rows),
            ..self.failure()?.details()
        })
    }
}

impl Redact for Report {
    fn redact(&mut self, secrets: &Secrets) {
        self.variables.values_mut().for_each(|value| value.redact(secrets));
        redact_all([&mut self.tasks, &mut self.error], secrets);
    }
}

/// What one task did.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct TaskReport {
    /// The task's name.
    pub name: String,
    /// What the task does.
    pub kind: TaskKind,
    /// How the task ended.
    pub status: Status,
    /// The counts of the task's rows.
    #[serde(flatten)]
    pub counts: Counts,
    /// What each of the task's queries did, as far as that is committed. A SQL task has one, named `sql`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub queries: BTreeMap<String, QueryCounts>,
    /// What the packages that the task's transforms ran have done, if they ran any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inner: Option<InnerRuns>,
    /// How long the task took.
    pub seconds: f64,
    /// The rejects file, if a row was put there.
    pub rejects: Option<PathBuf>,
    /// The file that gives the reason for each failed row, if any failed.
    #[serde(skip)]
    pub reasons: Option<PathBuf>,
    /// Whether the task stopped with a checkpoint, or after tasks that a resumed run will not repeat.
    pub resumable: bool,
    /// Whether the task's last commit succeeded. A transform can still fail the task after that, as it closes.
    #[serde(skip)]
    pub is_committed: bool,
    /// What stopped the task.
    pub error: Option<Error>,
    /// What the task would do, in a preview.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
    /// The destination's columns, once they are planned.
    #[serde(skip)]
    pub columns: Vec<Column>,
    /// The transforms that are not row-independent, once they have seen their columns.
    #[serde(skip)]
    pub dependent_transforms: Vec<String>,
    /// The task's source, as messages show it. It is empty until the source is open.
    #[serde(skip)]
    pub source: String,
    /// The task's destination, as messages show it. It is empty until the destination is open.
    #[serde(skip)]
    pub destination: String,
    /// The destination columns whose types were inferred. As the destination's `types`, these make a package
    /// do the same.
    #[serde(skip)]
    pub inferred_types: Vec<(String, DataType)>,
}

impl TaskReport {
    /// What the statements of a SQL task have committed. `None` for any other kind of task.
    pub fn statements(&self) -> Option<QueryCounts> {
        (self.kind == TaskKind::Sql).then(|| self.queries.values().next().copied().unwrap_or_default())
    }

    /// The rows that failed in the task itself, and in the packages that it ran.
    pub fn all_rows_failed(&self) -> u64 {
        self.counts.rows_failed + self.inner.as_ref().map_or(0, |inner| inner.counts.rows_failed)
    }
}

/// Gives a task its `error` and its `status`, once its counts are final.
pub fn end_task(task: &mut TaskReport, error: Option<Error>) {
    task.status = match &error {
        Some(error) => error.status(),
        None if task.all_rows_failed() > 0 => Status::OkWithErrors,
        None => Status::Ok,
    };
    task.error = error;
}

impl Redact for TaskReport {
    fn redact(&mut self, secrets: &Secrets) {
        let Self { source, destination, rejects, reasons, error, preview, inner, .. } = self;
        redact_all([source, destination, rejects, reasons, error, preview, inner], secrets);
    }
}

/// How many rows a task has handled. The `rows_` figures count source rows, each of which is written, skipped or
/// failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Counts {
    /// The rows between `first_row` and `last_row` that were read.
    pub rows_read: u64,
    /// The rows that the destination took, also if a failure then undid them.
    pub rows_written: u64,
    /// The rows that a transform dropped, or that stopped the task without failing.
    pub rows_skipped: u64,
    /// The rows that failed.
    pub rows_failed: u64,
    /// The written rows that had failed until a failure phase recovered them.
    pub rows_recovered: u64,
    /// The destination rows that were committed.
    pub destination_rows: u64,
    /// The batches of at least one row that were completed.
    pub batches: u64,
}

impl Counts {
    /// Each count, for code that treats them all alike.
    pub(crate) fn fields(&mut self) -> [&mut u64; 7] {
        let Self {
            rows_read,
            rows_written,
            rows_skipped,
            rows_failed,
            rows_recovered,
            destination_rows,
            batches,
        } = self;
        [rows_read, rows_written, rows_skipped, rows_failed, rows_recovered, destination_rows, batches]
    }

    fn add(&mut self, mut other: Self) {
        self.fields().into_iter().zip(other.fields()).for_each(|(sum, more)| *sum += *more);
    }
}

/// What one query did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct QueryCounts {
    /// How often the query ran.
    pub runs: u64,
    /// The rows that the query inserted, updated or deleted.
    pub rows_affected: u64,
}

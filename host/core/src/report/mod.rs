//! What a run did.

pub mod column_list;
mod inner;
mod preview;
mod row_error;
mod wire;

use std::collections::BTreeMap;
use std::path::PathBuf;

use dtspump_package::TaskKind;
use dtspump_plugin::{Column, DataType};
use dtspump_runtime::variables::Secrets;
pub use inner::InnerRuns;
pub use inner::InnerTally;
pub use preview::{Mapping, Preview, PreviewColumn, PreviewRow};
pub use row_error::{FailedRow, RowError, RowErrorDetails, Side};
use serde::{Deserialize, Serialize};
pub use wire::WireReport;

use crate::error::{Error, Failure};
use crate::redact::Redact;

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
    /// Anything else went wrong.
    Failed,
}

impl Status {
    /// Whether the work was done.
    pub fn is_success(self) -> bool {
        self <= Self::OkWithErrors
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

    /// [`failure`](Self::failure) as data.
    pub fn failure_details(&self) -> Option<Failure> {
        let task = self.tasks.last().filter(|task| task.error.is_some());
        Some(Failure {
            task: task.map(|task| task.name.clone()),
            rows_committed: task.map_or(0, |task| task.counts.destination_rows),
            ..self.failure()?.details()
        })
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
    /// How it ended.
    pub status: Status,
    /// Its rows.
    #[serde(flatten)]
    pub counts: Counts,
    /// What each of its queries did, as far as that is committed. A SQL task has one, named `sql`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub queries: BTreeMap<String, QueryCounts>,
    /// What the packages that its transforms ran have done, if they ran any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inner: Option<InnerRuns>,
    /// How long it took.
    pub seconds: f64,
    /// The rejects file, if a row was put there.
    pub rejects: Option<PathBuf>,
    /// The file that gives the reason for each failed row, if any failed.
    #[serde(skip)]
    pub reasons: Option<PathBuf>,
    /// Whether it stopped with a checkpoint, or after tasks that a resumed run will not repeat.
    pub resumable: bool,
    /// Whether its last commit succeeded. A transform can still fail the task after that, as it closes.
    #[serde(skip)]
    pub is_committed: bool,
    /// What stopped it.
    pub error: Option<Error>,
    /// What it would do, in a preview.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
    /// The destination's columns, once they are planned.
    #[serde(skip)]
    pub columns: Vec<Column>,
    /// The transforms that are not row-independent, once they have seen their columns.
    #[serde(skip)]
    pub dependent_transforms: Vec<String>,
    /// Its source, as messages show it. It is empty until the source is open.
    #[serde(skip)]
    pub source: String,
    /// Its destination, in the same way.
    #[serde(skip)]
    pub destination: String,
    /// The destination columns that `Job::infer_types` gave a type. As the
    /// destination's `types`, these make a package do the same.
    #[serde(skip)]
    pub inferred_types: Vec<(String, DataType)>,
}

impl TaskReport {
    /// Gives it its `error` and its `status`, once its counts are final.
    pub fn end(&mut self, error: Option<Error>) {
        self.status = match &error {
            Some(error) => error.status(),
            None if self.all_rows_failed() > 0 => Status::OkWithErrors,
            None => Status::Ok,
        };
        self.error = error;
    }

    /// What the statements of a SQL task have committed. `None` for any other kind of task.
    pub fn statements(&self) -> Option<QueryCounts> {
        (self.kind == TaskKind::Sql).then(|| self.queries.values().next().copied().unwrap_or_default())
    }

    /// Its own, and those of the packages that it ran.
    pub fn all_rows_failed(&self) -> u64 {
        self.counts.rows_failed + self.inner.as_ref().map_or(0, |inner| inner.counts.rows_failed)
    }
}

/// The `rows_` figures count source rows. Each row that is read is written, skipped or failed.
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

/// What one query did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct QueryCounts {
    /// How often it ran.
    pub runs: u64,
    /// The rows that it inserted, updated or deleted.
    pub rows_affected: u64,
}

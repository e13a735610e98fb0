//! What a run did.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

use dtspump_plugin::{Column, DataType, Value};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::preview::Preview;
use crate::variables::text_form;

/// How a task or a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// No row failed.
    #[default]
    Ok,
    /// Some rows failed, within `max_errors`.
    OkWithErrors,
    /// More rows failed than `max_errors` allows.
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
    pub fn failed(error: Error) -> Self {
        Self { status: error.status(), error: Some(error), ..Self::default() }
    }

    /// What stopped the run, if anything did.
    pub fn failure(&self) -> Option<&Error> {
        self.error.as_ref().or_else(|| self.tasks.last()?.error.as_ref())
    }
}

/// What one task did.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct TaskReport {
    /// The task's name.
    pub name: String,
    /// How it ended.
    pub status: Status,
    /// Its rows.
    #[serde(flatten)]
    pub counts: Counts,
    /// What each of its queries did, as far as that is committed. A SQL task has one, named `sql`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub queries: BTreeMap<String, QueryCounts>,
    /// How long it took.
    pub seconds: f64,
    /// The rejects file, if a row was put there.
    pub rejects: Option<PathBuf>,
    /// The file that gives the reason for each failed row, if any failed.
    #[serde(skip)]
    pub reasons: Option<PathBuf>,
    /// Whether it stopped with a checkpoint, from which a run can resume.
    pub resumable: bool,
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
    /// The destination columns that [`Job::infer_types`](crate::Job::infer_types) gave a type. As the
    /// destination's `types`, these make a package do the same.
    #[serde(skip)]
    pub inferred_types: Vec<(String, DataType)>,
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

/// The step at which a row failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// Reading it.
    Source,
    /// Transforming it.
    Transform,
    /// Converting it for the destination, or writing it.
    Destination,
}

impl Side {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Transform => "transform",
            Self::Destination => "destination",
        }
    }
}

/// The source row that an error is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FailedRow {
    /// Each column's name, and its value as text. It is empty if the row could not be read.
    pub values: Vec<(String, Option<String>)>,
    /// Such a row, as a rejects file would have it.
    pub record: Option<String>,
}

impl FailedRow {
    pub(crate) fn value(name: &str, value: Value<'_>) -> (String, Option<String>) {
        (name.to_owned(), (value != Value::Null).then(|| text_form(value)))
    }
}

/// Why one row failed.
// Boxed, so that the results that hot loops return stay small.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RowError(Box<RowErrorDetails>);

/// The parts of a [`RowError`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RowErrorDetails {
    /// The source, as messages show it.
    #[serde(skip)]
    pub source: String,
    /// The file that has the row, if the source is several files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The source row, from 1. It is 0 for a header or footer row.
    pub row: u64,
    /// The line on which the row starts, if the source is a text file.
    pub line: Option<u64>,
    /// The step at which it failed.
    pub side: Side,
    /// The transform that failed it.
    pub transform: Option<String>,
    /// The column at fault, if that is known.
    pub column: Option<String>,
    /// The value at fault, or its first 200 characters.
    pub value: Option<String>,
    /// The cause, and the way out.
    pub message: String,
    /// Whether the row itself belongs in the rejects. A transform may ask that only the reason is kept.
    #[serde(skip)]
    pub keeps_row: bool,
    /// The row itself, if an [`Observer`](crate::Observer) wants it.
    #[serde(skip)]
    pub failed_row: Option<FailedRow>,
    /// Whether it is one more than `max_errors` allows.
    #[serde(skip)]
    pub stops_task: bool,
    /// Whether the source found the row to have no values at all, so that it is skipped and does not fail.
    #[serde(skip)]
    pub(crate) is_empty_row: bool,
}

impl RowError {
    #[cold]
    pub(crate) fn new(side: Side, message: impl fmt::Display) -> Self {
        Self(Box::new(RowErrorDetails {
            source: String::new(),
            file: None,
            row: 0,
            line: None,
            side,
            transform: None,
            column: None,
            value: None,
            message: message.to_string(),
            keeps_row: true,
            failed_row: None,
            stops_task: false,
            is_empty_row: false,
        }))
    }

    #[cold]
    pub(crate) fn empty_row() -> Self {
        let mut error = Self::new(Side::Source, "");
        error.is_empty_row = true;
        error
    }

    #[cold]
    pub(crate) fn null_in(side: Side, column: &str) -> Self {
        Self::new(side, "the value is NULL and the column is NOT NULL; fill it in, or let the column be NULL")
            .in_column(column)
    }

    #[cold]
    pub(crate) fn in_column(mut self, column: &str) -> Self {
        self.column = Some(column.to_owned());
        self
    }

    #[cold]
    pub(crate) fn with_value(self, value: Value<'_>) -> Self {
        match value {
            Value::Null => self,
            Value::Text(text) => self.with_text(text),
            _ => self.with_text(&text_form(value)),
        }
    }

    #[cold]
    pub(crate) fn with_text(mut self, text: &str) -> Self {
        self.value = Some(match text.char_indices().nth(200) {
            Some((cut, _)) => format!("{}...", &text[..cut]),
            None => text.to_owned(),
        });
        self
    }
}

impl Deref for RowError {
    type Target = RowErrorDetails;

    fn deref(&self) -> &RowErrorDetails {
        &self.0
    }
}

impl DerefMut for RowError {
    fn deref_mut(&mut self) -> &mut RowErrorDetails {
        &mut self.0
    }
}

impl fmt::Display for RowError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = [
            (!self.source.is_empty()).then(|| self.source.clone()),
            self.line.map(|line| format!("line {line}")),
            (self.row > 0).then(|| format!("row {}", self.row)),
            self.transform.as_ref().map(|transform| format!("transform {transform}")),
            self.column.as_ref().map(|column| format!("column {column}")),
            self.value.as_ref().map(|value| format!("value {value:?}")),
        ];
        let place: Vec<_> = place.into_iter().flatten().collect();
        let colon = if place.is_empty() { "" } else { ": " };
        write!(formatter, "{}{colon}{}", place.join(", "), self.message)
    }
}

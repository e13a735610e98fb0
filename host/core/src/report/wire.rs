//! A report or an error on its way from a child process to its parent.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use dtspump_package::{Origin, PackageError, Span, TaskKind};
use dtspump_plugin::{Column, DataType};
use serde::{Deserialize, Serialize};

use super::{Counts, InnerRuns, Preview, QueryCounts, Report, Status, TaskReport, column_list};
use crate::error::{Error, Failure};

/// A [`Report`], with the parts that its own JSON leaves out.
#[derive(Serialize, Deserialize)]
pub struct WireReport {
    status: Status,
    tasks: Vec<WireTask>,
    variables: serde_json::Map<String, serde_json::Value>,
    error: Option<WireError>,
}

/// A task's report, and beside it the parts that need another form to travel.
#[derive(Serialize, Deserialize)]
struct WireTask {
    #[serde(with = "TaskFields")]
    task: TaskReport,
    error: Option<WireError>,
    /// The rejects and the reasons, whose paths need not be UTF-8.
    files: [Option<OsString>; 2],
    /// The source of each failed row of the preview, which the JSON of a row error leaves out.
    failed_sources: Vec<String>,
    #[serde(with = "column_list")]
    inferred_types: Vec<Column>,
}

/// Each field of a [`TaskReport`], which the compiler holds this list to. A [`WireTask`] has the skipped ones.
#[derive(Serialize, Deserialize)]
#[serde(remote = "TaskReport")]
struct TaskFields {
    name: String,
    kind: TaskKind,
    status: Status,
    counts: Counts,
    queries: BTreeMap<String, QueryCounts>,
    inner: Option<InnerRuns>,
    seconds: f64,
    resumable: bool,
    is_committed: bool,
    preview: Option<Preview>,
    #[serde(with = "column_list")]
    columns: Vec<Column>,
    dependent_transforms: Vec<String>,
    source: String,
    destination: String,
    #[serde(skip)]
    error: Option<Error>,
    #[serde(skip)]
    rejects: Option<PathBuf>,
    #[serde(skip)]
    reasons: Option<PathBuf>,
    #[serde(skip)]
    inferred_types: Vec<(String, DataType)>,
}

impl From<Report> for WireReport {
    fn from(Report { status, tasks, variables, error }: Report) -> Self {
        let column = |(name, data_type)| Column { name, data_type, nullable: true };
        let sources = |it: &Preview| Vec::from_iter(it.failed.iter().map(|error| error.source.clone()));
        let task = |mut task: TaskReport| WireTask {
            error: task.error.take().map(Into::into),
            files: [task.rejects.take(), task.reasons.take()].map(|path| path.map(Into::into)),
            failed_sources: task.preview.iter().flat_map(sources).collect(),
            inferred_types: task.inferred_types.drain(..).map(column).collect(),
            task,
        };
        Self { status, tasks: tasks.into_iter().map(task).collect(), variables, error: error.map(Into::into) }
    }
}

impl From<WireReport> for Report {
    fn from(WireReport { status, tasks, variables, error }: WireReport) -> Self {
        let task = |WireTask { mut task, error, files, failed_sources, inferred_types }| {
            let failed = task.preview.iter_mut().flat_map(|preview| &mut preview.failed);
            failed.zip(failed_sources).for_each(|(error, source)| error.source = source);
            let [rejects, reasons] = files.map(|path| path.map(PathBuf::from));
            let inferred_types = inferred_types.into_iter().map(|it| (it.name, it.data_type)).collect();
            TaskReport { error: error.map(Into::into), rejects, reasons, inferred_types, ..task }
        };
        Self { status, tasks: tasks.into_iter().map(task).collect(), variables, error: error.map(Into::into) }
    }
}

/// An [`Error`] as plain data. The kinds to which a caller responds in a way of their own keep their form.
#[derive(Serialize, Deserialize)]
pub enum WireError {
    Package {
        message: String,
        span: Option<Span>,
        help: Option<String>,
        origin: Option<Box<(OsString, String)>>,
        transform: Option<Box<str>>,
    },
    CommitInDoubt(String),
    Overtaken,
    Cancelled,
    OutputClosed,
    Other(Box<Failure>),
}

impl From<Error> for WireError {
    fn from(error: Error) -> Self {
        match error {
            Error::Package(PackageError { message, span, help, origin, transform }) => {
                let origin = origin.map(|it| Box::new((it.path.clone().into(), it.text.clone())));
                Self::Package { message, span, help, origin, transform }
            }
            Error::CommitInDoubt { database } => Self::CommitInDoubt(database),
            Error::Overtaken => Self::Overtaken,
            Error::Cancelled => Self::Cancelled,
            Error::OutputClosed => Self::OutputClosed,
            other => Self::Other(other.details().into()),
        }
    }
}

impl From<WireError> for Error {
    fn from(error: WireError) -> Self {
        match error {
            WireError::Package { message, span, help, origin, transform } => {
                let origin = origin.map(|it| Arc::new(Origin { path: it.0.into(), text: it.1 }));
                Self::Package(PackageError { message, span, help, origin, transform })
            }
            WireError::CommitInDoubt(database) => Self::CommitInDoubt { database },
            WireError::Overtaken => Self::Overtaken,
            WireError::Cancelled => Self::Cancelled,
            WireError::OutputClosed => Self::OutputClosed,
            WireError::Other(failure) => Self::Isolated(failure),
        }
    }
}

//! A report or an error on its way from a child process to its parent.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use dtspump_package::{Origin, PackageError, Span, TaskKind};
use dtspump_plugin::Column;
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

#[derive(Serialize, Deserialize)]
struct WireTask {
    name: String,
    kind: TaskKind,
    status: Status,
    counts: Counts,
    queries: BTreeMap<String, QueryCounts>,
    seconds: f64,
    files: [Option<OsString>; 2],
    resumable: bool,
    is_committed: bool,
    inner: Option<InnerRuns>,
    error: Option<WireError>,
    preview: Option<Preview>,
    /// The source of each failed row of the preview, which the JSON of a row error leaves out.
    failed_sources: Vec<String>,
    ends: [String; 2],
    #[serde(with = "column_list")]
    columns: Vec<Column>,
    #[serde(with = "column_list")]
    inferred_types: Vec<Column>,
    dependent_transforms: Vec<String>,
}

impl From<Report> for WireReport {
    fn from(report: Report) -> Self {
        let task = |task: TaskReport| WireTask {
            name: task.name,
            kind: task.kind,
            status: task.status,
            counts: task.counts,
            queries: task.queries,
            seconds: task.seconds,
            files: [task.rejects, task.reasons].map(|path| path.map(Into::into)),
            resumable: task.resumable,
            is_committed: task.is_committed,
            inner: task.inner,
            error: task.error.map(Into::into),
            failed_sources: task
                .preview
                .iter()
                .flat_map(|it| &it.failed)
                .map(|it| it.source.clone())
                .collect(),
            preview: task.preview,
            dependent_transforms: task.dependent_transforms,
            ends: [task.source, task.destination],
            columns: task.columns,
            inferred_types: task
                .inferred_types
                .into_iter()
                .map(|(name, data_type)| Column { name, data_type, nullable: true })
                .collect(),
        };
        let Report { status, tasks, variables, error } = report;
        Self { status, tasks: tasks.into_iter().map(task).collect(), variables, error: error.map(Into::into) }
    }
}

impl From<WireReport> for Report {
    fn from(report: WireReport) -> Self {
        let task = |mut task: WireTask| {
            let failed = task.preview.iter_mut().flat_map(|preview| &mut preview.failed);
            failed.zip(task.failed_sources).for_each(|(error, source)| error.source = source);
            let ([rejects, reasons], [source, destination]) =
                (task.files.map(|it| it.map(PathBuf::from)), task.ends);
            TaskReport {
                name: task.name,
                kind: task.kind,
                status: task.status,
                counts: task.counts,
                queries: task.queries,
                seconds: task.seconds,
                rejects,
                reasons,
                resumable: task.resumable,
                is_committed: task.is_committed,
                inner: task.inner,
                error: task.error.map(Into::into),
                preview: task.preview,
                dependent_transforms: task.dependent_transforms,
                source,
                destination,
                columns: task.columns,
                inferred_types: task.inferred_types.into_iter().map(|it| (it.name, it.data_type)).collect(),
            }
        };
        let WireReport { status, tasks, variables, error } = report;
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
        origin: Option<(OsString, String)>,
        transform: Option<Box<str>>,
    },
    CommitInDoubt(String),
    Overtaken,
    Cancelled,
    OutputClosed,
    Other(Failure),
}

impl From<Error> for WireError {
    fn from(error: Error) -> Self {
        match error {
            Error::Package(PackageError { message, span, help, origin, transform }) => {
                let origin = origin.map(|origin| (origin.path.clone().into(), origin.text.clone()));
                Self::Package { message, span, help, origin, transform }
            }
            Error::CommitInDoubt { database } => Self::CommitInDoubt(database),
            Error::Overtaken => Self::Overtaken,
            Error::Cancelled => Self::Cancelled,
            Error::OutputClosed => Self::OutputClosed,
            other => Self::Other(other.details()),
        }
    }
}

impl From<WireError> for Error {
    fn from(error: WireError) -> Self {
        match error {
            WireError::Package { message, span, help, origin, transform } => {
                let origin = origin.map(|(path, text)| Arc::new(Origin { path: path.into(), text }));
                Self::Package(PackageError { message, span, help, origin, transform })
            }
            WireError::CommitInDoubt(database) => Self::CommitInDoubt { database },
            WireError::Overtaken => Self::Overtaken,
            WireError::Cancelled => Self::Cancelled,
            WireError::OutputClosed => Self::OutputClosed,
            WireError::Other(failure) => Self::Isolated(Box::new(failure)),
        }
    }
}

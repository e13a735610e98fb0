//! A report on its way from a child process to its parent.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use dtspump_package::TaskKind;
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
    error: Option<Failure>,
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
    error: Option<Failure>,
    preview: Option<Preview>,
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
            error: task.error.as_ref().map(Error::details),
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
        Self {
            status,
            tasks: tasks.into_iter().map(task).collect(),
            variables,
            error: error.as_ref().map(Error::details),
        }
    }
}

impl From<WireReport> for Report {
    fn from(report: WireReport) -> Self {
        let error_of = |failure: Option<Failure>| failure.map(|failure| Error::Isolated(Box::new(failure)));
        let task = |task: WireTask| {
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
                error: error_of(task.error),
                preview: task.preview,
                dependent_transforms: task.dependent_transforms,
                source,
                destination,
                columns: task.columns,
                inferred_types: task.inferred_types.into_iter().map(|it| (it.name, it.data_type)).collect(),
            }
        };
        let WireReport { status, tasks, variables, error } = report;
        Self { status, tasks: tasks.into_iter().map(task).collect(), variables, error: error_of(error) }
    }
}

//! Errors and reports, as C structs.

use std::ffi::{c_char, c_int};
use std::ptr;

use dtspump::{Failure, Report, TaskReport};

use crate::border::CArena;
use crate::value::CPair;

#[repr(C)]
pub struct CError {
    code: c_int,
    message: *const c_char,
    task: *const c_char,
    row: u64,
    column: *const c_char,
    plugin: *const c_char,
    rows_committed: u64,
}

#[repr(C)]
struct CTaskReport {
    name: *const c_char,
    rows_read: u64,
    rows_written: u64,
    rows_skipped: u64,
    rows_failed: u64,
    rows_committed: u64,
    seconds: f64,
    columns: *const CPair,
    column_count: usize,
}

#[repr(C)]
pub struct CReport {
    error: *const CError,
    tasks: *const *const CTaskReport,
    task_count: usize,
    variables: *const CPair,
    variable_count: usize,
    json: *const c_char,
}

/// A report, and all that it points at. The default stands in while a job moves from one state to the next.
#[derive(Default)]
pub struct OwnedCReport {
    pub report: *const CReport,
    /// The message of the report's error.
    pub failure: Option<String>,
    _arena: CArena,
}

impl OwnedCReport {
    pub fn new(report: &Report) -> Self {
        let (mut arena, failure) = (CArena::default(), report.failure_details());
        let tasks = report.tasks.iter().map(|task| arena.task(task)).collect();
        let variables = report.variables.iter().map(|(name, value)| {
            let text = || value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            (name.as_str(), (!value.is_null()).then(text))
        });
        let lent = CReport {
            error: failure.as_ref().map_or(ptr::null(), |failure| arena.error(failure)),
            tasks: arena.list(tasks),
            task_count: report.tasks.len(),
            variables: arena.fields(variables),
            variable_count: report.variables.len(),
            json: arena.text(&*json(report)),
        };
        Self { report: arena.list(vec![lent]), failure: failure.map(|it| it.message), _arena: arena }
    }
}

/// The report as JSON, or just its status if it has a path that is not UTF-8.
fn json(report: &Report) -> String {
    let brief =
        |cause: serde_json::Error| serde_json::json!({"status": report.status, "error": cause.to_string()});
    serde_json::to_string(report).unwrap_or_else(|cause| brief(cause).to_string())
}

impl CArena {
    pub fn error(&mut self, failure: &Failure) -> *const CError {
        let error = CError {
            code: failure.code as c_int,
            message: self.text(&*failure.message),
            task: self.text(failure.task.as_deref()),
            row: failure.row.unwrap_or(0),
            column: self.text(failure.column.as_deref()),
            plugin: self.text(failure.plugin.as_deref()),
            rows_committed: failure.rows_committed,
        };
        self.list(vec![error])
    }

    fn task(&mut self, task: &TaskReport) -> *const CTaskReport {
        let lent = CTaskReport {
            name: self.text(&*task.name),
            rows_read: task.counts.rows_read,
            rows_written: task.counts.rows_written,
            rows_skipped: task.counts.rows_skipped,
            rows_failed: task.counts.rows_failed,
            rows_committed: task.counts.destination_rows,
            seconds: task.seconds,
            columns: self.columns(&task.columns),
            column_count: task.columns.len(),
        };
        self.list(vec![lent])
    }
}

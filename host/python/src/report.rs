//! Reports and errors as JSON, with the parts that the command's `--json` leaves out.

use dtspump::{Report, RowError};
use serde_json::{Value, json};

pub fn report_json(report: &Report) -> String {
    let tasks = report.tasks.iter().map(|task| {
        let columns = task.columns.iter().map(|column| (&column.name, column.column_type().to_string()));
        json!({
            "name": task.name,
            "kind": task.kind,
            "status": task.status,
            "counts": task.counts,
            "queries": task.queries,
            "inner": task.inner,
            "seconds": task.seconds,
            "rejects": task.rejects.as_ref().map(|path| path.to_string_lossy()),
            "resumable": task.resumable,
            "columns": Vec::from_iter(columns),
            "dependent_transforms": task.dependent_transforms,
        })
    });
    let (tasks, failure) = (Vec::from_iter(tasks), report.failure_details());
    json!({"status": report.status, "tasks": tasks, "variables": report.variables, "failure": failure})
        .to_string()
}

pub fn row_error_json(error: &RowError) -> Value {
    let mut json = json!(error);
    json["file"] = json!(error.file);
    json["values"] = json!(error.failed_row.as_ref().map(|row| &row.values));
    json["record"] = json!(error.failed_row.as_ref().map(|row| &row.record));
    json
}

//! The public API of dtspump. Programs use it through the crate `dtspump`, which adds the command.

#![warn(missing_docs)]

mod job;
pub mod package;
pub mod plugin_check;
pub mod process;
mod risk;

pub use dtspump_core::caller::{Flow, LogLevel, LogLine, Observer, Progress};
pub use dtspump_core::error::{Error, ErrorCode, FailedRow, Failure, RowError, RowErrorDetails, Side};
pub use dtspump_core::report::{
    Counts, InnerRuns, Mapping, Preview, PreviewColumn, PreviewRow, QueryCounts, Report, Status, TaskReport,
};
pub use dtspump_plugin as sdk;
pub use dtspump_plugin::{Column, DataType, Value};
pub use dtspump_plugin_host::catalog;
pub use dtspump_pump::checkpoint::Start;
pub use dtspump_runtime::variables;
#[cfg(feature = "arrow")]
pub use job::stream;
pub use job::{FunctionError, Functions, Isolation, Job, serve_isolated_run};
pub use risk::{may_crash, only_table};

/// `text` with `***` for each of `secrets`, and for each password in a URL or a connection string.
///
/// Reports and events are redacted already. This is for a program's own messages, which may quote its arguments.
pub fn redact(text: &str, secrets: &variables::Secrets) -> String {
    let mut text = text.to_owned();
    dtspump_package::redact::Redact::redact(&mut text, secrets);
    text
}

//! The public API of dtspump. Programs use it through the crate `dtspump`, which adds the command.

#![warn(missing_docs)]

mod job;
pub mod package;

pub use dtspump_core::caller::{Flow, LogLevel, LogLine, Observer, Progress};
pub use dtspump_core::error::{Error, ErrorCode, Failure};
pub use dtspump_core::report::{
    Counts, FailedRow, InnerRuns, Mapping, Preview, PreviewColumn, PreviewRow, QueryCounts, Report, RowError,
    RowErrorDetails, Side, Status, TaskReport,
};
pub use dtspump_plugin as sdk;
pub use dtspump_plugin::{Column, DataType, Value};
pub use dtspump_plugin_host::catalog;
pub use dtspump_pump::checkpoint::Start;
pub use dtspump_runtime::variables;
#[cfg(feature = "arrow")]
pub use job::stream;
pub use job::{FunctionError, Functions, Isolation, Job, serve_isolated_run};
// What is hidden serves a front that owns its process, as the command does, and may change in any version.
#[doc(hidden)]
pub use {
    dtspump_connectors::{CONNECTORS, only_table, recover_database},
    dtspump_core::crash,
    dtspump_core::files::remove_unfinished_files,
    dtspump_core::os::{reserve_standard_output, standard_output},
    dtspump_core::redact::Redact,
    dtspump_plugin_check as plugin_check,
};

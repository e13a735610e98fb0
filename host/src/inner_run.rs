//! Packages that a transform runs from inside a task.

use std::sync::Arc;

use crate::crash::keeping_counts;
use crate::error::Error;
use crate::listener::Listener;
use crate::observer::LogLine;
use crate::package::{Package, PackageError};
use crate::report::{Report, RowError};
use crate::restart::Start;
use crate::run::{Purpose, RunOptions, not_started, run_tasks};
use crate::variables::Variables;

/// How deep packages may run inside one another.
const MOST_NESTING: usize = 8;

/// A run, as the objects that its transforms create know it.
pub struct OuterRun {
    pub package: Package,
    pub options: RunOptions,
    /// The number of runs that it is inside.
    pub depth: usize,
}

impl OuterRun {
    /// Runs a package for one of this run's transforms.
    pub fn run_inside(&self, package: &Package, variables: Variables) -> Report {
        let listener = Arc::new(InnerListener(self.options.listener.clone()));
        let (start, infer_types) = (Start::Fresh, false);
        let options = RunOptions {
            variables: Vec::new(),
            values: Vec::new(),
            caller: None,
            task: None,
            start,
            infer_types,
            listener,
            ..self.options.clone()
        };
        let ran = match self.depth + 1 {
            depth @ ..=MOST_NESTING => {
                keeping_counts(|| run_tasks(package, &options, Purpose::Run, variables, depth))
            }
            _ => Err(PackageError::new(format!(
                "packages may run inside one another only {MOST_NESTING} deep"
            ))
            .into()),
        };
        ran.unwrap_or_else(|error| not_started(package, error))
    }
}

/// Passes on what an inner run has to say, but not its progress.
struct InnerListener(Arc<dyn Listener>);

impl Listener for InnerListener {
    fn notice(&self, text: &str) {
        self.0.notice(text);
    }

    fn log(&self, line: &LogLine) {
        self.0.log(line);
    }

    fn row_failed(&self, error: &RowError) {
        if !error.stops_task {
            self.0.notice(&format!("a row failed in an inner package: {error}"));
        }
    }

    fn catch_up(&self) -> Result<(), Error> {
        self.0.catch_up()
    }
}

//! Packages that a transform runs from inside a task.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use dtspump_core::caller::{Listener, LogLine};
use dtspump_core::crash::{self, CrashNote, keeping_counts};
use dtspump_core::error::{Error, RowError};
use dtspump_core::mutex::lock;
use dtspump_core::report::{InnerTally, add_inner_runs, inner_runs_of};
use dtspump_package::{Package, PackageError};
use dtspump_plugin_host::objects::OuterRun;
use dtspump_pump::checkpoint::Start;
use dtspump_runtime::variables::Variables;

use super::{not_started, run_tasks};
use crate::options::{Purpose, RunOptions};

/// How deep packages may run inside one another.
const MOST_NESTING: usize = 8;

/// What a run shares with the runs that it is inside.
#[derive(Clone, Default)]
pub struct Nesting {
    /// The number of runs that this one is inside.
    pub depth: usize,
    /// The rejects files that this run or any outer run has written.
    rejects: Arc<Mutex<HashSet<PathBuf>>>,
}

impl Nesting {
    pub fn note_rejects(&self, path: &Path) {
        lock(&self.rejects).extend(path.canonicalize());
    }

    pub fn has_written_rejects(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| lock(&self.rejects).contains(&path))
    }
}

/// The object through which a run's transforms see its package and run others.
pub fn outer_run(
    package: &Package,
    options: &RunOptions,
    nesting: &Nesting,
    tally: InnerTally,
) -> Arc<OuterRun> {
    let nesting = Nesting { depth: nesting.depth + 1, ..nesting.clone() };
    let options = RunOptions {
        variables: Vec::new(),
        values: Vec::new(),
        caller: None,
        task: None,
        start: Start::Fresh,
        infer_types: false,
        listener: Arc::new(InnerListener(options.listener.clone(), tally.clone())),
        ..options.clone()
    };
    let run_inside = move |package: &Package, variables: Variables| {
        variables.share_secrets(&options.secrets);
        let ran = if nesting.depth > MOST_NESTING {
            Err(PackageError::new(format!("packages may run inside one another only {MOST_NESTING} deep"))
                .into())
        } else {
            keeping_counts(|| run_tasks(package, &options, Purpose::Run, variables, &nesting, None))
        };
        let report = ran.unwrap_or_else(|error| not_started(package, error));
        crash::note(|| CrashNote::InnerRun(inner_runs_of(&report)));
        add_inner_runs(&mut lock(&tally), inner_runs_of(&report));
        report
    };
    Arc::new(OuterRun { package: package.clone(), run_inside: Box::new(run_inside) })
}

/// Passes on what an inner run has to say, but not its progress.
struct InnerListener(Arc<dyn Listener>, InnerTally);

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

    /// Each run of a package that names its rejects renames those of the run before.
    fn rejects_renamed(&self, old: &Path, new: &Path) {
        let mut tally = lock(&self.1);
        let mut listed = tally.iter_mut().flat_map(|runs| &mut runs.rejects);
        if let Some(path) = listed.rfind(|path| **path == old.to_string_lossy()) {
            *path = new.display().to_string();
        }
        self.0.rejects_renamed(old, new);
    }

    fn catch_up(&self) -> Result<(), Error> {
        self.0.catch_up()
    }
}

//! What the packages that a task's transforms ran have done.

use std::sync::{Arc, Mutex};

use dtspump_package::redact::{Redact, redacted_path};
use dtspump_runtime::variables::Secrets;
use serde::{Deserialize, Serialize};

use super::{Counts, Report};

/// The sums over all the packages that a task's transforms ran, and those that ran inside them in turn. Their
/// commits stay, whatever becomes of the task.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InnerRuns {
    /// How many packages were run.
    pub runs: u64,
    /// The rows of the packages' tasks.
    #[serde(flatten)]
    pub counts: Counts,
    /// The statements that the packages' SQL tasks committed.
    pub statements: u64,
    /// The packages' rejects files.
    pub rejects: Vec<String>,
}

/// The sums so far for the packages that the running task has run.
pub type InnerTally = Arc<Mutex<Option<InnerRuns>>>;

/// The sums for one run of a package.
pub fn inner_runs_of(report: &Report) -> InnerRuns {
    let mut sum = InnerRuns { runs: 1, ..InnerRuns::default() };
    for task in &report.tasks {
        match task.statements() {
            Some(sql) => sum.statements += sql.runs,
            None => sum.counts.add(task.counts),
        }
        sum.rejects.extend(task.rejects.iter().map(|path| path.display().to_string()));
        task.inner.iter().for_each(|inner| sum.add(inner.clone()));
    }
    sum
}

/// Adds `more` runs to those that a task has had so far, if it has had any.
pub fn add_inner_runs(so_far: &mut Option<InnerRuns>, more: InnerRuns) {
    so_far.get_or_insert_default().add(more);
}

impl InnerRuns {
    fn add(&mut self, other: Self) {
        self.runs += other.runs;
        self.counts.add(other.counts);
        self.statements += other.statements;
        // A file that a package names is the same for each of its runs.
        let last = self.rejects.last().cloned();
        self.rejects.extend(other.rejects.into_iter().filter(|path| Some(path) != last.as_ref()));
    }

    /// Whether the packages have changed anything.
    pub fn has_committed(&self) -> bool {
        self.counts.destination_rows > 0 || self.statements > 0
    }
}

impl Redact for InnerRuns {
    fn redact(&mut self, secrets: &Secrets) {
        for path in &mut self.rejects {
            if let Some(shown) = redacted_path(path, secrets) {
                *path = shown;
            }
        }
    }
}

//! What the packages that a task's transforms ran have done.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::{Counts, Report};

/// The sums over all the packages that a task's transforms ran, and those that ran inside them in turn. Their
/// commits stay, whatever becomes of the task.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InnerRuns {
    /// How many packages were run.
    pub runs: u64,
    /// The rows of their tasks.
    #[serde(flatten)]
    pub counts: Counts,
    /// The statements that their SQL tasks committed.
    pub statements: u64,
    /// Their rejects files.
    pub rejects: Vec<String>,
}

/// What the packages that the running task has run have done so far.
pub type InnerTally = Arc<Mutex<Option<InnerRuns>>>;

impl InnerRuns {
    pub fn of(report: &Report) -> Self {
        let mut sum = Self { runs: 1, ..Self::default() };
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

    pub fn add(&mut self, other: Self) {
        self.runs += other.runs;
        self.counts.add(other.counts);
        self.statements += other.statements;
        // A file that a package names is the same for each of its runs.
        let last = self.rejects.last().cloned();
        self.rejects.extend(other.rejects.into_iter().filter(|path| Some(path) != last.as_ref()));
    }

    /// Whether they have changed anything.
    pub fn has_committed(&self) -> bool {
        self.counts.destination_rows > 0 || self.statements > 0
    }
}

impl Counts {
    fn add(&mut self, other: Self) {
        self.rows_read += other.rows_read;
        self.rows_written += other.rows_written;
        self.rows_skipped += other.rows_skipped;
        self.rows_failed += other.rows_failed;
        self.rows_recovered += other.rows_recovered;
        self.destination_rows += other.destination_rows;
        self.batches += other.batches;
    }
}

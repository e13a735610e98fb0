//! Checkpoints: what a task saves with each batch, so that it can go on from there.

mod format;
pub mod identity;
mod keeper;
mod saved;
mod source_hash;
mod state;
mod store;
mod target_rows;

use std::collections::BTreeMap;
use std::path::PathBuf;

use dtspump_package::PackageError;
pub use format::{Carry, Checkpoint, Extent, SavedRejects};
pub use identity::source_identity;
pub use keeper::Keeper;
pub use saved::{Saved, SavedVariables};
use serde::{Deserialize, Serialize};
pub use source_hash::{SourceHash, hash_rows};
pub use store::{Store, Stored};

/// Where a run starts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    /// At the beginning. It stops if a task has a checkpoint for the same source.
    #[default]
    Fresh,
    /// At the first task that has a checkpoint, after its last committed batch.
    Resume,
    /// At the beginning, and checkpoints are discarded.
    Restart,
    /// With this file of mended rejects as the source of the task that made it.
    Retry(PathBuf),
}

/// The checkpoint from which a task goes on.
pub struct Stopped {
    pub id: String,
    pub turn: String,
    pub checkpoint: Checkpoint,
}

/// The variables to which `--set` now gives other values than the `old` ones that it gave the stopped run.
pub fn changed_settings<'a>(
    old: &BTreeMap<String, String>,
    settings: &'a [(String, String)],
) -> Vec<&'a str> {
    let changed = settings.iter().filter(|(name, text)| old.get(name) != Some(text));
    changed.map(|(name, _)| name.as_str()).collect()
}

pub fn unfinished(task: &str, old: &Stored) -> PackageError {
    let rows = old.read(task).map(|it| format!(", with {} rows committed", it.counts.destination_rows));
    PackageError::new(format!(
        "task {task} is still running, or was left unfinished{}",
        rows.unwrap_or_default()
    ))
    .help("--resume goes on from its last batch; --restart starts from the first row, and takes no row back")
}

//! Checkpoints: what a task saves with each batch, so that it can go on from there.

mod checkpointer;
mod format;
pub mod identity;
mod saved;
mod source_hash;
mod state;
mod table;
mod target_rows;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use checkpointer::Checkpointer;
pub use format::{CarriedState, Checkpoint, FilePrefix, InferredType, SavedRejects, from_versioned_json};
pub use identity::source_identity;
pub use saved::{SavedValue, SavedVariables, settings_to_store};
use serde::{Deserialize, Serialize};
pub use source_hash::{SourceHash, hash_rows};
pub use table::{CheckpointTable, StoredCheckpoint};

/// Where a run starts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    /// At the beginning. It stops if a task has a checkpoint for the same source.
    #[default]
    Fresh,
    /// After the tasks that have finished, and after the last committed batch of the one that stopped.
    Resume,
    /// At the beginning, and checkpoints are discarded.
    Restart,
    /// With this file of mended rejects as the source of the task that made it.
    Retry(PathBuf),
}

/// The checkpoint from which a task goes on.
pub struct ResumePoint {
    pub stored: StoredCheckpoint,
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

//! What a run shares with the runs that it is inside.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use dtspump_core::mutex::lock;

#[derive(Clone, Default)]
pub struct Nesting {
    /// The number of runs that this one is inside.
    pub depth: usize,
    /// The rejects files that this run or any outer run has written.
    rejects: Arc<Mutex<HashSet<PathBuf>>>,
}

impl Nesting {
    pub fn one_deeper(&self) -> Self {
        Self { depth: self.depth + 1, ..self.clone() }
    }

    pub fn note_rejects(&self, path: &Path) {
        lock(&self.rejects).extend(path.canonicalize());
    }

    pub fn has_written_rejects(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| lock(&self.rejects).contains(&path))
    }
}

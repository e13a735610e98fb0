//! What a checkpoint holds, and its stored form.

use std::collections::BTreeMap;

use dtspump_core::report::{Counts, InnerRuns};
use serde::{Deserialize, Serialize};

use super::saved::{Saved, SavedVariables};
use super::state::States;

/// Raise it for any change that an older dtspump would misread, the hashes included.
const VERSION: u32 = 2;

/// How far a task had come at its last commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub counts: Counts,
    /// Without the rejects files, which a later inner run may rename.
    #[serde(default)]
    pub inner: Option<InnerRuns>,
    /// The number of the last source row that is done.
    pub last_row: u64,
    /// Of the source's column names, and the rows so far.
    pub source_hash: u64,
    /// What `--set` gave the run, less the secrets.
    pub settings: BTreeMap<String, String>,
    pub variables_at_start: SavedVariables,
    pub variables: SavedVariables,
    pub rejects: SavedRejects,
    pub carry: Carry,
    /// The destination's table has at least this many rows, for as long as it has those that were committed.
    #[serde(default)]
    pub fewest_rows: u64,
    /// Whether another load has since found the table with fewer.
    #[serde(default)]
    pub has_lost_rows: bool,
    /// Whether the table did not show the rows of the first batch, as when a trigger moves them or a policy hides
    /// them. A count then tells nothing.
    #[serde(default)]
    pub hides_rows: bool,
}

/// What the transforms hand on from one source row to the next.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Carry {
    /// The destination cells, if SkipInsert or `PreserveDestRows` left values in any.
    pub cells: Vec<Saved>,
    /// Whether a transform has said NoMoreRows.
    pub wants_no_more: bool,
    /// `None` if the transforms ran side by side, and in format 1.
    pub states: Option<States>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SavedRejects {
    /// The file's name, if the run made it up.
    pub name: Option<String>,
    pub rows: Extent,
    pub reasons: Extent,
}

/// The start of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Extent {
    pub length: u64,
    pub hash: u64,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    rest: T,
}

impl Checkpoint {
    pub fn to_text(&self) -> String {
        serde_json::to_string(&Versioned { version: VERSION, rest: self }).expect("every key is text")
    }

    pub fn from_text(text: &str) -> Result<Self, String> {
        let damaged = |cause: serde_json::Error| format!("it is damaged ({cause})");
        match serde_json::from_str::<Versioned<BTreeMap<String, serde_json::Value>>>(text)
            .map_err(damaged)?
            .version
        {
            1..=VERSION => serde_json::from_str(text).map_err(damaged),
            other => Err(format!("it has format {other}, and this dtspump reads formats up to {VERSION}")),
        }
    }

    /// How many rows the table must show, if it is sure to keep `most_kept` of those that are written.
    pub fn rows_to_show(&self, most_kept: u64) -> u64 {
        if self.hides_rows { 0 } else { self.counts.destination_rows.min(most_kept) }
    }

    /// Whether a batch has been committed. Until then the destination is as the task found it.
    pub fn has_begun(&self) -> bool {
        self.counts.batches > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_named() {
        assert!(Checkpoint::from_text(r#"{"version": 3, "other": []}"#).unwrap_err().contains("format 3"));
    }
}

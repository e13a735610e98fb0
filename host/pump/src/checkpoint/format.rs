//! What a checkpoint holds, and its stored form.

use std::collections::{BTreeMap, BTreeSet};

use dtspump_core::report::{Counts, InnerRuns};
use dtspump_package::content::type_name;
use dtspump_plugin::DataType;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::saved::{SavedValue, SavedVariables};
use super::state::TransformStates;
use super::target_rows::ExpectedRows;

/// The checkpoint's format. Raise it for any change that an older dtspump would misread, the hashes included.
pub(super) const VERSION: u32 = 2;

/// How far a task had come at its last commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    #[serde(default)]
    pub(super) version: u32,
    /// Random text that tells this checkpoint from any other run's for the same source. It is empty in format 1.
    #[serde(default)]
    pub token: String,
    /// A digest of the files, tables and SQL of the tasks before this one, salted with `token`. It is empty if
    /// the task ran without them, and `None` in format 1.
    pub earlier_tasks: Option<String>,
    /// The id for each source that the task has read, since a resume may give it a mended one under a new name.
    #[serde(default)]
    pub(super) source_ids: BTreeSet<String>,
    pub counts: Counts,
    /// What inner packages have done, without their rejects files, which a later inner run may rename.
    #[serde(default)]
    pub inner: Option<InnerRuns>,
    /// The number of the last source row that is done.
    pub last_row: u64,
    /// The hash of the source's column names, and the rows so far.
    pub source_hash: u64,
    /// What `--set` gave the run, less the secrets.
    pub settings: BTreeMap<String, String>,
    pub variables_at_start: SavedVariables,
    pub variables: SavedVariables,
    pub rejects: SavedRejects,
    /// The types that inference gave the new table, if it looked at text.
    pub inferred_types: Option<Vec<InferredType>>,
    #[serde(rename = "carry")]
    pub carried: CarriedState,
    #[serde(flatten)]
    pub expected_rows: ExpectedRows,
}

/// The type that inference gave a column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InferredType {
    pub name: String,
    #[serde(rename = "type", with = "type_name")]
    pub data_type: DataType,
}

/// What the transforms hand on from one source row to the next.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CarriedState {
    /// The destination cells, if SkipInsert or `PreserveDestRows` left values in any.
    pub cells: Vec<SavedValue>,
    /// Whether a transform has said NoMoreRows.
    pub wants_no_more: bool,
    /// The transforms' own state. `None` if they ran side by side, and in format 1.
    pub states: Option<TransformStates>,
}

/// How much of a task's rejects was safely on disk at a commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SavedRejects {
    /// The file's name, if the run made it up.
    pub name: Option<String>,
    pub rows: FilePrefix,
    pub reasons: FilePrefix,
}

/// The length and the hash of the start of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FilePrefix {
    pub length: u64,
    pub hash: u64,
}

/// Reads a JSON object whose `version`, if it has one, is at most `newest`. An error says why it cannot be used.
pub fn from_versioned_json<T: DeserializeOwned>(json: &[u8], newest: u32) -> Result<T, String> {
    let damaged = |cause: serde_json::Error| format!("it is damaged ({cause})");
    let json: serde_json::Value = serde_json::from_slice(json).map_err(damaged)?;
    match json["version"].as_u64().filter(|&version| version > newest.into()) {
        Some(other) => Err(format!("it has format {other}, and this dtspump reads formats up to {newest}")),
        None => serde_json::from_value(json).map_err(damaged),
    }
}

impl Checkpoint {
    pub fn to_text(&self) -> String {
        serde_json::to_string(self).expect("every key is text")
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
        let read = from_versioned_json::<Checkpoint>(br#"{"version": 3, "other": []}"#, VERSION);
        assert!(read.unwrap_err().contains("format 3"));
    }
}

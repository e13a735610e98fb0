//! The lines of a run's record, in their stored form, and the progress that they add up to.

use std::collections::HashMap;

use dtspump_pump::checkpoint::SavedVariables;
use serde::{Deserialize, Serialize};

use crate::fingerprint::{Fingerprint, RunValues};

/// The record's format. Raise it for any change that an older dtspump would misread.
pub const VERSION: u32 = 1;

/// One line of a record.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub enum Entry {
    /// The run starts or goes on. `variables` has those that the command has set.
    Run { version: u32, salt: String, values: RunValues, variables: SavedVariables },
    /// A task has reached another stage. The entry takes the place of that task's earlier ones.
    Task(TaskEntry),
}

/// How far a task has come.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The task can run again, from its checkpoint if it has one.
    #[default]
    Begun,
    /// The task is making its last commit, which removes its checkpoint. So the checkpoint tells the outcome.
    Committing,
    /// The task is making a commit whose outcome only a look in the destination can tell.
    InDoubt,
    Finished,
}

/// What is known of the last attempt at a task.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskEntry {
    pub name: String,
    pub stage: Stage,
    /// The task's work. `None` if only a later task's checkpoint says that the task has finished.
    pub fingerprint: Option<Fingerprint>,
    /// The key of the task's checkpoint, if its destination is a database.
    pub checkpoint: Option<String>,
    /// Whether the task is known to have committed a batch.
    pub has_batches: bool,
    /// The variables that the task has set.
    pub changes: SavedVariables,
    /// The variables that the task used and did not set.
    pub inputs: SavedVariables,
    pub rows_failed: u64,
    /// Whether the task committed any row. `None` if no run saw it end.
    pub has_rows: Option<bool>,
    /// The whole path of the task's rejects.
    pub rejects: Option<String>,
    /// Whether another run, or a task that ran again, may since have changed what the task wrote.
    pub is_overwritten: bool,
    /// Whether it was an earlier task of this run that may have done so.
    pub is_undone: bool,
}

/// How far a run has come.
#[derive(Default)]
pub struct RunProgress {
    /// Random text that goes into each digest of the record.
    pub salt: String,
    pub values: RunValues,
    /// The variables that commands have set, which is how the first task finds them.
    pub variables: SavedVariables,
    /// The tasks that have begun, by name.
    pub tasks: HashMap<String, TaskEntry>,
}

impl RunProgress {
    pub fn add(&mut self, entry: Entry) {
        match entry {
            Entry::Run { salt, values, variables, .. } => {
                // A value that a later command gives wins over what the tasks so far have set.
                for task in self.tasks.values_mut() {
                    variables.names().for_each(|name| task.changes.remove(name));
                }
                self.salt = salt;
                self.values.update(values);
                self.variables.update(&variables);
            }
            Entry::Task(task) => _ = self.tasks.insert(task.name.clone(), task),
        }
    }

    /// The entry of the task with this name, if the task has finished.
    pub fn finished(&self, name: &str) -> Option<&TaskEntry> {
        self.tasks.get(name).filter(|task| task.stage == Stage::Finished)
    }

    /// Whether any task has, or may have, made its last commit.
    pub fn has_work_done(&self) -> bool {
        self.tasks.values().any(|task| task.stage != Stage::Begun)
    }
}

//! The events of a run's record, in their stored form, and what they add up to.

use std::collections::{BTreeMap, HashSet};

use dtspump_pump::checkpoint::SavedVariables;
use serde::{Deserialize, Serialize};

/// Raise it for any change that an older dtspump would misread.
pub const VERSION: u32 = 1;

/// Each `variables` has only those that have changed since the event before.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The first line. Its `variables` leave out those that are as the package declares them.
    Started {
        version: u32,
        #[serde(flatten)]
        given: Given,
        variables: SavedVariables,
    },
    /// A resumed run goes on, perhaps with other values.
    Set {
        #[serde(flatten)]
        given: Given,
        variables: SavedVariables,
    },
    /// A run with other values has come after this one.
    Followed,
    /// A task is about to make its first change.
    Begun(Begun),
    /// That task is about to make its last commit.
    Committing { evidence: Evidence, variables: SavedVariables },
    /// That commit is known to have failed.
    Undone,
    /// That commit has succeeded.
    Finished {
        variables: SavedVariables,
        #[serde(default)]
        outcome: Outcome,
    },
}

/// What tells one run of a package from another.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Given {
    /// What `--set` gave the run, less the secrets.
    pub settings: BTreeMap<String, String>,
    /// Digests of its connections' places and of its variables from the environment.
    #[serde(default)]
    pub hidden: BTreeMap<String, String>,
}

/// What is known of a task whose end was seen.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// The variables that it used and did not set.
    pub inputs: SavedVariables,
    pub rows_failed: u64,
    /// Whether it committed any row, if that is known.
    #[serde(default)]
    pub has_rows: Option<bool>,
    /// The whole path of its rejects.
    pub rejects: Option<String>,
}

pub struct Finished {
    pub begun: Begun,
    /// The variables that had changed since the task before began.
    pub changes: SavedVariables,
    pub outcome: Outcome,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Begun {
    pub task: String,
    /// A digest of its ends or its SQL.
    pub identity: Option<String>,
    /// Whether `--task` ran it, and so without the variables that earlier tasks had set.
    #[serde(default)]
    pub is_alone: bool,
    /// A digest of the name, size and time of each of its source files.
    pub files: Vec<String>,
    /// A digest of each variable that it takes from the environment.
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
    /// The id of its checkpoint, if its destination is a database.
    pub checkpoint: Option<String>,
}

/// How to tell, after a kill, whether a task's last commit took effect.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// The commit removes the task's checkpoint.
    Checkpoint,
    /// There is no need, since the task gives the same result when it runs twice.
    Repeatable,
    /// Only the user can tell.
    None,
}

impl Event {
    /// For a task whose last commit is known to have succeeded, though nobody saw it end.
    pub fn finished_unseen() -> Self {
        Self::Finished { variables: SavedVariables::default(), outcome: Outcome::default() }
    }

    pub fn to_line(&self) -> String {
        serde_json::to_string(self).expect("every key is text") + "\n"
    }

    pub fn from_line(line: &[u8]) -> Result<Self, String> {
        let damaged = |cause: serde_json::Error| format!("it is damaged ({cause})");
        let json: serde_json::Value = serde_json::from_slice(line).map_err(damaged)?;
        match json.get("version").filter(|&version| version != VERSION) {
            Some(other) => Err(format!("it has format {other}, and this dtspump reads format {VERSION}")),
            None => serde_json::from_value(json).map_err(damaged),
        }
    }
}

/// How far a run has come.
#[derive(Default)]
pub struct History {
    pub given: Given,
    /// Whether a run with other values has come since this one stopped.
    pub is_followed: bool,
    /// The variables as the last task to finish left them.
    pub variables: SavedVariables,
    pub finished: Vec<Finished>,
    finished_names: HashSet<String>,
    /// The task that has begun, and has not finished.
    pub open: Option<Begun>,
    /// That task's last commit, if nobody saw it end, with the variables that it would leave.
    pub in_doubt: Option<(Evidence, SavedVariables)>,
    /// The variables that have changed since the last task to finish began.
    changes: SavedVariables,
}

impl History {
    pub fn of(events: Vec<Event>) -> Self {
        let mut history = Self::default();
        events.into_iter().for_each(|event| history.add(event));
        history
    }

    pub fn has_finished(&self, task: &str) -> bool {
        self.finished_names.contains(task)
    }

    /// Whether a run that went on from here would differ from a new one.
    pub fn has_progress(&self) -> bool {
        !self.finished.is_empty() || self.in_doubt.is_some()
    }

    pub fn add(&mut self, event: Event) {
        match event {
            Event::Started { given, variables, .. } | Event::Set { given, variables } => {
                self.given.settings.extend(given.settings);
                self.given.hidden.extend(given.hidden);
                self.is_followed = false;
                self.change(variables);
            }
            Event::Followed => self.is_followed = true,
            Event::Begun(begun) => {
                // A user who goes on with another task has found that the commit in doubt took effect.
                let is_next = self.open.as_ref().is_some_and(|open| open.task != begun.task);
                if is_next && self.in_doubt.is_some() && !self.has_finished(&begun.task) {
                    self.add(Event::finished_unseen());
                }
                (self.open, self.in_doubt) = (Some(begun), None);
            }
            Event::Committing { evidence, variables } => self.in_doubt = Some((evidence, variables)),
            Event::Undone => self.in_doubt = None,
            Event::Finished { variables, outcome } => self.finish(variables, outcome),
        }
    }

    fn finish(&mut self, variables: SavedVariables, outcome: Outcome) {
        let Some(begun) = self.open.take() else { return };
        self.finished_names.insert(begun.task.clone());
        self.finished.push(Finished { begun, changes: std::mem::take(&mut self.changes), outcome });
        let at_commit = self.in_doubt.take().map(|(_, variables)| variables);
        at_commit.into_iter().chain([variables]).for_each(|variables| self.change(variables));
    }

    fn change(&mut self, variables: SavedVariables) {
        self.changes.update(&variables);
        self.variables.update(&variables);
    }
}

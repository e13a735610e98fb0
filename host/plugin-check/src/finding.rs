//! What the checks found.

use std::fmt::Display;

use dtspump_core::report::Status;
use serde::{Deserialize, Serialize};

/// How one check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The plugin keeps the rule.
    Passed,
    /// What the plugin did is allowed, and is often a mistake.
    Warning,
    /// The plugin breaks the rule.
    Failed,
    /// The rule does not apply to the plugin, or an earlier check has to pass first.
    Skipped,
}

/// One check of one class.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckResult {
    /// The check's name.
    pub name: &'static str,
    /// What the check asks of a plugin.
    pub rule: &'static str,
    /// How the check ended.
    pub status: Verdict,
    /// What the check found. It may be empty.
    pub message: String,
    /// The name of an earlier check that failed, if this one was skipped for that reason.
    #[serde(skip)]
    pub blocked_by: Option<&'static str>,
}

/// The checks of one class.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClassReport {
    /// The class's name, which is empty if the plugin did not load.
    pub class: String,
    /// The checks, in order.
    pub checks: Vec<CheckResult>,
    /// The time that a row takes on one thread, with the host's work on its cells.
    pub nanoseconds_per_row: Option<f64>,
}

/// The checks of a plugin.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PluginReport {
    /// `Failed` if any check failed, and otherwise `Ok`.
    pub status: Status,
    /// The plugin, as it was named.
    pub plugin: String,
    /// Each class that was checked.
    pub classes: Vec<ClassReport>,
}

impl PluginReport {
    pub(super) fn new(plugin: &str, classes: Vec<ClassReport>) -> Self {
        let report = Self { status: Status::Ok, plugin: plugin.into(), classes };
        Self { status: if report.count(Verdict::Failed) > 0 { Status::Failed } else { Status::Ok }, ..report }
    }

    /// The number of checks that ended so.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.classes.iter().flat_map(|class| &class.checks).filter(|check| check.status == verdict).count()
    }
}

/// Why a check did not simply pass.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Finding {
    pub verdict: Verdict,
    pub message: String,
}

pub(super) type Outcome = Result<(), Finding>;

impl Finding {
    pub fn fail(message: impl Display) -> Self {
        Self { verdict: Verdict::Failed, message: message.to_string() }
    }

    pub fn warn(message: impl Display) -> Self {
        Self { verdict: Verdict::Warning, message: message.to_string() }
    }

    pub fn skip(message: impl Display) -> Self {
        Self { verdict: Verdict::Skipped, message: message.to_string() }
    }
}

pub(super) fn require(holds: bool, failure: impl Display) -> Outcome {
    if holds { Ok(()) } else { Err(Finding::fail(failure)) }
}

/// Goes through `outcomes` up to the first failure. Without one, it gives the first warning. It is skipped
/// only if they all are.
pub(super) fn worst(outcomes: impl IntoIterator<Item = Outcome>) -> Outcome {
    let mut so_far: Option<Outcome> = None;
    let rank = |outcome: &Outcome| match outcome.as_ref().map_err(|finding| finding.verdict) {
        Err(Verdict::Skipped) => 0,
        Ok(()) | Err(Verdict::Passed) => 1,
        Err(Verdict::Warning) => 2,
        Err(Verdict::Failed) => 3,
    };
    for outcome in outcomes {
        if rank(&outcome) == 3 {
            return outcome;
        } else if so_far.as_ref().is_none_or(|so_far| rank(so_far) < rank(&outcome)) {
            so_far = Some(outcome);
        }
    }
    so_far.unwrap_or_else(|| Err(Finding::skip("there is nothing to try with these columns")))
}

//! Takes each class of a plugin through the checks, as steps that another process can do.

use std::time::Duration;

use dtspump_core::connector::Connectors;
use dtspump_core::error::Error;
use dtspump_package::PackageError;
use dtspump_package::redact::Redact;
use serde::{Deserialize, Serialize};

use super::checks::{CHECKS, Check, CheckBody, CheckStage};
use super::finding::{CheckResult, ClassReport, Finding, PluginReport, Verdict};
use super::sample::Sample;
use super::settings::PluginCheck;
use super::{Subject, Trial, rows, search};

/// Loading may have to compile the plugin, so it gets this many times the time limit.
const LOAD_TIME_FACTOR: u32 = 10;

/// One check of one class. Only a step runs the plugin's code, so a step may crash or hang.
#[derive(Deserialize, Serialize)]
pub struct CheckStep {
    /// The place of the check in [`CHECKS`].
    check: usize,
    class: String,
    sample: Sample,
    pub time_limit: Duration,
}

/// What came of a [`CheckStep`].
#[derive(Deserialize, Serialize)]
pub struct StepResult(Result<Discovery, Finding>);

/// What a step that passed has learnt.
#[derive(Deserialize, Serialize)]
enum Discovery {
    Nothing,
    /// The classes to check, or why the caller has named the plugin wrongly.
    Classes(Result<Vec<String>, String>),
    Sample(Sample),
    NanosecondsPerRow(f64),
}

impl CheckStep {
    /// Does the step in this process.
    pub fn run(&self, settings: &PluginCheck, connectors: &'static dyn Connectors) -> StepResult {
        let subject = Subject::new(settings, connectors).map_err(Finding::fail);
        StepResult(subject.and_then(|subject| self.discover(&subject)))
    }

    fn discover(&self, subject: &Subject) -> Result<Discovery, Finding> {
        let Self { class, sample, .. } = self;
        let trial = || -> Result<_, Finding> {
            let transform = subject.load(Some(class)).map_err(Finding::fail)?;
            let trial = Trial { subject, transform, limit: self.time_limit };
            Ok(if sample.is_utf16 { trial.in_utf16() } else { trial })
        };
        match CHECKS[self.check].run {
            CheckBody::Load => subject.classes().map(Discovery::Classes),
            CheckBody::Object(run) => run(&trial()?).map(|()| Discovery::Nothing),
            CheckBody::Schema => search::find_sample(&trial()?).map(Discovery::Sample),
            CheckBody::Rows(run) => run(&trial()?, sample).map(|()| Discovery::Nothing),
            CheckBody::Speed => rows::speed(&trial()?, sample).map(Discovery::NanosecondsPerRow),
        }
    }
}

/// Runs the checks on each class of a plugin, and never loads the plugin itself.
///
/// `run_step` does a step, or says how its process was lost. `on_result` gets a class's report after each check.
pub fn check_plugin(
    settings: &PluginCheck,
    connectors: &'static dyn Connectors,
    run_step: &dyn Fn(CheckStep) -> Result<StepResult, Error>,
    on_result: &mut dyn FnMut(&ClassReport),
) -> Result<PluginReport, PackageError> {
    let subject = Subject::new(settings, connectors)?;
    let checker = Checker { subject: &subject, run_step };
    let classes = match checker.step(0, "", &Sample::default()) {
        Ok(Discovery::Classes(classes)) => classes.map_err(PackageError::new)?.into_iter().map(Ok).collect(),
        other => vec![other.map(|_| String::new())],
    };
    let classes = classes.into_iter().map(|class| checker.check_class(class, on_result)).collect();
    Ok(PluginReport::new(&subject.spec.plugin, classes))
}

struct Checker<'a> {
    subject: &'a Subject,
    run_step: &'a dyn Fn(CheckStep) -> Result<StepResult, Error>,
}

impl Checker<'_> {
    fn step(&self, check: usize, class: &str, sample: &Sample) -> Result<Discovery, Finding> {
        let factor = if CHECKS[check].stage == CheckStage::Load { LOAD_TIME_FACTOR } else { 1 };
        let time_limit = self.subject.settings.time_limit.saturating_mul(factor);
        match (self.run_step)(CheckStep { check, class: class.into(), sample: sample.clone(), time_limit }) {
            Ok(StepResult(result)) => result,
            Err(Error::Transform { row: Some(row), message, .. }) => {
                Err(Finding::fail(format!("row {row}: {message}")))
            }
            Err(Error::Transform { message, .. }) => Err(Finding::fail(message)),
            Err(other) => Err(Finding::fail(other)),
        }
    }

    fn is_wanted(&self, check: &Check) -> bool {
        let only = &self.subject.settings.only;
        let is_named = |check: &Check| only.iter().any(|name| name == check.name);
        let is_needed = || CHECKS.iter().any(|later| is_named(later) && later.stage > check.stage);
        only.is_empty() || is_named(check) || check.stage.is_essential() && is_needed()
    }

    fn check_class(
        &self,
        loaded: Result<String, Finding>,
        notify: &mut dyn FnMut(&ClassReport),
    ) -> ClassReport {
        let class = loaded.clone().unwrap_or_default();
        let mut report = ClassReport { class, checks: Vec::new(), nanoseconds_per_row: None };
        let mut sample = Sample::default();
        // One fault would otherwise fail every later check, and hide which it is.
        let mut blocker: Option<&Check> = None;
        for (index, check) in CHECKS.iter().enumerate().filter(|(_, check)| self.is_wanted(check)) {
            let blocked_by = blocker.filter(|failed| failed.stage < check.stage).map(|failed| failed.name);
            let outcome = match (check.run, blocked_by) {
                (_, Some(failed)) => Err(Finding::skip(format!("`{failed}` has to pass first"))),
                (CheckBody::Load, _) => loaded.clone().map(|_| Discovery::Nothing),
                _ => self.step(index, &report.class, &sample),
            };
            let (mut status, mut message) = (Verdict::Passed, String::new());
            match outcome {
                Ok(Discovery::Nothing | Discovery::Classes(_)) => {}
                Ok(Discovery::Sample(found)) => (message, sample) = (found.to_string(), found),
                Ok(Discovery::NanosecondsPerRow(speed)) => report.nanoseconds_per_row = Some(speed),
                Err(finding) => (status, message) = (finding.verdict, finding.message),
            }
            message.redact(&self.subject.context().variables.secrets());
            let blocks_others = check.stage.is_essential() || check.stage == CheckStage::Contract;
            if status == Verdict::Failed && blocks_others {
                blocker.get_or_insert(check);
            }
            let Check { name, rule, .. } = *check;
            report.checks.push(CheckResult { name, rule, status, message, blocked_by });
            notify(&report);
        }
        report
    }
}

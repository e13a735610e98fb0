//! Checks that a plugin keeps the contract of `dtspump.h`.
//!
//! Each check drives the plugin through the same instances, cells and host objects as a run. A check may
//! crash or hang, so the caller of [`check_plugin`] gives each a process of its own.

mod checks;
mod finding;
mod from_package;
mod independence;
mod memory;
mod object;
mod rows;
mod sample;
mod search;
mod session;
mod set_up;
mod values;

use std::path::PathBuf;
use std::time::Duration;

use checks::{CHECKS, Check, Run, Stage};
use dtspump_core::connector::Connectors;
use dtspump_core::crash::{Method, Trail};
use dtspump_core::error::Error;
use dtspump_core::redact::Redact;
use dtspump_package::{Package, PackageError, TextBinding, TransformSpec};
use dtspump_plugin::Column;
use dtspump_plugin_host::load::{LoadCause, LoadError, Loader, pass_script};
use dtspump_plugin_host::objects::Surroundings;
use dtspump_plugin_host::{Instance, Recipe};
use dtspump_runtime::variables::Variables;
use finding::Finding;
pub use finding::{CheckResult, ClassReport, PluginReport, Verdict};
use from_package::Use;
use sample::Sample;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Loading may have to compile the plugin, so it gets this many times the limit.
const LOAD_PATIENCE: u32 = 10;

/// A plugin, and how it is to be set up.
pub struct Subject {
    spec: TransformSpec,
    folder: PathBuf,
    /// Columns that are given, and so need not be found.
    source: Vec<Column>,
    destination: Vec<Column>,
    used_in: Option<Use>,
}

impl Subject {
    /// A transform outside any package. For a side that is left empty, columns that it accepts are found.
    pub fn new(spec: TransformSpec, source: Vec<Column>, destination: Vec<Column>) -> Self {
        Self { spec, folder: PathBuf::new(), source, destination, used_in: None }
    }

    /// A plugin as a package first uses it: with its parameters, its columns and the source's first rows.
    pub fn in_package(
        connectors: &'static dyn Connectors,
        plugin: &str,
        class: Option<&str>,
        package: Package,
        task: Option<&str>,
        settings: Vec<(String, String)>,
    ) -> Result<Self, PackageError> {
        let folder = package.folder.clone();
        let (spec, used_in) = Use::find(connectors, plugin, class, package, task, settings)?;
        Ok(Self { folder, used_in: Some(used_in), ..Self::new(spec, Vec::new(), Vec::new()) })
    }

    fn load(&self, class: Option<&str>) -> Result<Recipe, LoadError> {
        let (mut spec, loader) = (self.spec.clone(), Loader::new(true, true));
        let class = Trail::new(&spec.plugin)
            .during(Method::Load, || loader.load(&spec.plugin, class, &self.folder))?;
        pass_script(&mut spec, &loader).expect("`check_plugin` has tried it");
        Ok(Recipe { name: spec.name.as_ref().unwrap_or(&spec.plugin).to_string(), class, spec })
    }

    /// They are those of a preview, so that a transform which asks writes no files.
    fn surroundings(&self) -> Surroundings {
        let variables = self.used_in.as_ref().map_or_else(Variables::default, Use::variables);
        Surroundings { variables, base_folder: self.folder.clone(), preview: true, ..Surroundings::default() }
    }

    /// The classes to check. The inner error says that the command is wrong, and not the plugin.
    fn classes(&self) -> Result<Result<Vec<String>, String>, Finding> {
        use LoadCause::{AmbiguousClass, MissingFile, UnknownClass, UnknownName};
        match self.load(self.spec.class.as_deref().map(String::as_str)) {
            Ok(recipe) => Ok(Ok(vec![recipe.class.name().to_owned()])),
            Err(LoadError { cause: AmbiguousClass(classes), .. }) => Ok(Ok(classes)),
            Err(
                error @ LoadError { cause: MissingFile(_) | UnknownName { .. } | UnknownClass { .. }, .. },
            ) => Ok(Err(error.to_string())),
            Err(error) => Err(Finding::fail(error)),
        }
    }
}

/// What the caller of [`check_plugin`] does for it.
pub trait Harness {
    /// Runs `work` in another process and gives its text, or says how it died or outlasted `limit`.
    fn isolate(&mut self, limit: Duration, work: &dyn Fn() -> String) -> Result<String, Error>;
    /// Hears that the checks of a class are about to start.
    fn class_started(&mut self, _class: &str) {}
    /// Hears of each check as it ends.
    fn checked(&mut self, _result: &CheckResult) {}
}

/// The name of each check, in order.
pub fn check_names() -> impl Iterator<Item = &'static str> {
    CHECKS.iter().map(|check| check.name)
}

/// Runs the checks on each class of a plugin, each under `limit`. If `only` names any, it runs those and the
/// ones that they depend on. This process never loads the plugin.
pub fn check_plugin(
    subject: &Subject,
    only: &[String],
    limit: Duration,
    harness: &mut dyn Harness,
) -> Result<PluginReport, PackageError> {
    pass_script(&mut subject.spec.clone(), &Loader::new(true, true))?;
    let mut checker = Checker { subject, only, limit, harness };
    let classes = match checker.isolated(limit.saturating_mul(LOAD_PATIENCE), || subject.classes()) {
        Ok(classes) => classes.map_err(PackageError::new)?.into_iter().map(Ok).collect(),
        Err(finding) => vec![Err(finding)],
    };
    let classes = classes.into_iter().map(|class| checker.check_class(class)).collect();
    Ok(PluginReport::new(&subject.spec.plugin, classes))
}

/// A loaded class, in the process of one check.
struct Trial<'a> {
    subject: &'a Subject,
    recipe: Recipe,
    /// The check's time limit.
    limit: Duration,
}

impl Trial<'_> {
    fn with(&self, change: impl FnOnce(&mut TransformSpec)) -> Self {
        let Recipe { name, class, spec } = &self.recipe;
        let mut recipe = Recipe { name: name.clone(), class: class.clone(), spec: spec.clone() };
        change(&mut recipe.spec);
        Trial { recipe, ..*self }
    }

    fn in_utf16(&self) -> Self {
        self.with(|spec| spec.text = TextBinding::Utf16)
    }

    /// The trial in which the plugin accepted the sample.
    fn suited_to(&self, sample: &Sample) -> Self {
        if sample.is_utf16 { self.in_utf16() } else { self.with(|_| ()) }
    }

    /// An instance that has had no call yet.
    fn create(&self) -> Result<Instance, PackageError> {
        Instance::create(&self.recipe, &self.subject.surroundings()).inspect(session::pin_host_objects)
    }

    /// An instance that has been called up to the last `AddVariable`.
    fn start(&self) -> Result<Instance, PackageError> {
        let mut instance = self.create()?;
        instance.introduce(&self.recipe, &mut drop)?;
        Ok(instance)
    }

    /// An instance that has accepted the sample's columns.
    fn validate(&self, sample: &Sample) -> Result<Instance, PackageError> {
        let mut instance = self.create()?;
        session::introduce(&mut instance, &self.recipe, sample)?;
        Ok(instance)
    }
}

struct Checker<'a> {
    subject: &'a Subject,
    only: &'a [String],
    limit: Duration,
    harness: &'a mut dyn Harness,
}

impl Checker<'_> {
    fn isolated<T: Serialize + DeserializeOwned>(
        &mut self,
        limit: Duration,
        work: impl Fn() -> Result<T, Finding>,
    ) -> Result<T, Finding> {
        let work = || serde_json::to_string(&work()).expect("a finding is plain data");
        let answer = self.harness.isolate(limit, &work).map_err(|error| match error {
            Error::Transform { row: Some(row), message, .. } => {
                Finding::fail(format!("row {row}: {message}"))
            }
            Error::Transform { message, .. } => Finding::fail(message),
            other => Finding::fail(other),
        })?;
        serde_json::from_str(&answer).map_err(|_| Finding::fail("it spoilt the memory of the check"))?
    }

    fn tried<T: Serialize + DeserializeOwned>(
        &mut self,
        class: &str,
        work: impl Fn(&Trial<'_>) -> Result<T, Finding>,
    ) -> Result<T, Finding> {
        let (subject, limit) = (self.subject, self.limit);
        let load = || subject.load(Some(class)).map_err(Finding::fail);
        self.isolated(limit, || work(&Trial { subject, recipe: load()?, limit }))
    }

    fn is_wanted(&self, check: &Check) -> bool {
        let is_named = |check: &Check| self.only.iter().any(|name| name == check.name);
        let is_needed = || CHECKS.iter().any(|later| is_named(later) && later.stage > check.stage);
        self.only.is_empty() || is_named(check) || check.stage.is_essential() && is_needed()
    }

    fn check_class(&mut self, loaded: Result<String, Finding>) -> ClassReport {
        let class = loaded.clone().unwrap_or_default();
        self.harness.class_started(&class);
        let mut report = ClassReport { class: class.clone(), checks: Vec::new(), nanoseconds_per_row: None };
        let mut sample = Sample::default();
        // One fault would otherwise fail every later check, and hide which it is.
        let mut blocker: Option<&Check> = None;
        for check in CHECKS {
            if !self.is_wanted(check) {
                continue;
            }
            let outcome = match (check.run, blocker.filter(|failed| failed.stage < check.stage)) {
                (_, Some(failed)) => Err(Finding::skip(format!("`{}` has to pass first", failed.name))),
                (Run::Load, _) => loaded.clone().map(|_| String::new()),
                (Run::Object(run), _) => self.tried(&class, run).map(|()| String::new()),
                (Run::Schema, _) => self.tried(&class, search::find_sample).map(|found| {
                    sample = found;
                    sample.to_string()
                }),
                (Run::Rows(run), _) => self
                    .tried(&class, |trial| run(&trial.suited_to(&sample), &sample))
                    .map(|()| String::new()),
                (Run::Speed, _) => {
                    self.tried(&class, |trial| rows::speed(&trial.suited_to(&sample), &sample)).map(|speed| {
                        report.nanoseconds_per_row = Some(speed);
                        String::new()
                    })
                }
            };
            let Finding { verdict, mut message } = outcome
                .map_or_else(|finding| finding, |message| Finding { verdict: Verdict::Passed, message });
            message.redact(&self.subject.surroundings().variables.secrets());
            if verdict == Verdict::Failed && (check.stage.is_essential() || check.stage == Stage::Contract) {
                blocker.get_or_insert(check);
            }
            let result = CheckResult { name: check.name, rule: check.rule, status: verdict, message };
            self.harness.checked(report.checks.push_mut(result));
        }
        report
    }
}

//! Checks that a plugin keeps the contract of `dtspump.h`.
//!
//! Each check drives the plugin through the same instances, cells and host objects as a run. A check may
//! crash or hang, so each is a [`CheckStep`], which the caller of [`check_plugin`] has another process do.

mod checker;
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
mod settings;
mod values;

use std::path::PathBuf;
use std::time::Duration;

pub use checker::{CheckStep, StepResult, check_plugin};
use checks::CHECKS;
use dtspump_core::connector::Connectors;
use dtspump_package::{PackageError, TextBinding, TransformSpec, parse_parameters};
use dtspump_plugin_host::LoadedTransform;
use dtspump_plugin_host::load::{LoadCause, LoadError, Loader, pass_script};
use dtspump_runtime::instance::Instance;
use dtspump_runtime::objects::Context;
use dtspump_runtime::variables::Parameter;
use finding::Finding;
pub use finding::{CheckResult, ClassReport, PluginReport, Verdict};
use from_package::PackageUse;
use sample::Sample;
pub use settings::PluginCheck;

/// A plugin, and how it is to be set up.
struct Subject {
    spec: TransformSpec,
    folder: PathBuf,
    settings: PluginCheck,
    used_in: Option<PackageUse>,
}

impl Subject {
    fn new(settings: &PluginCheck, connectors: &'static dyn Connectors) -> Result<Self, PackageError> {
        let PluginCheck { plugin, class, package, .. } = settings;
        let (spec, used_in) = if let Some(package) = package {
            PackageUse::find(connectors, settings, package.clone()).map(|(spec, it)| (spec, Some(it)))?
        } else {
            let as_text = |(key, text): &(String, String)| (key.clone(), Parameter::Text(text.clone()));
            let parameters = match &settings.parameters {
                Some(toml) => parse_parameters(toml)?,
                None if settings.text_parameters.is_empty() => Parameter::None,
                None => Parameter::Table(settings.text_parameters.iter().map(as_text).collect()),
            };
            let (plugin, class) = (plugin.clone().into(), class.clone().map(Into::into));
            (TransformSpec { plugin, class, parameters: parameters.into(), ..TransformSpec::default() }, None)
        };
        pass_script(&mut spec.clone(), &Loader::new(true, true))?;
        let folder = package.as_ref().map(|package| package.folder.clone()).unwrap_or_default();
        Ok(Self { spec, folder, settings: settings.clone(), used_in })
    }

    fn load(&self, class: Option<&str>) -> Result<LoadedTransform, LoadError> {
        let (mut spec, loader) = (self.spec.clone(), Loader::new(true, true));
        let class = loader.load(&spec.plugin, class, &self.folder)?;
        pass_script(&mut spec, &loader).expect("`Subject::new` has tried it");
        Ok(LoadedTransform { name: spec.name.as_ref().unwrap_or(&spec.plugin).to_string(), class, spec })
    }

    /// The context of a preview, so that a transform which asks writes no files.
    fn context(&self) -> Context {
        let variables = self.used_in.as_ref().map(|it| it.variables(&self.settings)).unwrap_or_default();
        Context { variables, base_folder: self.folder.clone(), preview: true, ..Context::default() }
    }

    /// The classes to check. The inner error says that the command is wrong, and not the plugin.
    fn classes(&self) -> Result<Result<Vec<String>, String>, Finding> {
        use LoadCause::{AmbiguousClass, MissingFile, UnknownClass, UnknownName};
        match self.load(self.spec.class.as_deref().map(String::as_str)) {
            Ok(transform) => Ok(Ok(vec![transform.class.name().to_owned()])),
            Err(error) => match error.cause {
                AmbiguousClass(classes) => Ok(Ok(classes)),
                MissingFile(_) | UnknownName { .. } | UnknownClass { .. } => Ok(Err(error.to_string())),
                _ => Err(Finding::fail(error)),
            },
        }
    }
}

/// The name of each check, in order.
pub fn check_names() -> impl Iterator<Item = &'static str> {
    CHECKS.iter().map(|check| check.name)
}

/// A loaded class, in the process of one check.
struct Trial<'a> {
    subject: &'a Subject,
    transform: LoadedTransform,
    /// The check's time limit.
    limit: Duration,
}

impl Trial<'_> {
    fn with(&self, change: impl FnOnce(&mut TransformSpec)) -> Self {
        let mut transform = self.transform.clone();
        change(&mut transform.spec);
        Trial { transform, ..*self }
    }

    fn in_utf16(&self) -> Self {
        self.with(|spec| spec.text = TextBinding::Utf16)
    }

    /// An instance that has had no call yet.
    fn create(&self) -> Result<Instance, PackageError> {
        self.transform.create(&self.subject.context()).inspect(session::pin_host_objects)
    }

    /// An instance that has been called up to the last `AddVariable`.
    fn start(&self) -> Result<Instance, PackageError> {
        let mut instance = self.create()?;
        self.transform.initialize(&mut instance, &mut drop)?;
        Ok(instance)
    }

    /// An instance that has accepted the sample's columns.
    fn validate(&self, sample: &Sample) -> Result<Instance, PackageError> {
        let mut instance = self.create()?;
        self.set_up(&mut instance, sample)?;
        Ok(instance)
    }

    /// Makes the calls from an instance's creation to its first phase.
    fn set_up(&self, instance: &mut Instance, sample: &Sample) -> Result<(), PackageError> {
        let (columns, names) = (sample.columns(), sample.destination_names());
        self.transform.initialize(instance, &mut drop)?;
        self.transform.describe(instance, &columns.source, sample.is_listed.then_some(&names), &mut drop)?;
        self.transform.validate(instance, &columns, &mut drop)
    }
}

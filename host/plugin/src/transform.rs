//! Loads the plugins that a task names, and sets their instances up. What goes wrong here is a mistake in the package.

use std::path::Path;

use dtspump_core::crash::track_named_calls;
use dtspump_core::rows::{ColumnSchema, Slot};
use dtspump_package::{Checked, Located, PackageError, Task, TextBinding, TransformSpec, some_of};
use dtspump_plugin::{Output, TransformFlags};
use dtspump_runtime::binding::BoundColumn;
use dtspump_runtime::failure::TransformError;
use dtspump_runtime::failure::TransformErrorCause::FailedCall;
use dtspump_runtime::instance::{Instance, InstanceOptions, TransformClass};
use dtspump_runtime::keys::{column_lists, named_parameter};
use dtspump_runtime::log::Log;
use dtspump_runtime::objects::{Context, HostObjects};
use dtspump_runtime::tracker::Method;
use dtspump_runtime::variables::Parameter;

use crate::load::{Loader, pass_script};

/// One of a task's transforms, with its plugin loaded. It makes instances, on any thread.
#[derive(Clone)]
pub struct LoadedTransform {
    pub name: String,
    pub class: TransformClass,
    pub spec: TransformSpec,
}

/// The columns that one transform reads and writes.
pub struct TransformColumns {
    pub source: Vec<(ColumnSchema, Slot)>,
    /// The place of each column of `source` among all the source's columns.
    pub source_indexes: Vec<usize>,
    pub destination: Vec<ColumnSchema>,
}

/// Loads the plugin of each of a task's transforms.
pub fn load_plugins(task: &Task, loader: &Loader, folder: &Path) -> Checked<Vec<LoadedTransform>> {
    let load = |spec: &Located<TransformSpec>| {
        let class = loader.load(&spec.plugin, spec.class.as_deref().map(String::as_str), folder);
        let file_name = spec.plugin.rsplit(std::path::is_separator).next().unwrap_or_default();
        let name = spec.name.as_ref().map_or(file_name, |name| name).to_owned();
        let class = class.map_err(|error| spec.plugin.error(error.to_string()).of_transform(&name))?;
        let mut spec = spec.value.clone();
        pass_script(&mut spec, loader).map_err(|error| error.of_transform(&name))?;
        Ok(LoadedTransform { name, class, spec })
    };
    task.transforms.iter().map(load).collect()
}

impl LoadedTransform {
    /// Creates an instance, and calls it up to the last `AddVariable`.
    pub fn start(&self, context: &Context, log: Log<'_>) -> Checked<Instance> {
        let mut instance = self.create(context)?;
        self.initialize(&mut instance, log)?;
        Ok(instance)
    }

    /// An instance that has had no call yet.
    pub fn create(&self, context: &Context) -> Checked<Instance> {
        let tracker = track_named_calls(&self.name, self.spec.plugin.as_str());
        let objects = HostObjects::new(context, self.flags());
        Instance::create(&self.class, &self.name, objects, tracker).map_err(|error| self.error(&error))
    }

    /// Checks the names of the parameters, and calls a new instance up to the last `AddVariable`.
    pub fn initialize(&self, instance: &mut Instance, log: Log<'_>) -> Checked {
        if let Parameter::Table(given) = &*self.spec.parameters
            && let Some(known) = instance.parameter_names()
            && let Some((key, _)) = given.iter().find(|(key, _)| !known.contains(key))
        {
            let message = format!("transform {} has no parameter `{key}`", self.name);
            return Err(self.spec.parameter_error(key, message).help("it takes none").suggest(key, &known));
        }
        instance.initialize(&self.spec.parameters, log).map_err(|error| self.start_error(instance, &error))
    }

    /// The destination columns that an instance writes, if it can tell. `listed` are those that the package names.
    pub fn describe(
        &self,
        instance: &mut Instance,
        source: &[(ColumnSchema, Slot)],
        listed: Option<&[&str]>,
        log: Log<'_>,
    ) -> Checked<Option<Vec<Output>>> {
        let source = source.iter().map(|(end, _)| &end.column);
        let described = instance.describe(source, listed, self.is_utf16(), log);
        described.map_err(|error| self.start_error(instance, &error))
    }

    /// Shows an instance its columns, and binds them.
    pub fn validate(&self, instance: &mut Instance, columns: &TransformColumns, log: Log<'_>) -> Checked {
        let bound = |(index, end): (usize, &ColumnSchema)| BoundColumn {
            column: end.column.clone(),
            is_number_text: end.is_number_text(),
            index,
        };
        let source = columns.source_indexes.iter().copied().zip(columns.source.iter().map(|(end, _)| end));
        let source = Vec::from_iter(source.map(bound));
        let destination = Vec::from_iter(columns.destination.iter().enumerate().map(bound));
        let (flags, utf16, stateless) = (self.flags(), self.is_utf16(), self.spec.stateless);
        let phases = self.spec.phases.as_deref().copied();
        let parallel = self.spec.parallel.as_deref().copied();
        let options = InstanceOptions { flags, phases, utf16, parallel, stateless };
        instance.validate(&source, &destination, options, log).map_err(|error| match error.cause {
            FailedCall { method: Method::PreValidateSchema | Method::ValidateSchema, .. } => {
                let (source, destination) = (list(&source), list(&destination));
                let mut help = format!("it was given {source} to read, and {destination} to write");
                help.extend(
                    self.spec.lists().is_none().then(|| format!("; name its columns in {}", column_lists())),
                );
                self.error(&error).help(help)
            }
            _ => self.error(&error),
        })
    }

    fn flags(&self) -> TransformFlags {
        self.spec.flags.as_deref().copied().unwrap_or_default()
    }

    fn is_utf16(&self) -> bool {
        self.spec.text == TextBinding::Utf16
    }

    /// The error of a call that may fail for want of a parameter. A plugin cannot know how its user would give one.
    fn start_error(&self, instance: &Instance, error: &TransformError) -> PackageError {
        let known = (*self.spec.parameters == Parameter::None).then(|| instance.parameter_names()).flatten();
        let named = Vec::from_iter(known.iter().flatten().map(|name| named_parameter(name)));
        let help = (!named.is_empty()).then(|| format!("it takes {}", named.join(", ")));
        PackageError { help, ..self.error(error) }
    }

    fn error(&self, error: &TransformError) -> PackageError {
        self.spec.plugin.error(format!("transform {}: {error}", self.name)).of_transform(&self.name)
    }
}

fn list(columns: &[BoundColumn]) -> String {
    let shown = columns.iter().map(|it| format!("`{}` ({})", it.column.name, it.column.column_type()));
    if columns.is_empty() { "no columns".into() } else { some_of(shown, 8) }
}

//! Takes a transform's settings, its columns and some real rows from a package.

use std::path::Path;

use dtspump_core::connector::{Connectors, Context, Source};
use dtspump_core::error::Error;
use dtspump_core::files::is_same_file;
use dtspump_core::rows::{Chunk, ColumnSchema, Slot};
use dtspump_package::{Located, Package, PackageError, TransformSpec};
use dtspump_plugin::Value;
use dtspump_plugin_host::load::Loader;
use dtspump_plugin_host::load_plugins;
use dtspump_pump::plan::{SourcePlan, column_usage, plan_destination};
use dtspump_runtime::variables::{Variables, text_form};

use super::Trial;
use super::sample::{Sample, SampleRow};
use super::settings::PluginCheck;

const MOST_ROWS: usize = 100;

/// Where a package uses the plugin.
pub struct PackageUse {
    connectors: &'static dyn Connectors,
    package: Package,
    task: usize,
    transform: usize,
}

impl PackageUse {
    /// The first transform that names `plugin`, by the same text or as the same file.
    pub fn find(
        connectors: &'static dyn Connectors,
        settings: &PluginCheck,
        package: Package,
    ) -> Result<(TransformSpec, Self), PackageError> {
        let (plugin, class) = (settings.plugin.as_str(), settings.class.as_deref());
        let variables = package.start_variables(&settings.variables)?;
        let is_it = |spec: &Located<TransformSpec>| {
            (*spec.plugin == plugin || is_same_file(Path::new(plugin), &package.folder.join(&*spec.plugin)))
                && class.zip(spec.class.as_deref()).is_none_or(|(wanted, class)| class == wanted)
        };
        let (mut others, mut unresolved) = (Vec::new(), None);
        for task in package.select_tasks(settings.task.as_deref())? {
            // A task that waits for a variable matters only if no other has the plugin.
            let resolved = package.resolve(task, &variables).map_err(|error| unresolved.get_or_insert(error));
            let Ok(mut transforms) = resolved.map(|resolved| resolved.spec.transforms) else { continue };
            if let Some(transform) = transforms.iter().position(is_it) {
                let spec = transforms.swap_remove(transform).value;
                return Ok((spec, Self { connectors, package, task, transform }));
            }
            others.extend(transforms.iter().map(|spec| spec.plugin.to_string()));
        }
        let missing = PackageError::new(format!("the package has no transform whose plugin is `{plugin}`"));
        Err(unresolved.unwrap_or_else(|| missing.suggest(plugin, others)))
    }

    pub fn variables(&self, settings: &PluginCheck) -> Variables {
        self.package.start_variables(&settings.variables).expect("`find` has made them once")
    }

    /// Plans the task as `dtspump check` would, and writes nothing.
    pub fn sample(&self, trial: &Trial<'_>) -> Result<Sample, Error> {
        let environment = &trial.subject.context();
        let (variables, cancel) = (&environment.variables, &environment.cancelled);
        let task = &self.package.resolve(self.task, variables)?;
        let context = Context::quiet(self.connectors, task, variables, cancel);
        let source = self.connectors.open_source(&context)?;
        let source_plan = SourcePlan::new(&source, &task.spec.source)?;
        let (shape, _) = self.connectors.open_destination(&context)?;
        let mut usages = Vec::new();
        for transform in &load_plugins(&task.spec, &Loader::new(true, true), &self.package.folder)? {
            let mut instance = transform.start(environment, &mut drop)?;
            usages.push(column_usage(&mut instance, transform, &source_plan, &mut drop)?);
        }
        let mut plan = plan_destination(&task.spec, &source_plan, &shape, &usages)?;

        let read = source_plan.pick(&usages[self.transform].reads);
        let sample = Sample {
            source: read.iter().map(|(end, _)| end.column.clone()).collect(),
            destination: plan.written.swap_remove(self.transform).into_iter().map(|end| end.column).collect(),
            is_listed: trial.transform.spec.lists().is_some(),
            is_utf16: false,
            rows: first_rows(source, &source_plan, &read)?,
        };
        trial.validate(&sample)?;
        Ok(sample)
    }
}

fn first_rows(
    mut source: Source,
    plan: &SourcePlan,
    columns: &[(ColumnSchema, Slot)],
) -> Result<Vec<SampleRow>, Error> {
    let mut chunk = Chunk::default();
    while chunk.len == 0 && !chunk.ends_source() {
        chunk.undecode();
        source.reader.read(&mut chunk)?;
        chunk.pending.take().map_or(Ok(()), |rest| rest(&mut chunk))?;
        source.decoder.as_ref().inspect(|decoder| decoder.decode(&mut chunk));
    }
    plan.apply_types(&mut chunk);
    let text = |row, slot| {
        Some(chunk.value(row, slot, &mut String::new())).filter(|it| *it != Value::Null).map(text_form)
    };
    let sound = (0..chunk.len).filter(|row| chunk.faults.binary_search_by_key(row, |(row, _)| *row).is_err());
    Ok(sound.take(MOST_ROWS).map(|row| columns.iter().map(|(_, slot)| text(row, *slot)).collect()).collect())
}

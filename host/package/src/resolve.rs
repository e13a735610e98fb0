//! Makes a task ready to run: variables filled in, and paths starting at the package's folder.

use std::env;
use std::path::{Path, PathBuf};

use dtspump_runtime::keys::{FORMAT, for_destination};
use dtspump_runtime::variables::{Parameter, Variables};

use crate::connection::{ConnectionString, Location};
use crate::error::{Checked, PackageError};
use crate::format_keys::{check_format_keys, check_keys_of};
use crate::located::Located;
use crate::password::{add_passwords, hide_passwords};
use crate::spec::{EndSpec, Package, Task};
use crate::suggest::nearest;
use crate::template::{fill, has_reference, references};
use crate::values::{FileFormat, Format};

/// A task as it runs, from [`Package::resolve`].
#[derive(Clone, Debug)]
pub struct ResolvedTask {
    /// The task's name, given or made up.
    pub name: String,
    /// Where the source is.
    pub source: Located<Location>,
    /// Where the destination is.
    pub destination: Located<Location>,
    /// Where each of the task's lookups runs, in the order of their names.
    pub lookups: Vec<Located<Location>>,
    /// The task's keys, with variables filled in, and `rejects` starting at the package's folder.
    ///
    /// A `plugin` may be a name or a path, so it is for the loader to apply [`Package::folder`].
    pub spec: Task,
}

impl Package {
    /// The task at `index` with the values that `variables` have now. Call it as the task starts.
    pub fn resolve(&self, index: usize, variables: &Variables) -> Checked<ResolvedTask> {
        self.resolve_task(index, variables).map_err(|error| self.locate(error))
    }

    fn resolve_task(&self, index: usize, variables: &Variables) -> Checked<ResolvedTask> {
        let mut spec = self.tasks[index].value.clone();
        expand_task(&mut spec, &mut |name| value_of(name, variables))?;
        if let Some(rejects) = &mut spec.rejects {
            rejects.value = self.path(rejects)?;
        }
        let name = spec.name.as_deref().cloned().unwrap_or_else(|| self.task_names().swap_remove(index));
        let source = self.location(&spec.source.end, variables)?;
        let destination = for_destination(|| self.location(&spec.destination.end, variables))?;
        let lookups = spec.lookups.values().map(|it| self.connection_location(&it.connection, variables));
        let lookups = lookups.collect::<Result<_, _>>()?;
        check_format_keys(&spec, &source, &destination)?;
        Ok(ResolvedTask { name, source, destination, lookups, spec })
    }

    fn location(&self, end: &EndSpec, variables: &Variables) -> Checked<Located<Location>> {
        match (&end.file, &end.connection) {
            _ if let Some(name) = &end.stream => Ok(name.with(Location::Stream(name.value.clone()))),
            (Some(file), _) => self.file_location(file, end),
            (None, Some(name)) => self.connection_location(name, variables),
            (None, None) => Err(PackageError::new("each end of a task needs a `file` or a `connection`")),
        }
    }

    pub(crate) fn file_location(&self, file: &Located<PathBuf>, end: &EndSpec) -> Checked<Located<Location>> {
        let is_standard = file.as_os_str() == "-";
        let path = (!is_standard).then(|| self.path(file)).transpose()?;
        let format = match &end.format {
            Some(given) => given.format,
            None if end.text.widths.is_some() => Format::Fixed,
            None if is_standard => Format::default(),
            None => Format::of_file(file).ok_or_else(|| {
                let choices = FileFormat::choices();
                file.error(format!("the name {} does not tell the file's format", file.display())).help(
                    format!("set {FORMAT} to one of {choices}; a SQLite database goes under [connections]"),
                )
            })?,
        };
        check_keys_of(format, &end.text)?;
        Ok(file.with(path.map_or(Location::Standard(format), |path| Location::File(path, format))))
    }

    /// Where the connection of this name leads, with the values that `variables` have now.
    pub fn connection_location(
        &self,
        name: &Located<String>,
        variables: &Variables,
    ) -> Checked<Located<Location>> {
        let written = self.connection(name)?;
        let mut path = written.with(written.reveal().to_owned());
        let mut filled_in = Vec::new();
        expand_path(&mut path, &mut |name| {
            variables.make_secret(name);
            value_of(name, variables).inspect(|value| filled_in.push(value.clone()))
        })?;
        add_passwords(&path.to_string_lossy(), &filled_in, &variables.secrets());
        self.database_location(&written.with(path.value.into()))
    }

    /// Where a connection string leads, or a SQLite database's path from the package's folder.
    pub fn database_location(&self, written: &Located<ConnectionString>) -> Checked<Located<Location>> {
        Ok(written.with(match written.server().map_err(|error| error.at(written.span.clone()))? {
            Some(server) => server,
            None => Location::Sqlite(self.path(&written.with(written.reveal().to_owned()))?),
        }))
    }

    fn path(&self, path: &Located<PathBuf>) -> Checked<PathBuf> {
        if path.as_os_str().is_empty() {
            return Err(path.error("the path is empty"));
        }
        if path.as_os_str().as_encoded_bytes().iter().any(u8::is_ascii_control) {
            let error = path.error(format!("the path {:?} holds a control character", path.value));
            return Err(error.help("a backslash stays as it is between single quotes: 'data\\new.csv'"));
        }
        Ok(self.folder.join(&path.value))
    }

    pub(crate) fn connection(&self, name: &Located<String>) -> Checked<&Located<ConnectionString>> {
        self.connections.get(name).ok_or_else(|| {
            name.error(format!("no connection is named `{}`", hide_passwords(name)))
                .help("name the database under [connections], as in: shop = \"shop.db\"")
                .suggest(name, self.connections.keys())
        })
    }

    /// The names of the variables that the package's text refers to.
    pub(crate) fn used_variables(&self) -> Checked<Vec<String>> {
        let mut names = Vec::new();
        for path in self.connections.values() {
            let text = path.reveal().to_string_lossy();
            names.extend(references(&text).map_err(|error| error.at(path.span.clone()))?);
        }
        for task in &self.tasks {
            names.extend(task.used_variables()?);
        }
        Ok(names)
    }

    /// The names of the connections that have a `${NAME}` in them.
    pub fn variable_connections(&self) -> impl Iterator<Item = &Located<String>> {
        let filled =
            self.connections.iter().filter(|(_, path)| has_reference(&path.reveal().to_string_lossy()));
        filled.map(|(key, _)| key)
    }
}

impl Task {
    /// The names of the variables that the task refers to, as `${NAME}` or in a list of `parameters`.
    pub fn used_variables(&self) -> Checked<Vec<String>> {
        let lists = self.source.parameters.iter().chain(&self.parameters);
        let mut names = Vec::from_iter(lists.flat_map(|list| list.iter()).map(ToString::to_string));
        expand_task(&mut self.clone(), &mut |name| {
            names.push(name.to_owned());
            Ok(String::new())
        })?;
        Ok(names)
    }
}

type ValueOf<'a> = dyn FnMut(&str) -> Checked<String> + 'a;

fn value_of(name: &str, variables: &Variables) -> Checked<String> {
    if let Some(text) = variables.text(name).map_err(|error| PackageError::new(error.to_string()))? {
        return Ok(text);
    }
    env::var(name).map_err(|error| {
        if error != env::VarError::NotPresent {
            return PackageError::new(format!("the environment variable `{name}` is not UTF-8 text"));
        }
        let ways =
            format!("pass --set {name}=VALUE, declare it under [variables], or set it in the environment");
        let near = nearest(name, variables.names()).map(|near| format!("did you mean `{near}`?"));
        PackageError::new(format!("`{name}` is not set")).help(near.unwrap_or(ways))
    })
}

/// Fills in each place of a task that may hold `${NAME}`.
fn expand_task(task: &mut Task, value_of: &mut ValueOf<'_>) -> Checked {
    let paths = [&mut task.source.value.end.file, &mut task.destination.value.end.file, &mut task.rejects];
    for path in paths.into_iter().flatten() {
        expand_path(path, value_of)?;
    }
    for transform in &mut task.transforms {
        let (plugin, parameters) = (&mut transform.value.plugin, &mut transform.value.parameters);
        plugin.value = fill(plugin, &mut *value_of).map_err(|error| error.at(plugin.span.clone()))?;
        expand_parameter(&mut parameters.value, value_of)
            .map_err(|error| error.at(parameters.span.clone()))?;
    }
    Ok(())
}

fn expand_path(path: &mut Located<PathBuf>, value_of: &mut ValueOf<'_>) -> Checked {
    if let Some(text) = Path::to_str(path) {
        path.value = fill(text, value_of).map_err(|error| error.at(path.span.clone()))?.into();
    }
    Ok(())
}

fn expand_parameter(parameter: &mut Parameter, value_of: &mut ValueOf<'_>) -> Checked {
    match parameter {
        Parameter::Text(text) => fill(text, value_of).map(|filled| *text = filled),
        Parameter::List(items) => items.iter_mut().try_for_each(|item| expand_parameter(item, value_of)),
        Parameter::Table(items) => {
            items.iter_mut().try_for_each(|(_, item)| expand_parameter(item, value_of))
        }
        _ => Ok(()),
    }
}

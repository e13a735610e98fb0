//! Makes a task ready to run: variables filled in, and paths starting at the package's folder.

use std::env;
use std::path::{Path, PathBuf};

use dtspump_runtime::variables::{Parameter, Variables};

use super::format_keys::check_keys_of;
use super::template::{fill, has_reference, references};
use super::{ConnectionString, EndSpec, FileFormat, Format, Located, Package, PackageError, Task};

/// A task as it runs, from [`Package::resolve`].
#[derive(Clone, Debug)]
pub struct ResolvedTask {
    /// The task's name, given or made up.
    pub name: String,
    /// Where its source is.
    pub source: Located<Location>,
    /// Where its destination is.
    pub destination: Located<Location>,
    /// Where each of its lookups runs, in the order of their names.
    pub lookups: Vec<Located<Location>>,
    /// Its keys, with variables filled in, and `rejects` starting at the package's folder.
    ///
    /// A `plugin` may be a name or a path, so it is for the loader to apply [`Package::folder`].
    pub spec: Task,
}

/// Where a source or a destination is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// A file.
    File(PathBuf, Format),
    /// Standard input for a source, standard output for a destination.
    Standard(Format),
    /// A SQLite database.
    Sqlite(PathBuf),
    /// A PostgreSQL database, by its URL.
    Postgres(ConnectionString),
    /// An ODBC data source, by its connection string without the `odbc:`.
    Odbc(ConnectionString),
    /// A stream of the embedding program's, by its name.
    Stream(String),
}

impl Package {
    /// The task at `index` with the values that `variables` have now. Call it as the task starts.
    pub fn resolve(&self, index: usize, variables: &Variables) -> Result<ResolvedTask, PackageError> {
        self.resolve_task(index, variables).map_err(|error| self.locate(error))
    }

    fn resolve_task(&self, index: usize, variables: &Variables) -> Result<ResolvedTask, PackageError> {
        let mut spec = self.tasks[index].value.clone();
        expand_task(&mut spec, &mut |name| value_of(name, variables))?;
        if let Some(rejects) = &mut spec.rejects {
            rejects.value = self.path(rejects)?;
        }
        let task = ResolvedTask {
            name: spec.name.as_deref().cloned().unwrap_or_else(|| self.task_names().swap_remove(index)),
            source: self.location(&spec.source.end, variables)?,
            destination: self.location(&spec.destination.end, variables)?,
            lookups: (spec.lookups.values())
                .map(|lookup| self.connection_location(&lookup.connection, variables))
                .collect::<Result<_, _>>()?,
            spec,
        };
        super::format_keys::check(&task).map(|()| task)
    }

    fn location(&self, end: &EndSpec, variables: &Variables) -> Result<Located<Location>, PackageError> {
        match (&end.file, &end.connection) {
            _ if let Some(name) = &end.stream => Ok(name.with(Location::Stream(name.value.clone()))),
            (Some(file), _) => self.file_location(file, end),
            (None, Some(name)) => self.connection_location(name, variables),
            (None, None) => Err(PackageError::new("each end of a task needs a `file` or a `connection`")),
        }
    }

    fn file_location(
        &self,
        file: &Located<PathBuf>,
        end: &EndSpec,
    ) -> Result<Located<Location>, PackageError> {
        let format =
            end.format.as_ref().map(|given| given.format).or(end.text.widths.as_ref().map(|_| Format::Fixed));
        if file.as_os_str() == "-" {
            check_keys_of(format.unwrap_or_default(), &end.text)?;
            return Ok(file.with(Location::Standard(format.unwrap_or_default())));
        }
        let path = self.path(file)?;
        let format = format.or_else(|| Format::of_file(file)).ok_or_else(|| {
            file.error(format!("the name {} does not tell the file's format", file.display())).help(format!(
                "set `format` to one of {}; a SQLite database goes under [connections]",
                FileFormat::choices()
            ))
        })?;
        check_keys_of(format, &end.text)?;
        Ok(file.with(Location::File(path, format)))
    }

    /// Where the connection of this name leads, with the values that `variables` have now.
    pub fn connection_location(
        &self,
        name: &Located<String>,
        variables: &Variables,
    ) -> Result<Located<Location>, PackageError> {
        let written = self.connection(name)?;
        let mut path = written.with(written.reveal().to_owned());
        let mut filled_in = Vec::new();
        expand_path(&mut path, &mut |name| {
            variables.make_secret(name);
            value_of(name, variables).inspect(|value| filled_in.push(value.clone()))
        })?;
        super::add_passwords(&path.to_string_lossy(), &filled_in, &variables.secrets());
        self.database_location(&written.with(path.value.into()))
    }

    /// Where a connection string leads, or a SQLite database's path from the package's folder.
    pub fn database_location(
        &self,
        written: &Located<ConnectionString>,
    ) -> Result<Located<Location>, PackageError> {
        Ok(written.with(match written.server().map_err(|error| error.at(written.span.clone()))? {
            Some(server) => server,
            None => Location::Sqlite(self.path(&written.with(written.reveal().to_owned()))?),
        }))
    }

    fn path(&self, path: &Located<PathBuf>) -> Result<PathBuf, PackageError> {
        if path.as_os_str().is_empty() {
            return Err(path.error("the path is empty"));
        }
        if path.as_os_str().as_encoded_bytes().iter().any(u8::is_ascii_control) {
            return Err(path
                .error(format!("the path {:?} holds a control character", path.value))
                .help("a backslash stays as it is between single quotes: 'data\\new.csv'"));
        }
        Ok(self.folder.join(&path.value))
    }

    pub(super) fn connection(
        &self,
        name: &Located<String>,
    ) -> Result<&Located<ConnectionString>, PackageError> {
        self.connections.get(name).ok_or_else(|| {
            name.error(format!("no connection is named `{}`", super::hide_passwords(name)))
                .help("name the database under [connections], as in: shop = \"shop.db\"")
                .suggest(name, self.connections.keys())
        })
    }

    /// Checks now what needs no variable, so that a mistake in a late task stops the first one too.
    pub(super) fn check_locations(&self) -> Result<(), PackageError> {
        let is_fixed = |path: &&Located<PathBuf>| !has_reference(&path.to_string_lossy());
        self.used_variables()?;
        for path in self.connections.values().filter(|it| !has_reference(&it.reveal().to_string_lossy())) {
            self.database_location(path)?;
        }
        for Task { source, destination, .. } in self.tasks.iter().map(|task| &task.value) {
            for end in [&source.end, &destination.end] {
                end.file.as_ref().filter(is_fixed).map(|file| self.file_location(file, end)).transpose()?;
            }
        }
        Ok(())
    }

    /// The names that the package's text refers to.
    pub(super) fn used_variables(&self) -> Result<Vec<String>, PackageError> {
        let mut names = Vec::new();
        for path in self.connections.values() {
            names.extend(
                references(&path.reveal().to_string_lossy()).map_err(|error| error.at(path.span.clone()))?,
            );
        }
        for task in &self.tasks {
            names.extend(task.used_variables()?);
        }
        Ok(names)
    }

    /// The keys of the connections that a variable fills in.
    pub fn variable_connections(&self) -> impl Iterator<Item = &Located<String>> {
        let filled =
            self.connections.iter().filter(|(_, path)| has_reference(&path.reveal().to_string_lossy()));
        filled.map(|(key, _)| key)
    }
}

impl Task {
    /// The names that the task's own text refers to.
    pub fn used_variables(&self) -> Result<Vec<String>, PackageError> {
        let lists = self.source.parameters.iter().chain(&self.parameters);
        let mut names = Vec::from_iter(lists.flat_map(|list| list.iter()).map(ToString::to_string));
        expand_task(&mut self.clone(), &mut |name| {
            names.push(name.to_owned());
            Ok(String::new())
        })?;
        Ok(names)
    }
}

type Lookup<'a> = dyn FnMut(&str) -> Result<String, PackageError> + 'a;

fn value_of(name: &str, variables: &Variables) -> Result<String, PackageError> {
    if let Some(text) = variables.text(name).map_err(|error| PackageError::new(error.to_string()))? {
        return Ok(text);
    }
    env::var(name).map_err(|error| match (error, super::nearest(name, variables.names())) {
        (env::VarError::NotUnicode(_), _) => {
            PackageError::new(format!("the environment variable `{name}` is not UTF-8 text"))
        }
        (env::VarError::NotPresent, near) => {
            PackageError::new(format!("`{name}` is not set")).help(match near {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!(
                    "pass --set {name}=VALUE, declare it under [variables], or set it in the environment"
                ),
            })
        }
    })
}

/// Fills in each place of a task that may hold `${NAME}`.
fn expand_task(task: &mut Task, lookup: &mut Lookup<'_>) -> Result<(), PackageError> {
    let paths = [&mut task.source.value.end.file, &mut task.destination.value.end.file, &mut task.rejects];
    for path in paths.into_iter().flatten() {
        expand_path(path, lookup)?;
    }
    for transform in &mut task.transforms {
        let (plugin, parameters) = (&mut transform.value.plugin, &mut transform.value.parameters);
        plugin.value = fill(plugin, &mut *lookup).map_err(|error| error.at(plugin.span.clone()))?;
        expand_parameter(&mut parameters.value, lookup).map_err(|error| error.at(parameters.span.clone()))?;
    }
    Ok(())
}

fn expand_path(path: &mut Located<PathBuf>, lookup: &mut Lookup<'_>) -> Result<(), PackageError> {
    if let Some(text) = Path::to_str(path) {
        path.value = fill(text, lookup).map_err(|error| error.at(path.span.clone()))?.into();
    }
    Ok(())
}

fn expand_parameter(parameter: &mut Parameter, lookup: &mut Lookup<'_>) -> Result<(), PackageError> {
    match parameter {
        Parameter::Text(text) => fill(text, lookup).map(|filled| *text = filled),
        Parameter::List(items) => items.iter_mut().try_for_each(|item| expand_parameter(item, lookup)),
        Parameter::Table(items) => items.iter_mut().try_for_each(|(_, item)| expand_parameter(item, lookup)),
        _ => Ok(()),
    }
}

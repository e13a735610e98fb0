//! What tells one run of a package from another, and one task's work from another's.
//!
//! The environment and a statement's parameters may hold secrets, so the record has only salted digests of them.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use dtspump_package::{Location, Package, Task, TaskSpec};
use dtspump_pump::checkpoint::identity::{location_identity, parameter_values};
use dtspump_pump::checkpoint::settings_to_store;
use dtspump_runtime::variables::Variables;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The values that a run was given.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RunValues {
    /// What `--set` gave the run, less the secrets.
    pub settings: BTreeMap<String, String>,
    /// A digest of each variable that a task takes from the environment, and of where each connection that has a
    /// variable leads.
    digests: BTreeMap<String, String>,
}

impl RunValues {
    pub fn update(&mut self, newer: Self) {
        self.settings.extend(newer.settings);
        self.digests.extend(newer.digests);
    }

    /// Whether these have a value that `older` lacks or has otherwise.
    pub fn add_to(&self, older: &Self) -> bool {
        let pairs = [(&self.settings, &older.settings), (&self.digests, &older.digests)];
        pairs.iter().any(|(new, old)| new.iter().any(|(name, value)| old.get(name) != Some(value)))
    }
}

/// Digests of all that decides which work a task does, apart from the variables that it reads.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fingerprint {
    /// A digest of the task's files, tables and SQL.
    pub ends: String,
    /// A digest of the file or the database that the task writes. `None` for a stream or standard output.
    pub destination: Option<String>,
    /// A digest of each variable that the task takes from the environment.
    pub environment: BTreeMap<String, String>,
    /// A digest of the name, size and time of each source file.
    pub files: Vec<String>,
}

/// Makes the digests of one record.
pub struct Digester<'a> {
    pub package: &'a Package,
    pub variables: &'a Variables,
    pub salt: &'a str,
}

impl Digester<'_> {
    /// The values of a run that has just been given these `--set` values.
    pub fn run_values(&self, settings: &[(String, String)]) -> RunValues {
        let Self { package, variables, .. } = self;
        let connections = package.variable_connections().filter_map(|key| {
            let location = package.connection_location(key, variables).ok()?;
            Some((format!("connections.{key}"), self.digest(&[&self.location(&location)])))
        });
        let digests = connections.chain(package.tasks.iter().flat_map(|task| self.environment(task)));
        RunValues { settings: settings_to_store(settings, variables), digests: digests.collect() }
    }

    /// One digest of the files, tables and SQL of the tasks before `index`.
    pub fn tasks_before(&self, index: usize) -> String {
        self.digest(&[&String::from_iter((0..index).filter_map(|it| Some(self.fingerprint(it, &[])?.ends)))])
    }

    /// The fingerprint of the task at `index`, which reads these files. `None` if the task waits for a variable.
    pub fn fingerprint(&self, index: usize, source_files: &[PathBuf]) -> Option<Fingerprint> {
        let (Self { package, variables, .. }, task) = (self, &self.package.tasks[index]);
        let (ends, written) = match TaskSpec::of(task).ok()? {
            TaskSpec::Pump(Task { source, destination, .. }) => {
                let resolved = package.resolve(index, variables).ok()?;
                let [query, from, into] = [&source.query, &source.end.table, &destination.end.table]
                    .map(|text| text.as_ref().map_or("", |text| text.as_str()));
                let values = parameter_values(source.parameters.as_ref(), variables);
                let [source, destination] =
                    [&resolved.source, &resolved.destination].map(|end| self.location(end));
                (self.digest(&[&source, query, from, &values, &destination, into]), resolved.destination)
            }
            TaskSpec::Sql(spec) => {
                let database = package.connection_location(spec.connection, variables).ok()?;
                let values = parameter_values(spec.parameters, variables);
                (self.digest(&[&self.location(&database), spec.sql, &values]), database)
            }
        };
        let stamp = |path: &PathBuf| {
            let file = path.metadata().ok().filter(|file| file.is_file())?;
            let time = jiff::Timestamp::try_from(file.modified().ok()?).ok()?.as_nanosecond();
            Some(self.digest(&[&path.file_name()?.to_string_lossy(), &format!("{} {time}", file.len())]))
        };
        let files = source_files.iter().filter_map(stamp).collect();
        let is_kept = !matches!(*written, Location::Standard(_) | Location::Stream(_));
        let destination = is_kept.then(|| self.digest(&[&self.location(&written)]));
        Some(Fingerprint { ends, destination, environment: self.environment(task), files })
    }

    fn environment(&self, task: &Task) -> BTreeMap<String, String> {
        let used = task.used_variables().unwrap_or_default();
        let outside = used.into_iter().filter(|name| self.variables.get(name).is_none());
        let digest = |name: String| Some((name.clone(), self.digest(&[&name, &env::var(&name).ok()?])));
        outside.filter_map(digest).collect()
    }

    /// A path from the package's folder stays the same wherever the run starts, and once the file has gone.
    fn location(&self, location: &Location) -> String {
        location_identity(location, |path| Ok(path.strip_prefix(&self.package.folder).unwrap_or(path).into()))
    }

    fn digest(&self, parts: &[&str]) -> String {
        let hash = Sha256::digest([self.salt, &parts.join("\0")].concat());
        format!("{:032x}", u128::from_be_bytes(*hash.first_chunk().expect("it has 32 bytes")))
    }
}

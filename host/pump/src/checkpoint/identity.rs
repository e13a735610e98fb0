//! What tells one task's work from another's. None of it has a password.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use dtspump_core::database::Parameters;
use dtspump_package::{Location, Names, Package, ResolvedTask, Task, path_of, server_of};
use dtspump_runtime::variables::Variables;
use xxhash_rust::xxh3::xxh3_128;

use super::Saved;

/// A name of fixed length for any text.
pub fn digest(text: &str) -> String {
    format!("{:032x}", xxh3_128(text.as_bytes()))
}

/// Text that differs between sources. It is a part of the checkpoint's format.
pub fn source_identity(task: &ResolvedTask, variables: &Variables) -> String {
    let place =
        place_identity(&task.source, |path| fs::canonicalize(path).or_else(|_| std::path::absolute(path)));
    let spec = &task.spec.source;
    let rows = spec.query.as_ref().or(spec.end.table.as_ref()).map_or("", |text| text.as_str());
    format!("{place}\0{rows}\0{}", parameter_values(spec.parameters.as_ref(), variables))
}

/// A digest of what the task at `index` reads and writes. `None` if it waits for a variable.
pub fn task_identity(package: &Package, index: usize, variables: &Variables) -> Option<String> {
    let place = |place| place_in(package, place);
    let spec = &package.tasks[index];
    if let (Some(sql), Some(connection)) = (&spec.sql, &spec.connection) {
        let database = package.connection_location(connection, variables).ok()?;
        let values = parameter_values(spec.parameters.as_ref(), variables);
        return Some(digest(&[&place(&database), sql.as_str(), &values].join("\0")));
    }
    let task = package.resolve(index, variables).ok()?;
    let texts = [&spec.source.query, &spec.source.end.table, &spec.destination.end.table];
    let [query, from, into] = texts.map(|text| text.as_ref().map_or("", |text| text.as_str()));
    let values = parameter_values(spec.source.parameters.as_ref(), variables);
    Some(digest(&[&place(&task.source), query, from, &values, &place(&task.destination), into].join("\0")))
}

/// A digest of each thing that tells runs apart, and may not be stored as a `--set` is: where a connection that has
/// a variable leads, and each variable that a task takes from the environment.
pub fn hidden_settings(package: &Package, variables: &Variables) -> BTreeMap<String, String> {
    let places = package.variable_connections().filter_map(|key| {
        let place = package.connection_location(key, variables).ok()?;
        Some((format!("connections.{}", key.as_str()), digest(&place_in(package, &place))))
    });
    places.chain(package.tasks.iter().flat_map(|task| environment_of(task, variables))).collect()
}

/// A digest of each variable that `task` takes from the environment.
pub fn environment_of(task: &Task, variables: &Variables) -> BTreeMap<String, String> {
    let used = task.used_variables().unwrap_or_default();
    let outside = used.into_iter().filter(|name| variables.get(name).is_none());
    outside.filter_map(|name| env::var(&name).ok().map(|text| (name, digest(&text)))).collect()
}

/// A path from the package's folder stays the same wherever the run starts, and once the file has gone.
fn place_in(package: &Package, place: &Location) -> String {
    place_identity(place, |path| Ok(path.strip_prefix(&package.folder).unwrap_or(path).into()))
}

fn place_identity(place: &Location, spell: impl Fn(&Path) -> std::io::Result<std::path::PathBuf>) -> String {
    match place {
        _ if let Some(path) = path_of(place) => spell(path).as_deref().unwrap_or(path).display().to_string(),
        _ if let Some(server) = server_of(place) => server.to_string(),
        Location::Stream(name) => format!("stream:{name}"),
        _ => "-".to_owned(),
    }
}

fn parameter_values(names: Option<&Names>, variables: &Variables) -> String {
    let parameters = Parameters::of(names, variables).unwrap_or_default();
    let values: Vec<_> = parameters.values().into_iter().map(|value| Saved::from(&value.into())).collect();
    serde_json::to_string(&values).expect("it has no maps")
}

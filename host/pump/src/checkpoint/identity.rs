//! What tells one task's source from another's.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use dtspump_core::database::Parameters;
use dtspump_package::{Location, Names, ResolvedTask, path_of, server_of};
use dtspump_runtime::variables::Variables;
use xxhash_rust::xxh3::xxh3_128;

use super::SavedValue;

/// A name of fixed length for any text.
pub fn digest(text: &str) -> String {
    format!("{:032x}", xxh3_128(text.as_bytes()))
}

pub fn random_text() -> String {
    format!("{:016x}", RandomState::new().hash_one(()))
}

/// Text that differs between sources. It is a part of the checkpoint's format.
pub fn source_identity(task: &ResolvedTask, variables: &Variables) -> String {
    let place =
        location_identity(&task.source, |path| fs::canonicalize(path).or_else(|_| std::path::absolute(path)));
    let spec = &task.spec.source;
    let rows = spec.query.as_ref().or(spec.end.table.as_ref()).map_or("", |text| text.as_str());
    format!("{place}\0{rows}\0{}", parameter_values(spec.parameters.as_ref(), variables))
}

/// Text that differs between locations, and has no password. `spell` gives a path the form that is compared.
pub fn location_identity(place: &Location, spell: impl Fn(&Path) -> std::io::Result<PathBuf>) -> String {
    match place {
        _ if let Some(path) = path_of(place) => spell(path).as_deref().unwrap_or(path).display().to_string(),
        _ if let Some(server) = server_of(place) => server.to_string(),
        Location::Stream(name) => format!("stream:{name}"),
        _ => "-".to_owned(),
    }
}

/// The present values of a statement's parameters, as text.
pub fn parameter_values(names: Option<&Names>, variables: &Variables) -> String {
    let parameters = Parameters::of(names, variables).unwrap_or_default();
    let values: Vec<_> =
        parameters.values().into_iter().map(|value| SavedValue::from(&value.into())).collect();
    serde_json::to_string(&values).expect("it has no maps")
}

//! From TOML text to a [`Package`], with the reader's errors put in a user's words.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io, slice};

use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Origin, PackageError};
use crate::password::hide_passwords;
use crate::redact::Redact;
use crate::secret_lines::secrets_in;
use crate::spec::{EndSpec, Package, TextOptions, keys_of};

/// The largest package file, far above any real one. It stops a data file that is given by mistake from being read whole.
const MAX_BYTES: u64 = 16 << 20;

/// The TOML reader's limit on nesting, which its own message does not give.
const NESTING_LIMIT: usize = 80;

impl Package {
    /// Reads and validates a package file. Its relative paths start at its own folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, PackageError> {
        let path = path.as_ref();
        let text = read_text(path).map_err(|cause| {
            let shown = hide_passwords(&path.to_string_lossy());
            PackageError::new(format!("cannot read the package {shown}: {cause}"))
        })?;
        Self::from_toml(&text, path)
    }

    /// Reads and validates a package's text, as if it were the file at `path`.
    pub fn from_toml(text: &str, path: impl AsRef<Path>) -> Result<Self, PackageError> {
        let (text, path) = (text.strip_prefix('\u{feff}').unwrap_or(text), path.as_ref());
        let origin = Some(Arc::new(Origin { path: path.to_owned(), text: text.to_owned() }));
        let folder = path.parent().map(Path::to_owned).unwrap_or_default();
        let redacted = |mut error: PackageError| {
            error.redact(&secrets_in(text).1);
            error
        };
        let mut package = match deserialize(text) {
            Ok(package) => Self { folder, origin, ..package },
            Err(error) => return Err(redacted(PackageError { origin, ..error })),
        };
        package.validate().map_err(redacted)?;
        package.name_tasks();
        Ok(package)
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20)));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(io::Error::other("it is not UTF-8 text; save it as UTF-8")),
    }
}

fn deserialize(text: &str) -> Result<Package, PackageError> {
    // One may be left from a value that this thread has read outside a package.
    PackageError::take_unread();
    let mut root = DeTable::parse(text).map_err(|error| explain(&error))?;
    let mut task_keys = Vec::new();
    for task in tables(root.get_mut(), "task") {
        task_keys.push(Vec::from_iter(task.keys().cloned()));
        for end in ["source", "destination"] {
            tables(task, end).for_each(gather_groups);
        }
        tables(task, "transform").for_each(list_parameter_keys);
    }
    let package =
        Package::deserialize(toml::de::Deserializer::from(root)).map_err(|error| explain(&error))?;
    for (task, keys) in package.tasks.iter().zip(task_keys) {
        keys.iter().try_for_each(|key| task.kind().check_key(key.get_ref(), Some(key.span())))?;
    }
    Ok(package)
}

/// The table at `key`, or the tables in the list at `key`.
fn tables<'a, 'i>(parent: &'a mut DeTable<'i>, key: &str) -> impl Iterator<Item = &'a mut DeTable<'i>> {
    let values = match parent.get_mut(key) {
        Some(value) if value.get_ref().is_table() => slice::from_mut(value),
        Some(value) => match value.get_mut() {
            DeValue::Array(values) => values.as_mut(),
            _ => &mut [],
        },
        None => &mut [],
    };
    values.iter_mut().filter_map(|value| match value.get_mut() {
        DeValue::Table(table) => Some(table),
        _ => None,
    })
}

/// The structs whose keys a package writes directly in a source or destination, by field. The first lies
/// inside the second.
fn groups() -> [(&'static str, Map<String, Value>); 2] {
    [("$text", keys_of(&TextOptions::default())), ("$end", keys_of(&EndSpec::default()))]
}

/// Moves each group's keys into a table of its own. `#[serde(flatten)]` would lose their places.
fn gather_groups(end: &mut DeTable<'_>) {
    for (field, keys) in groups() {
        let group = keys.keys().filter_map(|key| end.remove_entry(key.as_str())).collect();
        end.insert(Spanned::new(0..0, field.into()), Spanned::new(0..0, DeValue::Table(group)));
    }
}

/// Keeps the places of the parameters' keys, for which the parameters themselves have no room.
fn list_parameter_keys(transform: &mut DeTable<'_>) {
    let keys = tables(transform, "parameters").flat_map(|parameters| parameters.keys());
    let keys = keys.map(|key| Spanned::new(key.span(), DeValue::String(key.get_ref().clone()))).collect();
    transform.insert(Spanned::new(0..0, "$parameter_keys".into()), Spanned::new(0..0, DeValue::Array(keys)));
}

/// Puts an error in a user's words. Serde and the TOML reader give nothing but their text to tell theirs apart.
fn explain(error: &toml::de::Error) -> PackageError {
    let message = hide_passwords(error.message());
    let unknown = message.strip_prefix("unknown field `").and_then(|rest| rest.rsplit_once("`, expected "));
    let explained = if let Some(ours) = PackageError::take_unread() {
        PackageError { message: hide_passwords(&ours.message), ..ours }
    } else if let Some((key, expected)) = unknown {
        unknown_key(key, expected.split('`').skip(1).step_by(2).collect())
    } else if let Some(key) = message.strip_prefix("missing field ") {
        PackageError::new(format!("the key {key} is missing"))
    } else if message.starts_with("invalid type: map, expected a sequence") {
        PackageError::new("expected a list")
            .help("tasks go under [[task]] and transforms under [[task.transform]]")
    } else if message.contains("recursion") {
        PackageError::new(format!("lists and tables are nested past the limit of {NESTING_LIMIT} levels"))
    } else if message.contains("escape") || message.contains("unicode value") {
        PackageError::new(message).help("a backslash stays as it is between single quotes: 'data\\in.csv'")
    } else {
        PackageError::new(in_plain_words(message))
    };
    explained.at(error.span())
}

fn unknown_key(key: &str, fields: Vec<&str>) -> PackageError {
    let grouped = groups().into_iter().rev().filter(|_| fields.contains(&"$end")).flat_map(|(_, keys)| keys);
    let all = grouped.map(|(key, _)| key).chain(fields.iter().map(ToString::to_string));
    let known = all.filter(|key| !key.starts_with('$'));
    let error = PackageError::new(format!("unknown key `{key}`"));
    let owner = match key {
        "query" | "select" | "skip" | "skip_footer" => "a task's source",
        "mode" => "a task's destination",
        "max_errors" | "rejects" | "batch_size" | "first_row" | "last_row" | "copy_rest" | "bulk" => {
            "a task: put it right under [[task]], above any other heading"
        }
        _ => return error.suggest(key, known),
    };
    error.help(format!("`{key}` is a key of {owner}"))
}

/// Rewords a message in which serde names Rust's types, which the author of a package need not know.
fn in_plain_words(message: String) -> String {
    const WORDS: [(&str, &str); 8] = [
        ("expected a nonzero u32", "expected a whole number from 1 up"),
        ("expected u64", "expected a whole number from 0 up"),
        ("expected a sequence", "expected a list, in [ ]"),
        ("expected a map", "expected a table, in { }"),
        ("expected a boolean", "expected true or false"),
        ("expected path string", "expected a path, in quotes"),
        ("type: sequence", "type: list"),
        ("type: map", "type: table"),
    ];
    WORDS.iter().fold(message, |message, (theirs, ours)| message.replace(theirs, ours))
}

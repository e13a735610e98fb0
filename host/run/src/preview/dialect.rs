//! How a source file is read, in the words of a package.

use dtspump_core::connector::Source;
use dtspump_package::{Format, Location, ResolvedTask};
use serde_json::{Map, Value};

/// The keys that the package gives, and those that were worked out from the file.
pub fn of(source: &Source, task: &ResolvedTask) -> Map<String, Value> {
    let (Location::File(_, format) | Location::Standard(format)) = &*task.source else { return Map::new() };
    let mut keys = Map::new();
    let mut set = |key: &str, value: Value| {
        if !value.is_null() {
            keys.insert(key.to_owned(), value);
        }
    };
    set("format", format.name().into());
    if let (Some(syntax), Format::Csv | Format::Tsv) = (&source.syntax, format) {
        set("delimiter", syntax.delimiter.as_str().into());
        set("quote", String::from_iter(syntax.quote.map(char::from)).into());
        set("null", syntax.null.as_str().into());
        set("header", true.into());
    }
    if let Ok(Value::Object(given)) = serde_json::to_value(&task.spec.source.end.text) {
        given.into_iter().for_each(|(key, value)| set(&key, value));
    }
    set("encoding", source.encoding.map(str::to_ascii_lowercase).into());
    keys
}

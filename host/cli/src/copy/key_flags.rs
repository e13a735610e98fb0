//! The flag that stands for each key of a package, so that messages can name it.
//!
//! No list is kept. A flag's field has the name of its key, after `to_` if the key is the destination's.

use std::collections::BTreeMap;

use clap::{Args, Command};
use dtspump::package::{KeyNames, TextOptions};

use super::CopyArguments;

pub struct KeyFlags(BTreeMap<String, String>);

impl KeyFlags {
    pub fn new(arguments: &CopyArguments) -> Self {
        let (mut command, mut flags) = (CopyArguments::augment_args(Command::new("copy")), BTreeMap::new());
        command.build();
        for argument in command.get_arguments() {
            let (id, Some(long)) = (argument.get_id().as_str(), argument.get_long()) else { continue };
            let key = id.strip_prefix("to_").map_or(id.to_owned(), |key| format!("destination.{key}"));
            if argument.get_num_args().is_some_and(|count| !count.takes_values()) {
                flags.insert(format!("{key} = true"), format!("--{long}"));
            }
            for value in argument.get_possible_values().iter().map(|value| value.get_name()) {
                flags.insert(format!("{key} = {value}"), format!("--{long} {value}"));
            }
            flags.insert(key, format!("--{long}"));
        }
        let mut this = Self(flags);
        this.alias("destination.sheet", "destination.table");
        this.alias("header = false", "no_header");
        if arguments.text.no_header {
            this.alias("header", "no_header");
        }
        this
    }

    fn alias(&mut self, key: &str, other: &str) {
        self.0.insert(key.to_owned(), self.of(other).to_owned());
    }

    pub fn of(&self, key: &str) -> &str {
        &self.0[key]
    }

    /// Names a destination's key by the flag that was typed, where that is one of the `shared` ones.
    pub fn share(&mut self, shared: &TextOptions, own: &TextOptions) {
        let [shared, own] = [shared, own].map(|keys| serde_json::json!(keys));
        for (key, value) in shared.as_object().into_iter().flatten() {
            if !value.is_null() && own[key].is_null() {
                self.alias(&format!("destination.{key}"), key);
            }
        }
    }

    pub fn names(&self) -> KeyNames {
        self.0.clone().into()
    }
}

//! Finds columns by name: exactly, else ignoring letter case.

use std::collections::HashMap;

use dtspump_package::{Located, PackageError};

#[derive(Default)]
pub struct NameIndex {
    names: Vec<String>,
    exact: HashMap<String, usize>,
    /// The index of each name in lower case, or `None` where several names differ only by case.
    folded: HashMap<String, Option<usize>>,
}

impl NameIndex {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut all = Self::default();
        for name in names {
            all.push(name);
        }
        all
    }

    pub fn push(&mut self, name: &str) -> usize {
        let index = self.names.len();
        self.names.push(name.to_owned());
        self.exact.entry(name.to_owned()).or_insert(index);
        self.folded.entry(name.to_lowercase()).and_modify(|only| *only = None).or_insert(Some(index));
        index
    }

    pub fn as_slice(&self) -> &[String] {
        &self.names
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied().or_else(|| *self.folded.get(&name.to_lowercase())?)
    }

    /// Finds a name that the package gives. The error says that `owner` has no such column.
    pub fn require(&self, name: &Located<String>, owner: &str) -> Result<usize, PackageError> {
        self.find(name)
            .ok_or_else(|| name.error(format!("{owner} has no column `{name}`")).suggest(name, &self.names))
    }
}

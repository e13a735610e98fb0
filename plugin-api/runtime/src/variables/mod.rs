//! A package's variables, and the parameters of its transforms.

mod parameter;
mod secrets;
#[cfg(test)]
mod tests;
mod variable;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dtspump_plugin::{DataType, Value};
pub use parameter::Parameter;
pub use secrets::Secrets;
pub use variable::{Scalar, Variable, text_form};

use crate::convert::{ConvertError, Rules, convert};

/// Why a variable could not be made, set or used. No message shows a value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum VariableError {
    #[error("variable `{name}` differs from `{existing}` only by letter case; use one spelling")]
    CaseClash { name: String, existing: String },
    #[error("variable `{name}` cannot take that value: {}", cause.for_variable())]
    WrongType { name: String, cause: ConvertError },
    #[error("variable `{name}` is declared as {data_type}, so it cannot hold an array or an object")]
    NotScalar { name: String, data_type: DataType },
    #[error("variable `{name}` has no single value to put into text; set it to one first")]
    NoText { name: String },
}

/// The variables of one run. Clones share them, across tasks and threads.
#[derive(Clone, Default)]
pub struct Variables(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    entries: Vec<Entry>,
    by_name: HashMap<String, usize>,
    by_lower_case: HashMap<String, usize>,
    secrets: Secrets,
}

#[derive(Default)]
struct Entry {
    name: String,
    value: Variable,
    /// What the variable's declaration, or `--set`, gave it.
    initial: Variable,
    /// How often the variable's value has changed.
    revision: i64,
    declared_type: Option<DataType>,
    /// Whether the variable is left out of reports.
    secret: bool,
    /// Whether the variable's values are hidden in other text too. A connection's variable may hold just a host's name.
    is_declared_secret: bool,
    /// Whether anything but its declaration has set the variable.
    is_assigned: bool,
    /// Whether a plugin has read the variable since [`Variables::take_read`] was last called.
    is_read: bool,
}

impl Table {
    fn find(&self, name: &str) -> Option<&Entry> {
        self.by_name.get(name).map(|&index| &self.entries[index])
    }
}

impl Variables {
    fn lock(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a variable. With a `data_type`, this and every later value is converted to it.
    pub fn declare(
        &self,
        name: &str,
        value: Variable,
        data_type: Option<DataType>,
        secret: bool,
    ) -> Result<(), VariableError> {
        let index = self.position_or_make(name)?;
        {
            let entry = &mut self.lock().entries[index];
            entry.declared_type = data_type;
            entry.secret |= secret;
            entry.is_declared_secret |= secret;
        }
        self.set_initial(name, value)?;
        self.lock().entries[index].is_assigned = false;
        Ok(())
    }

    fn set_initial(&self, name: &str, value: Variable) -> Result<(), VariableError> {
        let position = self.position_or_make(name)?;
        self.set_at(position, value)?;
        let entry = &mut self.lock().entries[position];
        entry.initial = entry.value.clone();
        Ok(())
    }

    /// The value with which the variable began the run. It is Empty if a task made the variable.
    pub fn initial(&self, name: &str) -> Variable {
        self.lock().find(name).map(|entry| entry.initial.clone()).unwrap_or_default()
    }

    /// Keeps a variable out of reports from now on, if there is one of that name.
    pub fn make_secret(&self, name: &str) {
        let mut table = self.lock();
        if let Some(&index) = table.by_name.get(name) {
            table.entries[index].secret = true;
        }
    }

    /// The variable's value, if it exists.
    pub fn get(&self, name: &str) -> Option<Variable> {
        self.lock().find(name).map(|entry| entry.value.clone())
    }

    /// Whether anything but its declaration has set the variable.
    pub fn is_assigned(&self, name: &str) -> bool {
        self.lock().find(name).is_some_and(|entry| entry.is_assigned)
    }

    /// The variable's position, which never changes. As in DTS, its first use makes it, Empty.
    pub(crate) fn position_or_make(&self, name: &str) -> Result<usize, VariableError> {
        let mut table = self.lock();
        if let Some(&index) = table.by_name.get(name) {
            return Ok(index);
        }
        let next = table.entries.len();
        let index = *table.by_lower_case.entry(name.to_lowercase()).or_insert(next);
        if let Some(existing) = table.entries.get(index) {
            return Err(VariableError::CaseClash { name: name.to_owned(), existing: existing.name.clone() });
        }
        table.by_name.insert(name.to_owned(), index);
        table.entries.push(Entry { name: name.to_owned(), ..Entry::default() });
        Ok(index)
    }

    pub(crate) fn count(&self) -> usize {
        self.lock().entries.len()
    }

    /// The name at `position`. This panics unless that is below the count, as do `get_at` and `set_at`.
    pub(crate) fn name_at(&self, position: usize) -> String {
        self.lock().entries[position].name.clone()
    }

    pub(crate) fn get_at(&self, position: usize) -> Variable {
        let entry = &mut self.lock().entries[position];
        entry.is_read = true;
        entry.value.clone()
    }

    /// The names of the variables that plugins have read since the last call.
    pub fn take_read(&self) -> Vec<String> {
        let take = |entry: &mut Entry| std::mem::take(&mut entry.is_read).then(|| entry.name.clone());
        self.lock().entries.iter_mut().filter_map(take).collect()
    }

    /// Sets a variable, making it if need be.
    pub fn set(&self, name: &str, value: Variable) -> Result<(), VariableError> {
        self.set_at(self.position_or_make(name)?, value)
    }

    pub(crate) fn set_at(&self, position: usize, value: Variable) -> Result<(), VariableError> {
        let mut table = self.lock();
        let Table { entries, secrets, .. } = &mut *table;
        let entry = &mut entries[position];
        let name = &entry.name;
        let new = match (entry.declared_type, &value) {
            (None, _) | (_, Variable::Empty) => value.clone(),
            (Some(to), Variable::Scalar(scalar)) => Variable::Scalar(converted(name, scalar.value(), to)?),
            (Some(data_type), _) => {
                return Err(VariableError::NotScalar { name: name.to_owned(), data_type });
            }
        };
        if entry.is_declared_secret {
            secrets.add_value(&value);
            secrets.add_value(&new);
        }
        entry.revision += 1;
        let old = std::mem::replace(&mut entry.value, new);
        entry.is_assigned = true;
        // Releasing an object runs its plugin's code, which may use the variables.
        drop(table);
        drop(old);
        Ok(())
    }

    pub(crate) fn revision_at(&self, position: usize) -> i64 {
        self.lock().entries[position].revision
    }

    /// Adds to a variable's text in place, if it is still at `revision`, and says whether it did.
    /// It leaves alone a variable whose values must each be checked or recorded as a whole.
    pub(crate) fn append_at(&self, position: usize, revision: i64, more: &str) -> bool {
        let entry = &mut self.lock().entries[position];
        let takes_any_text =
            !entry.is_declared_secret && entry.declared_type.is_none_or(|it| it == DataType::TEXT);
        let has_grown = takes_any_text && entry.revision == revision && entry.value.push_str(more);
        entry.revision += i64::from(has_grown);
        has_grown
    }

    /// Sets a variable as `--set` does: `text` is converted to the type of the value that it has now.
    pub fn set_text(&self, name: &str, text: &str) -> Result<(), VariableError> {
        let is_typed = self.lock().find(name).is_some_and(|entry| entry.declared_type.is_some());
        let value = match self.get(name) {
            Some(Variable::Scalar(old)) if !is_typed => {
                let to = if let Value::Int(_) = old.value() { DataType::Int64 } else { old.data_type() };
                converted(name, Value::Text(text), to)?.value().into()
            }
            _ => Value::Text(text).into(),
        };
        self.set_initial(name, value)
    }

    /// What `${name}` stands for, if there is such a variable.
    pub fn text(&self, name: &str) -> Result<Option<String>, VariableError> {
        let Some(variable) = self.get(name) else { return Ok(None) };
        variable.text().map(Some).ok_or_else(|| VariableError::NoText { name: name.to_owned() })
    }

    /// Empties each variable that holds an object. Call it when the run ends, on the thread of its transforms:
    /// an object that refers to the variables would otherwise keep itself alive.
    pub fn release_objects(&self) {
        let mut table = self.lock();
        let holders = table.entries.iter_mut().filter(|entry| entry.value.has_object());
        let released: Vec<Variable> = holders.map(|entry| std::mem::take(&mut entry.value)).collect();
        drop(table);
        drop(released);
    }

    /// The names, in the order in which the variables were made.
    pub fn names(&self) -> Vec<String> {
        self.lock().entries.iter().map(|entry| entry.name.clone()).collect()
    }

    /// The name and value of each variable that is not secret.
    pub fn unsecret(&self) -> Vec<(String, Variable)> {
        let table = self.lock();
        let shown = table.entries.iter().filter(|entry| !entry.secret);
        shown.map(|entry| (entry.name.clone(), entry.value.clone())).collect()
    }

    /// Every value that a secret variable has had, and whatever else the run has added.
    pub fn secrets(&self) -> Secrets {
        self.lock().secrets.clone()
    }

    /// Adds these variables' secrets to `shared`, now and as they change.
    pub fn share_secrets(&self, shared: &Secrets) {
        shared.add_all(&std::mem::replace(&mut self.lock().secrets, shared.clone()));
    }

    /// The variables for a report, without the secret ones. An object shows as null.
    pub fn to_json(&self) -> serde_json::Map<String, serde_json::Value> {
        self.unsecret().into_iter().map(|(name, value)| (name, value.to_json())).collect()
    }
}

impl std::fmt::Debug for Variables {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Variables").field(&self.to_json()).finish()
    }
}

fn converted(name: &str, value: Value<'_>, to: DataType) -> Result<Scalar, VariableError> {
    match convert(value, to, &Rules::default(), &mut Vec::new()) {
        Ok(value) => Ok(Scalar::new(value, to)),
        Err(cause) => Err(VariableError::WrongType { name: name.to_owned(), cause }),
    }
}

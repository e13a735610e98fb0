//! The stored form of variables and cells.

use std::collections::{BTreeMap, HashMap};

use dtspump_core::redact::{text_has_secret, value_has_secret};
use dtspump_package::PackageError;
use dtspump_plugin::{ColumnType, Value};
use dtspump_runtime::convert::{Rules, convert};
use dtspump_runtime::variables::{Scalar, Variable, Variables, text_form};
use serde::{Deserialize, Serialize};

/// The value of a variable or a cell, as it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SavedValue {
    Empty,
    Null,
    /// A scalar's type and its text.
    Value(String, String),
    Array(Vec<SavedValue>),
    /// An object, which only the plugin that made it could save.
    Object,
    /// A variable that was or held a secret, and was not as the package declares it.
    Secret,
}

impl From<&Variable> for SavedValue {
    fn from(variable: &Variable) -> Self {
        match variable {
            Variable::Empty => Self::Empty,
            Variable::Scalar(scalar) if scalar.value() == Value::Null => Self::Null,
            Variable::Scalar(scalar) => {
                let column_type = ColumnType { data_type: scalar.data_type(), nullable: true };
                Self::Value(column_type.to_string(), text_form(scalar.value()))
            }
            Variable::Array(items) => Self::Array(items.iter().map(Self::from).collect()),
            Variable::Object(_) => Self::Object,
        }
    }
}

impl SavedValue {
    fn has_object(&self) -> bool {
        *self == Self::Object || matches!(self, Self::Array(items) if items.iter().any(Self::has_object))
    }

    /// The value as a variable. `None` if it is a secret, or is or holds an object.
    pub fn to_variable(&self) -> Option<Variable> {
        Some(match self {
            Self::Empty => Variable::Empty,
            Self::Null => Value::Null.into(),
            Self::Value(type_name, text) => {
                let (data_type, mut scratch) = (type_name.parse::<ColumnType>().ok()?.data_type, Vec::new());
                let value = convert(Value::Text(text), data_type, &Rules::default(), &mut scratch).ok()?;
                Variable::Scalar(Scalar::new(value, data_type))
            }
            Self::Array(items) => {
                Variable::Array(items.iter().map(Self::to_variable).collect::<Option<_>>()?)
            }
            Self::Object | Self::Secret => return None,
        })
    }
}

/// Whether a secret variable holds an object.
pub fn has_secret_object(variables: &Variables) -> bool {
    let shown = variables.unsecret();
    let secret = variables.names().into_iter().filter(|name| shown.iter().all(|(known, _)| known != name));
    secret.filter_map(|name| variables.get(&name)).any(|value| SavedValue::from(&value).has_object())
}

/// The `--set` values of a run, less the secrets.
pub fn settings_to_store(settings: &[(String, String)], variables: &Variables) -> BTreeMap<String, String> {
    let (shown, secrets) = (SavedVariables::of(variables), variables.secrets());
    settings
        .iter()
        .filter(|(name, text)| shown.has(name) && !text_has_secret(text, &secrets))
        .cloned()
        .collect()
}

/// The variables, in the order in which they were made. A secret that is as the package declares it is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedVariables(Vec<(String, SavedValue)>);

impl SavedVariables {
    pub fn of(variables: &Variables) -> Self {
        let (shown, secrets) = (HashMap::<_, _>::from_iter(variables.unsecret()), variables.secrets());
        let save = |name: String| match shown.get(&name).filter(|value| !value_has_secret(value, &secrets)) {
            Some(value) => Some((name, value.into())),
            None => variables.is_assigned(&name).then_some((name, SavedValue::Secret)),
        };
        Self(variables.names().into_iter().filter_map(save).collect())
    }

    /// The variables, less those that are still as the package declares them, so that a mended declaration counts.
    pub fn assigned(variables: &Variables) -> Self {
        let mut all = Self::of(variables);
        all.0.retain(|(name, _)| variables.is_assigned(name));
        all
    }

    /// The name of the first variable whose scalar value is another in `now`.
    pub fn first_changed(&self, now: &Self) -> Option<&str> {
        let differs = |old: &&(String, SavedValue)| now.0.iter().any(|new| new.0 == old.0 && new.1 != old.1);
        let mut plain = self.0.iter().filter(|(_, saved)| matches!(saved, SavedValue::Value(..)));
        plain.find(differs).map(|(name, _)| name.as_str())
    }

    /// Whether the variable is here, and is no secret.
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(known, saved)| known == name && *saved != SavedValue::Secret)
    }

    /// The names of the variables that are secret.
    pub fn secret(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, saved)| *saved == SavedValue::Secret).map(|(name, _)| name.as_str())
    }

    /// The names of the variables that hold an object.
    pub fn with_objects(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, saved)| saved.has_object()).map(|(name, _)| name.as_str())
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(known, _)| known != name);
    }

    /// Refuses the resume if there is a secret that is not among those that `--set` has `given`.
    pub fn check_secrets(&self, given: &[&str]) -> Result<(), PackageError> {
        let cause = "it had a secret value from --set or from the run, and a checkpoint keeps none";
        self.secret().find(|name| !given.contains(name)).map_or(Ok(()), |name| Err(refusal(name, cause)))
    }

    pub fn only(mut self, names: &[&str]) -> Self {
        self.0.retain(|(name, _)| names.contains(&name.as_str()));
        self
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// The variables that `older` lacks, or has with other values.
    pub fn changes_since(mut self, older: &Self) -> Self {
        let older: HashMap<_, _> = older.0.iter().map(|(name, saved)| (name, saved)).collect();
        self.0.retain(|(name, saved)| older.get(name) != Some(&saved));
        self
    }

    /// Takes on what [`Self::changes_since`] gave.
    pub fn update(&mut self, changes: &Self) {
        for (name, saved) in &changes.0 {
            match self.0.iter_mut().find(|(known, _)| known == name) {
                Some((_, old)) => old.clone_from(saved),
                None => self.0.push((name.clone(), saved.clone())),
            }
        }
    }

    /// As [`Self::restore`], but it passes over what it cannot restore. It is for working out a task's files
    /// and parameters, and not for running the task.
    pub fn restore_known(&self, variables: &Variables, given: &[&str]) {
        for variable in &self.0 {
            let _ = Self(vec![variable.clone()]).restore(variables, given);
        }
    }

    /// Sets each variable but those in `given`, which keep what `--set` gave them. It refuses the resume if any other
    /// cannot have its value back.
    pub fn restore(&self, variables: &Variables, given: &[&str]) -> Result<(), PackageError> {
        self.check_secrets(given)?;
        for (name, saved) in self.0.iter().filter(|(name, _)| !given.contains(&name.as_str())) {
            let cause =
                "it held an object or a script's array, which no transform of the resumed task has saved";
            let value = saved.to_variable().ok_or_else(|| refusal(name, cause))?;
            variables.set(name, value).map_err(|cause| refusal(name, &cause.to_string()))?;
        }
        Ok(())
    }

    /// As [`Self::restore`], but it passes over objects. It is for values from before a checkpoint that will be
    /// restored too, whose transforms may have saved them.
    pub fn restore_but_objects(&self, variables: &Variables, given: &[&str]) -> Result<(), PackageError> {
        self.restore(variables, &Vec::from_iter(given.iter().copied().chain(self.with_objects())))
    }
}

fn refusal(name: &str, cause: &str) -> PackageError {
    PackageError::new(format!("cannot resume, since variable `{name}` cannot be restored: {cause}"))
        .help(format!("give it a value with --set {name}=VALUE, or start from the beginning with --restart"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_comes_back_exactly() {
        let values = [
            ("bool", "true"),
            ("int16", "-7"),
            ("uint64", "18446744073709551615"),
            ("float32", "0.1"),
            ("float64", "0.30000000000000004"),
            ("money", "12.3400"),
            ("decimal(38,9)", "12345678901234567890123456789.000000001"),
            ("text", " é\n"),
            ("date", "0001-01-01"),
            ("time", "02:30:00.000000001"),
            ("timestamp", "2031-03-09 00:00:00"),
            ("timestamptz", "2031-03-09 02:30:00+05:30"),
            ("uuid", "00112233-4455-6677-8899-aabbccddeeff"),
        ];
        let mut all = Vec::from(values.map(|(name, text)| SavedValue::Value(name.into(), text.into())));
        all.extend([SavedValue::Empty, SavedValue::Null, (&Variable::from(Value::Binary(&[0, 255]))).into()]);
        let all = SavedValue::Array(all);
        assert_eq!(SavedValue::from(&all.to_variable().unwrap()), all);
    }
}

//! What a checkpoint holds, and its stored form.

use std::collections::BTreeMap;

use dtspump_plugin::{ColumnType, Value};
use serde::{Deserialize, Serialize};

use crate::convert::{Rules, convert};
use crate::report::Counts;
use crate::variables::{Scalar, Variable, Variables, text_form};

/// Raise it for any change that an older dtspump would misread, the hashes included.
const VERSION: u32 = 1;

/// How far a task had come at its last commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub counts: Counts,
    /// The number of the last source row that is done.
    pub last_row: u64,
    /// Of the source's column names, and the rows so far.
    pub source_hash: u64,
    /// What `--set` gave the run, less the secrets.
    pub settings: BTreeMap<String, String>,
    pub variables_at_start: SavedVariables,
    pub variables: SavedVariables,
    pub rejects: SavedRejects,
    pub carry: Carry,
}

/// What the transforms hand on from one source row to the next.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Carry {
    /// The destination cells, if SkipInsert or `PreserveDestRows` left values in any.
    pub cells: Vec<Saved>,
    /// Whether a transform has said NoMoreRows.
    pub wants_no_more: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SavedRejects {
    /// The file's name, if the run made it up.
    pub name: Option<String>,
    pub rows: Extent,
    pub reasons: Extent,
}

/// The start of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Extent {
    pub length: u64,
    pub hash: u64,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    rest: T,
}

impl Checkpoint {
    pub fn to_text(&self) -> String {
        serde_json::to_string(&Versioned { version: VERSION, rest: self }).expect("every key is text")
    }

    pub fn from_text(text: &str) -> Result<Self, String> {
        let damaged = |cause: serde_json::Error| format!("it is damaged ({cause})");
        match serde_json::from_str::<Versioned<BTreeMap<String, serde_json::Value>>>(text)
            .map_err(damaged)?
            .version
        {
            VERSION => serde_json::from_str(text).map_err(damaged),
            other => Err(format!("it has format {other}, and this dtspump reads format {VERSION}")),
        }
    }

    /// Whether a batch has been committed. Until then the destination is as the task found it.
    pub fn has_begun(&self) -> bool {
        self.counts.batches > 0
    }
}

/// A variable or a cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Saved {
    Empty,
    Null,
    /// Its type and its text.
    Value(String, String),
    Array(Vec<Saved>),
    /// Only the plugin that made it could save it.
    Object,
}

impl From<&Variable> for Saved {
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

impl Saved {
    /// `None` if it is or holds an object.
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
            Self::Object => return None,
        })
    }
}

/// The variables that are not secret, in the order in which they were made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SavedVariables(Vec<(String, Saved)>);

impl SavedVariables {
    pub fn of(variables: &Variables) -> Self {
        Self(variables.unsecret().iter().map(|(name, value)| (name.clone(), value.into())).collect())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(known, _)| known == name)
    }

    /// Sets each but those in `left_alone`, and gives the names of those that could not be set.
    pub fn restore(&self, variables: &Variables, left_alone: &[&str]) -> Vec<&str> {
        let fails = |(name, saved): &&(String, Saved)| {
            !left_alone.contains(&name.as_str())
                && saved.to_variable().is_none_or(|value| variables.set(name, value).is_err())
        };
        self.0.iter().filter(fails).map(|(name, _)| name.as_str()).collect()
    }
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
        let mut all = Vec::from(values.map(|(name, text)| Saved::Value(name.into(), text.into())));
        all.extend([Saved::Empty, Saved::Null, (&Variable::from(Value::Binary(&[0, 255]))).into()]);
        let all = Saved::Array(all);
        assert_eq!(Saved::from(&all.to_variable().unwrap()), all);
    }

    #[test]
    fn a_newer_format_is_named() {
        assert!(Checkpoint::from_text(r#"{"version": 2, "other": []}"#).unwrap_err().contains("format 2"));
    }
}

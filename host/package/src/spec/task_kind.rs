//! The kinds of task, and the keys that each takes.
//!
//! A [`Task`] has the keys as a package writes them. Only this module works out its kind from them, and all that
//! runs a task matches on [`TaskSpec`]. The keys that a kind refuses, and its JSON Schema, follow from its list here.

use dtspump_runtime::keys::QUERY;
use serde::{Deserialize, Serialize};

use super::{Names, Task, keys_of};
use crate::error::{PackageError, Span};
use crate::located::Located;

/// What a task does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TaskKind {
    /// The task moves rows from a source, through transforms, to a destination.
    #[default]
    Pump,
    /// The task runs SQL statements on a connection.
    Sql,
}

/// A task as its kind, with the keys of that kind.
#[derive(Clone, Copy)]
pub enum TaskSpec<'a> {
    Pump(&'a Task),
    Sql(SqlSpec<'a>),
}

/// The keys of a SQL task. [`Task`] describes each.
#[derive(Clone, Copy)]
pub struct SqlSpec<'a> {
    pub sql: &'a Located<String>,
    pub connection: &'a Located<String>,
    pub parameters: Option<&'a Names>,
    pub into: Option<&'a Names>,
}

/// The keys that every kind of task takes.
const COMMON_KEYS: &[&str] = &["name"];

impl TaskKind {
    pub(crate) const ALL: [Self; 2] = [Self::Pump, Self::Sql];

    /// The words that end "a task that ...".
    pub(crate) fn action(self) -> &'static str {
        match self {
            Self::Pump => "pumps rows",
            Self::Sql => "runs `sql`",
        }
    }

    pub(crate) fn required_keys(self) -> &'static [&'static str] {
        match self {
            Self::Pump => &["source", "destination"],
            Self::Sql => &["sql", "connection"],
        }
    }

    /// Every key that a task of this kind may have.
    pub(crate) fn keys(self) -> Vec<&'static str> {
        let optional: &[&str] = match self {
            Self::Pump => &[
                "transform",
                "max_errors",
                "rejects",
                "batch_size",
                "first_row",
                "last_row",
                "copy_rest",
                "bulk",
                "queries",
                "lookups",
            ],
            Self::Sql => &["parameters", "into"],
        };
        [COMMON_KEYS, self.required_keys(), optional].concat()
    }

    /// Refuses a key of another kind of task. `span` is where the package has the key.
    pub(crate) fn check_key(self, key: &str, span: Option<Span>) -> Result<(), PackageError> {
        let owner = [self].into_iter().chain(Self::ALL).find(|kind| kind.keys().contains(&key));
        let Some(owner) = owner.filter(|&owner| owner != self) else { return Ok(()) };
        let message =
            format!("`{key}` is for a task that {}, but this one {}", owner.action(), self.action());
        let help =
            format!("leave it out, or give that work a [[task]] of its own; a source's SQL is its {QUERY}");
        Err(PackageError::new(message).help(help).at(span))
    }
}

impl Task {
    /// What the task does.
    pub fn kind(&self) -> TaskKind {
        if self.sql.is_some() { TaskKind::Sql } else { TaskKind::Pump }
    }

    /// Refuses each key of another kind that does not have its default value. The reader also refuses the others.
    pub(crate) fn check_keys(&self) -> Result<(), PackageError> {
        let defaults = keys_of(&Self::default());
        let mut given = keys_of(self).into_iter().filter(|(key, value)| defaults.get(key) != Some(value));
        given.try_for_each(|(key, _)| self.kind().check_key(&key, None))
    }
}

impl<'a> TaskSpec<'a> {
    /// The kind and the keys of `task`. This fails only for a task that has not been validated.
    pub fn of(task: &'a Task) -> Result<Self, PackageError> {
        let Some(sql) = &task.sql else { return Ok(Self::Pump(task)) };
        let connection = task.connection.as_ref().ok_or_else(|| sql.error("`sql` needs a `connection`"))?;
        let (parameters, into) = (task.parameters.as_ref(), task.into.as_ref());
        Ok(Self::Sql(SqlSpec { sql, connection, parameters, into }))
    }
}

//! The SQL that a task runs: a data driven task's queries, an upsert's key, and a SQL task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::template::has_reference;
use super::{Located, Mode, Names, PackageError, Task};

/// The statements of a data driven task. Each row's status picks one.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Queries {
    /// For the status InsertQuery.
    pub insert: Option<Located<QuerySpec>>,
    /// For UpdateQuery.
    pub update: Option<Located<QuerySpec>>,
    /// For DeleteQuery.
    pub delete: Option<Located<QuerySpec>>,
    /// For UserQuery.
    pub user: Option<Located<QuerySpec>>,
}

/// One statement of a data driven task.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { sql = \"DELETE FROM t WHERE id = ?\" }")]
pub struct QuerySpec {
    /// Any one statement.
    pub sql: Located<String>,
    /// The destination columns whose values fill its `?` marks. The default is the table's first columns.
    pub parameters: Option<Names>,
}

impl Queries {
    /// In the order of their status bits.
    pub const NAMES: [&str; 4] = ["insert", "update", "delete", "user"];

    /// Those that are set, each with its index in [`Self::NAMES`].
    pub fn given(&self) -> impl Iterator<Item = (usize, &Located<QuerySpec>)> {
        let all = [&self.insert, &self.update, &self.delete, &self.user].into_iter().enumerate();
        all.filter_map(|(kind, query)| Some((kind, query.as_ref()?)))
    }

    /// Whether none is set, so that the task simply inserts its rows.
    pub fn is_empty(&self) -> bool {
        self.given().next().is_none()
    }
}

pub(super) fn check_sql(sql: &Located<String>) -> Result<(), PackageError> {
    if has_reference(sql) {
        return Err(sql
            .error("variables are not pasted into SQL")
            .help("write `?` in the query, and list the variable in `parameters`"));
    }
    Ok(())
}

/// The rules for `queries`, and for `key`.
pub(super) fn check_writing(task: &Task) -> Result<(), PackageError> {
    let destination = &task.destination;
    let upsert = destination.mode.as_ref().filter(|mode| mode.value == Mode::Upsert);
    match (upsert, &destination.key) {
        (Some(mode), _) if destination.end.connection.is_none() => {
            return Err(mode.error("only a table can take an upsert, and this destination is a file"));
        }
        (Some(mode), None) => {
            return Err(mode.error("an upsert needs a `key`: the columns that identify a row"));
        }
        (None, Some(key)) => return Err(key.error("`key` is for `mode = \"upsert\"`")),
        _ => {}
    }
    for (_, query) in task.queries.given() {
        check_sql(&query.sql)?;
        if destination.end.connection.is_none() {
            return Err(query.sql.error("`queries` need a database, and the destination is not one"));
        } else if let Some(mode) = &destination.mode {
            return Err(mode.error("`mode` cannot go with `queries`, which alone say what is written"));
        } else if task.transforms.is_empty() {
            return Err(query.sql.error("`queries` need a transform, whose status picks one for each row"));
        }
    }
    Ok(())
}

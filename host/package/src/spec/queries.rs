//! The queries of a data driven task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Names;
use crate::located::Located;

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
    /// The keys of the four queries, in the order of their status bits.
    pub const NAMES: [&str; 4] = ["insert", "update", "delete", "user"];

    /// The queries that are set, each with its index in [`Self::NAMES`].
    pub fn given(&self) -> impl Iterator<Item = (usize, &Located<QuerySpec>)> {
        let all = [&self.insert, &self.update, &self.delete, &self.user].into_iter().enumerate();
        all.filter_map(|(kind, query)| Some((kind, query.as_ref()?)))
    }

    /// Whether no query is set, so that the task simply inserts its rows.
    pub fn is_empty(&self) -> bool {
        self.given().next().is_none()
    }
}

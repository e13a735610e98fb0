//! What a package says. Each field is a key of the package file, under the same name.
//!
//! To add a key, add a field here: the reader, the writer and the JSON Schema follow from it, and editors
//! show its doc comment. Rules between keys are in `validate.rs`.

mod task_kind;
mod task_names;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use dtspump_plugin::{DateFormat, Phases, TransformFlags};
use dtspump_runtime::variables::Parameter;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::task_kind::{SqlSpec, TaskKind, TaskSpec};
use crate::connection::ConnectionString;
use crate::error::{Origin, PackageError};
use crate::located::Located;
use crate::values::variables::{self, VariableSpec};
use crate::values::{self, Encoding, FileFormat, MaxErrors, Mode, Quote, Separator, TextBinding, Types};

/// A list of names. The list and each name have their places.
pub type Names = Located<Vec<Located<String>>>;

/// Tasks that run in order, with the connections and variables that they share.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Package {
    /// The path or the connection string of each database, by the name that tasks use for it.
    pub connections: BTreeMap<Located<String>, Located<ConnectionString>>,
    /// The declared variables.
    pub variables: BTreeMap<Located<String>, Located<VariableSpec>>,
    /// The tasks, in order.
    #[serde(rename = "task")]
    pub tasks: Vec<Located<Task>>,
    /// Where relative paths start. Empty means the current folder.
    #[serde(skip)]
    pub folder: PathBuf,
    /// The text that the package was read from.
    #[serde(skip)]
    pub origin: Option<Arc<Origin>>,
}

impl Package {
    /// Gives an error this package's text, so that it can name and quote its line.
    pub fn locate(&self, error: PackageError) -> PackageError {
        PackageError { origin: error.origin.or_else(|| self.origin.clone()), ..error }
    }
}

/// The keys of a task. One that has `sql` is a SQL task, and any other pumps rows from a source, through
/// transforms, to a destination. Each kind takes only its own keys.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a task, written under [[task]]")]
pub struct Task {
    /// The name in reports and for `--task`. The default is that of its table or file.
    pub name: Option<Located<String>>,
    /// Where the rows come from.
    #[serde(default)]
    pub source: Located<SourceSpec>,
    /// Where the rows go.
    #[serde(default)]
    pub destination: Located<DestinationSpec>,
    /// The transforms, in the order in which they run.
    #[serde(default, rename = "transform")]
    pub transforms: Vec<Located<TransformSpec>>,
    /// The task stops when more rows than this have failed.
    #[serde(default)]
    pub max_errors: MaxErrors,
    /// The file that keeps failed rows.
    pub rejects: Option<Located<PathBuf>>,
    /// Written rows per commit. 0 makes the task all-or-nothing.
    #[serde(default)]
    pub batch_size: u64,
    /// The first source row to take, from 1. 0 is no limit.
    #[serde(default)]
    pub first_row: Located<u64>,
    /// The last source row to take. 0 is no limit.
    #[serde(default)]
    pub last_row: Located<u64>,
    /// Whether columns that no transform writes are copied. On, unless a transform has no lists.
    pub copy_rest: Option<bool>,
    /// `false` writes row by row, so that each transform learns the exact result of its row.
    pub bulk: Option<bool>,
    /// Statements of which each row's status picks one, in place of inserting the row.
    #[serde(default)]
    pub queries: Queries,
    /// Statements to run, in place of `source` and `destination`.
    pub sql: Option<Located<String>>,
    /// The name of the connection that `sql` runs on.
    pub connection: Option<Located<String>>,
    /// The variables whose values fill the `?` marks of `sql`.
    pub parameters: Option<Names>,
    /// The variables that get the first row that `sql` gives.
    pub into: Option<Names>,
    /// Statements that the transforms may run, by name.
    #[serde(default)]
    pub lookups: BTreeMap<Located<String>, Located<LookupSpec>>,
}

/// The statements of a data driven task. Each row's status picks one.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Queries {
    /// The statement for the status InsertQuery.
    pub insert: Option<Located<QuerySpec>>,
    /// The statement for the status UpdateQuery.
    pub update: Option<Located<QuerySpec>>,
    /// The statement for the status DeleteQuery.
    pub delete: Option<Located<QuerySpec>>,
    /// The statement for the status UserQuery.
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

/// A statement that a task's transforms may run with values of their own.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { connection = \"shop\", sql = \"SELECT ...\" }")]
pub struct LookupSpec {
    /// The name of the connection that the lookup runs on.
    pub connection: Located<String>,
    /// One statement, with a `?` for each value.
    pub sql: Located<String>,
    /// How many answers to keep, misses included.
    #[serde(default)]
    pub cache: usize,
}

/// A task's source.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { file = \"in.csv\" }")]
pub struct SourceSpec {
    /// The keys that both ends have. A package writes them beside the others.
    #[serde(rename = "$end")]
    #[schemars(flatten)]
    pub end: EndSpec,
    /// SQL that gives the rows, in place of `table`.
    pub query: Option<Located<String>>,
    /// The variables whose values fill the query's `?` marks.
    pub parameters: Option<Names>,
    /// The columns to take. The others are dropped.
    pub select: Option<Names>,
    /// Lines to pass over at the start of a text file.
    pub skip: Option<Located<u64>>,
    /// Lines to pass over at the end of a text file.
    pub skip_footer: Option<Located<u64>>,
    /// Whether a line of only delimiters is a row of NULLs. By default it is, if the destination is delimited too.
    pub keep_empty_rows: Option<Located<bool>>,
}

/// A task's destination.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { file = \"out.csv\" }")]
pub struct DestinationSpec {
    /// The keys that both ends have. A package writes them beside the others.
    #[serde(rename = "$end")]
    #[schemars(flatten)]
    pub end: EndSpec,
    /// What becomes of the rows already there. A table's default is `append`, a file's `replace`.
    pub mode: Option<Located<Mode>>,
    /// The columns that identify a row, for an upsert.
    pub key: Option<Names>,
}

/// The keys that a source and a destination both have.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EndSpec {
    /// A file, or `-` for standard input or output.
    pub file: Option<Located<PathBuf>>,
    /// The file's format, where its extension does not give it.
    pub format: Option<Located<FileFormat>>,
    /// The name of a connection, in place of `file`.
    pub connection: Option<Located<String>>,
    /// A table of the `connection`, as SQL would write it.
    pub table: Option<Located<String>>,
    /// The name of a stream that an embedding program gives, in place of `file`.
    pub stream: Option<Located<String>>,
    /// A workbook's sheet. The default is the first for a source, and `Sheet1` for a destination.
    pub sheet: Option<Located<String>>,
    /// The names of the columns, in order.
    pub columns: Option<Names>,
    /// The types of columns, by name.
    #[serde(deserialize_with = "values::read_types", serialize_with = "values::write_types")]
    #[schemars(with = "BTreeMap<String, values::WrittenType>")]
    pub types: Types,
    /// The dialect of a text file. A package writes these keys beside the others.
    #[serde(rename = "$text")]
    #[schemars(flatten)]
    pub text: TextOptions,
}

/// The dialect of a text file. A key that is left out has the format's default.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TextOptions {
    /// What stands between fields.
    pub delimiter: Option<Located<Separator>>,
    /// What ends a record.
    pub line_end: Option<Located<Separator>>,
    /// What encloses a field.
    pub quote: Option<Located<Quote>>,
    /// What stands before a quote inside a quoted field. The default is a second quote.
    pub escape: Option<Located<char>>,
    /// Whether the first record holds the column names.
    pub header: Option<Located<bool>>,
    /// The character encoding.
    pub encoding: Option<Located<Encoding>>,
    /// The unquoted text that means NULL.
    pub null: Option<Located<String>>,
    /// How dates are spelled, such as `dd/MM/yyyy`.
    #[serde(deserialize_with = "values::read_date_format", serialize_with = "values::write_date_format")]
    #[schemars(with = "Option<String>")]
    pub date_format: Option<Located<DateFormat>>,
    /// The decimal mark: `.` or `,`.
    pub decimal: Option<Located<char>>,
    /// The number of characters in each field of a fixed-width file.
    pub widths: Option<Located<Vec<NonZeroU32>>>,
}

/// One use of a plugin in a task.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { plugin = \"upper\" }")]
pub struct TransformSpec {
    /// A stock name, a name on the plugin path, or a library, script or C or C++ file.
    pub plugin: Located<String>,
    /// The class, if the plugin has several.
    pub class: Option<Located<String>>,
    /// The name in messages, and the one that `Initialize` gets.
    pub name: Option<Located<String>>,
    /// The columns that the transform reads and writes.
    pub columns: Option<Names>,
    /// The columns that the transform reads, in place of `columns`.
    pub source: Option<Names>,
    /// The columns that the transform writes, in place of `columns`.
    pub destination: Option<Names>,
    /// The plugin's own settings, which `Initialize` gets.
    #[serde(default, deserialize_with = "variables::read_parameters")]
    #[serde(serialize_with = "variables::write_parameters")]
    #[schemars(with = "Value")]
    pub parameters: Located<Parameter>,
    /// The keys of `parameters`, for their places. The reader fills this in; it is no key itself.
    #[serde(default, rename = "$parameter_keys", skip_serializing)]
    #[schemars(skip)]
    pub parameter_keys: Vec<Located<String>>,
    /// The conversions that the transform may make, in place of the default ones.
    #[serde(default, deserialize_with = "values::read_flags", serialize_with = "values::write_names")]
    #[schemars(with = "values::NamesOf<TransformFlags>")]
    pub flags: Option<Located<TransformFlags>>,
    /// The phases in which the transform is called. The default is all that it supports.
    #[serde(default, deserialize_with = "values::read_phases", serialize_with = "values::write_names")]
    #[schemars(with = "values::NamesOf<Phases>")]
    pub phases: Option<Located<Phases>>,
    /// Whether several instances may run side by side. It overrides the class's flag.
    pub parallel: Option<Located<bool>>,
    /// Whether a resumed task may start the transform afresh, since later rows need nothing that it keeps.
    #[serde(default)]
    pub stateless: bool,
    /// How the transform sees text columns.
    #[serde(default)]
    pub text: TextBinding,
}

impl TransformSpec {
    /// An error that points at one of the parameters, or else at them all, or else at the plugin.
    pub fn parameter_error(&self, key: &str, message: impl Into<String>) -> PackageError {
        let key = self.parameter_keys.iter().find(|written| written.value == key);
        let place = key.and_then(|key| key.span.clone());
        PackageError::new(message).at(place).at(self.parameters.span.clone()).at(self.plugin.span.clone())
    }

    /// The source and destination columns, or `None` if the transform is the whole mapping.
    ///
    /// With only `source` or only `destination`, the other side has no columns.
    pub fn lists(&self) -> Option<[&[Located<String>]; 2]> {
        let sides = [&self.source, &self.destination].map(|side| side.as_ref().or(self.columns.as_ref()));
        sides.iter().any(Option::is_some).then(|| sides.map(|side| side.map_or(&[][..], |names| names)))
    }
}

/// Every key of one of this module's structs, with its value.
pub fn keys_of(spec: &impl Serialize) -> Map<String, Value> {
    serde_json::to_value(spec).and_then(serde_json::from_value).unwrap_or_default()
}

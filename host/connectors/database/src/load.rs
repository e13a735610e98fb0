//! What a task writes to one table.

use dtspump_core::database::sql::quoted;
use dtspump_core::database::{Table, TableColumn};
use dtspump_core::rows::{ColumnMapping, ColumnOrigin};
use dtspump_package::{Mode, PackageError};
use dtspump_runtime::convert::{Rules, Spelling};
use dtspump_runtime::keys::{KEY, SELECT};

#[derive(Clone)]
pub struct Load {
    /// The table's name, ready for SQL.
    pub table: String,
    /// The table as it was found, unless it is missing or is to be replaced.
    pub kept: Option<Table>,
    pub mode: Mode,
    /// The columns that identify a row in an upsert, as the table spells them.
    pub key: Vec<String>,
    /// Each column of the destination, also those that nothing writes.
    pub mappings: Vec<ColumnMapping>,
    /// The columns to which the destination's `types` gives a type.
    pub typed: Vec<String>,
    /// How the source's text spells numbers and dates.
    pub source_spelling: Spelling,
}

impl Load {
    pub fn check_width(&self, product: &str, most_columns: usize) -> Result<(), PackageError> {
        let count = self.mappings.len();
        if count <= most_columns {
            return Ok(());
        }
        let message = format!("a {product} table has at most {most_columns} columns, and there are {count}");
        Err(PackageError::new(message).help(format!("pick some with {SELECT}")))
    }

    /// Whether an index on these columns is one on just the key.
    pub fn is_key<'a>(&self, columns: impl ExactSizeIterator<Item = &'a String> + Clone) -> bool {
        columns.len() == self.key.len() && self.key.iter().all(|name| columns.clone().any(|it| it == name))
    }

    pub fn is_in_key(&self, column: &str) -> bool {
        self.key.iter().any(|name| name == column)
    }

    pub fn no_unique_index(&self) -> PackageError {
        let key: Vec<_> = self.key.iter().map(|name| quoted(name)).collect();
        let help = match &self.kept {
            Some(table) if table.is_view => {
                format!("{} is a view, which has none; name the table under it", self.table)
            }
            _ => format!("add one: CREATE UNIQUE INDEX name ON {} ({})", self.table, key.join(", ")),
        };
        let index = format!("a primary key or a unique index on just the columns of its {KEY}");
        PackageError::new(format!("an upsert needs {index}")).help(help)
    }

    /// Whether the kept table has columns that get no values, and that an upsert must leave as they are.
    pub fn is_partial(&self) -> bool {
        let stored = self.kept.iter().flat_map(|table| &table.columns).filter(|column| !column.is_computed);
        self.written().count() < self.mappings.len().max(stored.count())
    }

    /// The rules for reading the source's text as numbers.
    pub fn source_rules(&self) -> Rules {
        Rules { spelling: self.source_spelling.clone(), ..Rules::default() }
    }

    /// The columns that get values, each with what the kept table says of it.
    pub fn written(&self) -> impl Iterator<Item = (&ColumnMapping, Option<&TableColumn>)> {
        let written = self.mappings.iter().filter(|mapping| mapping.origin != ColumnOrigin::Nothing);
        let kept = |name| self.kept.as_ref()?.column(name);
        written.map(move |mapping| (mapping, kept(mapping.target.name())))
    }

    pub fn written_names(&self) -> impl Iterator<Item = &str> {
        self.written().map(|(mapping, _)| mapping.target.name())
    }

    pub fn writes(&self, column: &str) -> bool {
        self.written_names().any(|name| name == column)
    }
}

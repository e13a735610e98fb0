//! Rows that are written by a statement each: data driven queries, upserts, and loads that cannot go in bulk.

use std::ops::Range;

use dtspump_core::connector::Shape;
use dtspump_core::database::Session;
use dtspump_core::error::{Error, RowError, Side};
use dtspump_core::rows::{ColumnOrigin, Encoded, Encoder, NameIndex, OutputRows};
use dtspump_package::{Located, PackageError, Queries, QuerySpec};
use dtspump_plugin::Value;
use dtspump_runtime::keys::{BATCH_SIZE, PARAMETERS};

use crate::load::Load;
use crate::values::ValueEncoder;

#[derive(Clone)]
pub struct RowStatement {
    pub sql: String,
    /// The column for each `?`, as an index into [`Load::written`]. `None` is one that nothing writes.
    pub columns: Vec<Option<usize>>,
}

impl RowStatement {
    /// A statement that takes the written columns of a load, in their order.
    pub fn of_load(sql: String, load: &Load) -> Self {
        Self { sql, columns: (0..load.written().count()).map(Some).collect() }
    }
}

/// Some encoded rows, each of which chooses one of the statements.
pub struct StatementBatch<'a> {
    pub statements: &'a [RowStatement],
    pub encoded: &'a Encoded,
    pub rows: Range<usize>,
}

impl<'a> StatementBatch<'a> {
    /// The index of a row's statement, and the row's values. NULLs follow them.
    #[inline]
    pub fn row(&self, row: usize) -> (usize, impl Iterator<Item = Value<'a>> + use<'a>) {
        let mut cells = self.encoded.cells.row(row);
        let Some(Value::Int(choice)) = cells.next() else { unreachable!("a row starts with its statement") };
        (choice as usize, cells)
    }
}

/// One of a data driven task's queries, checked against the database.
pub(crate) struct ChosenQuery {
    /// The query's index in [`Queries::NAMES`].
    pub kind: usize,
    sql: String,
    /// The column for each mark, as the binding table spells it.
    pub parameters: Vec<String>,
}

impl ChosenQuery {
    /// Checks the queries, and makes `shape` describe their binding table.
    pub fn all(queries: &Queries, session: &mut dyn Session, shape: &mut Shape) -> Result<Vec<Self>, Error> {
        let existing = shape.existing.get_or_insert_default();
        // A query may take only some of the columns, so NULL is for the database to refuse.
        existing.iter_mut().for_each(|schema| schema.column.nullable = true);
        let columns = NameIndex::new(existing.iter().map(|schema| schema.name()));
        let check = |(kind, spec): (usize, &Located<QuerySpec>)| {
            let (lexicon, sql) = (session.lexicon(), &spec.sql);
            if let Some(word) = lexicon.first_control_word(sql).filter(|_| !lexicon.is_block(sql)) {
                let error = sql.error(format!("{word} would cut across the task's transactions"));
                return Err(error.help(format!("to commit as the task goes, set {BATCH_SIZE}")).into());
            }
            let marks = session.describe(sql).map_err(|it| it.in_package(sql))?.parameters;
            let spell = |name| Ok(columns.as_slice()[columns.require(name, &shape.name)?].clone());
            let parameters: Vec<_> = match &spec.parameters {
                Some(names) => names.iter().map(spell).collect::<Result<_, PackageError>>()?,
                None => columns.as_slice().iter().take(marks).cloned().collect(),
            };
            if parameters.len() != marks {
                let message = format!("the query has {marks} `?` marks for {} columns", parameters.len());
                let help = format!("list a column for each mark in {PARAMETERS}");
                return Err(sql.error(message).help(help).into());
            }
            Ok(Self { kind, sql: sql.to_string(), parameters })
        };
        let queries = queries.given().map(check).collect::<Result<Vec<Self>, Error>>()?;
        let is_unused = |name: &&String| !queries.iter().any(|query| query.parameters.contains(name));
        shape.unused = columns.as_slice().iter().filter(is_unused).cloned().collect();
        Ok(queries)
    }

    pub fn statement(&self, load: &Load) -> RowStatement {
        let column = |name: &String| load.written_names().position(|written| written == name);
        RowStatement { sql: self.sql.clone(), columns: self.parameters.iter().map(column).collect() }
    }
}

pub(crate) struct StatementEncoder {
    values: Box<dyn ValueEncoder>,
    statements: Vec<RowStatement>,
    /// The kind of each statement, in a data driven task.
    kinds: Vec<usize>,
    /// The cell, after those of the transforms, that has the query bit of a row's status.
    status_cell: usize,
    most_parameters: usize,
}

impl StatementEncoder {
    pub fn new(
        values: Box<dyn ValueEncoder>,
        statements: &[RowStatement],
        queries: &[ChosenQuery],
        load: &Load,
    ) -> Self {
        let origins = load.mappings.iter().map(|mapping| mapping.origin);
        let status_cell = origins.filter(|origin| matches!(origin, ColumnOrigin::Transform(_))).count();
        let kinds = queries.iter().map(|query| query.kind).collect();
        let most_parameters = statements.iter().map(|statement| statement.columns.len()).max().unwrap_or(0);
        Self { values, statements: statements.to_vec(), kinds, status_cell, most_parameters }
    }

    #[inline]
    fn choose(&self, rows: OutputRows<'_>, row: usize) -> Result<usize, RowError> {
        if self.kinds.is_empty() {
            return Ok(0);
        }
        let Value::Int(kind) = rows.output.cells.get(row, self.status_cell) else {
            let message =
                "the status picks no query; return InsertQuery, UpdateQuery, DeleteQuery or UserQuery";
            return Err(RowError::new(Side::Transform, message));
        };
        self.kinds.iter().position(|&given| given == kind as usize).ok_or_else(|| {
            let name = Queries::NAMES[kind as usize];
            let message = format!("the status picks the {name} query, and `queries.{name}` is not set");
            RowError::new(Side::Transform, message)
        })
    }
}

impl Encoder for StatementEncoder {
    fn cell_count(&self) -> usize {
        1 + self.most_parameters
    }

    fn encode(&self, rows: OutputRows<'_>, first: usize, out: &mut Encoded) -> Result<(), (usize, RowError)> {
        let mut scratch = Default::default();
        for row in first..rows.output.sources.len() {
            let choice = self.choose(rows, row).map_err(|error| (row, error))?;
            out.cells.push(Value::Int(choice as i64));
            for index in 0..self.most_parameters {
                match self.statements[choice].columns.get(index) {
                    Some(&Some(column)) => {
                        let stored =
                            self.values.encode_value(rows, row, column, &mut scratch, &mut out.cells);
                        stored.map_err(|error| (row, error))?;
                    }
                    _ => out.cells.push(Value::Null),
                }
            }
        }
        Ok(())
    }
}

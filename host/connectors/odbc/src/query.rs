//! Prepares and runs one statement.

use std::collections::HashMap;
use std::ops::Range;

use dtspump_core::database::sql::Lexicon;
use dtspump_core::database::{RowSink, SqlError, SqlResult, StatementInfo};
use dtspump_core::error::Error;
use dtspump_core::rows::{Cells, ColumnSchema};
use dtspump_database::dialect::sql_server::spell_datetime;
use dtspump_database::{SqlRunner, TextRows, text_rows};
use dtspump_plugin::Value;

use super::api::codes::{BINARY, LONGVARBINARY, TYPE_DATE, TYPE_TIME, TYPE_TIMESTAMP, VARBINARY};
use super::api::{ResultColumn, StatementHandle};
use super::connection::OdbcConnection;
use super::driver::Product;
use super::types::{content, data_type};

pub struct OdbcStatement {
    statement: StatementHandle,
    /// Whether each parameter takes bytes.
    is_binary: Vec<bool>,
    /// The parameters that may meet a `datetime` of SQL Server's.
    moments: Vec<usize>,
    /// The columns of the query as it was written, if it runs in another form.
    columns: Option<Vec<ResultColumn>>,
    writes: bool,
}

/// The most statements that stay prepared.
const MOST_PREPARED: usize = 64;

/// Prepared statements, by their SQL.
#[derive(Default)]
pub struct StatementCache(HashMap<String, OdbcStatement>);

impl StatementCache {
    pub fn get(
        &mut self,
        sql: &str,
        prepare: impl FnOnce(&str) -> SqlResult<OdbcStatement>,
    ) -> SqlResult<&mut OdbcStatement> {
        if !self.0.contains_key(sql) {
            if self.0.len() == MOST_PREPARED {
                self.clear();
            }
            self.0.insert(sql.to_owned(), prepare(sql)?);
        }
        Ok(self.0.get_mut(sql).expect("it has just been prepared"))
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl SqlRunner for OdbcConnection {
    fn error(&self, message: String) -> Error {
        self.endpoint.error(message)
    }

    fn quote(&self, name: &str) -> String {
        self.driver.quote(name)
    }

    fn query(&mut self, sql: &str, parameters: &[Value<'_>]) -> Result<TextRows, Error> {
        self.text_rows(sql, parameters)
    }

    fn execute(&mut self, sql: &str) -> Result<(), Error> {
        self.driver.dialect().lexicon.cut(sql).into_iter().try_for_each(|sql| self.command(sql))
    }
}

/// Whether a statement's words show that it changes the database.
fn writes(sql: &str, lexicon: Lexicon) -> bool {
    const VERBS: [&str; 9] =
        ["INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", "CREATE", "DROP", "ALTER", "TRUNCATE"];
    let is_word = |token: &&str| token.starts_with(char::is_alphabetic);
    let words: Vec<_> = lexicon.tokens(sql).filter(is_word).map(str::to_uppercase).collect();
    let changes = |pair: &[String]| matches!((&*pair[0], &*pair[1]), ("INSERT", "INTO") | ("DELETE", "FROM"));
    let updates = words.iter().skip_while(|word| *word != "UPDATE").any(|word| word == "SET");
    words.first().is_some_and(|first| {
        VERBS.contains(&&**first) || first == "WITH" && (updates || words.windows(2).any(changes))
    })
}

impl OdbcConnection {
    pub fn prepare(&self, sql: &str) -> SqlResult<OdbcStatement> {
        let (product, lexicon) = (self.driver.product, self.driver.dialect().lexicon);
        let statement = self.outcome(StatementHandle::prepared(&self.handle, sql))?;
        let marks = lexicon.marks(sql);
        let type_of = |index| (product == Product::SqlServer).then(|| statement.parameter_type(index))?;
        let types: Vec<_> = (0..marks).map(type_of).collect();
        let is_binary =
            types.iter().map(|it| matches!(*it, Some(BINARY | VARBINARY | LONGVARBINARY))).collect();
        let moments = (0..marks).filter(|&index| types[index] == Some(TYPE_TIMESTAMP)).collect();
        let mut prepared =
            OdbcStatement { statement, is_binary, moments, columns: None, writes: writes(sql, lexicon) };
        if product == Product::Postgres && !prepared.writes {
            self.cast_to_text(sql, &mut prepared)?;
        }
        Ok(prepared)
    }

    /// Has PostgreSQL spell the values that its driver would change: it drops zones, and makes dates of `infinity`.
    fn cast_to_text(&self, sql: &str, prepared: &mut OdbcStatement) -> SqlResult<()> {
        let is_changed = |column: &ResultColumn| {
            matches!(column.sql_type, TYPE_DATE | TYPE_TIME | TYPE_TIMESTAMP)
                || matches!(&*column.type_name, "timetz" | "timestamptz" | "money" | "numeric")
        };
        let columns = self.outcome(prepared.statement.columns())?;
        if let [query] = self.driver.dialect().lexicon.statements(sql)[..]
            && columns.iter().any(is_changed)
        {
            let names = (0..columns.len()).map(|index| format!("c{index}"));
            let cast = |(name, column)| format!("{name}{}", if is_changed(column) { "::text" } else { "" });
            let list = names.clone().zip(&columns).map(cast).collect::<Vec<_>>().join(", ");
            let names = names.collect::<Vec<_>>().join(", ");
            let sql = format!("SELECT {list} FROM ({query}\n) AS q ({names})");
            prepared.statement = self.outcome(StatementHandle::prepared(&self.handle, &sql))?;
            prepared.columns = Some(columns);
        }
        Ok(())
    }

    /// Prepares the statement of a load, which has an entry in `is_binary` for each parameter.
    pub fn prepare_insert(&self, sql: &str, is_binary: Vec<bool>) -> Result<OdbcStatement, Error> {
        let statement = self.fatal(StatementHandle::prepared(&self.handle, sql))?;
        Ok(OdbcStatement { statement, is_binary, moments: Vec::new(), columns: None, writes: true })
    }

    /// Runs a statement for each of `rows`, whose values start at `first_column`, and counts the rows changed.
    pub fn run_rows(
        &self,
        prepared: &mut OdbcStatement,
        cells: &Cells,
        mut rows: Range<usize>,
        first_column: usize,
    ) -> SqlResult<u64> {
        let (parameters, mut changed) = (&mut *self.parameters.borrow_mut(), 0);
        while !rows.is_empty() {
            // Drivers differ on arrays for a statement that may give rows.
            let next = if prepared.writes { rows.clone() } else { rows.start..rows.start + 1 };
            let count = parameters.fill(cells, next, first_column, &prepared.is_binary, &self.driver);
            let read =
                |statement: &mut StatementHandle| self.read_results(statement, None, &mut Cells::default());
            changed += match prepared.statement.execute(&mut parameters.arrays, count, read) {
                Err(error) if self.driver.dialect().is_about_the_table(&error) => self.fatal(Err(error))?,
                ran if count == 1 => self.outcome(ran).flatten().map_err(|it| it.at_row(rows.start))?,
                ran => self.outcome(ran)??,
            };
            rows.start += count;
        }
        Ok(changed)
    }

    pub fn describe(&self, prepared: &OdbcStatement) -> SqlResult<StatementInfo> {
        let columns =
            prepared.columns.clone().map_or_else(|| self.outcome(prepared.statement.columns()), Ok)?;
        // Drivers call a column NOT NULL that an outer join leaves empty.
        let column = |it: &ResultColumn| {
            ColumnSchema::new(&it.name, data_type(it, self.driver.product))
                .with_content(content(it, self.driver.product))
        };
        let columns = columns.iter().map(column).collect();
        Ok(StatementInfo { parameters: prepared.is_binary.len(), columns, writes: prepared.writes })
    }

    pub fn run(
        &self,
        prepared: &mut OdbcStatement,
        values: &[Value<'_>],
        sink: &mut dyn RowSink,
    ) -> SqlResult<u64> {
        let OdbcStatement { statement, is_binary, moments, columns, .. } = prepared;
        let types = &self.driver.dialect().types;
        if values.len() != is_binary.len() {
            return Err(SqlError::wrong_count(is_binary.len(), values.len()));
        } else if let Some(cause) = values.iter().find_map(|value| types.objection(*value)) {
            return Err(SqlError::refused(cause));
        }
        let (mut cells, mut room) = (Cells::default(), Vec::new());
        cells.reset(values.len());
        for (index, &value) in values.iter().enumerate() {
            cells.push(match value {
                Value::Timestamp(moment) if moments.contains(&index) => {
                    spell_datetime(moment, &mut room).unwrap_or(value)
                }
                _ => value,
            });
        }
        let parameters = &mut *self.parameters.borrow_mut();
        parameters.fill(&cells, 0..1, 0, is_binary, &self.driver);
        let read = |statement: &mut StatementHandle| self.read_results(statement, columns.as_deref(), sink);
        self.outcome(statement.execute(&mut parameters.arrays, 1, read))?
    }

    pub fn text_rows(&self, sql: &str, parameters: &[Value<'_>]) -> Result<TextRows, Error> {
        let rows = text_rows(|sink| self.run(&mut self.prepare(sql)?, parameters, sink));
        rows.map_err(|failure| failure.in_database(&self.endpoint.name))
    }

    /// Runs a statement as it stands. What SQL Server prepares has a scope of its own, which its settings and
    /// its temporary tables do not outlive.
    pub fn run_direct(&self, sql: &str, sink: &mut dyn RowSink) -> SqlResult<u64> {
        self.read_results(&mut self.outcome(StatementHandle::direct(&self.handle, sql))?, None, sink)
    }

    /// Gives `sink` the first result that has columns, and counts the rows that the others changed.
    ///
    /// It goes through them all, since an error may be waiting behind any.
    pub fn read_results(
        &self,
        statement: &mut StatementHandle,
        columns: Option<&[ResultColumn]>,
        sink: &mut dyn RowSink,
    ) -> SqlResult<u64> {
        let (mut changed, mut has_read) = (0, false);
        loop {
            if self.outcome(statement.column_count())? == 0 {
                changed += self.outcome(statement.row_count())?.unwrap_or(0);
            } else if !std::mem::replace(&mut has_read, true) {
                let columns =
                    columns.map_or_else(|| self.outcome(statement.columns()), |it| Ok(it.to_vec()))?;
                sink.start(columns.len());
                self.read_rows(statement, &columns, sink)?;
            }
            if !self.outcome(statement.next_result())? {
                break;
            }
        }
        if !has_read {
            sink.start(0);
        }
        Ok(changed)
    }
}

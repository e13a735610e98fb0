//! A SQLite table or query as a source.
//!
//! A running statement cannot move between threads, so it has a thread of its own, which fills the next
//! chunk while the pump works on the last.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use dtspump_plugin::{DataType, Value};
use rusqlite::types::{Value as SqlValue, ValueRef};
use rusqlite::{Connection, ErrorCode, InterruptHandle, OpenFlags, Statement, params_from_iter};

use super::schema::{find_table, table_name, table_names};
use super::store::{bindable, storable};
use super::types::{Affinity, Declared, Meaning};
use super::{connect, failure, message_of, quoted};
use crate::connector::delimited::CellRejects;
use crate::connector::{Context, Reader, Source, destination_file, names};
use crate::convert::{Rules, Spelling, convert};
use crate::error::Error;
use crate::package::{Located, PackageError};
use crate::report::{RowError, Side};
use crate::rows::{CHUNK_BYTES, Cells, Chunk, EndColumn, RECORD_LIMIT, Slot};
use crate::staged_file::is_same_file;

pub fn open_source(path: &Path, context: &Context<'_>) -> Result<Source, Error> {
    if !path.is_file() {
        return Err(context.task.source.error(format!("there is no database at {}", path.display())).into());
    }
    // Read-write, so that the journal of a killed load can be rolled back. A write-protected file opens too.
    let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE, context.cancel);
    let connection = connection.map_err(|error| failure(path, &error))?;
    let (name, mut sql) = choose_query(&connection, path, context)?;
    let mut parameters = parameter_values(context)?;
    let (found, meanings) = describe(&connection, &sql, parameters.len(), path)?;
    let names = names::of_source(found, &name, context)?;

    if is_same_file(path, destination_file(context.task)) {
        // A reader would block the writer's commits, and might see its rows.
        let columns: Vec<_> = (0..names.len()).map(names::numbered).collect();
        connection
            .execute_batch(&format!("CREATE TEMP TABLE dtspump_source ({})", columns.join(",")))
            .and_then(|()| {
                connection
                    .execute(&format!("INSERT INTO dtspump_source {sql}"), params_from_iter(&parameters))
            })
            .map_err(|error| failure(path, &error))?;
        sql.value = "SELECT * FROM dtspump_source ORDER BY rowid".into();
        parameters.clear();
    }

    let query = Query {
        path: path.to_owned(),
        sql: sql.value,
        parameters,
        names: names.clone(),
        meanings: meanings.clone(),
    };
    let reader = SqliteReader::start(connection, query)?;
    let first = reader.first.as_ref().expect("the first rows have just been read");
    let column = |(index, (name, meaning))| {
        let column = match meaning {
            Meaning::Typed(data_type) => EndColumn::new(name, data_type),
            Meaning::Number | Meaning::Any => {
                EndColumn { untyped: true, ..EndColumn::new(name, first.guess_type(index)) }
            }
        };
        (column, Slot::Cell(index))
    };
    Ok(Source {
        name,
        columns: names.iter().zip(meanings).enumerate().map(column).collect(),
        syntax: None,
        spelling: Spelling::default(),
        first_line: 1,
        bytes_total: None,
        reader: Box::new(reader),
        decoder: None,
        rejects: Box::new(CellRejects::new(names)),
    })
}

/// The source's name in messages, and its SQL.
fn choose_query(
    connection: &Connection,
    path: &Path,
    context: &Context<'_>,
) -> Result<(String, Located<String>), Error> {
    let (place, spec, file) = (&context.task.source, &context.task.spec.source, path.display());
    if let Some(query) = &spec.query {
        return Ok((format!("the query on {file}"), query.clone()));
    }
    let tables = table_names(connection).map_err(|error| failure(path, &error))?;
    let table = match (&spec.end.table, &tables[..]) {
        (Some(written), _) => {
            let name = table_name(written)?;
            let missing = || written.error(format!("{file} has no table `{name}`")).suggest(&name, &tables);
            find_table(connection, &name).map_err(|error| failure(path, &error))?.ok_or_else(missing)?.name
        }
        (None, [only]) => only.clone(),
        (None, _) => {
            let message = format!("{file} has {} tables; set `table` or `query`", tables.len());
            return Err(place.error(message).suggest("", &tables).into());
        }
    };
    Ok((format!("table {table} in {file}"), place.with(format!("SELECT * FROM {}", quoted(&table)))))
}

fn parameter_values(context: &Context<'_>) -> Result<Vec<SqlValue>, PackageError> {
    let value_of = |name: &Located<String>| {
        let unknown =
            || name.error(format!("no variable is named `{name}`")).suggest(name, context.variables.names());
        let variable = context.variables.get(name).ok_or_else(unknown)?;
        let value = variable.value().ok_or_else(|| name.error(format!("`{name}` holds no single value")))?;
        let mut buffer = Vec::new();
        // A number must be bound as one to compare as one. Text is bound as it is.
        let affinity = if matches!(value, Value::Text(_)) { Affinity::Text } else { Affinity::Numeric };
        let value = match storable(value, affinity, &mut buffer) {
            Ok(value) => value,
            Err(_) => storable(value, Affinity::Text, &mut buffer).map_err(|cause| name.error(cause))?,
        };
        Ok(SqlValue::try_from(bindable(value)).expect("the text is UTF-8"))
    };
    context.task.spec.source.parameters.iter().flat_map(|names| names.iter()).map(value_of).collect()
}

/// The names and meanings of a query's columns.
fn describe(
    connection: &Connection,
    sql: &Located<String>,
    parameters: usize,
    path: &Path,
) -> Result<(Vec<String>, Vec<Meaning>), Error> {
    let statement = connection.prepare(sql).map_err(|error| match error.sqlite_error_code() {
        None | Some(ErrorCode::Unknown) => {
            sql.error(format!("SQLite refuses the query: {}", message_of(&error))).into()
        }
        Some(_) => failure(path, &error),
    })?;
    if !statement.readonly() || statement.column_count() == 0 {
        return Err(sql.error("a source's query must give rows and change nothing").into());
    }
    if statement.parameter_count() != parameters {
        let message =
            format!("the query has {} `?` marks for {parameters} variables", statement.parameter_count());
        return Err(sql.error(message).help("list a variable for each mark in `parameters`").into());
    }
    let describe = |column: rusqlite::Column<'_>| {
        (column.name().to_owned(), Declared::parse(column.decl_type().unwrap_or_default()).meaning)
    };
    Ok(statement.columns().map(describe).unzip())
}

struct Query {
    path: PathBuf,
    sql: String,
    parameters: Vec<SqlValue>,
    names: Vec<String>,
    meanings: Vec<Meaning>,
}

#[derive(Default)]
struct Rows {
    cells: Cells,
    len: usize,
    faults: Vec<(usize, RowError)>,
    is_last: bool,
}

impl Rows {
    /// The type that transforms are shown for a column that declares none.
    fn guess_type(&self, column: usize) -> DataType {
        let types = (0..self.len).filter_map(|row| match self.cells.get(row, column) {
            Value::Null => None,
            Value::Int(_) => Some(DataType::Int64),
            Value::Float64(_) => Some(DataType::Float64),
            Value::Binary(_) => Some(DataType::Binary { width: None }),
            _ => Some(DataType::TEXT),
        });
        let widen = |so_far, next| match (so_far, next) {
            _ if so_far == next => so_far,
            (DataType::Int64 | DataType::Float64, DataType::Int64 | DataType::Float64) => DataType::Float64,
            _ => DataType::TEXT,
        };
        types.reduce(widen).unwrap_or(DataType::TEXT)
    }
}

impl Query {
    /// Fills each table that comes in, until the rows or the requests end.
    fn serve(
        &self,
        statement: &mut Statement<'_>,
        empty: &Receiver<Cells>,
        full: &Sender<Filled>,
    ) -> rusqlite::Result<()> {
        let mut results = statement.query(params_from_iter(&self.parameters))?;
        let (rules, mut scratch) = (Rules::default(), Vec::new());
        for cells in empty {
            let mut rows = Rows { cells, ..Rows::default() };
            rows.cells.reset(self.names.len());
            while rows.cells.size() < CHUNK_BYTES {
                let Some(result) = results.next()? else {
                    rows.is_last = true;
                    break;
                };
                self.add_row(result, &rules, &mut scratch, &mut rows)?;
            }
            let is_last = rows.is_last;
            if full.send(Ok(rows)).is_err() || is_last {
                break;
            }
        }
        Ok(())
    }

    fn add_row(
        &self,
        result: &rusqlite::Row<'_>,
        rules: &Rules,
        scratch: &mut Vec<u8>,
        rows: &mut Rows,
    ) -> rusqlite::Result<()> {
        let size_before = rows.cells.size();
        let mut fault = None;
        for (index, meaning) in self.meanings.iter().enumerate() {
            let value = match result.get_ref(index)? {
                ValueRef::Null => Value::Null,
                ValueRef::Integer(number) => Value::Int(number),
                ValueRef::Real(number) => Value::Float64(number),
                ValueRef::Blob(bytes) => Value::Binary(bytes),
                ValueRef::Text(bytes) => str::from_utf8(bytes).map(Value::Text).unwrap_or_else(|_| {
                    let error =
                        RowError::new(Side::Source, "the text is not UTF-8; mend it, or CAST it AS BLOB");
                    fault.get_or_insert(error.in_column(&self.names[index]));
                    Value::Binary(bytes)
                }),
            };
            // A value that is not of its column's type stays as it is, for a destination that can take it.
            rows.cells.push(match *meaning {
                Meaning::Typed(
                    DataType::Int64 | DataType::Float64 | DataType::Text { .. } | DataType::Binary { .. },
                ) => value,
                Meaning::Typed(data_type) => convert(value, data_type, rules, scratch).unwrap_or(value),
                Meaning::Number | Meaning::Any => value,
            });
            if rows.cells.size() - size_before > RECORD_LIMIT {
                let message = format!("a row is longer than the limit of {} MiB", RECORD_LIMIT >> 20);
                return Err(rusqlite::Error::SqliteFailure(
                    rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_TOOBIG),
                    Some(message),
                ));
            }
        }
        rows.faults.extend(fault.map(|error| (rows.len, error)));
        rows.len += 1;
        Ok(())
    }
}

type Filled = Result<Rows, Error>;

struct SqliteReader {
    /// The rows that were read to learn the types.
    first: Option<Rows>,
    empty: Option<Sender<Cells>>,
    full: Receiver<Filled>,
    interrupt: InterruptHandle,
    thread: Option<JoinHandle<()>>,
}

const THREAD_ANSWERS: &str = "the query's thread ends only after its last rows or its error";

impl SqliteReader {
    fn start(connection: Connection, query: Query) -> Result<Self, Error> {
        let ((empty, requests), (answers, full)) = (channel(), channel());
        let (interrupt, cannot_start) =
            (connection.get_interrupt_handle(), Error::file("read", query.path.display().to_string()));
        let _ = empty.send(Cells::default());
        let serve = move || {
            let served =
                connection.prepare(&query.sql).and_then(|mut it| query.serve(&mut it, &requests, &answers));
            if let Err(error) = served {
                let _ = answers.send(Err(failure(&query.path, &error)));
            }
        };
        let thread = thread::Builder::new().spawn(serve).map_err(cannot_start)?;
        let mut reader = Self { first: None, empty: Some(empty), full, interrupt, thread: Some(thread) };
        reader.first = Some(reader.full.recv().expect(THREAD_ANSWERS)?);
        Ok(reader)
    }
}

impl Reader for SqliteReader {
    fn read(&mut self, chunk: &mut Chunk) -> Result<(), Error> {
        let mut rows = match self
            .first
            .take()
            .map_or_else(|| self.full.recv_timeout(Duration::from_millis(50)), |it| Ok(Ok(it)))
        {
            Err(RecvTimeoutError::Timeout) => return Ok(()),
            answer => answer.expect(THREAD_ANSWERS)?,
        };
        std::mem::swap(&mut chunk.cells, &mut rows.cells);
        (chunk.len, chunk.faults, chunk.is_last) = (rows.len, rows.faults, rows.is_last);
        if let Some(empty) = &self.empty {
            // After the last rows nobody listens.
            let _ = empty.send(rows.cells);
        }
        Ok(())
    }
}

impl Drop for SqliteReader {
    fn drop(&mut self) {
        self.empty = None;
        self.interrupt.interrupt();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

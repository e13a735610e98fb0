//! A table or a query as a source.
//!
//! A running statement cannot move between threads, so it has a thread of its own, which fills the next
//! chunk while the pump works on the last.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use dtspump_core::connector::{Context, Reader, Source, names};
use dtspump_core::database::{
    CHECKPOINT_TABLE, IfMissing, Parameters, RowSink, Session, SqlError, SqlResult, TableName,
};
use dtspump_core::error::{Error, RowError, silenced};
use dtspump_core::files::is_same_file;
use dtspump_core::rows::{Cells, Chunk, ColumnSchema, Content, Digits, RECORD_LIMIT, Slot};
use dtspump_package::{Located, Location, Mode, ResolvedTask, path_of, server_of};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::Spelling;
use dtspump_runtime::keys::{QUERY, TABLE};
use dtspump_text::delimited::typed_source;

use crate::connector::{Access, Databases};
use crate::session::{Contention, DatabaseSession, SourceQuery};
use crate::spool::spool;

pub fn open_source(databases: Databases, context: &Context<'_>) -> Result<Source, Error> {
    let mut session = databases.connect(&context.task.source, IfMissing::Fail, context.cancel)?;
    let (name, sql) = choose_query(&mut *session, context)?;
    let parameters = Parameters::of(context.task.spec.source.parameters.as_ref(), context.variables)?;
    let mut description = session.describe(&sql).map_err(|failure| failure.in_package(&sql))?;
    if description.writes || description.columns.is_empty() {
        return Err(sql.error("a source's query must give rows and change nothing").into());
    }
    parameters.check_count(description.parameters, &sql)?;
    parameters.check_nulls(session.lexicon(), &sql, &["<", ">", "="])?;
    session.add_column_details(&sql, &mut description.columns)?;
    let found = description.columns.iter().map(|column| column.name().to_owned());
    let names = names::of_source(&Vec::from_iter(found), &name, context)?;

    let mut query = SourceQuery { sql: sql.value, parameters, is_spooled: false };
    let contention = contention(databases, &mut *session, context.task);
    session.isolate_source(&mut query, contention).map_err(|it| it.in_database(session.name()))?;
    let reader = QueryReader::start(session, query, context.chunk_bytes())?;
    let first = reader.first.as_ref().expect("the first rows have just been read");
    let column = |(index, (name, mut schema)): (usize, (&String, ColumnSchema))| {
        schema.column.name.clone_from(name);
        if schema.untyped {
            schema.column.data_type = first.guess_type(index);
        } else if schema.column.data_type == DataType::Timestamp && first.has_only_zoned(index) {
            schema.column.data_type = DataType::TimestampTz;
        }
        first.measure(index, &mut schema.detail.content);
        (schema, Slot::Cell(index))
    };
    let columns: Vec<_> = names.iter().zip(description.columns).enumerate().map(column).collect();
    let source = typed_source(name, columns, Box::new(reader), &context.task.spec.source.end.text);
    Ok(Source { spelling: Spelling::default(), ..source })
}

/// What the rest of `task` may do to the database of its `source`.
fn contention(databases: Databases, source: &mut dyn DatabaseSession, task: &ResolvedTask) -> Contention {
    if let Some(file) = path_of(&task.source) {
        let is_source = |place: &Location| path_of(place).is_some_and(|other| is_same_file(file, other));
        let mut lookups = task.spec.lookups.values().zip(&task.lookups).filter(|(_, place)| is_source(place));
        let is_written = is_source(&task.destination)
            || lookups
                .any(|(lookup, _)| source.describe(&lookup.sql).is_ok_and(|statement| statement.writes));
        return if is_written { Contention::WritesRows } else { Contention::None };
    }
    let ends = server_of(&task.destination).zip(source.server());
    match databases.connector_of(&task.destination).map(|connector| &connector.access) {
        Some(&Access::Server { may_lead_to, truncate_locks_table, .. })
            if ends.is_some_and(|(destination, source)| may_lead_to(destination, source)) =>
        {
            match task.spec.destination.mode.as_deref() {
                Some(Mode::Replace) => Contention::LocksTable,
                Some(Mode::Truncate) if truncate_locks_table => Contention::LocksTable,
                _ => Contention::WritesRows,
            }
        }
        _ => Contention::None,
    }
}

/// The source's name in messages, and its SQL.
pub(super) fn choose_query(
    session: &mut dyn Session,
    context: &Context<'_>,
) -> Result<(String, Located<String>), Error> {
    let (place, spec, database) =
        (&context.task.source, &context.task.spec.source, session.name().to_owned());
    if let Some(query) = &spec.query {
        return Ok((format!("the query on {database}"), query.clone()));
    }
    let written = match &spec.end.table {
        Some(written) => written.clone(),
        None => place.with(dtspump_core::database::sql::quoted(&only_table(session, place)?)),
    };
    let name = TableName::parse(&written)?;
    let (table, Some(found)) = session.find_table(&name)? else {
        let error = written.error(format!("{database} has no table `{}`", name.written));
        return Err(error.suggest(name.last(), session.table_names()?).into());
    };
    Ok((format!("table {} in {database}", found.name), written.with(format!("SELECT * FROM {table}"))))
}

/// The name of the table that a source reads from this database if it has neither `table` nor `query`.
pub fn only_table(session: &mut dyn Session, place: &Located<Location>) -> Result<String, Error> {
    let mut tables = session.table_names()?;
    tables.retain(|name| name != CHECKPOINT_TABLE);
    if tables.len() == 1 {
        return Ok(tables.remove(0));
    }
    let message = format!("{} has {} tables; set {TABLE} or {QUERY}", session.name(), tables.len());
    Err(place.error(message).suggest("", &tables).into())
}

#[derive(Default)]
struct RowBatch {
    cells: Cells,
    len: usize,
    faults: Vec<(usize, RowError)>,
    is_last: bool,
}

impl RowBatch {
    /// Takes from the values what their column leaves open. PostgreSQL holds no array to its declared dimensions.
    fn measure(&self, column: usize, content: &mut Content) {
        let texts = (0..self.len).filter_map(|row| match self.cells.get(row, column) {
            Value::Text(text) => Some(text),
            _ => None,
        });
        let single = match content {
            Content::Array(item, dimensions) => {
                if let Some(array) = texts.clone().find(|&text| text != "{}") {
                    let braces = array.bytes().skip_while(|&byte| byte != b'{');
                    *dimensions = braces.take_while(|&byte| byte == b'{').count().max(1);
                }
                &mut item.content
            }
            single => single,
        };
        if let Content::Number(digits @ Digits { are_declared: false, .. }) = single {
            let numbers = texts.flat_map(|text| text.split(['{', ',', '}']));
            *digits = numbers.map(Digits::of).fold(Digits::default(), Digits::or);
        }
    }

    /// Whether a column has values, and each has an offset. SQLite's `DATETIME` serves for both kinds.
    fn has_only_zoned(&self, column: usize) -> bool {
        let values = (0..self.len).map(|row| self.cells.get(row, column));
        let mut values = values.filter(|value| *value != Value::Null).peekable();
        values.peek().is_some() && values.all(|value| matches!(value, Value::TimestampTz(..)))
    }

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

type Filled = Result<RowBatch, Error>;

/// Fills each batch of cells that comes in, until the rows or the requests end.
struct BatchFiller {
    rows: RowBatch,
    chunk_bytes: usize,
    /// The size of the cells before the row in hand.
    size_before: usize,
    empty: Receiver<Cells>,
    full: Sender<Filled>,
}

impl RowSink for BatchFiller {
    fn start(&mut self, width: usize) {
        self.rows.cells.reset(width);
        self.size_before = 0;
    }

    fn cells(&mut self) -> &mut Cells {
        &mut self.rows.cells
    }

    fn end_row(&mut self, fault: Option<RowError>) -> SqlResult<()> {
        let size = self.rows.cells.size();
        if size - std::mem::replace(&mut self.size_before, size) > RECORD_LIMIT {
            return Err(SqlError::row_too_long());
        }
        self.rows.faults.extend(fault.map(|error| (self.rows.len, error)));
        self.rows.len += 1;
        if size >= self.chunk_bytes {
            let width = self.rows.cells.width();
            self.full.send(Ok(std::mem::take(&mut self.rows))).map_err(|_| Error::Cancelled)?;
            self.rows.cells = self.empty.recv().map_err(|_| Error::Cancelled)?;
            self.rows.cells.reclaim();
            self.start(width);
        }
        Ok(())
    }
}

/// Waits for a thread when it is dropped. A channel whose closing ends the thread must be dropped first.
pub struct JoinOnDrop(Option<JoinHandle<()>>);

impl JoinOnDrop {
    pub fn spawn(work: impl FnOnce() + Send + 'static) -> std::io::Result<Self> {
        Ok(Self(Some(thread::Builder::new().spawn(silenced(work))?)))
    }
}

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

struct QueryReader {
    /// The rows that were read to learn the types.
    first: Option<RowBatch>,
    empty: Sender<Cells>,
    full: Receiver<Filled>,
    interrupt: Box<dyn Fn() + Send>,
    _thread: JoinOnDrop,
}

const THREAD_ANSWERS: &str = "the query's thread ends only after its last rows or its error";

impl QueryReader {
    fn start(
        mut session: Box<dyn DatabaseSession>,
        query: SourceQuery,
        chunk_bytes: usize,
    ) -> Result<Self, Error> {
        let ((requests, empty), (full, answers)) = (channel(), channel());
        // With a spare batch, the query goes on while its last rows wait for the pump.
        requests.send(Cells::default()).expect("the receiver is here");
        let (interrupt, cannot_start) =
            (session.interrupter(), Error::file("read", session.name().to_owned()));
        let serve = move || {
            let mut filler =
                BatchFiller { rows: RowBatch::default(), chunk_bytes, size_before: 0, empty, full };
            let mut run = |sink: &mut dyn RowSink| session.run(&query.sql, &query.parameters.values(), sink);
            let ran = if query.is_spooled { spool(&mut filler, run) } else { run(&mut filler) };
            let last = ran.map(|_| RowBatch { is_last: true, ..filler.rows });
            let last = last.map_err(|failure| failure.in_database(session.name()));
            // Its locks must be gone by the time that the destination commits.
            drop(session);
            let _ = filler.full.send(last);
        };
        let _thread = JoinOnDrop::spawn(serve).map_err(cannot_start)?;
        let mut reader = Self { first: None, empty: requests, full: answers, interrupt, _thread };
        reader.first = Some(reader.full.recv().expect(THREAD_ANSWERS)?);
        Ok(reader)
    }
}

impl Reader for QueryReader {
    fn read(&mut self, chunk: &mut Chunk) -> Result<(), Error> {
        let mut rows = match self.first.take() {
            Some(first) => first,
            None => match self.full.recv_timeout(Duration::from_millis(50)) {
                Err(RecvTimeoutError::Timeout) => return Ok(()),
                answer => answer.expect(THREAD_ANSWERS)?,
            },
        };
        std::mem::swap(&mut chunk.cells, &mut rows.cells);
        (chunk.len, chunk.faults, chunk.is_last) = (rows.len, rows.faults, rows.is_last);
        // After the last rows nobody listens.
        let _ = self.empty.send(rows.cells);
        Ok(())
    }
}

impl Drop for QueryReader {
    fn drop(&mut self) {
        (self.interrupt)();
    }
}

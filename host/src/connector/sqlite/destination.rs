//! A SQLite table as a destination.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dtspump_plugin::DataType;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::schema::{Table, TableColumn, find_referrer, find_table, table_name};
use super::store::{SqliteEncoder, StoredColumn, bindable};
use super::types::{Declared, Meaning, declare};
use super::{connect, failure, message_of, quoted};
use crate::connector::{Context, Destination, Durability, Encoder, Shape, Written};
use crate::convert::{Rules, Spelling};
use crate::error::Error;
use crate::package::{Located, Location, Mode};
use crate::report::{RowError, Side};
use crate::rows::{Encoded, EndColumn, Feed, Origin, Syntax};
use crate::staged_file::folder_of;

/// The most columns that the bundled SQLite allows in a table.
const MOST_COLUMNS: usize = 2000;

/// About how many values go in one INSERT. Many rows a statement spread its fixed cost.
const VALUES_PER_STATEMENT: usize = 2048;

pub fn open_destination(path: &Path, context: &Context<'_>) -> Result<(Shape, Box<dyn Destination>), Error> {
    let (place, spec) = (&context.task.destination, &*context.task.spec.destination);
    let written = spec.end.table.as_ref().ok_or_else(|| place.error("the destination needs a `table`"))?;
    let mut destination = SqliteDestination {
        path: path.to_owned(),
        place: place.clone(),
        cancel: context.cancel.clone(),
        connection: None,
        made_file: false,
        name: table_name(written)?,
        mode: spec.mode.as_deref().copied().unwrap_or(Mode::Append),
        kept: None,
        source_decimal: context.task.spec.source.text.decimal.as_deref().copied(),
        set_up: String::new(),
        inserts: Vec::new(),
    };

    if path.exists() {
        let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE, context.cancel);
        let connection = connection.map_err(|error| failure(path, &error))?;
        let table = find_table(&connection, &destination.name).map_err(|error| failure(path, &error))?;
        if let Some(table) = table.as_ref().filter(|_| destination.mode != Mode::Append)
            && let Some(other) =
                find_referrer(&connection, &table.name).map_err(|error| failure(path, &error))?
        {
            let message =
                format!("table {} cannot be emptied: rows of table {other} refer to it", table.name);
            return Err(written
                .error(message)
                .help(format!("empty {other} first, or use mode \"append\""))
                .into());
        }
        destination.kept = table.filter(|_| destination.mode != Mode::Replace);
        destination.connection = Some(connection);
    } else if !folder_of(path).is_dir() {
        return Err(place.error(format!("the folder {} does not exist", folder_of(path).display())).into());
    }

    let columns = || destination.kept.iter().flat_map(|table| &table.columns);
    let shape = Shape {
        name: format!("table {} in {}", destination.name, path.display()),
        existing: destination
            .kept
            .is_some()
            .then(|| columns().filter(|it| !it.is_computed).map(end_column).collect()),
        computed: columns().filter(|column| column.is_computed).map(|column| column.name.clone()).collect(),
        is_typed: true,
        spelling: Spelling::default(),
    };
    Ok((shape, Box::new(destination)))
}

fn end_column(stored: &TableColumn) -> EndColumn {
    let mut end = match stored.declared.meaning {
        Meaning::Typed(data_type) => EndColumn::new(&stored.name, data_type),
        Meaning::Number | Meaning::Any => {
            EndColumn { untyped: true, ..EndColumn::new(&stored.name, DataType::TEXT) }
        }
    };
    end.column.nullable = stored.nullable;
    end
}

struct SqliteDestination {
    path: PathBuf,
    place: Located<Location>,
    cancel: Arc<AtomicBool>,
    /// `None` until `begin`, if there is no file yet.
    connection: Option<Connection>,
    made_file: bool,
    name: String,
    mode: Mode,
    /// The table, if it exists and is not replaced.
    kept: Option<Table>,
    source_decimal: Option<char>,
    /// The statements that empty or make the table.
    set_up: String,
    /// INSERTs with their numbers of rows, longest first. The last has one row.
    inserts: Vec<(usize, String)>,
}

impl SqliteDestination {
    fn connection(&self) -> &Connection {
        self.connection.as_ref().expect("the pump writes only between begin and finish")
    }

    fn execute(&self, sql: &str) -> Result<(), Error> {
        let run = || self.connection().prepare_cached(sql)?.execute([]);
        run().map(drop).map_err(|error| failure(&self.path, &error))
    }

    fn declaration(target: &EndColumn) -> String {
        if target.untyped { String::new() } else { declare(target.column.data_type) }
    }

    fn set_up_statements(&self, feeds: &[Feed]) -> String {
        let table = quoted(&self.name);
        let define = |Feed { target, .. }: &Feed| {
            let not_null = if target.column.nullable { "" } else { "NOT NULL" };
            format!("{} {} {not_null}", quoted(target.name()), Self::declaration(target))
                .trim_end()
                .to_owned()
        };
        let create =
            || format!("CREATE TABLE {table} ({})", feeds.iter().map(define).collect::<Vec<_>>().join(", "));
        match (&self.kept, self.mode) {
            (Some(_), Mode::Truncate) => format!("DELETE FROM {table}"),
            (Some(_), _) => String::new(),
            (None, Mode::Replace) => format!("DROP TABLE IF EXISTS {table}; {}", create()),
            (None, _) => create(),
        }
    }

    fn insert_statements(&self, columns: &[StoredColumn]) -> Vec<(usize, String)> {
        let table = quoted(&self.name);
        if columns.is_empty() {
            return vec![(1, format!("INSERT INTO {table} DEFAULT VALUES"))];
        }
        let names: Vec<_> = columns.iter().map(|column| quoted(column.feed.target.name())).collect();
        let row = format!("({})", vec!["?"; columns.len()].join(","));
        // Foreign keys are checked when a statement ends. In a long one, a row could refer to a later row,
        // and the result would depend on the batch size.
        let one_by_one = self.kept.as_ref().is_some_and(|table| table.refers_to_itself);
        let longest = if one_by_one { 1 } else { (VALUES_PER_STATEMENT / columns.len()).clamp(1, 256) };
        let lengths = std::iter::successors(Some(longest), |&rows| (rows > 1).then_some((rows / 8).max(1)));
        let insert = |rows| {
            format!("INSERT INTO {table} ({}) VALUES {}", names.join(","), vec![&*row; rows].join(","))
        };
        lengths.map(|rows| (rows, insert(rows))).collect()
    }

    /// Gives the number of rows that the table took.
    fn insert(&self, encoded: &Encoded, mut rows: Range<usize>) -> rusqlite::Result<usize> {
        let mut taken = 0;
        for (length, sql) in &self.inserts {
            if rows.len() < *length {
                continue;
            }
            let mut statement = self.connection().prepare_cached(sql)?;
            while rows.len() >= *length {
                let mut parameter = 0;
                for row in rows.by_ref().take(*length) {
                    for value in encoded.cells.row(row) {
                        parameter += 1;
                        statement.raw_bind_parameter(parameter, bindable(value))?;
                    }
                }
                taken += statement.raw_execute()?;
            }
        }
        Ok(taken)
    }
}

impl Destination for SqliteDestination {
    fn prepare(&mut self, feeds: &[Feed], _source: Option<&Syntax>) -> Result<Box<dyn Encoder>, Error> {
        if feeds.len() > MOST_COLUMNS {
            let message =
                format!("a SQLite table has at most {MOST_COLUMNS} columns, and there are {}", feeds.len());
            return Err(self.place.error(message).help("pick some with `select`").into());
        }
        let stored = |feed: &Feed| {
            let mut columns = self.kept.iter().flat_map(|table| &table.columns);
            let declared = match columns.find(|column| column.name == feed.target.name()) {
                Some(column) => column.declared,
                // A new column has the type that it was made for, whatever its declaration would be read as.
                None => {
                    Declared { meaning: Meaning::Any, ..Declared::parse(&Self::declaration(&feed.target)) }
                }
            };
            StoredColumn { feed: feed.clone(), declared }
        };
        let columns: Vec<_> =
            feeds.iter().filter(|feed| feed.origin != Origin::Nothing).map(stored).collect();
        self.set_up = self.set_up_statements(feeds);
        self.inserts = self.insert_statements(&columns);
        let spelling = Spelling { decimal: self.source_decimal, ..Spelling::default() };
        Ok(Box::new(SqliteEncoder { columns, rules: Rules { spelling, ..Rules::default() } }))
    }

    fn begin(&mut self) -> Result<(), Error> {
        if self.connection.is_none() {
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
            self.connection =
                Some(connect(&self.path, flags, &self.cancel).map_err(|it| failure(&self.path, &it))?);
            self.made_file = true;
        }
        let sql =
            format!("PRAGMA foreign_keys = ON; PRAGMA cache_size = -8192; BEGIN IMMEDIATE; {}", self.set_up);
        // Preparing now keeps a fault of the table from being taken for a fault of each row.
        let single = &self.inserts[self.inserts.len() - 1].1;
        let ready =
            self.connection().execute_batch(&sql).and_then(|()| self.connection().prepare_cached(single));
        ready.map(drop).map_err(|error| failure(&self.path, &error))
    }

    fn durability(&self) -> Durability {
        Durability::AtBatch
    }

    fn write(&mut self, encoded: &Encoded, rows: Range<usize>) -> Result<Written, Error> {
        self.execute("SAVEPOINT run")?;
        // SQLite does not count the rows that a view's trigger takes.
        let is_view = self.kept.as_ref().is_some_and(|table| table.is_view);
        let refusal = match self.insert(encoded, rows.clone()) {
            Ok(taken) if taken == rows.len() || is_view => None,
            Ok(_) => Some("the table ignored the row, by an ON CONFLICT clause or a trigger".to_owned()),
            // ON CONFLICT ROLLBACK has ended the transaction, and the batch with it.
            Err(error) if !is_about_a_row(&error) || self.connection().is_autocommit() => {
                return Err(failure(&self.path, &error));
            }
            Err(error) => Some(message_of(&error)),
        };
        if refusal.is_some() {
            self.execute("ROLLBACK TO run")?;
        }
        self.execute("RELEASE run")?;
        Ok(refusal.map_or(Written::All, |cause| {
            Written::Refused(RowError::new(
                Side::Destination,
                format!("the database refused the row: {cause}"),
            ))
        }))
    }

    fn mark(&mut self) -> Result<(), Error> {
        self.execute("SAVEPOINT mark")
    }

    fn release_mark(&mut self, keep_rows: bool) -> Result<(), Error> {
        if !keep_rows {
            self.execute("ROLLBACK TO mark")?;
        }
        self.execute("RELEASE mark")
    }

    fn commit_batch(&mut self) -> Result<(), Error> {
        self.execute("COMMIT")?;
        // Deferred, so that nothing can fail between a commit and its being counted.
        self.execute("BEGIN")
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.execute("COMMIT")?;
        self.connection = None;
        Ok(())
    }

    fn abandon(&mut self) {
        // Closing undoes the open transaction.
        self.connection = None;
        if self.made_file && fs::metadata(&self.path).is_ok_and(|file| file.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn is_about_a_row(error: &rusqlite::Error) -> bool {
    // A statement that could be prepared gives the generic error only over a value, as in json('{').
    matches!(
        error.sqlite_error_code(),
        Some(
            ErrorCode::ConstraintViolation | ErrorCode::TooBig | ErrorCode::TypeMismatch | ErrorCode::Unknown
        )
    )
}

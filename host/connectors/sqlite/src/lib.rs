//! SQLite, built in.

mod access;
mod comparisons;
mod encoder;
mod errors;
mod insert;
mod layout;
mod load;
mod recover;
mod schema;
mod spellings;
mod statement;
mod types;
mod upsert;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};
use std::time::Duration;

use comparisons::Comparisons;
use dtspump_core::connector::names;
use dtspump_core::crash::{self, CrashNote};
use dtspump_core::database::sql::Lexicon;
use dtspump_core::database::{
    self, Capabilities, Connection as _, IfMissing, RowSink, SqlResult, StatementInfo,
};
use dtspump_core::error::Error;
use dtspump_core::files::folder_of;
use dtspump_core::rows::Cells;
use dtspump_database::{Access, Contention, DatabaseConnector, Extractor, Opened, SourceQuery};
use dtspump_package::Located;
use dtspump_plugin::{DataType, Value};
use errors::{TransactionState, fatal};
use insert::Inserts;
use recover::recover;
use rusqlite::{Connection, OpenFlags, ffi};
use upsert::KeyColumn;

/// How long another program may hold a lock before the task fails.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// The most statements that stay prepared.
const MOST_PREPARED: usize = 64;

const LEXICON: Lexicon = Lexicon { brackets: true, backticks: true, ..Lexicon::STANDARD };

pub const CONNECTOR: DatabaseConnector = DatabaseConnector {
    name: "sqlite",
    capabilities: Capabilities {
        is_dynamically_typed: true,
        locks_whole_database: true,
        reports_all_writes: true,
        has_transactional_ddl: true,
        ignores_case_of_names: true,
        has_limit_clause: true,
        ..Capabilities::BASELINE
    },
    access: Access::File { open: connect, recover },
};

fn connect(path: &Located<&Path>, if_missing: IfMissing, cancel: &Arc<AtomicBool>) -> Opened {
    let (name, folder) = (path.display().to_string(), folder_of(path));
    if if_missing == IfMissing::Fail && !path.is_file() {
        return Err(path.error(format!("there is no database at {name}")).into());
    } else if !folder.is_dir() {
        return Err(path.error(format!("the folder {} does not exist", folder.display())).into());
    }
    let file = if path.exists() { FileState::Found } else { FileState::Missing };
    let connection = open(path, file, cancel).map_err(|error| fatal(&name, &error))?;
    Ok(Box::new(SqliteSession {
        connection,
        path: path.to_path_buf(),
        name,
        file,
        cancel: cancel.clone(),
        transaction: TransactionState::None.into(),
        inserts: Inserts::default(),
        key: RefCell::default(),
        replaces: false,
        comparisons: HashMap::new(),
        cache_kib: APPENDING_CACHE_KIB,
        copy_conversions: None,
    }))
}

#[derive(Clone, Copy, PartialEq)]
enum FileState {
    Found,
    /// There is no file yet, and an empty database in memory stands in for it.
    Missing,
    Made,
}

fn open(path: &Path, file: FileState, cancel: &Arc<AtomicBool>) -> rusqlite::Result<Connection> {
    static CONFIGURED: Once = Once::new();
    // SAFETY: no other thread of ours is in SQLite yet, and if the program has started it, this does nothing.
    // Counting memory takes a lock for the whole process at each allocation.
    CONFIGURED.call_once(|| _ = unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0) });
    if file != FileState::Missing {
        crash::note(|| CrashNote::DatabaseFile { path: path.into(), is_new: file == FileState::Made });
    }
    // Read-write even for a source, so that the journal of a killed load can be rolled back. A
    // write-protected file opens too.
    let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    flags.set(OpenFlags::SQLITE_OPEN_CREATE, file == FileState::Made);
    let mut connection = match file {
        FileState::Missing => Connection::open_in_memory()?,
        // The bundled library reads a name that starts with `file:` as a URI, whatever the flags say.
        FileState::Found | FileState::Made => Connection::open_with_flags(Path::new(".").join(path), flags)?,
    };
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(MOST_PREPARED);
    let cancel = cancel.clone();
    connection.progress_handler(20_000, Some(move || cancel.load(Ordering::Relaxed)))?;
    // By default a misspelt "name" is taken for a string, and every row gets that text.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.execute_batch("PRAGMA foreign_keys = ON")?;
    Ok(connection)
}

/// The sizes of the page cache. A load only appends pages. Updates and deletes land anywhere, and each miss is a
/// read and a write.
const APPENDING_CACHE_KIB: u32 = 8 << 10;
const SCATTERED_CACHE_KIB: u32 = 128 << 10;

struct SqliteSession {
    connection: Connection,
    path: PathBuf,
    name: String,
    file: FileState,
    cancel: Arc<AtomicBool>,
    transaction: Cell<TransactionState>,
    inserts: Inserts,
    /// The key of an upsert. Any other load has none.
    key: RefCell<Vec<KeyColumn>>,
    /// Whether the loaded table would delete the rows that a new one clashes with.
    replaces: bool,
    /// What is known of each statement that has run with parameters.
    comparisons: HashMap<String, Option<Comparisons>>,
    /// The most memory for pages. SQLite takes it only as they are touched.
    cache_kib: u32,
    /// The conversions of a source's own query, if that is read from a copy.
    copy_conversions: Option<Vec<Option<DataType>>>,
}

impl SqliteSession {
    fn make_file(&mut self) -> Result<(), Error> {
        if self.file == FileState::Missing {
            let opened = open(&self.path, FileState::Made, &self.cancel);
            self.connection = self.fatal(opened).inspect_err(|_| recover(&self.path, true))?;
            self.file = FileState::Made;
        }
        Ok(())
    }
}

impl database::Connection for SqliteSession {
    fn name(&self) -> &str {
        &self.name
    }

    fn capabilities(&self) -> Capabilities {
        CONNECTOR.capabilities
    }

    fn lexicon(&self) -> Lexicon {
        LEXICON
    }

    fn begin(&mut self) -> Result<(), Error> {
        self.make_file()?;
        let sql = format!("PRAGMA cache_size = -{}; BEGIN IMMEDIATE", self.cache_kib);
        self.fatal(self.connection.execute_batch(&sql))
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.connection.execute_batch("COMMIT").map_err(|error| self.commit_error(&error))
    }

    fn roll_back(&mut self) {
        // If this fails, closing the connection does it.
        let _ = self.connection.execute_batch("ROLLBACK");
        self.transaction.set(TransactionState::None);
        if self.file == FileState::Made
            && fs::metadata(&self.path).is_ok_and(|file| file.len() == 0)
            && let Ok(empty) = open(&self.path, FileState::Missing, &self.cancel)
        {
            (self.connection, self.file) = (empty, FileState::Missing);
            recover(&self.path, true);
        }
    }

    fn describe(&mut self, sql: &str) -> SqlResult<StatementInfo> {
        let statement = self.attempt()?.prepare_cached(sql).map_err(|error| self.failure(&error))?;
        let column =
            |it: rusqlite::Column<'_>| schema::column_schema(it.name(), it.decl_type().unwrap_or_default());
        let columns = statement.columns().map(column).collect();
        Ok(StatementInfo { parameters: statement.parameter_count(), columns, writes: !statement.readonly() })
    }

    fn run(&mut self, sql: &str, parameters: &[Value<'_>], sink: &mut dyn RowSink) -> SqlResult<u64> {
        if self.file == FileState::Missing && self.describe(sql)?.writes {
            self.make_file()?;
        }
        if !parameters.is_empty() {
            self.find_comparisons(sql, false)?;
        }
        let (mut statement, comparisons) = self.prepared(sql)?;
        self.bind(&mut statement, comparisons, parameters)?;
        let changes_before = self.connection.total_changes();
        self.read_rows(&mut statement, sink)?;
        Ok(self.changes_since(changes_before))
    }
}

impl Extractor for SqliteSession {
    fn isolate_source(&mut self, query: &mut SourceQuery, contention: Contention) -> SqlResult<()> {
        if contention != Contention::None {
            // A reader would block the writer's commits, and might see its rows. The copy declares no types,
            // so that it changes no value.
            let conversions = self.attempt()?.prepare(&query.sql).map(|it| statement::conversions(&it));
            let conversions = conversions.map_err(|error| self.failure(&error))?;
            let columns: Vec<_> = (0..conversions.len()).map(names::numbered).collect();
            self.command(&format!("CREATE TEMP TABLE dtspump_source ({})", columns.join(",")))?;
            let copy = format!("INSERT INTO dtspump_source {}", query.sql);
            self.run(&copy, &std::mem::take(&mut query.parameters).values(), &mut Cells::default())?;
            query.sql = "SELECT * FROM dtspump_source ORDER BY rowid".into();
            self.copy_conversions = Some(conversions);
        }
        Ok(())
    }

    fn interrupter(&self) -> Box<dyn Fn() + Send> {
        let handle = self.connection.get_interrupt_handle();
        Box::new(move || handle.interrupt())
    }
}

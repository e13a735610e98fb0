//! The table of checkpoints, which lies beside the destination's table.

use dtspump_core::database::{
    BufferedRows, CHECKPOINT_TABLE, Capabilities, Session, SharedSession, SqlError, SqlResult, TableName,
};
use dtspump_core::error::Error;
use dtspump_core::rows::{Cells, ColumnSchema};
use dtspump_package::{Located, PackageError};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::keys::BATCH_SIZE;

use super::format::{Checkpoint, VERSION, from_versioned_json};
use super::identity::{digest, random_text};
use super::target_rows::TargetRows;

/// One row of the table of checkpoints.
#[derive(Clone)]
pub struct StoredCheckpoint {
    /// A digest that stands for the task, its table and its source.
    pub id: String,
    /// A random value that changes with each write, which must name the one before. So only one run can go on from
    /// a checkpoint. Its column is `turn`.
    pub revision: String,
    state: String,
    task: String,
}

/// The table of checkpoints, as one task uses it.
pub struct CheckpointTable {
    session: SharedSession,
    /// The table of checkpoints, ready for SQL.
    table: String,
    exists: bool,
    capabilities: Capabilities,
    task: String,
    /// A digest that stands for the destination's table.
    target: String,
    /// The rows of the destination's table.
    pub target_rows: TargetRows,
}

impl CheckpointTable {
    pub fn open(session: SharedSession, task: &str, table: &Located<String>) -> Result<Self, Error> {
        let capabilities = session.lock().capabilities();
        let mut name = TableName::parse(table)?;
        let (target, found) = session.lock().find_table(&name)?;
        let is_view = found.as_ref().is_some_and(|table| table.is_view);
        let target_rows =
            TargetRows { session: session.clone(), table: found.map(|_| target.clone()), is_view };
        let target =
            digest(&if capabilities.ignores_case_of_names { target.to_ascii_lowercase() } else { target });
        // A task with no name is called after its table, and stays the same task however that is spelt.
        let task = if task == table.trim_matches('"') { name.last().to_lowercase() } else { task.to_owned() };
        if let Some(last) = name.value.parts.last_mut() {
            (last.text, last.is_quoted) = (CHECKPOINT_TABLE.into(), true);
        }
        let (table, found) = session.lock().find_table(&name)?;
        Ok(Self { session, table, exists: found.is_some(), capabilities, task, target, target_rows })
    }

    pub fn id_for(&self, source: &str) -> String {
        digest(&format!("{}\0{}\0{source}", self.task, self.target))
    }

    fn run(&self, sql: &str, values: &[&str]) -> SqlResult<u64> {
        let values: Vec<_> = values.iter().map(|text| Value::Text(text)).collect();
        self.session.lock().run(&sql.replace("{table}", &self.table), &values, &mut Cells::default())
    }

    /// Runs a statement on other loads' checkpoints, unless the table is missing or is another user's.
    fn run_if_allowed(&self, sql: &str, values: &[&str]) -> Result<(), Error> {
        match self.exists.then(|| self.run(sql, values)) {
            Some(Err(SqlError::Fatal(error))) => Err(error),
            _ => Ok(()),
        }
    }

    fn explain(&self, failure: SqlError) -> Error {
        let failure = match failure {
            SqlError::Refused(it) => SqlError::refused(format!(
                "cannot keep the checkpoint in {}: {}; with {} none is needed",
                self.table,
                it.message,
                BATCH_SIZE.set_to("0")
            )),
            fatal => fatal,
        };
        failure.in_database(self.session.lock().name())
    }

    /// The checkpoints of this task and table, whatever their source. Unless it `must_read`, a user who may not read
    /// them has none.
    pub fn list(&self, must_read: bool) -> Result<Vec<StoredCheckpoint>, Error> {
        Ok(self.list_for_table(must_read)?.into_iter().filter(|stored| self.is_own(stored)).collect())
    }

    pub fn is_own(&self, stored: &StoredCheckpoint) -> bool {
        stored.task == self.task
    }

    /// The checkpoints of every task that loads the destination's table. `must_read` is as for [`Self::list`].
    pub fn list_for_table(&self, must_read: bool) -> Result<Vec<StoredCheckpoint>, Error> {
        if !self.exists {
            return Ok(Vec::new());
        }
        let sql = format!("SELECT id, turn, state, task FROM {} WHERE target = ?", self.table);
        let mut found = BufferedRows::default();
        let ran = self.session.lock().run(&sql, &[Value::Text(&self.target)], &mut found);
        match ran {
            Err(SqlError::Refused(_)) if !must_read => return Ok(Vec::new()),
            ran => ran.map_err(|failure| self.explain(failure))?,
        };
        let text = |row, column| match found.cells.get(row, column) {
            Value::Text(text) => text.to_owned(),
            _ => String::new(),
        };
        let stored = |row| StoredCheckpoint {
            id: text(row, 0),
            revision: text(row, 1),
            state: text(row, 2),
            task: text(row, 3),
        };
        Ok((0..found.len).map(stored).collect())
    }

    /// Marks each of `others` whose rows have gone from the table. Once this load has added its own, a count
    /// would no longer tell.
    pub fn mark_emptied(&self, others: &[StoredCheckpoint]) -> Result<(), Error> {
        for other in others {
            let Ok(mut checkpoint) = other.read() else { continue };
            if self.target_rows.note_loss(&mut checkpoint.expected_rows)? {
                let sql = "UPDATE {table} SET state = ? WHERE id = ? AND turn = ?";
                self.run_if_allowed(sql, &[&checkpoint.to_text(), &other.id, &other.revision])?;
            }
        }
        Ok(())
    }

    /// Whether the table comes and goes with the load's own transactions. On a server that would hold up
    /// other loads, or commit.
    pub fn is_transient(&self) -> bool {
        self.capabilities.locks_whole_database
    }

    pub fn create(&mut self) -> Result<(), Error> {
        if self.exists && !self.is_transient() {
            return Ok(());
        }
        let [short, long] = [Some(32), None]
            .map(|width| self.session.lock().declare(&ColumnSchema::new("", DataType::Text { width })));
        let unless_there = if self.is_transient() { "IF NOT EXISTS " } else { "" };
        let sql = format!(
            "CREATE TABLE {unless_there}{{table}} (id {short} NOT NULL PRIMARY KEY, task {long}, target {short}, \
             turn {short}, state {long})"
        );
        if let Err(failure) = self.run(&sql, &[]) {
            // Another load may have made it since we looked.
            self.run("SELECT id FROM {table}", &[]).map_err(|_| self.explain(failure))?;
        }
        self.exists = true;
        Ok(())
    }

    /// Does `work` in a transaction of its own.
    pub fn transact<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let session = self.session.clone();
        let with = |step: fn(&mut dyn Session) -> Result<(), Error>| step(&mut **session.lock());
        with(|session| session.begin())?;
        let done = work(self).and_then(|value| with(|session| session.commit()).map(|()| value));
        done.inspect_err(|_| session.lock().roll_back())
    }

    /// Writes a checkpoint in place of the one with revision `last`, or as a new one, and gives its own revision.
    pub fn write(&self, id: &str, last: Option<&str>, checkpoint: &Checkpoint) -> Result<String, Error> {
        let (revision, state) = (random_text(), checkpoint.to_text());
        let changed = match last {
            Some(last) => self.run(
                "UPDATE {table} SET turn = ?, state = ? WHERE id = ? AND turn = ?",
                &[&revision, &state, id, last],
            ),
            None => {
                let sql = "INSERT INTO {table} (id, task, target, turn, state) VALUES (?, ?, ?, ?, ?)";
                self.run(sql, &[id, &self.task, &self.target, &revision, &state]).or_else(|failure| {
                    let is_taken = self.list(false)?.iter().any(|other| other.id == id);
                    if is_taken { Ok(0) } else { Err(failure) }
                })
            }
        };
        self.expect_one(changed).map(|()| revision)
    }

    fn expect_one(&self, changed: SqlResult<u64>) -> Result<(), Error> {
        let has_gone = || matches!(self.run("SELECT id FROM {table}", &[]), Err(SqlError::Refused(_)));
        match changed {
            Ok(1) => Ok(()),
            Ok(_) => Err(Error::Overtaken),
            // The run that took over has ended, and has dropped the table.
            Err(SqlError::Refused(_)) if self.is_transient() && has_gone() => Err(Error::Overtaken),
            Err(failure) => Err(self.explain(failure)),
        }
    }

    /// Removes the checkpoint that this run wrote last.
    pub fn end(&self, id: &str, revision: &str) -> Result<(), Error> {
        self.expect_one(self.run("DELETE FROM {table} WHERE id = ? AND turn = ?", &[id, revision]))
    }

    pub fn discard(&self, id: &str) -> Result<(), Error> {
        self.run("DELETE FROM {table} WHERE id = ?", &[id]).map(drop).map_err(|failure| self.explain(failure))
    }

    /// Removes the other checkpoints of the destination's table, whose rows have just gone.
    pub fn discard_others(&self, id: &str) -> Result<(), Error> {
        self.run_if_allowed("DELETE FROM {table} WHERE target = ? AND id <> ?", &[&self.target, id])
    }

    /// Drops a transient table of checkpoints, if no other checkpoint needs it.
    pub fn tidy(&self) -> Result<(), Error> {
        let (mut session, mut left) = (self.session.lock(), BufferedRows::default());
        let sql = format!("SELECT id FROM {}", self.table);
        if self.exists && self.is_transient() && session.run(&sql, &[], &mut left).is_ok() && left.len == 0 {
            session.command(&format!("DROP TABLE {}", self.table))?;
        }
        Ok(())
    }
}

impl StoredCheckpoint {
    pub fn read(&self) -> Result<Checkpoint, PackageError> {
        from_versioned_json(self.state.as_bytes(), VERSION).map_err(|cause| {
            PackageError::new(format!("the checkpoint of task {} cannot be used: {cause}", self.task))
                .help("--restart discards it, and starts from the first row")
        })
    }

    /// Whether the checkpoint has rows of the source that gives this `id`.
    pub fn is_for(&self, id: &str) -> bool {
        self.id == id || self.read().is_ok_and(|it| it.source_ids.contains(id))
    }

    /// Whether this is the checkpoint that a run knows by `key`. One that cannot be read may be.
    pub fn has_key(&self, key: &str) -> bool {
        key.strip_prefix(&self.id).is_some_and(|token| self.read().ok().is_none_or(|it| it.token == token))
    }

    /// The refusal to start the checkpoint's task from its first row.
    pub fn refusal(&self) -> PackageError {
        let rows = self.read().map(|it| format!(", with {} rows committed", it.counts.destination_rows));
        let (task, rows) = (&self.task, rows.unwrap_or_default());
        PackageError::new(format!("task {task} is still running, or was left unfinished{rows}")).help(
            "--resume, with that run's package and values, goes on from its last batch; --restart starts from \
             the first row, and takes no row back",
        )
    }
}

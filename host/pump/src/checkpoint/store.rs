//! The table of checkpoints, which lies beside the destination's table.

use std::hash::{BuildHasher, RandomState};

use dtspump_core::database::{
    CHECKPOINT_TABLE, Capabilities, Failure, Outcome, Session, SharedSession, TableName, WholeResult,
};
use dtspump_core::error::Error;
use dtspump_core::rows::{Cells, EndColumn};
use dtspump_package::{Located, PackageError};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::keys::BATCH_SIZE;

use super::Checkpoint;
use super::identity::digest;
use super::target_rows::TargetRows;

/// One row of the table.
#[derive(Clone)]
pub struct Stored {
    /// Stands for the task, its table and its source.
    pub id: String,
    /// It changes with each write, which must name the one before. So only one run can go on from it.
    pub turn: String,
    pub state: String,
    task: String,
}

/// The checkpoints of one task.
pub struct Store {
    session: SharedSession,
    /// The table of checkpoints, ready for SQL.
    table: String,
    exists: bool,
    capabilities: Capabilities,
    task: String,
    /// Stands for the destination's table.
    target: String,
    rows: TargetRows,
}

impl Store {
    pub fn open(session: SharedSession, task: &str, table: &Located<String>) -> Result<Self, Error> {
        let capabilities = session.lock().capabilities();
        let mut name = TableName::parse(table)?;
        let (target, found) = session.lock().find_table(&name)?;
        let rows = TargetRows::new(&target, found.as_ref());
        let target =
            digest(&if capabilities.ignores_case_of_names { target.to_ascii_lowercase() } else { target });
        // A task with no name is called after its table, and stays the same task however that is spelt.
        let task = if task == table.trim_matches('"') { name.last().to_lowercase() } else { task.to_owned() };
        if let Some(last) = name.value.parts.last_mut() {
            (last.text, last.is_quoted) = (CHECKPOINT_TABLE.into(), true);
        }
        let (table, found) = session.lock().find_table(&name)?;
        Ok(Self { session, table, exists: found.is_some(), capabilities, task, target, rows })
    }

    pub fn id_for(&self, source: &str) -> String {
        digest(&format!("{}\0{}\0{source}", self.task, self.target))
    }

    fn run(&self, sql: &str, values: &[&str]) -> Outcome<u64> {
        let values: Vec<_> = values.iter().map(|text| Value::Text(text)).collect();
        self.session.lock().run(&sql.replace("{table}", &self.table), &values, &mut Cells::default())
    }

    fn explain(&self, failure: Failure) -> Error {
        let failure = match failure {
            Failure::Refused(it) => Failure::refused(format!(
                "cannot keep the checkpoint in {}: {}; with {} none is needed",
                self.table,
                it.message,
                BATCH_SIZE.set_to("0")
            )),
            fatal => fatal,
        };
        failure.in_database(self.session.lock().name())
    }

    /// Those of this task and table, whatever their source. One who may not read the table has none.
    pub fn list(&self, must_read: bool) -> Result<Vec<Stored>, Error> {
        Ok(self.list_for_table(must_read)?.into_iter().filter(|stored| self.is_own(stored)).collect())
    }

    pub fn is_own(&self, stored: &Stored) -> bool {
        stored.task == self.task
    }

    /// The same for every task that loads the table.
    pub fn list_for_table(&self, must_read: bool) -> Result<Vec<Stored>, Error> {
        if !self.exists {
            return Ok(Vec::new());
        }
        let sql = format!("SELECT id, turn, state, task FROM {} WHERE target = ?", self.table);
        let mut found = WholeResult::default();
        let ran = self.session.lock().run(&sql, &[Value::Text(&self.target)], &mut found);
        match ran {
            Err(Failure::Refused(_)) if !must_read => return Ok(Vec::new()),
            ran => ran.map_err(|failure| self.explain(failure))?,
        };
        let text = |row, column| match found.cells.get(row, column) {
            Value::Text(text) => text.to_owned(),
            _ => String::new(),
        };
        let stored =
            |row| Stored { id: text(row, 0), turn: text(row, 1), state: text(row, 2), task: text(row, 3) };
        Ok((0..found.len).map(stored).collect())
    }

    /// Whether the destination's table is known to have fewer rows than this.
    pub fn has_fewer_rows_than(&self, count: u64) -> Result<bool, Error> {
        self.rows.are_fewer_than(count, &mut **self.session.lock())
    }

    /// Whether the destination's table fails to show the `count` rows that have just been written to it.
    pub fn hides_rows(&self, count: u64) -> Result<bool, Error> {
        // A table that the load has made is plain.
        let is_asked = !matches!(self.rows, TargetRows::NoTable) && self.capabilities.has_limit_clause;
        Ok(is_asked && self.has_fewer_rows_than(count)?)
    }

    /// Marks each of `others` whose rows have gone from the table. Once this load has added its own, a count
    /// would no longer tell.
    pub fn mark_emptied(&self, others: &[Stored]) -> Result<(), Error> {
        for other in others {
            let Ok(mut checkpoint) = Checkpoint::from_text(&other.state) else { continue };
            if !checkpoint.has_lost_rows && self.has_fewer_rows_than(checkpoint.fewest_rows)? {
                checkpoint.has_lost_rows = true;
                let sql = "UPDATE {table} SET state = ? WHERE id = ? AND turn = ?";
                // A refusal means that the table of checkpoints is another user's.
                if let Err(Failure::Fatal(error)) =
                    self.run(sql, &[&checkpoint.to_text(), &other.id, &other.turn])
                {
                    return Err(error);
                }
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
            .map(|width| self.session.lock().declare(&EndColumn::new("", DataType::Text { width })));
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

    /// Writes a checkpoint in place of the one with turn `last`, or as a new one, and gives its own turn.
    pub fn write(&self, id: &str, last: Option<&str>, checkpoint: &Checkpoint) -> Result<String, Error> {
        let (turn, state) = (format!("{:016x}", RandomState::new().hash_one(last)), checkpoint.to_text());
        let changed = match last {
            Some(last) => self.run(
                "UPDATE {table} SET turn = ?, state = ? WHERE id = ? AND turn = ?",
                &[&turn, &state, id, last],
            ),
            None => {
                let sql = "INSERT INTO {table} (id, task, target, turn, state) VALUES (?, ?, ?, ?, ?)";
                self.run(sql, &[id, &self.task, &self.target, &turn, &state]).or_else(|failure| {
                    let is_taken = self.list(false)?.iter().any(|other| other.id == id);
                    if is_taken { Ok(0) } else { Err(failure) }
                })
            }
        };
        self.expect_one(changed).map(|()| turn)
    }

    fn expect_one(&self, changed: Outcome<u64>) -> Result<(), Error> {
        let has_gone = || matches!(self.run("SELECT id FROM {table}", &[]), Err(Failure::Refused(_)));
        match changed {
            Ok(1) => Ok(()),
            Ok(_) => Err(Error::Overtaken),
            // The run that took over has ended, and has dropped the table.
            Err(Failure::Refused(_)) if self.is_transient() && has_gone() => Err(Error::Overtaken),
            Err(failure) => Err(self.explain(failure)),
        }
    }

    /// Removes the checkpoint that this run wrote last.
    pub fn end(&self, id: &str, turn: &str) -> Result<(), Error> {
        self.expect_one(self.run("DELETE FROM {table} WHERE id = ? AND turn = ?", &[id, turn]))
    }

    pub fn discard(&self, id: &str) -> Result<(), Error> {
        self.run("DELETE FROM {table} WHERE id = ?", &[id]).map(drop).map_err(|failure| self.explain(failure))
    }

    /// Removes the other checkpoints of the destination's table, whose rows have just gone.
    pub fn discard_others(&self, id: &str) -> Result<(), Error> {
        if !self.exists {
            return Ok(());
        }
        match self.run("DELETE FROM {table} WHERE target = ? AND id <> ?", &[&self.target, id]) {
            Err(Failure::Fatal(error)) => Err(error),
            // The table is another user's, or has gone.
            Ok(_) | Err(Failure::Refused(_)) => Ok(()),
        }
    }

    /// Drops a transient table of checkpoints, if no other checkpoint needs it.
    pub fn tidy(&self) -> Result<(), Error> {
        let (mut session, mut left) = (self.session.lock(), WholeResult::default());
        let sql = format!("SELECT id FROM {}", self.table);
        if self.exists && self.is_transient() && session.run(&sql, &[], &mut left).is_ok() && left.len == 0 {
            session.command(&format!("DROP TABLE {}", self.table))?;
        }
        Ok(())
    }
}

impl Stored {
    pub fn read(&self, task: &str) -> Result<Checkpoint, PackageError> {
        Checkpoint::from_text(&self.state).map_err(|cause| {
            PackageError::new(format!("the checkpoint of task {task} cannot be used: {cause}"))
                .help("--restart discards it, and starts from the first row")
        })
    }
}

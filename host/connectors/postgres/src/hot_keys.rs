//! Keeps an upsert of many rows onto few keys from slowing down as it goes.
//!
//! Each update leaves a version of the row, which the server walks past for each later one until the transaction
//! ends. So once a key has come often, rows are only tried: run and undone, which leaves no version, and still
//! refuses each bad row. The good ones are held here, and of each key only the first and the last go in.

use std::collections::HashMap;
use std::fmt::Write;

use bytes::BytesMut;
use dtspump_core::database::{SqlError, SqlResult};
use dtspump_core::error::Error;
use dtspump_database::{Load, StatementBatch};
use xxhash_rust::xxh3::xxh3_128;

use super::client::Client;

/// The versions of one row that cost about as much to walk past as to try the row first.
const MOST_VERSIONS: usize = 256;

const MOST_COUNTED_KEYS: usize = 100_000;

const MOST_HELD_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct HotKeyBuffer {
    sql: String,
    /// Whether each value of a row is part of the key.
    in_key: Vec<bool>,
    /// How often each of the latest keys has come in this transaction. `None` once rows are held.
    counts: Option<HashMap<u128, usize>>,
    /// The messages that run the held rows, and the key and the end of each.
    messages: BytesMut,
    held: Vec<(u128, usize)>,
    /// How many of the held rows have gone in.
    written: usize,
    /// Each open savepoint's name, and how many rows were held and written then.
    savepoints: Vec<(String, usize, usize)>,
}

impl HotKeyBuffer {
    /// An empty buffer for an upsert. `sql` is the statement for all the written columns.
    pub fn new(load: &Load, sql: String) -> Self {
        let in_key = load.written_names().map(|name| load.is_in_key(name)).collect();
        Self { sql, in_key, counts: Some(HashMap::new()), ..Self::default() }
    }

    /// Forgets all keys and rows. Call it when a transaction ends.
    pub fn forget(&mut self) {
        self.cut(0);
        (self.counts, self.written, self.savepoints) = (Some(HashMap::new()), 0, Vec::new());
    }

    /// Notes a savepoint. Call it before the server is told, so that a rollback cannot undo what this writes.
    pub fn savepoint(&mut self, client: &mut Client, name: &str) -> Result<(), Error> {
        if self.savepoints.is_empty() && self.messages.len() > MOST_HELD_BYTES {
            self.thin_out();
            if self.messages.len() > MOST_HELD_BYTES / 2 {
                self.write_out(client)?;
            }
        }
        self.savepoints.push((name.to_owned(), self.held.len(), self.written));
        Ok(())
    }

    pub fn release(&mut self, name: &str, keep: bool) {
        let Some(at) = self.savepoints.iter().rposition(|(open, ..)| open == name) else { return };
        let (_, held, written) = self.savepoints[at];
        self.savepoints.truncate(at);
        if !keep {
            self.cut(held);
            self.written = written;
        }
    }

    /// Takes the rows, and says so, if keys have come often enough. Otherwise the caller must write them.
    pub fn take(&mut self, client: &mut Client, batch: &StatementBatch<'_>) -> SqlResult<bool> {
        let is_whole = Vec::from_iter(batch.statements.iter().map(|statement| statement.sql == self.sql));
        if !batch.rows.clone().all(|row| is_whole[batch.row(row).0]) {
            return Ok(self.write_out(client).map(|()| false)?);
        }
        let keys = self.keys_of(batch);
        if !self.counts.as_mut().is_none_or(|counts| is_any_frequent(counts, &keys)) {
            return Ok(false);
        }
        self.counts = None;

        // After a refusal, the caller's own savepoint takes this one with it.
        client.defer("SAVEPOINT dtspump_trial");
        for start in batch.rows.clone().step_by(MOST_VERSIONS) {
            let trial = StatementBatch { rows: start..batch.rows.end.min(start + MOST_VERSIONS), ..*batch };
            client.run_batch(&trial, &mut vec![0; batch.statements.len()])?;
            client.defer("ROLLBACK TO dtspump_trial");
        }
        client.defer("RELEASE dtspump_trial");

        let (prepared, mut scratch) = (client.prepare(&self.sql)?, Default::default());
        for (row, key) in batch.rows.clone().zip(keys) {
            let values = batch.row(row).1;
            prepared.execute(values, &mut scratch, &mut self.messages).map_err(SqlError::refused)?;
            self.held.push((key, self.messages.len()));
        }
        Ok(true)
    }

    /// Writes the held rows, for a commit or for a statement that may read them.
    pub fn write_out(&mut self, client: &mut Client) -> Result<(), Error> {
        if self.written == self.held.len() {
            return Ok(());
        } else if self.savepoints.is_empty() {
            self.thin_out();
        }
        let mut send = || {
            let mut messages = client.recall(&self.sql)?;
            messages.extend_from_slice(&self.messages[self.start_of(self.written)..]);
            let error = client.pipeline(&messages, |_, _| Ok(()))?;
            error.map_or(Ok(()), |error| Err(client.row_failure(&error, None, None)))
        };
        send().map_err(|failure| failure.in_database(&client.name))?;
        // A rollback to an open savepoint would undo them, and they would have to go in again.
        if self.savepoints.is_empty() {
            self.cut(0);
        }
        self.written = self.held.len();
        Ok(())
    }

    fn keys_of(&self, batch: &StatementBatch<'_>) -> Vec<u128> {
        let mut text = String::new();
        let key_of = |row| {
            text.clear();
            for (value, _) in batch.row(row).1.zip(&self.in_key).filter(|it| *it.1) {
                write!(text, "{value:?}").expect("a string takes any text");
            }
            xxh3_128(text.as_bytes())
        };
        batch.rows.clone().map(key_of).collect()
    }

    fn start_of(&self, row: usize) -> usize {
        self.held[..row].last().map_or(0, |(_, end)| *end)
    }

    fn cut(&mut self, count: usize) {
        self.messages.truncate(self.start_of(count));
        self.held.truncate(count);
    }

    /// Keeps the first and the last row of each key, in their order. The first decides a new row's number, and
    /// its spelling of a key that the table compares without regard to case.
    fn thin_out(&mut self) {
        let mut ends = HashMap::new();
        for (row, (key, _)) in self.held.iter().enumerate().skip(self.written) {
            ends.entry(*key).or_insert([row; 2])[1] = row;
        }
        let (mut messages, mut held) = (BytesMut::new(), Vec::new());
        for (row, &(key, end)) in self.held.iter().enumerate().skip(self.written) {
            if ends[&key].contains(&row) {
                messages.extend_from_slice(&self.messages[self.start_of(row)..end]);
                held.push((key, messages.len()));
            }
        }
        (self.messages, self.held, self.written) = (messages, held, 0);
    }
}

/// Counts the keys, up to the first that has come too often.
fn is_any_frequent(counts: &mut HashMap<u128, usize>, keys: &[u128]) -> bool {
    if counts.len() > MOST_COUNTED_KEYS {
        counts.clear();
    }
    keys.iter().any(|key| *counts.entry(*key).and_modify(|count| *count += 1).or_insert(1) > MOST_VERSIONS)
}

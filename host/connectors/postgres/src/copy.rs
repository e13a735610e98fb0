//! Loads rows by COPY, and finds the refused ones cheaply where they are many.
//!
//! A COPY stops at its first bad row and keeps nothing, so each refusal costs a second COPY, for the rows
//! before it, and two waits for the server. But a row that breaks a type or a CHECK is refused whatever came
//! before it. Such rows can be found by trials: COPYs that skip every good row, several under way at once.
//! The rest then go in by one COPY, which still refuses whatever the trials have missed.

use std::collections::VecDeque;
use std::ops::Range;

use dtspump_core::database::sql::quoted;
use dtspump_core::database::{SqlError, SqlRefusal, SqlResult};
use dtspump_core::error::Error;
use dtspump_core::rows::Encoded;
use dtspump_database::dialect::postgres::catalog::TableBehavior;
use dtspump_database::{Load, RefusedRows};

use super::client::{Client, rows_in};
use super::server_error::ServerError;

const BINARY_HEADER: &[u8] = b"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0";
const BINARY_TRAILER: &[u8] = b"\xFF\xFF";

/// The trials under way at once, each in a stretch of its own, so that the server never waits for the next.
const STRETCHES: usize = 4;

/// The length of a trial, in mean distances between refusals. The rows past its first refusal go again.
const TRIAL_DISTANCES: usize = 4;

/// Trials pay only if they are likely to find this many rows.
const FEWEST_REFUSALS: usize = 4 * STRETCHES;

#[derive(Default)]
pub struct Copier {
    sql: String,
    is_binary: bool,
    /// The table's name in the server's messages.
    bare_name: String,
    /// The COPY of a trial. `None` if the table's refusals cannot be found by trials.
    trial_sql: Option<String>,
    /// Since the last call to [`Self::remove_refused`], the rows that went in, and those that a trial finds or
    /// would have.
    taken: usize,
    refused: usize,
}

impl Copier {
    pub fn new(load: &Load, is_binary: bool) -> Self {
        let names: Vec<_> = load.written_names().map(quoted).collect();
        let format = if is_binary { "binary" } else { "text" };
        let sql = format!("COPY {} ({}) FROM STDIN (FORMAT {format})", load.table, names.join(","));
        Self { sql, is_binary, ..Self::default() }
    }

    /// Takes in what the catalog says of the table, once that exists.
    pub fn learn(&mut self, behavior: &TableBehavior) {
        self.bare_name.clone_from(&behavior.bare_name);
        let trial = |test| format!("ROLLBACK TO dtspump_trial; {} WHERE {test}", self.sql);
        self.trial_sql = behavior.breaks_check.as_ref().map(trial);
    }

    fn send(&self, client: &mut Client, sql: &str, data: &[u8]) -> Result<(), Error> {
        let pieces: &[&[u8]] = if self.is_binary { &[BINARY_HEADER, data, BINARY_TRAILER] } else { &[data] };
        client.send(sql, pieces)
    }

    /// What an error from a COPY of `rows` means.
    fn failure(&self, client: &Client, error: &ServerError, rows: &Range<usize>) -> SqlError {
        let place = error.place_in_copy(&self.bare_name).filter(|(line, _)| (1..=rows.len()).contains(line));
        let (row, column) = place.map(|(line, column)| (rows.start + line - 1, column)).unzip();
        client.row_failure(error, row, column.flatten())
    }

    /// Copies rows, and gives the number that the table took.
    pub fn insert(&mut self, client: &mut Client, encoded: &Encoded, rows: Range<usize>) -> SqlResult<u64> {
        self.send(client, &self.sql, encoded.bytes_of(rows.clone()))?;
        let mut taken = 0;
        let answer = client.receive(|kind, tag| {
            if kind == b'C' {
                taken = rows_in(tag);
            }
            Ok(())
        })?;
        if let Some(error) = answer {
            self.refused += usize::from(error.is_about_own_values());
            return Err(self.failure(client, &error, &rows));
        }
        self.taken += rows.len();
        Ok(taken)
    }

    /// Takes the rows that trials refuse out of the first `count`, if refusals have been frequent enough.
    pub fn remove_refused(
        &mut self,
        client: &mut Client,
        encoded: &mut Encoded,
        count: usize,
    ) -> Result<RefusedRows, Error> {
        let (taken, refused) = (std::mem::take(&mut self.taken), std::mem::take(&mut self.refused));
        let (Some(sql), Some(distance)) = (&self.trial_sql, (taken + refused).checked_div(refused)) else {
            return Ok(Vec::new());
        };
        // Of the rows of one source row, an earlier one might be refused for another reason.
        if count / distance < FEWEST_REFUSALS || !encoded.sources.is_sorted_by(|a, b| a < b) {
            return Ok(Vec::new());
        }
        client.defer("SAVEPOINT dtspump_trial");
        let mut found = self.run_trials(client, sql, encoded, count, distance * TRIAL_DISTANCES)?;
        client.defer("ROLLBACK TO dtspump_trial; RELEASE dtspump_trial");

        self.refused = found.len();
        found.sort_unstable_by_key(|(row, _)| *row);
        let sources = Vec::from_iter(found.iter().map(|(row, _)| encoded.sources[*row]));
        take_out(encoded, &sources);
        Ok(sources.into_iter().zip(found.into_iter().map(|(_, refusal)| refusal.into())).collect())
    }

    /// Tries the first `count` rows, `length` at a time.
    fn run_trials(
        &self,
        client: &mut Client,
        sql: &str,
        encoded: &Encoded,
        count: usize,
        length: usize,
    ) -> Result<Vec<(usize, SqlRefusal)>, Error> {
        let mut waiting =
            Vec::from_iter((0..STRETCHES).map(|at| at * count / STRETCHES..(at + 1) * count / STRETCHES));
        let (mut under_way, mut found, mut fatal) = (VecDeque::new(), Vec::new(), None);
        loop {
            // After a fatal error, the answers that are due must still be read.
            for stretch in waiting.drain(..).filter(|stretch| !stretch.is_empty() && fatal.is_none()) {
                let rows = stretch.start..stretch.end.min(stretch.start + length);
                self.send(client, sql, encoded.bytes_of(rows.clone()))?;
                under_way.push_back((rows, stretch.end));
            }
            let Some((rows, end)) = under_way.pop_front() else { return fatal.map_or(Ok(found), Err) };
            let Some(error) = client.receive(|_, _| Ok(()))? else {
                waiting.push(rows.end..end);
                continue;
            };
            match self.failure(client, &error, &rows) {
                SqlError::Refused(it @ SqlRefusal { row: Some(row), .. }) if error.is_about_own_values() => {
                    found.push((row, it));
                    waiting.push(row + 1..end);
                }
                SqlError::Fatal(cause) if error.is_fatal() => fatal = fatal.or(Some(cause)),
                // The trial itself may be to blame, so the rest of its stretch stays as it is.
                _ => {}
            }
        }
    }
}

/// Removes the rows of these source rows, which are in order.
fn take_out(encoded: &mut Encoded, mut gone: &[u32]) {
    let (mut kept, mut start, mut kept_end) = (0, 0, 0);
    for row in 0..encoded.sources.len() {
        let (source, end) = (encoded.sources[row], encoded.ends[row]);
        if gone.first() == Some(&source) {
            gone = &gone[1..];
        } else {
            encoded.bytes.copy_within(start..end, kept_end);
            kept_end += end - start;
            (encoded.sources[kept], encoded.ends[kept]) = (source, kept_end);
            kept += 1;
        }
        start = end;
    }
    encoded.truncate(kept);
}

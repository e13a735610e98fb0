//! Settles rows in source order: writes them, isolates those that are refused, commits batches and counts.

mod checkpoints;

use std::collections::VecDeque;
use std::sync::Once;

use dtspump_core::caller::{Listener, LogLevel, LogLine};
use dtspump_core::connector::{Destination, Durability, WriteOutcome};
use dtspump_core::crash::CommitGuard;
use dtspump_core::error::{Error, RowError};
use dtspump_core::report::Counts;
use dtspump_core::rows::{Chunk, Encoded, Output, RowEvent, RowEventKind};
use dtspump_plugin_host::lookup::TaskConnections;
use dtspump_runtime::keys::KEEP_EMPTY_ROWS;
use dtspump_runtime::variables::Variables;

use super::rejects::Rejects;
use crate::checkpoint::Checkpointer;
use crate::work::Work;

#[derive(Clone, Copy)]
pub struct Limits {
    pub max_errors: u64,
    /// Destination rows per commit. `u64::MAX` makes the task one batch.
    pub batch_size: u64,
    /// Whether the destination keeps nothing, as in inference and previews, so that a crash reports no commit.
    pub is_dry_run: bool,
}

pub struct Ledger<'a> {
    pub destination: Box<dyn Destination>,
    pub rejects: Rejects<'a>,
    checkpointer: Option<Checkpointer<'a>>,
    /// Whether PreSourceData is running again, in a resumed task.
    is_repeating_header: bool,
    connections: &'a TaskConnections,
    variables: &'a Variables,
    listener: &'a dyn Listener,
    limits: Limits,
    pub counts: Counts,
    /// The destination rows that were taken so far, committed or not.
    pub rows_taken: u64,
    /// The number of destination rows that are in the open batch.
    batch_rows: u64,
    /// The destination rows of an unfinished source row, which the destination holds under a mark.
    part_rows: Option<u64>,
    /// How many rows to write at once. It halves on a refusal, until the bad row stands alone.
    run_length: usize,
    empty_rows_notice: Once,
    last_failure: Option<RowError>,
    /// Whether the last commit has succeeded.
    pub has_finished: bool,
}

/// What is left to account for in one output.
struct Unsettled<'a> {
    chunk: &'a Chunk,
    next_row: usize,
    skipped: &'a [u32],
    events: VecDeque<RowEvent>,
}

/// The number of encoded rows that come of the source rows before `source_row`.
fn rows_before(encoded: &Encoded, source_row: usize) -> usize {
    encoded.sources.partition_point(|&source| (source as usize) < source_row)
}

impl<'a> Ledger<'a> {
    pub fn new(
        destination: Box<dyn Destination>,
        rejects: Rejects<'a>,
        checkpointer: Option<Checkpointer<'a>>,
        connections: &'a TaskConnections,
        variables: &'a Variables,
        listener: &'a dyn Listener,
        limits: Limits,
    ) -> Self {
        Self {
            destination,
            rejects,
            checkpointer,
            is_repeating_header: false,
            connections,
            variables,
            listener,
            limits,
            counts: Counts::default(),
            rows_taken: 0,
            batch_rows: 0,
            part_rows: None,
            run_length: usize::MAX,
            empty_rows_notice: Once::new(),
            last_failure: None,
            has_finished: false,
        }
    }

    /// The destination rows that would fill the open batch.
    pub fn room(&self) -> u64 {
        // Header rows wait for a source row, since their commit alone could empty a table for nothing.
        let waits_for_a_row = self.counts.rows_written == 0 && self.keeps_checkpoints();
        self.limits.batch_size.saturating_sub(self.batch_rows).max(waits_for_a_row.into())
    }

    /// Writes and counts the source rows of `work.output`.
    ///
    /// Encoded rows of the source row after those are written as a part of it. If that part is refused, the
    /// reason is returned.
    pub fn settle(&mut self, work: &mut Work) -> Result<Option<RowError>, Error> {
        self.connections.check()?;
        let Work { chunk, output, encoded, .. } = work;
        self.fail_refused_rows(output, encoded)?;
        let events = std::mem::take(&mut output.events).into();
        let mut left = Unsettled { chunk, next_row: output.rows.start, skipped: &output.skipped, events };
        let next = self.write_whole_rows(encoded, &mut left, output.rows.end)?;
        self.account(&mut left, output.rows.end)?;
        self.commit_if_full()?;
        if let Some(error) = output.stop.take() {
            return Err(error);
        }

        let mut refusal = None;
        for event in left.events {
            match event.kind {
                RowEventKind::Log(line) => self.listener.log(&line),
                RowEventKind::Failed(error) => refusal = Some(error),
                RowEventKind::Recovered(_) | RowEventKind::Empty | RowEventKind::WrittenInParts => {
                    unreachable!("these end a row")
                }
            }
        }
        if refusal.is_some() || next == encoded.sources.len() {
            return Ok(refusal);
        }
        self.write_part(encoded, next)
    }

    /// Fails the rows that a database finds, ahead of writing, that it would refuse.
    fn fail_refused_rows(&self, output: &mut Output, encoded: &mut Encoded) -> Result<(), Error> {
        let count = rows_before(encoded, output.rows.end);
        let refusals = self.destination.remove_refused(encoded, count)?;
        if !refusals.is_empty() {
            refusals.into_iter().for_each(|(row, refusal)| output.note(row, RowEventKind::Failed(refusal)));
            output.events.sort_by_key(|event| event.row);
        }
        Ok(())
    }

    /// Writes the rows of the source rows before `sources_end`, and gives the index of the first that is left.
    fn write_whole_rows(
        &mut self,
        encoded: &Encoded,
        left: &mut Unsettled<'_>,
        sources_end: usize,
    ) -> Result<usize, Error> {
        let mut next = 0;
        // The first row of a source row that the destination has named. It fails once those before it are in.
        let mut culprit: Option<(usize, RowError)> = None;
        loop {
            // Nothing is written past a row that is known to stop the task.
            let end =
                rows_before(encoded, self.fatal_row(left).map_or(sources_end, |row| row.min(sources_end)));
            if next >= end {
                return Ok(next);
            }
            let wanted = culprit.as_ref().map_or(self.run_length, |(first, _)| (first - next).max(1));
            let length = (end - next).min(wanted).min(self.room().try_into().unwrap_or(usize::MAX));
            let mut last_source = encoded.sources[next + length - 1];
            let mut run = next..rows_before(encoded, last_source as usize + 1);
            let written = match culprit.take_if(|(first, _)| *first == next) {
                Some((_, error)) => WriteOutcome::Refused(error, None),
                None => self.destination.write(encoded, run.clone())?,
            };
            match written {
                WriteOutcome::All | WriteOutcome::Before(..) => {
                    if let WriteOutcome::Before(row, error) = written {
                        (run.end, last_source, culprit) = (row, encoded.sources[row - 1], Some((row, error)));
                    }
                    let sources = &encoded.sources[run.clone()];
                    let changes = sources.iter().zip(&sources[1..]).filter(|(first, second)| first != second);
                    self.counts.rows_written += 1 + changes.count() as u64;
                    self.take(run.len() as u64);
                    if culprit.is_none() {
                        self.run_length = self.run_length.saturating_mul(2);
                    }
                }
                WriteOutcome::Refused(error, _) if encoded.sources[next] == last_source => {
                    culprit = None;
                    let after = left.events.partition_point(|event| event.row <= last_source);
                    left.events
                        .insert(after, RowEvent { row: last_source, kind: RowEventKind::Failed(error) });
                }
                WriteOutcome::Refused(error, row) => {
                    culprit = row.map(|row| (rows_before(encoded, encoded.sources[row] as usize), error));
                    // Where rows are named, runs settle at about twice the distance between them.
                    self.run_length = length / 2 + row.map_or(0, |row| row - next);
                    continue;
                }
            }
            next = run.end;
            self.account(left, last_source as usize + 1)?;
            self.commit_if_full()?;
        }
    }

    /// Lets all that follows be undone if the unfinished source row fails, and gives the rows that it has so far.
    pub fn mark_parts(&mut self) -> Result<u64, Error> {
        if self.part_rows.is_none() {
            self.destination.mark()?;
        }
        Ok(*self.part_rows.get_or_insert(0))
    }

    fn write_part(&mut self, encoded: &Encoded, first: usize) -> Result<Option<RowError>, Error> {
        let before = self.mark_parts()?;
        let rows = first..encoded.sources.len();
        let WriteOutcome::Refused(error, _) = self.destination.write(encoded, rows.clone())? else {
            self.part_rows = Some(before + rows.len() as u64);
            return Ok(None);
        };
        // Now, so that what the failure phase writes through a lookup is kept.
        self.undo_parts()?;
        Ok(Some(error))
    }

    fn undo_parts(&mut self) -> Result<(), Error> {
        let Some(rows) = self.part_rows.take() else { return Ok(()) };
        if rows > 0 {
            self.connections.note_undone_row();
        }
        self.destination.release_mark(false)
    }

    /// Writes a header or footer row.
    pub fn write_extra(&mut self, encoded: &Encoded) -> Result<(), Error> {
        if self.is_repeating_header {
            return Ok(());
        }
        if let WriteOutcome::Refused(error, _) = self.destination.write(encoded, 0..1)? {
            return Err(Error::ExtraRow(error));
        }
        self.take(1);
        // A checkpoint cannot say how far such a phase has come.
        if self.keeps_checkpoints() { Ok(()) } else { self.commit_if_full() }
    }

    fn take(&mut self, rows: u64) {
        self.rows_taken += rows;
        self.batch_rows += rows;
        if self.destination.durability() == Durability::Write {
            self.counts.destination_rows = self.rows_taken;
        }
    }

    /// The row whose failure will go past `max_errors`, as far as is known before writing.
    fn fatal_row(&self, left: &Unsettled<'_>) -> Option<usize> {
        let allowed = usize::try_from(self.limits.max_errors.saturating_sub(self.counts.rows_failed)).ok();
        let mut failures = left.events.iter().filter(|event| matches!(event.kind, RowEventKind::Failed(_)));
        Some(failures.nth(allowed.filter(|&allowed| allowed < left.events.len())?)?.row as usize)
    }

    /// Counts the source rows before `end`, all of whose destination rows have been written or refused.
    fn account(&mut self, left: &mut Unsettled<'_>, end: usize) -> Result<(), Error> {
        while let Some(RowEvent { row, kind }) = left.events.pop_front_if(|event| (event.row as usize) < end)
        {
            match kind {
                RowEventKind::Log(line) => self.listener.log(&line),
                RowEventKind::Recovered(error) => {
                    let mut rest = left.events.iter().take_while(|event| event.row == row);
                    if !rest.any(|event| matches!(event.kind, RowEventKind::Failed(_))) {
                        self.recover(&error, left.chunk.first_row + u64::from(row));
                    }
                }
                RowEventKind::Empty => self.empty_rows_notice.call_once(|| {
                    let advice = format!("{} makes them rows of NULLs", KEEP_EMPTY_ROWS.set_to("true"));
                    self.listener.notice(&format!("rows of only delimiters are skipped; {advice}"));
                }),
                RowEventKind::WrittenInParts => {
                    self.destination.release_mark(true)?;
                    let rows = self.part_rows.take().unwrap_or(0);
                    self.take(rows);
                    self.counts.rows_written += 1;
                }
                RowEventKind::Failed(error) => {
                    self.pass(left, row as usize + 1);
                    self.fail(error, left.chunk, row as usize)?;
                }
            }
        }
        self.pass(left, end);
        Ok(())
    }

    fn pass(&mut self, left: &mut Unsettled<'_>, end: usize) {
        let skipped = left.skipped.partition_point(|&row| (row as usize) < end);
        self.counts.rows_skipped += skipped as u64;
        self.counts.rows_read += (end - left.next_row) as u64;
        self.note_done(left.chunk, left.next_row..end);
        (left.skipped, left.next_row) = (&left.skipped[skipped..], end);
    }

    fn recover(&mut self, error: &RowError, row: u64) {
        self.counts.rows_recovered += 1;
        let transform = error.transform.clone().unwrap_or_default();
        let text = format!("recovered from: {}", error.message);
        self.listener.log(&LogLine::new(LogLevel::Warning, transform, Some(row), text));
    }

    fn fail(&mut self, mut error: RowError, chunk: &Chunk, row: usize) -> Result<(), Error> {
        self.counts.rows_failed += 1;
        self.rejects.add(&mut error, chunk, row, &self.variables.secrets())?;
        self.undo_parts()?;
        error.stops_task = self.counts.rows_failed > self.limits.max_errors;
        self.listener.row_failed(&error);
        if error.stops_task {
            return Err(Error::TooManyErrors { limit: self.limits.max_errors, last: error });
        }
        self.last_failure = Some(error);
        Ok(())
    }

    fn commit_if_full(&mut self) -> Result<(), Error> {
        if self.room() > 0 {
            return Ok(());
        }
        self.listener.catch_up()?;
        let commit = CommitGuard::begin(self.limits.is_dry_run);
        if self.destination.durability() == Durability::Batch {
            self.commit_with_checkpoint()?;
            self.counts.destination_rows = self.rows_taken;
        }
        self.counts.batches += 1;
        commit.end(self.counts);
        self.batch_rows = 0;
        Ok(())
    }

    /// Fails a task in which rows have failed and none was written. Its commit could only empty the destination.
    pub fn require_a_row(&mut self) -> Result<(), Error> {
        // Skipped rows may have gone into a total that a footer row holds.
        let has_totals = self.counts.rows_skipped > 0 && self.rows_taken > 0;
        match self.counts {
            Counts { rows_written: 0, rows_failed: failed @ 1.., .. } if !has_totals => {
                Err(Error::NothingWritten { failed, last: self.last_failure.take() })
            }
            _ => Ok(()),
        }
    }

    /// Makes the last commit.
    pub fn finish(&mut self) -> Result<(), Error> {
        let Counts { rows_read: read, rows_written, rows_skipped, rows_failed, .. } = self.counts;
        let accounted = rows_written + rows_skipped + rows_failed;
        if read != accounted {
            return Err(Error::Miscounted { read, accounted });
        }
        self.rejects.flush()?;
        self.listener.catch_up()?;
        let commit = CommitGuard::begin(self.limits.is_dry_run);
        self.finish_destination()?;
        self.has_finished = true;
        self.destination.notices().iter().for_each(|notice| self.listener.notice(notice));
        self.counts.destination_rows = self.rows_taken;
        self.counts.batches += u64::from(self.batch_rows > 0);
        commit.end(self.counts);
        self.batch_rows = 0;
        Ok(())
    }

    /// Undoes the open batch, and says whether it had any rows.
    pub fn abandon(&mut self) -> bool {
        self.destination.abandon();
        self.connections.stop_pumping();
        if let Err(error) = self.rejects.flush() {
            self.listener.notice(&error.to_string());
        }
        self.rows_taken = self.counts.destination_rows;
        std::mem::take(&mut self.batch_rows) > 0
    }
}

//! Runs a task's transforms over source rows, and acts on what they answer.

use std::ops::Range;

use dtspump_core::error::Error;
use dtspump_core::report::RowError;
use dtspump_core::rows::{Chunk, EventKind, NO_SOURCE, Output};
use dtspump_plugin::sys::{DB_E_INTEGRITYVIOLATION, HRESULT, S_OK};
use dtspump_plugin::{Phases, Status};

use super::Work;
use super::pass::{Pass, Transforms, is_written};
use super::stages::Stages;
use crate::checkpoint::Carry;

/// With this many bytes of output in hand, a chain writes it before it goes on. That bounds the memory of
/// transforms that make many rows from one.
const OUTPUT_BYTES: usize = 4 << 20;

/// The most passes that a refused row still gets. A transform might be waiting for its rows to show in a lookup.
const MOST_UNWRITTEN_PASSES: usize = 100_000;

/// How closely transforming must keep in step with writing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    /// Rows are written when a thread is free.
    Free,
    /// Each batch is committed before the next row is transformed.
    Batch,
    /// Each row is written before its transforms are called again.
    Row,
}

#[derive(Clone, Copy)]
pub struct ChainRules {
    pub pace: Pace,
    pub max_errors: u64,
    /// With this many destination rows in hand, the chain writes them before it goes on.
    pub most_rows: usize,
    /// Whether any destination column is copied from the source.
    pub copies_columns: bool,
    /// Whether this chain sees only some of the rows.
    pub is_parallel: bool,
    pub keeps_checkpoints: bool,
    /// Whether any transform takes OnInsertSuccess or OnInsertFailure.
    pub has_insert_phase: bool,
}

/// One instance of each of a task's transforms, on the thread that made them.
pub struct Chain {
    pub transforms: Transforms,
    rules: ChainRules,
    /// The destination rows that will fill the open batch.
    room: u64,
    /// The batches that the transforms have heard of.
    batches: u64,
    /// Whether a transform has said NoMoreRows.
    pub wants_no_more: bool,
}

/// What became of a source row.
enum Fate {
    Written,
    Skipped,
    Failed(RowError),
}

/// The source row in hand.
struct Row {
    index: usize,
    /// Where its rows start in the output.
    first_out: usize,
    /// How many destination rows it has made.
    made: u64,
    /// Whether some of those have gone ahead to the destination.
    is_in_parts: bool,
    status: Status,
    insert: HRESULT,
}

impl Chain {
    pub fn new(transforms: Transforms, rules: ChainRules) -> Self {
        Self { transforms, rules, room: u64::MAX, batches: 0, wants_no_more: false }
    }

    /// Begins the destination, and runs PreSourceData. A resumed task then takes up its checkpoint's state.
    pub fn begin(&mut self, stages: &Stages<'_>) -> Result<(), Error> {
        stages.ledger().check_resume(self.transforms.instances())?;
        let begun = stages.ledger().begin();
        self.batches = stages.ledger().counts.batches;
        begun?;
        self.catch_up(stages, S_OK)?;
        self.extra_rows(stages, Phases::PRE_SOURCE_DATA)?;
        let resumed = stages.ledger().end_header(self.transforms.instances())?;
        if let Some((carry, last_row)) = resumed {
            self.transforms.restore_cells(&carry.cells);
            self.transforms.place.source_row = last_row;
            self.wants_no_more = carry.wants_no_more;
            // What OnBatchComplete did after the last commit is in no checkpoint, so it runs again.
            self.batches -= 1;
        }
        self.catch_up(stages, S_OK)
    }

    /// Gives the ledger what the transforms hold, if the `rows` that it is about to get may fill its batch.
    fn note_carry(&mut self, stages: &Stages<'_>, rows: usize) -> Result<(), Error> {
        if !self.rules.keeps_checkpoints || self.rules.is_parallel || !stages.ledger().is_checkpoint_due(rows)
        {
            return Ok(());
        }
        let carry =
            Carry { cells: self.transforms.kept_cells(), wants_no_more: self.wants_no_more, states: None };
        stages.ledger().carry(carry, self.transforms.instances())
    }

    /// Fills the output for chunk `index`.
    pub fn transform(&mut self, stages: &Stages<'_>, index: u64, work: &mut Work) {
        let wanted = work.chunk.wanted.clone();
        if !self.rules.is_parallel {
            work.output.reclaim();
        }
        work.output.restart(wanted.start, self.transforms.width());
        let mut faults = std::mem::take(&mut work.chunk.faults);
        faults.retain(|(row, _)| wanted.contains(row));

        let mut next = wanted.start;
        let mut ended = Ok(false);
        for (row, fault) in
            faults.into_iter().map(|(row, error)| (row, Some(error))).chain([(wanted.end, None)])
        {
            ended = self.run_rows(stages, index, work, next..row);
            if let (Ok(false), Some(error)) = (&ended, fault) {
                ended = self.fail_unread(stages, index, work, row, error);
            }
            if !matches!(ended, Ok(false)) {
                break;
            }
            next = row + 1;
        }

        if self.rules.pace != Pace::Free {
            ended = ended.and_then(|ended| self.flush(stages, index, work).map(|_| ended));
        }
        work.ends_task |= !matches!(ended, Ok(false));
        work.output.stop = match ended {
            Ok(false) => work.read_error.take(),
            Ok(true) => None,
            Err(error) => Some(error),
        };
    }

    /// Says whether the task ends here.
    fn run_rows(
        &mut self,
        stages: &Stages<'_>,
        index: u64,
        work: &mut Work,
        rows: Range<usize>,
    ) -> Result<bool, Error> {
        let fits = work.output.sources.len() + rows.len() < self.rules.most_rows;
        if self.transforms.is_empty() && self.rules.pace == Pace::Free && fits {
            work.output.sources.extend(rows.start as u32..rows.end as u32);
            work.output.rows.end = rows.end;
            return Ok(false);
        }
        for row in rows {
            if stages.is_cancelled() {
                return Err(Error::Cancelled);
            }
            self.run_row(stages, index, work, row)?;
            if self.has_ended() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A serial chain stops by its own count, so that how far it gets never depends on other threads.
    #[inline(always)]
    fn has_ended(&self) -> bool {
        self.wants_no_more || self.transforms.place.error_rows > self.rules.max_errors
    }

    fn fail_unread(
        &mut self,
        stages: &Stages<'_>,
        index: u64,
        work: &mut Work,
        row: usize,
        error: RowError,
    ) -> Result<bool, Error> {
        work.output.rows.end = row + 1;
        if error.is_empty_row {
            work.output.skipped.push(row as u32);
            work.output.note(row as u32, EventKind::Empty);
            return Ok(false);
        }
        work.output.note(row as u32, EventKind::Failed(error));
        self.transforms.place.source_row = work.chunk.first_row + row as u64;
        self.count(0, 1);
        if self.rules.pace == Pace::Row {
            self.flush(stages, index, work)?;
        }
        Ok(self.has_ended())
    }

    #[inline(always)]
    fn count(&mut self, destination_rows: u64, error_rows: u64) {
        // Counts of some of the rows would differ from run to run.
        if !self.rules.is_parallel {
            self.transforms.place.destination_rows += destination_rows;
            self.transforms.place.error_rows += error_rows;
        }
    }

    #[inline(always)]
    fn run_row(&mut self, stages: &Stages<'_>, index: u64, work: &mut Work, row: usize) -> Result<(), Error> {
        self.transforms.place.source_row = work.chunk.first_row + row as u64;
        let first_out = work.output.sources.len();
        let mut row =
            Row { index: row, first_out, made: 0, is_in_parts: false, status: Status::OK, insert: S_OK };
        let fate = self.run_passes(stages, index, work, &mut row).unwrap_or_else(|error| {
            self.transforms.pending_error = Some(error);
            Fate::Skipped
        });
        let output = &mut work.output;
        self.transforms.complete_row(row.status, row.insert, row.index, output);
        output.rows.end = row.index + 1;

        if !matches!(fate, Fate::Written) || self.transforms.pending_error.is_some() {
            self.end_unwritten(output, &row, fate)?;
        } else {
            if let Some(error) = self.transforms.recovered_from.take() {
                output.note(row.index as u32, EventKind::Recovered(error));
            }
            if row.is_in_parts {
                output.note(row.index as u32, EventKind::WrittenInParts);
            }
        }
        let is_due = match self.rules.pace {
            // A script has opened the destination's own database.
            Pace::Free | Pace::Batch if !self.rules.is_parallel && stages.links.shares_destination() => {
                self.rules.pace = Pace::Row;
                true
            }
            Pace::Free => false,
            Pace::Batch => work.output.sources.len() as u64 >= self.room,
            Pace::Row => true,
        };
        let is_full =
            work.output.cells.size() > OUTPUT_BYTES || work.output.sources.len() >= self.rules.most_rows;
        if is_due || row.is_in_parts || is_full {
            self.flush(stages, index, work)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn end_unwritten(&mut self, output: &mut Output, row: &Row, fate: Fate) -> Result<(), Error> {
        self.transforms.recovered_from = None;
        if !self.rules.is_parallel {
            self.transforms.place.destination_rows -= row.made;
        }
        output.truncate(row.first_out);
        if let Fate::Failed(error) = fate {
            output.note(row.index as u32, EventKind::Failed(error));
            self.count(0, 1);
        } else {
            output.skipped.push(row.index as u32);
        }
        self.transforms.pending_error.take().map_or(Ok(()), Err)
    }

    /// Transforms one source row, again and again while SkipFetch says so.
    #[inline(always)]
    fn run_passes(
        &mut self,
        stages: &Stages<'_>,
        index: u64,
        work: &mut Work,
        row: &mut Row,
    ) -> Result<Fate, Error> {
        loop {
            let Work { chunk, output, .. } = work;
            let pass = self.transforms.transform(chunk, row.index, output, &mut row.status)?;
            self.wants_no_more |= row.status.contains(Status::NO_MORE_ROWS);
            let is_set = match pass {
                Pass::Failed(error) => return Ok(Fate::Failed(error)),
                Pass::Done { is_set } => is_set || self.rules.copies_columns,
            };
            let writes = is_set && is_written(row.status);
            if writes {
                if let Err(error) = self.transforms.harvest(row.status, &mut output.cells)? {
                    row.status = Status::EXCEPTION_ROW;
                    return Ok(Fate::Failed(error));
                }
                output.sources.push(row.index as u32);
                row.made += 1;
                self.count(1, 0);
            }

            let again = row.status.contains(Status::SKIP_FETCH) && !self.wants_no_more;
            let goes_ahead = self.rules.pace == Pace::Row
                || row.is_in_parts && !again
                || again && output.cells.size() > OUTPUT_BYTES;
            if goes_ahead
                && output.sources.len() > row.first_out
                && let Some(error) = self.write_part(stages, index, work, row)?
            {
                let goes_on = again && !self.rules.has_insert_phase;
                let later = if goes_on { self.finish_unwritten(stages, work, row)? } else { None };
                return Ok(Fate::Failed(later.unwrap_or(error)));
            }
            if !again || self.wants_no_more {
                return Ok(if row.made > 0 { Fate::Written } else { Fate::Skipped });
            } else if stages.is_cancelled() {
                return Err(Error::Cancelled);
            }
        }
    }

    /// Makes the remaining passes of a refused row, as in bulk, and gives the failure of any. The transforms have not
    /// heard of the refusal, so one that counts its passes would otherwise start the next row in the middle.
    #[inline(never)]
    fn finish_unwritten(
        &mut self,
        stages: &Stages<'_>,
        work: &mut Work,
        row: &mut Row,
    ) -> Result<Option<RowError>, Error> {
        // What lookups now write in the destination's session is undone with the row.
        stages.ledger().mark_parts()?;
        let mut failure = None;
        for _ in 0..MOST_UNWRITTEN_PASSES {
            if stages.is_cancelled() {
                return Err(Error::Cancelled);
            }
            let pass =
                self.transforms.transform(&work.chunk, row.index, &mut work.output, &mut row.status)?;
            self.wants_no_more |= row.status.contains(Status::NO_MORE_ROWS);
            if let Pass::Failed(error) = pass {
                failure = Some(error);
            }
            if failure.is_some() || self.wants_no_more || !row.status.contains(Status::SKIP_FETCH) {
                break;
            }
        }
        stages.links.note_undone_row();
        Ok(failure)
    }

    /// Writes what the row in hand has made so far, and runs the insert phases.
    #[inline(never)]
    fn write_part(
        &mut self,
        stages: &Stages<'_>,
        index: u64,
        work: &mut Work,
        row: &mut Row,
    ) -> Result<Option<RowError>, Error> {
        (row.is_in_parts, row.first_out) = (true, 0);
        let flushed = stages.flush(index, work);
        work.output.restart(row.index, self.transforms.width());
        let refusal = flushed?;
        let Work { chunk, output, .. } = work;
        let phase = if refusal.is_some() { Phases::ON_INSERT_FAILURE } else { Phases::ON_INSERT_SUCCESS };
        row.insert = if refusal.is_some() { DB_E_INTEGRITYVIOLATION } else { S_OK };
        let answered = self.insert_phase(phase, chunk, row, output);
        match (refusal, answered) {
            // A refused row stays failed, whatever else ends the task with it.
            (Some(refusal), Err(error)) => {
                self.transforms.pending_error = Some(error);
                Ok(Some(refusal))
            }
            (refusal, answered) => answered.map(|()| refusal),
        }
    }

    fn insert_phase(
        &mut self,
        phase: Phases,
        chunk: &Chunk,
        row: &Row,
        output: &mut Output,
    ) -> Result<(), Error> {
        let answer = self.transforms.after_insert(phase, row.status, row.insert, chunk, row.index, output)?;
        self.wants_no_more |= answer.contains(Status::NO_MORE_ROWS);
        Ok(())
    }

    /// Settles the finished rows in the output.
    #[inline(never)]
    fn flush(&mut self, stages: &Stages<'_>, index: u64, work: &mut Work) -> Result<(), Error> {
        // Rows that were settled after a failure here would be committed with the state of an earlier batch.
        self.note_carry(stages, work.output.sources.len())
            .inspect_err(|_| work.output.restart(work.output.rows.start, self.transforms.width()))?;
        let flushed = stages.flush(index, work);
        work.output.restart(work.output.rows.end, self.transforms.width());
        flushed?;
        if self.rules.pace == Pace::Free { Ok(()) } else { self.catch_up(stages, S_OK) }
    }

    /// Takes the counts from the ledger, and runs OnBatchComplete if a batch has been completed.
    pub fn catch_up(&mut self, stages: &Stages<'_>, result: HRESULT) -> Result<(), Error> {
        let ledger = stages.ledger();
        let batches = ledger.counts.batches;
        self.room = ledger.room();
        self.transforms.place.destination_rows = ledger.rows_taken;
        self.transforms.place.error_rows = ledger.counts.rows_failed;
        drop(ledger);
        if std::mem::replace(&mut self.batches, batches) < batches || result != S_OK {
            let answer = self.transforms.after_batch(result, stages.listener)?;
            self.wants_no_more |= answer.contains(Status::NO_MORE_ROWS);
        }
        Ok(())
    }

    /// Runs PreSourceData or PostSourceData, and writes the header or footer rows that come of it.
    pub fn extra_rows(&mut self, stages: &Stages<'_>, phase: Phases) -> Result<(), Error> {
        let mut work = Work::default();
        loop {
            let (status, writes) = self.transforms.outside_rows(phase, stages.listener)?;
            self.wants_no_more |= status.contains(Status::NO_MORE_ROWS);
            if writes {
                work.output.restart(0, self.transforms.width());
                self.transforms.harvest(status, &mut work.output.cells)?.map_err(Error::ExtraRow)?;
                work.output.sources.push(NO_SOURCE);
                stages.write_extra(&mut work)?;
                self.catch_up(stages, S_OK)?;
            }
            if !status.contains(Status::SKIP_FETCH) || status.contains(Status::NO_MORE_ROWS) {
                self.transforms.start_row_after(status);
                return Ok(());
            } else if stages.is_cancelled() {
                return Err(Error::Cancelled);
            }
        }
    }
}

//! The pump's side of the phase protocol: where the transforms' rows come from, and where they go.

use dtspump_core::caller::LogLine;
use dtspump_core::error::{Error, RowError};
use dtspump_core::protocol::ChunkSource;
use dtspump_core::rows::{ColumnSchema, NO_SOURCE, RowEventKind, Slot};
use dtspump_plugin::Status;
use dtspump_runtime::binding::{SourceRows, ValueSink};
use dtspump_runtime::protocol::{ChainOptions, Engine, Insertion, RowFate, Totals, query_index};

use crate::stages::Stages;
use crate::work::Work;

/// With this many bytes of output in hand, a chain writes it before it goes on. That bounds the memory of
/// transforms that make many rows from one.
pub const OUTPUT_BYTES: usize = 4 << 20;

/// How closely transforming must keep in step with writing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lockstep {
    /// Rows are written when a thread is free.
    None,
    /// Each batch is committed before the next row is transformed.
    Batch,
    /// Each row is written before its transforms are called again.
    Row,
}

/// How the pump runs one thread's transforms.
#[derive(Clone, Copy)]
pub struct ChainRules {
    pub lockstep: Lockstep,
    pub max_errors: u64,
    /// With this many destination rows in hand, the chain writes them before it goes on.
    pub most_rows: usize,
    /// The destination rows that would fill the open batch, when the ledger was last asked.
    pub batch_room: u64,
    /// The cells of an output row: one for each column that the transforms write and, in a data driven task, one
    /// for the query that its status picks.
    pub output_width: usize,
    pub options: ChainOptions,
    pub keeps_checkpoints: bool,
}

/// Gives the transforms the rows of one chunk, and fills its output.
pub struct PumpEngine<'a, 's> {
    pub stages: &'a Stages<'s>,
    pub rules: &'a mut ChainRules,
    pub work: &'a mut Work,
    columns: &'a [(ColumnSchema, Slot)],
    /// The chunk's place in the source, from 0.
    chunk_index: u64,
    /// The source row in hand, as an index in the chunk.
    row: usize,
    /// Where the destination rows of the row in hand start in the output.
    first_output: usize,
    /// Whether some destination rows of the row in hand have gone ahead to the destination.
    pub is_in_parts: bool,
    /// Why the destination refused the row in hand.
    refusal: Option<RowError>,
    /// Whether the row has had further passes since it was refused.
    has_unwritten_passes: bool,
}

impl<'a, 's> PumpEngine<'a, 's> {
    /// An engine whose output is empty, and starts at the chunk's first wanted row.
    pub fn new(
        stages: &'a Stages<'s>,
        rules: &'a mut ChainRules,
        chunk_index: u64,
        work: &'a mut Work,
    ) -> Self {
        let mut engine = Self {
            stages,
            rules,
            columns: &stages.source.columns,
            chunk_index,
            row: work.chunk.wanted.start,
            work,
            first_output: 0,
            is_in_parts: false,
            refusal: None,
            has_unwritten_passes: false,
        };
        engine.restart_output(engine.row);
        engine
    }

    /// Takes up a row of the chunk, and gives its number in the source.
    #[inline(always)]
    pub fn start_row(&mut self, row: usize) -> u64 {
        (self.row, self.first_output, self.is_in_parts) = (row, self.work.output.sources.len(), false);
        self.work.chunk.first_row + row as u64
    }

    /// Empties the output, to go on with source row `row`.
    pub fn restart_output(&mut self, row: usize) {
        self.work.output.restart(row, self.rules.output_width);
    }

    /// Writes and empties the output. Gives the reason if what the unfinished source row has made was refused.
    #[inline(never)]
    pub fn write_output(&mut self) -> Result<Option<RowError>, Error> {
        let flushed = self.stages.flush(self.chunk_index, self.work);
        self.restart_output(self.work.output.rows.end);
        flushed
    }

    #[inline(always)]
    fn add_row_of(&mut self, source: u32, status: Status) {
        if self.rules.options.has_queries {
            self.work.output.cells.push(query_index(status).into());
        }
        self.work.output.sources.push(source);
    }

    /// Ends a row of which the ledger has more to hear than that it was written.
    #[inline(never)]
    fn end_unusual_row(&mut self, fate: RowFate) {
        let (output, row, refusal) = (&mut self.work.output, self.row as u32, self.refusal.take());
        let error = match fate {
            RowFate::Written { recovered_from } => {
                let recovery = recovered_from.map(RowEventKind::Recovered);
                let parts = self.is_in_parts.then_some(RowEventKind::WrittenInParts);
                return recovery.into_iter().chain(parts).for_each(|event| output.note(row, event));
            }
            RowFate::Skipped => None,
            RowFate::Failed(failure) => Some(failure),
            RowFate::Refused => refusal,
        };
        output.truncate(self.first_output);
        match error {
            Some(error) => output.note(row, RowEventKind::Failed(error)),
            None => output.skipped.push(row),
        }
        if std::mem::take(&mut self.has_unwritten_passes) {
            self.stages.connections.note_undone_row();
        }
    }
}

impl Engine for PumpEngine<'_, '_> {
    type Error = Error;

    #[inline(always)]
    fn source(&self) -> impl SourceRows {
        ChunkSource { chunk: &self.work.chunk, columns: self.columns }
    }

    #[inline(always)]
    fn values(&mut self) -> &mut impl ValueSink {
        &mut self.work.output.cells
    }

    /// Logs a line. Those about a row travel with it, so that they come out in source order.
    fn log(&mut self, line: LogLine) {
        match line.row {
            Some(_) => self.work.output.note(self.row as u32, RowEventKind::Log(line)),
            None => self.stages.listener.log(&line),
        }
    }

    fn totals(&mut self) -> Totals {
        let ledger = self.stages.ledger();
        self.rules.batch_room = ledger.room();
        Totals {
            destination_rows: ledger.rows_taken,
            error_rows: ledger.counts.rows_failed,
            batches: ledger.counts.batches,
        }
    }

    #[inline(always)]
    fn add_row(&mut self, status: Status) {
        self.add_row_of(self.row as u32, status);
    }

    #[inline(always)]
    fn insert(&mut self, repeats: bool) -> Result<Insertion, Error> {
        let output = &self.work.output;
        let goes_ahead = self.rules.lockstep == Lockstep::Row
            || self.is_in_parts && !repeats
            || repeats && output.cells.size() > OUTPUT_BYTES;
        if !goes_ahead || output.sources.len() <= self.first_output {
            return Ok(Insertion::Deferred);
        }
        (self.is_in_parts, self.first_output) = (true, 0);
        self.refusal = self.write_output()?;
        Ok(if self.refusal.is_some() { Insertion::Refused } else { Insertion::Accepted })
    }

    #[inline(always)]
    fn end_row(&mut self, fate: RowFate) {
        self.work.output.rows.end = self.row + 1;
        match fate {
            RowFate::Written { recovered_from: None } if !self.is_in_parts => {}
            fate => self.end_unusual_row(fate),
        }
    }

    fn write_extra_row(&mut self, row: Result<Status, RowError>) -> Result<(), Error> {
        self.add_row_of(NO_SOURCE, row.map_err(Error::ExtraRow)?);
        self.stages.write_extra(self.work).map(|()| self.restart_output(0))
    }

    #[inline(always)]
    fn before_repeat(&mut self, _passes: usize) -> Result<(), Error> {
        if self.stages.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Marks the destination, so that what lookups now write in its session is undone with the row.
    fn before_unwritten_passes(&mut self) -> Result<(), Error> {
        self.has_unwritten_passes = true;
        self.stages.ledger().mark_parts().map(drop)
    }
}

//! What each stage does to a chunk.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};

use dtspump_core::caller::{Listener, LogLine, Progress};
use dtspump_core::connector::{Decoder, Encoder, Reader};
use dtspump_core::error::{Error, RowError};
use dtspump_core::mutex::lock;
use dtspump_core::rows::{Chunk, OutputRows, RowEventKind};
use dtspump_plugin_host::lookup::TaskConnections;

use super::ledger::Ledger;
use super::schedule::{Role, Schedule, Stage, StageJob};
use super::sequence::Sequencer;
use crate::checkpoint::hash_rows;
use crate::plan::SourcePlan;
use crate::work::Work;

/// All that a task's threads share. The schedule gives each locked part to one thread at a time.
pub struct Stages<'a> {
    pub schedule: Schedule,
    pub reader: Mutex<Box<dyn Reader>>,
    pub decoder: Option<Box<dyn Decoder>>,
    pub source: &'a SourcePlan,
    pub sequencer: Mutex<Sequencer>,
    /// Whether the task keeps checkpoints, which need a hash of each row.
    pub hashes_rows: bool,
    pub encoder: Box<dyn Encoder>,
    pub ledger: Mutex<Ledger<'a>>,
    /// What the helper threads' instances logged as they closed.
    pub helper_lines: Mutex<Vec<LogLine>>,
    pub connections: &'a TaskConnections,
    pub listener: &'a dyn Listener,
    pub cancel: &'a AtomicBool,
    pub bytes_total: Option<u64>,
}

impl<'a> Stages<'a> {
    pub fn ledger(&self) -> MutexGuard<'_, Ledger<'a>> {
        lock(&self.ledger)
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }

    /// Hands in `done`, and does jobs until the schedule has no more for `role`.
    pub fn serve(&self, role: Role, mut done: Option<StageJob>, mut transform: impl FnMut(u64, &mut Work)) {
        let _guard = HaltOnPanic(&self.schedule);
        while let Some(mut job) = self.schedule.next(done.take(), role) {
            if self.is_cancelled() {
                return self.schedule.halt(Error::Cancelled);
            }
            let work = &mut *job.work;
            match job.stage {
                Stage::Read => self.read(work),
                Stage::Decode => {
                    if let Some(Err(error)) = work.chunk.pending.take().map(|rest| rest(&mut work.chunk)) {
                        (work.read_error, work.ends_task) = (Some(error), true);
                    }
                    self.decode(&mut work.chunk);
                }
                Stage::Sequence => lock(&self.sequencer).admit(work, |chunk| self.decode(chunk)),
                Stage::Transform => transform(job.index, work),
                Stage::Encode => self.encode(work),
                Stage::Settle => {
                    if let Err(error) = self.settle(work) {
                        return self.schedule.halt(error);
                    }
                }
            }
            done = Some(job);
        }
    }

    pub fn read(&self, work: &mut Work) {
        if !self.schedule.any_thread_transforms {
            work.chunk.records.reclaim();
        }
        work.chunk.undecode();
        work.read_error = lock(&self.reader).read(&mut work.chunk).err();
        if work.read_error.is_some() {
            work.chunk.raw.clear();
        }
        work.ends_task = work.chunk.ends_source() || work.read_error.is_some();
    }

    fn decode(&self, chunk: &mut Chunk) {
        if let Some(decoder) = &self.decoder {
            decoder.decode(chunk);
        }
        self.source.apply_types(chunk);
        if self.hashes_rows {
            hash_rows(chunk, self.source);
        }
    }

    /// Encodes the output's rows. A source row of which any cannot be encoded fails, and has none left.
    fn encode(&self, Work { chunk, output, encoded, .. }: &mut Work) {
        encoded.reset(self.encoder.cell_count());
        encoded.first_row = chunk.first_row;
        let (mut first, events_before) = (0, output.events.len());
        while let Err((row, error)) = self.encoder.encode(OutputRows { chunk, output }, first, encoded) {
            let source = output.sources[row];
            encoded.sources.extend_from_slice(&output.sources[first..row]);
            encoded.truncate(encoded.sources.partition_point(|&earlier| earlier < source));
            first = output.sources.partition_point(|&earlier| earlier <= source);
            output.note(source, RowEventKind::Failed(error));
        }
        encoded.sources.extend_from_slice(&output.sources[first..]);
        if output.events.len() > events_before {
            output.events.sort_by_key(|event| event.row);
        }
    }

    fn settle(&self, work: &mut Work) -> Result<(), Error> {
        let mut ledger = self.ledger();
        ledger.settle(work)?;
        let mut progress = Progress::default();
        progress.rows_read = ledger.counts.rows_read;
        progress.next_row = (!work.ends_task).then(|| work.chunk.first_row + work.chunk.len as u64);
        (progress.bytes_read, progress.bytes_total) = (work.chunk.bytes_read, self.bytes_total);
        self.listener.progress(progress);
        self.listener.catch_up()
    }

    /// Writes the output so far of chunk `index`, for a chain that cannot go on before that is done.
    ///
    /// Gives the reason if the rows of the source row in hand were refused.
    pub fn flush(&self, index: u64, work: &mut Work) -> Result<Option<RowError>, Error> {
        self.encode(work);
        self.serve(Role::Waiting(index), None, |_, _| unreachable!("a waiting thread transforms nothing"));
        if self.schedule.has_ended() {
            return Err(Error::Cancelled);
        }
        // The ledger must not be used again after it has stopped the task. The chain only has to unwind.
        let settled =
            self.ledger().settle(work).and_then(|refusal| self.listener.catch_up().map(|()| refusal));
        settled.map_err(|error| {
            self.schedule.halt(error);
            Error::Cancelled
        })
    }

    /// Writes the header or footer row that is all of the output.
    pub fn write_extra(&self, work: &mut Work) -> Result<(), Error> {
        self.encode(work);
        match work.output.events.pop().map(|event| event.kind) {
            Some(RowEventKind::Failed(error)) => Err(Error::ExtraRow(error)),
            _ => self.ledger().write_extra(&work.encoded),
        }
    }
}

/// Keeps the other threads from waiting for ever on one that has panicked.
struct HaltOnPanic<'a>(&'a Schedule);

impl Drop for HaltOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.halt(Error::Cancelled);
        }
    }
}

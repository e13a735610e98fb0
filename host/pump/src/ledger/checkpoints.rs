//! The ledger's part in checkpoints: what it notes for each commit, and how it takes up a stopped run.

use std::ops::Range;

use dtspump_core::connector::Destination;
use dtspump_core::error::Error;
use dtspump_core::rows::Chunk;
use dtspump_runtime::instance::Instance;

use super::Ledger;
use crate::checkpoint::{CarriedState, Checkpointer, SourceHash};

impl<'a> Ledger<'a> {
    /// The checkpointer, if the task writes checkpoints.
    fn wanted_checkpointer(&mut self) -> Option<&mut Checkpointer<'a>> {
        self.checkpointer.as_mut().filter(|checkpointer| checkpointer.is_wanted())
    }

    pub(super) fn keeps_checkpoints(&self) -> bool {
        self.checkpointer.as_ref().is_some_and(Checkpointer::is_wanted)
    }

    /// Begins the destination, after taking up the checkpoint of a resumed task.
    pub fn begin(&mut self) -> Result<(), Error> {
        let Some(checkpointer) = &mut self.checkpointer else { return self.destination.begin() };
        let is_resumed = checkpointer.is_resumed();
        if is_resumed {
            self.counts = checkpointer.checkpoint.counts;
            self.rows_taken = self.counts.destination_rows;
        }
        let goes_on = checkpointer.is_committed();
        let rejects = &mut checkpointer.checkpoint.rejects;
        self.rejects.settle_name(rejects);
        // Only once the checkpoint is this run's may the rejects be touched.
        let held = goes_on.then(|| self.rejects.reopen(rejects)).transpose()?;
        checkpointer.begin(&mut *self.destination)?;
        held.map(|held| self.rejects.go_on_with(held, &checkpointer.checkpoint.rejects)).transpose()?;
        self.is_repeating_header = is_resumed;
        if is_resumed { self.destination.mark() } else { Ok(()) }
    }

    /// Refuses a resume whose state is known to be lost.
    pub fn check_resume(&self, instances: &[Instance]) -> Result<(), Error> {
        self.checkpointer.as_ref().map_or(Ok(()), |checkpointer| checkpointer.check_resume(instances))
    }

    /// Ends PreSourceData. A resumed task restores its transforms and variables, undoes what was written again,
    /// and gives what its transforms carried.
    pub fn end_header(&mut self, instances: &mut [Instance]) -> Result<Option<(CarriedState, u64)>, Error> {
        self.wanted_checkpointer().into_iter().for_each(Checkpointer::note_end_of_header);
        let is_repeated = std::mem::take(&mut self.is_repeating_header);
        let Some(checkpointer) = self.checkpointer.as_ref().filter(|_| is_repeated) else { return Ok(None) };
        // A script's top-level code may run only now, and what its lookups write must be undone too.
        checkpointer.restore(instances, self.listener)?;
        self.destination.release_mark(false)?;
        self.connections.undo_writes();
        Ok(Some((checkpointer.checkpoint.carried.clone(), checkpointer.checkpoint.last_row)))
    }

    /// Whether a checkpoint is written if `rows` more destination rows are all taken.
    pub fn is_checkpoint_due(&self, rows: usize) -> bool {
        self.keeps_checkpoints() && rows as u64 + self.part_rows.unwrap_or(0) >= self.room()
    }

    /// Notes what the transforms carry past the rows that are about to be settled.
    pub fn note_carried_state(
        &mut self,
        carried: CarriedState,
        instances: &mut [Instance],
    ) -> Result<(), Error> {
        let listener = self.listener;
        self.wanted_checkpointer().map_or(Ok(()), |it| it.note_carried_state(carried, instances, listener))
    }

    pub(super) fn note_done(&mut self, chunk: &Chunk, rows: Range<usize>) {
        if let Some(Checkpointer { checkpoint, .. }) = self.wanted_checkpointer().filter(|_| !rows.is_empty())
        {
            let mut hash = SourceHash(checkpoint.source_hash);
            hash.add(&chunk.hashes[rows.clone()]);
            (checkpoint.source_hash, checkpoint.last_row) = (hash.0, chunk.first_row + rows.end as u64 - 1);
        }
    }

    /// Commits the open batch with its checkpoint. No commit may pass a failed row that is not yet safe.
    pub(super) fn commit_with_checkpoint(&mut self) -> Result<(), Error> {
        self.rejects.flush()?;
        if let Some(checkpointer) = self.checkpointer.as_mut().filter(|it| it.is_wanted()) {
            let counts = &mut checkpointer.checkpoint.counts;
            *counts = self.counts;
            (counts.destination_rows, counts.batches) = (self.rows_taken, counts.batches + 1);
            self.rejects.sync(&mut checkpointer.checkpoint.rejects)?;
            checkpointer.advance()?;
        }
        self.commit_after_lookups(|destination| destination.commit_batch())?;
        self.wanted_checkpointer().into_iter().for_each(Checkpointer::note_commit);
        Ok(())
    }

    fn commit_after_lookups(
        &mut self,
        commit: fn(&mut dyn Destination) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let lookups_have_written = self.connections.commit()?;
        commit(&mut *self.destination).inspect_err(|_| {
            if lookups_have_written {
                self.listener.notice("what lookups wrote on other connections was committed just before the failure, and stays");
            }
        })
    }

    /// Makes the last commit, with which the checkpoint goes.
    pub(super) fn finish_destination(&mut self) -> Result<(), Error> {
        if let Some(checkpointer) = &mut self.checkpointer {
            self.rejects.sync(&mut checkpointer.checkpoint.rejects)?;
            checkpointer.end()?;
        }
        self.connections.check()?;
        self.destination.write_out()?;
        self.rejects.set_stale_aside()?;
        self.commit_after_lookups(|destination| destination.finish())?;
        self.checkpointer = None;
        self.connections.stop_pumping();
        Ok(())
    }

    /// Whether `--resume` could go on from where the task has stopped.
    pub fn has_checkpoint(&self) -> bool {
        self.checkpointer.as_ref().is_some_and(Checkpointer::is_committed)
    }
}

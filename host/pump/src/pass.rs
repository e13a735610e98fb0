//! One pass over a task's transforms in one phase, and the status that their answers add up to.

use dtspump_core::caller::{Listener, LogLine};
use dtspump_core::error::Error;
use dtspump_core::report::{RowError, Side};
use dtspump_core::rows::{Cells, Chunk, EventKind, Output};
use dtspump_plugin::sys::{E_FAIL, HRESULT, S_OK};
use dtspump_plugin::{Phases, Status};
use dtspump_plugin_host::{Instance, Place, Reply};

use crate::checkpoint::Saved;

/// Once returned, these hold for the rest of the pass.
const STICKY: Status =
    Status::SKIP_FETCH.union(Status::SKIP_INSERT).union(Status::NO_MORE_ROWS).union(Status::INFO);

const QUERIES: Status =
    Status::INSERT_QUERY.union(Status::UPDATE_QUERY).union(Status::DELETE_QUERY).union(Status::USER_QUERY);

pub fn is_written(status: Status) -> bool {
    !status.intersects(Status::SKIP_ROW.union(Status::SKIP_INSERT))
}

/// The row's status once a transform has answered.
fn merge(so_far: Status, answer: Status) -> Status {
    let query = if answer.intersects(QUERIES) { Status::empty() } else { so_far & QUERIES };
    let merged = (answer - Status::DEST_DATA_NOT_SET) | (so_far & STICKY) | query;
    if merged.is_empty() { Status::OK } else { merged }
}

pub enum Pass {
    Done {
        /// Whether any transform did not say DestDataNotSet.
        is_set: bool,
    },
    Failed(RowError),
}

pub struct Transforms {
    instances: Vec<Instance>,
    width: usize,
    /// Whether the task is data driven. Each row then has one more cell: the query that its status picks.
    has_queries: bool,
    /// What the phase info tells transforms.
    pub place: Place,
    /// The error that a failure phase overturned for the row in hand.
    pub recovered_from: Option<RowError>,
    /// An error that ends the task once the row in hand has been completed.
    pub pending_error: Option<Error>,
}

impl Transforms {
    pub fn new(instances: Vec<Instance>, has_queries: bool) -> Self {
        let width = instances.iter().map(Instance::width).sum::<usize>() + usize::from(has_queries);
        Self {
            instances,
            width,
            has_queries,
            place: Place::default(),
            recovered_from: None,
            pending_error: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.instances.is_empty()
    }

    pub fn instances(&mut self) -> &mut [Instance] {
        &mut self.instances
    }

    /// The destination columns that they write.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The Transform phase, and the failure phase where it is due. `status` gets the row's status.
    #[inline(always)]
    pub fn transform(
        &mut self,
        chunk: &Chunk,
        row: usize,
        output: &mut Output,
        status: &mut Status,
    ) -> Result<Pass, Error> {
        *status = Status::OK;
        let mut is_set = false;
        for index in 0..self.instances.len() {
            let instance = &mut self.instances[index];
            if !instance.takes(Phases::TRANSFORM) {
                continue;
            }
            if let Err(error) = instance.load_row(chunk, row) {
                *status = Status::EXCEPTION_ROW;
                return Ok(Pass::Failed(error));
            }
            let reply = instance.transform(&self.place, *status);
            if reply.is_plain_ok() && *status == Status::OK && !instance.has_news() {
                is_set = true;
                continue;
            }
            match self.weigh(index, reply, chunk, row, output, status)? {
                Pass::Done { is_set: was_set } => is_set |= was_set,
                failed => return Ok(failed),
            }
            if status.contains(Status::SKIP_ROW) {
                break;
            }
        }
        Ok(Pass::Done { is_set })
    }

    /// Acts on any answer to the Transform phase but a plain OK.
    #[inline(never)]
    fn weigh(
        &mut self,
        index: usize,
        reply: Reply,
        chunk: &Chunk,
        row: usize,
        output: &mut Output,
        status: &mut Status,
    ) -> Result<Pass, Error> {
        let (before, source_row) = (*status, Some(self.place.source_row));
        // It stands if the call has failed or aborted.
        *status = Status::ABORT_PUMP;
        let instance = &mut self.instances[index];
        let answer =
            instance.answer(reply, Phases::TRANSFORM, before, source_row, &mut log_to(output, row))?;
        let Some(mut error) = answer.error else {
            *status = merge(before, answer.status);
            return Ok(Pass::Done { is_set: !answer.status.contains(Status::DEST_DATA_NOT_SET) });
        };

        // Its own failure phase knows best. Without one, those of the others are asked in turn.
        let has_own = instance.takes(Phases::ON_TRANSFORM_FAILURE);
        let handlers = if has_own { index..index + 1 } else { 0..self.instances.len() };
        let mut failed = merge(before, answer.status);
        let place = Place { error_rows: self.place.error_rows + 1, ..self.place };
        for handler in handlers {
            let handler = &mut self.instances[handler];
            if !handler.takes(Phases::ON_TRANSFORM_FAILURE) || handler.load_row(chunk, row).is_err() {
                continue;
            }
            let reply = handler.call(Phases::ON_TRANSFORM_FAILURE, &place, failed, E_FAIL);
            let answer = handler.answer(
                reply,
                Phases::ON_TRANSFORM_FAILURE,
                failed,
                source_row,
                &mut log_to(output, row),
            )?;
            if answer.error.is_none() {
                *status = merge(before, answer.status);
                self.instances[index].reset_failed_cells();
                self.recovered_from.get_or_insert(error);
                return Ok(Pass::Done { is_set: !answer.status.contains(Status::DEST_DATA_NOT_SET) });
            }
            if let Some(again) = answer.error.filter(|_| answer.has_reason) {
                error.message = format!("{}; then, in the failure phase: {}", error.message, again.message);
            }
            failed = merge(before, answer.status);
        }
        *status = failed - Status::SKIP_FETCH;
        if failed.contains(Status::ERROR_SKIP_ROW) && !failed.contains(Status::EXCEPTION_ROW) {
            (error.keeps_row, error.value) = (false, None);
        }
        Ok(Pass::Failed(error))
    }

    /// Copies the destination cells to `out`. The inner error fails only the row.
    #[inline(always)]
    pub fn harvest(&mut self, status: Status, out: &mut Cells) -> Result<Result<(), RowError>, Error> {
        if status.intersects(QUERIES.difference(Status::INSERT_QUERY)) && !self.has_queries {
            return Ok(Err(RowError::new(
                Side::Transform,
                "the status picks a query, and the task has no queries",
            )));
        }
        for instance in &mut self.instances {
            if let Err(bad) = instance.harvest(out) {
                return instance.blame(bad, self.place.source_row).map(Err);
            }
        }
        if self.has_queries {
            let bit = (status & QUERIES).bits() / Status::INSERT_QUERY.bits();
            out.push(bit.checked_ilog2().into());
        }
        Ok(Ok(()))
    }

    /// OnInsertSuccess or OnInsertFailure.
    pub fn after_insert(
        &mut self,
        phase: Phases,
        status: Status,
        result: HRESULT,
        chunk: &Chunk,
        row: usize,
        output: &mut Output,
    ) -> Result<Status, Error> {
        let refused = u64::from(result != S_OK);
        let Place { source_row, destination_rows, error_rows } = self.place;
        let place = Place {
            source_row,
            destination_rows: destination_rows.saturating_sub(refused),
            error_rows: error_rows + refused,
        };
        let mut answers = Status::empty();
        for instance in self.instances.iter_mut().filter(|instance| instance.takes(phase)) {
            if instance.load_row(chunk, row).is_ok() {
                let reply = instance.call(phase, &place, status, result);
                let answer =
                    instance.answer(reply, phase, status, Some(source_row), &mut log_to(output, row))?;
                // The row is already written or refused, so an error here can only be the task's.
                if let Some(error) = answer.error.filter(|_| refused == 0 || answer.has_reason) {
                    return Err(instance.failure_in(phase, Some(source_row), &error.message));
                }
                answers |= answer.status;
            }
        }
        Ok(answers)
    }

    /// OnRowComplete, and then the cells are made ready for the next row. An error is left pending.
    #[inline(always)]
    pub fn complete_row(&mut self, status: Status, insert: HRESULT, row: usize, output: &mut Output) {
        for instance in &mut self.instances {
            if let Some(result) = instance.complete_row(status, insert)
                && let Err(error) =
                    instance.after_row_complete(result, self.place.source_row, &mut log_to(output, row))
            {
                self.pending_error.get_or_insert(error);
            }
        }
    }

    /// One pass of PreSourceData or PostSourceData. Gives its status, and whether a row is to be written.
    pub fn outside_rows(&mut self, phase: Phases, listener: &dyn Listener) -> Result<(Status, bool), Error> {
        let (mut status, mut is_set) = (Status::OK, false);
        for instance in self.instances.iter_mut().filter(|instance| instance.takes(phase)) {
            let answer = rowless(instance, phase, &self.place, status, S_OK, listener)?;
            // SkipRow does not end this pass: a transform that wants no header or footer must not keep the
            // others from their set-up or their totals.
            is_set |= !answer.intersects(Status::DEST_DATA_NOT_SET | Status::SKIP_ROW);
            status = merge(status, answer - Status::SKIP_ROW);
        }
        // A query need not have parameters.
        let has_work = self.has_queries && status.intersects(QUERIES)
            || self.instances.iter().any(Instance::has_any_value);
        Ok((status, is_set && is_written(status) && has_work))
    }

    /// Makes the cells ready for a source row, after a phase that ended with `status`.
    pub fn start_row_after(&mut self, status: Status) {
        self.instances.iter_mut().for_each(|instance| instance.start_row_after(status));
    }

    /// The destination cells between two source rows, unless all are NULL.
    pub fn kept_cells(&mut self) -> Vec<Saved> {
        let mut cells = Cells::default();
        cells.reset(self.width);
        // A cell that cannot be taken would fail the next row that is written, unless that sets it anew.
        if !self.instances.iter().any(Instance::has_any_value)
            || self.instances.iter_mut().any(|instance| instance.harvest(&mut cells).is_err())
        {
            return Vec::new();
        }
        cells.row(0).map(|value| Saved::from(&value.into())).collect()
    }

    /// Puts back what [`Self::kept_cells`] gave.
    pub fn restore_cells(&mut self, cells: &[Saved]) {
        let mut values = cells.iter().map(|saved| saved.to_variable().unwrap_or_default());
        for instance in &mut self.instances {
            instance.restore_cells(&Vec::from_iter(values.by_ref().take(instance.width())));
        }
    }

    pub fn after_batch(&mut self, result: HRESULT, listener: &dyn Listener) -> Result<Status, Error> {
        let phase = Phases::ON_BATCH_COMPLETE;
        let mut takers = self.instances.iter_mut().filter(|instance| instance.takes(phase));
        takers.try_fold(Status::empty(), |all, it| {
            Ok(all | rowless(it, phase, &self.place, Status::OK, result, listener)?)
        })
    }

    /// Takes out the instances for which `is_done` holds, to be closed. No row may follow.
    pub fn take(&mut self, is_done: impl Fn(&Instance) -> bool) -> Vec<Instance> {
        self.instances.extract_if(.., |instance| is_done(instance)).collect()
    }
}

/// A call in a phase that has no source row, where an error fails the task.
fn rowless(
    instance: &mut Instance,
    phase: Phases,
    place: &Place,
    status: Status,
    result: HRESULT,
    listener: &dyn Listener,
) -> Result<Status, Error> {
    let reply = instance.call(phase, place, status, result);
    let answer = instance.answer(reply, phase, status, None, &mut |line| listener.log(&line))?;
    match answer.error {
        Some(error) => Err(instance.failure_in(phase, None, &error.message)),
        None => Ok(answer.status),
    }
}

/// Log lines travel with their rows, so that they come out in source order.
fn log_to(output: &mut Output, row: usize) -> impl FnMut(LogLine) {
    move |line| output.note(row as u32, EventKind::Log(line))
}

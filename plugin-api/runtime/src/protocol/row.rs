//! The calls for one source row, from its first pass to `OnRowComplete`.

use dtspump_plugin::sys::{DB_E_INTEGRITYVIOLATION, E_FAIL, HRESULT, S_OK};
use dtspump_plugin::{Phases, Status};

use super::{Engine, Insertion, RowFate, TransformChain, has_insert_phase};
use crate::instance::{CallResult, Instance, PhaseResponse, TaskPosition};
use crate::row_error::RowError;
use crate::status::{is_written, merge};

/// The most passes that a refused row still gets. A transform might be waiting for its rows to show in a lookup.
const MOST_UNWRITTEN_PASSES: usize = 100_000;

/// How far the source row in hand has come.
struct RowState<E: Engine> {
    /// The row's index in [`Engine::source`].
    index: usize,
    /// How many destination rows the row has made.
    made: u64,
    status: Status,
    /// The result of the row's last insert.
    inserted: HRESULT,
    recovered_from: Option<RowError>,
    /// An error that ends the task once the row has been completed.
    pending_error: Option<E::Error>,
}

/// How one pass over the transforms ended.
enum Pass {
    /// No transform failed the row. `is_set` says whether any did not return DestDataNotSet.
    Done { is_set: bool },
    /// The row failed, and no failure phase recovered it.
    Failed(RowError),
}

impl TransformChain {
    /// Makes every call for row `index` of the engine's source, and gives its last status. `number` is the
    /// row's place in the whole source, from 1. [`Engine::end_row`] is called even if the task then ends.
    #[inline(always)]
    pub fn run_row<E: Engine>(
        &mut self,
        engine: &mut E,
        index: usize,
        number: u64,
    ) -> Result<Status, E::Error> {
        self.position.source_row = number;
        let mut row = RowState {
            index,
            made: 0,
            status: Status::OK,
            inserted: S_OK,
            recovered_from: None,
            pending_error: None,
        };
        let fate = self.run_passes(engine, &mut row).unwrap_or_else(|error| {
            row.pending_error = Some(error);
            RowFate::Skipped
        });
        for instance in &mut self.instances {
            let completed = instance.complete_row(row.status, row.inserted, number, |line| engine.log(line));
            if let Err(error) = completed {
                row.pending_error.get_or_insert(error.into());
            }
        }
        if !matches!(fate, RowFate::Written { .. }) || row.pending_error.is_some() {
            return self.end_unwritten(engine, &mut row, fate);
        }
        engine.end_row(fate);
        Ok(row.status)
    }

    #[inline(never)]
    fn end_unwritten<E: Engine>(
        &mut self,
        engine: &mut E,
        row: &mut RowState<E>,
        fate: RowFate,
    ) -> Result<Status, E::Error> {
        let has_failed = matches!(fate, RowFate::Failed(_) | RowFate::Refused);
        if !self.options.is_parallel {
            self.position.destination_rows -= row.made;
            self.position.error_rows += u64::from(has_failed);
        }
        engine.end_row(if has_failed { fate } else { RowFate::Skipped });
        row.pending_error.take().map_or(Ok(row.status), Err)
    }

    /// Counts source row `number` as failed before any transform could see it.
    pub fn count_unread_row(&mut self, number: u64) {
        self.position.source_row = number;
        self.position.error_rows += u64::from(!self.options.is_parallel);
    }

    /// Transforms one source row, again and again while SkipFetch says so.
    #[inline(always)]
    fn run_passes<E: Engine>(&mut self, engine: &mut E, row: &mut RowState<E>) -> Result<RowFate, E::Error> {
        let mut passes = 0;
        loop {
            let is_set = match self.run_pass(engine, row)? {
                Pass::Failed(failure) => return Ok(RowFate::Failed(failure)),
                Pass::Done { is_set } => is_set || self.options.copies_columns,
            };
            if is_set && is_written(row.status) {
                if let Err(failure) = self.copy_row(engine, row.status)? {
                    row.status = Status::EXCEPTION_ROW;
                    return Ok(RowFate::Failed(failure));
                }
                engine.add_row(row.status);
                row.made += 1;
                self.position.destination_rows += u64::from(!self.options.is_parallel);
            }
            match engine.insert(self.repeats(row.status))? {
                Insertion::Deferred => {}
                Insertion::Accepted => self.run_insert_phase(engine, row, S_OK)?,
                Insertion::Refused => return self.end_refused(engine, row),
            }
            if !self.repeats(row.status) {
                let recovered_from = row.recovered_from.take();
                return Ok(if row.made > 0 { RowFate::Written { recovered_from } } else { RowFate::Skipped });
            }
            passes += 1;
            engine.before_repeat(passes)?;
        }
    }

    #[inline(always)]
    fn repeats(&self, status: Status) -> bool {
        status.contains(Status::SKIP_FETCH) && !self.wants_no_more
    }

    /// Runs the Transform phase of each transform, and the failure phase where it is due.
    #[inline(always)]
    fn run_pass<E: Engine>(&mut self, engine: &mut E, row: &mut RowState<E>) -> Result<Pass, E::Error> {
        row.status = Status::OK;
        let mut is_set = false;
        for transform in 0..self.instances.len() {
            let instance = &mut self.instances[transform];
            if !instance.takes(Phases::TRANSFORM) {
                continue;
            }
            if let Err(failure) = instance.load_row(&engine.source(), row.index) {
                row.status = Status::EXCEPTION_ROW;
                return Ok(Pass::Failed(failure));
            }
            engine.before_call(instance);
            let returned = instance.call(Phases::TRANSFORM, &self.position, row.status, S_OK);
            engine.after_call(instance)?;
            let is_plain_ok = returned.result >= 0 && returned.status == Status::OK;
            if is_plain_ok && row.status == Status::OK && !instance.objects.has_messages() {
                is_set = true;
                continue;
            }
            match self.apply_status(engine, row, transform, returned)? {
                Pass::Done { is_set: was_set } => is_set |= was_set,
                failed => {
                    self.wants_no_more |= row.status.contains(Status::NO_MORE_ROWS);
                    return Ok(failed);
                }
            }
            if row.status.contains(Status::SKIP_ROW) {
                break;
            }
        }
        self.wants_no_more |= row.status.contains(Status::NO_MORE_ROWS);
        Ok(Pass::Done { is_set })
    }

    /// Acts on whatever the Transform phase of instance `transform` returned, other than a plain OK.
    #[inline(never)]
    fn apply_status<E: Engine>(
        &mut self,
        engine: &mut E,
        row: &mut RowState<E>,
        transform: usize,
        returned: CallResult,
    ) -> Result<Pass, E::Error> {
        // AbortPump is what `OnRowComplete` is told if a call here fails or aborts.
        let given = std::mem::replace(&mut row.status, Status::ABORT_PUMP);
        let done = |status: Status| Pass::Done { is_set: !status.contains(Status::DEST_DATA_NOT_SET) };
        let (instance, log) = (&mut self.instances[transform], &mut |line| engine.log(line));
        let response = instance.respond(Phases::TRANSFORM, self.position.source_row, given, returned, log)?;
        let mut status = merge(given, response.status);
        let Some(mut failure) = response.failure else {
            row.status = status;
            return Ok(done(response.status));
        };

        // The transform's own failure phase knows best. Without one, those of the others are asked in turn.
        let phase = Phases::ON_TRANSFORM_FAILURE;
        let handlers = if instance.takes(phase) { transform..transform + 1 } else { 0..self.instances.len() };
        let position = TaskPosition { error_rows: self.position.error_rows + 1, ..self.position };
        for handler in handlers {
            let handler = &mut self.instances[handler];
            if !handler.takes(phase) || handler.load_row(&engine.source(), row.index).is_err() {
                continue;
            }
            let response = call_phase(handler, engine, phase, &position, status, E_FAIL)?;
            status = merge(given, response.status);
            let Some(again) = response.failure else {
                row.status = status;
                self.instances[transform].destination.reset_failed();
                row.recovered_from.get_or_insert(failure);
                return Ok(done(response.status));
            };
            if !again.lacks_reason {
                failure.message += &format!("; then, in the failure phase: {}", again.message);
            }
        }
        row.status = status - Status::SKIP_FETCH;
        if status.contains(Status::ERROR_SKIP_ROW) && !status.contains(Status::EXCEPTION_ROW) {
            (failure.keeps_row, failure.value) = (false, None);
        }
        Ok(Pass::Failed(failure))
    }

    /// Runs OnInsertSuccess or OnInsertFailure, according to the insert's `result`.
    #[inline(never)]
    fn run_insert_phase<E: Engine>(
        &mut self,
        engine: &mut E,
        row: &mut RowState<E>,
        result: HRESULT,
    ) -> Result<(), E::Error> {
        row.inserted = result;
        let is_refused = result != S_OK;
        let phase = if is_refused { Phases::ON_INSERT_FAILURE } else { Phases::ON_INSERT_SUCCESS };
        let mut position = self.position;
        position.destination_rows = position.destination_rows.saturating_sub(is_refused.into());
        position.error_rows += u64::from(is_refused);
        for instance in self.instances.iter_mut().filter(|instance| instance.takes(phase)) {
            if instance.load_row(&engine.source(), row.index).is_ok() {
                let response = call_phase(instance, engine, phase, &position, row.status, result)?;
                // The row is already written or refused, so an error here can only be the task's.
                if let Some(failure) = response.failure.filter(|it| !is_refused || !it.lacks_reason) {
                    return Err(instance.error_status(phase, Some(position.source_row), failure).into());
                }
                self.wants_no_more |= response.status.contains(Status::NO_MORE_ROWS);
            }
        }
        Ok(())
    }

    /// Makes the calls that follow the destination's refusal of a row.
    #[inline(never)]
    fn end_refused<E: Engine>(&mut self, engine: &mut E, row: &mut RowState<E>) -> Result<RowFate, E::Error> {
        // A refused row stays failed, whatever else ends the task with it.
        row.pending_error = self.run_insert_phase(engine, row, DB_E_INTEGRITYVIOLATION).err();
        if !self.repeats(row.status) || has_insert_phase(&self.instances) {
            return Ok(RowFate::Refused);
        }
        // The transforms have not heard of the refusal, so the passes go on as they do in bulk. One that counts
        // its passes would otherwise start the next row in the middle.
        engine.before_unwritten_passes()?;
        for passes in 1..=MOST_UNWRITTEN_PASSES {
            engine.before_repeat(passes)?;
            if let Pass::Failed(failure) = self.run_pass(engine, row)? {
                return Ok(RowFate::Failed(failure));
            } else if !self.repeats(row.status) {
                break;
            }
        }
        Ok(RowFate::Refused)
    }
}

/// Calls one phase of an instance that takes it, and checks what it returns. `status` is the row's so far, and
/// `previous` is the result of the step before.
pub fn call_phase<E: Engine>(
    instance: &mut Instance,
    engine: &mut E,
    phase: Phases,
    position: &TaskPosition,
    status: Status,
    previous: HRESULT,
) -> Result<PhaseResponse, E::Error> {
    engine.before_call(instance);
    let returned = instance.call(phase, position, status, previous);
    engine.after_call(instance)?;
    Ok(instance.respond(phase, position.source_row, status, returned, &mut |line| engine.log(line))?)
}

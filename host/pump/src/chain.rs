//! Runs a task's transforms over chunks, and keeps them in step with the ledger as far as they need that.

use std::ops::Range;

use dtspump_core::error::{Error, RowError};
use dtspump_core::rows::{Cells, RowEventKind};
use dtspump_runtime::instance::Instance;
use dtspump_runtime::protocol::TransformChain;

use crate::checkpoint::{CarriedState, SavedValue};
use crate::engine::{ChainRules, Lockstep, OUTPUT_BYTES, PumpEngine};
use crate::stages::Stages;
use crate::work::Work;

/// One thread's instances of a task's transforms, with the rules by which the pump runs them.
pub struct Chain {
    pub transforms: TransformChain,
    pub rules: ChainRules,
}

impl Chain {
    pub fn new(instances: Vec<Instance>, rules: ChainRules) -> Self {
        Self { transforms: TransformChain::new(instances, rules.options), rules }
    }

    /// Does `step`, which needs no source row.
    pub fn between_rows(
        &mut self,
        stages: &Stages<'_>,
        step: impl FnOnce(&mut TransformChain, &mut PumpEngine<'_, '_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        step(&mut self.transforms, &mut PumpEngine::new(stages, &mut self.rules, 0, &mut Work::default()))
    }

    /// Begins the destination, and runs PreSourceData. A resumed task then takes up its checkpoint's state.
    pub fn begin(&mut self, stages: &Stages<'_>) -> Result<(), Error> {
        self.between_rows(stages, |transforms, engine| {
            stages.ledger().check_resume(&transforms.instances)?;
            let begun = stages.ledger().begin();
            transforms.batches = stages.ledger().counts.batches;
            begun?;
            stages.connections.start_pumping();
            transforms.begin(engine)?;
            let resumed = stages.ledger().end_header(&mut transforms.instances)?;
            if let Some((carried, last_row)) = resumed {
                restore_cells(&mut transforms.instances, &carried.cells);
                (transforms.position.source_row, transforms.wants_no_more) =
                    (last_row, carried.wants_no_more);
                // What OnBatchComplete did after the last commit is in no checkpoint, so it runs again.
                transforms.batches -= 1;
            }
            transforms.catch_up(engine)
        })
    }

    /// Fills the output for chunk `index`.
    pub fn transform(&mut self, stages: &Stages<'_>, index: u64, work: &mut Work) {
        let wanted = work.chunk.wanted.clone();
        if !self.rules.options.is_parallel {
            work.output.reclaim();
        }
        let mut faults = std::mem::take(&mut work.chunk.faults);
        faults.retain(|(row, _)| wanted.contains(row));
        let (transforms, engine) =
            (&mut self.transforms, &mut PumpEngine::new(stages, &mut self.rules, index, work));

        let mut next = wanted.start;
        let mut ended = Ok(false);
        let faults = faults.into_iter().map(|(row, error)| (row, Some(error)));
        for (row, fault) in faults.chain([(wanted.end, None)]) {
            ended = run_rows(transforms, engine, next..row);
            if let (Ok(false), Some(error)) = (&ended, fault) {
                ended = fail_unread(transforms, engine, row, error);
            }
            if !matches!(ended, Ok(false)) {
                break;
            }
            next = row + 1;
        }

        if engine.rules.lockstep != Lockstep::None {
            ended = ended.and_then(|ended| flush(transforms, engine).map(|()| ended));
        }
        work.ends_task |= !matches!(ended, Ok(false));
        work.output.stop = match ended {
            Ok(false) => work.read_error.take(),
            Ok(true) => None,
            Err(error) => Some(error),
        };
    }
}

/// Transforms some rows of the engine's chunk, and says whether the task ends with them.
fn run_rows(
    transforms: &mut TransformChain,
    engine: &mut PumpEngine<'_, '_>,
    rows: Range<usize>,
) -> Result<bool, Error> {
    let (stages, output) = (engine.stages, &mut engine.work.output);
    let fits = output.sources.len() + rows.len() < engine.rules.most_rows;
    if transforms.instances.is_empty() && engine.rules.lockstep == Lockstep::None && fits {
        output.sources.extend(rows.start as u32..rows.end as u32);
        output.rows.end = rows.end;
        return Ok(false);
    }
    for row in rows {
        if stages.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let number = engine.start_row(row);
        transforms.run_row(engine, row, number)?;
        let (rules, output) = (&mut *engine.rules, &engine.work.output);
        let is_due = match rules.lockstep {
            // A script has opened the destination's own database.
            Lockstep::None | Lockstep::Batch
                if !rules.options.is_parallel && stages.connections.shares_destination() =>
            {
                rules.lockstep = Lockstep::Row;
                true
            }
            Lockstep::None => false,
            Lockstep::Batch => output.sources.len() as u64 >= rules.batch_room,
            Lockstep::Row => true,
        };
        let is_full = output.cells.size() > OUTPUT_BYTES || output.sources.len() >= rules.most_rows;
        if is_due || engine.is_in_parts || is_full {
            flush(transforms, engine)?;
        }
        if has_ended(transforms, engine.rules) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the task ends here. A serial chain stops by its own count, so other threads never affect how far it gets.
#[inline(always)]
fn has_ended(transforms: &TransformChain, rules: &ChainRules) -> bool {
    transforms.wants_no_more || transforms.position.error_rows > rules.max_errors
}

/// Accounts for a row that the source could not read, and says whether the task ends with it.
fn fail_unread(
    transforms: &mut TransformChain,
    engine: &mut PumpEngine<'_, '_>,
    row: usize,
    error: RowError,
) -> Result<bool, Error> {
    let Work { chunk, output, .. } = engine.work;
    output.rows.end = row + 1;
    if error.is_empty_row {
        output.skipped.push(row as u32);
        output.note(row as u32, RowEventKind::Empty);
        return Ok(false);
    }
    output.note(row as u32, RowEventKind::Failed(error));
    transforms.count_unread_row(chunk.first_row + row as u64);
    if engine.rules.lockstep == Lockstep::Row {
        flush(transforms, engine)?;
    }
    Ok(has_ended(transforms, engine.rules))
}

/// Settles the finished rows in the engine's output.
#[inline(never)]
fn flush(transforms: &mut TransformChain, engine: &mut PumpEngine<'_, '_>) -> Result<(), Error> {
    // Rows that were settled after a failure here would be committed with the state of an earlier batch.
    note_carried_state(transforms, engine)
        .inspect_err(|_| engine.restart_output(engine.work.output.rows.start))?;
    engine.write_output()?;
    if engine.rules.lockstep == Lockstep::None { Ok(()) } else { transforms.catch_up(engine) }
}

/// Gives the ledger what the transforms hold, if the rows that it is about to get may fill its batch.
fn note_carried_state(transforms: &mut TransformChain, engine: &PumpEngine<'_, '_>) -> Result<(), Error> {
    let PumpEngine { stages, rules, work, .. } = engine;
    let carries_state = rules.keeps_checkpoints && !rules.options.is_parallel;
    if !carries_state || !stages.ledger().is_checkpoint_due(work.output.sources.len()) {
        return Ok(());
    }
    let TransformChain { instances, wants_no_more, .. } = transforms;
    let carried = CarriedState { cells: kept_cells(instances), wants_no_more: *wants_no_more, states: None };
    stages.ledger().note_carried_state(carried, instances)
}

/// The values of the destination cells between two source rows, unless all are NULL.
fn kept_cells(instances: &mut [Instance]) -> Vec<SavedValue> {
    let mut cells = Cells::default();
    cells.reset(instances.iter().map(|instance| instance.destination.width()).sum());
    // A cell that cannot be taken would fail the next row that is written, unless that sets it anew.
    if !instances.iter().any(|instance| instance.destination.has_any_value())
        || instances.iter_mut().any(|instance| instance.destination.copy_to(&mut cells).is_err())
    {
        return Vec::new();
    }
    cells.row(0).map(|value| SavedValue::from(&value.into())).collect()
}

/// Puts back what [`kept_cells`] gave.
fn restore_cells(instances: &mut [Instance], cells: &[SavedValue]) {
    let mut values = cells.iter().map(|saved| saved.to_variable().unwrap_or_default());
    for instance in instances {
        let own = Vec::from_iter(values.by_ref().take(instance.destination.width()));
        instance.restore_cells(own.iter().filter_map(|variable| variable.value()));
    }
}

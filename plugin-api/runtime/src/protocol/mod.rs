//! The phase protocol: the order in which a task's transforms are called, and what their statuses do.
//!
//! The pump, `plugin check` and `dtspump-test` each drive a [`TransformChain`], and differ only in the
//! [`Engine`] that they give it. A task makes these calls on the chain:
//!
//! 1. [`begin`](TransformChain::begin)
//! 2. [`run_row`](TransformChain::run_row) for each source row, until `wants_no_more` is set
//! 3. [`finish`](TransformChain::finish), or [`abandon`](TransformChain::abandon) after any error
//! 4. [`close`](TransformChain::close)

mod engine;
mod row;

use dtspump_plugin::sys::{HRESULT, S_OK};
use dtspump_plugin::{Phases, Status};
pub use engine::{Engine, Insertion, RowFate, Totals};
pub use row::call_phase;

use crate::failure::TransformError;
use crate::instance::{Instance, TaskPosition};
use crate::log::Log;
use crate::row_error::{RowError, Side};
pub use crate::status::query_index;
use crate::status::{QUERIES, is_written, merge};

/// What the protocol needs to know of a task.
#[derive(Clone, Copy)]
pub struct ChainOptions {
    /// Whether the task is data driven, so that a status may pick a query.
    pub has_queries: bool,
    /// Whether any destination column is copied from the source, so that DestDataNotSet holds no row back.
    pub copies_columns: bool,
    /// Whether other chains may take some of the rows. Counts would then differ from run to run, so the
    /// transforms are told none.
    pub is_parallel: bool,
}

/// One instance of each of a task's transforms, on the thread that made them.
pub struct TransformChain {
    /// The instances, in the package's order.
    pub instances: Vec<Instance>,
    /// What the phase info tells the transforms.
    pub position: TaskPosition,
    /// The number of batches that the transforms have heard of.
    pub batches: u64,
    /// Whether a transform has returned NoMoreRows.
    pub wants_no_more: bool,
    options: ChainOptions,
}

/// Whether any of `instances` must hear what became of each destination row before the next call.
pub fn has_insert_phase(instances: &[Instance]) -> bool {
    instances.iter().any(|instance| instance.takes(Phases::ON_INSERT_SUCCESS | Phases::ON_INSERT_FAILURE))
}

impl TransformChain {
    /// A chain of instances that have been validated.
    pub fn new(instances: Vec<Instance>, options: ChainOptions) -> Self {
        Self { instances, position: TaskPosition::default(), batches: 0, wants_no_more: false, options }
    }

    /// Runs PreSourceData, and writes the header rows that come of it.
    pub fn begin<E: Engine>(&mut self, engine: &mut E) -> Result<(), E::Error> {
        self.catch_up(engine)?;
        self.write_extra_rows(engine, Phases::PRE_SOURCE_DATA)
    }

    /// Runs PostSourceData, writes its footer rows, has `commit` end the last batch, and runs OnBatchComplete.
    pub fn finish<E: Engine>(
        &mut self,
        engine: &mut E,
        commit: impl FnOnce(&mut Self, &mut E) -> Result<(), E::Error>,
    ) -> Result<(), E::Error> {
        self.catch_up(engine)?;
        self.write_extra_rows(engine, Phases::POST_SOURCE_DATA)?;
        commit(self, engine)?;
        self.catch_up(engine)
    }

    /// Runs OnBatchComplete for a task that has failed with `outcome`, if the batch that it undid `had_rows`.
    pub fn abandon<E: Engine>(
        &mut self,
        engine: &mut E,
        had_rows: bool,
        outcome: HRESULT,
    ) -> Result<(), E::Error> {
        self.end_batch(engine, if had_rows { outcome } else { S_OK })
    }

    /// Closes and releases the instances for which `is_due` holds, whatever any of them answers. `outcome` is
    /// the task's. No row may follow.
    pub fn close(
        &mut self,
        is_due: impl Fn(&Instance) -> bool,
        outcome: HRESULT,
        log: Log<'_>,
    ) -> Result<(), TransformError> {
        let due = self.instances.extract_if(.., |instance| is_due(instance));
        due.map(|mut instance| instance.close(&self.position, outcome, log)).fold(Ok(()), Result::and)
    }

    /// Takes the engine's totals, and runs OnBatchComplete if it has committed a batch since the last time.
    pub fn catch_up<E: Engine>(&mut self, engine: &mut E) -> Result<(), E::Error> {
        self.end_batch(engine, S_OK)
    }

    fn end_batch<E: Engine>(&mut self, engine: &mut E, outcome: HRESULT) -> Result<(), E::Error> {
        let Totals { destination_rows, error_rows, batches } = engine.totals();
        self.position = TaskPosition { destination_rows, error_rows, ..self.position };
        if std::mem::replace(&mut self.batches, batches) < batches || outcome != S_OK {
            let phase = Phases::ON_BATCH_COMPLETE;
            for instance in self.instances.iter_mut().filter(|instance| instance.takes(phase)) {
                let response = call_phase(instance, engine, phase, &self.position, Status::OK, outcome)?;
                self.wants_no_more |= response.status.contains(Status::NO_MORE_ROWS);
            }
        }
        Ok(())
    }

    /// Runs PreSourceData or PostSourceData, again and again while SkipFetch says so.
    fn write_extra_rows<E: Engine>(&mut self, engine: &mut E, phase: Phases) -> Result<(), E::Error> {
        for passes in 1.. {
            let (mut status, mut is_set) = (Status::OK, false);
            for instance in self.instances.iter_mut().filter(|instance| instance.takes(phase)) {
                let returned = call_phase(instance, engine, phase, &self.position, status, S_OK)?.status;
                // SkipRow does not end this pass: a transform that wants no header or footer must not keep the
                // others from their set-up or their totals.
                is_set |= !returned.intersects(Status::DEST_DATA_NOT_SET | Status::SKIP_ROW);
                status = merge(status, returned - Status::SKIP_ROW);
            }
            self.wants_no_more |= status.contains(Status::NO_MORE_ROWS);
            // A query need not have parameters.
            let has_content = self.options.has_queries && status.intersects(QUERIES)
                || self.instances.iter().any(|instance| instance.destination.has_any_value());
            if is_set && is_written(status) && has_content {
                let copied = self.copy_row(engine, status)?;
                engine.write_extra_row(copied.map(|()| status))?;
                self.catch_up(engine)?;
            }
            if !status.contains(Status::SKIP_FETCH) || status.contains(Status::NO_MORE_ROWS) {
                self.instances.iter_mut().for_each(|instance| instance.start_row_after(status));
                break;
            }
            engine.before_repeat(passes)?;
        }
        Ok(())
    }

    /// Copies the destination cells to the engine. The inner error fails only the row.
    #[inline(always)]
    fn copy_row<E: Engine>(
        &mut self,
        engine: &mut E,
        status: Status,
    ) -> Result<Result<(), RowError>, E::Error> {
        if status.intersects(QUERIES.difference(Status::INSERT_QUERY)) && !self.options.has_queries {
            let message = "the status picks a query, and the task has no queries";
            return Ok(Err(RowError::new(Side::Transform, message)));
        }
        for instance in &mut self.instances {
            if let Err(bad) = instance.destination.copy_to(engine.values()) {
                let failure = instance.explain_bad_cell(bad, self.position.source_row)?;
                return engine.after_bad_value(instance).map(|()| Err(failure));
            }
        }
        Ok(Ok(()))
    }
}

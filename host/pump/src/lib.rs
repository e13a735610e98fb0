//! The pump: it moves one task's rows from its source, through its transforms, to its destination.
//!
//! Rows travel in chunks. Each chunk is read, decoded, sequenced, transformed, encoded and settled
//! (`stages`), by whichever thread is free (`schedule`). Only the `ledger` writes or counts anything,
//! and it works in source order, so no result depends on the number of threads.

mod chain;
pub mod checkpoint;
mod closing;
mod engine;
mod growing_file;
mod ledger;
pub mod plan;
mod rejects;
mod schedule;
mod sequence;
mod stages;
mod work;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::thread;

use chain::Chain;
use dtspump_core::caller::Listener;
use dtspump_core::connector::{Destination, Encoder, Source};
use dtspump_core::error::{Error, catching};
use dtspump_core::files::rejects::{RejectsFile, reasons_path};
use dtspump_core::report::{Status, TaskReport};
use dtspump_package::Task;
use dtspump_plugin::Phases;
use dtspump_plugin::sys::{E_ABORT, E_FAIL, HRESULT, S_OK};
use dtspump_plugin_host::lookup::TaskConnections;
use dtspump_runtime::instance::Instance;
use dtspump_runtime::keys::{BATCH_SIZE, MAX_ERRORS, REJECTS, inheriting_key_names};
use dtspump_runtime::protocol::{ChainOptions, TransformChain, has_insert_phase};
use dtspump_runtime::variables::Variables;
use engine::{ChainRules, Lockstep};
use ledger::{Ledger, Limits};
use rejects::Rejects;
use schedule::{Role, Schedule};
use sequence::Sequencer;
use stages::Stages;

use crate::checkpoint::{Checkpointer, SourceHash};
use crate::plan::SourcePlan;

/// The stack of a thread that runs transforms. It is more than a main thread usually has: transforms may recurse.
pub const STACK_BYTES: usize = 16 << 20;

/// A chunk of short rows for a wide file would grow without measure, so it is written in parts of this many NULLs.
const NULLS_IN_HAND: usize = 1 << 20;

/// A task that is ready to run.
pub struct Pump<'a> {
    pub task: &'a Task,
    pub source: Source,
    pub source_plan: &'a SourcePlan,
    /// One instance of each transform, made on the calling thread.
    pub instances: Vec<Instance>,
    /// Makes another instance of each transform, for the thread that calls it.
    pub more_instances: &'a (dyn Fn() -> Result<Vec<Instance>, Error> + Sync),
    /// Whether any destination column is copied from the source.
    pub copies_columns: bool,
    /// How many destination columns nothing writes.
    pub null_columns: usize,
    pub connections: &'a TaskConnections,
    /// The package's variables. The secret ones are kept out of row errors.
    pub variables: &'a Variables,
    pub has_writing_lookup: bool,
    pub destination: Box<dyn Destination>,
    pub encoder: Box<dyn Encoder>,
    /// Where failed rows are kept, or `None` if failed rows are only reported.
    pub rejects: Option<RejectsFile>,
    /// What comes before the last commit, or `None` if the rows are only looked at, as in a preview.
    pub last_commit: Option<LastCommit<'a>>,
    /// What writes the checkpoints, or `None` unless the destination is a database.
    pub checkpointer: Option<Checkpointer<'a>>,
    pub threads: usize,
    pub listener: &'a dyn Listener,
    pub cancel: &'a AtomicBool,
}

/// What comes before and after a task's last commit.
#[derive(Clone, Copy)]
pub struct LastCommit<'a> {
    /// Whether the task fails if rows have failed and none was written.
    pub needs_a_row: bool,
    /// A function that is told that the commit comes next, and whether it will remove a checkpoint.
    pub announce: &'a dyn Fn(bool) -> Result<(), Error>,
    /// A function that is told of the commit before any transform is, and of the rejects if there are any.
    pub confirm: &'a dyn Fn(Option<&Path>),
}

impl Pump<'_> {
    /// Runs the task, and puts its counts and its rejects in `report`.
    pub fn run(self, report: &mut TaskReport) -> Result<(), Error> {
        let (rules, batch_size) = (self.chain_rules(), self.safe_batch_size()?);
        let Self { task, source, listener, threads, more_instances, connections, variables, .. } = self;
        let unlimited_if_zero = |limit| if limit == 0 { u64::MAX } else { limit };
        let (batch_size, is_dry_run) = (unlimited_if_zero(batch_size), self.last_commit.is_none());
        let limits = Limits { max_errors: rules.max_errors, batch_size, is_dry_run };
        let mut rejects = Rejects::new(self.rejects, &source.name, source.rejects, listener);
        // The caller has a stream's rows itself, and the engine may not have them whole.
        if listener.wants_rows() && task.source.end.stream.is_none() {
            rejects.shown_columns = Some(&self.source_plan.columns);
        }
        let wanted = *task.first_row..unlimited_if_zero(*task.last_row).saturating_add(1);
        let mut sequencer = Sequencer::new(&source.name, source.first_line, wanted);
        let (mut checkpointer, first_hash) = (self.checkpointer, SourceHash::of_columns(self.source_plan));
        match &mut checkpointer {
            Some(resumed) if resumed.is_resumed() => sequencer.resume(&resumed.checkpoint, first_hash),
            Some(fresh) => fresh.checkpoint.source_hash = first_hash.0,
            None => {}
        }
        let ledger =
            Ledger::new(self.destination, rejects, checkpointer, connections, variables, listener, limits);
        let stages = Stages {
            schedule: Schedule::new(threads, rules.options.is_parallel),
            reader: Mutex::new(source.reader),
            decoder: source.decoder,
            source: self.source_plan,
            sequencer: Mutex::new(sequencer),
            hashes_rows: rules.keeps_checkpoints,
            encoder: self.encoder,
            ledger: Mutex::new(ledger),
            helper_lines: Mutex::default(),
            connections,
            listener,
            cancel: self.cancel,
            bytes_total: source.bytes_total,
        };

        let mut chain = Chain::new(self.instances, rules);
        let more_chains = || Ok(Chain::new(more_instances()?, rules));
        let helper = || catching(|| help(&stages, more_chains));
        let last_commit = self.last_commit;
        let mut outcome = catching(|| {
            chain.begin(&stages)?;
            if !chain.transforms.wants_no_more {
                pump_rows(&stages, &mut chain, threads, &helper)?;
            }
            chain.between_rows(&stages, |transforms, engine| {
                transforms.finish(engine, |transforms, _| commit(&stages, transforms, last_commit))
            })
        });
        if outcome.is_err() {
            // Whatever failed then was most likely stopped by that.
            if stages.is_cancelled() {
                outcome = Err(Error::Cancelled);
            } else if let Some(cause) = stages.connections.take_failure() {
                outcome = Err(cause);
            }
            let had_rows = stages.ledger().abandon();
            // The first error says more than any that follows from it.
            let _ = chain.between_rows(&stages, |transforms, engine| {
                transforms.abandon(engine, had_rows, result_code(&outcome))
            });
        }
        let closed = stages.close_lead(&mut chain.transforms, |_| true, result_code(&outcome));
        let closed = stages.connections.take_failure().map_or(closed, Err);

        let ledger = stages.ledger();
        report.counts = ledger.counts;
        let queries = ledger.destination.query_counts();
        report.queries.extend(queries.into_iter().map(|(name, counts)| (name.to_owned(), counts)));
        report.is_committed = ledger.has_finished;
        report.resumable = ledger.has_checkpoint();
        report.rejects = ledger.rejects.path().map(PathBuf::from);
        report.reasons = ledger.rejects.path().map(reasons_path);
        outcome.and(closed)
    }

    /// The task's `batch_size`, unless it empties its own source, which then has no other copy of the rows.
    fn safe_batch_size(&self) -> Result<u64, Error> {
        let task = self.task;
        if !self.destination.empties_source() {
            return Ok(task.batch_size);
        }
        if task.max_errors.limit() > 0 && self.rejects.is_none() && !self.listener.wants_rows() {
            let message = "the task empties a table that it reads, so a failed row would be lost";
            let help = format!("name a {REJECTS} file to keep such rows, or leave out {MAX_ERRORS}");
            return Err(task.destination.error(message).help(help).into());
        }
        if task.batch_size > 0 {
            let text = "the task empties a table that it reads, so it commits once";
            self.listener.notice(&format!("{text}, whatever its {BATCH_SIZE}"));
        }
        Ok(0)
    }

    fn chain_rules(&self) -> ChainRules {
        let is_independent = self.instances.iter().all(Instance::is_row_independent);
        let keeps_checkpoints = self.checkpointer.as_ref().is_some_and(Checkpointer::is_wanted);
        // A checkpoint holds the variables as its last row left them, so the transforms may not run ahead.
        let commits_state = self.has_writing_lookup || keeps_checkpoints && !is_independent;
        let has_insert_phase = has_insert_phase(&self.instances);
        let lockstep =
            if self.task.bulk == Some(false) || self.connections.shares_destination() || has_insert_phase {
                Lockstep::Row
            } else if self.instances.iter().any(|it| it.takes(Phases::ON_BATCH_COMPLETE)) || commits_state {
                Lockstep::Batch
            } else {
                Lockstep::None
            };
        // A table is not sent the columns that nothing writes.
        let nulls = if self.checkpointer.is_some() { 0 } else { self.null_columns };
        let has_queries = !self.task.queries.is_empty();
        let is_parallel = lockstep == Lockstep::None && is_independent;
        let written_columns: usize = self.instances.iter().map(|instance| instance.destination.width()).sum();
        ChainRules {
            most_rows: NULLS_IN_HAND.checked_div(nulls).unwrap_or(usize::MAX),
            lockstep,
            max_errors: self.task.max_errors.limit(),
            options: ChainOptions { has_queries, copies_columns: self.copies_columns, is_parallel },
            keeps_checkpoints,
            batch_room: u64::MAX,
            output_width: written_columns + usize::from(has_queries),
        }
    }
}

fn result_code(outcome: &Result<(), Error>) -> HRESULT {
    match outcome.as_ref().map_err(Error::status) {
        Ok(()) => S_OK,
        Err(Status::Aborted | Status::Cancelled) => E_ABORT,
        Err(_) => E_FAIL,
    }
}

/// Makes a task's last commit.
fn commit(
    stages: &Stages<'_>,
    transforms: &mut TransformChain,
    last_commit: Option<LastCommit<'_>>,
) -> Result<(), Error> {
    if stages.is_cancelled() {
        return Err(Error::Cancelled);
    }
    // The helpers' instances have closed already. Whichever of them fails, that must come before the commit.
    stages.close_lead(transforms, Instance::is_row_independent, S_OK)?;
    let mut ledger = stages.ledger();
    let Some(LastCommit { needs_a_row, announce, confirm }) = last_commit else { return ledger.finish() };
    if needs_a_row {
        ledger.require_a_row()?;
    }
    announce(ledger.has_checkpoint())?;
    ledger.finish().map(|()| confirm(ledger.rejects.path()))
}

fn pump_rows(
    stages: &Stages<'_>,
    chain: &mut Chain,
    threads: usize,
    helper: &(dyn Fn() -> Result<(), Error> + Sync),
) -> Result<(), Error> {
    // A source of one chunk is done sooner than a thread is started.
    let mut first = stages.schedule.next(None, Role::Lead).expect("the first job is a read");
    stages.read(&mut first.work);
    let helpers = if first.work.ends_task { 0 } else { threads - 1 };

    thread::scope(|scope| {
        // If the system has no more threads to give, those that it gave do the work.
        let builder = || thread::Builder::new().stack_size(STACK_BYTES);
        let spawn = |_| builder().spawn_scoped(scope, inheriting_key_names(helper)).ok();
        let helpers: Vec<_> = (0..helpers).map_while(spawn).collect();
        stages.serve(Role::Lead, Some(first), |index, work| chain.transform(stages, index, work));
        let joined =
            helpers.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        let closed = joined.fold(Ok(()), Result::and);
        // A helper that panics halts the others as a cancellation would.
        let outcome = stages.schedule.take_outcome();
        if matches!(closed, Err(Error::Internal(_))) { closed } else { outcome.and(closed) }
    })
}

/// The life of a helper thread. It makes transforms of its own only if it is given rows to transform.
fn help(stages: &Stages<'_>, make_chain: impl Fn() -> Result<Chain, Error>) -> Result<(), Error> {
    let mut chain = None;
    stages.serve(Role::Helper, None, |index, work| match chain.take().map_or_else(&make_chain, Ok) {
        Ok(made) => chain.insert(made).transform(stages, index, work),
        Err(error) => stages.schedule.halt(error),
    });
    let Some(Chain { mut transforms, .. }) = chain else { return Ok(()) };
    stages.close_helper(&mut transforms)
}

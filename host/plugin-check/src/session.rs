//! Takes one instance through a task's calls, and looks at its cells between them.

use std::fmt::Display;
use std::mem::{self, ManuallyDrop};

use dtspump_core::protocol::ChunkSource;
use dtspump_core::rows::{Cells, Chunk, ColumnSchema, Slot};
use dtspump_plugin::sys::*;
use dtspump_plugin::{Phases, Status};
use dtspump_runtime::binding::{SourceRows, ValueSink};
use dtspump_runtime::failure::{TransformError, TransformErrorCause};
use dtspump_runtime::instance::{Instance, TaskPosition};
use dtspump_runtime::log::LogLine;
use dtspump_runtime::protocol::{
    ChainOptions, Engine, Insertion, RowFate, Totals, TransformChain, call_phase, has_insert_phase,
};
use dtspump_runtime::row_error::{RowError, has_reason};
use dtspump_runtime::tracker::Method;
use dtspump_runtime::variables::Variables;

use super::Trial;
use super::finding::Finding;
use super::sample::Sample;

/// The passes over one row that most checks wait for, since a plugin may make as many rows as a value says.
const USUAL_PASSES: usize = 200;

/// Why a session cannot go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    /// The plugin did not accept its parameters or its columns.
    Refused,
    /// The plugin returned AbortPump or NoMoreRows, as it may.
    Stopped,
    /// The plugin failed the task, and said why.
    GaveUp,
    /// The plugin had not stopped returning SkipFetch.
    Endless,
    /// A call failed with no reason, or by an exception or a panic.
    Call,
    /// The plugin returned an illegal status.
    Status,
    /// The plugin wrote past the end of a cell.
    Overrun,
    /// The host could not read a cell.
    Breach,
    /// A cell that is marked as good holds no value of its type.
    Malformed,
    /// The plugin changed what is read-only.
    Edited,
}

#[derive(Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

impl Fault {
    fn new(kind: FaultKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// Adds what the plugin was working on.
    pub fn given(self, what: impl Display) -> Self {
        Self { message: format!("given {what}, {}", self.message), ..self }
    }

    /// Whether the contract lets a plugin do this.
    pub fn is_allowed(&self) -> bool {
        matches!(self.kind, FaultKind::Refused | FaultKind::Stopped | FaultKind::Endless | FaultKind::GaveUp)
    }
}

impl From<TransformError> for Fault {
    fn from(error: TransformError) -> Self {
        use TransformErrorCause::*;
        let kind = match error.cause {
            Aborted => return Self::new(FaultKind::Stopped, "it aborted the task"),
            FailedCall { result: E_UNEXPECTED | E_NOTIMPL, .. }
            | FailedCall { has_messages: false, .. }
            | FailedCall { method: Method::OnRowComplete, .. }
            | FailedRelease => FaultKind::Call,
            FailedCall { .. } | ErrorStatus(_) => FaultKind::GaveUp,
            IllegalStatus(_) => FaultKind::Status,
            Breach => FaultKind::Breach,
        };
        Self::new(kind, error)
    }
}

impl From<Fault> for Finding {
    fn from(fault: Fault) -> Self {
        match fault.kind {
            FaultKind::GaveUp => {
                Self::warn(format!("{}\nthat ends the task; ExceptionRow fails only a row", fault.message))
            }
            _ if fault.is_allowed() => Self::skip(fault.message),
            _ => Self::fail(fault.message),
        }
    }
}

/// What a session looks at around each call.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Watch {
    /// No more than a run does.
    #[default]
    Nothing,
    /// The guard past each destination cell, and the values. The variants below watch these too.
    Cells,
    /// The bytes of the source cells.
    Source,
    /// The bindings of all the cells.
    Bindings,
    /// The use of a cell's old bytes, which are made to be no text.
    StaleBytes,
}

/// What a plugin did with a source row.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Fate {
    /// The plugin wrote the row, or held it back for an aggregate.
    Taken,
    /// The plugin passed the row over.
    #[default]
    Skipped,
    /// The plugin failed the row, with or without saying why.
    Failed { has_reason: bool },
}

/// One instance of a plugin in a task of one batch, whose source is a sample.
pub struct Session {
    /// After a fault that the contract forbids, the instance is never closed or freed: the heap may be spoilt.
    chain: ManuallyDrop<TransformChain>,
    engine: WatchingEngine,
    pub variables: Variables,
    /// The last status of the last source row.
    status: Status,
}

/// Keeps the host's objects alive for ever, so that a wrong release is counted and does not crash.
pub fn pin_host_objects(instance: &Instance) {
    const SPARE_REFERENCES: usize = 1000;
    for (_, object) in instance.objects.by_name() {
        (0..SPARE_REFERENCES).for_each(|_| mem::forget(object.clone()));
    }
}

impl Session {
    /// A session whose instance has had no call yet.
    pub fn create(trial: &Trial<'_>, sample: &Sample, watch: Watch) -> Result<Self, Fault> {
        let context = trial.subject.context();
        let instance = trial.transform.create(&context).map_err(|it| Fault::new(FaultKind::Refused, it))?;
        if watch != Watch::Nothing {
            pin_host_objects(&instance);
        }
        let options = ChainOptions { has_queries: true, copies_columns: false, is_parallel: false };
        let engine = WatchingEngine {
            chunk: sample.chunk(),
            columns: sample.columns().source,
            watch,
            most_passes: USUAL_PASSES,
            ..WatchingEngine::default()
        };
        let chain = ManuallyDrop::new(TransformChain::new(vec![instance], options));
        Ok(Self { chain, engine, variables: context.variables, status: Status::OK })
    }

    /// A session that is ready for its first source row.
    pub fn open(trial: &Trial<'_>, sample: &Sample, watch: Watch) -> Result<Self, Fault> {
        let mut session = Self::create(trial, sample, watch)?;
        session.begin(trial, sample)?;
        Ok(session)
    }

    pub fn instance(&self) -> &Instance {
        &self.chain.instances[0]
    }

    /// Lets the plugin return SkipFetch this many times on end.
    pub fn allow_passes(&mut self, most: usize) {
        self.engine.most_passes = most;
    }

    /// Makes the calls from the instance's creation to its first source row.
    pub fn begin(&mut self, trial: &Trial<'_>, sample: &Sample) -> Result<(), Fault> {
        let instance = &mut self.chain.instances[0];
        trial.set_up(instance, sample).map_err(|error| {
            let kind = if instance.has_thrown { FaultKind::Call } else { FaultKind::Refused };
            Fault::new(kind, error.message)
        })?;
        self.engine.output.reset(instance.destination.width());
        self.engine.has_insert_phase = has_insert_phase(&self.chain.instances);
        self.chain.begin(&mut self.engine)
    }

    /// Makes every call for row `row` of the sample. `number` is its place in the source, from 1.
    #[inline(always)]
    pub fn row(&mut self, row: usize, number: u64) -> Result<Fate, Fault> {
        if !self.chain.wants_no_more {
            self.engine.clear_output();
            self.status = self.chain.run_row(&mut self.engine, row, number)?;
        }
        if self.chain.wants_no_more {
            return Err(Fault::new(FaultKind::Stopped, "it returned NoMoreRows"));
        }
        let is_seen = || self.instance().takes(Phases::TRANSFORM) && !self.status.contains(Status::SKIP_ROW);
        Ok(if self.engine.fate == Fate::Skipped && is_seen() { Fate::Taken } else { self.engine.fate })
    }

    /// Transforms the sample's first row, and then calls `phase` as if a failure with `result` had followed.
    pub fn feign_failure(&mut self, phase: Phases, status: Status, result: HRESULT) -> Result<(), Fault> {
        let (instance, engine) = (&mut self.chain.instances[0], &mut self.engine);
        let position = TaskPosition { source_row: 1, ..TaskPosition::default() };
        instance.load_row(&engine.source(), 0).map_err(|failure| Fault::new(FaultKind::Refused, failure))?;
        for (phase, status, result) in [(Phases::TRANSFORM, Status::OK, S_OK), (phase, status, result)] {
            if instance.takes(phase) {
                call_phase(instance, engine, phase, &position, status, result)?;
            }
        }
        Ok(instance.complete_row(Status::OK, result, 1, drop)?)
    }

    /// The status and the values of the last source row, as text that can be compared and shown.
    pub fn result(&self) -> String {
        let WatchingEngine { output, output_rows, .. } = &self.engine;
        let rows: Vec<Vec<_>> = (0..*output_rows).map(|row| output.row(row).collect()).collect();
        match &rows[..] {
            [only] if self.status == Status::OK => format!("{only:?}"),
            _ => format!("{rows:?} with the status 0x{:X}", self.status.bits()),
        }
    }

    /// Makes the calls after the last source row, and frees the instance.
    pub fn finish(mut self) -> Result<(), Fault> {
        self.end()?;
        self.discard();
        Ok(())
    }

    /// Makes the calls after the last source row. The host's objects stay.
    pub fn end(&mut self) -> Result<(), Fault> {
        let commit = |_: &mut _, engine: &mut WatchingEngine| {
            engine.totals.batches = (engine.totals.destination_rows > 0).into();
            Ok(())
        };
        match self.chain.finish(&mut self.engine, commit) {
            Err(fault) if fault.kind == FaultKind::Stopped => self.close(E_ABORT),
            ended => ended.and_then(|()| self.close(S_OK)),
        }
    }

    /// Tells the plugin that the task has failed, and that its batch was undone.
    pub fn abandon(&mut self) -> Result<(), Fault> {
        self.chain.abandon(&mut self.engine, true, E_FAIL)
    }

    /// Makes the closing calls, and releases the plugin's object. `outcome` is the task's.
    pub fn close(&mut self, outcome: HRESULT) -> Result<(), Fault> {
        let position = self.chain.position;
        let closed = self.chain.instances[0].close(&position, outcome, &mut drop);
        self.variables.release_objects();
        closed.map_err(|error| Fault::new(FaultKind::Call, error))
    }

    /// Closes the instance as a failed task would, whatever it answers.
    pub fn discard(self) {
        drop(ManuallyDrop::into_inner(self.chain));
        self.variables.release_objects();
    }
}

/// The validator's side of the phase protocol. Its destination takes every row.
#[derive(Default)]
struct WatchingEngine {
    chunk: Chunk,
    columns: Vec<(ColumnSchema, Slot)>,
    watch: Watch,
    most_passes: usize,
    has_insert_phase: bool,
    /// The name and the bytes of each source cell before the call, if those are watched.
    source_images: Vec<(String, Vec<u8>)>,
    /// The latest destination rows of the last source row, and how many they are.
    output: Cells,
    output_rows: usize,
    /// The number of all the destination rows of the last source row.
    added_rows: u64,
    has_uninserted_row: bool,
    fate: Fate,
    totals: Totals,
}

impl WatchingEngine {
    #[inline(always)]
    fn clear_output(&mut self) {
        self.output.reset(self.output.width());
        self.output_rows = 0;
    }
}

impl Engine for WatchingEngine {
    type Error = Fault;

    #[inline(always)]
    fn source(&self) -> impl SourceRows {
        ChunkSource { chunk: &self.chunk, columns: &self.columns }
    }

    #[inline(always)]
    fn values(&mut self) -> &mut impl ValueSink {
        // A long run of SkipFetch must not fill the memory.
        if self.output_rows >= USUAL_PASSES {
            self.clear_output();
        }
        &mut self.output
    }

    fn log(&mut self, _: LogLine) {}

    fn totals(&mut self) -> Totals {
        self.totals
    }

    #[inline(always)]
    fn add_row(&mut self, _: Status) {
        self.output_rows += 1;
        self.added_rows += 1;
        self.has_uninserted_row = self.has_insert_phase;
    }

    #[inline(always)]
    fn insert(&mut self, _: bool) -> Result<Insertion, Fault> {
        Ok(if mem::take(&mut self.has_uninserted_row) { Insertion::Accepted } else { Insertion::Deferred })
    }

    #[inline(always)]
    fn end_row(&mut self, fate: RowFate) {
        let added = mem::take(&mut self.added_rows);
        self.fate = match fate {
            RowFate::Written { .. } => {
                self.totals.destination_rows += added;
                Fate::Taken
            }
            RowFate::Failed(failure) => {
                (self.totals.error_rows, self.output_rows) = (self.totals.error_rows + 1, 0);
                Fate::Failed { has_reason: has_reason(&failure) }
            }
            RowFate::Skipped | RowFate::Refused => Fate::Skipped,
        };
    }

    /// The columns are made up, so a header or a footer that does not fit them is no fault of the plugin's.
    fn write_extra_row(&mut self, row: Result<Status, RowError>) -> Result<(), Fault> {
        self.totals.destination_rows += u64::from(row.is_ok());
        self.clear_output();
        Ok(())
    }

    fn before_repeat(&mut self, passes: usize) -> Result<(), Fault> {
        if passes < self.most_passes {
            return Ok(());
        }
        Err(Fault::new(FaultKind::Endless, format!("it returned SkipFetch {passes} times on end")))
    }

    #[inline(always)]
    fn before_call(&mut self, instance: &mut Instance) {
        if self.watch != Watch::Nothing {
            instance.destination.set_guards(self.watch == Watch::StaleBytes);
        }
        if self.watch == Watch::Source {
            self.source_images = instance.source.images();
        }
    }

    #[inline(always)]
    fn after_call(&mut self, Instance { source, destination, .. }: &Instance) -> Result<(), Fault> {
        if self.watch == Watch::Nothing {
            return Ok(());
        } else if let Some(overrun) = destination.overrun() {
            return Err(Fault::new(FaultKind::Overrun, overrun));
        }
        let edited = match self.watch {
            Watch::Source => {
                (source.images().into_iter().zip(&self.source_images).find(|(now, then)| now != *then))
                    .map(|((column, _), _)| format!("it wrote to the source cell of column {column}"))
            }
            Watch::Bindings => (source.edited_binding().or(destination.edited_binding()))
                .map(|column| format!("it changed the binding of column {column}")),
            _ => None,
        };
        edited.map_or(Ok(()), |message| Err(Fault::new(FaultKind::Edited, message)))
    }

    fn after_bad_value(&mut self, instance: &Instance) -> Result<(), Fault> {
        instance.destination.malformation().map_or(Ok(()), |it| Err(Fault::new(FaultKind::Malformed, it)))
    }
}

//! One instance of a transform, from its creation to its release. Every call into a plugin is made here.

mod class;
mod response;
mod set_up;
mod state;

pub use class::TransformClass;
use dtspump_plugin::com::Com;
use dtspump_plugin::sys::*;
use dtspump_plugin::{Phases, Status, Value, com_call};
pub use response::{CallResult, PhaseResponse};
pub use set_up::InstanceOptions;
use state::Statefulness;

use crate::binding::{DestinationRow, SourceRow, SourceRows};
use crate::failure::{TransformError, TransformErrorCause};
use crate::log::{Log, LogLine};
use crate::objects::{ConversionFailure, HostObjects};
use crate::row_error::RowError;
use crate::tracker::{CallTracker, Method};

/// How far a task has come, for the phase info.
#[derive(Clone, Copy, Debug, Default)]
pub struct TaskPosition {
    /// The number of the source row in hand, from 1.
    pub source_row: u64,
    /// The destination rows so far.
    pub destination_rows: u64,
    /// The failed source rows so far.
    pub error_rows: u64,
}

/// A live transform, with its cells and the host's objects that it is lent. It stays on the thread that made it.
pub struct Instance {
    /// `None` once released. This field comes first, so that the transform goes before all that it was lent.
    interfaces: Option<TransformInterfaces>,
    name: String,
    class: TransformClass,
    /// The pointer that `Initialize` gave, to pass to each later call.
    state: LPBYTE,
    /// The phases that the transform supports and the package leaves on.
    phases: Phases,
    is_row_independent: bool,
    statefulness: Statefulness,
    preserves_cells: bool,
    owes_closing_call: bool,
    /// Whether the source cells hold the row in hand.
    has_row: bool,
    /// Whether any call has failed with `E_UNEXPECTED`, as one does after an exception or a panic.
    pub has_thrown: bool,
    /// The last value that did not convert, and the source row that it was in.
    conversion: Option<(Option<u64>, ConversionFailure)>,
    /// The cells that the transform reads.
    pub source: SourceRow,
    /// The cells that the transform writes.
    pub destination: DestinationRow,
    /// The host's objects that the transform is lent.
    pub objects: HostObjects,
    tracker: CallTracker,
}

struct TransformInterfaces {
    base: Com<IDTSDataPumpTransform>,
    /// A transform without this interface has only the Transform phase, as `Execute`.
    phased: Option<Com<IDTSDataPumpTransform2>>,
}

impl Instance {
    /// The phases that have a source row.
    const ROW_PHASES: Phases = Phases::TRANSFORM
        .union(Phases::ON_TRANSFORM_FAILURE)
        .union(Phases::ON_INSERT_SUCCESS)
        .union(Phases::ON_INSERT_FAILURE);

    /// The phases that have destination cells.
    const WRITING_PHASES: Phases = Phases::TRANSFORM
        .union(Phases::ON_TRANSFORM_FAILURE)
        .union(Phases::PRE_SOURCE_DATA)
        .union(Phases::POST_SOURCE_DATA);

    #[inline(always)]
    fn interfaces(&self) -> &TransformInterfaces {
        self.interfaces.as_ref().expect("only closing releases it")
    }

    /// The source row, the destination row and the converter, which most calls take.
    #[inline(always)]
    fn call_arguments(
        &self,
    ) -> (*mut DTSTransformColumnInfo, *mut DTSTransformColumnInfo, *mut IDTSDataConvert) {
        (self.source.columns.row(), self.destination.columns.row(), self.objects.converter())
    }

    /// The transform's name in its package.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the transform is called in any of `phases`.
    #[inline(always)]
    pub fn takes(&self, phases: Phases) -> bool {
        self.phases.intersects(phases)
    }

    /// Whether several instances of the transform may share out the rows.
    #[inline]
    pub fn is_row_independent(&self) -> bool {
        self.is_row_independent
    }

    #[cold]
    fn error(&self, row: Option<u64>, cause: TransformErrorCause, reason: String) -> TransformError {
        TransformError { transform: self.name.clone(), row, cause, reason }
    }

    /// Fills the source cells, unless they hold this row already. The transform is then owed `OnRowComplete`.
    #[inline(always)]
    pub fn load_row(&mut self, rows: &impl SourceRows, row: usize) -> Result<(), RowError> {
        if !self.has_row {
            self.source.load(rows, row).inspect_err(|_| self.source.unload())?;
            self.has_row = true;
        }
        Ok(())
    }

    /// Calls a phase that the transform takes. `previous` is the result of the step before.
    #[inline(always)]
    pub(crate) fn call(
        &mut self,
        phase: Phases,
        position: &TaskPosition,
        status: Status,
        previous: HRESULT,
    ) -> CallResult {
        self.tracker.at_row(position.source_row);
        if self.interfaces().phased.is_none() {
            return self.execute(status);
        }
        let info = DTSTransformPhaseInfo {
            uliCurrentSourceRow: ULARGE_INTEGER { QuadPart: position.source_row },
            uliDestRowsComplete: ULARGE_INTEGER { QuadPart: position.destination_rows },
            ulErrorRows: position.error_rows.try_into().unwrap_or(ULONG::MAX),
            hrStatus: previous,
            eTransformStatus: status.bits(),
            eCurrentPhase: phase.bits(),
        };
        self.process_phase(&info, status)
    }

    #[inline(always)]
    fn execute(&mut self, status: Status) -> CallResult {
        let ((source, destination, converter), mut status) = (self.call_arguments(), status.bits());
        let (base, state) = (&self.interfaces().base, self.state);
        let _entered = self.tracker.enter(Method::Execute);
        // SAFETY: the state is the transform's own, and all else lives as long as `self`.
        let result = unsafe { com_call!(base, Execute(state, source, destination, converter, &mut status)) };
        CallResult { result, status: Status::from_bits_retain(status) }
    }

    /// Calls `ProcessPhase` with the cells that the phase in `info` may use, and checks nothing.
    #[inline(always)]
    pub fn process_phase(&mut self, info: &DTSTransformPhaseInfo, status: Status) -> CallResult {
        let phased = self.interfaces().phased.as_ref().expect("only the second interface has phases");
        let (phase, mut status) = (Phases::from_bits_retain(info.eCurrentPhase), status.bits());
        let source = self.source.columns.for_phase(Self::ROW_PHASES.contains(phase));
        let destination = self.destination.columns.for_phase(Self::WRITING_PHASES.contains(phase));
        let converter = self.objects.converter();
        let _entered = self.tracker.enter(Method::of_phase(phase));
        // SAFETY: as in `execute`.
        let result = unsafe {
            com_call!(phased, ProcessPhase(self.state, source, destination, converter, info, &mut status))
        };
        CallResult { result, status: Status::from_bits_retain(status) }
    }

    /// Fills the destination cells with the values that a checkpoint kept.
    pub fn restore_cells<'a>(&mut self, values: impl Iterator<Item = Value<'a>>) {
        self.destination.reset();
        self.destination.fill(values, self.objects.converter());
    }

    /// Calls `OnRowComplete` for source row `row` if that is owed, and makes the cells ready for the next row.
    #[inline(always)]
    pub fn complete_row(
        &mut self,
        status: Status,
        inserted: HRESULT,
        row: u64,
        mut log: impl FnMut(LogLine),
    ) -> Result<(), TransformError> {
        if !self.has_row {
            // A transform that an earlier one kept from the row may be in the middle of an aggregate.
            if !self.takes(Phases::TRANSFORM) {
                self.start_row_after(status);
            }
            return Ok(());
        }
        if self.keeps_cells(status) {
            return self.complete_row_keeping_cells(status, inserted, row, &mut log);
        }
        let result = self.on_row_complete(status, inserted);
        self.destination.reset();
        self.check(Method::OnRowComplete, result, Some(row), &mut log).map(drop)
    }

    #[inline(never)]
    fn complete_row_keeping_cells(
        &mut self,
        status: Status,
        inserted: HRESULT,
        row: u64,
        log: Log<'_>,
    ) -> Result<(), TransformError> {
        let saved = self.destination.save_referenced();
        let result = self.on_row_complete(status, inserted);
        self.destination.restore_referenced(self.objects.converter());
        saved.map_err(|breach| self.error(Some(row), TransformErrorCause::Breach, breach))?;
        self.check(Method::OnRowComplete, result, Some(row), log).map(drop)
    }

    #[inline(always)]
    fn on_row_complete(&mut self, status: Status, inserted: HRESULT) -> HRESULT {
        let (base, (source, destination, converter)) = (&self.interfaces().base, self.call_arguments());
        let _entered = self.tracker.enter(Method::OnRowComplete);
        // SAFETY: as in `execute`.
        let result = unsafe {
            com_call!(
                base,
                OnRowComplete(self.state, source, destination, converter, status.bits(), inserted)
            )
        };
        self.source.unload();
        self.has_row = false;
        result
    }

    /// Makes the destination cells ready for a source row, after a phase that ended with `status`.
    pub(crate) fn start_row_after(&mut self, status: Status) {
        if !self.keeps_cells(status) {
            self.destination.reset();
        }
    }

    #[inline(always)]
    fn keeps_cells(&self, status: Status) -> bool {
        self.preserves_cells || status.contains(Status::SKIP_INSERT)
    }

    /// Makes the closing calls if they are owed, and releases the transform. `outcome` is the task's. The host's
    /// objects stay until the instance is dropped, and no other call may follow.
    pub fn close(
        &mut self,
        position: &TaskPosition,
        outcome: HRESULT,
        log: Log<'_>,
    ) -> Result<(), TransformError> {
        let mut closed = Ok(());
        if std::mem::take(&mut self.owes_closing_call) {
            closed = if self.takes(Phases::ON_PUMP_COMPLETE) {
                let returned = self.call(Phases::ON_PUMP_COMPLETE, position, Status::OK, outcome);
                self.check_last_phase(returned, log)
            } else {
                let result = self.on_transform_complete();
                self.check(Method::OnTransformComplete, result, None, log).map(drop)
            };
            if let Some(phased) = &self.interfaces().phased {
                let method = Method::SetExecuteThreadComplete;
                // SAFETY: it takes no arguments.
                let result =
                    self.tracker.during(method, || unsafe { com_call!(phased, SetExecuteThreadComplete()) });
                closed = closed.and(self.check(method, optional(result), None, log).map(drop));
            }
        }
        self.tracker.during(Method::Release, || self.interfaces = None);
        closed.and(match self.class.take_exception() {
            Some(text) => Err(self.error(None, TransformErrorCause::FailedRelease, text)),
            None => self.check(Method::Release, S_OK, None, log).map(drop),
        })
    }

    /// Calls `OnTransformComplete`, after which no closing call is owed, and checks nothing.
    pub fn on_transform_complete(&mut self) -> HRESULT {
        self.owes_closing_call = false;
        let (base, (source, destination, converter)) = (&self.interfaces().base, self.call_arguments());
        let _entered = self.tracker.enter(Method::OnTransformComplete);
        // SAFETY: as in `execute`.
        unsafe { com_call!(base, OnTransformComplete(self.state, source, destination, converter)) }
    }
}

impl Drop for Instance {
    /// Only a task that has failed in its set-up leaves an instance unclosed, and that error says more.
    fn drop(&mut self) {
        if self.interfaces.is_some() {
            let _ = self.close(&TaskPosition::default(), E_FAIL, &mut drop);
        }
    }
}

/// The result of a slot that need not be implemented.
fn optional(result: HRESULT) -> HRESULT {
    if result == E_NOTIMPL { S_FALSE } else { result }
}

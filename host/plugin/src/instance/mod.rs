//! One instance of a transform, from its creation to its release. Every call into a plugin is made here.

mod answer;
mod inspect;
mod set_up;
mod state;

pub use answer::Reply;
use dtspump_core::caller::LogLine;
use dtspump_core::crash::{Method, Trail};
use dtspump_core::error::Error;
use dtspump_core::report::RowError;
use dtspump_core::rows::{Cells, Chunk};
use dtspump_plugin::com::Com;
use dtspump_plugin::sys::*;
use dtspump_plugin::{Phases, Status, com_call};
use dtspump_runtime::variables::Variable;
pub use set_up::{Columns, Recipe};
use state::Statefulness;

use super::binding::{BadCell, DestinationRow, SourceRow};
use super::load::Class;
use super::objects::{ConversionFailure, HostObjects};

/// Takes the lines that a transform writes to the log.
pub type Log<'a> = &'a mut dyn FnMut(LogLine);

/// How far the task has come, for the phase info.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    pub source_row: u64,
    pub destination_rows: u64,
    pub error_rows: u64,
}

/// It stays on the thread that made it.
pub struct Instance {
    /// `None` once released. It comes first, so that it goes before all that it was lent.
    faces: Option<Faces>,
    name: String,
    class: Class,
    state: LPBYTE,
    /// The phases that it supports and the package leaves on.
    phases: Phases,
    is_row_independent: bool,
    statefulness: Statefulness,
    preserves_cells: bool,
    owes_closing_call: bool,
    /// Whether its source cells hold the row in hand.
    has_row: bool,
    /// The last value that did not convert, and the source row that it was in.
    conversion: Option<(Option<u64>, ConversionFailure)>,
    width: usize,
    source: SourceRow,
    destination: DestinationRow,
    objects: HostObjects,
    trail: Trail,
}

struct Faces {
    first: Com<IDTSDataPumpTransform>,
    second: Option<Com<IDTSDataPumpTransform2>>,
}

impl Instance {
    #[inline(always)]
    fn faces(&self) -> &Faces {
        self.faces.as_ref().expect("only closing releases it")
    }

    #[inline(always)]
    pub fn takes(&self, phases: Phases) -> bool {
        self.phases.intersects(phases)
    }

    /// Whether several like it may share out the rows.
    pub fn is_row_independent(&self) -> bool {
        self.is_row_independent
    }

    /// The destination columns that it writes.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Whether the last call left records, log lines or a failed conversion.
    #[inline(always)]
    pub fn has_news(&self) -> bool {
        self.objects.has_news()
    }

    /// Fills its source cells, unless they hold this row already. It is then owed `OnRowComplete`.
    #[inline(always)]
    pub fn load_row(&mut self, chunk: &Chunk, row: usize) -> Result<(), RowError> {
        if !self.has_row {
            self.source.load(chunk, row).inspect_err(|_| self.source.unload())?;
            self.has_row = true;
        }
        Ok(())
    }

    /// The Transform phase.
    #[inline(always)]
    pub fn transform(&mut self, place: &Place, status: Status) -> Reply {
        if self.faces().second.is_some() {
            return self.call(Phases::TRANSFORM, place, status, S_OK);
        }
        let (source, destination, mut status) = (self.source.row(), self.destination.row(), status.bits());
        self.trail.at_row(place.source_row);
        let _entered = self.trail.enter(Method::Execute);
        // SAFETY: the state is the transform's own, and all else lives as long as `self`.
        let result = unsafe {
            com_call!(
                self.faces().first,
                Execute(self.state, source, destination, self.objects.converter(), &mut status)
            )
        };
        Reply { result, status }
    }

    /// `ProcessPhase`, for a phase that it takes. `before` is the result of the step before.
    #[inline(always)]
    pub fn call(&mut self, phase: Phases, place: &Place, status: Status, before: HRESULT) -> Reply {
        let second = self.faces().second.as_ref().expect("only the second interface has phases");
        let has_source = Phases::TRANSFORM
            | Phases::ON_TRANSFORM_FAILURE
            | Phases::ON_INSERT_SUCCESS
            | Phases::ON_INSERT_FAILURE;
        let writes = Phases::TRANSFORM
            | Phases::ON_TRANSFORM_FAILURE
            | Phases::PRE_SOURCE_DATA
            | Phases::POST_SOURCE_DATA;
        let source = if has_source.contains(phase) { self.source.row() } else { self.source.schema() };
        let destination =
            if writes.contains(phase) { self.destination.row() } else { self.destination.schema() };
        let info = DTSTransformPhaseInfo {
            uliCurrentSourceRow: ULARGE_INTEGER { QuadPart: place.source_row },
            uliDestRowsComplete: ULARGE_INTEGER { QuadPart: place.destination_rows },
            ulErrorRows: place.error_rows.try_into().unwrap_or(ULONG::MAX),
            hrStatus: before,
            eTransformStatus: status.bits(),
            eCurrentPhase: phase.bits(),
        };
        let mut status = status.bits();
        self.trail.at_row(place.source_row);
        let _entered = self.trail.enter(method_of(phase));
        // SAFETY: as in `transform`.
        let result = unsafe {
            com_call!(
                second,
                ProcessPhase(self.state, source, destination, self.objects.converter(), &info, &mut status)
            )
        };
        Reply { result, status }
    }

    #[inline(always)]
    pub fn harvest(&mut self, out: &mut Cells) -> Result<(), BadCell> {
        self.destination.harvest(out)
    }

    pub fn has_any_value(&self) -> bool {
        self.destination.has_any_value()
    }

    /// Fills its destination cells with what a checkpoint kept.
    pub fn restore_cells(&mut self, values: &[Variable]) {
        self.destination.reset();
        self.destination.fill(values.iter().filter_map(Variable::value), self.objects.converter());
    }

    pub fn reset_failed_cells(&mut self) {
        self.destination.reset_failed();
    }

    /// `OnRowComplete` if it is owed, and then the cells are made ready for the next row.
    ///
    /// If that leaves anything to see to, it is returned for [`Self::after_row_complete`].
    #[inline(always)]
    pub fn complete_row(&mut self, status: Status, insert: HRESULT) -> Option<Result<HRESULT, String>> {
        if !self.has_row {
            // One that an earlier transform kept from the row may be in the middle of an aggregate.
            if !self.takes(Phases::TRANSFORM) {
                self.start_row_after(status);
            }
            return None;
        }
        if self.keeps_cells(status) {
            return self.complete_row_keeping_cells(status, insert);
        }
        let result = self.on_row_complete(status, insert);
        self.destination.reset();
        (result < 0 || self.has_news()).then_some(Ok(result))
    }

    #[inline(never)]
    fn complete_row_keeping_cells(
        &mut self,
        status: Status,
        insert: HRESULT,
    ) -> Option<Result<HRESULT, String>> {
        let saved = self.destination.save_referenced();
        let result = self.on_row_complete(status, insert);
        self.destination.restore_referenced(self.objects.converter());
        (saved.is_err() || result < 0 || self.has_news()).then(|| saved.map(|()| result))
    }

    #[inline(always)]
    fn on_row_complete(&mut self, status: Status, insert: HRESULT) -> HRESULT {
        let (source, destination, converter) =
            (self.source.row(), self.destination.row(), self.objects.converter());
        let _entered = self.trail.enter(Method::OnRowComplete);
        // SAFETY: as in `transform`.
        let result = unsafe {
            com_call!(
                self.faces().first,
                OnRowComplete(self.state, source, destination, converter, status.bits(), insert)
            )
        };
        self.source.unload();
        self.has_row = false;
        result
    }

    /// Makes the cells ready for a source row, after a phase that ended with `status`.
    pub fn start_row_after(&mut self, status: Status) {
        if !self.keeps_cells(status) {
            self.destination.reset();
        }
    }

    #[inline(always)]
    fn keeps_cells(&self, status: Status) -> bool {
        self.preserves_cells || status.contains(Status::SKIP_INSERT)
    }

    /// Makes the closing call, and releases it. `outcome` is the task's.
    pub fn close(mut self, place: &Place, outcome: HRESULT, log: Log<'_>) -> Result<(), Error> {
        self.finish(place, outcome, log)
    }

    fn finish(&mut self, place: &Place, outcome: HRESULT, log: Log<'_>) -> Result<(), Error> {
        let mut closed = Ok(());
        if std::mem::take(&mut self.owes_closing_call) {
            closed = if self.takes(Phases::ON_PUMP_COMPLETE) {
                let reply = self.call(Phases::ON_PUMP_COMPLETE, place, Status::OK, outcome);
                self.check_last_phase(reply, log)
            } else {
                let (source, destination, converter) =
                    (self.source.row(), self.destination.row(), self.objects.converter());
                let _entered = self.trail.enter(Method::OnTransformComplete);
                // SAFETY: as in `transform`.
                let result = unsafe {
                    com_call!(
                        self.faces().first,
                        OnTransformComplete(self.state, source, destination, converter)
                    )
                };
                self.check("OnTransformComplete", result, None, log).map(drop)
            };
            if let Some(second) = &self.faces().second {
                let _entered = self.trail.enter(Method::SetExecuteThreadComplete);
                // SAFETY: it takes no arguments.
                let result = unsafe { com_call!(second, SetExecuteThreadComplete()) };
                closed =
                    closed.and(self.check("SetExecuteThreadComplete", optional(result), None, log).map(drop));
            }
        }
        self.trail.during(Method::Release, || self.faces = None);
        match self.class.take_exception() {
            Some(text) => closed.and(Err(self.failure(None, format!("Release failed: {text}")))),
            None => closed.and(self.check("Release", S_OK, None, log).map(drop)),
        }
    }
}

impl Drop for Instance {
    /// Only a task that has failed in its set-up leaves an instance unclosed, and that error says more.
    fn drop(&mut self) {
        if self.faces.is_some() {
            let _ = self.finish(&Place::default(), E_FAIL, &mut drop);
        }
    }
}

#[inline(always)]
fn method_of(phase: Phases) -> Method {
    match phase {
        Phases::PRE_SOURCE_DATA => Method::PreSourceData,
        Phases::POST_SOURCE_DATA => Method::PostSourceData,
        Phases::ON_TRANSFORM_FAILURE => Method::OnTransformFailure,
        Phases::ON_INSERT_SUCCESS => Method::OnInsertSuccess,
        Phases::ON_INSERT_FAILURE => Method::OnInsertFailure,
        Phases::ON_BATCH_COMPLETE => Method::OnBatchComplete,
        Phases::ON_PUMP_COMPLETE => Method::OnPumpComplete,
        _ => Method::Transform,
    }
}

/// The result of a slot that need not be implemented.
fn optional(result: HRESULT) -> HRESULT {
    if result == E_NOTIMPL { S_FALSE } else { result }
}

//! Takes one instance through a task's calls, and looks at its cells between them.

use std::fmt::Display;
use std::mem::{self, ManuallyDrop};

use dtspump_core::error::Error;
use dtspump_core::rows::{Cells, Chunk};
use dtspump_package::PackageError;
use dtspump_plugin::sys::*;
use dtspump_plugin::{Phases, Status};
use dtspump_plugin_host::{BadCell, Instance, Place, Recipe, Reply};
use dtspump_runtime::variables::Variables;

use super::Trial;
use super::finding::Finding;
use super::sample::Sample;

/// A plugin may make as many rows as a value says, so most checks wait for only this many.
const USUAL_PASSES: u32 = 200;

/// Why a session cannot go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// It did not accept its parameters or its columns.
    Refused,
    /// AbortPump or NoMoreRows, which are its right.
    Stopped,
    /// It failed the task, and said why.
    GaveUp,
    /// It had not stopped returning SkipFetch.
    Endless,
    /// A call failed with no reason, or by an exception or a panic.
    Call,
    Status,
    Overrun,
    /// The host could not read a cell.
    Breach,
    Malformed,
    /// It changed what is read-only.
    Edited,
}

#[derive(Debug)]
pub struct Fault {
    pub kind: Kind,
    pub message: String,
}

impl Fault {
    fn new(kind: Kind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    fn of(kind: Kind, error: Error) -> Self {
        match error {
            Error::Transform { message, .. } => Self { kind, message },
            Error::Aborted { .. } => Self::new(Kind::Stopped, "it aborted the task"),
            other => Self::new(kind, other),
        }
    }

    /// Says what it was working on.
    pub fn given(self, what: impl Display) -> Self {
        Self { message: format!("given {what}, {}", self.message), ..self }
    }

    pub fn is_allowed(&self) -> bool {
        matches!(self.kind, Kind::Refused | Kind::Stopped | Kind::Endless | Kind::GaveUp)
    }
}

impl From<Fault> for Finding {
    fn from(fault: Fault) -> Self {
        match fault.kind {
            Kind::GaveUp => {
                Self::warn(format!("{}\nthat ends the task; ExceptionRow fails only a row", fault.message))
            }
            _ if fault.is_allowed() => Self::skip(fault.message),
            _ => Self::fail(fault.message),
        }
    }
}

/// What a session looks at around each call.
#[derive(Clone, Copy, PartialEq)]
pub enum Watch {
    /// No more than a run does.
    Nothing,
    /// The guard past each destination cell, and the values. The others watch these too.
    Cells,
    Source,
    Bindings,
    /// The cells start with bytes that are not text.
    StaleBytes,
}

/// What became of a source row.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Taken,
    Skipped,
    Failed { has_reason: bool },
}

pub struct Session {
    /// After a fault it is never called again, nor freed: the heap may be spoilt.
    pub instance: ManuallyDrop<Instance>,
    pub variables: Variables,
    pub most_passes: u32,
    watch: Watch,
    place: Place,
    status: Status,
    /// The destination rows of the last source row, and how many they are.
    output: (Cells, usize),
}

/// Keeps the host's objects alive for ever, so that a wrong release is counted and does not crash.
pub fn pin_host_objects(instance: &Instance) {
    const SPARE_REFERENCES: usize = 1000;
    for (_, object) in instance.lent_objects() {
        (0..SPARE_REFERENCES).for_each(|_| mem::forget(object.clone()));
    }
}

/// The calls from an instance's creation to its first phase.
pub fn introduce(instance: &mut Instance, recipe: &Recipe, sample: &Sample) -> Result<(), PackageError> {
    let (columns, names) = (sample.columns(), sample.destination_names());
    instance.introduce(recipe, &mut drop)?;
    instance.describe(recipe, &columns.source, sample.is_listed.then_some(&names), &mut drop)?;
    instance.validate(recipe, &columns, &mut drop)
}

impl Session {
    /// An instance that has had no call yet.
    pub fn create(trial: &Trial<'_>, watch: Watch) -> Result<Self, Fault> {
        let surroundings = trial.subject.surroundings();
        let instance =
            Instance::create(&trial.recipe, &surroundings).map_err(|it| Fault::new(Kind::Refused, it))?;
        if watch != Watch::Nothing {
            pin_host_objects(&instance);
        }
        Ok(Self {
            instance: ManuallyDrop::new(instance),
            variables: surroundings.variables,
            most_passes: USUAL_PASSES,
            watch,
            place: Place::default(),
            status: Status::OK,
            output: Default::default(),
        })
    }

    /// An instance that is ready for its first source row.
    pub fn open(trial: &Trial<'_>, sample: &Sample, watch: Watch) -> Result<Self, Fault> {
        let mut session = Self::create(trial, watch)?;
        session.begin(trial, sample)?;
        Ok(session)
    }

    pub fn begin(&mut self, trial: &Trial<'_>, sample: &Sample) -> Result<(), Fault> {
        introduce(&mut self.instance, &trial.recipe, sample).map_err(|error| {
            let has_thrown = error.message.contains("(E_UNEXPECTED");
            Fault::new(if has_thrown { Kind::Call } else { Kind::Refused }, error.message)
        })?;
        self.extra_rows(Phases::PRE_SOURCE_DATA)
    }

    /// The calls after the last source row, and the release.
    pub fn finish(mut self) -> Result<(), Fault> {
        self.end()?;
        self.discard();
        Ok(())
    }

    /// As [`Self::finish`], but the host's objects stay.
    pub fn end(&mut self) -> Result<(), Fault> {
        match self.extra_rows(Phases::POST_SOURCE_DATA).and_then(|()| self.after_batch(S_OK)) {
            Err(fault) if fault.kind == Kind::Stopped => self.release(E_ABORT),
            ended => ended.and_then(|()| self.release(S_OK)),
        }
    }

    pub fn release(&mut self, outcome: HRESULT) -> Result<(), Fault> {
        let released =
            self.instance.release(&self.place, outcome).map_err(|error| Fault::of(Kind::Call, error));
        self.variables.release_objects();
        released
    }

    /// Closes it as a failed task would, whatever it answers.
    pub fn discard(self) {
        drop(ManuallyDrop::into_inner(self.instance));
        self.variables.release_objects();
    }

    pub fn after_batch(&mut self, result: HRESULT) -> Result<(), Fault> {
        if self.place.destination_rows > 0 || result != S_OK {
            self.notify(Phases::ON_BATCH_COMPLETE, result)?;
        }
        Ok(())
    }

    /// Everything for one source row. `number` is its place in the source, from 1.
    #[inline(always)]
    pub fn row(&mut self, chunk: &Chunk, row: usize, number: u64) -> Result<Fate, Fault> {
        self.load(chunk, row, number)?;
        let (mut fate, mut passes) = (Fate::Skipped, 0);
        while self.instance.takes(Phases::TRANSFORM) {
            let (mut status, mut failure) = self.call(Phases::TRANSFORM, Status::OK, S_OK)?;
            if failure.is_some() && self.instance.takes(Phases::ON_TRANSFORM_FAILURE) {
                let (replaced, again) = self.call(Phases::ON_TRANSFORM_FAILURE, status, E_FAIL)?;
                (status, failure) = (replaced, again.and(failure));
                self.instance.reset_failed_cells();
            }
            self.status = status;
            if failure.is_none() && !status.intersects(Status::SKIP_ROW) {
                fate = Fate::Taken;
                if self.harvest(status)? {
                    self.notify(Phases::ON_INSERT_SUCCESS, S_OK)?;
                } else if !status.intersects(Status::SKIP_INSERT | Status::DEST_DATA_NOT_SET) {
                    (self.status, failure) = (Status::EXCEPTION_ROW, Some(Fate::Failed { has_reason: true }));
                }
            }
            if let Some(failure) = failure {
                (fate, self.output.1) = (failure, 0);
                self.place.error_rows += 1;
                break;
            } else if !self.goes_again(status, &mut passes)? {
                break;
            }
        }
        self.complete(S_OK)?;
        if self.status.contains(Status::NO_MORE_ROWS) {
            return Err(Fault::new(Kind::Stopped, "it returned NoMoreRows"));
        }
        Ok(fate)
    }

    #[inline(always)]
    pub fn load(&mut self, chunk: &Chunk, row: usize, number: u64) -> Result<(), Fault> {
        (self.place.source_row, self.status) = (number, Status::OK);
        self.clear_output();
        self.instance.load_row(chunk, row).map_err(|error| Fault::new(Kind::Refused, error))
    }

    #[inline(always)]
    fn clear_output(&mut self) {
        self.output.0.reset(self.instance.width());
        self.output.1 = 0;
    }

    #[inline(always)]
    pub fn complete(&mut self, insert: HRESULT) -> Result<(), Fault> {
        let Some(result) = self.instance.complete_row(self.status, insert) else { return Ok(()) };
        let kind = if result.is_ok() { Kind::Call } else { Kind::Breach };
        let completed = self.instance.after_row_complete(result, self.place.source_row, &mut drop);
        completed.map_err(|error| Fault::of(kind, error))
    }

    /// The status and the values of the last source row, as text that can be compared and shown.
    pub fn result(&self) -> String {
        let (cells, count) = &self.output;
        let rows: Vec<Vec<_>> = (0..*count).map(|row| cells.row(row).collect()).collect();
        match &rows[..] {
            [only] if self.status == Status::OK => format!("{only:?}"),
            _ => format!("{rows:?} with the status 0x{:X}", self.status.bits()),
        }
    }

    /// PreSourceData or PostSourceData.
    fn extra_rows(&mut self, phase: Phases) -> Result<(), Fault> {
        let mut passes = 0;
        while self.instance.takes(phase) {
            self.clear_output();
            let status = self.notify(phase, S_OK)?;
            self.harvest(status)?;
            if !self.goes_again(status, &mut passes)? {
                self.instance.start_row_after(status);
                break;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn goes_again(&self, status: Status, passes: &mut u32) -> Result<bool, Fault> {
        *passes += 1;
        let again = status.contains(Status::SKIP_FETCH) && !status.contains(Status::NO_MORE_ROWS);
        if again && *passes >= self.most_passes {
            return Err(Fault::new(Kind::Endless, format!("it returned SkipFetch {passes} times on end")));
        }
        Ok(again)
    }

    /// Calls a phase in which an error is the task's, if it takes that phase.
    #[inline(always)]
    pub fn notify(&mut self, phase: Phases, before: HRESULT) -> Result<Status, Fault> {
        if !self.instance.takes(phase) {
            return Ok(Status::OK);
        }
        match self.call(phase, Status::OK, before)? {
            (_, Some(_)) if before == S_OK => {
                Err(Fault::new(Kind::GaveUp, format!("it failed in {phase:?}")))
            }
            (status, _) => Ok(status),
        }
    }

    /// Gives the status, and the row's fate if that is an error.
    #[inline(always)]
    pub fn call(
        &mut self,
        phase: Phases,
        status: Status,
        before: HRESULT,
    ) -> Result<(Status, Option<Fate>), Fault> {
        let source = (self.watch != Watch::Nothing).then(|| self.before_call());
        let reply = match phase {
            Phases::TRANSFORM => self.instance.transform(&self.place, status),
            _ => self.instance.call(phase, &self.place, status, before),
        };
        if let Some(source) = source {
            self.after_call(&source)?;
        }
        if reply.is_plain_ok() && !self.instance.has_news() {
            return Ok((Status::OK, None));
        }
        self.weigh(reply, phase, status)
    }

    fn weigh(
        &mut self,
        reply: Reply,
        phase: Phases,
        before: Status,
    ) -> Result<(Status, Option<Fate>), Fault> {
        let kind = match reply.result() {
            0.. => Kind::Status,
            E_UNEXPECTED | E_NOTIMPL => Kind::Call,
            _ if self.instance.has_news() => Kind::GaveUp,
            _ => Kind::Call,
        };
        let answer = self.instance.answer(reply, phase, before, Some(self.place.source_row), &mut drop);
        let answer = answer.map_err(|error| Fault::of(kind, error))?;
        Ok((answer.status, answer.error.map(|_| Fate::Failed { has_reason: answer.has_reason })))
    }

    /// Gives the bytes of each source cell, if those are watched.
    fn before_call(&mut self) -> Vec<(String, Vec<u8>)> {
        let (source, destination) = self.instance.cells();
        destination.set_guards(self.watch == Watch::StaleBytes);
        if self.watch == Watch::Source { source.images() } else { Vec::new() }
    }

    fn after_call(&mut self, before: &[(String, Vec<u8>)]) -> Result<(), Fault> {
        let (source, destination) = self.instance.cells();
        if let Some(overrun) = destination.overrun() {
            return Err(Fault::new(Kind::Overrun, overrun));
        }
        let edited = match self.watch {
            Watch::Source => (source.images().into_iter().zip(before).find(|(now, then)| now != *then))
                .map(|((column, _), _)| format!("it wrote to the source cell of column {column}")),
            Watch::Bindings => (source.edited_binding().or(destination.edited_binding()))
                .map(|column| format!("it changed the binding of column {column}")),
            _ => None,
        };
        edited.map_or(Ok(()), |message| Err(Fault::new(Kind::Edited, message)))
    }

    /// Takes the destination row if `status` writes one, and says whether the host accepted any.
    #[inline(always)]
    fn harvest(&mut self, status: Status) -> Result<bool, Fault> {
        if status.intersects(Status::SKIP_ROW | Status::SKIP_INSERT | Status::DEST_DATA_NOT_SET) {
            return Ok(false);
        }
        // A long run of SkipFetch must not fill the memory.
        if self.output.1 >= USUAL_PASSES as usize {
            self.clear_output();
        }
        match self.instance.harvest(&mut self.output.0) {
            Ok(()) => {
                self.output.1 += 1;
                self.place.destination_rows += 1;
                Ok(true)
            }
            Err(BadCell::Breach(cause)) => Err(Fault::new(Kind::Breach, cause)),
            Err(BadCell::Value(_)) => self
                .instance
                .cells()
                .1
                .malformation()
                .map_or(Ok(false), |it| Err(Fault::new(Kind::Malformed, it))),
        }
    }
}

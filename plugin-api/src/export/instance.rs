//! One transform's life, between the raw slots and the trait.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use super::c_string;
use crate::cell::ColumnInfos;
use crate::com::Variant;
use crate::row::RawRow;
use crate::sys::*;
use crate::{
    Column, Error, ErrorRecord, Host, Phases, Result, Row, SavedState, Schema, Status, Transform, parameters,
};

/// The value inside the object.
pub(super) struct Shared<T: Transform>(pub RefCell<Instance<T>>);

pub(super) struct Instance<T: Transform> {
    /// `T::new` waits for the first call after `AddVariable`, so that it can use the variables.
    parameters: Option<T::Parameters>,
    transform: Option<T>,
    /// Why there is no transform, to give again to each later call.
    failure: Option<Error>,
    pub host: Host,
    schema: Schema,
    lent: Lent,
}

/// What the slots have handed out.
#[derive(Default)]
struct Lent {
    version: CString,
    keys: Vec<CString>,
    key_pointers: Vec<*const c_char>,
    columns: ColumnInfos,
    metadata: DTSTransformColumnMetadata,
    state: Vec<u8>,
}

impl<T: Transform> Instance<T> {
    pub fn shared() -> Shared<T> {
        let (host, schema, lent) = Default::default();
        Shared(RefCell::new(Self { parameters: None, transform: None, failure: None, host, schema, lent }))
    }

    pub fn initialize(&mut self, name: String, parameters: &Variant) -> Result<()> {
        self.host.name = name;
        let parameters = parameters::read(parameters)
            .map_err(|error| Error::fatal(format_args!("parameters: {error}")))?;
        self.parameters = Some(parameters);
        Ok(())
    }

    pub fn transform(&mut self) -> Result<&mut T> {
        if let Some(parameters) = self.parameters.take() {
            match T::new(parameters, &self.host) {
                Ok(transform) => self.transform = Some(transform),
                Err(error) => self.failure = Some(error),
            }
        }
        self.transform.as_mut().ok_or_else(|| self.failure.clone().unwrap_or_else(not_initialized))
    }

    /// A tool that lists plugins asks before `Initialize`.
    pub fn phases(&mut self) -> Result<Phases> {
        let is_initialized = self.parameters.is_some() || self.transform.is_some() || self.failure.is_some();
        Ok(if is_initialized { self.transform()?.phases() } else { T::PHASES })
    }

    pub fn validate(&mut self, schema: Schema) -> Result<()> {
        self.transform()?.validate(&schema)?;
        self.schema = schema;
        Ok(())
    }

    /// Runs one phase, and gives the status or the failed `HRESULT`.
    ///
    /// # Safety
    /// `raw` holds the host's arguments for this call.
    #[inline(always)]
    pub unsafe fn process(&mut self, raw: RawRow) -> Result<Status, HRESULT> {
        let Some(transform) = &mut self.transform else {
            return Err(self.fail(&not_initialized(), E_UNEXPECTED));
        };
        // SAFETY: the caller's promise.
        let phase = Phases::from_bits_retain(unsafe { (*raw.phase).eCurrentPhase });
        let result = if phase == Phases::TRANSFORM {
            // SAFETY: the caller's promise. This row is apart from the other so that it can stay in registers.
            transform.transform(&mut unsafe { Row::new(raw, &self.schema, &self.host) })
        } else {
            // SAFETY: the caller's promise.
            other_phase(transform, phase, unsafe { Row::new(raw, &self.schema, &self.host) })
        };
        result.or_else(|error| self.fail_phase(phase, error))
    }

    #[cold]
    fn fail_phase(&self, phase: Phases, error: Error) -> Result<Status, HRESULT> {
        // In the other phases the host would ignore the status, and the error would be lost.
        let writing = Phases::TRANSFORM
            | Phases::ON_TRANSFORM_FAILURE
            | Phases::PRE_SOURCE_DATA
            | Phases::POST_SOURCE_DATA;
        let code = self.fail(&error, E_FAIL);
        if writing.contains(phase) && !error.is_fatal() { Ok(Status::EXCEPTION_ROW) } else { Err(code) }
    }

    /// Tells the host why a call fails, and gives its `HRESULT`.
    #[cold]
    pub fn fail(&self, error: &Error, usual: HRESULT) -> HRESULT {
        let number = error.fatal_code().filter(|&code| code != E_FAIL).unwrap_or(usual);
        if !error.is_known_to_host() {
            let description = &error.to_string();
            self.host.add_record(ErrorRecord { number, description, ..ErrorRecord::default() });
        }
        number
    }

    /// The result of `SaveState`, and the bytes that it lends.
    pub fn save_state(&mut self, limit: usize) -> Result<(HRESULT, &[u8])> {
        Ok(match self.transform()?.save_state(limit)? {
            SavedState::Unknown => (E_NOTIMPL, &[]),
            SavedState::Stateless => (S_OK, &[]),
            SavedState::Bytes(bytes) => {
                self.lent.state = bytes;
                (S_OK, &self.lent.state)
            }
            SavedState::Unsaved(reason) => {
                self.fail(&Error::fatal(reason), E_FAIL);
                (S_FALSE, &[])
            }
        })
    }

    pub fn version(&mut self) -> *const c_char {
        self.lent.version = c_string(T::VERSION);
        self.lent.version.as_ptr()
    }

    pub fn parameter_names(&mut self) -> Option<&[*const c_char]> {
        self.lent.keys = parameters::keys::<T::Parameters>()?.iter().copied().map(c_string).collect();
        self.lent.key_pointers = self.lent.keys.iter().map(|key| key.as_ptr()).collect();
        Some(&self.lent.key_pointers)
    }

    pub fn describe(
        &mut self,
        source: &[Column],
        listed: Option<&[String]>,
    ) -> Result<Option<&DTSTransformColumnMetadata>> {
        let Some(outputs) = self.transform()?.describe(source, listed)? else { return Ok(None) };
        let outputs = outputs.iter().map(|output| (output.name.as_str(), output.column_type));
        self.lent.columns = ColumnInfos::with_optional_types(outputs, false);
        self.lent.metadata = self.lent.columns.metadata();
        Ok(Some(&self.lent.metadata))
    }
}

#[inline(never)]
fn other_phase<T: Transform>(transform: &mut T, phase: Phases, mut row: Row<'_>) -> Result<Status> {
    match phase {
        Phases::PRE_SOURCE_DATA => transform.pre_source_data(&mut row),
        Phases::POST_SOURCE_DATA => transform.post_source_data(&mut row),
        Phases::ON_TRANSFORM_FAILURE => transform.on_transform_failure(&mut row),
        Phases::ON_INSERT_SUCCESS => transform.on_insert_success(&mut row),
        Phases::ON_INSERT_FAILURE => transform.on_insert_failure(&mut row),
        Phases::ON_BATCH_COMPLETE => transform.on_batch_complete(&mut row),
        Phases::ON_PUMP_COMPLETE => {
            // This phase takes the place of OnTransformComplete, so it closes too.
            let result = transform.on_pump_complete(&mut row);
            let closed = transform.close();
            result.and_then(|status| closed.map(|()| status))
        }
        _ => Err(Error::fatal(format_args!("the host asked for the unknown phase {:#x}", phase.bits()))),
    }
}

fn not_initialized() -> Error {
    Error::fatal("the host called the transform before it was set up")
}

//! The calls of the ABI, one at a time.

use dtspump_plugin::com::Com;
use dtspump_plugin::sys::*;
use dtspump_plugin::{Column, Phases, Status, TransformFlags, Value};
use dtspump_runtime::binding::BadCell;
use dtspump_runtime::instance::{CallResult, Instance, InstanceOptions, TransformClass};
use dtspump_runtime::objects::{Context, HostObjects};
use dtspump_runtime::tracker::CallTracker;

use crate::cells::bound;
use crate::{Cells, Error, Parameter, columns};

/// Calls a transform of the Rust SDK through its table of functions, in any order that a test likes.
/// Most tests want a [`Pump`](crate::Pump), which keeps to the host's order.
pub struct Driver {
    /// The transform.
    pub transform: Com<IDTSDataPumpTransform2>,
    /// The host's objects that the transform is lent.
    pub objects: HostObjects,
    /// What [`validate`](Self::validate) passes.
    pub flags: TransformFlags,
    /// Whether [`validate`](Self::validate) binds text as UTF-16.
    pub utf16: bool,
    /// What [`call`](Self::call) passes, less the phase.
    pub phase_info: DTSTransformPhaseInfo,
    /// The lines that the transform has logged.
    pub log: Vec<String>,
    class: TransformClass,
    pub(crate) source_columns: Vec<Column>,
    pub(crate) instance: Instance,
}

impl Driver {
    /// Makes an instance of the class at index `class`. `info` is from `plugin_info!`.
    ///
    /// # Panics
    /// If there is no such class.
    pub fn create(
        info: &'static DTSPluginInfo,
        class: usize,
        context: &Context,
        flags: TransformFlags,
    ) -> Self {
        // SAFETY: the SDK made the table.
        let class = unsafe { TransformClass::all_of(info) }.expect("the SDK fills it").swap_remove(class);
        let objects = HostObjects::new(context, flags);
        let instance = Instance::create(&class, "under test", objects.clone(), CallTracker::default())
            .expect("the SDK runs none of a transform's code to create it");
        Self {
            transform: instance.query().expect("the SDK makes an IDTSDataPumpTransform2"),
            objects,
            flags,
            utf16: false,
            phase_info: DTSTransformPhaseInfo::default(),
            log: Vec::new(),
            class,
            source_columns: Vec::new(),
            instance,
        }
    }

    /// Makes the calls up to the last `AddVariable`.
    pub fn initialize(&mut self, parameters: &Parameter) -> Result<(), Error> {
        Ok(self.instance.initialize(parameters, &mut |line| self.log.push(line.text))?)
    }

    /// Makes `ValidateSchema` and the calls around it, with two lists of [`columns`].
    pub fn validate(&mut self, source: &str, destination: &str) -> Result<(), Error> {
        self.source_columns = columns(source)?;
        let (source, destination) = (bound(&self.source_columns), bound(&columns(destination)?));
        let options = InstanceOptions { flags: self.flags, utf16: self.utf16, ..InstanceOptions::default() };
        Ok(self.instance.validate(&source, &destination, options, &mut |line| self.log.push(line.text))?)
    }

    /// The phases that the transform takes.
    pub fn phases(&mut self) -> Result<Phases, Error> {
        let (result, phases) =
            self.instance.claimed_phases().expect("the SDK makes an IDTSDataPumpTransform2");
        self.check(result).map(|()| phases)
    }

    /// Calls a phase on a fresh row, which has these source values, or NULLs if there are none.
    pub fn phase(&mut self, phase: Phases, values: &[Value<'_>]) -> Result<Status, Error> {
        let row =
            (!values.is_empty()).then(|| Cells::source_row(values, &self.source_columns)).transpose()?;
        let loaded = self.instance.source.load(&&row.unwrap_or_default(), 0);
        loaded.map_err(|failure| Error(failure.to_string()))?;
        self.instance.destination.reset();
        self.call(phase)
    }

    /// Calls a phase on the cells as they are. The transform gets those that the pump would give it.
    pub fn call(&mut self, phase: Phases) -> Result<Status, Error> {
        let info = DTSTransformPhaseInfo { eCurrentPhase: phase.bits(), ..self.phase_info };
        let CallResult { result, status } = self.instance.process_phase(&info, Status::OK);
        self.check(result)?;
        Status::from_bits(status.bits())
            .ok_or_else(|| Error(format!("the status {status:#x} has unknown bits")))
    }

    /// The destination cells.
    pub fn written(&mut self) -> Result<Cells, Error> {
        let mut cells = Cells::default();
        match self.instance.destination.copy_to(&mut cells) {
            Ok(()) => Ok(cells),
            Err(BadCell::Value(failure)) => Err(Error(failure.to_string())),
            Err(BadCell::Breach(reason)) => Err(Error(reason)),
        }
    }

    /// Calls `OnTransformComplete`.
    pub fn complete(&mut self) -> Result<(), Error> {
        let result = self.instance.on_transform_complete();
        self.check(result)
    }

    /// Turns the result of a failed call into its error records, or the text of its panic.
    pub fn check(&mut self, code: HRESULT) -> Result<(), Error> {
        if code >= 0 {
            return Ok(());
        }
        Err(Error(self.take_message() + &self.class.take_exception().unwrap_or_default()))
    }

    /// The error records since this was last called, or else the converter's reason. Lines for the log
    /// go to [`log`](Self::log).
    pub fn take_message(&mut self) -> String {
        let messages = self.objects.take_messages();
        self.log.extend(messages.log.into_iter().map(|(_, line)| line));
        let conversion = messages.conversion.map(|failure| failure.reason).unwrap_or_default();
        if messages.records.is_empty() { conversion } else { messages.records.join("; ") }
    }
}

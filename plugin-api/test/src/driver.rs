//! The calls of the ABI, one at a time.

use std::ptr;

use dtspump_plugin::com::{Bstr, Com};
use dtspump_plugin::sys::*;
use dtspump_plugin::{Phases, Status, TransformFlags, Value, com_call};
use dtspump_runtime::objects::{Context, HostObjects, parameter_variant};

use crate::cells::Side;
use crate::{Cells, Error, Parameter, columns};

/// Calls a transform of the Rust SDK through its table of functions, in any order that a test likes.
/// Most tests want a [`Pump`](crate::Pump), which keeps to the host's order.
pub struct Driver {
    /// The transform.
    pub transform: Com<IDTSDataPumpTransform2>,
    /// The host's objects that it is lent.
    pub objects: HostObjects,
    /// What [`validate`](Self::validate) passes.
    pub flags: TransformFlags,
    /// Whether [`validate`](Self::validate) binds text as UTF-16.
    pub utf16: bool,
    /// What [`call`](Self::call) passes, less the phase.
    pub phase_info: DTSTransformPhaseInfo,
    /// The lines that the transform has logged.
    pub log: Vec<String>,
    info: &'static DTSPluginInfo,
    pub(crate) source: Side,
    pub(crate) destination: Side,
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
        assert!(class < info.cClasses as usize, "there is no class at index {class}");
        let (create, mut raw) = (info.pfnCreateInstance.expect("the SDK sets it"), ptr::null_mut());
        // SAFETY: the class is in range, and the instance becomes ours.
        let first = unsafe {
            create(info.rgClasses.add(class), &mut raw);
            Com::from_raw(raw)
        };
        Self {
            transform: first
                .and_then(|first| first.query())
                .expect("the SDK makes an IDTSDataPumpTransform2"),
            objects: HostObjects::new(context, flags),
            flags,
            utf16: false,
            phase_info: DTSTransformPhaseInfo::default(),
            log: Vec::new(),
            info,
            source: Side::default(),
            destination: Side::default(),
        }
    }

    /// The calls up to the last `AddVariable`.
    pub fn initialize(&mut self, parameters: &Parameter) -> Result<(), Error> {
        let (name, parameters, mut state) =
            (Bstr::new("under test"), parameter_variant(parameters), ptr::null_mut());
        // SAFETY: each argument outlives its call.
        unsafe {
            self.check(com_call!(self.transform, SetExtendedInfo(self.objects.services())))?;
            self.check(com_call!(
                self.transform,
                Initialize(name.as_raw(), parameters.as_raw(), &mut state)
            ))?;
            for (name, value) in self.objects.variables().to_vec() {
                let name = Bstr::new(&name);
                self.check(com_call!(
                    self.transform,
                    AddVariable(state, name.as_raw(), TRUE, value.as_raw())
                ))?;
            }
        }
        Ok(())
    }

    /// `ValidateSchema`, with two lists of [`columns`].
    pub fn validate(&mut self, source: &str, destination: &str) -> Result<(), Error> {
        self.source = Side::new(columns(source)?, self.utf16);
        self.destination = Side::new(columns(destination)?, self.utf16);
        let (source, destination) = (self.source.lend(false), self.destination.lend(false));
        let (converter, flags) = (self.objects.converter(), self.flags.bits());
        // SAFETY: both rows outlive the call.
        self.check(unsafe {
            com_call!(
                self.transform,
                ValidateSchema(ptr::null_mut(), &source, &destination, converter, flags)
            )
        })
    }

    /// The phases that the transform takes.
    pub fn phases(&mut self) -> Result<Phases, Error> {
        let mut bits = 0;
        // SAFETY: the help text is not asked for.
        self.check(unsafe { com_call!(self.transform, GetTransformServerInfo(ptr::null_mut(), &mut bits)) })?;
        Ok(Phases::from_bits_truncate(bits))
    }

    /// Calls a phase on a fresh row, which has these source values if there are any.
    pub fn phase(&mut self, phase: Phases, values: &[Value<'_>]) -> Result<Status, Error> {
        if values.is_empty() {
            self.source.reset()
        } else {
            self.source.fill(values)?
        }
        self.destination.reset();
        self.call(phase)
    }

    /// Calls a phase on the cells as they are. It gets those that the pump would give it.
    pub fn call(&mut self, phase: Phases) -> Result<Status, Error> {
        let both = Phases::TRANSFORM | Phases::ON_TRANSFORM_FAILURE;
        let source =
            self.source.lend((both | Phases::ON_INSERT_SUCCESS | Phases::ON_INSERT_FAILURE).contains(phase));
        let mut destination = self
            .destination
            .lend((both | Phases::PRE_SOURCE_DATA | Phases::POST_SOURCE_DATA).contains(phase));
        let info = DTSTransformPhaseInfo { eCurrentPhase: phase.bits(), ..self.phase_info };
        let (converter, mut status) = (self.objects.converter(), Status::OK.bits());
        // SAFETY: each argument outlives the call.
        self.check(unsafe {
            com_call!(
                self.transform,
                ProcessPhase(ptr::null_mut(), &source, &mut destination, converter, &info, &mut status)
            )
        })?;
        Status::from_bits(status).ok_or_else(|| Error(format!("the status {status:#x} has unknown bits")))
    }

    /// The destination cells.
    pub fn written(&self) -> Result<Cells, Error> {
        self.destination.read()
    }

    /// `OnTransformComplete`.
    pub fn complete(&mut self) -> Result<(), Error> {
        let (mut source, mut destination) = (self.source.lend(false), self.destination.lend(false));
        let converter = self.objects.converter();
        // SAFETY: both rows outlive the call.
        self.check(unsafe {
            com_call!(
                self.transform,
                OnTransformComplete(ptr::null_mut(), &mut source, &mut destination, converter)
            )
        })
    }

    /// Turns the result of a failed call into its error records, or the text of its panic.
    pub fn check(&mut self, code: HRESULT) -> Result<(), Error> {
        if code >= 0 {
            return Ok(());
        }
        // SAFETY: the text becomes ours.
        let panic = unsafe { Bstr::from_raw(self.info.pfnTakeException.expect("the SDK sets it")()) };
        Err(Error(self.take_message() + &panic.to_string()))
    }

    /// The error records since this was last called, or else the converter's reason. Lines for the log
    /// go to [`log`](Self::log).
    pub fn take_message(&mut self) -> String {
        let news = self.objects.take_news();
        self.log.extend(news.log.into_iter().map(|(_, line)| line));
        if news.records.is_empty() {
            news.conversion.map(|failure| failure.reason).unwrap_or_default()
        } else {
            news.records.join("; ")
        }
    }
}

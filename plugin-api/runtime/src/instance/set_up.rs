//! The calls that come before the first phase: `create`, `initialize`, `describe` and `validate`, in that order.

use std::{ptr, slice};

use dtspump_plugin::cell::{self, ColumnInfos};
use dtspump_plugin::com::{Bstr, Com, Interface};
use dtspump_plugin::sys::*;
use dtspump_plugin::{Column, Output, Phases, TransformFlags, com_call};

use super::class::text;
use super::{Instance, Statefulness, TransformClass, TransformInterfaces, optional};
use crate::binding::{BoundColumn, DestinationRow, SourceRow};
use crate::failure::{TransformError, TransformErrorCause};
use crate::log::Log;
use crate::objects::{HostObjects, parameter_variant};
use crate::tracker::{CallTracker, Method};
use crate::variables::Parameter;

/// What a package says about how a transform is run.
#[derive(Clone, Copy, Default)]
pub struct InstanceOptions {
    /// The conversions that the transform may make.
    pub flags: TransformFlags,
    /// The phases that are on, if not all are.
    pub phases: Option<Phases>,
    /// Whether text is bound as UTF-16.
    pub utf16: bool,
    /// Whether the transform is row-independent, whatever it says itself.
    pub parallel: Option<bool>,
    /// Whether a resumed task may start the transform afresh.
    pub stateless: bool,
}

impl Instance {
    /// Makes an instance of `class` on this thread, and calls none of its transform methods.
    pub fn create(
        class: &TransformClass,
        name: &str,
        objects: HostObjects,
        tracker: CallTracker,
    ) -> Result<Self, TransformError> {
        let base = tracker.during(Method::Create, || class.create()).map_err(|result| TransformError {
            transform: name.to_owned(),
            row: None,
            cause: TransformErrorCause::FailedCall { method: Method::Create, result, has_messages: false },
            reason: class.take_exception().unwrap_or_default(),
        })?;
        let phased = tracker.during(Method::QueryInterface, || base.query());
        Ok(Self {
            interfaces: Some(TransformInterfaces { base, phased }),
            name: name.to_owned(),
            class: class.clone(),
            state: ptr::null_mut(),
            phases: Phases::empty(),
            is_row_independent: false,
            statefulness: Statefulness::Unknown,
            preserves_cells: false,
            owes_closing_call: false,
            has_row: false,
            has_thrown: false,
            conversion: None,
            source: SourceRow::new(&[], false),
            destination: DestinationRow::new(&[], false, TransformFlags::default()),
            objects,
            tracker,
        })
    }

    /// The transform's interface `I`, if it has that.
    pub fn query<I: Interface>(&self) -> Option<Com<I>> {
        self.tracker.during(Method::QueryInterface, || self.interfaces().base.query())
    }

    /// The keys that the transform's table of parameters may have, if it says.
    pub fn parameter_names(&self) -> Option<Vec<String>> {
        let (description, mut names, mut count) = (self.query::<IDTSTransformDescription>()?, ptr::null(), 0);
        let _entered = self.tracker.enter(Method::GetParameterNames);
        // SAFETY: with S_OK, the transform has lent that many strings until the next such call.
        unsafe {
            let result = com_call!(description, GetParameterNames(&mut names, &mut count));
            let names = (result == S_OK).then(|| lent(names, count))?;
            Some(names.iter().filter(|name| !name.is_null()).map(|&name| text(name)).collect())
        }
    }

    /// The transform's version, if it gives one that is not empty.
    pub fn version(&self) -> Option<String> {
        let (description, mut version) = (self.query::<IDTSTransformDescription>()?, ptr::null());
        // SAFETY: with S_OK, the transform has lent null or a C string until the next such call.
        let given =
            unsafe { (com_call!(description, GetVersion(&mut version)) == S_OK).then(|| text(version)) };
        given.filter(|version| !version.is_empty())
    }

    /// Makes the calls from `SetExtendedInfo` to the last `AddVariable`.
    pub fn initialize(&mut self, parameters: &Parameter, log: Log<'_>) -> Result<(), TransformError> {
        if let Some(phased) = &self.interfaces().phased {
            let _entered = self.tracker.enter(Method::SetExtendedInfo);
            // SAFETY: the services object is counted, so the transform may keep it.
            let result = unsafe { com_call!(phased, SetExtendedInfo(self.objects.services())) };
            self.check(Method::SetExtendedInfo, optional(result), None, log)?;
        }
        let (name, parameters) = (Bstr::new(&self.name), parameter_variant(parameters));
        let (base, mut state) = (&self.interfaces().base, self.state);
        let _entered = self.tracker.enter(Method::Initialize);
        // SAFETY: the name and the parameters are lent for the call.
        let result = unsafe { com_call!(base, Initialize(name.as_raw(), parameters.as_raw(), &mut state)) };
        self.state = state;
        self.check(Method::Initialize, result, None, log)?;

        for index in 0..self.objects.variables().len() {
            let (name, value) = &self.objects.variables()[index];
            let (base, name) = (&self.interfaces().base, Bstr::new(name));
            let _entered = self.tracker.enter(Method::AddVariable);
            // SAFETY: as for `Initialize`.
            let result = unsafe { com_call!(base, AddVariable(state, name.as_raw(), TRUE, value.as_raw())) };
            self.check(Method::AddVariable, result, None, log)?;
        }
        Ok(())
    }

    /// The destination columns that the transform writes, if it can tell. `listed` are those that the package names.
    pub fn describe<'a>(
        &mut self,
        source: impl IntoIterator<Item = &'a Column>,
        listed: Option<&[&str]>,
        utf16: bool,
        log: Log<'_>,
    ) -> Result<Option<Vec<Output>>, TransformError> {
        let Some(description) = self.query::<IDTSTransformDescription>() else { return Ok(None) };
        let mut source = ColumnInfos::new(source, utf16);
        let mut names = listed
            .map(|names| ColumnInfos::with_optional_types(names.iter().map(|&name| (name, None)), false));
        let (source, names, mut written) =
            (source.metadata(), names.as_mut().map(ColumnInfos::metadata), ptr::null());
        let names = names.as_ref().map_or(ptr::null(), ptr::from_ref);
        let _entered = self.tracker.enter(Method::DescribeColumns);
        // SAFETY: both lists outlive the call.
        let result =
            unsafe { com_call!(description, DescribeColumns(self.state, &source, names, &mut written)) };
        self.check(Method::DescribeColumns, optional(result), None, log)?;
        if result != S_OK || written.is_null() {
            return Ok(None);
        }
        // SAFETY: with S_OK, the transform has lent a list of columns until the next such call.
        let infos = unsafe { lent((*written).rgDBColumnInfo, (*written).cColumns) };
        // SAFETY: their names are lent with them.
        let described = infos.iter().map(|info| match unsafe { cell::column(info) } {
            Ok(column) => Output { column_type: Some(column.column_type()), name: column.name },
            Err(name) => Output { name, column_type: None },
        });
        Ok(Some(described.collect()))
    }

    /// Shows the transform its columns, binds them to cells, and asks for its phases.
    pub fn validate(
        &mut self,
        source: &[BoundColumn],
        destination: &[BoundColumn],
        options: InstanceOptions,
        log: Log<'_>,
    ) -> Result<(), TransformError> {
        let InstanceOptions { flags, phases, utf16, parallel, stateless } = options;
        let promise = self.promises_independence(log)?;
        self.source = SourceRow::new(source, utf16);
        self.destination = DestinationRow::new(destination, utf16, flags);
        self.validate_schema(options, log)?;
        let bound = self.source.bind(source, utf16).and_then(|()| self.destination.bind(destination, utf16));
        bound.map_err(|reason| self.error(None, TransformErrorCause::Breach, reason))?;

        let (result, claimed) = self.claimed_phases().unwrap_or((S_OK, Phases::TRANSFORM));
        self.check(Method::GetTransformServerInfo, result, None, log)?;
        self.phases = claimed & phases.unwrap_or(Phases::all());
        if self.phases.is_empty() {
            let reason = "it supports none of the phases that are on, so it would never be called";
            return Err(self.error(None, TransformErrorCause::Breach, reason.into()));
        }
        self.preserves_cells = flags.contains(TransformFlags::PRESERVE_DEST_ROWS);
        self.is_row_independent =
            parallel.unwrap_or(promise) && self.phases == Phases::TRANSFORM && !self.preserves_cells;
        if stateless {
            self.statefulness = Statefulness::Vouched;
        } else if promise || self.is_row_independent {
            self.statefulness = Statefulness::RowIndependent;
        }
        self.objects.set_row_independent(self.is_row_independent);
        Ok(())
    }

    /// Whether the transform says that it is row-independent, or else whether its class does.
    pub fn promises_independence(&mut self, log: Log<'_>) -> Result<bool, TransformError> {
        let description = self.query::<IDTSTransformDescription>();
        let _entered = self.tracker.enter(Method::IsRowIndependent);
        // SAFETY: the state is the transform's own.
        let result =
            description.map_or(E_NOTIMPL, |it| unsafe { com_call!(it, IsRowIndependent(self.state)) });
        self.check(Method::IsRowIndependent, optional(result), None, log)?;
        Ok(if result == E_NOTIMPL { self.class.is_row_independent() } else { result == S_OK })
    }

    /// The result of `GetTransformServerInfo` and all the bits that it claims as phases, if the transform has it.
    pub fn claimed_phases(&self) -> Option<(HRESULT, Phases)> {
        let (phased, mut claimed) = (self.interfaces().phased.as_ref()?, Phases::TRANSFORM.bits());
        let _entered = self.tracker.enter(Method::GetTransformServerInfo);
        // SAFETY: the help text is not asked for.
        let result = unsafe { com_call!(phased, GetTransformServerInfo(ptr::null_mut(), &mut claimed)) };
        Some((result, Phases::from_bits_retain(claimed)))
    }

    fn validate_schema(&mut self, options: InstanceOptions, log: Log<'_>) -> Result<(), TransformError> {
        let (flags, phases) = (options.flags.bits(), options.phases.unwrap_or(Phases::all()).bits());
        let (source, destination) = (self.source.columns.metadata(), self.destination.columns.metadata());
        if let Some(phased) = &self.interfaces().phased {
            let _entered = self.tracker.enter(Method::PreValidateSchema);
            // SAFETY: the columns live as long as `self`.
            let result =
                unsafe { com_call!(phased, PreValidateSchema(&source, &destination, flags, phases)) };
            self.check(Method::PreValidateSchema, optional(result), None, log)?;
        }
        let (base, (source, destination, converter)) = (&self.interfaces().base, self.call_arguments());
        let _entered = self.tracker.enter(Method::ValidateSchema);
        // SAFETY: as above.
        let result =
            unsafe { com_call!(base, ValidateSchema(self.state, source, destination, converter, flags)) };
        self.check(Method::ValidateSchema, result, None, log)?;
        self.owes_closing_call = true;
        Ok(())
    }
}

/// # Safety
/// `items` is null, or points at `count` items that outlast `'a`.
pub(super) unsafe fn lent<'a, T>(items: *const T, count: ULONG) -> &'a [T] {
    // SAFETY: the caller's promise.
    if items.is_null() { &[] } else { unsafe { slice::from_raw_parts(items, count as usize) } }
}

//! The calls that come before the first row. What goes wrong here is a mistake in the package.

use std::ffi::CStr;
use std::{ptr, slice};

use dtspump_core::crash::{Method, Trail};
use dtspump_core::rows::{EndColumn, Slot};
use dtspump_package::{PackageError, TextBinding, TransformSpec, some_of};
use dtspump_plugin::cell::{self, ColumnInfos};
use dtspump_plugin::com::{Bstr, Com};
use dtspump_plugin::sys::*;
use dtspump_plugin::{Column, ColumnType, Phases, TransformFlags, com_call};
use dtspump_runtime::variables::Parameter;

use super::answer::explain_failed_call;
use super::{Faces, Instance, Log, Statefulness, optional};
use crate::binding::{DestinationRow, SourceRow};
use crate::load::Class;
use crate::objects::{Surroundings, parameter_variant};

/// All that it takes to make an instance, on any thread.
pub struct Recipe {
    pub name: String,
    pub class: Class,
    pub spec: TransformSpec,
}

/// A transform's own columns.
pub struct Columns {
    pub source: Vec<(EndColumn, Slot)>,
    pub destination: Vec<EndColumn>,
}

/// A column that a transform says it writes.
pub struct Described {
    pub name: String,
    pub column_type: Option<ColumnType>,
}

impl Recipe {
    fn flags(&self) -> TransformFlags {
        self.spec.flags.as_deref().copied().unwrap_or_default()
    }

    fn allowed_phases(&self) -> Phases {
        self.spec.phases.as_deref().copied().unwrap_or(Phases::all())
    }

    fn is_utf16(&self) -> bool {
        self.spec.text == TextBinding::Utf16
    }

    fn error(&self, message: String) -> PackageError {
        self.spec.plugin.error(format!("transform {}: {message}", self.name)).of_transform(&self.name)
    }
}

impl Instance {
    /// Creates it, and calls it up to the last `AddVariable`.
    pub fn start(recipe: &Recipe, surroundings: &Surroundings, log: Log<'_>) -> Result<Self, PackageError> {
        let mut instance = Self::create(recipe, surroundings)?;
        instance.introduce(recipe, log)?;
        Ok(instance)
    }

    pub fn create(recipe: &Recipe, surroundings: &Surroundings) -> Result<Self, PackageError> {
        let (name, plugin) = (&recipe.name, recipe.spec.plugin.as_str());
        let trail = Trail::new(&if name == plugin { name.clone() } else { format!("{name} ({plugin})") });
        let first = trail.during(Method::Create, || recipe.class.create()).map_err(|result| {
            recipe.error(explain_failed_call(
                "creating it",
                result,
                &Vec::from_iter(recipe.class.take_exception()),
            ))
        })?;
        Ok(Self {
            faces: Some(Faces { second: trail.during(Method::QueryInterface, || first.query()), first }),
            name: recipe.name.clone(),
            class: recipe.class.clone(),
            state: ptr::null_mut(),
            phases: Phases::empty(),
            is_row_independent: false,
            statefulness: Statefulness::Unknown,
            preserves_cells: recipe.flags().contains(TransformFlags::PRESERVE_DEST_ROWS),
            owes_closing_call: false,
            has_row: false,
            conversion: None,
            width: 0,
            source: SourceRow::new(&[], false),
            destination: DestinationRow::new(&[], false, recipe.flags()),
            objects: surroundings.objects(recipe.flags()),
            trail,
        })
    }

    /// The calls from its creation to the last `AddVariable`.
    pub fn introduce(&mut self, recipe: &Recipe, log: Log<'_>) -> Result<(), PackageError> {
        self.check_parameter_names(recipe)?;
        self.initialize(recipe, log).map_err(|message| recipe.error(message))
    }

    pub(super) fn description(&self) -> Option<Com<IDTSTransformDescription>> {
        self.trail.during(Method::QueryInterface, || self.faces().first.query())
    }

    /// The keys that its table of parameters may have, if it says.
    pub fn parameter_names(&self) -> Option<Vec<String>> {
        let (description, mut names, mut count) = (self.description()?, ptr::null(), 0);
        let _entered = self.trail.enter(Method::GetParameterNames);
        // SAFETY: with S_OK, the transform has lent that many strings until the next such call.
        unsafe {
            (com_call!(description, GetParameterNames(&mut names, &mut count)) == S_OK).then(|| {
                let names = lent(names, count).iter().filter(|name| !name.is_null());
                names.map(|&name| CStr::from_ptr(name).to_string_lossy().into_owned()).collect()
            })
        }
    }

    fn check_parameter_names(&self, recipe: &Recipe) -> Result<(), PackageError> {
        let Parameter::Table(given) = &*recipe.spec.parameters else { return Ok(()) };
        let Some(known) = self.parameter_names() else { return Ok(()) };
        match given.iter().find(|(key, _)| !known.iter().any(|name| name == key)) {
            Some((key, _)) => Err(recipe
                .spec
                .parameter_error(key, format!("transform {} has no parameter `{key}`", recipe.name))
                .help("it takes none")
                .suggest(key, &known)),
            None => Ok(()),
        }
    }

    fn initialize(&mut self, recipe: &Recipe, log: Log<'_>) -> Result<(), String> {
        if let Some(second) = &self.faces().second {
            let _entered = self.trail.enter(Method::SetExtendedInfo);
            // SAFETY: the services object is counted, so the transform may keep it.
            let result = unsafe { com_call!(second, SetExtendedInfo(self.objects.services())) };
            self.check_call("SetExtendedInfo", optional(result), None, log)?;
        }
        let (name, parameters, mut state) =
            (Bstr::new(&self.name), parameter_variant(&recipe.spec.parameters), self.state);
        let _entered = self.trail.enter(Method::Initialize);
        // SAFETY: the name and the parameters are lent for the call.
        let result = unsafe {
            com_call!(self.faces().first, Initialize(name.as_raw(), parameters.as_raw(), &mut state))
        };
        self.state = state;
        self.check_call("Initialize", result, None, log)?;

        for index in 0..self.objects.variables().len() {
            let (name, value) = &self.objects.variables()[index];
            let name = Bstr::new(name);
            let _entered = self.trail.enter(Method::AddVariable);
            // SAFETY: as for `Initialize`.
            let result = unsafe {
                com_call!(self.faces().first, AddVariable(state, name.as_raw(), TRUE, value.as_raw()))
            };
            self.check_call("AddVariable", result, None, log)?;
        }
        Ok(())
    }

    /// The destination columns that it writes, if it can tell. `listed` are those that the package names.
    pub fn describe(
        &mut self,
        recipe: &Recipe,
        source: &[(EndColumn, Slot)],
        listed: Option<&[&str]>,
        log: Log<'_>,
    ) -> Result<Option<Vec<Described>>, PackageError> {
        let Some(description) = self.description() else {
            return Ok(None);
        };
        let mut source = ColumnInfos::new(source.iter().map(|(end, _)| &end.column), recipe.is_utf16());
        let mut names = listed
            .map(|names| ColumnInfos::with_optional_types(names.iter().map(|&name| (name, None)), false));
        let (source, names, mut written) =
            (source.metadata(), names.as_mut().map(ColumnInfos::metadata), ptr::null());
        let names = names.as_ref().map_or(ptr::null(), ptr::from_ref);
        let _entered = self.trail.enter(Method::DescribeColumns);
        // SAFETY: both lists outlive the call.
        let result =
            unsafe { com_call!(description, DescribeColumns(self.state, &source, names, &mut written)) };
        self.check_call("DescribeColumns", optional(result), None, log)
            .map_err(|message| recipe.error(message))?;
        if result != S_OK || written.is_null() {
            return Ok(None);
        }
        // SAFETY: with S_OK, the transform has lent a list of columns until the next such call.
        let columns = unsafe {
            lent((*written).rgDBColumnInfo, (*written).cColumns).iter().map(|info| cell::column(info))
        };
        let described = columns.map(|column| match column {
            Ok(column) => Described { column_type: Some(column.column_type()), name: column.name },
            Err(name) => Described { name, column_type: None },
        });
        Ok(Some(described.collect()))
    }

    /// Shows it its columns, and binds them.
    pub fn validate(&mut self, recipe: &Recipe, columns: &Columns, log: Log<'_>) -> Result<(), PackageError> {
        let promise = self.promises_independence(log).map_err(|message| recipe.error(message))?;
        self.validate_schema(recipe, columns, log).map_err(|message| {
            let source = list(columns.source.iter().map(|(end, _)| &end.column));
            recipe.error(message).help(format!(
                "it was given {source} to read, and {} to write",
                list(columns.destination.iter().map(|end| &end.column))
            ))
        })?;
        self.bind(recipe, columns, log).map_err(|message| recipe.error(message))?;
        self.is_row_independent = recipe.spec.parallel.as_deref().copied().unwrap_or(promise)
            && self.phases == Phases::TRANSFORM
            && !self.preserves_cells;
        if recipe.spec.stateless {
            self.statefulness = Statefulness::Vouched;
        } else if promise || self.is_row_independent {
            self.statefulness = Statefulness::RowIndependent;
        }
        self.objects.set_row_independent(self.is_row_independent);
        Ok(())
    }

    pub fn promises_independence(&mut self, log: Log<'_>) -> Result<bool, String> {
        let description = self.description();
        let _entered = self.trail.enter(Method::IsRowIndependent);
        // SAFETY: the state is the transform's own.
        let result =
            description.map_or(E_NOTIMPL, |it| unsafe { com_call!(it, IsRowIndependent(self.state)) });
        self.check_call("IsRowIndependent", optional(result), None, log)?;
        Ok(if result == E_NOTIMPL { self.class.is_row_independent() } else { result == S_OK })
    }

    fn validate_schema(&mut self, recipe: &Recipe, columns: &Columns, log: Log<'_>) -> Result<(), String> {
        self.width = columns.destination.len();
        self.source = SourceRow::new(&columns.source, recipe.is_utf16());
        self.destination = DestinationRow::new(&columns.destination, recipe.is_utf16(), recipe.flags());
        let (flags, phases) = (recipe.flags().bits(), recipe.allowed_phases().bits());
        let (source, destination) = (self.source.metadata(), self.destination.metadata());
        if let Some(second) = &self.faces().second {
            let _entered = self.trail.enter(Method::PreValidateSchema);
            // SAFETY: the columns live as long as `self`.
            let result =
                unsafe { com_call!(second, PreValidateSchema(&source, &destination, flags, phases)) };
            self.check_call("PreValidateSchema", optional(result), None, log)?;
        }
        let (source, destination, converter) =
            (self.source.row(), self.destination.row(), self.objects.converter());
        let _entered = self.trail.enter(Method::ValidateSchema);
        // SAFETY: as above.
        let result = unsafe {
            com_call!(self.faces().first, ValidateSchema(self.state, source, destination, converter, flags))
        };
        self.check_call("ValidateSchema", result, None, log)?;
        self.owes_closing_call = true;
        Ok(())
    }

    fn bind(&mut self, recipe: &Recipe, columns: &Columns, log: Log<'_>) -> Result<(), String> {
        self.source.bind(&columns.source, recipe.is_utf16())?;
        self.destination.bind(&columns.destination, recipe.is_utf16())?;
        let mut supported = Phases::TRANSFORM.bits();
        if let Some(second) = &self.faces().second {
            let _entered = self.trail.enter(Method::GetTransformServerInfo);
            // SAFETY: the help text is not asked for.
            let result =
                unsafe { com_call!(second, GetTransformServerInfo(ptr::null_mut(), &mut supported)) };
            self.check_call("GetTransformServerInfo", result, None, log)?;
        }
        self.phases = Phases::from_bits_truncate(supported) & recipe.allowed_phases();
        if self.phases.is_empty() {
            return Err("it supports none of the phases that are on, so it would never be called".into());
        }
        Ok(())
    }
}

/// # Safety
/// `items` is null, or points at `count` items that outlast `'a`.
pub(super) unsafe fn lent<'a, T>(items: *const T, count: ULONG) -> &'a [T] {
    // SAFETY: the caller's promise.
    if items.is_null() { &[] } else { unsafe { slice::from_raw_parts(items, count as usize) } }
}

fn list<'a>(columns: impl ExactSizeIterator<Item = &'a Column>) -> String {
    match columns.len() {
        0 => "no columns".into(),
        _ => some_of(columns.map(|it| format!("`{}` ({})", it.name, it.column_type())), 8),
    }
}

//! What the host offers a transform besides rows.

use std::ffi::{CStr, OsStr};
use std::path::{Path, PathBuf};
use std::ptr;

use serde::de::DeserializeOwned;

use crate::com::{Bstr, Com, Variant};
use crate::sys::*;
use crate::{Error, Result, com_call, parameters};

/// How much a line of the log matters. No level fails anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
pub enum Level {
    /// A line for the plugin's author.
    Debug = DTSLogLevel_Debug,
    /// A line for the user.
    Info = DTSLogLevel_Info,
    /// Something may be wrong.
    Warning = DTSLogLevel_Warning,
    /// Something is wrong.
    Error = DTSLogLevel_Error,
}

/// One entry of `DTSErrorRecords`.
#[derive(Clone, Copy, Debug, Default)]
pub struct ErrorRecord<'a> {
    /// The error's number.
    pub number: i32,
    /// The number that a library or a database gave it.
    pub native_error: i32,
    /// The message.
    pub description: &'a str,
    /// What raised it.
    pub source: &'a str,
}

/// The log, the error records, the variables and the facts of the run.
#[derive(Clone, Debug, Default)]
pub struct Host {
    pub(crate) name: String,
    services: Option<Com<IDTSHostServices>>,
    records: Option<Com<IDTSErrorRecords>>,
    objects: Vec<(String, Variant)>,
}

impl Host {
    pub(crate) fn set_services(&mut self, services: Option<Com<IDTSHostServices>>) {
        if let Some(services) = &services {
            let mut records = ptr::null_mut();
            // SAFETY: the slot hands over a reference, or leaves the pointer null.
            self.records = unsafe {
                com_call!(services, GetErrorRecords(&mut records));
                Com::from_raw(records)
            };
        }
        self.services = services;
    }

    pub(crate) fn add_object(&mut self, name: String, value: Variant) {
        if name == wzDTSErrorRecords {
            self.records = value.query();
        }
        self.objects.push((name, value));
    }

    /// This transform's name in the package.
    pub fn transform_name(&self) -> &str {
        &self.name
    }

    /// Writes a line to the run's log.
    pub fn log(&self, level: Level, text: &str) {
        if let Some(services) = &self.services {
            // SAFETY: the text ends in a NUL, and outlives the call.
            unsafe { com_call!(services, Log(level as DTSLogLevel, Bstr::new(text).as_raw())) };
        }
    }

    /// Adds to this call's message. The host shows it if the row fails, or if the status has `INFO`.
    /// Returning an [`Error`] does this for you.
    pub fn add_record(&self, record: ErrorRecord<'_>) {
        let Some(records) = &self.records else { return };
        let ErrorRecord { number, native_error, description, source } = record;
        let description = Bstr::new(description);
        let source = if source.is_empty() { Bstr::default() } else { Bstr::new(source) };
        let (description, source) = (description.as_raw(), source.as_raw());
        // SAFETY: each string is null or outlives the call.
        unsafe { com_call!(records, Add(number, native_error, description, source, ptr::null_mut(), 0)) };
    }

    /// Forgets the records of this call.
    pub fn clear_records(&self) {
        if let Some(records) = &self.records {
            // SAFETY: the slot takes no arguments.
            unsafe { com_call!(records, Clear()) };
        }
    }

    /// Where a path from the package leads: a relative one starts at the package's folder.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        let mut folder = ptr::null();
        // SAFETY: the slot gives a path in the system's encoding that ends in a NUL, or leaves it null.
        unsafe {
            if let Some(services) = &self.services {
                com_call!(services, GetPackageFolder(&mut folder));
            }
            let folder = if folder.is_null() { &[] } else { CStr::from_ptr(folder).to_bytes() };
            Path::new(OsStr::from_encoded_bytes_unchecked(folder)).join(path)
        }
    }

    /// Whether the run is a preview or a check. If so, write no file and start no program.
    pub fn is_preview(&self) -> bool {
        // SAFETY: the slot takes no arguments.
        self.services.as_ref().is_some_and(|services| unsafe { com_call!(services, IsPreview()) } == S_OK)
    }

    /// Whether the run has been cancelled. It is cheap: poll it in any loop that may be long, and return
    /// [`Error::cancelled`].
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        // SAFETY: the slot takes no arguments.
        self.services.as_ref().is_some_and(|services| unsafe { com_call!(services, IsCancelled()) } == S_OK)
    }

    /// One of the objects that the header lists under `IDTSObjectFactory`, if this host has it.
    pub fn create_object(&self, name: &str) -> Option<Com<IDispatch>> {
        let (factory, mut object) = (self.services.as_ref()?.query::<IDTSObjectFactory>()?, ptr::null_mut());
        // SAFETY: the name outlives the call, and the slot hands over a reference or leaves the pointer null.
        unsafe {
            com_call!(factory, CreateObject(Bstr::new(name).as_raw(), &mut object));
            Com::from_raw(object)
        }
    }

    /// The global variable of this name, which is made if there is none. Find it once, and keep it.
    pub fn variable(&self, name: &str) -> Result<Variable> {
        let table = self.variable_table()?;
        Ok(Variable { index: table.find(&Bstr::new(name))?, table })
    }

    /// Every global variable that there is now.
    pub fn variables(&self) -> Result<Vec<Variable>> {
        let table = self.variable_table()?;
        Ok((0..table.count()?).map(|index| Variable { table: table.clone(), index }).collect())
    }

    fn variable_table(&self) -> Result<Com<IDTSNamedValues>> {
        let table = self.object(wzDTSGlobalVariables).and_then(Variant::query);
        table.ok_or_else(|| Error::fatal("the host has given no global variables"))
    }

    /// What the host has delivered through `AddVariable`, by name: `DTSErrorRecords`,
    /// `DTSGlobalVariables`, `DTSLookups`, and any objects of the product that embeds it.
    pub fn objects(&self) -> &[(String, Variant)] {
        &self.objects
    }

    /// One of [`objects`](Self::objects).
    pub fn object(&self, name: &str) -> Option<&Variant> {
        self.objects.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }
}

/// One global variable, shared by the package's tasks.
#[derive(Clone, Debug)]
pub struct Variable {
    table: Com<IDTSNamedValues>,
    index: LONG,
}

impl Variable {
    /// The variable's name.
    pub fn name(&self) -> Result<String> {
        Ok(self.table.name(self.index)?.to_string())
    }

    /// The variable's value, as it is. One that was never set is Empty.
    pub fn value(&self) -> Result<Variant> {
        Ok(self.table.get(self.index)?)
    }

    /// The variable's value, read as parameters are. Empty and NULL are `None` to an `Option`.
    pub fn get<T: DeserializeOwned>(&self) -> Result<T> {
        match parameters::read(&self.value()?) {
            Ok(value) => Ok(value),
            Err(error) => Err(Error::row(format_args!("variable `{}`: {error}", self.name()?))),
        }
    }

    /// Sets the variable's value.
    pub fn set(&self, value: impl Into<Variant>) -> Result<()> {
        Ok(self.table.set(self.index, &value.into())?)
    }
}

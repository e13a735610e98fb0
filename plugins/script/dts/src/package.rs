//! `DTS.Package`, on the host's `DTSPump.Package`.

use std::cell::Cell;

use dtspump_automation::{Arguments, Error, Fault, MemberId, Object, Result, Variant, members, object_class};
use dtspump_plugin::com::Com;
use dtspump_plugin::sys::IDispatch;

use crate::bridge::call;
use crate::files::refuse_drive;
use crate::variables::Variables;

pub(crate) struct Package {
    object: Com<IDispatch>,
    /// `FailOnError`, which scripts set as a habit. A package that fails always raises an error.
    fails_on_error: Cell<bool>,
}

members!(Member { LoadFromStorageFile, GlobalVariables, Execute, FailOnError, UnInitialize });

impl Package {
    pub fn new(object: Com<IDispatch>) -> Self {
        Self { object, fails_on_error: Cell::new(true) }
    }

    fn load(&self, path: &str) -> Result<()> {
        refuse_drive(path)?;
        match call(&self.object, "Load", &[path.replace('\\', "/").as_str().into()]) {
            // DTS would have read it.
            Err(error) if path.to_ascii_lowercase().ends_with(".dts") => Err(error.into_refusal()),
            loaded => loaded.map(drop),
        }
    }

    fn variables(&self) -> Result<Variables> {
        Ok(Variables::new(call(&self.object, "Variables", &[])?.query().ok_or(Fault::NoAutomation)?))
    }
}

impl Object for Package {
    object_class!(
        "Package",
        Member,
        lacking = "AutoCommitTransaction Connections CreationDate CreatorComputerName CreatorName Description \
         ExplicitGlobalVariables GetLastExecutionLineage GetSavedPackageInfos LoadFromRepository \
         LoadFromSQLServer LogFileName LogServerName LogToSQLServer MaxConcurrentSteps Name PackageID \
         Properties RemoveFromRepository RemoveFromSQLServer SaveAs SaveToRepository SaveToSQLServer \
         SaveToStorageFile Steps Tasks TransactionIsolationLevel UseTransaction VersionID \
         WriteCompletionStatusToNTEventLog"
    );

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        match Member::of(member)? {
            Member::LoadFromStorageFile => self.load(&arguments.text(0)?.to_str_lossy())?,
            Member::Execute => drop(call(&self.object, "Execute", &[])?),
            Member::GlobalVariables => return arguments.index_into(Variant::object(self.variables()?)),
            Member::FailOnError => return Ok(self.fails_on_error.get().into()),
            Member::UnInitialize => {}
        }
        Ok(Variant::Empty)
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        match Member::of(member)? {
            Member::GlobalVariables => self.variables()?.put(MemberId::DEFAULT, arguments, value)?,
            Member::FailOnError => self.fails_on_error.set(value.to_bool(arguments.locale)?),
            other => return Err(Error::read_only(format_args!("{other:?}"))),
        }
        Ok(())
    }
}

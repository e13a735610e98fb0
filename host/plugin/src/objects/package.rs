//! `DTSPump.Package`: another package, to be run from inside a transform.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use dtspump_package::Package;
use dtspump_plugin::com::{Class, ComError, Face, Variant};
use dtspump_plugin::sys::*;
use dtspump_runtime::keys::{KeyNames, with_key_names};
use dtspump_runtime::objects::dispatch::{Call, Dispatch, Member, com_error, dispatch_vtable};
use dtspump_runtime::objects::variables_object;
use dtspump_runtime::variables::Variables;

use super::{OuterRun, script_error};

pub struct LoadedPackage {
    outer: Arc<OuterRun>,
    is_preview: bool,
    loaded: RefCell<Option<(Rc<Package>, Variables)>>,
}

impl LoadedPackage {
    pub fn new(outer: Arc<OuterRun>, is_preview: bool) -> Self {
        Self { outer, is_preview, loaded: None.into() }
    }

    fn load(&self, path: &str) -> Result<(), dtspump_core::error::Error> {
        let package = Package::load(self.outer.package.folder.join(path))?;
        let variables = package.start_variables(&[])?;
        self.loaded.replace(Some((Rc::new(package), variables)));
        Ok(())
    }

    fn serve(&self, member: &str, call: Call<'_>) -> Result<Variant, ComError> {
        if member == "Load" {
            self.load(&call.text(0)?).map_err(|error| script_error(&error))?;
            return Ok(Variant::default());
        }
        let (package, variables) =
            self.loaded.borrow().clone().ok_or_else(|| com_error(E_FAIL, "no package has been loaded"))?;
        if member == "Variables" {
            return Ok(variables_object(variables).into());
        } else if self.is_preview {
            return Ok(Variant::default());
        }
        let report = (self.outer.run_inside)(&package, variables);
        let Some(error) = report.failure().map(script_error) else { return Ok(Variant::default()) };
        let task = report.tasks.last().map(|task| format!(" in task {}", task.name)).unwrap_or_default();
        Err(ComError { message: format!("the package failed{task}: {}", error.message), ..error })
    }
}

// SAFETY: the one face is made for this type.
unsafe impl Class for LoadedPackage {
    const FACES: &[Face] =
        &[Face::new(&dispatch_vtable!(IDispatchVtbl for LoadedPackage {}), &[IID_IDispatch])];
}

impl Dispatch for LoadedPackage {
    const MEMBERS: &[Member<'_>] =
        &[Member::new("Load", 1, 1), Member::new("Variables", 0, 0), Member::new("Execute", 0, 0)];

    fn invoke(&self, member: &str, call: Call<'_>) -> Result<Variant, ComError> {
        // This package was written as one, whatever the outer task was made from.
        with_key_names(KeyNames::default(), || self.serve(member, call))
    }
}

//! What `plugin check` and `plugin info` need to see of an instance, and a run does not.

use dtspump_core::crash::Method;
use dtspump_core::error::Error;
use dtspump_plugin::com::Com;
use dtspump_plugin::com_call;
use dtspump_plugin::sys::*;

use super::{Instance, Place, Reply};
use crate::binding::{DestinationRow, SourceRow};

impl Reply {
    pub fn result(self) -> HRESULT {
        self.result
    }
}

impl Instance {
    pub fn cells(&mut self) -> (&SourceRow, &mut DestinationRow) {
        (&self.source, &mut self.destination)
    }

    pub fn has_description(&self) -> bool {
        self.description().is_some()
    }

    pub fn version(&self) -> Option<String> {
        let (description, mut version) = (self.description()?, std::ptr::null());
        // SAFETY: with S_OK, the transform has lent a C string until the next such call.
        unsafe {
            let is_given = com_call!(description, GetVersion(&mut version)) == S_OK && !version.is_null();
            is_given.then(|| std::ffi::CStr::from_ptr(version).to_string_lossy().into_owned())
        }
    }

    /// All the bits that it claims as phases, if it has the second interface.
    pub fn claimed_phases(&self) -> Option<DTSTransformPhaseEnum> {
        let (second, mut claimed) = (self.faces().second.as_ref()?, 0);
        let _entered = self.trail.enter(Method::GetTransformServerInfo);
        // SAFETY: the help text is not asked for.
        unsafe { com_call!(second, GetTransformServerInfo(std::ptr::null_mut(), &mut claimed)) };
        Some(claimed)
    }

    /// The host's objects that it is lent, by name.
    pub fn lent_objects(&self) -> Vec<(String, Com<IUnknown>)> {
        let unnamed = [
            ("IDTSDataConvert", self.objects.converter().cast()),
            ("IDTSHostServices", self.objects.services()),
        ];
        // SAFETY: the objects are alive, and each interface starts with IUnknown's slots.
        let unnamed = unnamed.map(|(name, object)| (name, unsafe { Com::retain(object) }));
        let named = self.objects.variables().iter().map(|(name, value)| (name.as_str(), value.query()));
        unnamed
            .into_iter()
            .chain(named)
            .filter_map(|(name, object)| Some((name.to_owned(), object?)))
            .collect()
    }

    /// As [`Self::close`], but the host's objects stay until it is dropped.
    pub fn release(&mut self, place: &Place, outcome: HRESULT) -> Result<(), Error> {
        self.finish(place, outcome, &mut drop)
    }
}

//! What `plugin check` and `plugin info` need to see of an instance, and a run does not.

use dtspump_plugin::com::Com;
use dtspump_plugin::com_call;
use dtspump_plugin::sys::*;

use super::Instance;

impl Instance {
    /// Whether any call has failed with `E_UNEXPECTED`, as one does after an exception or a panic.
    pub fn has_thrown(&self) -> bool {
        self.has_thrown
    }

    /// The transform's version, if it says.
    pub fn version(&self) -> Option<String> {
        let (description, mut version) = (self.query::<IDTSTransformDescription>()?, std::ptr::null());
        // SAFETY: with S_OK, the transform has lent a C string until the next such call.
        unsafe {
            let is_given = com_call!(description, GetVersion(&mut version)) == S_OK && !version.is_null();
            is_given.then(|| std::ffi::CStr::from_ptr(version).to_string_lossy().into_owned())
        }
    }

    /// The host's objects that the transform is lent, by name.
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
}

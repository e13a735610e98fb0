//! One kind of transform that a loaded plugin offers.

use std::ffi::{CStr, c_char};
use std::sync::Arc;
use std::{fmt, ptr, slice};

use dtspump_plugin::com::{Bstr, Com};
use dtspump_plugin::sys::*;

/// One kind of transform. Its library is never unloaded, so the class stays valid on any thread.
#[derive(Clone)]
pub struct TransformClass {
    name: Arc<str>,
    raw: &'static DTSPluginClass,
    create: unsafe extern "C" fn(*const DTSPluginClass, *mut *mut IDTSDataPumpTransform) -> HRESULT,
    take_exception: unsafe extern "C" fn() -> BSTR,
}

// SAFETY: the class's table never changes, and the header lets any thread call both functions.
unsafe impl Send for TransformClass {}
// SAFETY: as for `Send`.
unsafe impl Sync for TransformClass {}

impl TransformClass {
    /// The classes of a plugin, or else what its table gives that the header forbids.
    ///
    /// # Safety
    /// Each pointer in `info` is null, or points at static data of the type that the header gives.
    pub unsafe fn all_of(info: &'static DTSPluginInfo) -> Result<Vec<Self>, &'static str> {
        let (create, take_exception) =
            info.pfnCreateInstance.zip(info.pfnTakeException).ok_or("no functions")?;
        if info.cClasses == 0 || info.rgClasses.is_null() {
            return Err("no classes");
        }
        let mut classes: Vec<Self> = Vec::new();
        // SAFETY: the table has that many classes, and is static.
        for raw in unsafe { slice::from_raw_parts(info.rgClasses, info.cClasses as usize) } {
            // SAFETY: it is null or a static C string.
            let name = unsafe { text(raw.pszName) };
            if name.is_empty() || raw.pfnCreate.is_none() {
                return Err("a class that lacks its name or its function");
            }
            classes.push(Self { name: name.into(), raw, create, take_exception });
        }
        Ok(classes)
    }

    /// The name that `class` in a package picks this class by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The class's `DTSClassFlag_` bits.
    pub fn flags(&self) -> u32 {
        self.raw.dwFlags
    }

    /// The line that says what the class does.
    pub fn description(&self) -> String {
        // SAFETY: it is null or a static C string.
        unsafe { text(self.raw.pszDescription) }
    }

    /// Whether the class promises that its instances can share out the rows between them.
    pub fn is_row_independent(&self) -> bool {
        self.raw.dwFlags & DTSClassFlag_RowIndependent != 0
    }

    /// Makes a transform for use on this thread. After a failure, [`take_exception`](Self::take_exception)
    /// may say why.
    pub fn create(&self) -> Result<Com<IDTSDataPumpTransform>, HRESULT> {
        let mut transform = ptr::null_mut();
        // SAFETY: the class is the library's own, and success hands over one reference.
        unsafe {
            match (self.create)(self.raw, &mut transform) {
                0.. => Com::from_raw(transform).ok_or(E_POINTER),
                failure => Err(failure),
            }
        }
    }

    /// The text of the plugin's last C++ exception or Rust panic on this thread, once.
    pub fn take_exception(&self) -> Option<String> {
        // SAFETY: the function takes nothing, and hands over a string or gives null.
        let text = unsafe { Bstr::from_raw((self.take_exception)()) };
        (!text.as_raw().is_null()).then(|| text.to_string())
    }
}

/// Two classes are equal if they are the same entry of the same plugin's table.
impl PartialEq for TransformClass {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.raw, other.raw)
    }
}

impl fmt::Debug for TransformClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TransformClass").field(&self.name).finish()
    }
}

/// # Safety
/// `pointer` is null or a C string.
pub(super) unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}

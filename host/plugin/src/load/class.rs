//! One kind of transform that a loaded plugin offers.

use std::sync::Arc;
use std::{fmt, ptr};

use dtspump_plugin::com::{Bstr, Com};
use dtspump_plugin::sys::{
    BSTR, DTSClassFlag_RowIndependent, DTSPluginClass, E_POINTER, HRESULT, IDTSDataPumpTransform,
};

/// One kind of transform. Its library is never unloaded, so it stays valid on any thread.
#[derive(Clone)]
pub struct Class {
    pub(super) name: Arc<str>,
    pub(super) raw: &'static DTSPluginClass,
    pub(super) create:
        unsafe extern "C" fn(*const DTSPluginClass, *mut *mut IDTSDataPumpTransform) -> HRESULT,
    pub(super) take_exception: unsafe extern "C" fn() -> BSTR,
}

// SAFETY: the class's table never changes, and the header lets any thread call both functions.
unsafe impl Send for Class {}
// SAFETY: as for `Send`.
unsafe impl Sync for Class {}

impl Class {
    /// The name that `class` in a package picks it by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a stock transform or a script engine.
    pub fn is_built_in(&self) -> bool {
        self.is_among(&super::stock_classes())
    }

    /// Whether it is a stock transform, which makes each column that it writes from the one at that place.
    pub fn pairs_columns(&self) -> bool {
        self.is_among(&super::own_classes(dtspump_stock::plugin_info()))
    }

    fn is_among(&self, classes: &[Self]) -> bool {
        classes.iter().any(|class| std::ptr::eq(class.raw, self.raw))
    }

    /// Its `DTSClassFlag_` bits.
    pub fn flags(&self) -> u32 {
        self.raw.dwFlags
    }

    /// The line that says what it does.
    pub fn description(&self) -> String {
        // SAFETY: it is null or a static C string.
        unsafe { super::handshake::text(self.raw.pszDescription) }
    }

    /// Whether it promises that instances can share out the rows between them.
    pub fn is_row_independent(&self) -> bool {
        self.raw.dwFlags & DTSClassFlag_RowIndependent != 0
    }

    /// Makes an instance for use on this thread. After a failure, [`take_exception`](Self::take_exception)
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

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Class").field(&self.name).finish()
    }
}

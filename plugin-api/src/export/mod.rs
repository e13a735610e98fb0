//! Offers [`Transform`]s to the host, behind the C ABI.

mod instance;
mod slots;

use std::ffi::CString;
use std::ptr;

use crate::Transform;
use crate::com::{Bstr, Com, guard, take_panic};
use crate::sys::abi_stable::library::AbiHeader;
use crate::sys::*;

/// Makes a shared library a plugin. Use it once in a `cdylib` crate.
///
/// `export!(Phone, Postcode)` offers those transforms. `export!(fn some_crate::plugin_info)` offers
/// those of a function that uses [`plugin_info!`](crate::plugin_info).
#[macro_export]
macro_rules! export {
    (fn $info:path) => {
        #[unsafe(no_mangle)]
        extern "C" fn DTSGetPluginInfo() -> *const $crate::sys::DTSPluginInfo {
            $info()
        }
    };
    ($($transform:ty),+ $(,)?) => {
        const _: () = {
            fn dts_plugin_info() -> &'static $crate::sys::DTSPluginInfo {
                $crate::plugin_info!($($transform),+)
            }
            $crate::export!(fn dts_plugin_info);
        };
    };
}

/// Gives the `&'static DTSPluginInfo` of some transforms, and exports no symbol. This is for a crate that
/// is linked into the host, beside others.
#[macro_export]
macro_rules! plugin_info {
    ($($transform:ty),+ $(,)?) => {{
        static PLUGIN: ::std::sync::OnceLock<$crate::Plugin> = ::std::sync::OnceLock::new();
        PLUGIN.get_or_init(|| $crate::Plugin::new(::std::vec![$($crate::Plugin::class::<$transform>()),+])).info()
    }};
}

/// What [`plugin_info!`](crate::plugin_info) keeps in its static. A plugin has no need to name it.
pub struct Plugin(DTSPluginInfo);

// SAFETY: all that it points at lasts for ever, and never changes.
unsafe impl Send for Plugin {}
// SAFETY: as above.
unsafe impl Sync for Plugin {}

impl Plugin {
    /// The entry for `T` in a table of classes.
    pub fn class<T: Transform>() -> DTSPluginClass {
        DTSPluginClass {
            pszName: c_string(T::NAME).into_raw(),
            pszDescription: c_string(T::DESCRIPTION).into_raw(),
            dwFlags: if T::ROW_INDEPENDENT { DTSClassFlag_RowIndependent } else { 0 },
            pfnCreate: Some(create::<T>),
        }
    }

    /// A plugin with these classes, which are never freed.
    pub fn new(classes: Vec<DTSPluginClass>) -> Self {
        static ABI_HEADER: AbiHeader = AbiHeader::VALUE;
        Self(DTSPluginInfo {
            ulAbiVersion: DTS_ABI_VERSION,
            sizes: STRUCT_SIZES,
            cClasses: classes.len() as ULONG,
            rgClasses: classes.leak().as_ptr(),
            pfnCreateInstance: Some(create_instance),
            pfnTakeException: Some(take_exception),
            pRustAbiHeader: ptr::from_ref(&ABI_HEADER).cast(),
            pRustTypeLayout: ptr::from_ref(TYPE_LAYOUT).cast(),
        })
    }

    /// The table to give to the host.
    pub fn info(&self) -> &DTSPluginInfo {
        &self.0
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

unsafe extern "C" fn create<T: Transform>(out: *mut *mut IDTSDataPumpTransform) -> HRESULT {
    let transform = guard(|| Com::new(instance::Instance::<T>::shared()).into_raw());
    // SAFETY: the host gives a place for the pointer.
    unsafe { out.write(transform.unwrap_or(ptr::null_mut())) };
    if transform.is_some() { S_OK } else { E_UNEXPECTED }
}

unsafe extern "C" fn create_instance(
    class: *const DTSPluginClass,
    out: *mut *mut IDTSDataPumpTransform,
) -> HRESULT {
    // SAFETY: the host passes one of our classes.
    unsafe { (*class).pfnCreate.map_or(E_NOTIMPL, |create| create(out)) }
}

extern "C" fn take_exception() -> BSTR {
    take_panic().map(|text| Bstr::new(&text)).unwrap_or_default().into_raw()
}

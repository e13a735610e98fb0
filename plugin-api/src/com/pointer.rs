//! A counted reference to an object.

use std::fmt;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use crate::sys::{self, HRESULT, IID, IUnknown};

/// An interface of the ABI.
///
/// # Safety
/// The type is a pointer to a `Vtable`, which starts with `IUnknown`'s slots, and `IID` is its id.
pub unsafe trait Interface: 'static {
    /// The table of functions.
    type Vtable: 'static;
    /// The id that `QueryInterface` knows it by.
    const IID: IID;
}

macro_rules! interfaces {
    ($($name:ident $vtable:ident $iid:ident;)*) => {$(
        // SAFETY: the header declares these three together.
        unsafe impl Interface for sys::$name {
            type Vtable = sys::$vtable;
            const IID: IID = sys::$iid;
        }
    )*};
}

interfaces! {
    IUnknown IUnknownVtbl IID_IUnknown;
    IDispatch IDispatchVtbl IID_IDispatch;
    IDTSDataConvert IDTSDataConvertVtbl IID_IDTSDataConvert;
    IDTSErrorRecords IDTSErrorRecordsVtbl IID_IDTSErrorRecords;
    IDTSNamedValues IDTSNamedValuesVtbl IID_IDTSNamedValues;
    IDTSHostServices IDTSHostServicesVtbl IID_IDTSHostServices;
    IDTSObjectFactory IDTSObjectFactoryVtbl IID_IDTSObjectFactory;
    IDTSDataPumpLookup IDTSDataPumpLookupVtbl IID_IDTSDataPumpLookup;
    IDTSDataPumpLookupVariant IDTSDataPumpLookupVariantVtbl IID_IDTSDataPumpLookupVariant;
    IDTSDataPumpLookups IDTSDataPumpLookupsVtbl IID_IDTSDataPumpLookups;
    IDTSDataPumpTransform IDTSDataPumpTransformVtbl IID_IDTSDataPumpTransform;
    IDTSDataPumpTransform2 IDTSDataPumpTransform2Vtbl IID_IDTSDataPumpTransform2;
    IDTSTransformDescription IDTSTransformDescriptionVtbl IID_IDTSTransformDescription;
    IDTSTransformState IDTSTransformStateVtbl IID_IDTSTransformState;
}

/// Calls a slot of a [`Com`](crate::com::Com), inside `unsafe`: `com_call!(records, Clear())`. A slot
/// that is null gives `E_NOTIMPL`.
#[macro_export]
macro_rules! com_call {
    ($object:expr, $slot:ident($($argument:expr),* $(,)?)) => {{
        let object = &$object;
        match object.vtable().$slot {
            Some(slot) => slot(object.as_raw(), $($argument),*),
            None => $crate::sys::E_NOTIMPL,
        }
    }};
}

/// One reference to an object, through its interface `I`. `Clone` is `AddRef`, and `Drop` is `Release`.
#[repr(transparent)]
pub struct Com<I: Interface>(NonNull<I>);

impl<I: Interface> Com<I> {
    /// Takes over a reference. Null gives `None`.
    ///
    /// # Safety
    /// `raw` is null, or a live object of which the caller owns one reference.
    pub unsafe fn from_raw(raw: *mut I) -> Option<Self> {
        NonNull::new(raw).map(Self)
    }

    /// Adds a reference to a borrowed object. Null gives `None`.
    ///
    /// # Safety
    /// `raw` is null or a live object.
    pub unsafe fn retain(raw: *mut I) -> Option<Self> {
        NonNull::new(raw).map(|raw| Self::clone(&ManuallyDrop::new(Self(raw))))
    }

    /// The object's pointer, to lend.
    #[inline]
    pub fn as_raw(&self) -> *mut I {
        self.0.as_ptr()
    }

    /// The object's pointer, with this reference for the receiver to release.
    pub fn into_raw(self) -> *mut I {
        ManuallyDrop::new(self).as_raw()
    }

    /// The object's table of functions.
    #[inline]
    pub fn vtable(&self) -> &I::Vtable {
        // SAFETY: an object starts with a pointer to its table, and this reference keeps it alive.
        unsafe { self.0.cast::<&I::Vtable>().read() }
    }

    /// The interface, as the `IUnknown` that it starts with.
    pub fn as_unknown(&self) -> &Com<IUnknown> {
        // SAFETY: every interface starts with IUnknown's slots, and `Com` is a transparent wrapper.
        unsafe { &*ptr::from_ref(self).cast() }
    }

    /// `QueryInterface`: the object's face `J`, if it has one.
    pub fn query<J: Interface>(&self) -> Option<Com<J>> {
        let mut face = ptr::null_mut();
        // SAFETY: on success the object has stored a reference to that face.
        unsafe {
            let result: HRESULT = com_call!(self.as_unknown(), QueryInterface(&J::IID, &mut face));
            if result >= 0 { Com::from_raw(face.cast()) } else { None }
        }
    }
}

impl<I: Interface> Clone for Com<I> {
    fn clone(&self) -> Self {
        if let Some(add_ref) = self.as_unknown().vtable().AddRef {
            // SAFETY: the object is alive.
            unsafe { add_ref(self.as_raw().cast()) };
        }
        Self(self.0)
    }
}

impl<I: Interface> Drop for Com<I> {
    fn drop(&mut self) {
        if let Some(release) = self.as_unknown().vtable().Release {
            // SAFETY: this gives up the one reference that we own.
            unsafe { release(self.as_raw().cast()) };
        }
    }
}

impl<I: Interface> fmt::Debug for Com<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Com").field(&self.0).finish()
    }
}

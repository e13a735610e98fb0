//! Rust values as objects: reference counts, `QueryInterface` and the panic barrier.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use super::barrier::{guard_with_hook_installed, install_hook};
use super::{Com, Interface};
use crate::sys::{E_NOINTERFACE, E_POINTER, E_UNEXPECTED, HRESULT, IID, IID_IUnknown, IUnknown, S_OK, ULONG};

const MAX_FACES: usize = 3;

/// A type whose values can be objects. Make one with [`Com::new`].
///
/// ```
/// use dtspump_plugin::com::{Class, Com, Face, enter};
/// use dtspump_plugin::sys::*;
/// use dtspump_plugin::{com_call, com_vtable};
///
/// struct Services {
///     preview: bool,
/// }
///
/// unsafe extern "C" fn is_preview(this: *mut IDTSHostServices) -> HRESULT {
///     unsafe { enter::<Services, 0>(this, |services| if services.preview { S_OK } else { S_FALSE }) }
/// }
///
/// unsafe impl Class for Services {
///     const FACES: &[Face] = &[Face::new(
///         &com_vtable!(IDTSHostServicesVtbl for Services, 0, {
///             IsPreview: is_preview; Log, GetErrorRecords, GetPackageFolder, IsCancelled
///         }),
///         &[IID_IDTSHostServices],
///     )];
/// }
///
/// let services = Com::<IDTSHostServices>::new(Services { preview: true });
/// assert_eq!(unsafe { com_call!(services, IsPreview()) }, S_OK);
/// ```
///
/// # Safety
/// Face `n` is made by [`com_vtable!`](crate::com_vtable) for `Self` and `n`, its slots reach the value
/// through `enter::<Self, n>`, and its table serves each id that it lists.
pub unsafe trait Class: Sized + 'static {
    /// From one to three faces. The first also answers to `IID_IUnknown`.
    const FACES: &'static [Face];
}

/// One table of functions of a [`Class`].
pub struct Face {
    vtable: *const c_void,
    ids: &'static [IID],
}

impl Face {
    /// A table, with the ids of its interface and of those that it extends.
    pub const fn new<V>(vtable: &'static V, ids: &'static [IID]) -> Self {
        Self { vtable: ptr::from_ref(vtable).cast(), ids }
    }
}

/// Makes a table for a face of a [`Class`](crate::com::Class), with `IUnknown`'s slots filled in. Slots
/// that are named after a `;` are left null.
#[macro_export]
macro_rules! com_vtable {
    ($vtable:ident for $class:ty, $face:literal, { $($slot:ident: $function:expr),* $(,)? $(; $($null:ident),*)? }) => {
        $vtable {
            QueryInterface: Some($crate::com::query_interface::<$class, _, $face>),
            AddRef: Some($crate::com::add_ref::<$class, _, $face>),
            Release: Some($crate::com::release::<$class, _, $face>),
            $($slot: Some($function),)*
            $($($null: None,)*)?
        }
    };
}

#[repr(C)]
struct Object<T> {
    vtables: [*const c_void; MAX_FACES],
    references: AtomicU32,
    tripped: AtomicBool,
    value: T,
}

impl<T: Class> Object<T> {
    #[inline(always)]
    fn from_face<I>(this: *mut I, face: usize) -> *mut Self {
        this.cast::<*const c_void>().wrapping_sub(face).cast()
    }

    fn face_for(object: *mut Self, id: &IID) -> Option<*mut c_void> {
        let face = T::FACES.iter().position(|face| *id == IID_IUnknown || face.ids.contains(id))?;
        Some(object.cast::<*const c_void>().wrapping_add(face).cast())
    }
}

impl<I: Interface> Com<I> {
    /// Makes an object of `value`. Panics if its class has no face for `I`.
    pub fn new<T: Class>(value: T) -> Self {
        const { assert!(T::FACES.len() <= MAX_FACES) };
        install_hook();
        let vtables = std::array::from_fn(|face| T::FACES.get(face).map_or(ptr::null(), |face| face.vtable));
        let object =
            Object { vtables, references: AtomicU32::new(1), tripped: AtomicBool::new(false), value };
        let face = Object::face_for(Box::into_raw(Box::new(object)), &I::IID);
        // SAFETY: the face serves `I`, and the count is one.
        face.and_then(|face| unsafe { Self::from_raw(face.cast()) })
            .expect("the class has a face for the interface")
    }

    /// The value inside an object that [`Com::new`] made.
    ///
    /// # Safety
    /// The object was made of a `T`, and this is its face `FACE`.
    pub unsafe fn value<T: Class, const FACE: usize>(&self) -> &T {
        // SAFETY: the caller vouches for the type, and this reference keeps the object alive.
        unsafe { &(*Object::<T>::from_face(self.as_raw(), FACE)).value }
    }
}

/// Runs the body of a slot behind the panic barrier. After one panic, this call and every later one
/// give `E_UNEXPECTED`, and the value is only dropped.
///
/// # Safety
/// `this` is face `FACE` of a live object that was made of a `T`.
#[inline(always)]
pub unsafe fn enter<T: Class, const FACE: usize>(
    this: *mut impl Interface,
    body: impl FnOnce(&T) -> HRESULT,
) -> HRESULT {
    // SAFETY: the caller's promise.
    let object = unsafe { &*Object::<T>::from_face(this, FACE) };
    if object.tripped.load(Ordering::Relaxed) {
        return E_UNEXPECTED;
    }
    guard_with_hook_installed(|| body(&object.value)).unwrap_or_else(|| {
        object.tripped.store(true, Ordering::Relaxed);
        E_UNEXPECTED
    })
}

/// Stores the result of a slot where the caller asked for it, if it did. Otherwise the result is never made.
///
/// # Safety
/// `out` is null or valid for a write.
pub unsafe fn hand_over<T>(out: *mut T, result: impl FnOnce() -> T) -> HRESULT {
    if out.is_null() {
        return E_POINTER;
    }
    // SAFETY: the caller's promise.
    unsafe { out.write_unaligned(result()) };
    S_OK
}

/// The slot `QueryInterface`, for [`com_vtable!`](crate::com_vtable).
///
/// # Safety
/// `this` is a face of a live object of that class, and any other argument is as the header describes it.
pub unsafe extern "C" fn query_interface<T: Class, I, const FACE: usize>(
    this: *mut I,
    id: *const IID,
    out: *mut *mut c_void,
) -> HRESULT {
    if id.is_null() || out.is_null() {
        return E_POINTER;
    }
    // SAFETY: the table that holds this function belongs to face `FACE` of a `T`.
    unsafe {
        let face = Object::face_for(Object::<T>::from_face(this, FACE), &*id);
        out.write(face.unwrap_or(ptr::null_mut()));
        if face.is_none() {
            return E_NOINTERFACE;
        }
        add_ref::<T, IUnknown, FACE>(this.cast());
    }
    S_OK
}

/// The slot `AddRef`, for [`com_vtable!`](crate::com_vtable).
///
/// # Safety
/// `this` is a face of a live object of that class, and any other argument is as the header describes it.
pub unsafe extern "C" fn add_ref<T: Class, I, const FACE: usize>(this: *mut I) -> ULONG {
    // SAFETY: the table that holds this function belongs to face `FACE` of a `T`.
    unsafe { (*Object::<T>::from_face(this, FACE)).references.fetch_add(1, Ordering::Relaxed) + 1 }
}

/// The slot `Release`, for [`com_vtable!`](crate::com_vtable).
///
/// # Safety
/// `this` is a face of a live object of that class, and any other argument is as the header describes it.
pub unsafe extern "C" fn release<T: Class, I, const FACE: usize>(this: *mut I) -> ULONG {
    let object = Object::<T>::from_face(this, FACE);
    // SAFETY: the table that holds this function belongs to face `FACE` of a `T`.
    let left = unsafe { (*object).references.fetch_sub(1, Ordering::AcqRel) - 1 };
    if left == 0 {
        // SAFETY: `Com::new` boxed it, and that was the last reference.
        guard_with_hook_installed(|| drop(unsafe { Box::from_raw(object) }));
    }
    left
}

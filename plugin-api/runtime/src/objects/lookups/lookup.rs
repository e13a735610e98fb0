//! One lookup, through its three interfaces.

use std::rc::Rc;
use std::{ptr, slice};

use dtspump_plugin::com::{Bstr, Class, ComError, Contents, Face, SafeArray, Variant, enter, hand_over};
use dtspump_plugin::sys::*;
use dtspump_plugin::{Value, com_vtable};

use super::cache::LookupCache;
use crate::keys::PARALLEL;
use crate::objects::dispatch::{Call, Dispatch, Member, com_error, dispatch_vtable, mismatch};
use crate::objects::messages::Journal;

type FirstFace = *mut IDTSDataPumpLookup;
type SecondFace = *mut IDTSDataPumpLookupVariant;

pub struct LookupObject {
    pub cache: Rc<LookupCache>,
    pub(in crate::objects) journal: Rc<Journal>,
}

#[derive(Clone, Copy)]
enum Request<'a> {
    Execute,
    Add(&'a Variant),
    Remove,
}

impl LookupObject {
    #[inline]
    fn serve<'a>(
        &self,
        request: Request<'_>,
        keys: impl Iterator<Item = &'a Variant> + Clone,
    ) -> Result<Variant, ComError> {
        let served = match request {
            Request::Execute => self.cache.execute(keys),
            // Each thread has its own cache, so the result would depend on which thread had which row.
            _ if self.journal.is_row_independent.get() => {
                let way_out = PARALLEL.set_to("false");
                let message = format!("a row-independent transform may not change the cache; set {way_out}");
                Err(com_error(E_FAIL, message))
            }
            Request::Add(answer) => self.cache.add(answer, keys).map(|()| Variant::default()),
            Request::Remove => self.cache.remove(keys).map(|()| Variant::default()),
        };
        served.map_err(|ComError { code, message }| {
            com_error(code, format!("lookup `{}` failed: {message}", self.cache.lookup.name()))
        })
    }

    /// The body of a slot. The reason for a failure becomes an error record.
    ///
    /// # Safety
    /// `out` is null or valid for a write.
    unsafe fn slot(
        &self,
        request: Request<'_>,
        keys: Result<&[Variant], ComError>,
        out: *mut VARIANT,
    ) -> HRESULT {
        // SAFETY: the caller's promise.
        unsafe {
            hand_over(out, VARIANT::default);
            match keys.and_then(|keys| self.serve(request, keys.iter())) {
                Ok(answer) => {
                    hand_over(out, || answer.into_raw());
                    S_OK
                }
                Err(error) => self.journal.report(error),
            }
        }
    }
}

/// One value, or the items of an array.
fn spread(keys: &Variant) -> &[Variant] {
    match (keys.vt() & VT_ARRAY != 0 || keys.vt() & VT_BYREF != 0).then(|| keys.contents()) {
        Some(Ok(Contents::Array(items))) => items,
        _ => slice::from_ref(keys),
    }
}

/// # Safety
/// `keys` is null or a valid array.
unsafe fn items(keys: &*mut SAFEARRAY) -> Result<&[Variant], ComError> {
    // SAFETY: the caller's promise.
    let items = unsafe { SafeArray::borrow(keys) }.map_or(Some(&[][..]), SafeArray::variants);
    items.ok_or_else(|| mismatch("a lookup's keys must be an array of VARIANTs, with one dimension"))
}

// SAFETY: each face is made for this type, and the first one's interface extends IDispatch.
unsafe impl Class for LookupObject {
    const FACES: &[Face] = &[
        Face::new(
            &dispatch_vtable!(IDTSDataPumpLookupVtbl for LookupObject {
                get_Name: name,
                get_LastRowCount: last_row_count,
                Execute: execute,
                AddToCache: add,
                RemoveFromCache: remove,
            }),
            &[IID_IDTSDataPumpLookup, IID_IDispatch],
        ),
        Face::new(
            &com_vtable!(IDTSDataPumpLookupVariantVtbl for LookupObject, 1, {
                Execute: execute_variant,
                AddToCache: add_variant,
                RemoveFromCache: remove_variant,
            }),
            &[IID_IDTSDataPumpLookupVariant],
        ),
    ];
}

impl Dispatch for LookupObject {
    const MEMBERS: &[Member<'_>] = &[
        Member::new("Execute", 0, usize::MAX),
        Member::new("AddToCache", 1, usize::MAX),
        Member::new("RemoveFromCache", 0, usize::MAX),
        Member::new("LastRowCount", 0, 0),
        Member::new("Name", 0, 0),
    ];

    #[inline]
    fn invoke(&self, member: &str, call: Call<'_>) -> Result<Variant, ComError> {
        let mut arguments = call.arguments();
        let request = match member {
            "Execute" => Request::Execute,
            "AddToCache" => Request::Add(arguments.next().expect("the count has been checked")),
            "RemoveFromCache" => Request::Remove,
            "LastRowCount" => return Ok(Value::Int(self.cache.last_row_count.get().into()).into()),
            _ => return Ok(Bstr::new(self.cache.lookup.name()).into()),
        };
        self.serve(request, arguments.flat_map(spread))
    }
}

unsafe extern "C" fn name(this: FirstFace, out: *mut BSTR) -> HRESULT {
    // SAFETY: this is a slot of the first face, and the caller keeps to the header.
    unsafe {
        enter::<LookupObject, 0>(this, |it| hand_over(out, || Bstr::new(it.cache.lookup.name()).into_raw()))
    }
}

unsafe extern "C" fn last_row_count(this: FirstFace, out: *mut LONG) -> HRESULT {
    // SAFETY: as for `name`.
    unsafe { enter::<LookupObject, 0>(this, |it| hand_over(out, || it.cache.last_row_count.get())) }
}

unsafe extern "C" fn execute(this: FirstFace, keys: *mut SAFEARRAY, out: *mut VARIANT) -> HRESULT {
    // SAFETY: as for `name`.
    unsafe { enter::<LookupObject, 0>(this, |it| it.slot(Request::Execute, items(&keys), out)) }
}

unsafe extern "C" fn add(this: FirstFace, answer: VARIANT, keys: *mut SAFEARRAY) -> HRESULT {
    // SAFETY: as for `name`.
    unsafe {
        let request = Request::Add(Variant::borrow(&answer));
        enter::<LookupObject, 0>(this, |it| it.slot(request, items(&keys), ptr::null_mut()))
    }
}

unsafe extern "C" fn remove(this: FirstFace, keys: *mut SAFEARRAY) -> HRESULT {
    // SAFETY: as for `name`.
    unsafe { enter::<LookupObject, 0>(this, |it| it.slot(Request::Remove, items(&keys), ptr::null_mut())) }
}

/// # Safety
/// `this` is the second face of a [`LookupObject`], and the rest is as the header says.
unsafe fn variant_slot(this: SecondFace, request: Request<'_>, keys: &VARIANT, out: *mut VARIANT) -> HRESULT {
    // SAFETY: the caller's promise.
    unsafe { enter::<LookupObject, 1>(this, |it| it.slot(request, Ok(spread(Variant::borrow(keys))), out)) }
}

unsafe extern "C" fn execute_variant(this: SecondFace, keys: VARIANT, out: *mut VARIANT) -> HRESULT {
    // SAFETY: this is a slot of the second face, and the caller keeps to the header.
    unsafe { variant_slot(this, Request::Execute, &keys, out) }
}

unsafe extern "C" fn add_variant(this: SecondFace, answer: VARIANT, keys: VARIANT) -> HRESULT {
    // SAFETY: as for `execute_variant`.
    unsafe { variant_slot(this, Request::Add(Variant::borrow(&answer)), &keys, ptr::null_mut()) }
}

unsafe extern "C" fn remove_variant(this: SecondFace, keys: VARIANT) -> HRESULT {
    // SAFETY: as for `execute_variant`.
    unsafe { variant_slot(this, Request::Remove, &keys, ptr::null_mut()) }
}

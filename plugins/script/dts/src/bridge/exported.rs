//! A script's object or array, as an `IDispatch` that the host can keep.

use std::mem::ManuallyDrop;
use std::thread::{self, ThreadId};
use std::{ptr, slice};

use dtspump_automation::{Arguments, Fault, Locale, MemberId, Result, Variant};
use dtspump_plugin::com::{self, Bstr, Class, Com, Face, enter, hand_over, wide_text};
use dtspump_plugin::com_vtable;
use dtspump_plugin::sys::*;

use super::{export, import};

/// A script's value with its thread. Script values count their references without atomics, so only the thread
/// that made one touches it.
pub(super) struct Exported {
    value: ManuallyDrop<Variant>,
    thread: ThreadId,
}

/// The table of every exported object. A static has one address, by which our own objects are known when they
/// come back.
static VTABLE: IDispatchVtbl = com_vtable!(IDispatchVtbl for Exported, 0, {
    GetTypeInfoCount: type_info_count,
    GetTypeInfo: type_info,
    GetIDsOfNames: ids_of_names,
    Invoke: invoke,
});

// SAFETY: the table is made for this class and face, and its slots go through `enter`.
unsafe impl Class for Exported {
    const FACES: &[Face] = &[Face::new(&VTABLE, &[IID_IDispatch])];
}

impl Exported {
    pub fn wrap(value: Variant) -> Com<IDispatch> {
        Com::new(Self { value: ManuallyDrop::new(value), thread: thread::current().id() })
    }

    /// The value, if [`Self::wrap`] made `object`.
    pub fn inside(object: &Com<IDispatch>) -> Option<Result<Variant>> {
        // SAFETY: only objects of this class have this table.
        ptr::eq(object.vtable(), &VTABLE).then(|| unsafe { object.value::<Self, 0>() }.value().cloned())
    }

    fn value(&self) -> Result<&Variant> {
        if self.thread == thread::current().id() {
            Ok(&self.value)
        } else {
            Err(Fault::Automation.refusal("the object belongs to a script on another thread"))
        }
    }

    fn call(&self, member: DISPID, flags: WORD, last_first: &[VARIANT]) -> Result<com::Variant> {
        // SAFETY: `Invoke`'s caller lends valid variants.
        let values = last_first.iter().rev().map(|raw| import(unsafe { com::Variant::borrow(raw) }));
        let mut values = values.collect::<Result<Vec<_>>>()?;
        let is_put = flags & (DISPATCH_PROPERTYPUT | DISPATCH_PROPERTYPUTREF) != 0;
        let new_value = values.pop_if(|_| is_put);
        let (member, arguments) =
            (MemberId(member.cast_unsigned()), Arguments::new(&values, Locale::unspecified()));
        export(&match (self.value()?, new_value) {
            (Variant::Object(object), Some(value)) => {
                object.put(member, arguments, value).map(|()| Variant::Empty)?
            }
            (Variant::Object(object), None) => object.get(member, arguments)?,
            (array, None) => arguments.element_of(array)?,
            _ => return Err(Fault::UnsupportedAction.into()),
        })
    }
}

impl Drop for Exported {
    fn drop(&mut self) {
        if self.value().is_ok() {
            // SAFETY: the value is not used again.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}

unsafe extern "C" fn type_info_count(_: *mut IDispatch, count: *mut UINT) -> HRESULT {
    // SAFETY: the caller gives null or a place for the count.
    unsafe { hand_over(count, || 0) }
}

unsafe extern "C" fn type_info(_: *mut IDispatch, _: UINT, _: LCID, _: *mut *mut ITypeInfo) -> HRESULT {
    E_NOTIMPL
}

unsafe extern "C" fn ids_of_names(
    this: *mut IDispatch,
    _: *const IID,
    names: *mut LPOLESTR,
    count: UINT,
    _: LCID,
    ids: *mut DISPID,
) -> HRESULT {
    if count != 1 || names.is_null() || ids.is_null() {
        return DISP_E_UNKNOWNNAME;
    }
    // SAFETY: `this` is ours, and the caller gives one name and a place for its id.
    unsafe {
        enter::<Exported, 0>(this, |exported| {
            let member = match exported.value() {
                Ok(Variant::Object(object)) => object.member(&wide_text(*names)),
                _ => None,
            };
            *ids = member.map_or(DISPID_UNKNOWN, |member| member.0.cast_signed());
            member.map_or(DISP_E_UNKNOWNNAME, |_| S_OK)
        })
    }
}

unsafe extern "C" fn invoke(
    this: *mut IDispatch,
    member: DISPID,
    _: *const IID,
    _: LCID,
    flags: WORD,
    parameters: *mut DISPPARAMS,
    result: *mut VARIANT,
    exception: *mut EXCEPINFO,
    _: *mut UINT,
) -> HRESULT {
    // SAFETY: `this` is ours, and each pointer is null or valid, as `IDispatch` requires.
    unsafe {
        enter::<Exported, 0>(this, |exported| {
            let given = parameters.as_ref().filter(|parameters| parameters.cArgs > 0);
            let given = given.map(|given| slice::from_raw_parts(given.rgvarg, given.cArgs as usize));
            match exported.call(member, flags, given.unwrap_or_default()) {
                Ok(value) if !result.is_null() => result.write(value.into_raw()),
                Ok(_) => {}
                Err(_) if exception.is_null() => return E_FAIL,
                Err(error) => {
                    let description = Bstr::new(&error.to_string()).into_raw();
                    let failure = EXCEPINFO { scode: E_FAIL, ..EXCEPINFO::default() };
                    exception.write(EXCEPINFO { bstrDescription: description, ..failure });
                    return DISP_E_EXCEPTION;
                }
            }
            S_OK
        })
    }
}

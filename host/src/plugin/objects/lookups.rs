//! `DTSLookups`, for a task that has none.

use std::ptr;
use std::rc::Rc;

use dtspump_plugin::Value;
use dtspump_plugin::com::{Class, ComError, Face, Variant, enter};
use dtspump_plugin::sys::*;

use super::dispatch::{Call, Dispatch, Member, dispatch_vtable, text_of};
use super::hand_over;
use super::news::Journal;

pub(super) struct Lookups(pub Rc<Journal>);

fn no_such_lookup(name: &str) -> ComError {
    ComError { code: DISP_E_BADINDEX, message: format!("there is no lookup `{name}`: this task has none") }
}

// SAFETY: the one face is made for this type, and its interface extends IDispatch.
unsafe impl Class for Lookups {
    const FACES: &[Face] = &[Face::new(
        &dispatch_vtable!(IDTSDataPumpLookupsVtbl for Lookups { Item: item, Get_NewEnum: new_enum, GetCount: count }),
        &[IID_IDTSDataPumpLookups, IID_IDispatch],
    )];
}

impl Dispatch for Lookups {
    const MEMBERS: &[Member] = &[Member::new("Item", 1, 1), Member::new("Count", 0, 0)];

    fn invoke(&self, member: &str, call: Call<'_>) -> Result<Variant, ComError> {
        match member {
            "Item" => Err(no_such_lookup(&call.text(0)?)),
            _ => Ok(Variant::from_value(Value::Int(0))),
        }
    }
}

unsafe extern "C" fn item(
    this: *mut IDTSDataPumpLookups,
    key: VARIANT,
    out: *mut *mut IDTSDataPumpLookup,
) -> HRESULT {
    // SAFETY: this is a slot of the first face, and the caller keeps to the header.
    unsafe {
        hand_over(out, ptr::null_mut);
        enter::<Lookups, 0>(this, |lookups| {
            let error =
                text_of(Variant::borrow(&key)).map_or_else(|error| error, |name| no_such_lookup(&name));
            lookups.0.add_record(error.message);
            error.code
        })
    }
}

/// The ABI has no interface for an enumerator. `GetCount` and `Item` list the lookups.
unsafe extern "C" fn new_enum(_: *mut IDTSDataPumpLookups, out: *mut *mut IUnknown) -> HRESULT {
    // SAFETY: the caller keeps to the header.
    unsafe { hand_over(out, ptr::null_mut) };
    E_NOTIMPL
}

unsafe extern "C" fn count(_: *mut IDTSDataPumpLookups, out: *mut LONG) -> HRESULT {
    // SAFETY: the caller keeps to the header.
    unsafe { hand_over(out, || 0) }
}

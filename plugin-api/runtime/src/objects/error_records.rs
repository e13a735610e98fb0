//! `DTSErrorRecords`: how a transform says why.

use std::rc::Rc;

use dtspump_plugin::com::{Class, ComError, Face, Variant, enter, wide_text};
use dtspump_plugin::sys::*;

use super::dispatch::{Call, Dispatch, Member, dispatch_vtable};
use super::messages::Journal;

pub(super) struct ErrorRecords(pub Rc<Journal>);

impl ErrorRecords {
    /// The description is the message. The number and the source only stand in for a missing one.
    fn add(&self, number: &str, description: &str, source: &str) {
        self.0.add_record(match (description.trim(), source) {
            ("", "") => format!("error {number}"),
            ("", source) => format!("error {number} in {source}"),
            (description, _) => description.to_owned(),
        });
    }

    fn clear(&self) {
        self.0.write(|messages| messages.records.clear());
    }
}

// SAFETY: the one face is made for this type, and its interface extends IDispatch.
unsafe impl Class for ErrorRecords {
    const FACES: &[Face] = &[Face::new(
        &dispatch_vtable!(IDTSErrorRecordsVtbl for ErrorRecords { Clear: clear, Add: add }),
        &[IID_IDTSErrorRecords, IID_IDispatch],
    )];
}

impl Dispatch for ErrorRecords {
    const MEMBERS: &[Member<'_>] = &[Member::new("Add", 1, 6), Member::new("Clear", 0, 0)];

    fn invoke(&self, member: &str, call: Call<'_>) -> Result<Variant, ComError> {
        match member {
            "Add" => self.add(&call.text(0)?, &call.text(2)?, &call.text(3)?),
            _ => self.clear(),
        }
        Ok(Variant::default())
    }
}

unsafe extern "C" fn clear(this: *mut IDTSErrorRecords) -> HRESULT {
    // SAFETY: this is a slot of the first face.
    unsafe {
        enter::<ErrorRecords, 0>(this, |records| {
            records.clear();
            S_OK
        })
    }
}

unsafe extern "C" fn add(
    this: *mut IDTSErrorRecords,
    number: LONG,
    _native_error: LONG,
    description: BSTR,
    source: BSTR,
    _help_file: BSTR,
    _help_id: LONG,
) -> HRESULT {
    // SAFETY: this is a slot of the first face, and each string is null or ends in a NUL.
    unsafe {
        enter::<ErrorRecords, 0>(this, |records| {
            // Read up to the NUL: old source often passes a plain literal, which has no length before it.
            let [description, source] = [description, source].map(|text| wide_text(text));
            let number = if number < 0 { format!("{number:#010X}") } else { number.to_string() };
            records.add(&number, &description, &source);
            S_OK
        })
    }
}

//! The value that a plugin asks to have converted.

use std::ffi::CStr;

use dtspump_plugin::cell;
use dtspump_plugin::com::{Variant, wide_units};
use dtspump_plugin::sys::*;

use crate::convert::is_number;
use crate::row_error::excerpt;

/// A value as a plugin passes it.
#[derive(Clone, Copy)]
pub(super) struct RawValue {
    pub db_type: DBTYPE,
    pub value: *const u8,
    pub length: usize,
    pub status: DBSTATUS,
}

impl RawValue {
    pub fn base_type(self) -> DBTYPE {
        self.db_type & !DBTYPE_BYREF
    }

    /// Whether the value is a number, which would become another if its text were cut short.
    pub unsafe fn is_number(self) -> bool {
        let mut decoded = String::new();
        // SAFETY: the caller vouches for the source.
        unsafe { cell::read_raw(self.db_type, self.value, self.length, &mut decoded) }.is_ok_and(is_number)
    }

    /// Where the value itself lies.
    pub unsafe fn place(self) -> *const u8 {
        let by_reference = self.db_type & DBTYPE_BYREF != 0 && !self.value.is_null();
        // SAFETY: the caller vouches for the source.
        if by_reference { unsafe { self.value.cast::<*const u8>().read_unaligned() } } else { self.value }
    }

    /// The value with the length that the NUL after its text gives it.
    pub unsafe fn up_to_nul(self) -> Self {
        if self.status != DBSTATUS_S_OK {
            return self;
        }
        // SAFETY: the caller vouches for the source and its NUL.
        let length = unsafe {
            match (self.base_type(), self.place()) {
                (DBTYPE_STR, text) if !text.is_null() => CStr::from_ptr(text.cast()).count_bytes(),
                (DBTYPE_WSTR, text) => size_of_val(wide_units(text.cast())),
                _ => self.length,
            }
        };
        Self { length, ..self }
    }

    /// A variant that refers to the value, and so owns nothing.
    pub unsafe fn as_variant(self) -> Variant {
        let mut raw = VARIANT::default();
        raw.u1.u1.vt = self.base_type() | VT_BYREF;
        // SAFETY: the caller vouches for the source, and `VT_` agrees with `DBTYPE_` on these types.
        unsafe {
            raw.u1.u1.u1.byref = self.place().cast_mut().cast();
            Variant::from_raw(raw)
        }
    }

    /// The start of the value's text, for a message.
    pub unsafe fn excerpt(self) -> Option<String> {
        if self.status != DBSTATUS_S_OK {
            return None;
        }
        let mut decoded = String::new();
        // SAFETY: the caller vouches for the source.
        excerpt(unsafe { cell::read_raw(self.db_type, self.value, self.length, &mut decoded) }.ok()?)
    }
}

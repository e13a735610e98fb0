//! What the converter knows of each `DBTYPE`, whatever the value.

use dtspump_plugin::sys::*;
use dtspump_plugin::{DataType, can_convert, cell};

/// Whether a value's length is given apart from it.
#[inline]
pub(super) fn is_variable(db_type: DBTYPE) -> bool {
    matches!(db_type & !DBTYPE_BYREF, DBTYPE_STR | DBTYPE_WSTR | DBTYPE_BYTES)
}

/// The bytes of the NUL that follows a value.
#[inline]
pub(super) fn terminator(db_type: DBTYPE) -> usize {
    match db_type & !DBTYPE_BYREF {
        DBTYPE_STR => 1,
        DBTYPE_WSTR => 2,
        _ => 0,
    }
}

/// The bytes that a cell of this type takes, unless they depend on the value.
pub(super) fn inline_size(db_type: DBTYPE) -> Option<usize> {
    match db_type {
        DBTYPE_EMPTY | DBTYPE_NULL => Some(0),
        DBTYPE_ERROR => Some(size_of::<SCODE>()),
        DBTYPE_VARIANT => Some(size_of::<VARIANT>()),
        _ if db_type & DBTYPE_BYREF != 0 || db_type == DBTYPE_BSTR || is_opaque(db_type) => {
            Some(size_of::<*const u8>())
        }
        _ => cell::fixed_size(db_type),
    }
}

pub(super) const BYTE_ARRAY: DBTYPE = DBTYPE_ARRAY | DBTYPE_UI1;
const VARIANT_ARRAY: DBTYPE = DBTYPE_ARRAY | DBTYPE_VARIANT;

/// Whether this is a `DBTYPE` that no column has, and that only a `VARIANT` can also hold.
#[inline]
pub(super) fn is_opaque(db_type: DBTYPE) -> bool {
    matches!(db_type, DBTYPE_ERROR | DBTYPE_IUNKNOWN | DBTYPE_IDISPATCH | BYTE_ARRAY | VARIANT_ARRAY)
}

/// The type of column that holds the most of what `db_type` holds.
fn widest_type(db_type: DBTYPE) -> Option<DataType> {
    cell::data_type(if db_type == BYTE_ARRAY { DBTYPE_BYTES } else { db_type }, cell::NO_WIDTH, 38, 0)
}

/// Whether any value of the one type can become one of the other.
pub(super) fn is_supported(from: DBTYPE, to: DBTYPE) -> bool {
    let is_known = |db_type| {
        matches!(db_type, DBTYPE_EMPTY | DBTYPE_NULL | DBTYPE_VARIANT)
            || is_opaque(db_type)
            || widest_type(db_type).is_some()
    };
    match (from & !DBTYPE_BYREF, to & !DBTYPE_BYREF) {
        (from, to) if !is_known(from) || !is_known(to) => false,
        (DBTYPE_EMPTY | DBTYPE_NULL | DBTYPE_VARIANT, _) | (_, DBTYPE_VARIANT) => true,
        (DBTYPE_IUNKNOWN | DBTYPE_IDISPATCH, DBTYPE_IUNKNOWN | DBTYPE_IDISPATCH) => true,
        (DBTYPE_DBTIME | DBTYPE_DBTIME2, DBTYPE_DATE) => true,
        (from, to) => {
            from == to
                || widest_type(from).zip(widest_type(to)).is_some_and(|(from, to)| can_convert(from, to))
        }
    }
}

/// The longest start of `bytes` that fits `room` and ends between characters. `bytes` must be longer.
pub(super) fn cut(bytes: &[u8], db_type: DBTYPE, room: usize) -> &[u8] {
    let starts_character = |&end: &usize| match db_type {
        DBTYPE_STR => bytes[end] & 0xC0 != 0x80,
        DBTYPE_WSTR => end % 2 == 0 && u16::from_ne_bytes([bytes[end], bytes[end + 1]]) & 0xFC00 != 0xDC00,
        _ => true,
    };
    &bytes[..(0..=room).rfind(starts_character).unwrap_or(0)]
}

//! The slots of `IDTSDataConvert`. Each checks its pointers, and turns the outcome into the ABI's codes.

use std::ffi::c_void;
use std::ptr;

use dtspump_plugin::com::{Class, Face, enter, hand_over};
use dtspump_plugin::sys::*;
use dtspump_plugin::{ConvertFlags, TransformFlags, cell, com_vtable};

use super::encode::Target;
use super::failure::ConverterError;
use super::source::RawValue;
use super::types::{inline_size, is_supported, is_variable, terminator};
use super::{Converter, RawCell};

// SAFETY: the one face is made for this type.
unsafe impl Class for Converter {
    const FACES: &[Face] = &[Face::new(
        &com_vtable!(IDTSDataConvertVtbl for Converter, 0, {
            DataConvert: data_convert,
            CanConvert: can_convert,
            GetConversionSize: get_conversion_size,
            GetConvertFlags: get_convert_flags,
            ConvertToBinding: convert_to_binding,
            ClearBindingData: clear_binding_data,
        }),
        &[IID_IDTSDataConvert],
    )];
}

unsafe extern "C" fn data_convert(
    this: *mut IDTSDataConvert,
    from: DBTYPE,
    to: DBTYPE,
    source_length: ULONG,
    length_out: *mut ULONG,
    value: *mut c_void,
    out: *mut c_void,
    room: ULONG,
    source_status: DBSTATUS,
    status_out: *mut DBSTATUS,
    precision: BYTE,
    scale: BYTE,
    options: DBDATACONVERT,
) -> HRESULT {
    // Text may be measured with no buffer at all.
    let only_measures = room == 0 && is_variable(to) && to & DBTYPE_BYREF == 0;
    if out.is_null() && !only_measures && source_status != DBSTATUS_S_ISNULL {
        return E_POINTER;
    }
    let out = if only_measures { ptr::dangling_mut() } else { out.cast() };
    let length = source_length as usize;
    let mut source = RawValue { db_type: from, value: value.cast(), length, status: source_status };
    // SAFETY: this is a slot of the first face, and the caller keeps to the header.
    unsafe {
        enter::<Converter, 0>(this, |converter| {
            let target =
                Target { db_type: to, size: cell::NO_WIDTH, precision, scale, flags: converter.flags };
            if options & DBDATACONVERT_LENGTHFROMNTS != 0 {
                source = source.up_to_nul();
            }
            let (length, (result, status)) = match converter.to_buffer(source, target, out, room as usize) {
                Ok(Some(length)) => (length, (S_OK, DBSTATUS_S_OK)),
                Ok(None) => (0, (S_OK, DBSTATUS_S_ISNULL)),
                Err(failure) => {
                    converter.note(failure, source, ptr::null());
                    match failure {
                        ConverterError::BufferTooSmall { length, .. } => (length, failure.codes()),
                        _ => (0, failure.codes()),
                    }
                }
            };
            hand_over(length_out, || length as ULONG);
            hand_over(status_out, || status);
            result
        })
    }
}

unsafe extern "C" fn can_convert(_: *mut IDTSDataConvert, from: DBTYPE, to: DBTYPE) -> HRESULT {
    if is_supported(from, to) { S_OK } else { S_FALSE }
}

unsafe extern "C" fn get_conversion_size(
    this: *mut IDTSDataConvert,
    from: DBTYPE,
    to: DBTYPE,
    source_length: *mut ULONG,
    size_out: *mut ULONG,
    value: *mut c_void,
) -> HRESULT {
    if !is_supported(from, to) {
        return DB_E_UNSUPPORTEDCONVERSION;
    }
    // SAFETY: this is a slot of the first face, and the caller keeps to the header.
    unsafe {
        enter::<Converter, 0>(this, |converter| {
            let length = source_length.as_ref().map(|&length| length as usize);
            let size = match inline_size(to) {
                Some(size) => size,
                None if value.is_null() => match largest_result(from, to, length) {
                    Some(size) => size + terminator(to),
                    None => return E_INVALIDARG,
                },
                None => {
                    let source =
                        RawValue { db_type: from, value: value.cast(), length: 0, status: DBSTATUS_S_OK };
                    let source =
                        length.map_or_else(|| source.up_to_nul(), |length| RawValue { length, ..source });
                    let (size, flags) = (cell::NO_WIDTH, converter.flags);
                    let target = Target { db_type: to, size, precision: 0, scale: 0, flags };
                    match converter.encoder.borrow_mut().encode(source, target) {
                        Ok(None) => terminator(to),
                        Ok(Some(bytes)) => bytes.len() + terminator(to),
                        Err(failure) => {
                            converter.note(failure, source, ptr::null());
                            return failure.codes().0;
                        }
                    }
                }
            };
            ULONG::try_from(size).map_or(DB_E_DATAOVERFLOW, |size| hand_over(size_out, || size))
        })
    }
}

/// The most bytes of text or binary that a value can become, when only its length is known.
fn largest_result(from: DBTYPE, to: DBTYPE, length: Option<usize>) -> Option<usize> {
    /// A sign, a zero, a point and 38 digits.
    const LONGEST_FIXED_TEXT: usize = 41;

    let from = from & !DBTYPE_BYREF;
    let characters = match from {
        _ if from == to => return length,
        DBTYPE_EMPTY | DBTYPE_NULL => 0,
        DBTYPE_STR => length?,
        // One unit of UTF-16 is at most three bytes of UTF-8.
        DBTYPE_WSTR => length? / 2 * 3,
        DBTYPE_BYTES => length? * 2,
        _ => cell::fixed_size(from).and(Some(LONGEST_FIXED_TEXT))?,
    };
    Some(if to == DBTYPE_WSTR { characters * 2 } else { characters })
}

unsafe extern "C" fn get_convert_flags(
    this: *mut IDTSDataConvert,
    from: *const DBCOLUMNINFO,
    to: *const DBCOLUMNINFO,
    out: *mut DTSConvertFlags,
) -> HRESULT {
    // SAFETY: this is a slot of the first face, and the caller keeps to the header.
    unsafe {
        let (Some(from), Some(to)) = (from.as_ref(), to.as_ref()) else { return E_POINTER };
        enter::<Converter, 0>(this, |_| {
            let changes = match (cell::column(from), cell::column(to)) {
                _ if !is_supported(from.wType, to.wType) => ConvertFlags::UNSUPPORTED,
                (Ok(from), Ok(to)) => match ConvertFlags::between(&from, &to) {
                    // A DATE holds a time alone, which a timestamp does not.
                    changes if changes.contains(ConvertFlags::UNSUPPORTED) => {
                        changes ^ ConvertFlags::UNSUPPORTED ^ ConvertFlags::PROMOTION
                    }
                    changes => changes,
                },
                // What is left are the types that no column has.
                _ if from.wType == to.wType => ConvertFlags::empty(),
                _ if to.wType == DBTYPE_VARIANT => ConvertFlags::PROMOTION,
                _ => ConvertFlags::DEMOTION,
            };
            hand_over(out, || changes.bits())
        })
    }
}

unsafe extern "C" fn convert_to_binding(
    this: *mut IDTSDataConvert,
    from: DBTYPE,
    length: ULONG,
    status: DBSTATUS,
    value: *const BYTE,
    binding: *const DBBINDING,
    data: *mut BYTE,
    column_flags: DBCOLUMNFLAGS,
    column_size: ULONG,
    flags: DTSTransformFlags,
) -> HRESULT {
    if binding.is_null() || data.is_null() {
        return E_POINTER;
    }
    let (source, cell) =
        (RawValue { db_type: from, value, length: length as usize, status }, RawCell { binding, data });
    let nullable = column_flags & (DBCOLUMNFLAGS_ISNULLABLE | DBCOLUMNFLAGS_MAYBENULL) != 0;
    // SAFETY: this is a slot of the first face, and the caller keeps to the header.
    unsafe {
        enter::<Converter, 0>(this, |converter| {
            let DBBINDING { wType: db_type, bPrecision: precision, bScale: scale, .. } = *binding;
            let flags = TransformFlags::from_bits_retain(flags);
            let target = Target { db_type, size: column_size, precision, scale, flags };
            let (length, (result, status)) = match converter.to_cell(source, cell, target) {
                Ok(Some(length)) => (length, (S_OK, DBSTATUS_S_OK)),
                Ok(None) if nullable => (0, (S_OK, DBSTATUS_S_ISNULL)),
                refused => {
                    let failure = refused.err().unwrap_or(ConverterError::Null);
                    converter.note(failure, source, binding);
                    (0, failure.codes())
                }
            };
            cell.finish(length, status);
            result
        })
    }
}

unsafe extern "C" fn clear_binding_data(
    this: *mut IDTSDataConvert,
    binding: *const DBBINDING,
    data: *mut BYTE,
    zero: BOOL,
) -> HRESULT {
    if binding.is_null() || data.is_null() {
        return E_POINTER;
    }
    // SAFETY: this is a slot of the first face, and the caller keeps to the header.
    unsafe {
        enter::<Converter, 0>(this, |converter| {
            converter.clear(RawCell { binding, data }, zero != FALSE);
            S_OK
        })
    }
}

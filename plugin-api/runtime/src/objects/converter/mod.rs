//! `IDTSDataConvert`: the one converter, for values as a plugin holds them.

mod encode;
mod failure;
mod slots;
mod source;
mod storage;
mod types;

use std::cell::RefCell;
use std::ptr;
use std::rc::Rc;

use dtspump_plugin::com::{Bstr, Com, SafeArray, Variant, hand_over, task_alloc, task_free};
use dtspump_plugin::sys::*;
use dtspump_plugin::{TransformFlags, Value};
use encode::{Encoder, Target};
use failure::ConverterError;
use source::RawValue;
use storage::Storage;
use types::{inline_size, is_variable, terminator};

use super::messages::{ConversionFailure, Journal};
use crate::convert::Spelling;

pub(super) struct Converter {
    /// The transform's flags, for `DataConvert`.
    flags: TransformFlags,
    journal: Rc<Journal>,
    encoder: RefCell<Encoder>,
    storage: RefCell<Storage>,
}

/// A destination cell: its binding, and the column's `pvData`.
#[derive(Clone, Copy)]
struct RawCell {
    binding: *const DBBINDING,
    data: *mut u8,
}

impl Converter {
    pub fn new(flags: TransformFlags, spelling: &Spelling, journal: Rc<Journal>) -> Self {
        Self { flags, journal, encoder: Encoder::new(spelling).into(), storage: RefCell::default() }
    }

    /// Converts into the caller's buffer, which has `room` bytes if the type is text or binary.
    ///
    /// # Safety
    /// The source and the buffer are as `DataConvert` requires.
    unsafe fn to_buffer(&self, source: RawValue, target: Target, out: *mut u8, room: usize) -> WrittenLength {
        let encoder = &mut *self.encoder.borrow_mut();
        let nul = terminator(target.db_type);
        // SAFETY: the caller's promise. No more than `room` bytes of text or binary are written.
        unsafe {
            let Some(bytes) = encoder.encode(source, target)? else {
                if target.db_type == DBTYPE_VARIANT {
                    hand_over(out.cast(), || Variant::from_value(Value::Null).into_raw());
                }
                return Ok(None);
            };
            if target.db_type & DBTYPE_BYREF != 0 {
                let block = task_alloc(bytes.len() + nul).cast();
                put(bytes, nul, block);
                out.cast::<*mut u8>().write_unaligned(block);
            } else if !is_variable(target.db_type) || bytes.len() + nul <= room {
                put(bytes, nul, out);
            } else {
                let start = room.checked_sub(nul).map(|room| types::cut(bytes, target.db_type, room));
                if let Some(start) = start {
                    put(start, nul, out);
                }
                let may_cut = target.flags.contains(TransformFlags::ALLOW_STRING_TRUNCATION);
                return match start {
                    Some(start) if may_cut && !source.is_number() => Ok(Some(start.len())),
                    _ => Err(ConverterError::BufferTooSmall { length: bytes.len(), room }),
                };
            }
            Ok(Some(bytes.len()))
        }
    }

    /// Converts into a cell's value, inline if it fits and else by reference.
    ///
    /// # Safety
    /// The source and the cell are as `ConvertToBinding` requires.
    #[inline]
    unsafe fn to_cell(&self, source: RawValue, cell: RawCell, target: Target) -> WrittenLength {
        let encoder = &mut *self.encoder.borrow_mut();
        // SAFETY: the caller's promise. The host keeps its bindings writable.
        unsafe {
            let DBBINDING { wType: db_type, cbMaxLen, obValue, .. } = *cell.binding;
            let Some(bytes) = encoder.encode(source, target)? else { return Ok(None) };
            let (place, room, nul) =
                (cell.data.add(obValue as usize), cbMaxLen as usize, terminator(db_type));
            let is_inline = db_type & DBTYPE_BYREF == 0;
            if is_inline && (bytes.len() + nul <= room || !is_variable(db_type)) {
                put(bytes, nul, place);
            } else if is_inline && room < size_of::<*const u8>() {
                return Err(ConverterError::BufferTooSmall { length: bytes.len(), room });
            } else {
                let kept = self.storage.borrow_mut().keep(place, bytes);
                place.cast::<*const u8>().write_unaligned(kept);
                if is_inline {
                    (*cell.binding.cast_mut()).wType |= DBTYPE_BYREF;
                }
            }
            Ok(Some(bytes.len()))
        }
    }

    /// Frees what a cell's value owns, and leaves it NULL.
    ///
    /// # Safety
    /// The cell is as `ClearBindingData` requires.
    unsafe fn clear(&self, cell: RawCell, zero: bool) {
        // SAFETY: the caller's promise. A cell that holds a value owns it if its binding says so.
        unsafe {
            let binding = *cell.binding;
            let place = cell.data.add(binding.obValue as usize);
            let status = (binding.dwPart & DBPART_STATUS != 0)
                .then(|| cell.data.add(binding.obStatus as usize).cast::<DBSTATUS>().read_unaligned());
            // A cell is reset by its status alone, so any other one may still hold an old pointer.
            let owns = matches!(status, None | Some(DBSTATUS_S_OK | DBSTATUS_S_TRUNCATED))
                && binding.dwMemOwner == DBMEMOWNER_CLIENTOWNED;
            let mut to_blank =
                if zero { inline_size(binding.wType).unwrap_or(binding.cbMaxLen as usize) } else { 0 };
            if owns && binding.wType & DBTYPE_BYREF != 0 {
                let block = place.cast::<*mut u8>().read_unaligned();
                if !block.is_null() {
                    free_contents(binding.wType & !DBTYPE_BYREF, block);
                    if !self.storage.borrow().holds(place, block) {
                        task_free(block.cast());
                    }
                }
                to_blank = size_of::<*mut u8>();
            } else if owns {
                to_blank = to_blank.max(free_contents(binding.wType, place));
            }
            place.write_bytes(0, to_blank);
            cell.finish(0, DBSTATUS_S_ISNULL);
        }
    }

    /// Notes why a value did not convert, for the row's error.
    ///
    /// # Safety
    /// The source is as the call that failed required.
    #[cold]
    unsafe fn note(&self, failure: ConverterError, source: RawValue, binding: *const DBBINDING) {
        // SAFETY: the caller's promise.
        let value = unsafe { source.excerpt() };
        let failure = ConversionFailure { reason: failure.to_string(), value, binding };
        self.journal.write(|messages| messages.conversion = Some(failure));
    }
}

/// The length of what was written, or none for NULL.
type WrittenLength = Result<Option<usize>, ConverterError>;

impl RawCell {
    #[inline]
    unsafe fn finish(self, length: usize, status: DBSTATUS) {
        // SAFETY: the caller vouches for the cell, and the binding says which parts it has.
        unsafe {
            let DBBINDING { dwPart, obLength, obStatus, .. } = *self.binding;
            if dwPart & DBPART_LENGTH != 0 {
                self.data.add(obLength as usize).cast::<DBLENGTH>().write_unaligned(length as DBLENGTH);
            }
            if dwPart & DBPART_STATUS != 0 {
                self.data.add(obStatus as usize).cast::<DBSTATUS>().write_unaligned(status);
            }
        }
    }
}

/// Writes `bytes` and then `nul` zeros. A plugin may convert a value in place, so the two may overlap.
#[inline]
unsafe fn put(bytes: *const [u8], nul: usize, out: *mut u8) {
    // SAFETY: the caller has checked that there is room.
    unsafe {
        ptr::copy(bytes.cast(), out, bytes.len());
        (0..nul.min(2)).for_each(|index| out.add(bytes.len() + index).write(0));
    }
}

/// Frees the string, array or object of the value at `place`. Gives the value's size if it had one.
unsafe fn free_contents(db_type: DBTYPE, place: *mut u8) -> usize {
    // SAFETY: the caller owns a value of that type there.
    unsafe {
        match db_type {
            DBTYPE_VARIANT => drop(place.cast::<Variant>().read_unaligned()),
            DBTYPE_BSTR => drop(place.cast::<Bstr>().read_unaligned()),
            DBTYPE_IUNKNOWN | DBTYPE_IDISPATCH => {
                drop(place.cast::<Option<Com<IUnknown>>>().read_unaligned())
            }
            _ if db_type & DBTYPE_ARRAY != 0 => drop(place.cast::<Option<SafeArray>>().read_unaligned()),
            _ => return 0,
        }
    }
    inline_size(db_type).unwrap_or(0)
}

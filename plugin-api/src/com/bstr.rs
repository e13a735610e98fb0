//! UTF-16 text that changes hands.

use std::fmt::{self, Write};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::{ptr, slice};

use super::{task_alloc, task_free};
use crate::layout::{CellError, decode_utf16};
use crate::sys::{BSTR, LPCOLESTR};

/// The bytes before the text, which hold its length in bytes.
const PREFIX: usize = size_of::<u32>();

/// An owned `BSTR`. It ends in a NUL, so it also serves as an `LPCOLESTR`. The default is null, which
/// reads as empty. `Display` shows half a surrogate pair as U+FFFD.
#[repr(transparent)]
pub struct Bstr(BSTR);

// SAFETY: it owns a block of plain memory, which any thread may free.
unsafe impl Send for Bstr {}
// SAFETY: nothing changes it through a shared reference.
unsafe impl Sync for Bstr {}

impl Bstr {
    /// A copy of `text`.
    pub fn new(text: &str) -> Self {
        if text.is_ascii() {
            return Self::from_latin1(text.as_bytes());
        }
        Self::collect(text.encode_utf16().count(), text.encode_utf16())
    }

    /// Text that has one unit for each of `bytes`.
    #[inline]
    pub fn from_latin1(bytes: &[u8]) -> Self {
        Self::collect(bytes.len(), bytes.iter().map(|&byte| byte.into()))
    }

    /// A copy of `units`.
    #[inline]
    pub fn from_units(units: &[u16]) -> Self {
        Self::filled(units.len(), |room| {
            room.write_copy_of_slice(units);
        })
    }

    #[inline]
    fn collect(count: usize, units: impl Iterator<Item = u16>) -> Self {
        Self::filled(count, |room| room.iter_mut().zip(units).for_each(|(place, unit)| _ = place.write(unit)))
    }

    /// A string of `count` units, all of which `fill` writes.
    #[inline]
    fn filled(count: usize, fill: impl FnOnce(&mut [MaybeUninit<u16>])) -> Self {
        let bytes = u32::try_from(count * 2).expect("a BSTR holds less than 4 GiB");
        let block = task_alloc(PREFIX + count * 2 + 2);
        // SAFETY: the block is aligned, and has room for the prefix, `count` units and the NUL.
        unsafe {
            block.cast::<u32>().write(bytes);
            let text = block.byte_add(PREFIX).cast::<u16>();
            fill(slice::from_raw_parts_mut(text.cast(), count));
            text.add(count).write(0);
            Self(text)
        }
    }

    /// Takes over a string.
    ///
    /// # Safety
    /// `raw` is null, or a `BSTR` that the caller owns.
    pub unsafe fn from_raw(raw: BSTR) -> Self {
        Self(raw)
    }

    /// Views a string that stays its owner's.
    ///
    /// # Safety
    /// `raw` is null, or a `BSTR` that outlives the view.
    pub unsafe fn borrow(raw: &BSTR) -> &Self {
        // SAFETY: `Self` is a transparent wrapper.
        unsafe { &*ptr::from_ref(raw).cast() }
    }

    /// The string's pointer, to lend.
    pub fn as_raw(&self) -> BSTR {
        self.0
    }

    /// The string's pointer, for the receiver to free.
    pub fn into_raw(self) -> BSTR {
        ManuallyDrop::new(self).0
    }

    /// Empties the string, and gives the place for a call to store a new one.
    pub fn out(&mut self) -> *mut BSTR {
        *self = Self::default();
        &raw mut self.0
    }

    /// The text, without its NUL.
    pub fn units(&self) -> &[u16] {
        if self.0.is_null() {
            return &[];
        }
        // SAFETY: a BSTR has its length in bytes just before it.
        unsafe { slice::from_raw_parts(self.0, self.0.byte_sub(PREFIX).cast::<u32>().read() as usize / 2) }
    }

    /// Replaces `scratch` with the text.
    pub(crate) fn decode<'a>(&self, scratch: &'a mut String) -> Result<&'a str, CellError> {
        let units = self.units();
        if units.iter().fold(0, |all, unit| all | unit) >= 0x80 {
            return decode_utf16(units.iter().copied(), scratch);
        }
        scratch.clear();
        // SAFETY: each byte is ASCII.
        unsafe { scratch.as_mut_vec() }.extend(units.iter().map(|&unit| unit as u8));
        Ok(scratch)
    }
}

impl Default for Bstr {
    fn default() -> Self {
        Self(ptr::null_mut())
    }
}

impl Clone for Bstr {
    fn clone(&self) -> Self {
        Self::from_units(self.units())
    }
}

impl Drop for Bstr {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the block is ours, and starts at the prefix.
            unsafe { task_free(self.0.byte_sub(PREFIX).cast()) }
        }
    }
}

impl fmt::Display for Bstr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        char::decode_utf16(self.units().iter().copied())
            .try_for_each(|character| f.write_char(character.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }
}

impl fmt::Debug for Bstr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_string().fmt(f)
    }
}

/// The units of an `LPCOLESTR`, without its NUL. Null is empty.
///
/// # Safety
/// `text` is null, or ends in a NUL and lasts for `'a`.
pub unsafe fn wide_units<'a>(text: LPCOLESTR) -> &'a [u16] {
    if text.is_null() {
        return &[];
    }
    // SAFETY: every unit up to the NUL can be read.
    unsafe { slice::from_raw_parts(text, (0..).take_while(|&index| text.add(index).read() != 0).count()) }
}

/// The text of an `LPCOLESTR`, with U+FFFD for half a surrogate pair. For names and messages.
///
/// # Safety
/// `text` is null, or ends in a NUL.
pub unsafe fn wide_text(text: LPCOLESTR) -> String {
    // SAFETY: the caller's promise.
    String::from_utf16_lossy(unsafe { wide_units(text) })
}

//! Pointers, text and structs, as they cross between C and Rust.

use std::ffi::{CStr, CString, c_char, c_void};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::{ptr, slice};

use dtspump::Error;
use dtspump::package::PackageError;
use dtspump_core::os::libraries::path_from_bytes;

/// What the program got wrong in a call of the library.
pub type UsageError = String;

/// The error for a mistake in a call of `function`.
pub fn usage_error(function: &str, mistake: &str) -> Error {
    PackageError::new(format!("{function}: {mistake}")).into()
}

/// The program's own pointer, which its callbacks get back.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct UserData(*mut c_void);

// SAFETY: it is never read here, and the header says on which threads each callback gets it.
unsafe impl Send for UserData {}
// SAFETY: as for `Send`.
unsafe impl Sync for UserData {}

/// An argument that is null or a C string, which lasts for `'a`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CText<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> CText<'a> {
    pub fn bytes(self) -> Option<&'a [u8]> {
        // SAFETY: only C makes one, and keeps to the header.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    /// The text, or `None` for null. `what` is the argument's name, for the error.
    pub fn optional(self, what: &str) -> Result<Option<&'a str>, UsageError> {
        self.bytes().map(str::from_utf8).transpose().map_err(|_| format!("`{what}` is not UTF-8"))
    }

    pub fn get(self, what: &str) -> Result<&'a str, UsageError> {
        required(self.optional(what)?, what)
    }

    pub fn path(self) -> Option<PathBuf> {
        self.bytes().map(path_from_bytes)
    }
}

pub fn required<T>(argument: Option<T>, what: &str) -> Result<T, UsageError> {
    argument.ok_or_else(|| format!("`{what}` is null"))
}

/// # Safety
/// `start` is null, or points at `count` items that last for `'a`.
#[inline(always)]
pub unsafe fn items<'a, T>(start: *const T, count: usize) -> Option<&'a [T]> {
    match count {
        0 => Some(&[]),
        _ if start.is_null() || count > isize::MAX as usize / size_of::<T>() => None,
        // SAFETY: the caller's promise.
        _ => Some(unsafe { slice::from_raw_parts(start, count) }),
    }
}

/// Copies a struct that starts with its size. One from a later header will do if it uses nothing new.
///
/// # Safety
/// `given` is null, or points at as many bytes as it says, which start with a valid `T` if they are enough.
pub unsafe fn sized<T>(given: *const T, what: &str) -> Result<T, UsageError> {
    required((!given.is_null()).then_some(()), what)?;
    // SAFETY: the caller's promise.
    unsafe {
        let extra = given.cast::<usize>().read().checked_sub(size_of::<T>()).filter(|&extra| extra < 4096);
        match extra.and_then(|extra| items(given.add(1).cast::<u8>(), extra)) {
            None => Err(format!("set the `size` of `{what}` to its sizeof")),
            Some(rest) if rest.iter().all(|&byte| byte == 0) => Ok(given.read()),
            Some(_) => Err(format!("`{what}` has members that this version of the library does not know")),
        }
    }
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{FFFD}")).unwrap_or_default()
}

/// Owns the strings and arrays that C is lent. They stay where they are until it is dropped.
#[derive(Default)]
pub struct CArena(Vec<Box<dyn std::any::Any>>);

impl CArena {
    pub fn list<T: 'static>(&mut self, items: Vec<T>) -> *const T {
        let start = if items.is_empty() { ptr::null() } else { items.as_ptr() };
        self.0.push(Box::new(items));
        start
    }

    pub fn text<'a>(&mut self, text: impl Into<Option<&'a str>>) -> *const c_char {
        text.into().map_or(ptr::null(), |text| self.list(c_string(text).into_bytes_with_nul()).cast())
    }
}

//! The ABI's objects and values as owned Rust types. The host and the SDK are both built on these.
//!
//! All memory here comes from the C library's `malloc`, whatever the global allocator is, so either
//! side of the border can free it.

mod barrier;
mod bstr;
mod dispatch;
mod named_values;
mod object;
mod pointer;
mod safe_array;
mod variant;

pub use barrier::{guard, take_panic};
pub use bstr::{Bstr, wide_text, wide_units};
pub use dispatch::{ComError, Invoke};
pub use object::{Class, Face, add_ref, enter, hand_over, query_interface, release};
pub use pointer::{Com, Interface};
pub use safe_array::SafeArray;
pub(crate) use variant::exact_text;
pub use variant::{Contents, Variant};

use std::alloc::{Layout, handle_alloc_error};
use std::ffi::c_void;

mod c {
    use std::ffi::c_void;

    unsafe extern "C" {
        pub safe fn malloc(size: usize) -> *mut c_void;
        pub fn free(block: *mut c_void);
    }
}

/// `CoTaskMemAlloc`: `size` bytes that are not initialized, aligned for any type. Never null.
pub fn task_alloc(size: usize) -> *mut c_void {
    let block = c::malloc(size.max(1));
    if block.is_null() {
        handle_alloc_error(Layout::array::<u8>(size).unwrap_or(Layout::new::<u8>()));
    }
    block
}

/// `CoTaskMemFree`.
///
/// # Safety
/// `block` is null, or came from `malloc` and is not used again.
pub unsafe fn task_free(block: *mut c_void) {
    // SAFETY: the caller's promise is `free`'s.
    unsafe { c::free(block) }
}

#[cfg(test)]
mod tests;

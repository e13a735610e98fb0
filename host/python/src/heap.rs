//! The module's allocator.
//!
//! A result in memory is hundreds of large buffers. The C library would get each page of them from the system
//! anew, which takes a quarter of a run; mimalloc uses huge pages, and uses them again. Small blocks stay with
//! the C library, where `plugin check` looks for a script's leaks.

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

const LARGE: usize = 32 << 10;

struct SizeSplitAllocator;

#[global_allocator]
static HEAP: SizeSplitAllocator = SizeSplitAllocator;

fn heap_for(size: usize) -> &'static dyn GlobalAlloc {
    if size < LARGE { &System } else { &MiMalloc }
}

// SAFETY: a block goes back with the size that it was made with, and so to the allocator that made it.
unsafe impl GlobalAlloc for SizeSplitAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { heap_for(layout.size()).alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { heap_for(layout.size()).alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise. Both blocks have the bytes that are copied.
        unsafe {
            if (layout.size() < LARGE) == (size < LARGE) {
                return heap_for(size).realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { heap_for(layout.size()).dealloc(block, layout) }
    }
}

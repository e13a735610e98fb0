//! Holds the values that destination cells carry by reference.

use std::collections::BTreeMap;
use std::{mem, ptr};

/// A block for each cell, by the cell's address. The next value for a cell replaces the last, so a transform
/// that makes many rows of one needs no more memory for that. Blocks are of words, to be aligned for any type.
#[derive(Default)]
pub(super) struct Storage {
    blocks: BTreeMap<*const u8, Vec<u64>>,
    spare: Vec<u64>,
}

impl Storage {
    /// Copies `bytes` for `cell`, with a NUL after them.
    pub fn keep(&mut self, cell: *const u8, bytes: &[u8]) -> *const u8 {
        // `bytes` may lie in the cell's present block, so that one is not written to.
        let mut block = mem::take(&mut self.spare);
        block.clear();
        block.resize((bytes.len() + 2).div_ceil(8), 0);
        let start = block.as_mut_ptr().cast::<u8>();
        // SAFETY: the block has room, and no cell refers to it.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), start, bytes.len()) };
        self.spare = self.blocks.insert(cell, block).unwrap_or_default();
        start
    }

    /// Whether `pointer`, found in `cell`, points at one of the blocks.
    pub fn holds(&self, cell: *const u8, pointer: *const u8) -> bool {
        let mut blocks = self.blocks.get(&cell).into_iter().chain(self.blocks.values());
        blocks.any(|block| block.as_ptr().cast() == pointer)
    }
}

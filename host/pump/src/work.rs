//! The unit of work that the stages pass along.

use dtspump_core::error::Error;
use dtspump_core::rows::{Chunk, Encoded, Output};

/// A chunk, and all that the stages make of it. Its buffers are used again for later chunks.
// Two threads write to two of these on every row, so they must not share a cache line.
#[repr(align(128))]
#[derive(Default)]
pub struct Work {
    pub chunk: Chunk,
    pub output: Output,
    pub encoded: Encoded,
    /// Whether no later chunk is wanted.
    pub ends_task: bool,
    /// What kept the source from going on after this chunk.
    pub read_error: Option<Error>,
}

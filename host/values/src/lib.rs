//! Converts values to and from Arrow arrays, JSON and the text of PostgreSQL's arrays.

pub mod arrow;
pub mod nested;

/// The most bytes that one source record, or one value from a transform, may have.
pub const RECORD_LIMIT: usize = 256 << 20;

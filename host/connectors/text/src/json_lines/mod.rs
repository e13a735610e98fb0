//! JSON Lines: one object on each line, whose keys are the columns.

mod read;
#[cfg(test)]
mod tests;
mod write;

pub use read::{Keys, find_keys, open_source};
pub use write::open_destination;

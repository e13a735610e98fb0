//! The host's side of the plugin ABI.

pub mod load;
pub mod objects;

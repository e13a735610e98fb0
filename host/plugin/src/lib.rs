//! The host's side of the plugin ABI.

pub mod catalog;
pub mod load;
pub mod lookup;
pub mod objects;
mod transform;

pub use transform::{LoadedTransform, TransformColumns, load_plugins};

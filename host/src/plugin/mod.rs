//! The host's side of the plugin ABI.

mod binding;
mod instance;
pub mod load;
pub mod objects;

pub use instance::{Columns, Instance, Log, Place, Recipe, Reply};

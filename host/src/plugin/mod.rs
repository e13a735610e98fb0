//! The host's side of the plugin ABI.

mod binding;
mod instance;
pub mod load;
pub mod objects;

pub use binding::BadCell;
pub use instance::{Columns, Instance, Log, Place, Recipe, Reply};

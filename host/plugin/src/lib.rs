//! The host's side of the plugin ABI.

mod binding;
pub mod catalog;
mod instance;
pub mod load;
pub mod lookup;
pub mod objects;
mod recipes;

pub use binding::BadCell;
pub use instance::{Columns, Instance, Log, Place, Recipe, Reply};
pub use recipes::load_plugins;

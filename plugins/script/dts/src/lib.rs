//! What a DTS script sees, whatever its language.
//!
//! A language implements [`Engine`]. It reaches the row, the objects and the host through its
//! [`Environment`]. [`ScriptTransform`] makes it a plugin.

mod ado;
mod bridge;
mod cells;
mod columns;
mod constants;
mod engine;
mod environment;
mod files;
mod lookups;
mod package;
mod phase;
mod records;
mod row;
mod schema;
mod shell;
mod source;
pub mod state;
mod transform;
mod unassigned;
mod variables;

pub use cells::{Cells, LONG_VALUE, Side};
pub use columns::is_column_member;
pub use constants::{CONSTANTS, constant, keeps_rows_independent};
pub use engine::{Engine, WrittenColumn};
pub use environment::Environment;
pub use row::CurrentRow;
pub use source::{Parameters, ScriptSettings};
pub use transform::ScriptTransform;
pub use variables::Variable;

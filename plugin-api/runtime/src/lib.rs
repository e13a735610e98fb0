//! What dtspump needs to run a transform: its instance, its cells, the phase protocol, the converter, the
//! variables and the other host objects.
//!
//! It knows no file and no database, so that both the host and `dtspump-test` can be built on it. A plugin
//! has no need to name this crate.

#![deny(missing_docs)]

pub mod binding;
pub mod convert;
pub mod failure;
pub mod instance;
pub mod keys;
pub mod log;
pub mod objects;
pub mod protocol;
pub mod row_error;
mod status;
pub mod tracker;
pub mod variables;

//! What dtspump lends to a transform: the converter, the variables and the other host objects.
//!
//! It knows no file and no database, so that both the host and `dtspump-test` can be built on it. A plugin
//! has no need to name this crate.

#![deny(missing_docs)]

pub mod convert;
pub mod keys;
pub mod objects;
pub mod variables;

//! VBScript 5.8 for dtspump.
//!
//! A script goes through `syntax` (text to tree), `compile` (tree to operations) and `runtime`, which
//! draws on `operators` and `builtins`. `script` holds what the compiler and the runtime share. None of
//! those knows of DTS: they reach it through [`Host`], and `plugin` is the host that makes the language a transform.

#![forbid(unsafe_code)]

mod builtins;
mod compile;
mod host;
mod operators;
mod plugin;
mod runtime;
mod script;
mod syntax;

pub use host::Host;
pub use plugin::{VbScript, plugin_info};
pub use script::{Procedure, Script};

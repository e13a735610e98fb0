//! DTS's JScript, on QuickJS.
//!
//! `dialect` turns a script into standard JavaScript and says what it can prove about it. `runtime` runs
//! the result against the shared object model.

mod dialect;
mod engine;
mod runtime;

use dtspump_plugin::sys::DTSPluginInfo;
use dtspump_script::ScriptTransform;

/// The class `jscript`.
pub fn plugin_info() -> &'static DTSPluginInfo {
    dtspump_plugin::plugin_info!(ScriptTransform<engine::JScript>)
}

//! The stock transforms of dtspump. They use nothing but the public SDK.

#![forbid(unsafe_code)]

mod case;
mod copy;
mod pairs;

use dtspump_plugin::sys::DTSPluginInfo;

/// The classes `copy`, `upper` and `lower`.
pub fn plugin_info() -> &'static DTSPluginInfo {
    dtspump_plugin::plugin_info!(copy::CopyColumns, case::Upper, case::Lower)
}

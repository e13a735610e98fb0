//! The stock transforms of dtspump. They use nothing but the public SDK.

#![forbid(unsafe_code)]

mod case;
mod copy;
mod datetime;
mod files;
mod pairs;
mod trim;

use dtspump_plugin::sys::DTSPluginInfo;

/// Every stock class.
pub fn plugin_info() -> &'static DTSPluginInfo {
    dtspump_plugin::plugin_info!(
        copy::CopyColumns,
        case::Upper,
        case::Lower,
        trim::Trim,
        trim::Mid,
        datetime::Reformat,
        files::ReadFile,
        files::WriteFile
    )
}

//! The JScript engine as a shared library, which the host loads like any other plugin.

dtspump_plugin::export!(fn dtspump_jscript::plugin_info);

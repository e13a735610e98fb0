//! The VBScript engine as a shared library, which the host loads like any other plugin.

dtspump_plugin::export!(fn dtspump_vbscript::plugin_info);

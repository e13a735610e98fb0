//! The text of the headers that a plugin may include, for the crates that carry them.

/// The text of `dtspump.h`, the plugin contract.
pub const DTSPUMP_H: &str = include_str!("../dtspump.h");

/// The name and text of each header that a plugin may include.
pub const HEADERS: [(&str, &str); 4] = [
    ("dtspump.h", DTSPUMP_H),
    ("dtspump_kit.h", include_str!("../dtspump_kit.h")),
    ("dtspump_kit_c.h", include_str!("../dtspump_kit_c.h")),
    ("dtspump_kit_cpp.h", include_str!("../dtspump_kit_cpp.h")),
];

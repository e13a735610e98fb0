//! The `vb...` constants. The tables have their names without the prefix, in lower case.

use dtspump_automation::Variant;

#[rustfmt::skip]
const INTEGERS: &[(&str, i16)] = &[
    ("usesystem", 0), ("usesystemdayofweek", 0), ("sunday", 1), ("monday", 2), ("tuesday", 3),
    ("wednesday", 4), ("thursday", 5), ("friday", 6), ("saturday", 7), ("firstjan1", 1),
    ("firstfourdays", 2), ("firstfullweek", 3),
    ("generaldate", 0), ("longdate", 1), ("shortdate", 2), ("longtime", 3), ("shorttime", 4),
    ("empty", 0), ("null", 1), ("integer", 2), ("long", 3), ("single", 4), ("double", 5), ("currency", 6),
    ("date", 7), ("string", 8), ("object", 9), ("error", 10), ("boolean", 11), ("variant", 12),
    ("dataobject", 13), ("decimal", 14), ("byte", 17), ("array", 8192),
    ("true", -1), ("false", 0), ("usedefault", -2), ("binarycompare", 0), ("textcompare", 1),
    ("databasecompare", 2),
    ("okonly", 0), ("okcancel", 1), ("abortretryignore", 2), ("yesnocancel", 3), ("yesno", 4),
    ("retrycancel", 5), ("critical", 16), ("question", 32), ("exclamation", 48), ("information", 64),
    ("defaultbutton1", 0), ("defaultbutton2", 256), ("defaultbutton3", 512), ("defaultbutton4", 768),
    ("applicationmodal", 0), ("systemmodal", 4096),
    ("ok", 1), ("cancel", 2), ("abort", 3), ("retry", 4), ("ignore", 5), ("yes", 6), ("no", 7),
];

#[rustfmt::skip]
const LONGS: &[(&str, i32)] = &[
    ("black", 0), ("red", 0xFF), ("green", 0xFF00), ("yellow", 0xFFFF), ("blue", 0xFF_0000),
    ("magenta", 0xFF_00FF), ("cyan", 0xFF_FF00), ("white", 0xFF_FFFF),
    ("msgboxhelpbutton", 0x4000), ("msgboxsetforeground", 0x1_0000), ("msgboxright", 0x8_0000),
    ("msgboxrtlreading", 0x10_0000), ("objecterror", 0x8004_0000_u32.cast_signed()),
];

#[rustfmt::skip]
const STRINGS: &[(&str, &str)] = &[
    ("cr", "\r"), ("lf", "\n"), ("crlf", "\r\n"), ("newline", "\r\n"), ("tab", "\t"),
    ("verticaltab", "\x0B"), ("formfeed", "\x0C"), ("nullchar", "\0"), ("nullstring", ""),
];

/// The constant with this name, in lower case.
pub(crate) fn constant(name: &str) -> Option<Variant> {
    fn find<T: Copy + Into<Variant>>(table: &[(&str, T)], name: &str) -> Option<Variant> {
        table.iter().find(|entry| entry.0 == name).map(|entry| entry.1.into())
    }
    let name = name.strip_prefix("vb")?;
    find(INTEGERS, name).or_else(|| find(LONGS, name)).or_else(|| find(STRINGS, name))
}

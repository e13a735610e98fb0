//! Keeps passwords out of messages.

use std::ops::Range;

/// `text` with a `*` for each byte of any password in it, so that offsets into it still hold.
///
/// It knows `scheme://user:password@host`, and `password=...` or `pwd=...` in any letter case.
pub fn hide_passwords(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let start = shown.len();
        shown.push_str(line);
        let line = line.trim_end();
        for password in in_url(line).into_iter().chain(after_key(line)) {
            let stars = "*".repeat(password.len());
            shown.replace_range(start + password.start..start + password.end, &stars);
        }
    }
    shown
}

/// Up to the last `@`, since people leave one in a password unescaped.
fn in_url(line: &str) -> Option<Range<usize>> {
    let user = line.find("://")? + 3;
    let start = user + line[user..].find(':')? + 1;
    Some(start..start + line[start..].rfind('@')?)
}

/// Up to the line's closing quote, since each kind of connection string ends a value in its own way.
fn after_key(line: &str) -> Option<Range<usize>> {
    let (equals, _) = line.match_indices('=').find(|(at, _)| {
        let key = line[..*at].trim_end().as_bytes();
        ["password", "pwd"].iter().any(|name| {
            key.len()
                .checked_sub(name.len())
                .is_some_and(|at| key[at..].eq_ignore_ascii_case(name.as_bytes()))
        })
    })?;
    let value = line[equals + 1..].trim_start_matches([' ', '"', '\'']);
    let start = line.len() - value.len();
    Some(start..start + value.trim_end_matches(['"', '\'']).len())
}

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

/// A connection string with `${NAME}` in place of each password. `variable` gives each name.
pub fn replace_passwords(connection: &str, mut variable: impl FnMut() -> String) -> String {
    let is_odbc = connection.trim_start().get(..5).is_some_and(|start| start.eq_ignore_ascii_case("odbc:"));
    let (mut replaced, mut rest) = (String::new(), connection);
    while let Some(equals) = key_end(rest) {
        let (before, value) = rest.split_at(equals + 1);
        replaced += &format!("{before}${{{}}}", variable());
        rest = &value[if is_odbc { odbc_value_end(value) } else { value.find('&').unwrap_or(value.len()) }..];
    }
    replaced += rest;
    if let Some(password) = in_url(&replaced) {
        replaced.replace_range(password, &format!("${{{}}}", variable()));
    }
    replaced
}

/// At the first `;` that is not in braces. Inside them, `}}` is a brace.
pub(crate) fn odbc_value_end(value: &str) -> usize {
    let is_braced = value.trim_start().starts_with('{');
    let mut is_open = is_braced;
    let ends = |letter| {
        is_open ^= is_braced && letter == '}';
        letter == ';' && !is_open
    };
    value.find(ends).unwrap_or(value.len())
}

/// Up to the last `@`, since people leave one in a password unescaped.
fn in_url(line: &str) -> Option<Range<usize>> {
    let user =
        ["://", "postgresql:", "postgres:"].iter().find_map(|start| Some(line.find(start)? + start.len()))?;
    let start = user + line[user..].find(':')? + 1;
    Some(start..start + line[start..].rfind('@')?)
}

/// Up to the line's closing quote, since each kind of connection string ends a value in its own way.
fn after_key(line: &str) -> Option<Range<usize>> {
    let equals = key_end(line)?;
    let value = line[equals + 1..].trim_start_matches([' ', '"', '\'']);
    let start = line.len() - value.len();
    Some(start..start + value.trim_end_matches(['"', '\'']).len())
}

/// The `=` after the first key that names a password.
fn key_end(line: &str) -> Option<usize> {
    line.match_indices('=').map(|(at, _)| at).find(|at| {
        let key = line[..*at].trim_end().as_bytes();
        ["password", "pwd"].iter().any(|name| {
            key.len()
                .checked_sub(name.len())
                .is_some_and(|at| key[at..].eq_ignore_ascii_case(name.as_bytes()))
        })
    })
}

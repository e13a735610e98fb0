//! Paths as text. Either slash separates their parts.

use std::hash::{BuildHasher, RandomState};

pub const SEPARATORS: [char; 2] = ['/', '\\'];

/// `c:` or `\\server\share`, or nothing.
pub fn drive(path: &str) -> &str {
    match path.as_bytes() {
        [letter, b':', ..] if letter.is_ascii_alphabetic() => &path[..2],
        [b'\\', b'\\', ..] => &path[..path.match_indices(SEPARATORS).nth(3).map_or(path.len(), |(at, _)| at)],
        _ => "",
    }
}

pub fn parent_and_name(path: &str) -> (&str, &str) {
    let start = drive(path).len();
    let root = start + usize::from(path[start..].starts_with(SEPARATORS));
    let rest = path[root..].trim_end_matches(SEPARATORS);
    match rest.rfind(SEPARATORS) {
        Some(at) => (&path[..root + at], &rest[at + 1..]),
        None if rest.is_empty() => ("", ""),
        None => (&path[..root], rest),
    }
}

pub fn stem_and_extension(path: &str) -> (&str, &str) {
    let name = parent_and_name(path).1;
    name.rsplit_once('.').unwrap_or((name, ""))
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() || name.is_empty() {
        return [folder, name].concat();
    }
    let separator = if folder.contains('\\') { '\\' } else { std::path::MAIN_SEPARATOR };
    format!("{}{separator}{}", folder.trim_end_matches(SEPARATORS), name.trim_start_matches(SEPARATORS))
}

pub fn temporary_name() -> String {
    format!("rad{:012X}.tmp", RandomState::new().hash_one(()) >> 16)
}

pub fn has_wildcards(path: &str) -> bool {
    parent_and_name(path).1.contains(['*', '?'])
}

/// Whether a name fits a pattern of `*` and `?`, in any letter case. As on Windows, `*.*` fits all.
pub fn fits(pattern: &str, name: &str) -> bool {
    let lower = |text: &str| text.to_lowercase().chars().collect::<Vec<_>>();
    let (pattern, name) = (lower(if pattern == "*.*" { "*" } else { pattern }), lower(name));
    let (mut wanted, mut at, mut last_star) = (0, 0, None);
    while at < name.len() {
        match (pattern.get(wanted), last_star) {
            (Some('*'), _) => (wanted, last_star) = (wanted + 1, Some((wanted + 1, at))),
            (Some(&next), _) if next == '?' || next == name[at] => (wanted, at) = (wanted + 1, at + 1),
            (_, Some((after, from))) => (wanted, at, last_star) = (after, from + 1, Some((after, from + 1))),
            _ => return false,
        }
    }
    pattern[wanted..].iter().all(|&next| next == '*')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_split_at_either_slash() {
        assert_eq!(parent_and_name(r"c:\logs\a.txt"), (r"c:\logs", "a.txt"));
        assert_eq!(parent_and_name(r"c:\logs\"), (r"c:\", "logs"));
        assert_eq!(parent_and_name("/a"), ("/", "a"));
        assert_eq!(parent_and_name("/"), ("", ""));
        assert_eq!(parent_and_name("a"), ("", "a"));
        assert_eq!(stem_and_extension("in.d/a.csv.gz"), ("a.csv", "gz"));
        assert_eq!(drive(r"\\server\share\a"), r"\\server\share");
    }

    #[test]
    fn wildcards_fit_as_on_windows() {
        assert!(fits("*.CSV", "a.b.csv") && fits("a?c*", "abc") && fits("*.*", "readme"));
        assert!(!fits("*.csv", "a.csv.gz") && !fits("a?", "a"));
    }
}

//! Finds and counts line ends.

use dtspump_core::rows::Syntax;
use memchr::{memchr_iter, memchr2, memmem, memrchr2};

/// The length of the line end at `at`, if there is one.
#[inline(always)]
pub fn line_end_at(bytes: &[u8], at: usize, syntax: &Syntax) -> Option<usize> {
    match (&syntax.line_end, &bytes[at..]) {
        (Some(line_end), rest) => rest.starts_with(line_end.as_bytes()).then_some(line_end.len()),
        (None, [b'\r', b'\n', ..]) => Some(2),
        (None, [b'\n' | b'\r', ..]) => Some(1),
        _ => None,
    }
}

/// Where the first line end at or after `from` starts and ends, whatever the quotes say.
pub fn next_line_end(bytes: &[u8], from: usize, syntax: &Syntax) -> Option<(usize, usize)> {
    let offset = match &syntax.line_end {
        Some(line_end) => memmem::find(&bytes[from..], line_end.as_bytes()),
        None => memchr2(b'\n', b'\r', &bytes[from..]),
    };
    let start = from + offset?;
    Some((start, start + line_end_at(bytes, start, syntax)?))
}

/// Where the last line end in `bytes` starts and ends, whatever the quotes say. `bytes` start with a line.
pub fn last_line_end(bytes: &[u8], syntax: &Syntax) -> Option<(usize, usize)> {
    if let Some(line_end) = &syntax.line_end {
        return last_match(bytes, line_end.as_bytes()).map(|start| (start, start + line_end.len()));
    }
    let end = memrchr2(b'\n', b'\r', bytes)? + 1;
    Some((end - if bytes[..end].ends_with(b"\r\n") { 2 } else { 1 }, end))
}

/// The last match that a search from the start would find: in `a~~~`, that of `~~` is at 1.
fn last_match(bytes: &[u8], text: &[u8]) -> Option<usize> {
    let mut start = memmem::rfind(bytes, text)?;
    let overlapping = |start: usize| {
        (start.saturating_sub(text.len() - 1)..start).find(|&at| bytes[at..].starts_with(text))
    };
    while let Some(earlier) = overlapping(start) {
        start = earlier;
    }
    memmem::find_iter(&bytes[start..], text).last().map(|offset| start + offset)
}

/// The number of lines, as an editor counts them.
pub fn count_lines(bytes: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', bytes).count() + lone_returns.count()) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_end_that_overlaps_itself_is_found_from_behind_as_from_the_front() {
        for (line_end, text, last) in [("~~", "a~~~", 1), ("~~", "a~~~~b", 3), ("|~|", "a|~|b|~|~|", 5)] {
            let syntax = Syntax { line_end: Some(line_end.into()), ..Syntax::default() };
            assert_eq!(
                last_line_end(text.as_bytes(), &syntax),
                Some((last, last + line_end.len())),
                "{text}"
            );
        }
    }
}

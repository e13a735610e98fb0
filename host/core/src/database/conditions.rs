//! Tells whether a comparison with NULL keeps a statement from finding any row.
//!
//! It reads tokens in upper case, and answers no wherever it is unsure.

/// Stands among the tokens for a `?` that is compared and is NULL.
pub const NULL_MARK: &str = "? NULL";

/// The parts between `words`, as far as the bracket that closes `code`. Inner brackets and CASEs stay whole.
fn split<'a>(code: &'a [&'a str], words: &[&str]) -> Vec<&'a [&'a str]> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    let mut end = code.len();
    for (at, token) in code.iter().enumerate() {
        match *token {
            "(" | "CASE" => depth += 1,
            ")" if depth == 0 => {
                end = at;
                break;
            }
            ")" | "END" => depth = depth.saturating_sub(1),
            _ if depth == 0 && words.contains(token) => {
                parts.push(&code[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(&code[start..end]);
    parts
}

/// Whether any statement in `code` finds no row.
pub fn finds_nothing(code: &[&str]) -> bool {
    let is_empty = |query: &[&str]| {
        split(query, &["WHERE", "HAVING"]).into_iter().skip(1).any(never_holds)
            || has_empty_query(query, &["FROM", "AS"])
    };
    split(code, &[";"]).into_iter().any(|statement| split(statement, &["UNION"]).into_iter().all(is_empty))
}

/// Whether a query in brackets, after one of `words`, finds no row.
fn has_empty_query(code: &[&str], words: &[&str]) -> bool {
    let parts = split(code, words);
    parts[1..].iter().any(|part| matches!(part, ["(", query @ ..] if finds_nothing(query)))
}

fn never_holds(condition: &[&str]) -> bool {
    let fails = |test: &[&str]| {
        split(test, &[NULL_MARK]).len() > 1
            || matches!(test, ["(", inner @ .., ")"] if never_holds(inner))
            || split(test, &["NOT"]).len() == 1 && has_empty_query(test, &["IN", "EXISTS"])
    };
    let condition = split(condition, &["GROUP", "ORDER", "LIMIT"])[0];
    split(condition, &["OR"]).into_iter().all(|branch| split(branch, &["AND"]).into_iter().any(fails))
}

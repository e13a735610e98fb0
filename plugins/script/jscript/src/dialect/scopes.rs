//! Finds where a function could close over variables. No code can read those from outside.

use std::ops::Range;

use super::tokens::{TokenKind, Tokens};

/// The ranges of bytes that lie in a function or a block, and so not at the top level.
pub fn inner_scopes(text: &str) -> Vec<Range<usize>> {
    let (tokens, mut ranges, mut index) = (Tokens::new(text), Vec::new(), 0);
    while tokens.indexes().contains(&index) {
        match scope_end(&tokens, index) {
            Some(end) => {
                ranges.push(tokens[index].end()..tokens[end].start);
                index = end.max(index + 1);
            }
            None => index += 1,
        }
    }
    ranges
}

/// The token before which a scope ends, if one starts just after `index`.
fn scope_end(tokens: &Tokens<'_>, index: usize) -> Option<usize> {
    let (token, before) = (&tokens[index], tokens.before(index));
    if token.is(&["{"]) {
        let is_class = [1, 2].iter().any(|&back| tokens[index.wrapping_sub(back)].is(&["class", "extends"]));
        let is_literal = matches!(before.kind, TokenKind::Punctuator | TokenKind::Template)
            && !before.is(&[")", "]", ";", "{", "}", "=>", "++", "--"]);
        return token.partner.filter(|_| !is_class && !is_literal);
    }
    let Some(close) = tokens.closing(index) else {
        return token.is(&["=>"]).then(|| end_of_body(tokens, index + 1, &[",", ";"]));
    };
    if tokens[close + 1].is(&["{", "=>"]) {
        Some(close)
    } else {
        before.is(&["for", "with"]).then(|| end_of_body(tokens, close + 1, &[";"]))
    }
}

/// The token after a body that starts at `index`, and may have no braces.
fn end_of_body(tokens: &Tokens<'_>, mut index: usize, ends: &[&str]) -> usize {
    loop {
        let token = &tokens[index];
        if token.kind == TokenKind::Edge || token.is(ends) || token.is(&[")", "]", "}"]) {
            return index;
        }
        index = token.partner.filter(|&close| close > index).unwrap_or(index) + 1;
        let is_whole = tokens.ends_value(index - 1) || tokens.before(index).is(&["}"]);
        if is_whole && tokens.ends_statement(index) && !tokens[index].is(&["else"]) {
            return index;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::inner_scopes;

    fn is_inner(text: &str) -> bool {
        let at = text.find("X").unwrap();
        inner_scopes(text).iter().any(|range| range.contains(&at))
    }

    #[test]
    fn only_the_top_level_has_no_variables_to_close_over() {
        for text in [
            "function f() {}\nX",
            "var o = { a: { b: X } }",
            "class A extends B\n{ m(a) {} X() {} }",
            "const f = a => a + 1, g = X",
            "const f = () => { }\nconst g = X",
            "for (;;) a++; X",
        ] {
            assert!(!is_inner(text), "{text}");
        }
        for text in [
            "function f() { return { a: X } }",
            "function f(n, g = X) {}",
            "const f = n =>\n X",
            "const f = n => [1, X]",
            "{ let n; f = X }",
            "for (let n of a) f = X",
            "for (let n of a) if (n) f()\nelse f = X",
        ] {
            assert!(is_inner(text), "{text}");
        }
    }
}

//! The places where a script adds to a global variable.

use super::mentions::{Collection, Mention};
use super::tokens::{TokenKind, Tokens};

/// `DTSGlobalVariables("a") += b`, or `DTSGlobalVariables("a") = DTSGlobalVariables("a") + b + c`.
pub struct Append {
    pub name: String,
    /// The index of the first token that is added.
    pub first: usize,
    /// The indexes of the `+` signs between terms that are added one after the other.
    pub signs: Vec<usize>,
    /// The index after the last token.
    pub end: usize,
}

impl Append {
    pub fn at(tokens: &Tokens<'_>, start: usize) -> Option<Self> {
        let variable = |start| Mention::at(tokens, start).filter(|it| it.collection == Collection::Variables);
        let target = variable(start)?;
        let name = target.name?;
        if tokens[target.end].is(&["+="]) {
            let first = target.end + 1;
            return Some(Self { name, first, signs: Vec::new(), end: sum(tokens, first)?.1 });
        }
        let old = variable(target.end + 1).filter(|old| old.name.as_ref() == Some(&name))?;
        (tokens[target.end].is(&["="]) && tokens[old.end].is(&["+"])).then_some(())?;
        let (signs, end) = sum(tokens, old.end + 1)?;
        Some(Self { name, first: old.end + 1, signs, end })
    }
}

/// The `+` signs and the end of the expression at `first`, if nothing in it binds more loosely than they do.
fn sum(tokens: &Tokens<'_>, first: usize) -> Option<(Vec<usize>, usize)> {
    let (mut signs, mut at) = (Vec::new(), first);
    loop {
        let (token, follows_term) = (&tokens[at], at > first && tokens.ends_value(at - 1));
        if follows_term && (tokens.ends_statement(at) || token.is(&[")", ","])) {
            return Some((signs, at));
        }
        match token.kind {
            TokenKind::Punctuator if follows_term && token.is(&["+"]) => signs.push(at),
            TokenKind::Keyword | TokenKind::Punctuator
                if token.is(&["(", "[", ".", "?.", "*", "/", "%", "new"]) => {}
            TokenKind::Keyword | TokenKind::Punctuator | TokenKind::Edge => return None,
            _ => {}
        }
        while let Some(close) = tokens[at].partner.filter(|&close| close > at) {
            at = close;
        }
        at += 1;
    }
}

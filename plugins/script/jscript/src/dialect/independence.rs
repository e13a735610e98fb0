//! Proves that a script keeps nothing from one row to the next.
//!
//! It accepts a small language, and anything else counts as stateful: the top level has only functions
//! and literal constants, and those functions assign only to their own locals and to destination
//! columns, and use only members that change nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use dtspump_script::{constant, keeps_rows_independent};

use super::mentions::{Collection, Mention};
use super::tokens::{TokenKind, Tokens, lists};

const KEYWORDS: &str = "break case catch const continue default do else finally for if let new return switch throw try typeof var while";

const GLOBALS: &str = "true false null undefined NaN Infinity Math String Number Boolean BigInt RegExp Error \
    parseInt parseFloat isNaN isFinite escape unescape encodeURIComponent decodeURIComponent DTSLookups";

const MEMBERS: &str = "length at charAt charCodeAt codePointAt concat endsWith includes indexOf join lastIndexOf \
    match normalize padEnd padStart repeat replace replaceAll search slice split startsWith substr substring \
    toLowerCase toUpperCase toString trim trimEnd trimStart fromCharCode test exec toFixed toPrecision isInteger \
    abs ceil exp floor log max min pow round sign sqrt trunc PI getFullYear getMonth getDate getDay getHours \
    getMinutes getSeconds getMilliseconds getTime toISOString message description Execute getItem toArray";

/// The functions that are fit to be the entry point, if the whole script is free of state.
pub fn independent_functions(tokens: &Tokens<'_>) -> Option<BTreeSet<String>> {
    let (mut functions, mut constants, mut index) = (BTreeMap::new(), BTreeSet::new(), 0);
    while tokens.indexes().contains(&index) {
        let (token, name) = (&tokens[index], &tokens[index + 1]);
        if token.is(&[";"]) {
            index += 1;
        } else if token.is(&["function"]) && name.kind == TokenKind::Name {
            let end = tokens[tokens.closing(index + 2)? + 1].partner?.max(index) + 1;
            functions.insert(name.text, index + 2..end).is_none().then_some(())?;
            index = end;
        } else if token.is(&["var", "let", "const", ","]) && tokens[index + 2].is(&["="]) {
            (name.kind == TokenKind::Name && tokens[index + 3].is_literal()).then_some(())?;
            constants.insert(name.text);
            index += 4;
        } else {
            return None;
        }
    }
    constants.extend(functions.keys());
    if constants.iter().any(|name| constant(name).is_some()) {
        return None;
    }
    functions.values().all(|body| is_pure(tokens, body.clone(), &constants)).then_some(())?;
    functions.retain(|_, body| {
        body.all(|index| !tokens[index].is(&["return"]) || is_plain_status(tokens, index + 1))
    });
    Some(functions.into_keys().map(str::to_owned).collect())
}

fn is_plain_status(tokens: &Tokens<'_>, index: usize) -> bool {
    constant(tokens[index].text).is_some_and(keeps_rows_independent) && tokens.ends_statement(index + 1)
}

/// Each local name of a function, with the ranges of tokens in which it is in scope.
fn locals<'a>(tokens: &Tokens<'a>, body: Range<usize>) -> Option<BTreeMap<&'a str, Vec<Range<usize>>>> {
    let mut locals = BTreeMap::<_, Vec<_>>::new();
    let parameters = body.start + 1..tokens.closing(body.start)?;
    for index in body.clone() {
        let token = &tokens[index];
        let around = token.parent.and_then(|open| Some(open..tokens[open].partner?));
        let with_block = |head: Range<usize>| {
            let block = tokens[head.end + 1].partner.filter(|_| tokens[head.end + 1].is(&["{"]));
            head.start..block.unwrap_or(head.end)
        };
        let (names, scope) = match token.kind {
            TokenKind::Name if parameters.contains(&index) => (vec![index], body.clone()),
            _ if parameters.contains(&index) && !token.is(&[","]) => return None,
            _ if token.is(&["var"]) => (tokens.declared_by(index), body.clone()),
            _ if token.is(&["let", "const"]) && tokens.before(index).is(&["("]) => {
                (tokens.declared_by(index), with_block(around?))
            }
            _ if token.is(&["let", "const"]) => (tokens.declared_by(index), around?),
            TokenKind::Name if tokens[index - 2].is(&["catch"]) && tokens.before(index).is(&["("]) => {
                (vec![index], with_block(around?))
            }
            _ => continue,
        };
        for name in names {
            constant(tokens[name].text).is_none().then_some(())?;
            locals.entry(tokens[name].text).or_default().push(scope.clone());
        }
    }
    Some(locals)
}

fn is_pure(tokens: &Tokens<'_>, body: Range<usize>, constants: &BTreeSet<&str>) -> bool {
    let Some(locals) = locals(tokens, body.clone()) else { return false };
    let is_local = |index: usize| {
        let scopes = locals.get(tokens[index].text).filter(|_| tokens[index].kind == TokenKind::Name);
        scopes.is_some_and(|scopes| scopes.iter().any(|scope| scope.contains(&index)))
    };
    let is_whole_local = |index: usize| is_local(index) && !tokens[index + 1].is(&[".", "?.", "[", "("]);
    let (mut index, mut column_end) = (body.start, 0);
    while index < body.end {
        let (token, last) = (&tokens[index], index - 1);
        if let Some(mention) = Mention::at(tokens, index) {
            // A destination column may hold an earlier row's value, so it is only written.
            let is_allowed = match mention.collection {
                Collection::Source => true,
                Collection::Destination => tokens[mention.end].is(&["="]),
                Collection::Variables => false,
            };
            if !is_allowed || mention.name.is_none() {
                return false;
            }
            (index, column_end) = (mention.end, mention.end);
            continue;
        }
        let is_allowed = match token.kind {
            TokenKind::Keyword => lists(KEYWORDS, token.text),
            TokenKind::Member => lists(MEMBERS, token.text),
            // A local may hold any function that a computed member has reached.
            TokenKind::Name if is_local(index) => !tokens[index + 1].is(&["("]),
            TokenKind::Name => {
                constants.contains(token.text) || lists(GLOBALS, token.text) || constant(token.text).is_some()
            }
            _ if token.is_assignment() => index == column_end || is_local(last),
            _ if token.is(&["++", "--"]) && tokens.ends_value(last) && !token.starts_line => is_local(last),
            _ if token.is(&["++", "--"]) => is_whole_local(index + 1),
            _ if token.is(&["("]) => !(tokens.ends_value(last) && tokens[last].kind == TokenKind::Punctuator),
            _ => !token.is(&["=>"]),
        };
        if !is_allowed {
            return false;
        }
        index += 1;
    }
    true
}

//! Spells out what JScript leaves implicit. Each line keeps its number.
//!
//! | JScript | JavaScript |
//! |---|---|
//! | `DTSSource("a")`, as a value or a target | `$dts.s0`, an accessor that is bound to the column |
//! | `DTSSource(i)`, as a value or a target | `$dts.DTSSource(i).Value` |
//! | `d("k") = 1`, `d.Item("k") += 1` | `d.$at("","k").value = 1`, `d.$at("Item","k").value += 1` |
//! | `s.Close()`, where `s.Close` occurs too | `s.$call("Close",)` |
//! | `throw x` | `throw $dts.thrownAt=7, x` |
//! | `catch (e) {` | `catch (e) {$dts.caught(e);` |
//! | `DTSGlobalVariables("a") += b` | `$dts.growing("a").adder()(b)`, and elsewhere `$dts.growing("a").value` |

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::MemberUse;
use super::appends::Append;
use super::mentions::{Collection, Mention, has_column_member};
use super::tokens::{TokenKind, Tokens};

const EQUALITY: &[&str] = &["==", "!=", "===", "!=="];

/// What the accessor `$dts.s<index>` does.
#[derive(Clone, Debug)]
pub enum Access {
    /// Reads and writes the value of the column or variable of this name.
    Value(Collection, String),
    /// When read, copies a column.
    Copy { destination: String, source: String },
}

#[derive(Clone, Debug)]
pub struct Slot {
    pub access: Access,
    /// Where in the source the slot stands.
    pub offset: usize,
}

#[derive(Default)]
pub struct Rewritten {
    pub text: String,
    pub slots: Vec<Slot>,
    /// The bytes that each edit wrote, and those of the source that it replaced.
    edits: Vec<(Range<usize>, Range<usize>)>,
}

impl Rewritten {
    pub fn original_offset(&self, offset: usize) -> usize {
        match self.edits[..self.edits.partition_point(|(new, _)| new.start <= offset)].last() {
            Some((new, old)) if offset < new.end => old.start,
            Some((new, old)) => old.end + offset - new.end,
            None => offset,
        }
    }
}

struct Rewriter<'a> {
    source: &'a str,
    tokens: &'a Tokens<'a>,
    holders: ColumnHolders<'a>,
    edits: Vec<(Range<usize>, String)>,
    slots: Vec<Slot>,
    /// The `(` of each mention, which needs no other treatment as a call.
    handled: BTreeSet<usize>,
    /// The global variables that the script adds to.
    growing: BTreeSet<String>,
}

pub fn rewrite(source: &str, tokens: &Tokens<'_>, members: &BTreeMap<String, MemberUse>) -> Rewritten {
    let holders = ColumnHolders::new(tokens);
    let growing = tokens.indexes().filter_map(|index| Some(Append::at(tokens, index)?.name)).collect();
    let (edits, slots, handled) = Default::default();
    let mut rewriter = Rewriter { source, tokens, holders, edits, slots, handled, growing };
    let mut index = 0;
    while tokens.indexes().contains(&index) {
        if let Some(append) = Append::at(tokens, index) {
            index = rewriter.append(index, &append);
            continue;
        }
        if let Some(mention) = Mention::at(tokens, index) {
            index = rewriter.mention(&mention);
            continue;
        }
        if let Some(close) = tokens.closing(index) {
            rewriter.call(index, close, members);
        } else if tokens[index].is(&["throw"]) && !tokens[index + 1].starts_line && !is_key(tokens, index) {
            rewriter.insert(tokens[index].end(), format!(" $dts.thrownAt={},", tokens[index].start));
        } else if tokens[index].is(&["catch"]) && tokens.before(index).is(&["}"]) {
            rewriter.catch(index);
        }
        index += 1;
    }
    rewriter.finish()
}

impl Rewriter<'_> {
    fn insert(&mut self, offset: usize, text: impl Into<String>) {
        self.edits.push((offset..offset, text.into()));
    }

    fn replace(&mut self, tokens: Range<usize>, text: &str) {
        let bytes = self.tokens[tokens.start].start..self.tokens[tokens.end - 1].end();
        let lines = "\n".repeat(self.source[bytes.clone()].matches('\n').count());
        self.edits.push((bytes, [text, &lines].concat()));
    }

    fn slot(&mut self, tokens: Range<usize>, access: Access) -> usize {
        self.replace(tokens.clone(), &format!("$dts.s{}", self.slots.len()));
        self.slots.push(Slot { access, offset: self.tokens[tokens.start].start });
        tokens.end
    }

    /// Rewrites a `catch`. QuickJS reports its limits by exceptions like any other, so each handler first
    /// checks what it has got.
    fn catch(&mut self, index: usize) {
        let tokens = self.tokens;
        if tokens[index + 1].is(&["{"]) {
            self.replace(index + 1..index + 2, "($caught){$dts.caught($caught);");
        } else if tokens.closing(index + 1) == Some(index + 3) && tokens[index + 4].is(&["{"]) {
            self.replace(index + 4..index + 5, &format!("{{$dts.caught({});", tokens[index + 2].text));
        }
    }

    /// Rewrites an addition to a variable, and gives the index of the next token to look at.
    fn append(&mut self, start: usize, append: &Append) -> usize {
        self.replace(start..append.first, &format!("$dts.growing({:?}).adder()(", append.name));
        append.signs.iter().for_each(|&sign| self.replace(sign..sign + 1, ","));
        self.insert(self.tokens[append.end - 1].end(), ")");
        append.first
    }

    /// Rewrites a mention, and gives the index of the next token to look at.
    fn mention(&mut self, mention: &Mention) -> usize {
        let (tokens, &Mention { start, end, .. }) = (self.tokens, mention);
        let from = mention.copied(tokens);
        if let (Some(destination), Some(Mention { name: Some(source), end, .. })) = (&mention.name, &from) {
            let access = Access::Copy { destination: destination.clone(), source: source.clone() };
            return self.slot(start..*end, access);
        }
        if let Some(from) = from {
            // Given the column itself, the destination copies cell to cell.
            self.holders.copied.insert(from.start);
        }
        let copies_value =
            mention.says_value && self.holders.copied.contains(&start) && tokens[end - 2].is(&["."]);
        if copies_value {
            self.replace(end - 2..end, "");
        }
        let wants_object =
            copies_value || (!mention.says_value && self.holders.wants_object(tokens, mention));
        let is_slot = mention.name.is_some() && !wants_object;
        if !is_slot && mention.collection != Collection::Variables && tokens[start + 1].is(&["("]) {
            self.replace(start..start + 1, &format!("$dts.{}", mention.collection.name()));
        }
        if wants_object {
            return start + 1;
        }
        if let Some(other) = Mention::at(tokens, end + 1).filter(|_| tokens[end].is(EQUALITY)) {
            self.compare(mention, &other);
        }
        if let Some(name) = &mention.name {
            if mention.collection == Collection::Variables && self.growing.contains(name) {
                self.replace(start..end, &format!("$dts.growing({name:?}).value"));
                return end;
            }
            return self.slot(start..end, Access::Value(mention.collection, name.clone()));
        }
        if !mention.says_value {
            self.handled.extend(tokens[end - 1].partner);
            self.insert(tokens[end - 1].end(), ".Value");
        }
        start + 1
    }

    /// Rewrites a comparison of two columns. Two dates are two objects, which `==` would never find equal.
    fn compare(&mut self, left: &Mention, right: &Mention) {
        let tokens = self.tokens;
        let is_whole = tokens.before(left.start).is(&["(", "&&", "||", "=", ",", "return", "?", ":"])
            && (tokens[right.end].is(&[")", "&&", "||", ",", "?", ":"]) || tokens.ends_statement(right.end));
        for side in [left, right].into_iter().filter(|_| is_whole) {
            self.insert(tokens[side.start].start, "$dts.comparable(");
            self.insert(tokens[side.end - 1].end(), ")");
        }
    }

    fn call(&mut self, open: usize, close: usize, members: &BTreeMap<String, MemberUse>) {
        let (tokens, callee) = (self.tokens, self.tokens.before(open));
        if !tokens.ends_value(open.wrapping_sub(1)) || self.handled.contains(&open) {
            return;
        }
        let is_member = callee.kind == TokenKind::Member;
        let is_target = (callee.kind == TokenKind::Name || is_member || callee.is(&[")", "]"]))
            && tokens.is_target(start_of_chain(tokens, open)..close + 1);
        match (is_target, is_member) {
            (true, true) => self.replace(open - 1..open + 1, &format!("$at(\"{}\",", callee.text)),
            (true, false) => self.replace(open..open + 1, ".$at(\"\","),
            (false, true) if members[callee.text].is_read && is_automation_name(callee.text) => {
                let before = tokens.before(start_of_chain(tokens, open));
                if !before.is(&["new"]) && !tokens[open.wrapping_sub(3)].is(&["super"]) {
                    self.replace(open - 1..open + 1, &format!("$call(\"{}\",", callee.text));
                }
            }
            _ => {}
        }
        if is_target {
            self.insert(tokens[close].end(), ".value");
        }
    }

    fn finish(mut self) -> Rewritten {
        // At one place, a member goes inside the bracket that closes there.
        self.edits.sort_by_key(|(old, text)| (old.start, old.end, !text.starts_with('.')));
        let (mut rewritten, mut done) = (Rewritten { slots: self.slots, ..Rewritten::default() }, 0);
        for (old, text) in self.edits {
            rewritten.text += &self.source[done.min(old.start)..old.start];
            let start = rewritten.text.len();
            rewritten.text += &text;
            done = done.max(old.end);
            rewritten.edits.push((start..rewritten.text.len(), old));
        }
        rewritten.text += &self.source[done..];
        rewritten
    }
}

/// Whether a keyword is only the name of a property or a method.
fn is_key(tokens: &Tokens<'_>, index: usize) -> bool {
    tokens[index + 1].is(&[":"])
        || tokens.closing(index + 1).is_some_and(|close| tokens[close + 1].is(&["{"]))
}

fn is_automation_name(name: &str) -> bool {
    name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// The first token of a chain such as `a.b(1)[2]`, given one of its later ones.
fn start_of_chain(tokens: &Tokens<'_>, mut index: usize) -> usize {
    // Only a prefix operator needs it, and those stand before short chains.
    for _ in 0..64 {
        let before = tokens.before(index);
        let goes_on = tokens[index].kind == TokenKind::Member
            || tokens[index].is(&[".", "?."])
            || (tokens[index].is(&["(", "["]) && tokens.ends_value(index.wrapping_sub(1)));
        if !goes_on || index == 0 {
            break;
        }
        index = before.partner.filter(|&open| open < index - 1).unwrap_or(index - 1);
    }
    index
}

/// The names that hold a column, and not its value, since the script asks them for a column's members.
struct ColumnHolders<'a> {
    names: BTreeSet<&'a str>,
    /// Each function's parameters that are such names, by position.
    parameters: BTreeSet<(&'a str, usize)>,
    /// The mentions that are copied whole to a destination column.
    copied: BTreeSet<usize>,
    /// For each token, how many commas precede it in its brackets.
    positions: Vec<usize>,
}

impl<'a> ColumnHolders<'a> {
    fn new(tokens: &'a Tokens<'a>) -> Self {
        let mut commas = vec![0; tokens.indexes().len() + 1];
        let positions = tokens.indexes().map(|index| {
            let count = &mut commas[tokens[index].parent.map_or(0, |open| open + 1)];
            *count += usize::from(tokens[index].is(&[","]));
            *count
        });
        let is_name = |&index: &usize| matches!(tokens[index].kind, TokenKind::Name | TokenKind::Member);
        let names = tokens.indexes().filter(is_name);
        let asked = names.clone().filter(|&index| has_column_member(tokens, index + 1));
        let mut holders = Self {
            names: asked.map(|index| tokens[index].text).collect(),
            parameters: BTreeSet::new(),
            copied: BTreeSet::new(),
            positions: positions.collect(),
        };
        for index in names.clone().filter(|&index| holders.names.contains(tokens[index].text)) {
            let starts_parameters = |open: &usize| tokens[open.wrapping_sub(2)].is(&["function"]);
            if let Some(open) = tokens[index].parent.filter(starts_parameters) {
                holders.parameters.insert((tokens.before(open).text, holders.positions[index]));
            }
        }
        let passed: Vec<_> = names.filter(|&index| holders.is_passed(tokens, index..index + 1)).collect();
        holders.names.extend(passed.into_iter().map(|index| tokens[index].text));
        holders
    }

    /// Whether these tokens are a whole argument for a parameter that holds a column.
    fn is_passed(&self, tokens: &Tokens<'_>, argument: Range<usize>) -> bool {
        let Some(open) = tokens[argument.start].parent else { return false };
        let (callee, position) = (tokens.before(open), self.positions[argument.start]);
        tokens.before(argument.start).is(&["(", ","])
            && tokens[argument.end].is(&[",", ")"])
            && (callee.is(&["with"]) || self.parameters.contains(&(callee.text, position)))
    }

    fn wants_object(&self, tokens: &Tokens<'_>, mention: &Mention) -> bool {
        let &Mention { start, end, .. } = mention;
        let is_kept = tokens.before(start).is(&["="])
            && self.names.contains(tokens[start.wrapping_sub(2)].text)
            && (tokens[end].is(&[","]) || tokens.ends_statement(end));
        is_kept
            || has_column_member(tokens, end)
            || self.is_passed(tokens, start..end)
            || self.copied.contains(&start)
    }
}

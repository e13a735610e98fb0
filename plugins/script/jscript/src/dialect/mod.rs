//! What sets a DTS script apart from standard JavaScript, handled before QuickJS sees it.

mod appends;
mod independence;
mod mentions;
mod rewrite;
mod scopes;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};

use dtspump_automation::Position;
use dtspump_script::{Side, WrittenColumn};

use mentions::{Collection, Mention};
pub use rewrite::{Access, Rewritten, Slot};
pub use scopes::inner_scopes;
use tokens::{TokenKind, Tokens};

/// How a script uses the members of one name. An Automation object cannot say which of its members are
/// methods, and JavaScript must know before the call.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemberUse {
    pub is_called: bool,
    pub is_read: bool,
}

/// A column that is named by a constant outside any `try` block, and so must exist.
pub struct RequiredColumn {
    pub side: Side,
    pub name: String,
    /// Where the source names the column.
    pub offset: usize,
}

/// A script as standard JavaScript, with what its text shows.
pub struct Script {
    pub source: String,
    pub rewritten: Rewritten,
    pub members: BTreeMap<String, MemberUse>,
    pub identifiers: BTreeSet<String>,
    /// The names that the top level declares or assigns to.
    pub globals: BTreeSet<String>,
    /// The names that are assigned to inside a function, as in `Main = DTSTransformStat_OK`.
    pub assigned: BTreeSet<String>,
    pub written: Option<Vec<WrittenColumn>>,
    pub required: Vec<RequiredColumn>,
    /// The functions that, as the entry point, keep rows independent.
    pub independent: BTreeSet<String>,
}

impl Script {
    pub fn new(source: &str) -> Self {
        let tokens = Tokens::new(source);
        let mut members = BTreeMap::<_, MemberUse>::new();
        let [mut identifiers, mut globals, mut assigned] = [const { BTreeSet::new() }; 3];
        for index in tokens.indexes() {
            let (token, name) = (&tokens[index], || tokens[index].text.to_owned());
            if token.kind == TokenKind::Member {
                let used = members.entry(name()).or_default();
                *if tokens[index + 1].is(&["("]) { &mut used.is_called } else { &mut used.is_read } = true;
            } else if token.kind == TokenKind::Name {
                identifiers.insert(name());
                let is_assigned = tokens[index + 1].is_assignment();
                if token.parent.is_none() && (is_assigned || tokens.before(index).is(&["function"])) {
                    globals.insert(name());
                } else if is_assigned {
                    assigned.insert(name());
                }
            }
        }
        Self {
            source: source.to_owned(),
            rewritten: rewrite::rewrite(source, &tokens, &members),
            written: written_columns(&tokens),
            required: required_columns(&tokens),
            independent: independence::independent_functions(&tokens).unwrap_or_default(),
            members,
            identifiers,
            globals,
            assigned,
        }
    }

    /// Whether the script can run text as code.
    pub fn runs_text(&self) -> bool {
        ["eval", "Function"].iter().any(|&name| self.identifiers.contains(name))
    }

    /// Whether the script is proven to keep nothing from one call to the next.
    pub fn is_stateless(&self) -> bool {
        !self.independent.is_empty()
    }

    /// The line and character of a byte of the source.
    pub fn position(&self, offset: usize) -> Position {
        let before = &self.source[..self.source.floor_char_boundary(offset)];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
        Position { line: before.matches('\n').count() as u32 + 1, column: column as u32 + 1 }
    }

    /// Where in the source a line and byte column of the rewritten text are.
    pub fn original_position(&self, line: usize, column: usize) -> Position {
        let mut lines = self.rewritten.text.split_inclusive('\n');
        let start: usize = lines.by_ref().take(line.saturating_sub(1)).map(str::len).sum();
        let line = lines.next().unwrap_or_default().trim_end();
        let column = column.saturating_sub(1).max(line.len() - line.trim_start().len()).min(line.len());
        self.position(self.rewritten.original_offset(start + column))
    }
}

fn required_columns(tokens: &Tokens<'_>) -> Vec<RequiredColumn> {
    let mut guarded_until = 0;
    let required = |index: usize| {
        if tokens[index].is(&["try"]) {
            guarded_until = guarded_until.max(tokens[index + 1].partner?);
        }
        let mention = Mention::at(tokens, index).filter(|_| index >= guarded_until)?;
        let (side, name) = (mention.collection.side()?, mention.name?);
        Some(RequiredColumn { side, name, offset: tokens[index].start })
    };
    tokens.indexes().filter_map(required).collect()
}

fn written_columns(tokens: &Tokens<'_>) -> Option<Vec<WrittenColumn>> {
    let mut written = Vec::new();
    for index in tokens.indexes() {
        let token = &tokens[index];
        if Collection::at(tokens, index) == Some(Collection::Destination) {
            let mention = Mention::at(tokens, index)?;
            let copy_of = mention.copied(tokens).and_then(|from| from.name);
            written.push(WrittenColumn { name: mention.name?, copy_of });
        } else if token.text.to_ascii_lowercase().contains("dtsdestination") {
            return None;
        }
    }
    Some(written)
}

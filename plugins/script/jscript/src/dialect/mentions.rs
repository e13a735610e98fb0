//! The places where a script picks a column or a variable.

use dtspump_script::{Side, is_column_member};

use super::tokens::{TokenKind, Tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Source,
    Destination,
    Variables,
}

/// `DTSSource("a")`, `DTSDestination.Item(i).Value` and their like.
#[derive(Clone, Debug)]
pub struct Mention {
    pub collection: Collection,
    /// The name, if a plain string gives it.
    pub name: Option<String>,
    /// The index of the first token.
    pub start: usize,
    /// The index after the last token, which takes in a `.Value`.
    pub end: usize,
    pub says_value: bool,
}

impl Collection {
    pub fn at(tokens: &Tokens<'_>, index: usize) -> Option<Self> {
        let named = |collection: &Self| tokens[index].text.eq_ignore_ascii_case(collection.name());
        let found = [Self::Source, Self::Destination, Self::Variables].into_iter().find(named);
        found.filter(|_| tokens[index].kind == TokenKind::Name)
    }

    /// The side of the row whose columns the collection has, if it has any.
    pub fn side(self) -> Option<Side> {
        match self {
            Self::Source => Some(Side::Source),
            Self::Destination => Some(Side::Destination),
            Self::Variables => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Source => "DTSSource",
            Self::Destination => "DTSDestination",
            Self::Variables => "DTSGlobalVariables",
        }
    }
}

fn has_member(tokens: &Tokens<'_>, dot: usize, name: &str) -> bool {
    tokens[dot].is(&["."]) && tokens[dot + 1].text.eq_ignore_ascii_case(name)
}

/// Whether a column's member follows, as in `.Name`.
pub fn has_column_member(tokens: &Tokens<'_>, dot: usize) -> bool {
    tokens[dot].is(&[".", "?."]) && is_column_member(tokens[dot + 1].text)
}

impl Mention {
    pub fn at(tokens: &Tokens<'_>, start: usize) -> Option<Self> {
        let collection = Collection::at(tokens, start).filter(|_| !tokens.before(start).is(&["function"]))?;
        let open = start + if has_member(tokens, start + 1, "Item") { 3 } else { 1 };
        let close = tokens.closing(open)?;
        let name = tokens[open + 1].plain_string().filter(|_| close == open + 2).map(str::to_owned);
        let says_value = has_member(tokens, close + 1, "Value");
        let end = match says_value {
            true if name.is_some() && tokens.closing(close + 3) == Some(close + 4) => close + 5,
            true => close + 3,
            false => close + 1,
        };
        Some(Self { collection, name, start, end, says_value })
    }

    /// The source column, if this starts a statement that only copies one to a destination column.
    pub fn copied(&self, tokens: &Tokens<'_>) -> Option<Self> {
        let before = tokens.before(self.start);
        let starts_statement = self.start == 0
            || before.is(&[";", "{", "}", ")", "else"])
            || tokens.ends_value(self.start.wrapping_sub(1));
        let is_copy =
            starts_statement && self.collection == Collection::Destination && tokens[self.end].is(&["="]);
        Self::at(tokens, self.end + 1).filter(|from| {
            is_copy && from.collection == Collection::Source && tokens.ends_statement(from.end)
        })
    }
}

//! Gives a column the text to send for a row's value.

use dtspump_core::nested::{write_json, write_value};
use dtspump_core::rows::{ColumnMapping, ColumnOrigin, Content, OutputRows};
use dtspump_plugin::Value;
use dtspump_runtime::convert::{Rules, Spelling};

use super::encode;
use super::normalize::normalize;
use super::type_tree::TypeTree;
use super::types::ScalarType;
use crate::values::with_point;

/// What must be done to a value that travels as text.
pub enum TextNormalizer {
    /// The value is a number, from a source that has a decimal comma.
    Comma,
    /// The server might change the value, or read it as something else. The rules have the source's layout of
    /// dates.
    ByType(TypeTree, Rules),
}

impl TextNormalizer {
    pub fn of(mapping: &ColumnMapping, tree: &TypeTree, source: &Spelling) -> Option<Self> {
        let has_comma = matches!(mapping.origin, ColumnOrigin::Source(_)) && source.decimal == Some(',');
        match tree {
            TypeTree::Single(ScalarType::LongNumeric { .. }) if has_comma => Some(Self::Comma),
            TypeTree::Single(_) | TypeTree::Money { .. } => None,
            _ => Some(Self::by_type(tree, source)),
        }
    }

    pub fn by_type(tree: &TypeTree, source: &Spelling) -> Self {
        let spelling = Spelling { decimal: None, ..source.clone() };
        Self::ByType(tree.clone(), Rules { spelling, ..Rules::default() })
    }

    #[inline(never)]
    pub fn apply(
        &self,
        value: Value<'_>,
        mapping: &ColumnMapping,
        rows: OutputRows<'_>,
        row: usize,
    ) -> Result<String, String> {
        let mut out = Vec::new();
        match (self, value, mapping.target.content()) {
            (Self::Comma, Value::Text(text), _) => return with_point(text, ','),
            // Text that a source does not describe is taken to be JSON already.
            (Self::ByType(TypeTree::Json | TypeTree::Jsonb, _), Value::Text(text), content) => match *content
            {
                Content::JsonMember(cell) if rows.is_json_string(row, cell, text) => {
                    write_value(value, &mut out)
                }
                Content::Number(_) | Content::Array(..) => write_json(text, content, &mut out)?,
                _ => out.extend_from_slice(text.as_bytes()),
            },
            _ => encode::text(value, &mut out),
        }
        let text = String::from_utf8(out).expect("values are written as UTF-8");
        if let Self::ByType(tree, rules) = self { normalize(&text, tree, rules) } else { Ok(text) }
    }
}

//! Gives a column the text to send for a row's value.

use dtspump_core::nested::{write_json, write_value};
use dtspump_core::rows::{Content, Feed, Origin, Rows};
use dtspump_plugin::Value;
use dtspump_runtime::convert::{Rules, Spelling};

use super::encode;
use super::form::Form;
use super::respell::respell;
use super::types::Kind;
use crate::values::with_point;

/// What must be done to a value that travels as text.
pub enum Respelling {
    /// It is a number, from a source that has a decimal comma.
    Comma,
    /// The server might change it, or read it as something else. The rules have the source's layout of dates.
    ByForm(Form, Rules),
}

impl Respelling {
    pub fn of(feed: &Feed, form: &Form, source: &Spelling) -> Option<Self> {
        match form {
            Form::Single(Kind::LongNumeric { .. }) => (matches!(feed.origin, Origin::Source(_))
                && source.decimal == Some(','))
            .then_some(Self::Comma),
            Form::Single(_) | Form::Money { .. } => None,
            _ => Some(Self::by_form(form, source)),
        }
    }

    pub fn by_form(form: &Form, source: &Spelling) -> Self {
        let spelling = Spelling { decimal: None, ..source.clone() };
        Self::ByForm(form.clone(), Rules { spelling, ..Rules::default() })
    }

    #[inline(never)]
    pub fn apply(&self, value: Value<'_>, feed: &Feed, rows: Rows<'_>, row: usize) -> Result<String, String> {
        let mut out = Vec::new();
        match (self, value, feed.target.content()) {
            (Self::Comma, Value::Text(text), _) => return with_point(text, ','),
            // Text that a source does not describe is taken to be JSON already.
            (Self::ByForm(Form::Json | Form::Jsonb, _), Value::Text(text), content) => match *content {
                Content::JsonMember(cell) if rows.is_json_string(row, cell, text) => {
                    write_value(value, &mut out)
                }
                Content::Number(_) | Content::Array(..) => write_json(text, content, &mut out)?,
                _ => out.extend_from_slice(text.as_bytes()),
            },
            _ => encode::text(value, &mut out),
        }
        let text = String::from_utf8(out).expect("values are written as UTF-8");
        if let Self::ByForm(form, rules) = self { respell(&text, form, rules) } else { Ok(text) }
    }
}

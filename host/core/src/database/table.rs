//! Tables, and their names as users write them.

use dtspump_package::{Located, PackageError};

use super::sql::{name_in, quoted, quoted_length};
use crate::rows::ColumnSchema;

#[derive(Clone)]
pub struct Table {
    /// The table's name as messages show it.
    pub name: String,
    /// Whether the table is a view, whose rows go to other tables and may not be counted.
    pub is_view: bool,
    pub columns: Vec<TableColumn>,
    /// Whether a row's foreign key may refer to another row of this table.
    pub refers_to_itself: bool,
}

impl Table {
    pub fn column(&self, name: &str) -> Option<&TableColumn> {
        self.columns.iter().find(|column| column.schema.name() == name)
    }
}

#[derive(Clone)]
pub struct TableColumn {
    pub schema: ColumnSchema,
    pub native: NativeType,
    pub is_computed: bool,
}

/// A column's type in the database's own terms. Only the session that made it reads it.
#[derive(Clone, Default)]
pub struct NativeType {
    pub name: String,
    pub code: i64,
    pub modifier: i32,
}

/// A table's name as SQL would read it: `orders`, `sales.orders`, `"a.b"`, `[a b]`.
pub struct TableName {
    /// The catalog and the schema, if they are given, and then the table.
    pub parts: Vec<NamePart>,
    /// The whole name as the package has it.
    pub written: String,
}

pub struct NamePart {
    pub text: String,
    pub is_quoted: bool,
}

impl TableName {
    pub fn parse(written: &Located<String>) -> Result<Located<Self>, PackageError> {
        let (mut parts, mut rest) = (Vec::new(), written.trim());
        loop {
            let (part, after) =
                take_part(rest).ok_or_else(|| written.error("a quote in the name is never closed"))?;
            if part.text.is_empty() || part.text.contains('\0') {
                return Err(written.error("a part of the table's name is empty, or holds a NUL"));
            }
            parts.push(part);
            match after.trim_start().strip_prefix('.') {
                Some(next) => rest = next.trim_start(),
                None if after.is_empty() => break,
                None => return Err(written.error("there is text after the quoted name")),
            }
        }
        Ok(written.with(Self { parts, written: written.to_string() }))
    }

    /// The table's own name.
    pub fn last(&self) -> &str {
        &self.parts[self.parts.len() - 1].text
    }

    /// The parts of the name, with `fold` applied to each that has no quotes.
    pub fn folded(&self, fold: fn(&str) -> String) -> Vec<String> {
        let spell = |part: &NamePart| if part.is_quoted { part.text.clone() } else { fold(&part.text) };
        self.parts.iter().map(spell).collect()
    }

    /// The advice for a name that has more parts than the database allows.
    pub fn quoting_help(&self) -> String {
        format!("if the dot is part of the name, quote it: '{}'", quoted(&self.written))
    }
}

/// The first name in `text`, and what follows it.
fn take_part(text: &str) -> Option<(NamePart, &str)> {
    let closing = match text.bytes().next() {
        Some(b'[') => b']',
        Some(quote @ (b'"' | b'`')) => quote,
        _ => {
            let (name, rest) = text.split_at(text.find('.').unwrap_or(text.len()));
            return Some((NamePart { text: name.trim_end().to_owned(), is_quoted: false }, rest));
        }
    };
    let (token, rest) = text.split_at(quoted_length(text.as_bytes(), 1, closing, false)?);
    Some((NamePart { text: name_in(token)?, is_quoted: true }, rest))
}

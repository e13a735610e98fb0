//! The text of a PostgreSQL array, such as `{{1,NULL},{"a b",c}}`.

use std::iter::Peekable;
use std::str::Chars;

/// PostgreSQL's own limit on an array's dimensions.
const MOST_DIMENSIONS: usize = 6;

pub struct PostgresArray<'a> {
    /// What stands before the first brace: `[0:1]=`, or mostly nothing.
    pub bounds: &'a str,
    pub elements: Vec<ArrayElement>,
}

#[derive(Debug, PartialEq)]
pub enum ArrayElement {
    Null,
    Text(String),
    /// The elements of an inner dimension.
    Row(Vec<ArrayElement>),
}

impl<'a> PostgresArray<'a> {
    pub fn parse(text: &'a str) -> Result<Self, &'static str> {
        let parsed = text.split_once('{').and_then(|(bounds, rest)| {
            let (bounds, mut rest) = (bounds.trim_ascii(), rest.chars().peekable());
            let elements = row(&mut rest, 1)?;
            let are_bounds = bounds.is_empty() || bounds.starts_with('[') && bounds.ends_with('=');
            (are_bounds && after_blanks(&mut rest).is_none()).then_some(Self { bounds, elements })
        });
        parsed.ok_or("it is not an array like {1,2}")
    }

    pub fn starts_at_one(&self) -> bool {
        self.bounds.split('[').filter_map(|bound| bound.split_once(':')).all(|(low, _)| low.trim() == "1")
    }
}

fn after_blanks(text: &mut Peekable<Chars<'_>>) -> Option<char> {
    while text.next_if(char::is_ascii_whitespace).is_some() {}
    text.peek().copied()
}

/// Reads the elements that follow an opening brace, and the closing one.
fn row(text: &mut Peekable<Chars<'_>>, dimension: usize) -> Option<Vec<ArrayElement>> {
    let mut elements = Vec::new();
    if after_blanks(text)? == '}' {
        return text.next().map(|_| elements);
    }
    loop {
        after_blanks(text)?;
        elements.push(match text.next_if(|next| matches!(next, '{' | '"')) {
            Some('{') if dimension == MOST_DIMENSIONS => return None,
            Some('{') => ArrayElement::Row(row(text, dimension + 1)?),
            Some(_) => in_quotes(text)?,
            None => bare(text)?,
        });
        after_blanks(text)?;
        match text.next()? {
            ',' => {}
            '}' => return Some(elements),
            _ => return None,
        }
    }
}

fn in_quotes(text: &mut Peekable<Chars<'_>>) -> Option<ArrayElement> {
    let mut element = String::new();
    loop {
        match text.next()? {
            '"' => return Some(ArrayElement::Text(element)),
            '\\' => element.push(text.next()?),
            plain => element.push(plain),
        }
    }
}

fn bare(text: &mut Peekable<Chars<'_>>) -> Option<ArrayElement> {
    // Blanks at the end are dropped, unless they are escaped.
    let (mut element, mut kept, mut has_escape) = (String::new(), 0, false);
    while let Some(next) = text.next_if(|next| !matches!(next, ',' | '{' | '}' | '"')) {
        element.push(if next == '\\' { text.next()? } else { next });
        has_escape |= next == '\\';
        if !next.is_ascii_whitespace() {
            kept = element.len();
        }
    }
    element.truncate(kept);
    let is_null = !has_escape && element.eq_ignore_ascii_case("null");
    (kept > 0).then_some(if is_null { ArrayElement::Null } else { ArrayElement::Text(element) })
}

/// Quotes text as one part of an array, a range or a composite value.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::ArrayElement::{Null, Row};
    use super::*;

    #[test]
    fn quotes_escapes_and_blanks_are_read_as_the_server_reads_them() {
        let text = |text: &str| ArrayElement::Text(text.into());
        let array =
            PostgresArray::parse(r#" [0:1][1:3]={ { a b ,null,"NULL"},{"\"\\",\ x\ ,""} } "#).unwrap();
        let rows = [vec![text("a b"), Null, text("NULL")], vec![text("\"\\"), text(" x "), text("")]];
        assert_eq!(array.elements, rows.map(Row));
        assert!(!array.starts_at_one() && PostgresArray::parse("[1:1]={1}").unwrap().starts_at_one());
        for malformed in ["", "1", "{", "{1,}", "{1}x", "x{1}", "{\"a\"b}", "{{{{{{{1}}}}}}}"] {
            assert!(PostgresArray::parse(malformed).is_err(), "{malformed}");
        }
    }
}

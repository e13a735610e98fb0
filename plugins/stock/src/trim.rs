//! `trim`, and `mid`, which takes a part of the text and then trims that.

use std::num::NonZeroUsize;

use dtspump_plugin::{
    Column, Destination, Error, Host, Output, Result, Row, Schema, Status, Transform, Value,
};
use serde::Deserialize;

use crate::case::{Lower, Upper};
use crate::pairs;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Case {
    Upper,
    Lower,
}

#[derive(Deserialize)]
#[serde(default)]
pub struct TrimParameters {
    leading: bool,
    trailing: bool,
    embedded: bool,
    case: Option<Case>,
}

impl Default for TrimParameters {
    fn default() -> Self {
        Self { leading: true, trailing: true, embedded: false, case: None }
    }
}

pub struct Trim {
    parameters: TrimParameters,
    pairs: usize,
    /// The text without its inner white space. Like `recased`, it keeps its memory from row to row.
    joined: String,
    recased: Vec<u8>,
}

impl Transform for Trim {
    const NAME: &str = "trim";
    const DESCRIPTION: &str = "Removes white space from text";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const ROW_INDEPENDENT: bool = true;
    type Parameters = TrimParameters;

    fn new(parameters: TrimParameters, _: &Host) -> Result<Self> {
        Ok(Self { parameters, pairs: 0, joined: String::new(), recased: Vec::new() })
    }

    fn describe(&mut self, source: &[Column], listed: Option<&[String]>) -> Result<Option<Vec<Output>>> {
        pairs::describe(source, listed, pairs::any_text)
    }

    fn validate(&mut self, schema: &Schema) -> Result<()> {
        self.pairs = pairs::validate(schema, pairs::as_text)?;
        Ok(())
    }

    fn transform(&mut self, row: &mut Row) -> Result<Status> {
        self.each_column(row, |text| text)
    }
}

impl Trim {
    #[inline]
    fn each_column(&mut self, row: &mut Row, part_of: impl Fn(&str) -> &str) -> Result<Status> {
        for column in 0..self.pairs {
            match row.source.text(column)? {
                Some(text) => self.write(part_of(&text), &mut row.destination, column)?,
                None => row.destination.set(column, Value::Null)?,
            }
        }
        Ok(Status::OK)
    }

    fn write(&mut self, text: &str, destination: &mut Destination, column: usize) -> Result<()> {
        let TrimParameters { leading, trailing, embedded, case } = self.parameters;
        let text = if leading { text.trim_start() } else { text };
        let mut text = if trailing { text.trim_end() } else { text };
        if embedded {
            let (before, rest) = text.split_at(text.len() - text.trim_start().len());
            let (inner, after) = rest.split_at(rest.trim_end().len());
            self.joined.clear();
            self.joined.extend([before].into_iter().chain(inner.split_whitespace()).chain([after]));
            text = &self.joined;
        }
        match case {
            Some(Case::Upper) => Upper::write(text, &mut self.recased, destination, column),
            Some(Case::Lower) => Lower::write(text, &mut self.recased, destination, column),
            None => destination.set(column, text),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct MidParameters {
    start: Option<i64>,
    count: Option<i64>,
    leading: bool,
    trailing: bool,
    embedded: bool,
    case: Option<Case>,
}

pub struct Mid {
    start: NonZeroUsize,
    count: usize,
    trim: Trim,
}

impl Transform for Mid {
    const NAME: &str = "mid";
    const DESCRIPTION: &str = "Takes some characters of text, by their position";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const ROW_INDEPENDENT: bool = true;
    type Parameters = MidParameters;

    fn new(parameters: MidParameters, host: &Host) -> Result<Self> {
        let MidParameters { start, count, leading, trailing, embedded, case } = parameters;
        if start.is_none() && count.is_none() {
            return Err(Error::fatal("it needs the parameter `start`, `count` or both"));
        }
        let start = usize::try_from(start.unwrap_or(1)).ok().and_then(NonZeroUsize::new);
        let count = count.map_or(Ok(usize::MAX), usize::try_from);
        Ok(Self {
            start: start.ok_or_else(|| Error::fatal("`start` counts characters from 1"))?,
            count: count
                .map_err(|_| Error::fatal("`count` cannot be negative; leave it out to take the rest"))?,
            trim: Trim::new(TrimParameters { leading, trailing, embedded, case }, host)?,
        })
    }

    fn describe(&mut self, source: &[Column], listed: Option<&[String]>) -> Result<Option<Vec<Output>>> {
        self.trim.describe(source, listed)
    }

    fn validate(&mut self, schema: &Schema) -> Result<()> {
        self.trim.validate(schema)
    }

    fn transform(&mut self, row: &mut Row) -> Result<Status> {
        self.trim.each_column(row, |text| {
            let rest = &text[offset_of(text, self.start.get() - 1)..];
            &rest[..offset_of(rest, self.count)]
        })
    }
}

/// Where `text` goes on after this many characters, or else where it ends.
#[inline]
fn offset_of(text: &str, characters: usize) -> usize {
    match text.as_bytes().get(..characters) {
        None => text.len(),
        Some(start) if start.is_ascii() => characters,
        Some(_) => {
            // `Chars` skips without decoding, which `CharIndices` does not.
            let mut rest = text.chars();
            rest.nth(characters - 1);
            text.len() - rest.as_str().len()
        }
    }
}

//! Delimited records, left in the bytes that they were read into.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::simd::{BLOCK, Block, cut_block, whole_block_at};

/// How a delimited file marks its fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Syntax {
    pub delimiter: String,
    /// The line end. `None` is any of LF, CRLF and CR when reading, and LF when writing.
    pub line_end: Option<String>,
    /// The quote character. It is ASCII, as is `escape`.
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    /// The unquoted field that means NULL.
    pub null: String,
    /// Whether blanks at the start of a field are padding, and no part of its value.
    pub skips_blanks: bool,
}

impl Default for Syntax {
    fn default() -> Self {
        Self {
            delimiter: ",".into(),
            line_end: None,
            quote: Some(b'"'),
            escape: None,
            null: String::new(),
            skips_blanks: false,
        }
    }
}

impl Syntax {
    /// Whether each field that has no quotes, and is not the NULL marker, stands for its own bytes. Every short
    /// cut past [`Self::unquote`] rests on this.
    #[inline(always)]
    fn has_literal_fields(&self) -> bool {
        // Each part is named, so that a new one cannot be overlooked.
        let Self { escape, skips_blanks, delimiter: _, line_end: _, quote: _, null: _ } = self;
        escape.is_none() && !skips_blanks
    }

    /// The line end with which rows are written.
    pub fn written_line_end(&self) -> &str {
        self.line_end.as_deref().unwrap_or("\n")
    }

    /// The delimiter, if the dialect is simple enough for the vector paths, which read and copy whole records.
    pub fn simple_delimiter(&self) -> Option<u8> {
        let &[delimiter] = self.delimiter.as_bytes() else { return None };
        (self.has_literal_fields() && self.line_end.is_none()).then_some(delimiter)
    }

    /// Whether the byte at `at` makes the next one literal.
    #[inline]
    pub fn is_escape(&self, bytes: &[u8], at: usize) -> bool {
        Some(bytes[at]) == self.escape && bytes.get(at + 1).is_some_and(|&next| self.is_escapable(next))
    }

    /// Where a quote that is open at `at` is closed.
    #[inline]
    pub fn closing_quote(&self, bytes: &[u8], mut at: usize) -> Option<usize> {
        let quote = self.quote?;
        loop {
            at += memchr::memchr2(quote, self.escape.unwrap_or(quote), &bytes[at..])?;
            if bytes[at] != quote {
                at += if self.is_escape(bytes, at) { 2 } else { 1 };
            } else if bytes.get(at + 1) == Some(&quote) {
                at += 2;
            } else {
                return Some(at);
            }
        }
    }

    /// Whether an escape character before `byte` makes it literal. Before any other byte it is itself.
    #[inline]
    pub fn is_escapable(&self, byte: u8) -> bool {
        let starts = |text: &str| text.as_bytes().first() == Some(&byte);
        [self.quote, self.escape, Some(b'\n'), Some(b'\r')].contains(&Some(byte))
            || starts(&self.delimiter)
            || self.line_end.as_deref().is_some_and(starts)
    }

    /// The text that a field stands for, or `None` for NULL.
    #[inline(always)]
    pub fn unquote<'a>(&self, field: &'a str, scratch: &'a mut String) -> Option<&'a str> {
        if self.is_plain(field.as_bytes()) { Some(field) } else { self.unquote_slowly(field, scratch) }
    }

    /// Whether a field surely stands for its own bytes.
    #[inline(always)]
    fn is_plain(&self, field: &[u8]) -> bool {
        field.len() != self.null.len() && field.first().copied() != self.quote && self.has_literal_fields()
    }

    fn unquote_slowly<'a>(&self, field: &'a str, scratch: &'a mut String) -> Option<&'a str> {
        let field = if self.skips_blanks { field.trim_start_matches(' ') } else { field };
        if field.len() == self.null.len() && (field.is_empty() || field == self.null) {
            return None;
        }
        let quote = self.quote.filter(|quote| field.as_bytes().first() == Some(quote));
        let mut rest = if quote.is_some() { &field[1..field.len() - 1] } else { field };
        let Some(first) = quote.or(self.escape) else { return Some(rest) };
        let second = self.escape.unwrap_or(first);
        scratch.clear();
        while let Some(at) = memchr::memchr2(first, second, rest.as_bytes()) {
            let next = rest[at + 1..].chars().next();
            match next.filter(|_| self.is_escapable(rest.as_bytes()[at + 1])) {
                Some(literal) => {
                    scratch.push_str(&rest[..at]);
                    scratch.push(literal);
                    rest = &rest[at + 1 + literal.len_utf8()..];
                }
                None => {
                    scratch.push_str(&rest[..=at]);
                    rest = &rest[at + 1..];
                }
            }
        }
        if scratch.is_empty() {
            return Some(rest);
        }
        scratch.push_str(rest);
        Some(scratch)
    }
}

/// A list of offsets that vector code may write ahead of its end.
#[derive(Default)]
pub struct Positions {
    slots: Vec<u32>,
    len: usize,
}

impl Positions {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[u32] {
        &self.slots[..self.len]
    }

    /// Drops the last offsets, or takes in the ones that were written to [`Self::spare`].
    #[inline(always)]
    pub fn set_len(&mut self, len: usize) {
        self.len = len;
    }

    #[inline]
    pub fn push(&mut self, position: usize) {
        self.spare(1)[0] = position as u32;
        self.len += 1;
    }

    /// Room for at least `count` offsets after the end.
    #[inline(always)]
    pub fn spare(&mut self, count: usize) -> &mut [u32] {
        if self.slots.len() < self.len + count {
            self.slots.resize(self.len + count, 0);
        }
        &mut self.slots[self.len..]
    }
}

/// The position of one record in [`Records::text`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record {
    pub start: u32,
    /// Where the record's line end starts.
    pub end: u32,
    /// The index in [`Records::ends`] of the record's first field.
    pub first: u32,
}

/// What becomes of a quote that is open at the end of a chunk, if there is one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum QuoteOutcome {
    /// Only later chunks can show whether the quote is closed.
    #[default]
    Unknown,
    /// The reader is looking ahead, and gives empty chunks meanwhile.
    Sought,
    NeverClosed,
    /// The quote that would close the open one does not end a field.
    ClosedInField,
}

/// What a reader of delimited text and the stage that joins its chunks tell each other, so that a stray quote
/// does not gather the rest of the file in memory.
#[derive(Default)]
pub struct OpenQuote {
    /// A flag that is set while an unfinished record is so long that the reader should look ahead.
    pub is_long: Option<Arc<AtomicBool>>,
    pub outcome: QuoteOutcome,
}

/// The records of a chunk of text.
#[derive(Default)]
pub struct Records {
    pub syntax: Syntax,
    pub text: String,
    /// The bytes as they were read, if some are not UTF-8. `text` then has stand-ins, in rows that fail.
    pub invalid: Option<Vec<u8>>,
    pub list: Vec<Record>,
    /// Whether the quotes are just those that writing the fields in this syntax would give.
    pub has_minimal_quotes: bool,
    /// Where each field ends.
    pub ends: Positions,
    /// The scanner's working list, kept for its memory.
    pub breaks: Positions,
    pub open_quote: OpenQuote,
}

impl Records {
    /// The bytes as they were read.
    pub fn bytes(&self) -> &[u8] {
        self.invalid.as_deref().unwrap_or(self.text.as_bytes())
    }

    /// Writes over the old positions. See [`Output::reclaim`](super::Output::reclaim).
    pub fn reclaim(&mut self) {
        self.list.fill(Record { start: 0, end: 0, first: 0 });
        self.ends.slots[..self.ends.len].fill(0);
    }

    /// Takes back the bytes, to be read over or decoded again.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        self.list.clear();
        self.ends.set_len(0);
        let text = std::mem::take(&mut self.text);
        self.invalid.take().unwrap_or(text.into_bytes())
    }

    /// Where some neighbouring fields of a row start, and where each of them ends.
    #[inline(always)]
    pub fn span(&self, row: usize, fields: Range<usize>) -> (usize, &[u32]) {
        let record = self.list[row];
        let ends = &self.ends.slots[record.first as usize..][..fields.end];
        let start = match fields.start.checked_sub(1) {
            Some(previous) => ends[previous] as usize + self.syntax.delimiter.len(),
            None => record.start as usize,
        };
        (start, &ends[fields.start..])
    }

    /// Copies a field's short texts for [`Chunk::short_texts`](super::Chunk::short_texts), and leaves the rest alone.
    #[inline(never)]
    pub(super) fn short_fields(&self, first: usize, field: usize, blocks: &mut [Block], lengths: &mut [u8]) {
        if !self.syntax.has_literal_fields() {
            return;
        }
        let Syntax { delimiter, quote, null, .. } = &self.syntax;
        let (text, ends, null) = (self.text.as_bytes(), self.ends.as_slice(), null.len());
        // With no quote character, this only sends text that starts with a NUL the long way.
        let (quote, gap) = (quote.unwrap_or(0), delimiter.len());
        for ((record, block), length) in self.list[first..].iter().zip(blocks).zip(lengths) {
            let at = record.first as usize + field;
            let Some(&end) = ends.get(at) else { continue };
            let start = if field == 0 { record.start as usize } else { ends[at - 1] as usize + gap };
            let len = (end as usize).wrapping_sub(start);
            if let Some(found) = whole_block_at(text, start)
                && len < BLOCK
                && len != null
                && found[0] != quote
            {
                (*block, *length) = (cut_block(found, len), len as u8);
            }
        }
    }

    #[inline(always)]
    fn range(&self, row: usize, field: usize) -> Range<usize> {
        let (start, ends) = self.span(row, field..field + 1);
        start..ends[0] as usize
    }

    /// The text of a field, or `None` for NULL.
    #[inline(always)]
    pub fn field<'a>(&'a self, row: usize, field: usize, scratch: &'a mut String) -> Option<&'a str> {
        self.syntax.unquote(&self.text[self.range(row, field)], scratch)
    }

    /// Where a field is in `text`, if it stands for its own bytes.
    #[inline(always)]
    pub(super) fn plain_field(&self, row: usize, field: usize) -> Option<Range<usize>> {
        let range = self.range(row, field);
        self.syntax.is_plain(&self.text.as_bytes()[range.clone()]).then_some(range)
    }
}

//! The grammar of delimited text, one record at a time.
//!
//! This parser defines the format. The vector scanner takes the records that follow the common rules, and
//! leaves all others to it.

use dtspump_core::rows::{Positions, QuoteOutcome, Syntax};

use crate::common::{line_end_at, next_line_end};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QuoteError {
    UnclosedQuote,
    TextAfterQuote,
}

#[derive(Debug, PartialEq)]
pub struct ParsedRecord {
    /// Where the record's line end starts.
    pub end: usize,
    /// Where the next record starts.
    pub next: usize,
    pub quote_error: Option<QuoteError>,
}

/// Reads the record at `start`, and adds the end of each field to `ends`.
///
/// Gives `None`, and adds nothing, if the record may go on past `bytes`. A malformed record ends with the line
/// on which its bad quote opened, so that the quote cannot swallow good rows.
pub fn parse_record(
    bytes: &[u8],
    start: usize,
    syntax: &Syntax,
    is_last: bool,
    ends: &mut Positions,
) -> Option<ParsedRecord> {
    let first = ends.count();
    let parsed = parse_fields(bytes, start, syntax, is_last, ends);
    if parsed.is_none() {
        ends.set_len(first);
    }
    parsed
}

/// Reads a record that goes on past `bytes`, if that is only because of a quote which `ahead` shows to be stray.
#[cold]
pub fn parse_stray(bytes: &[u8], start: usize, syntax: &Syntax, ahead: QuoteOutcome) -> Option<ParsedRecord> {
    let quote_error = match ahead {
        QuoteOutcome::Unknown | QuoteOutcome::Sought => return None,
        QuoteOutcome::NeverClosed => QuoteError::UnclosedQuote,
        QuoteOutcome::ClosedInField => QuoteError::TextAfterQuote,
    };
    let parsed = parse_record(bytes, start, syntax, true, &mut Positions::default())?;
    (parsed.quote_error == Some(QuoteError::UnclosedQuote))
        .then_some(ParsedRecord { quote_error: Some(quote_error), ..parsed })
}

fn parse_fields(
    bytes: &[u8],
    mut at: usize,
    syntax: &Syntax,
    is_last: bool,
    ends: &mut Positions,
) -> Option<ParsedRecord> {
    let delimiter = syntax.delimiter.as_bytes();
    let line_start = syntax.line_end.as_ref().map_or([b'\n', b'\r'], |text| [text.as_bytes()[0]; 2]);
    let escape = syntax.escape.unwrap_or(delimiter[0]);
    let malformed = |opening: usize, quote_error| {
        let (end, next) =
            next_line_end(bytes, opening, syntax).or(is_last.then_some((bytes.len(), bytes.len())))?;
        Some(ParsedRecord { end, next, quote_error: Some(quote_error) })
    };
    loop {
        while syntax.skips_blanks && bytes.get(at) == Some(&b' ') {
            at += 1;
        }
        let opening = at;
        let quote = syntax.quote.filter(|quote| bytes.get(at) == Some(quote));
        if quote.is_some() {
            match syntax.closing_quote(bytes, at + 1) {
                Some(closing) => at = closing + 1,
                None if is_last => return malformed(opening, QuoteError::UnclosedQuote),
                None => return None,
            }
        }
        loop {
            if quote.is_none() {
                let is_special =
                    |byte: &u8| [delimiter[0], line_start[0], line_start[1], escape].contains(byte);
                at = bytes[at..].iter().position(is_special).map_or(bytes.len(), |offset| at + offset);
            }
            if at == bytes.len() {
                ends.push(at);
                return is_last.then_some(ParsedRecord { end: at, next: at, quote_error: None });
            }
            if let Some(len) = line_end_at(bytes, at, syntax) {
                ends.push(at);
                return Some(ParsedRecord { end: at, next: at + len, quote_error: None });
            }
            if bytes[at] == delimiter[0] && (delimiter.len() == 1 || bytes[at..].starts_with(delimiter)) {
                ends.push(at);
                at += delimiter.len();
                break;
            }
            if quote.is_some() {
                return malformed(opening, QuoteError::TextAfterQuote);
            }
            at += if syntax.is_escape(bytes, at) { 2 } else { 1 };
        }
    }
}

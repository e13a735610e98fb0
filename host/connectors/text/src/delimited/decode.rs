//! Splits a chunk's bytes into records, and sets aside those that are malformed.

use dtspump_core::connector::Decoder;
use dtspump_core::error::{RowError, Side, empty_row};
use dtspump_core::rows::{Chunk, Positions, Record, Records, Syntax};
use dtspump_core::simd::{self, Kernel, Lanes};
use dtspump_plugin::Value;
use dtspump_runtime::keys::{DELIMITER, ESCAPE, QUOTE, SKIP, SKIP_FOOTER};

use super::parse::{QuoteError, parse_record, parse_stray};
use super::scan::Scan;
use crate::common::charset::explain_encoding;
use crate::common::{count_lines, line_end_at};

pub struct DelimitedDecoder {
    pub syntax: Syntax,
    pub names: Vec<String>,
    /// The name of the file's encoding, for messages.
    pub encoding: &'static str,
    /// How many of the last fields are no columns, but padding that a spreadsheet has saved.
    pub spare_fields: usize,
    /// The length of a row that has only delimiters, if such rows are skipped.
    pub empty_len: Option<usize>,
}

impl Decoder for DelimitedDecoder {
    fn decode(&self, chunk: &mut Chunk) {
        simd::dispatch(Decode { decoder: self, chunk });
        self.check_padding(chunk);
    }
}

pub struct Decode<'a> {
    pub decoder: &'a DelimitedDecoder,
    pub chunk: &'a mut Chunk,
}

impl Kernel for Decode<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        let Self { decoder, chunk } = self;
        if chunk.records.syntax != decoder.syntax {
            chunk.records.syntax = decoder.syntax.clone();
        }
        let bytes = std::mem::take(&mut chunk.raw);
        decoder.split(lanes, &bytes, chunk);
        chunk.len = chunk.records.list.len();
        match simd::into_string(bytes) {
            Ok(text) => chunk.records.text = text,
            Err(bytes) => decoder.fail_invalid_rows(bytes, chunk),
        }
    }
}

impl DelimitedDecoder {
    #[inline(always)]
    fn split<L: Lanes>(&self, lanes: L, bytes: &[u8], chunk: &mut Chunk) {
        let syntax = &self.syntax;
        let common_delimiter = syntax.simple_delimiter();
        let Records { list, ends, breaks, has_minimal_quotes, open_quote, .. } = &mut chunk.records;
        *has_minimal_quotes = common_delimiter.is_some();
        let faults = &mut chunk.faults;
        let mut at = 0;
        // A point in `bytes`, and the lines before it.
        let mut counted = (0, 0);

        'records: while at < bytes.len() {
            let mut obstacle = bytes.len();
            if let Some(delimiter) = common_delimiter {
                let mut first = ends.count();
                breaks.set_len(0);
                let scanned =
                    Scan { bytes, from: at, delimiter, quote: syntax.quote, ends, breaks }.run(lanes);
                *has_minimal_quotes &= !scanned.has_needless_quotes;
                if at == 0 && !bytes[..scanned.end].ends_with(b"\r") {
                    counted = (scanned.end, scanned.lines);
                }
                for &last in breaks.as_slice() {
                    let end = ends.as_slice()[last as usize - 1];
                    let record = Record { start: at as u32, end, first: first as u32 };
                    self.add(record, last as usize - first, bytes, list, faults);
                    first = last as usize;
                    // Looking at the line end would fetch each record into the cache once more.
                    let line_end = scanned.has_returns.then(|| line_end_at(bytes, end as usize, syntax));
                    at = end as usize + line_end.flatten().unwrap_or(1);
                }
                ends.set_len(first);
                obstacle = scanned.end + 64;
            }
            while at < obstacle.min(bytes.len()) {
                let first = ends.count();
                let parsed = parse_record(bytes, at, syntax, chunk.is_last, ends)
                    .or_else(|| parse_stray(bytes, at, syntax, open_quote.outcome));
                let Some(parsed) = parsed else { break 'records };
                let record = Record { start: at as u32, end: parsed.end as u32, first: first as u32 };
                *has_minimal_quotes = *has_minimal_quotes
                    && (parsed.quote_error.is_some()
                        || are_quotes_minimal(bytes, at, &ends.as_slice()[first..], syntax));
                match parsed.quote_error {
                    Some(quote_error) => fail(record, explain(quote_error), list, faults),
                    None => self.add(record, ends.count() - first, bytes, list, faults),
                }
                at = parsed.next;
            }
        }

        chunk.unfinished = bytes.len() - at;
        let (counted_to, lines) = if counted.0 <= at { counted } else { (0, 0) };
        chunk.lines = lines + count_lines(&bytes[counted_to..at]);
    }

    #[inline(always)]
    fn add(&self, record: Record, fields: usize, bytes: &[u8], list: &mut Vec<Record>, faults: &mut Faults) {
        list.push(record);
        if fields != self.names.len() {
            self.set_aside_last(fields, bytes, list, faults);
        }
    }

    /// Drops the last record if it is blank, and fails it if not.
    #[cold]
    #[inline(never)]
    fn set_aside_last(&self, fields: usize, bytes: &[u8], list: &mut Vec<Record>, faults: &mut Faults) {
        let is_blank =
            |record: &Record| bytes[record.start as usize..record.end as usize].trim_ascii().is_empty();
        if let Some(record) = list.pop().filter(|record| !is_blank(record)) {
            fail(record, explain_count(fields, self.names.len()), list, faults);
        }
    }

    #[cold]
    fn fail_invalid_rows(&self, bytes: Vec<u8>, chunk: &mut Chunk) {
        let records = &mut chunk.records;
        let mut text = String::with_capacity(bytes.len());
        let mut faults = Faults::new();
        for piece in bytes.utf8_chunks() {
            text.push_str(piece.valid());
            let Some(byte) = piece.invalid().first() else { continue };
            let at = text.len() as u32;
            text.extend(piece.invalid().iter().map(|_| '?'));
            let row = records.list.partition_point(|record| record.end <= at);
            let Some(record) = records.list.get(row) else { continue };
            if faults.last().is_none_or(|(failed, _)| *failed != row) {
                let error = RowError::new(Side::Source, explain_encoding(self.encoding, *byte));
                faults.push((row, self.locate(error, &bytes, record, &records.ends, at)));
            }
        }
        // A row that is malformed too keeps that fault: its fields cannot be told apart.
        chunk.faults.append(&mut faults);
        chunk.faults.sort_by_key(|(row, _)| *row);
        chunk.faults.dedup_by_key(|(row, _)| *row);
        (records.text, records.invalid) = (text, Some(bytes));
    }

    /// Skips rows of bare delimiters, and fails those with a value in a field that is no column.
    fn check_padding(&self, chunk: &mut Chunk) {
        let Chunk { records, faults, .. } = chunk;
        let (malformed, mut scratch) = (faults.len(), String::new());
        for (row, record) in records.list.iter().enumerate() {
            let is_empty = Some((record.end - record.start) as usize) == self.empty_len;
            if (is_empty || self.spare_fields > 0)
                && faults[..malformed].binary_search_by_key(&row, |(failed, _)| *failed).is_err()
            {
                let fault = match is_empty {
                    true => Some(empty_row()),
                    false => self.check_spare_fields(records, row, &mut scratch),
                };
                faults.extend(fault.map(|fault| (row, fault)));
            }
        }
        if faults.len() > malformed {
            faults.sort_by_key(|(row, _)| *row);
        }
    }

    fn check_spare_fields(&self, records: &Records, row: usize, scratch: &mut String) -> Option<RowError> {
        let width = self.names.len();
        (width - self.spare_fields..width).find_map(|field| {
            let value = records.field(row, field, scratch).filter(|value| !value.trim().is_empty())?;
            let cause = format!("field {} has a value, but no name in the header; give it one", field + 1);
            Some(RowError::new(Side::Source, cause).with_value(Value::Text(value)))
        })
    }

    /// Adds the column and the value that hold byte `at`.
    fn locate(&self, error: RowError, bytes: &[u8], record: &Record, ends: &Positions, at: u32) -> RowError {
        let mut start = record.start as usize;
        for (name, &end) in self.names.iter().zip(&ends.as_slice()[record.first as usize..]) {
            if end > at {
                let field = bytes.get(start..end as usize).unwrap_or_default();
                return error.in_column(name).with_value(Value::Text(&field.escape_ascii().to_string()));
            }
            start = end as usize + self.syntax.delimiter.len();
        }
        error
    }
}

/// Whether a record with a one-byte delimiter has quotes round just the fields that need them.
fn are_quotes_minimal(bytes: &[u8], mut start: usize, ends: &[u32], syntax: &Syntax) -> bool {
    let needs_quotes = |text: &[u8]| text.iter().any(|&byte| syntax.is_escapable(byte));
    ends.iter().all(|&end| match &bytes[std::mem::replace(&mut start, end as usize + 1)..end as usize] {
        [opening, inner @ .., _] if Some(*opening) == syntax.quote => inner.is_empty() || needs_quotes(inner),
        bare => syntax.quote.is_none_or(|quote| memchr::memchr(quote, bare).is_none()),
    })
}

type Faults = Vec<(usize, RowError)>;

#[cold]
fn fail(record: Record, message: String, list: &mut Vec<Record>, faults: &mut Faults) {
    faults.push((list.len(), RowError::new(Side::Source, message)));
    list.push(record);
}

pub fn explain(quote_error: QuoteError) -> String {
    let way_out = format!("or set {} if quotes are plain text here", QUOTE.set_to("\"\""));
    match quote_error {
        QuoteError::UnclosedQuote => {
            format!("a quote opens a field and is never closed; close it, {way_out}")
        }
        QuoteError::TextAfterQuote => format!(
            "a quote opens a field and is not closed at the field's end; close it and double any quote inside, \
             or set {ESCAPE}, {way_out}"
        ),
    }
}

#[cold]
fn explain_count(fields: usize, width: usize) -> String {
    let way_out =
        if fields > width { "quote any value that holds the delimiter" } else { "add the missing ones" };
    let noun = if fields == 1 { "field" } else { "fields" };
    format!(
        "{fields} {noun} where {width} were expected; {way_out}, \
         or see {DELIMITER}, {SKIP} and {SKIP_FOOTER} if this is no row"
    )
}

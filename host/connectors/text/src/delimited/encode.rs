//! Writes rows as delimited text, with quotes only where they are needed.

use std::ops::Range;

use dtspump_core::arrow::is_fixed_size;
use dtspump_core::connector::Encoder;
use dtspump_core::error::RowError;
use dtspump_core::rows::{
    ColumnMapping, ColumnOrigin, Content, Encoded, NO_SOURCE, OutputRows, RowResult, Scratch, Slot, Syntax,
};
use dtspump_core::simd::{self, BLOCK, Kernel, Lanes, block_at, push_block};
use dtspump_plugin::{DataType, Value};
use encoding_rs::{Encoding, UTF_8};

use super::field::{FieldWriter, copying_rules};
use super::verbatim::{Segment, Verbatim};
use crate::common::charset;

/// How the encoder writes one column, or a run of them.
enum EncodeStep {
    /// Neighbouring fields of a delimited source, copied as one run of bytes.
    Fields(Range<usize>),
    /// A column that needs no check, and so can be copied where it is plain text.
    Direct(ColumnMapping),
    /// A column whose values must be converted or checked.
    Checked(ColumnMapping),
    /// An array of numbers or dates that need no check and no quotes.
    Numbers(usize),
}

pub struct DelimitedEncoder {
    writer: FieldWriter,
    encoding: &'static Encoding,
    steps: Vec<EncodeStep>,
    verbatim: Option<Verbatim>,
    /// The source's delimiter. It, `delimiter` and `quote` are the bytes that the vector paths look for.
    source_delimiter: u8,
    delimiter: u8,
    quote: u8,
}

impl DelimitedEncoder {
    pub fn new(
        writer: FieldWriter,
        encoding: &'static Encoding,
        mappings: &[ColumnMapping],
        source: Option<&Syntax>,
    ) -> Self {
        let rules = writer.common_rules().filter(|_| encoding == UTF_8);
        let (delimiter, quote) = rules.unwrap_or_default();
        let source_rules = source.and_then(copying_rules).filter(|&(_, source_quote)| source_quote == quote);

        let mut steps = Vec::new();
        for mapping in mappings {
            let may_get_comma =
                writer.spelling.decimal == Some(',') && *mapping.target.content() != Content::Plain;
            match (mapping.origin, steps.last_mut()) {
                _ if rules.is_none() || !mapping.is_direct() || may_get_comma => {
                    steps.push(EncodeStep::Checked(mapping.clone()))
                }
                (ColumnOrigin::Source(Slot::Field(field)), Some(EncodeStep::Fields(run)))
                    if run.end == field =>
                {
                    run.end += 1
                }
                (ColumnOrigin::Source(Slot::Field(field)), _) if source_rules.is_some() => {
                    steps.push(EncodeStep::Fields(field..field + 1));
                }
                (ColumnOrigin::Source(Slot::Array(column)), _)
                    if writer.numbers_are_bare && is_fixed_size(mapping.target.column.data_type) =>
                {
                    steps.push(EncodeStep::Numbers(column));
                }
                _ => steps.push(EncodeStep::Direct(mapping.clone())),
            }
        }
        let segment = |step: &EncodeStep| match step {
            EncodeStep::Fields(run) => Some(Segment::Fields(run.clone())),
            EncodeStep::Direct(ColumnMapping { origin: ColumnOrigin::Transform(column), target, .. }) => {
                matches!(target.column.data_type, DataType::Text { .. })
                    .then_some(Segment::Transformed(*column))
            }
            _ => None,
        };
        let keeps_dialect = rules.is_some() && source_rules == rules && writer.line_end == "\n";
        let segments = steps.iter().map(segment).collect::<Option<_>>().filter(|_| keeps_dialect);
        let verbatim = segments.map(|segments| Verbatim::new(segments, delimiter, quote));
        let (source_delimiter, _) = source_rules.unwrap_or_default();
        Self { writer, encoding, steps, verbatim, source_delimiter, delimiter, quote }
    }

    #[inline(always)]
    fn encode_row<L: Lanes>(
        &self,
        lanes: L,
        rows: OutputRows<'_>,
        row: usize,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) -> RowResult {
        let (source, delimiter) = (rows.output.sources[row], self.writer.syntax.delimiter.as_bytes());
        for step in &self.steps {
            match step {
                EncodeStep::Fields(run) if source == NO_SOURCE => {
                    out.resize(out.len() + run.len() - 1, self.delimiter)
                }
                EncodeStep::Fields(run) => {
                    let records = &rows.chunk.records;
                    let (start, ends) = records.span(source as usize, run.clone());
                    self.copy_fields(lanes, records.text.as_bytes(), start, ends, out);
                }
                EncodeStep::Direct(mapping) => match rows.text_span(row, mapping.origin) {
                    Some((bytes, range)) if self.copy_bare(lanes, bytes, range.clone(), out) => {}
                    None if rows.is_null_array_value(row, mapping.origin) => {}
                    _ => self.write_column(rows, row, mapping, scratch, out)?,
                },
                EncodeStep::Numbers(column) => {
                    if source != NO_SOURCE {
                        rows.chunk.arrays.column(*column).write_text(source as usize, out);
                    }
                }
                EncodeStep::Checked(mapping) => self.write_column(rows, row, mapping, scratch, out)?,
            }
            push_separator(delimiter, out);
        }
        out.truncate(out.len().saturating_sub(delimiter.len()));
        push_separator(self.writer.line_end.as_bytes(), out);
        Ok(())
    }

    #[inline(never)]
    fn write_column(
        &self,
        rows: OutputRows<'_>,
        row: usize,
        mapping: &ColumnMapping,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) -> RowResult {
        let value = rows.value(row, mapping, scratch)?;
        if let Value::Text(text) = value
            && self.encoding != UTF_8
            && !text.is_ascii()
            && let Err(cause) = charset::encoded(text, self.encoding)
        {
            return Err(mapping.refuse(value, cause));
        }
        if self.writer.spelling.decimal == Some(',')
            && let Some(number) = rows.with_comma(row, mapping, value)
        {
            return self.writer.text(number.as_bytes(), out).map_err(|cause| mapping.refuse(value, cause));
        }
        self.writer.value(value, out).map_err(|cause| mapping.refuse(value, cause))
    }

    /// Copies text that needs no quotes, and says whether the text was of that kind.
    #[inline(always)]
    fn copy_bare<L: Lanes>(&self, lanes: L, bytes: &[u8], range: Range<usize>, out: &mut Vec<u8>) -> bool {
        let start = out.len();
        let stops = [self.quote, self.delimiter, b'\n', b'\r'];
        let is_bare = !range.is_empty() && copy_until(lanes, bytes, range, stops, None, out).is_none();
        if !is_bare {
            out.truncate(start);
        }
        is_bare
    }

    /// Copies source fields with the delimiters between them, and stops only at those that involve quotes.
    #[inline(always)]
    fn copy_fields<L: Lanes>(
        &self,
        lanes: L,
        bytes: &[u8],
        mut start: usize,
        mut ends: &[u32],
        out: &mut Vec<u8>,
    ) {
        let run_end = ends[ends.len() - 1] as usize;
        loop {
            let stop = if self.source_delimiter == self.delimiter {
                copy_until(lanes, bytes, start..run_end, [self.quote], None, out)
            } else {
                let swap = Some((self.source_delimiter, self.delimiter));
                copy_until(lanes, bytes, start..run_end, [self.quote, self.delimiter], swap, out)
            };
            let Some(stop) = stop else { return };
            while ends[0] as usize <= stop {
                (start, ends) = (ends[0] as usize + 1, &ends[1..]);
            }
            let end = ends[0] as usize;
            out.truncate(out.len() - (stop - start));
            if bytes[start] != self.quote {
                self.writer.text(&bytes[start..end], out).expect("there is a quote character");
            } else if !self.copy_bare(lanes, bytes, start + 1..end - 1, out) {
                out.extend_from_slice(&bytes[start..end]);
            }
            if end == run_end {
                return;
            }
            out.push(self.delimiter);
            (start, ends) = (end + 1, &ends[1..]);
        }
    }
}

#[inline(always)]
fn push_separator(separator: &[u8], out: &mut Vec<u8>) {
    match separator {
        [byte] => out.push(*byte),
        _ => out.extend_from_slice(separator),
    }
}

/// Copies `bytes[range]` up to the first of `stops`, and gives that byte's position. `swap` changes one byte
/// into another on the way.
#[inline(always)]
fn copy_until<L: Lanes, const STOPS: usize>(
    lanes: L,
    bytes: &[u8],
    range: Range<usize>,
    stops: [u8; STOPS],
    swap: Option<(u8, u8)>,
    out: &mut Vec<u8>,
) -> Option<usize> {
    let (mut at, mut spare) = (range.start, [0; BLOCK]);
    loop {
        let mut block = *block_at(bytes, at, &mut spare);
        let mut found = 1u64 << BLOCK;
        for stop in stops {
            found |= u64::from(lanes.find(&block, stop));
        }
        if let Some((from, to)) = swap {
            for byte in &mut block {
                *byte = if *byte == from { to } else { *byte };
            }
        }
        let (clear, left) = (found.trailing_zeros() as usize, range.end - at);
        if left <= clear {
            push_block(out, &block, left);
            return None;
        } else if clear < BLOCK {
            push_block(out, &block, clear);
            return Some(at + clear);
        }
        out.extend_from_slice(&block);
        at += BLOCK;
    }
}

impl Encoder for DelimitedEncoder {
    fn encode(&self, rows: OutputRows<'_>, first: usize, out: &mut Encoded) -> Result<(), (usize, RowError)> {
        simd::dispatch(Encode { encoder: self, rows, first, out })
    }
}

pub struct Encode<'a> {
    pub encoder: &'a DelimitedEncoder,
    pub rows: OutputRows<'a>,
    pub first: usize,
    pub out: &'a mut Encoded,
}

impl Kernel for Encode<'_> {
    type Output = Result<(), (usize, RowError)>;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> Self::Output {
        let Self { encoder, rows, first, out } = self;
        let mut scratch = Scratch::default();
        let transcodes = encoder.encoding != UTF_8;
        let verbatim = encoder.verbatim.as_ref().and_then(|verbatim| verbatim.for_rows(rows));
        for row in first..rows.output.sources.len() {
            if verbatim.as_ref().is_some_and(|verbatim| verbatim.copy_row(lanes, rows, row, &mut out.bytes)) {
                out.ends.push(out.bytes.len());
                continue;
            }
            let start = out.bytes.len();
            encoder
                .encode_row(lanes, rows, row, &mut scratch, &mut out.bytes)
                .map_err(|error| (row, error))?;
            if transcodes {
                charset::transcode(&mut out.bytes, start, encoder.encoding, &mut scratch.converted)
                    .map_err(|error| (row, error))?;
            }
            out.ends.push(out.bytes.len());
        }
        Ok(())
    }
}

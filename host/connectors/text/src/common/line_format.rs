//! The decoder and the encoder of formats in which each line is a row.

use std::ops::Range;

use dtspump_core::connector::{Decoder, Encoder};
use dtspump_core::error::{RowError, Side};
use dtspump_core::rows::{Cells, Chunk, Encoded, OutputRows, Record, RowResult, Scratch, Syntax};
use dtspump_core::simd;
use dtspump_plugin::Value;
use encoding_rs::{Encoding, UTF_8};

use super::charset::{self, explain_encoding};
use super::{TextInput, TextStyle, count_lines, next_line_end};

/// Where each line is, without its line end.
pub fn lines_of<'a>(bytes: &'a [u8], syntax: &'a Syntax) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut start = 0;
    std::iter::from_fn(move || {
        (start < bytes.len()).then(|| {
            let (end, next) = next_line_end(bytes, start, syntax).unwrap_or((bytes.len(), bytes.len()));
            std::mem::replace(&mut start, next)..end
        })
    })
}

pub trait LineParser: Send + Sync {
    /// The buffers that the parser keeps from one line to the next, so as not to allocate.
    type Scratch: Default;

    /// Whether a line is no row at all.
    fn is_blank(&self, line: &[u8]) -> bool {
        line.trim_ascii().is_empty()
    }

    /// Adds a line's values to `cells`. It may fail after adding some.
    fn parse(&self, line: &str, scratch: &mut Self::Scratch, cells: &mut Cells) -> RowResult;
}

pub struct LineDecoder<P> {
    parser: P,
    width: usize,
    syntax: Syntax,
    encoding: &'static str,
}

impl<P> LineDecoder<P> {
    pub fn new(parser: P, width: usize, input: &TextInput<'_>) -> Self {
        Self { parser, width, syntax: input.syntax.clone(), encoding: input.encoding.name() }
    }
}

impl<P: LineParser> Decoder for LineDecoder<P> {
    fn decode(&self, chunk: &mut Chunk) {
        let Chunk { raw, records, cells, faults, .. } = chunk;
        records.syntax.clone_from(&self.syntax);
        match simd::into_string(std::mem::take(raw)) {
            Ok(text) => records.text = text,
            Err(bytes) => records.invalid = Some(bytes),
        }
        let bytes = records.invalid.as_deref().unwrap_or(records.text.as_bytes());
        let (width, mut scratch) = (self.width, P::Scratch::default());
        let not_text = |byte| RowError::new(Side::Source, explain_encoding(self.encoding, byte));
        cells.reset(width);
        for range in lines_of(bytes, &self.syntax) {
            let line = &bytes[range.clone()];
            if self.parser.is_blank(line) {
                continue;
            }
            let parsed = match records.text.get(range.clone()).map_or_else(|| str::from_utf8(line), Ok) {
                Ok(text) => self.parser.parse(text, &mut scratch, cells),
                Err(error) => Err(not_text(line[error.valid_up_to()])),
            };
            if let Err(error) = parsed {
                cells.truncate(records.list.len());
                (0..width).for_each(|_| cells.push(Value::Null));
                faults.push((records.list.len(), error));
            }
            records.list.push(Record { start: range.start as u32, end: range.end as u32, first: 0 });
        }
        (chunk.len, chunk.lines) = (records.list.len(), count_lines(bytes));
    }
}

pub trait LineWriter: Sync {
    /// Appends one row as UTF-8, with no line end.
    fn write(&self, rows: OutputRows<'_>, row: usize, scratch: &mut Scratch, out: &mut Vec<u8>) -> RowResult;
}

pub struct LineEncoder<W> {
    writer: W,
    line_end: String,
    encoding: &'static Encoding,
}

impl<W> LineEncoder<W> {
    pub fn new(writer: W, style: &TextStyle) -> Self {
        Self { writer, line_end: style.syntax.written_line_end().to_owned(), encoding: style.encoding }
    }
}

impl<W: LineWriter> Encoder for LineEncoder<W> {
    fn encode(&self, rows: OutputRows<'_>, first: usize, out: &mut Encoded) -> Result<(), (usize, RowError)> {
        let mut scratch = Scratch::default();
        for row in first..rows.output.sources.len() {
            let start = out.bytes.len();
            self.writer.write(rows, row, &mut scratch, &mut out.bytes).map_err(|error| (row, error))?;
            out.bytes.extend_from_slice(self.line_end.as_bytes());
            if self.encoding != UTF_8 {
                charset::transcode(&mut out.bytes, start, self.encoding, &mut scratch.converted)
                    .map_err(|error| (row, error))?;
            }
            out.ends.push(out.bytes.len());
        }
        Ok(())
    }
}

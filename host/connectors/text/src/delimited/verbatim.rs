//! The encoder's fastest path, for rows that stay in their dialect and whose quotes are already as they should be.

use std::ops::Range;

use dtspump_core::rows::OutputRows;
use dtspump_core::simd::{Appender, BLOCK, Lanes, prefetch, whole_block_at};
use dtspump_plugin::Value;

#[derive(Clone)]
pub enum Segment {
    /// Neighbouring fields of the source.
    Fields(Range<usize>),
    /// A text column of the transforms' output.
    Transformed(usize),
}

#[derive(Clone)]
pub struct Verbatim {
    /// The segments of a row, each with the separator that follows it.
    segments: Vec<(Segment, u8)>,
    delimiter: u8,
    quote: u8,
    /// Whether no text that the transforms wrote in this chunk needs quotes.
    all_are_bare: bool,
}

impl Verbatim {
    pub fn new(segments: Vec<Segment>, delimiter: u8, quote: u8) -> Self {
        let mut segments: Vec<_> = segments.into_iter().map(|segment| (segment, delimiter)).collect();
        if let Some((_, separator)) = segments.last_mut() {
            *separator = b'\n';
        }
        Self { segments, delimiter, quote, all_are_bare: false }
    }

    /// A copy of this plan for the rows of one chunk, if its quotes are minimal. The original may share a cache line with
    /// what a transform on another core writes on every row.
    pub fn for_rows(&self, rows: OutputRows<'_>) -> Option<Self> {
        let written = rows.output.cells.all_text().as_bytes();
        let all_are_bare = || {
            memchr::memchr2(self.quote, self.delimiter, written)
                .or_else(|| memchr::memchr2(b'\n', b'\r', written))
                .is_none()
        };
        rows.chunk.records.has_minimal_quotes.then(|| Self { all_are_bare: all_are_bare(), ..self.clone() })
    }

    /// Appends a row of a chunk whose quotes are minimal. It gives `false` for a row that needs the general path.
    #[inline(always)]
    pub fn copy_row<L: Lanes>(&self, lanes: L, rows: OutputRows<'_>, row: usize, out: &mut Vec<u8>) -> bool {
        let (records, cells) = (&rows.chunk.records, &rows.output.cells);
        let text = records.text.as_bytes();
        Appender::append(
            out,
            #[inline(always)]
            |out| {
                let record = records.list.get(rows.output.sources[row] as usize)?;
                prefetch(text, record.start as usize);
                let ends = records.ends.as_slice().get(record.first as usize..)?;
                for (segment, separator) in &self.segments {
                    match segment {
                        Segment::Fields(run) => {
                            let start =
                                if run.start == 0 { record.start } else { ends.get(run.start - 1)? + 1 };
                            let range = start as usize..*ends.get(run.end - 1)? as usize;
                            // A step that most runs fit in leaves nothing to mispredict.
                            match run.len() {
                                1 => out.push::<BLOCK>(text, range, *separator)?,
                                _ => out.push::<{ 4 * BLOCK }>(text, range, *separator)?,
                            }
                        }
                        Segment::Transformed(column) => match cells.text_span(row, *column) {
                            Some((bytes, range))
                                if !range.is_empty()
                                    && (self.all_are_bare
                                        || self.is_bare(lanes, bytes, range.clone())?) =>
                            {
                                out.push::<BLOCK>(bytes, range, *separator)?;
                            }
                            None if cells.get(row, *column) == Value::Null => {
                                out.push::<1>(&[0], 0..0, *separator)?
                            }
                            _ => return None,
                        },
                    }
                }
                Some(())
            },
        )
    }

    #[inline(always)]
    fn is_bare<L: Lanes>(&self, lanes: L, bytes: &[u8], range: Range<usize>) -> Option<bool> {
        let mut at = range.start;
        loop {
            let block = whole_block_at(bytes, at)?;
            let specials = lanes.find(block, self.quote)
                | lanes.find(block, self.delimiter)
                | lanes.find(block, b'\n')
                | lanes.find(block, b'\r');
            if range.end - at <= BLOCK || specials != 0 {
                return Some(specials.trailing_zeros() as usize >= range.end - at);
            }
            at += BLOCK;
        }
    }
}

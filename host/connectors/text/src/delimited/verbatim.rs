//! The encoder's shortest cut: rows that stay in their dialect, and whose quotes are already as they should be.

use std::ops::Range;

use dtspump_core::rows::Rows;
use dtspump_core::simd::{Appender, BLOCK, Lanes, prefetch, whole_block_at};
use dtspump_plugin::Value;

#[derive(Clone)]
pub enum Piece {
    /// Neighbouring fields of the source.
    Fields(Range<usize>),
    /// A text column of the transforms' output.
    Written(usize),
}

#[derive(Clone)]
pub struct Verbatim {
    /// Each with the byte that follows it.
    pieces: Vec<(Piece, u8)>,
    delimiter: u8,
    quote: u8,
    /// Whether no text that the transforms wrote in this chunk needs quotes.
    all_are_bare: bool,
}

impl Verbatim {
    pub fn new(pieces: Vec<Piece>, delimiter: u8, quote: u8) -> Self {
        let mut pieces: Vec<_> = pieces.into_iter().map(|piece| (piece, delimiter)).collect();
        if let Some((_, separator)) = pieces.last_mut() {
            *separator = b'\n';
        }
        Self { pieces, delimiter, quote, all_are_bare: false }
    }

    /// A copy for the rows of one chunk, if that is tidy. The original may share a cache line with what a
    /// transform on another core writes on every row.
    pub fn for_rows(&self, rows: Rows<'_>) -> Option<Self> {
        let written = rows.output.cells.all_text().as_bytes();
        let all_are_bare = || {
            memchr::memchr2(self.quote, self.delimiter, written)
                .or_else(|| memchr::memchr2(b'\n', b'\r', written))
                .is_none()
        };
        rows.chunk.records.is_tidy.then(|| Self { all_are_bare: all_are_bare(), ..self.clone() })
    }

    /// Appends a row of a tidy chunk, or says that it takes more care than this.
    #[inline(always)]
    pub fn copy_row<L: Lanes>(&self, lanes: L, rows: Rows<'_>, row: usize, out: &mut Vec<u8>) -> bool {
        let (records, cells) = (&rows.chunk.records, &rows.output.cells);
        let text = records.text.as_bytes();
        Appender::append(
            out,
            #[inline(always)]
            |out| {
                let record = records.list.get(rows.output.sources[row] as usize)?;
                prefetch(text, record.start as usize);
                let ends = records.ends.as_slice().get(record.first as usize..)?;
                for (piece, separator) in &self.pieces {
                    match piece {
                        Piece::Fields(run) => {
                            let start =
                                if run.start == 0 { record.start } else { ends.get(run.start - 1)? + 1 };
                            let range = start as usize..*ends.get(run.end - 1)? as usize;
                            // A step that most runs fit in leaves nothing to mispredict.
                            match run.len() {
                                1 => out.push::<BLOCK>(text, range, *separator)?,
                                _ => out.push::<{ 4 * BLOCK }>(text, range, *separator)?,
                            }
                        }
                        Piece::Written(column) => match cells.text_span(row, *column) {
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

//! The rejects of a text file.

use std::io;

use dtspump_core::connector::RejectFormat;
use dtspump_core::rows::Chunk;
use encoding_rs::Encoding;

use super::charset::restore;
use super::{count_lines, line_end_at};

/// Writes each rejected record's own bytes, under the source's header.
pub struct RecordRejects {
    extension: String,
    preamble: Vec<u8>,
    encoding: &'static Encoding,
    /// The last row asked about: its chunk's first row, its start and its line.
    cursor: (u64, usize, u64),
}

impl RecordRejects {
    pub fn new(extension: &str, preamble: Vec<u8>, encoding: &'static Encoding) -> Self {
        Self { extension: extension.to_owned(), preamble, encoding, cursor: (0, 0, 0) }
    }
}

impl RejectFormat for RecordRejects {
    fn extension(&self) -> &str {
        &self.extension
    }

    fn write_header(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        restore(&self.preamble, self.encoding, out)
    }

    fn write_row(&mut self, chunk: &Chunk, row: usize, out: &mut Vec<u8>) -> io::Result<()> {
        let (bytes, record, syntax) = (chunk.records.bytes(), chunk.records.list[row], &chunk.records.syntax);
        let (start, end) = (record.start as usize, record.end as usize);
        restore(&bytes[start..end], self.encoding, out)?;
        let own_line_end = line_end_at(bytes, end, syntax).map(|len| &bytes[end..end + len]);
        restore(own_line_end.unwrap_or(syntax.written_line_end().as_bytes()), self.encoding, out)
    }

    fn line_of(&mut self, chunk: &Chunk, row: usize) -> Option<u64> {
        if self.cursor.0 != chunk.first_row {
            self.cursor = (chunk.first_row, 0, chunk.first_line);
        }
        let start = chunk.records.list[row].start as usize;
        let line = self.cursor.2 + count_lines(&chunk.records.bytes()[self.cursor.1..start]);
        self.cursor = (chunk.first_row, start, line);
        Some(line)
    }
}

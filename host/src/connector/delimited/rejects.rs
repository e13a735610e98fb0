//! Rejects as delimited text.

use std::io;

use super::encode::FieldWriter;
use crate::connector::RejectFormat;
use crate::convert::Spelling;
use crate::rows::{Chunk, Syntax};

/// For a source that is not text: its values as CSV.
pub struct CellRejects {
    names: Vec<String>,
    writer: FieldWriter,
}

impl CellRejects {
    pub fn new(names: Vec<String>) -> Self {
        Self { names, writer: FieldWriter::new(Syntax::default(), Spelling::default()) }
    }
}

impl RejectFormat for CellRejects {
    fn extension(&self) -> &str {
        "csv"
    }

    fn write_header(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        self.writer.header(self.names.iter().map(String::as_str), out).map_err(io::Error::other)
    }

    fn write_row(&mut self, chunk: &Chunk, row: usize, out: &mut Vec<u8>) -> io::Result<()> {
        self.writer.record(chunk.cells.row(row), out).map_err(io::Error::other)
    }
}

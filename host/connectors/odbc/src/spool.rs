//! Holds a result in a temporary file, so that its query has ended before its own table is written.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use dtspump_core::database::{Outcome, RowSink};
use dtspump_core::error::Error;
use dtspump_core::report::RowError;
use dtspump_core::rows::Cells;
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert, type_of, write_text};

fn trouble(cause: io::Error) -> Error {
    Error::file("keep the source's rows in", std::env::temp_dir().display())(cause)
}

/// Each value is a byte for its type, its length, and its text or bytes.
pub struct Spool {
    file: BufWriter<File>,
    /// The type for each of those bytes. `None` is NULL.
    types: Vec<Option<DataType>>,
    width: usize,
    rows: u64,
    faults: VecDeque<(u64, RowError)>,
    cells: Cells,
    bytes: Vec<u8>,
}

impl Spool {
    pub fn new() -> Result<Self, Error> {
        let file = BufWriter::new(tempfile::tempfile().map_err(trouble)?);
        let (types, faults, cells, bytes) = Default::default();
        Ok(Self { file, types, width: 0, rows: 0, faults, cells, bytes })
    }

    pub fn replay(mut self, sink: &mut dyn RowSink) -> Outcome<()> {
        self.file.rewind().map_err(trouble)?;
        let (mut file, rules, mut room) = (BufReader::new(self.file.get_ref()), Rules::default(), Vec::new());
        sink.start(self.width);
        for row in 0..self.rows {
            for _ in 0..self.width {
                let mut head = [0; 5];
                file.read_exact(&mut head).map_err(trouble)?;
                let [tag, length @ ..] = head;
                self.bytes.resize(u32::from_ne_bytes(length) as usize, 0);
                file.read_exact(&mut self.bytes).map_err(trouble)?;
                let value = match self.types[usize::from(tag)] {
                    None => Some(Value::Null),
                    Some(DataType::Binary { .. }) => Some(Value::Binary(&self.bytes)),
                    Some(to) => str::from_utf8(&self.bytes)
                        .ok()
                        .and_then(|it| convert(it.into(), to, &rules, &mut room).ok()),
                };
                sink.cells().push(value.ok_or_else(|| trouble(io::ErrorKind::InvalidData.into()))?);
            }
            sink.end_row(self.faults.pop_front_if(|(at, _)| *at == row).map(|(_, fault)| fault))?;
        }
        Ok(())
    }
}

impl RowSink for Spool {
    fn start(&mut self, width: usize) {
        self.width = width;
        self.cells.reset(width);
    }

    fn cells(&mut self) -> &mut Cells {
        &mut self.cells
    }

    fn end_row(&mut self, fault: Option<RowError>) -> Outcome<()> {
        for value in self.cells.row(0) {
            let data_type = (value != Value::Null).then(|| type_of(value));
            let tag = self.types.iter().position(|it| *it == data_type).unwrap_or(self.types.len());
            self.types.extend((tag == self.types.len()).then_some(data_type));
            self.bytes.clear();
            match value {
                Value::Binary(bytes) => self.bytes.extend(bytes),
                _ => write_text(value, &Default::default(), &mut self.bytes),
            }
            let parts = [&[tag as u8][..], &(self.bytes.len() as u32).to_ne_bytes(), &self.bytes];
            parts.into_iter().try_for_each(|part| self.file.write_all(part)).map_err(trouble)?;
        }
        self.faults.extend(fault.map(|fault| (self.rows, fault)));
        self.rows += 1;
        self.cells.reset(self.width);
        Ok(())
    }
}

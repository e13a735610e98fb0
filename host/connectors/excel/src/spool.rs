//! The cells of a sheet, kept in a temporary file so that they can be gone through more than once.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use dtspump_core::files::in_temporary_folder;
use dtspump_core::rows::RECORD_LIMIT;
use jiff::civil::{DateTime, date};
use tempfile::SpooledTempFile;

use super::cell::{Cell, CellError};

/// The most bytes that stay in memory. A smaller sheet never touches the disk.
const MEMORY_BYTES: usize = 2 << 20;

const BUFFER_BYTES: usize = 64 << 10;

const TEXT: u8 = 0;
const INT: u8 = 1;
const FLOAT: u8 = 2;
const BOOL: u8 = 3;
const DATE: u8 = 4;
const TIME: u8 = 5;
const TIMESTAMP: u8 = 6;
/// Each [`CellError`] has a tag from here on.
const INVALID: u8 = 7;

/// A row that has at least one cell. Each cell is a column, a tag and a word, and then any text.
#[derive(Default)]
pub struct SpooledRow {
    /// The row's number, from 1, as the sheet shows it.
    pub number: u32,
    heads: Vec<[u8; 11]>,
    text: String,
}

impl SpooledRow {
    /// Each cell, with its column's index.
    pub fn cells(&self) -> impl Iterator<Item = (usize, Cell<'_>)> {
        let mut rest = self.text.as_str();
        self.heads.iter().map(move |&[low, high, tag, word @ ..]| {
            let number = i64::from_le_bytes(word);
            let mut text = || {
                let text;
                (text, rest) = rest.split_at(number as usize);
                text
            };
            let cell = match tag {
                TEXT => Cell::Text(text()),
                INT => Cell::Int(number),
                FLOAT => Cell::Float(f64::from_le_bytes(word)),
                BOOL => Cell::Bool(number != 0),
                DATE => Cell::Date(unpack(number)),
                TIME => Cell::Time(unpack(number)),
                TIMESTAMP => Cell::Timestamp(unpack(number)),
                _ => Cell::Invalid(CellError::ALL[usize::from(tag - INVALID)], text()),
            };
            (usize::from(u16::from_le_bytes([low, high])), cell)
        })
    }

    /// Whether the row holds anything but white space.
    fn is_filled(&self) -> bool {
        self.heads.iter().any(|head| head[2] != TEXT) || !self.text.trim().is_empty()
    }
}

/// A moment's fields down to the millisecond, as the digits of one number.
fn pack(moment: DateTime) -> i64 {
    let fields = [moment.month(), moment.day(), moment.hour(), moment.minute(), moment.second()];
    let packed =
        fields.into_iter().fold(i64::from(moment.year()), |high, field| high << 6 | i64::from(field));
    packed << 10 | i64::from(moment.millisecond())
}

fn unpack(packed: i64) -> DateTime {
    let [month, day, hour, minute, second] = [34, 28, 22, 16, 10].map(|shift| (packed >> shift & 63) as i8);
    date((packed >> 40) as i16, month, day).at(hour, minute, second, (packed & 1023) as i32 * 1_000_000)
}

pub struct SpoolWriter {
    file: BufWriter<SpooledTempFile>,
    row: SpooledRow,
    rows: u32,
}

impl SpoolWriter {
    pub fn new() -> Self {
        let file = BufWriter::with_capacity(BUFFER_BYTES, SpooledTempFile::new(MEMORY_BYTES));
        Self { file, row: SpooledRow::default(), rows: 0 }
    }

    /// Adds a cell. Cells come in the sheet's order, and within its limits.
    pub fn push(&mut self, row: u32, column: usize, cell: Cell<'_>) -> io::Result<()> {
        if row != self.row.number {
            self.end_row()?;
            self.row.number = row;
        }
        let mut text = |text: &str| {
            self.row.text.push_str(text);
            text.len() as i64
        };
        let (tag, word) = match cell {
            Cell::Text(content) => (TEXT, text(content)),
            Cell::Int(number) => (INT, number),
            Cell::Float(number) => (FLOAT, number.to_bits() as i64),
            Cell::Bool(flag) => (BOOL, flag.into()),
            Cell::Date(moment) => (DATE, pack(moment)),
            Cell::Time(moment) => (TIME, pack(moment)),
            Cell::Timestamp(moment) => (TIMESTAMP, pack(moment)),
            Cell::Invalid(problem, shown) => (INVALID + problem as u8, text(shown)),
        };
        let mut head = [tag; 11];
        head[..2].copy_from_slice(&(column as u16).to_le_bytes());
        head[3..].copy_from_slice(&word.to_le_bytes());
        self.row.heads.push(head);
        if self.row.text.len() > RECORD_LIMIT {
            let cause = format!("row {row} is longer than the limit of {} MiB", RECORD_LIMIT >> 20);
            return Err(io::Error::other(cause));
        }
        Ok(())
    }

    fn end_row(&mut self) -> io::Result<()> {
        let SpooledRow { number, heads, text } = &self.row;
        if self.row.is_filled() {
            let start = [*number, heads.len() as u32, text.len() as u32].map(u32::to_le_bytes);
            for part in [start.as_flattened(), heads.as_flattened(), text.as_bytes()] {
                self.file.write_all(part).map_err(in_temporary_folder)?;
            }
            self.rows += 1;
        }
        self.row.heads.clear();
        self.row.text.clear();
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Spool> {
        self.end_row()?;
        let mut file = self.file.into_inner().map_err(|error| in_temporary_folder(error.into_error()))?;
        file.rewind()?;
        Ok(Spool { file: BufReader::with_capacity(BUFFER_BYTES, file), row: self.row, rows: self.rows })
    }
}

pub struct Spool {
    file: BufReader<SpooledTempFile>,
    row: SpooledRow,
    /// How many rows the spool has.
    pub rows: u32,
}

impl Spool {
    /// Puts the spool after its first `count` rows.
    pub fn seek_row(&mut self, count: u32) -> io::Result<()> {
        self.file.rewind()?;
        (0..count).try_for_each(|_| self.next_row().map(drop))
    }

    pub fn next_row(&mut self) -> io::Result<Option<&SpooledRow>> {
        if self.file.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut start = [[0; 4]; 3];
        self.file.read_exact(start.as_flattened_mut())?;
        let [number, cells, text_len] = start.map(u32::from_le_bytes);
        self.row.number = number;
        self.row.heads.resize(cells as usize, [0; 11]);
        self.file.read_exact(self.row.heads.as_flattened_mut())?;
        self.row.text.clear();
        self.file.by_ref().take(text_len.into()).read_to_string(&mut self.row.text)?;
        Ok(Some(&self.row))
    }
}

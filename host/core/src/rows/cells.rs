//! A table of values that is filled and emptied without allocating.

use std::ops::Range;

use dtspump_plugin::Value;

use crate::simd::{self, Block};

#[derive(Clone, Copy)]
enum Cell {
    Null,
    /// NULL, for a key that a JSON object does not have.
    Absent,
    Int(i64),
    Float(f64),
    /// Text, as its start and end in [`Cells::text`].
    Text(u32, u32),
    /// Text that is a JSON number, array or object.
    Json(u32, u32),
    /// Bytes, as their start and end in [`Cells::binary`].
    Binary(u32, u32),
    Other(u32),
}

/// Values in row order, `width` to a row.
///
/// Offsets are 32 bits. The limits on records and on pending output keep a table far below that.
#[derive(Default)]
pub struct Cells {
    width: usize,
    cells: Vec<Cell>,
    text: String,
    binary: Vec<u8>,
    others: Vec<Value<'static>>,
}

impl Cells {
    #[inline]
    pub fn reset(&mut self, width: usize) {
        self.width = width;
        self.cells.clear();
        self.text.clear();
        self.binary.clear();
        self.others.clear();
    }

    /// Writes over the values. See [`Output::reclaim`](super::Output::reclaim).
    pub fn reclaim(&mut self) {
        self.cells.fill(Cell::Int(0));
        let mut text = std::mem::take(&mut self.text).into_bytes();
        text.fill(0);
        std::hint::black_box((&self.cells, &text));
        text.clear();
        self.text = String::from_utf8(text).expect("it is empty");
    }

    /// Keeps the first `rows` rows. The bytes of the others stay until the next reset.
    #[inline]
    pub fn truncate(&mut self, rows: usize) {
        self.cells.truncate(rows * self.width);
    }

    /// About how much memory the values take.
    #[inline]
    pub fn size(&self) -> usize {
        size_of_val(&self.cells[..]) + self.text.len() + self.binary.len() + size_of_val(&self.others[..])
    }

    #[inline(always)]
    pub fn push(&mut self, value: Value<'_>) {
        let cell = match value {
            Value::Null => Cell::Null,
            Value::Int(number) => Cell::Int(number),
            Value::Float64(number) => Cell::Float(number),
            Value::Text(text) => {
                let start = offset(self.text.len());
                self.text.push_str(text);
                Cell::Text(start, offset(self.text.len()))
            }
            Value::Binary(bytes) => {
                let start = offset(self.binary.len());
                self.binary.extend_from_slice(bytes);
                Cell::Binary(start, offset(self.binary.len()))
            }
            Value::Bool(flag) => self.other(Value::Bool(flag)),
            Value::UInt(number) => self.other(Value::UInt(number)),
            Value::Float32(number) => self.other(Value::Float32(number)),
            Value::Decimal(number) => self.other(Value::Decimal(number)),
            Value::Date(date) => self.other(Value::Date(date)),
            Value::Time(time) => self.other(Value::Time(time)),
            Value::Timestamp(moment) => self.other(Value::Timestamp(moment)),
            Value::TimestampTz(moment, zone) => self.other(Value::TimestampTz(moment, zone)),
            Value::Uuid(bytes) => self.other(Value::Uuid(bytes)),
        };
        self.cells.push(cell);
    }

    /// Keeps text that the next values are parts of, and gives the offset to pass to [`Self::push_part`].
    #[inline(always)]
    pub fn keep(&mut self, text: &str) -> usize {
        self.text.push_str(text);
        self.text.len() - text.len()
    }

    /// Adds a part of the text that was kept at `start`. A JSON number, array or object is read as text, and
    /// only [`Self::is_json`] tells it apart.
    #[inline(always)]
    pub fn push_part(&mut self, start: usize, part: Range<usize>, is_json: bool) {
        let (start, end) = (offset(start + part.start), offset(start + part.end));
        self.cells.push(if is_json { Cell::Json(start, end) } else { Cell::Text(start, end) });
    }

    #[inline(always)]
    pub fn is_json(&self, row: usize, column: usize) -> bool {
        matches!(self.cells[row * self.width + column], Cell::Json(..))
    }

    /// Adds the value of a missing key. It is read as NULL, and only [`Self::is_absent`] tells it apart.
    #[inline(always)]
    pub fn push_absent(&mut self) {
        self.cells.push(Cell::Absent);
    }

    #[inline]
    pub fn is_absent(&self, row: usize, column: usize) -> bool {
        matches!(self.cells[row * self.width + column], Cell::Absent)
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    fn other(&mut self, value: Value<'static>) -> Cell {
        self.others.push(value);
        Cell::Other(offset(self.others.len() - 1))
    }

    /// Adds the first `len` bytes of `block` as text if they are ASCII, and says whether they were.
    #[inline(always)]
    pub fn push_ascii(&mut self, block: &Block, len: usize) -> bool {
        let start = self.text.len();
        let pushed = simd::push_ascii(&mut self.text, block, len);
        if pushed {
            self.cells.push(Cell::Text(start as u32, offset(start + len)));
        }
        pushed
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> Value<'_> {
        match self.cells[row * self.width + column] {
            Cell::Null | Cell::Absent => Value::Null,
            Cell::Int(number) => Value::Int(number),
            Cell::Float(number) => Value::Float64(number),
            Cell::Text(start, end) | Cell::Json(start, end) => {
                Value::Text(&self.text[start as usize..end as usize])
            }
            Cell::Binary(start, end) => Value::Binary(&self.binary[start as usize..end as usize]),
            Cell::Other(index) => self.others[index as usize],
        }
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = Value<'_>> {
        (0..self.width).map(move |column| self.get(row, column))
    }

    /// The text values, one after another.
    pub fn all_text(&self) -> &str {
        &self.text
    }

    /// A text value as a range of a longer buffer, from which vector code may read past its end.
    #[inline(always)]
    pub fn text_span(&self, row: usize, column: usize) -> Option<(&[u8], Range<usize>)> {
        match self.cells[row * self.width + column] {
            Cell::Text(start, end) | Cell::Json(start, end) => {
                Some((self.text.as_bytes(), start as usize..end as usize))
            }
            _ => None,
        }
    }
}

#[inline(always)]
fn offset(position: usize) -> u32 {
    u32::try_from(position).expect("the pump's limits keep a table under 4 GiB")
}

//! Reads a result, a block of rows at a time.

use dtspump_core::database::{RowSink, SqlError, SqlResult};
use dtspump_core::error::{Error, RowError, Side};
use dtspump_core::rows::{Cells, RECORD_LIMIT};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};

use super::api::{Binding, ResultColumn, StatementHandle, ValueArray};
use super::connection::OdbcConnection;
use super::driver::{Driver, Product};
use super::types::data_type;

/// About how much memory the arrays of a block take.
const BLOCK_BYTES: usize = 2 << 20;

/// A column that may hold more bytes than this is long.
const SHORT_BYTES: usize = 8002;

/// The room for a value of a long column. One that needs more is read by itself.
const LONG_ROOM: usize = 1024;

struct BoundColumn<'a> {
    name: &'a str,
    data_type: DataType,
    binding: Binding,
    /// The most bytes that a value takes, unless the column is long.
    longest: Option<usize>,
}

impl<'a> BoundColumn<'a> {
    /// Chooses a binding. Decimals, dates and times come as text, the one form in which no driver rounds them.
    fn new(column: &'a ResultColumn, driver: &Driver) -> Self {
        use DataType::*;
        let data_type = data_type(column, driver.product);
        // Oracle's driver has no 64-bit integers.
        let has_ints = driver.product != Product::Oracle;
        let (binding, longest) = match data_type {
            Bool | Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 if has_ints => {
                (Binding::Int, Some(8))
            }
            Float32 => (Binding::Float32, Some(4)),
            Float64 => (Binding::Float64, Some(8)),
            Binary { width } => (Binding::Bytes, width.map(|width| width as usize)),
            Text { width } if driver.is_mariadb() => (Binding::Narrow, width.map(|width| width as usize * 4)),
            Text { width } => (Binding::Wide, width.map(|width| width as usize * 4)),
            _ => (Binding::Narrow, Some(63)),
        };
        let longest = longest.filter(|&bytes| bytes <= SHORT_BYTES);
        Self { name: &column.name, data_type, binding, longest }
    }
}

#[derive(Default)]
struct ValueDecoder {
    rules: Rules,
    text: String,
    converted: Vec<u8>,
    fault: Option<RowError>,
}

impl ValueDecoder {
    #[inline]
    fn push(&mut self, column: &BoundColumn<'_>, bytes: &[u8], cells: &mut Cells) {
        fn fixed<const N: usize>(bytes: &[u8]) -> [u8; N] {
            bytes.try_into().unwrap_or([0; N])
        }
        let text = match column.binding {
            Binding::Int if column.data_type == DataType::Bool => {
                return cells.push(Value::Bool(fixed(bytes) != [0; 8]));
            }
            Binding::Int => return cells.push(Value::Int(i64::from_ne_bytes(fixed(bytes)))),
            Binding::Float32 => return cells.push(Value::Float32(f32::from_ne_bytes(fixed(bytes)))),
            Binding::Float64 => return cells.push(Value::Float64(f64::from_ne_bytes(fixed(bytes)))),
            Binding::Bytes => return cells.push(Value::Binary(bytes)),
            Binding::Narrow => str::from_utf8(bytes).ok(),
            Binding::Wide => {
                self.text.clear();
                let units = bytes.as_chunks().0.iter().map(|unit| u16::from_ne_bytes(*unit));
                let decoded =
                    char::decode_utf16(units).try_for_each(|letter| letter.map(|it| self.text.push(it)));
                decoded.ok().map(|()| &*self.text)
            }
        };
        match (text.map(Value::Text), column.data_type) {
            (Some(text), DataType::Text { .. }) => cells.push(text),
            // What is not of its type, such as the date 0000-00-00, stays text for a destination that can take it.
            (Some(text), to) => {
                cells.push(convert(text, to, &self.rules, &mut self.converted).unwrap_or(text))
            }
            (None, _) => {
                let message = "the text is not valid Unicode; mend it, or cast it to binary";
                self.fault.get_or_insert(RowError::new(Side::Source, message).in_column(column.name));
                cells.push(Value::Binary(bytes));
            }
        }
    }
}

impl OdbcConnection {
    /// Gives `sink` the rows of the result in hand, whose columns are `described`.
    pub fn read_rows(
        &self,
        statement: &mut StatementHandle,
        described: &[ResultColumn],
        sink: &mut dyn RowSink,
    ) -> SqlResult<()> {
        let columns: Vec<_> = described.iter().map(|column| BoundColumn::new(column, &self.driver)).collect();
        let (arrays, block_rows) = self.lay_out(&columns);
        let mut cursor = self.outcome(statement.cursor(arrays, block_rows))?;
        let (mut decoder, mut long) = (ValueDecoder::default(), Vec::new());
        loop {
            let rows = self.outcome(cursor.fetch(!self.driver.is_mariadb()))?;
            if self.endpoint.is_stopped() {
                return Err(Error::Cancelled.into());
            } else if rows == 0 {
                return Ok(());
            }
            for row in 0..rows {
                let cells = sink.cells();
                let size_before = cells.size();
                for (index, column) in columns.iter().enumerate() {
                    let array = cursor.arrays().get(index);
                    if array.is_some_and(|array| array.is_null(row)) {
                        cells.push(Value::Null);
                    } else if let Some(bytes) = array.and_then(|array| array.whole(row)) {
                        decoder.push(column, bytes, cells);
                    } else {
                        let limit = RECORD_LIMIT * if column.binding == Binding::Wide { 2 } else { 1 };
                        match self.outcome(cursor.read_whole(row, index, column.binding, limit, &mut long))? {
                            true => decoder.push(column, &long, cells),
                            false => cells.push(Value::Null),
                        }
                        if cells.size() - size_before > RECORD_LIMIT {
                            return Err(SqlError::row_too_long());
                        }
                    }
                }
                sink.end_row(decoder.fault.take())?;
            }
        }
    }

    /// The arrays for the first columns, and the rows in a block.
    ///
    /// Every driver can read long values a row at a time, from the columns after the last array.
    fn lay_out(&self, columns: &[BoundColumn<'_>]) -> (Vec<ValueArray>, usize) {
        let first_long = columns.iter().position(|column| column.longest.is_none());
        let room = |column: &BoundColumn<'_>| column.longest.unwrap_or(LONG_ROOM);
        let most_rows = match first_long {
            _ if !self.is_streaming || self.driver.is_mariadb() => 1,
            None => 2048,
            // The driver holds all the values of a block, however long they are.
            Some(_) if self.driver.rereads_in_blocks => 128,
            Some(_) => 1,
        };
        let rows = (BLOCK_BYTES / columns.iter().map(room).sum::<usize>().max(1)).clamp(1, most_rows);
        let array = |column: &BoundColumn<'_>| {
            let mut array = ValueArray::default();
            array.reset(column.binding, room(column), rows);
            array
        };
        let bound = first_long.filter(|_| !self.driver.rereads).unwrap_or(columns.len());
        (columns[..bound].iter().map(array).collect(), rows)
    }
}

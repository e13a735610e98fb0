//! Destination rows, gathered by column until they become Arrow arrays.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_schema::{DataType as ArrowType, Field, TimeUnit};
use dtspump_plugin::{DataType, Value};

use super::Extension;
use super::builder::{Added, Builder};
use super::content::holding;
use crate::report::{RowError, Side};
use crate::rows::{EndColumn, Feed, Rows, Scratch};

/// What times and timestamps are counted in. In 64 bits, neither holds every timestamp.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolution {
    Micros,
    Nanos,
}

/// What some times or timestamps ask of the arrays that will hold them.
#[derive(Clone, Copy, Default)]
pub struct TimeUse {
    /// One has digits past the microsecond.
    pub needs_nanos: bool,
    /// One is too far from 1970 to be counted in nanoseconds.
    pub needs_micros: bool,
    /// One had an offset from UTC, which an array does not keep.
    pub had_offset: bool,
}

impl TimeUse {
    pub(super) fn misfit(self, resolution: Resolution) -> Option<&'static str> {
        match resolution {
            Resolution::Micros => self.needs_nanos.then_some("it has digits past the column's microseconds"),
            Resolution::Nanos => {
                self.needs_micros.then_some("the column's nanoseconds reach only from 1678 to 2261")
            }
        }
    }
}

/// The field whose arrays hold a destination column.
pub fn field_for(target: &EndColumn, resolution: Resolution) -> Field {
    let unit = if resolution == Resolution::Nanos { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
    let data_type = match target.column.data_type {
        DataType::Bool => ArrowType::Boolean,
        DataType::Int8 => ArrowType::Int8,
        DataType::Int16 => ArrowType::Int16,
        DataType::Int32 => ArrowType::Int32,
        DataType::Int64 => ArrowType::Int64,
        DataType::UInt8 => ArrowType::UInt8,
        DataType::UInt16 => ArrowType::UInt16,
        DataType::UInt32 => ArrowType::UInt32,
        DataType::UInt64 => ArrowType::UInt64,
        DataType::Float32 => ArrowType::Float32,
        DataType::Float64 => ArrowType::Float64,
        DataType::Decimal { precision: precision @ ..=18, scale } => {
            ArrowType::Decimal64(precision, scale as i8)
        }
        DataType::Decimal { precision, scale } => ArrowType::Decimal128(precision, scale as i8),
        DataType::Money => ArrowType::Decimal128(19, 4),
        DataType::Text { .. } => ArrowType::Utf8,
        DataType::Binary { .. } => ArrowType::Binary,
        DataType::Date => ArrowType::Date32,
        DataType::Time => ArrowType::Time64(unit),
        DataType::Timestamp => ArrowType::Timestamp(unit, None),
        DataType::TimestampTz => ArrowType::Timestamp(unit, Some("UTC".into())),
        DataType::Uuid => ArrowType::FixedSizeBinary(16),
    };
    let field = Field::new(target.name(), data_type, target.column.nullable);
    match target.column.data_type {
        DataType::Uuid => Extension::Uuid.mark(field),
        DataType::Text { .. } => holding(target.content(), field),
        _ => field,
    }
}

/// A builder for each of a destination's columns.
#[derive(Default)]
pub struct Builders {
    columns: Vec<Builder>,
}

impl Builders {
    pub fn new(columns: usize) -> Self {
        Self { columns: (0..columns).map(|_| Builder::default()).collect() }
    }

    /// Adds a value to one column, and says whether it was of that column's type.
    #[inline(always)]
    pub fn push(&mut self, column: usize, value: Value<'_>, data_type: DataType) -> bool {
        self.columns[column].push(value, data_type)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, Builder::len)
    }

    /// About how much memory the rows take.
    pub fn size(&self) -> usize {
        self.columns.iter().map(Builder::size).sum()
    }

    /// Keeps the first `len` rows.
    pub fn truncate(&mut self, len: usize) {
        self.columns.iter_mut().for_each(|column| column.truncate(len));
    }

    /// As [`Encoder::encode`](crate::connector::Encoder::encode).
    ///
    /// `resolutions` has those of the time columns that are settled already. A row that one cannot hold fails.
    pub fn add_rows(
        &mut self,
        feeds: &[Feed],
        resolutions: &[(usize, Resolution)],
        rows: Rows<'_>,
        first: usize,
    ) -> Added {
        self.columns.resize_with(feeds.len(), Builder::default);
        let (held, len, mut scratch) = (self.len(), rows.output.sources.len(), Scratch::default());
        // Rows go in blocks, a column at a time. A failure wastes the rest of a block, so blocks start small.
        let (mut start, mut block) = (first, 4);
        while start < len {
            let (mut end, mut added) = (len.min(start + block), Ok(()));
            for (column, feed) in self.columns.iter_mut().zip(feeds) {
                if let Err((row, error)) = column.add_rows(rows, start..end, feed, &mut scratch) {
                    (end, added) = (row, Err((row, error)));
                }
            }
            for &(column, resolution) in resolutions {
                let place = |row: usize| held + row - first;
                let misfit =
                    |row| Some((row, self.time_use(column, place(row)..place(row) + 1).misfit(resolution)?));
                if let Some((row, cause)) = (start..end).find_map(misfit) {
                    let value = rows.value(row, &feeds[column], &mut scratch).unwrap_or(Value::Null);
                    let error =
                        RowError::new(Side::Destination, format!("{cause}; give the column the type text"));
                    (end, added) =
                        (row, Err((row, error.in_column(feeds[column].target.name()).with_value(value))));
                }
            }
            added?;
            (start, block) = (end, (2 * block).min(256));
        }
        Ok(())
    }

    pub fn append(&mut self, feeds: &[Feed], other: &Self, rows: Range<usize>) {
        self.columns.resize_with(feeds.len(), Builder::default);
        for ((column, other), feed) in self.columns.iter_mut().zip(&other.columns).zip(feeds) {
            column.append(other, rows.clone(), feed.target.column.data_type);
        }
    }

    /// What some rows of a time or timestamp column ask of their array.
    pub fn time_use(&self, column: usize, rows: Range<usize>) -> TimeUse {
        self.columns[column].time_use(rows)
    }

    /// About how much memory one of a column's values takes. It is never 0.
    pub fn value_size(&self, column: usize) -> usize {
        self.columns.get(column).and_then(|it| it.size().checked_div(it.len())).unwrap_or(1)
    }

    /// About how many different values a column has, going by how often its first ones repeat.
    pub fn variety(&self, column: usize) -> usize {
        self.columns.get(column).map_or(0, Builder::variety)
    }

    /// The rows of a column, for a field from [`field_for`] whose resolution holds them.
    pub fn to_array(&self, column: usize, field: &Field) -> ArrayRef {
        self.columns[column].to_array(field.data_type())
    }
}

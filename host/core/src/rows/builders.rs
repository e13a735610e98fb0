//! Destination rows, gathered by column until they become Arrow arrays.

use std::ops::Range;

use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert_in_line};
use dtspump_values::arrow::{ArrayBuilder, ContentWriter, Resolution};

use super::{ColumnMapping, ColumnOrigin, NO_SOURCE, OutputRows, RowResult, Scratch, Slot, fit};
use crate::error::{RowError, Side};
use crate::simd::{BLOCK, push_block, whole_block_at};

/// The result of adding rows. Its error has the index of a row that the columns cannot hold.
type Added = Result<(), (usize, RowError)>;

/// An array builder for each of a destination's columns.
#[derive(Default)]
pub struct Builders {
    pub columns: Vec<ArrayBuilder>,
}

impl Builders {
    pub fn row_count(&self) -> usize {
        self.columns.first().map_or(0, ArrayBuilder::len)
    }

    /// About how much memory the rows take.
    pub fn size(&self) -> usize {
        self.columns.iter().map(ArrayBuilder::size).sum()
    }

    /// Keeps the first `len` rows.
    pub fn truncate(&mut self, len: usize) {
        self.columns.iter_mut().for_each(|column| column.truncate(len));
    }

    /// Does the work of an encoder's `encode`: adds the rows from `first` on, and stops at one that does not fit.
    ///
    /// `resolutions` has the time columns whose unit is settled already. A row that such a unit cannot hold fails.
    pub fn add_rows(
        &mut self,
        mappings: &[ColumnMapping],
        resolutions: &[(usize, Resolution)],
        rows: OutputRows<'_>,
        first: usize,
    ) -> Added {
        self.columns.resize_with(mappings.len(), ArrayBuilder::default);
        let (held, len, mut scratch) = (self.row_count(), rows.output.sources.len(), Scratch::default());
        // Rows go in blocks, a column at a time. A failure wastes the rest of a block, so blocks start small.
        let (mut start, mut block) = (first, 4);
        while start < len {
            let (mut end, mut added) = (len.min(start + block), Ok(()));
            for (builder, mapping) in self.columns.iter_mut().zip(mappings) {
                if let Err((row, error)) = add_column(builder, rows, start..end, mapping, &mut scratch) {
                    (end, added) = (row, Err((row, error)));
                }
            }
            for &(column, resolution) in resolutions {
                let (builder, mapping) = (&self.columns[column], &mappings[column]);
                let conflict = |start: usize, end: usize| {
                    builder.time_needs(held + start - first..held + end - first).conflict_with(resolution)
                };
                let conflict_in = |row| Some((row, conflict(row, row + 1)?));
                if let Some((row, cause)) =
                    conflict(start, end).and_then(|_| (start..end).find_map(conflict_in))
                {
                    let value = rows.value(row, mapping, &mut scratch).unwrap_or(Value::Null);
                    let error = mapping.refuse(value, format!("{cause}; give the column the type text"));
                    (end, added) = (row, Err((row, error)));
                }
            }
            added?;
            (start, block) = (end, (2 * block).min(256));
        }
        Ok(())
    }

    pub fn append(&mut self, mappings: &[ColumnMapping], other: &Self, rows: Range<usize>) {
        self.columns.resize_with(mappings.len(), ArrayBuilder::default);
        for ((column, other), mapping) in self.columns.iter_mut().zip(&other.columns).zip(mappings) {
            column.append(other, rows.clone(), mapping.target.column.data_type);
        }
    }
}

/// Adds one destination column's values to its builder.
fn add_column(
    builder: &mut ArrayBuilder,
    rows: OutputRows<'_>,
    range: Range<usize>,
    mapping: &ColumnMapping,
    scratch: &mut Scratch,
) -> Added {
    // The commonest types each get a copy of the loop, with no choice of type left in it.
    match mapping.target.column.data_type {
        DataType::Text { .. } if !mapping.target.content().is_plain() => {
            add_content(builder, rows, range, mapping, scratch)
        }
        DataType::Int32 => add_as(DataType::Int32, builder, rows, range, mapping, scratch),
        DataType::Int64 => add_as(DataType::Int64, builder, rows, range, mapping, scratch),
        DataType::Float64 => add_as(DataType::Float64, builder, rows, range, mapping, scratch),
        DataType::Date => add_as(DataType::Date, builder, rows, range, mapping, scratch),
        DataType::Timestamp => add_as(DataType::Timestamp, builder, rows, range, mapping, scratch),
        DataType::TEXT => add_as(DataType::TEXT, builder, rows, range, mapping, scratch),
        DataType::Decimal { precision, scale } => {
            add_as(DataType::Decimal { precision, scale }, builder, rows, range, mapping, scratch)
        }
        _ => range.into_iter().try_for_each(|row| add_value(builder, rows, row, mapping, scratch)),
    }
}

/// Adds values of one type, with short cuts for those stored as the builder keeps them, and for text that converts.
#[inline(always)]
fn add_as(
    data_type: DataType,
    builder: &mut ArrayBuilder,
    rows: OutputRows<'_>,
    range: Range<usize>,
    mapping: &ColumnMapping,
    scratch: &mut Scratch,
) -> Added {
    let same_array = match mapping.origin {
        ColumnOrigin::Source(Slot::Array(column)) => Some(rows.chunk.arrays.column(column)),
        _ => None,
    }
    .filter(|array| array.data_type == data_type);
    for row in range {
        let source = rows.output.sources[row];
        if data_type == DataType::TEXT {
            if let Some((bytes, span)) = rows.text_span(row, mapping.origin) {
                builder.push_text_with(
                    #[inline(always)]
                    |out| match whole_block_at(bytes, span.start).filter(|_| span.len() <= BLOCK) {
                        Some(block) => push_block(out, block, span.len()),
                        None => out.extend_from_slice(&bytes[span]),
                    },
                );
                continue;
            }
        } else if let Some(word) =
            same_array.filter(|_| source != NO_SOURCE).and_then(|it| it.word(source as usize))
        {
            builder.push_word(word, data_type);
            continue;
        }
        let is_added = match (rows.raw_value(row, mapping.origin, &mut scratch.unquoted), &mapping.conversion)
        {
            (Value::Null, _) => mapping.target.column.nullable && builder.push(Value::Null, data_type),
            (Value::Text(text), Some(rules)) if data_type != DataType::TEXT => {
                match convert_in_line(Value::Text(text), data_type, rules, &mut scratch.converted) {
                    Ok(value) => builder.push(value, data_type),
                    Err(_) => false,
                }
            }
            (value, None) => builder.push(value, data_type),
            (value, Some(_)) => data_type == DataType::TEXT && builder.push(value, data_type),
        };
        if !is_added {
            add_value(builder, rows, row, mapping, scratch)?;
        }
    }
    Ok(())
}

/// Adds text that stands for long numbers, JSON or lists.
#[inline(never)]
fn add_content(
    builder: &mut ArrayBuilder,
    rows: OutputRows<'_>,
    range: Range<usize>,
    mapping: &ColumnMapping,
    scratch: &mut Scratch,
) -> Added {
    let mut writer =
        ContentWriter::new(mapping.target.to_field(Resolution::Micros), mapping.target.content());
    for row in range {
        let value = rows.value(row, mapping, scratch).map_err(|error| (row, error))?;
        writer.push(value, builder).map_err(|cause| (row, mapping.refuse_content(value, &cause)))?;
    }
    Ok(())
}

#[inline(never)]
fn add_value(
    builder: &mut ArrayBuilder,
    rows: OutputRows<'_>,
    row: usize,
    mapping: &ColumnMapping,
    scratch: &mut Scratch,
) -> Added {
    let value = rows.value(row, mapping, scratch).map_err(|error| (row, error))?;
    if builder.push(value, mapping.target.column.data_type) {
        return Ok(());
    }
    add_converted(builder, value, mapping).map_err(|error| (row, error))
}

/// Adds a value that is not of its column's type, as may come from an untyped column.
#[inline(never)]
fn add_converted(builder: &mut ArrayBuilder, value: Value<'_>, mapping: &ColumnMapping) -> RowResult {
    let mut scratch = Vec::new();
    let converted = fit(value, &mapping.target, &Rules::default(), &mut scratch, Side::Destination)?;
    if builder.push(converted, mapping.target.column.data_type) {
        return Ok(());
    }
    Err(mapping.refuse(value, "in UTC it is outside the years 1 to 9999; give the column the type text"))
}

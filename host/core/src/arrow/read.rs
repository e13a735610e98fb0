//! Arrow arrays as the columns of a chunk.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, new_empty_array};
use arrow_schema::{DataType, Field};
use dtspump_plugin::Value;

use super::column::Column;
use super::content::content_of;
use super::json::{Flaw, Node};
use crate::report::{RowError, Side};
use crate::rows::{EndColumn, RECORD_LIMIT};

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("column `{}` is of the type {}, which cannot be read; leave it out with `select`", .0.name(), .0.data_type())]
    Type(Box<Field>),
    #[error("column `{0}` has values longer than the limit of {limit} MiB", limit = RECORD_LIMIT >> 20)]
    TooLong(String),
}

/// The source column that a field's arrays make.
pub fn column_of(field: &Field) -> Result<EndColumn, Unreadable> {
    let (column, _) = read(field, &new_empty_array(field.data_type()))?;
    let mut column = EndColumn::new(field.name(), column.data_type).with_content(content_of(field));
    column.column.nullable = field.is_nullable() || field.data_type().is_null();
    Ok(column)
}

fn read(field: &Field, array: &ArrayRef) -> Result<(Column, Vec<Flaw>), Unreadable> {
    let mut flaws = Vec::new();
    if let Some(column) = Column::new(field, array) {
        if !column.is_flawless() {
            flaws.extend((0..array.len()).filter_map(|row| Some((row, column.flaw(row)?))));
        }
        return Ok((column, flaws));
    }
    let node = Node::new(field, array).ok_or_else(|| Unreadable::Type(Box::new(field.clone())))?;
    let texts =
        node.to_texts(array.len(), &mut flaws).ok_or_else(|| Unreadable::TooLong(field.name().clone()))?;
    Ok((Column::new(field, &texts).expect("text can be read"), flaws))
}

/// About how many bytes an array's values take, without those of the array that it is a slice of.
pub fn size_of_values(array: &ArrayRef) -> usize {
    let span = |offsets: &[i32]| (offsets[offsets.len() - 1] - offsets[0]) as usize;
    match array.data_type() {
        DataType::Utf8 => 4 * array.len() + span(array.as_string::<i32>().value_offsets()),
        DataType::Binary => 4 * array.len() + span(array.as_binary::<i32>().value_offsets()),
        DataType::FixedSizeBinary(width) => *width as usize * array.len(),
        nested if nested.is_nested() => array.get_buffer_memory_size(),
        other => other.primitive_width().unwrap_or(1) * array.len(),
    }
}

/// The columns of a chunk whose source has Arrow arrays.
#[derive(Default)]
pub struct Arrays {
    columns: Vec<Column>,
    size: usize,
}

impl Arrays {
    /// Takes in a chunk's arrays, and gives the rows that have a value outside its type's range.
    pub fn fill<'a>(
        &mut self,
        arrays: impl IntoIterator<Item = (&'a Field, &'a ArrayRef)>,
    ) -> Result<Vec<(usize, RowError)>, Unreadable> {
        *self = Self::default();
        let mut faults = Vec::new();
        for (field, array) in arrays {
            let (column, flaws) = read(field, array)?;
            for (row, flaw) in flaws {
                let error = RowError::new(
                    Side::Source,
                    format!("{flaw}; mend it, or leave the column out with `select`"),
                );
                let stored = column.get(row).unwrap_or_else(|stored| stored);
                faults.push((row, error.in_column(field.name()).with_value(stored)));
            }
            self.columns.push(column);
            self.size += size_of_values(array);
        }
        faults.sort_by_key(|(row, _)| *row);
        faults.dedup_by_key(|(row, _)| *row);
        Ok(faults)
    }

    /// Moves each column to its place in `places`, which ascend. The places between have no rows.
    pub fn spread(&mut self, places: &[usize]) {
        let none = || Column::new(&Field::new("", DataType::Boolean, true), &BooleanArray::new_null(0));
        for (column, &place) in std::mem::take(&mut self.columns).into_iter().zip(places) {
            self.columns.resize_with(place, || none().expect("flags can be read"));
            self.columns.push(column);
        }
    }

    /// About how much memory they take.
    pub fn size(&self) -> usize {
        self.size
    }

    pub(super) fn column(&self, index: usize) -> &Column {
        &self.columns[index]
    }

    /// A value or, in a row that has failed over it, what is stored in its place.
    // Out of line, so that the loops over other sources' rows stay small.
    #[inline(never)]
    pub fn get(&self, row: usize, column: usize) -> Value<'_> {
        self.columns[column].get(row).unwrap_or_else(|stored| stored)
    }

    #[inline(always)]
    pub fn is_null(&self, row: usize, column: usize) -> bool {
        self.columns[column].is_null(row)
    }

    /// Writes the text form of a value, with the default spelling. This is quicker than getting it first.
    #[inline(always)]
    pub fn write_text(&self, row: usize, column: usize, out: &mut Vec<u8>) {
        self.columns[column].write_text(row, out);
    }

    #[inline(always)]
    pub fn text_span(&self, row: usize, column: usize) -> Option<(&[u8], Range<usize>)> {
        self.columns[column].text_span(row)
    }
}

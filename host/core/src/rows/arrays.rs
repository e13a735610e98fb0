//! Arrow arrays as the columns of a chunk.

use arrow_array::ArrayRef;
use arrow_schema::Field;
use dtspump_plugin::Value;
use dtspump_runtime::keys::SELECT;
use dtspump_values::arrow::{ArrayReader, UnreadableColumn, size_of_values};

use crate::error::{RowError, Side};

/// The columns that a chunk has as Arrow arrays. A value is converted only when something asks for it.
#[derive(Default)]
pub struct Arrays {
    columns: Vec<ArrayReader>,
    size: usize,
}

impl Arrays {
    /// Takes in a chunk's arrays, and gives the rows that have a value outside its type's range.
    pub fn fill<'a>(
        &mut self,
        arrays: impl IntoIterator<Item = (&'a Field, &'a ArrayRef)>,
    ) -> Result<Vec<(usize, RowError)>, UnreadableColumn> {
        *self = Self::default();
        let mut faults = Vec::new();
        for (field, array) in arrays {
            let (column, invalid) = ArrayReader::new(field, array)?;
            for (row, cause) in invalid {
                let cause = format!("{cause}; mend it, or leave the column out with {SELECT}");
                let stored = column.get(row).unwrap_or_else(|stored| stored);
                let error = RowError::new(Side::Source, cause).in_column(field.name()).with_value(stored);
                faults.push((row, error));
            }
            self.columns.push(column);
            self.size += size_of_values(array);
        }
        faults.sort_by_key(|(row, _)| *row);
        faults.dedup_by_key(|(row, _)| *row);
        Ok(faults)
    }

    /// Moves each column to its index in `indexes`, which ascend. The columns between them have no rows.
    pub fn spread(&mut self, indexes: &[usize]) {
        for (column, &index) in std::mem::take(&mut self.columns).into_iter().zip(indexes) {
            self.columns.resize_with(index, ArrayReader::empty);
            self.columns.push(column);
        }
    }

    /// About how much memory the arrays take.
    pub(super) fn size(&self) -> usize {
        self.size
    }

    #[inline(always)]
    pub fn column(&self, index: usize) -> &ArrayReader {
        &self.columns[index]
    }

    /// A value or, in a row that has failed because of it, the number or bytes that are stored in its place.
    // Out of line, so that the loops over other sources' rows stay small.
    #[inline(never)]
    pub fn get(&self, row: usize, column: usize) -> Value<'_> {
        self.columns[column].get(row).unwrap_or_else(|stored| stored)
    }
}

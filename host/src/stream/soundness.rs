//! Arrays that came from C are not looked into until something is about to read their values.

use std::cell::Cell;

use arrow_array::RecordBatch;

/// A batch of a source, and which of its columns are known to be valid Arrow.
pub struct Soundness {
    batch: RecordBatch,
    first_row: u64,
    is_sound: Vec<Cell<bool>>,
}

impl Soundness {
    pub fn new(batch: RecordBatch, first_row: u64, is_sound: bool) -> Self {
        Self { is_sound: vec![Cell::new(is_sound); batch.num_columns()], batch, first_row }
    }

    /// The whole batch is checked, and once, because each slice of a nested array has all the children.
    pub fn require(&self, columns: impl IntoIterator<Item = usize>) -> Result<(), String> {
        for column in columns.into_iter().filter(|&column| !self.is_sound[column].get()) {
            self.batch.column(column).to_data().validate_full().map_err(|cause| {
                let (row, name) = (self.first_row, self.batch.schema_ref().field(column).name());
                format!("in the batch at row {row}, column `{name}` is not valid Arrow data: {cause}")
            })?;
            self.is_sound[column].set(true);
        }
        Ok(())
    }
}

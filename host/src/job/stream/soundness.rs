//! Arrays that came from C are not looked into until something is about to read their values.

use std::cell::Cell;

use arrow_array::cast::AsArray;
use arrow_array::{Array, GenericStringArray, OffsetSizeTrait, RecordBatch};

use crate::connector::arrow::is_utf8;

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
            let array = self.batch.column(column);
            let is_text = array.as_string_opt::<i32>().is_some_and(is_sound_text)
                || array.as_string_opt::<i64>().is_some_and(is_sound_text);
            let data = array.to_data();
            if is_text { data.validate_nulls() } else { data.validate_full() }.map_err(|cause| {
                let (row, name) = (self.first_row, self.batch.schema_ref().field(column).name());
                format!("in the batch at row {row}, column `{name}` is not valid Arrow data: {cause}")
            })?;
            self.is_sound[column].set(true);
        }
        Ok(())
    }
}

/// Much quicker than Arrow's own check, which is left to say what is wrong.
fn is_sound_text<O: OffsetSizeTrait>(texts: &GenericStringArray<O>) -> bool {
    let offsets = texts.value_offsets();
    let (start, end) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
    texts.value_data().get(start..end).is_some()
        && offsets.iter().zip(&offsets[1..]).fold(true, |so_far, (first, second)| so_far & (first <= second))
        && is_utf8(texts)
}

//! Validates arrays that came from C, but not until something is about to read their values.
//!
//! Text is checked as bytes. It is only copied until the engine has it, and the engine fails just the rows
//! that are not UTF-8.

use std::cell::Cell;

use arrow_array::{Array, OffsetSizeTrait, RecordBatch};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType};

/// A batch of a source, and which of its columns are known to have valid offsets and keys.
pub struct LazyValidation {
    batch: RecordBatch,
    first_row: u64,
    is_valid: Vec<Cell<bool>>,
}

impl LazyValidation {
    pub fn new(batch: RecordBatch, first_row: u64, is_valid: bool) -> Self {
        Self { is_valid: vec![Cell::new(is_valid); batch.num_columns()], batch, first_row }
    }

    /// Checks these columns, once and for the whole batch, because each slice of a nested array has all the children.
    pub fn require(&self, columns: impl IntoIterator<Item = usize>) -> Result<(), String> {
        for column in columns.into_iter().filter(|&column| !self.is_valid[column].get()) {
            check(&self.batch.column(column).to_data()).map_err(|cause| {
                let (row, name) = (self.first_row, self.batch.schema_ref().field(column).name());
                format!("in the batch at row {row}, column `{name}` is not valid Arrow data: {cause}")
            })?;
            self.is_valid[column].set(true);
        }
        Ok(())
    }
}

/// Arrow's `validate_full`, less its look at UTF-8.
fn check(data: &ArrayData) -> Result<(), ArrowError> {
    data.validate()?;
    data.validate_nulls()?;
    match data.data_type() {
        DataType::Utf8 | DataType::Binary => check_order::<i32>(data),
        DataType::LargeUtf8 | DataType::LargeBinary => check_order::<i64>(data),
        DataType::Utf8View => data.clone().into_builder().data_type(DataType::BinaryView).build().map(drop),
        _ => data.validate_values().and_then(|()| data.child_data().iter().try_for_each(check)),
    }
}

/// Checks that the offsets ascend. `validate` has checked the first and the last.
fn check_order<O: OffsetSizeTrait>(data: &ArrayData) -> Result<(), ArrowError> {
    let offsets = data.buffer::<O>(0).get(..=data.len()).unwrap_or_default();
    let out_of_order = || ArrowError::InvalidArgumentError("its offsets are out of order".into());
    if is_ascending(offsets) { Ok(()) } else { Err(out_of_order()) }
}

/// Whether `offsets` are in order. With no early exit, this loop is vector code, and much quicker than Arrow's check.
pub fn is_ascending<O: OffsetSizeTrait>(offsets: &[O]) -> bool {
    offsets.array_windows().fold(true, |so_far, [first, second]| so_far & (first <= second))
}

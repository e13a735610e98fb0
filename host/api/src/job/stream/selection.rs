//! Selects the rows that reach the destination from a source's own arrays.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::ByteArrayType;
use arrow_array::{Array, ArrayRef, BooleanArray, GenericByteArray, UInt32Array};
use arrow_buffer::{ArrowNativeType, BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType};
use arrow_select::filter::{FilterBuilder, FilterPredicate};
use arrow_select::take::take;

use super::validation::is_ascending;

pub enum RowSelection {
    Slice(Range<usize>),
    /// Runs in ascending order, and the same rows as a filter of Arrow's.
    Runs(Vec<Range<usize>>, FilterPredicate),
    /// The index of each row, since some row is selected twice.
    Indexes(UInt32Array),
}

impl RowSelection {
    pub fn new(runs: Vec<Range<usize>>) -> Self {
        if let [only] = &runs[..] {
            return Self::Slice(only.clone());
        } else if !runs.is_sorted_by(|first, second| first.end <= second.start) {
            return Self::Indexes(Vec::from_iter(runs.into_iter().flatten().map(|row| row as u32)).into());
        }
        let mut kept = BooleanBufferBuilder::new(runs.last().map_or(0, |last| last.end));
        for run in &runs {
            kept.append_n(run.start - kept.len(), false);
            kept.append_n(run.len(), true);
        }
        Self::Runs(runs, FilterBuilder::new(&BooleanArray::new(kept.finish(), None)).optimize().build())
    }

    /// Whether selecting from an array of this type follows its offsets or keys unchecked.
    pub fn needs_valid_array(&self, data_type: &DataType) -> bool {
        match self {
            Self::Slice(_) => false,
            Self::Runs(..) => data_type.is_nested() || matches!(data_type, DataType::RunEndEncoded(..)),
            Self::Indexes(_) => true,
        }
    }

    pub fn apply(&self, array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        match self {
            Self::Slice(rows) => Ok(array.slice(rows.start, rows.len())),
            Self::Runs(runs, kept) => match array.data_type() {
                DataType::Utf8 => copy_runs(array.as_string::<i32>(), runs, kept),
                DataType::LargeUtf8 => copy_runs(array.as_string::<i64>(), runs, kept),
                DataType::Binary => copy_runs(array.as_binary::<i32>(), runs, kept),
                DataType::LargeBinary => copy_runs(array.as_binary::<i64>(), runs, kept),
                _ => kept.filter(array),
            },
            Self::Indexes(rows) => take(array, rows, None),
        }
    }
}

/// Copies runs of text or bytes. Arrow's filter works out each offset alone, but the offsets of a run all move by one
/// amount, which vector code does several times faster.
fn copy_runs<T: ByteArrayType>(
    array: &GenericByteArray<T>,
    runs: &[Range<usize>],
    kept: &FilterPredicate,
) -> Result<ArrayRef, ArrowError> {
    let (offsets, bytes) = (array.value_offsets(), array.value_data());
    // An array that came through Arrow's C interface may have any offsets.
    let (first, last) = (offsets[0], offsets[array.len()]);
    if !is_ascending(offsets) || first < T::Offset::usize_as(0) || last.as_usize() > bytes.len() {
        let cause = "a column is not valid Arrow data: its offsets are out of order, or outside its bytes";
        return Err(ArrowError::InvalidArgumentError(cause.into()));
    }
    let bytes_of = |rows: &Range<usize>| &bytes[offsets[rows.start].as_usize()..offsets[rows.end].as_usize()];
    let mut new_bytes = Vec::with_capacity(bytes_of(&(0..array.len())).len());
    let mut new_offsets = Vec::with_capacity(kept.count() + 1);
    new_offsets.push(T::Offset::usize_as(0));
    for run in runs {
        let shift = new_bytes.len().wrapping_sub(offsets[run.start].as_usize());
        let moved = |offset: &T::Offset| T::Offset::usize_as(offset.as_usize().wrapping_add(shift));
        new_offsets.extend(offsets[run.start + 1..=run.end].iter().map(moved));
        new_bytes.extend_from_slice(bytes_of(run));
    }
    let nulls = array.nulls().map(|nulls| kept.filter(&BooleanArray::new(nulls.inner().clone(), None)));
    let nulls = nulls.transpose()?.map(|present| NullBuffer::new(present.as_boolean().values().clone()));
    // SAFETY: the offsets were checked above to be in order.
    let new_offsets = unsafe { OffsetBuffer::new_unchecked(new_offsets.into()) };
    // SAFETY: each run of offsets has moved with its bytes, so each value is a whole one of `array`.
    Ok(Arc::new(unsafe { GenericByteArray::<T>::new_unchecked(new_offsets, new_bytes.into(), nulls) }))
}

#[cfg(test)]
mod tests {
    use arrow_array::{LargeStringArray, StringArray};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn offsets_that_are_out_of_order_within_a_run_are_refused() {
        for offsets in [[0, 9, 2, 3, 4], [0, -1, 2, 3, 4], [-1, 1, 2, 3, 4], [0, 1, 2, 3, 5]] {
            // SAFETY: no value is read. This is the array that a careless producer would hand over.
            let array = unsafe {
                StringArray::new_unchecked(
                    OffsetBuffer::new_unchecked(offsets.to_vec().into()),
                    b"abcd".into(),
                    None,
                )
            };
            let refused = RowSelection::new(vec![0..2, 3..4]).apply(&(Arc::new(array) as ArrayRef));
            assert!(refused.is_err_and(|error| error.to_string().contains("not valid Arrow data")));
        }
    }

    proptest! {
        #![proptest_config(dtspump_seeded::seeded(200))]

        #[test]
        fn runs_of_text_are_what_arrow_would_take(
            rows in prop::collection::vec((prop::option::of("[aé]{0,5}"), any::<bool>()), 2..40),
        ) {
            let texts = || rows.iter().map(|(text, _)| text.as_deref());
            let kept = Vec::from_iter((0..rows.len() as u32 - 1).filter(|&row| rows[row as usize].1));
            let runs = kept.chunk_by(|a, b| a + 1 == *b).map(|run| run[0] as usize..run[0] as usize + run.len());
            let selection = RowSelection::new(runs.collect());
            for array in [Arc::new(StringArray::from_iter(texts())) as ArrayRef, Arc::new(LargeStringArray::from_iter(texts()))] {
                let array = array.slice(1, rows.len() - 1);
                let selected = selection.apply(&array).unwrap();
                selected.to_data().validate_full().unwrap();
                prop_assert_eq!(&selected, &take(&array, &UInt32Array::from(kept.clone()), None).unwrap());
            }
        }
    }
}

//! Gives a Python iterator of batches to any library, as an Arrow stream.

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyIterator};

use crate::batch::{Batch, STREAM};

#[pyfunction]
pub fn export_stream<'py>(
    columns: &Bound<'py, Batch>,
    batches: Bound<'py, PyIterator>,
) -> PyResult<Bound<'py, PyCapsule>> {
    let reader = ExportedStream { schema: columns.get().0.schema(), batches: Ok(batches.unbind()) };
    PyCapsule::new_with_value(columns.py(), FFI_ArrowArrayStream::new(Box::new(reader)), STREAM)
}

/// A Python iterator of batches, which a consumer reads on any thread.
struct ExportedStream {
    schema: SchemaRef,
    /// An error takes the iterator's place, since after one a generator seems to have ended well.
    batches: Result<Py<PyIterator>, String>,
}

impl Iterator for ExportedStream {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.batches.as_ref().map_err(String::clone).and_then(|batches| {
            // Only a C string can cross to the consumer.
            let message = |error: PyErr| error.to_string().replace('\0', "\\0");
            Python::try_attach(|py| next_batch(batches.bind(py)).map_err(message))
                .unwrap_or_else(|| Err("Python is shutting down".into()))
        });
        let fail = |message: String| {
            self.batches = Err(message.clone());
            ArrowError::ExternalError(message.into())
        };
        next.map_err(fail).transpose()
    }
}

fn next_batch(batches: &Bound<'_, PyIterator>) -> PyResult<Option<RecordBatch>> {
    let batch = batches.clone().next().transpose()?;
    batch.map(|batch| Ok(batch.cast::<Batch>()?.get().0.clone())).transpose()
}

impl RecordBatchReader for ExportedStream {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

impl Drop for ExportedStream {
    fn drop(&mut self) {
        // Otherwise the iterator, and the run behind it, would live until this module is next called.
        Python::try_attach(|_| self.batches = Err(String::new()));
    }
}

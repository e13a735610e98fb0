//! Gives rows to any library, by the Arrow PyCapsule protocol.

use std::ffi::CStr;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, RecordBatch, RecordBatchReader, StructArray};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyIterator};

use crate::batch::Batch;

pub const SCHEMA: &CStr = c"arrow_schema";
pub const ARRAY: &CStr = c"arrow_array";
pub const STREAM: &CStr = c"arrow_array_stream";

pub fn python_error(error: ArrowError) -> PyErr {
    PyValueError::new_err(error.to_string())
}

pub fn schema_capsule<'py>(py: Python<'py>, schema: &Schema) -> PyResult<Bound<'py, PyCapsule>> {
    PyCapsule::new_with_value(py, FFI_ArrowSchema::try_from(schema).map_err(python_error)?, SCHEMA)
}

pub fn array_capsule(py: Python<'_>, batch: RecordBatch) -> PyResult<Bound<'_, PyCapsule>> {
    PyCapsule::new_with_value(py, FFI_ArrowArray::new(&StructArray::from(batch).into_data()), ARRAY)
}

pub fn stream_capsule(
    py: Python<'_>,
    reader: impl RecordBatchReader + Send + 'static,
) -> PyResult<Bound<'_, PyCapsule>> {
    PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM)
}

#[pyfunction]
pub fn export_stream<'py>(
    columns: &Bound<'py, Batch>,
    batches: Bound<'py, PyIterator>,
) -> PyResult<Bound<'py, PyCapsule>> {
    let schema = columns.get().0.schema();
    stream_capsule(columns.py(), Exported { schema, batches: Ok(batches.unbind()) })
}

/// A Python iterator of batches, which a consumer reads on any thread.
struct Exported {
    schema: SchemaRef,
    /// An error takes the iterator's place, since after one a generator seems to have ended well.
    batches: Result<Py<PyIterator>, String>,
}

impl Iterator for Exported {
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

impl RecordBatchReader for Exported {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

impl Drop for Exported {
    fn drop(&mut self) {
        // Otherwise the iterator, and the run behind it, would live until this module is next called.
        Python::try_attach(|_| self.batches = Err(String::new()));
    }
}

//! Takes rows from any library, and gives rows to any, by the Arrow PyCapsule protocol.

use arrow_array::ffi::FFI_ArrowArray;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use dtspump::stream::{CStream, Source};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyIterator};

use crate::batch::{ARRAY, Batch, SCHEMA, STREAM};

pub type ImportedSource = Box<dyn Source + Send>;

/// Opens the rows of an object that has `__arrow_c_stream__` or `__arrow_c_array__`.
pub fn import(data: &Bound<'_, PyAny>) -> PyResult<ImportedSource> {
    let opened = if data.hasattr("__arrow_c_stream__")? {
        let capsule = data.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
        let pointer = capsule.pointer_checked(Some(STREAM))?;
        // SAFETY: a capsule of this name holds a stream, which its consumer may move out.
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) };
        // SAFETY: the library that made it keeps to Arrow's interface, as all its consumers must trust.
        data.py().detach(|| unsafe { CStream::new(stream) }).map(|stream| Box::new(stream) as ImportedSource)
    } else {
        let (schema, array): (Bound<'_, PyCapsule>, Bound<'_, PyCapsule>) =
            data.call_method0("__arrow_c_array__")?.extract()?;
        let (schema, array) = (schema.pointer_checked(Some(SCHEMA))?, array.pointer_checked(Some(ARRAY))?);
        // SAFETY: capsules of these names hold a schema, which is borrowed, and its array, which is moved out.
        let batch = unsafe {
            CStream::batch(FFI_ArrowArray::from_raw(array.cast().as_ptr()), schema.cast().as_ref())
        };
        batch.map(|it| Box::new(RecordBatchIterator::new([Ok(it.clone())], it.schema())) as ImportedSource)
    };
    opened.map_err(|cause| PyTypeError::new_err(format!("the source cannot be read as a table: {cause}")))
}

/// Gives a Python iterator of batches to any library, as an Arrow stream.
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

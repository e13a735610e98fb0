//! Takes rows from any library, by the Arrow PyCapsule protocol.

use arrow_array::RecordBatchIterator;
use arrow_array::ffi::FFI_ArrowArray;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use dtspump::stream::{CStream, Source};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::batch::{ARRAY, SCHEMA, STREAM};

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
        let pointers = (schema.pointer_checked(Some(SCHEMA))?, array.pointer_checked(Some(ARRAY))?);
        // SAFETY: capsules of these names hold a schema, which is borrowed, and its array, which is moved out.
        unsafe {
            CStream::batch(FFI_ArrowArray::from_raw(pointers.1.cast().as_ptr()), pointers.0.cast().as_ref())
        }
        .map(|batch| {
            Box::new(RecordBatchIterator::new([Ok(batch.clone())], batch.schema())) as ImportedSource
        })
    };
    opened.map_err(|cause| PyTypeError::new_err(format!("the source cannot be read as a table: {cause}")))
}

//! Takes rows from any library, by the Arrow PyCapsule protocol.

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, RecordBatch, RecordBatchIterator, StructArray};
use arrow_schema::{DataType, Schema, SchemaRef};
use dtspump::stream::{Source, StreamError};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::export::{ARRAY, SCHEMA, STREAM};

pub type Reader = Box<dyn Source + Send>;

/// Opens the rows of an object that has `__arrow_c_stream__` or `__arrow_c_array__`.
pub fn import(data: &Bound<'_, PyAny>) -> PyResult<Reader> {
    let opened = if data.hasattr("__arrow_c_stream__")? {
        let capsule = data.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
        let pointer = capsule.pointer_checked(Some(STREAM))?;
        // SAFETY: a capsule of this name holds a stream, which its consumer may move out.
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) };
        data.py().detach(|| Stream::open(stream))
    } else {
        let (schema, array): (Bound<'_, PyCapsule>, Bound<'_, PyCapsule>) =
            data.call_method0("__arrow_c_array__")?.extract()?;
        let pointers = (schema.pointer_checked(Some(SCHEMA))?, array.pointer_checked(Some(ARRAY))?);
        // SAFETY: capsules of these names hold a schema, which is borrowed, and its array, which is moved out.
        unsafe { batch_of(FFI_ArrowArray::from_raw(pointers.1.cast().as_ptr()), pointers.0.cast().as_ref()) }
            .map(|batch| Box::new(RecordBatchIterator::new([Ok(batch.clone())], batch.schema())) as Reader)
    };
    opened.map_err(|cause| PyTypeError::new_err(format!("the source cannot be read as a table: {cause}")))
}

/// Arrow's own reader would refuse the columns that [`mend_null_arrays`] mends.
struct Stream {
    stream: FFI_ArrowArrayStream,
    raw_schema: FFI_ArrowSchema,
    schema: SchemaRef,
}

impl Stream {
    fn open(mut stream: FFI_ArrowArrayStream) -> Result<Reader, StreamError> {
        let get_schema = stream.release().and(stream.get_schema()).ok_or("its stream has been taken")?;
        let mut raw_schema = FFI_ArrowSchema::empty();
        // SAFETY: the stream has not been released.
        let code = unsafe { get_schema(&mut stream, &mut raw_schema) };
        check(&mut stream, code)?;
        Ok(Box::new(Self { schema: Arc::new(schema_of(&raw_schema)?), stream, raw_schema }))
    }
}

impl Source for Stream {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>, StreamError> {
        let get_next = self.stream.get_next().ok_or("it has no way to give rows")?;
        let mut array = FFI_ArrowArray::empty();
        // SAFETY: the stream has not been released.
        let code = unsafe { get_next(&mut self.stream, &mut array) };
        check(&mut self.stream, code)?;
        // SAFETY: each array of a stream has the stream's schema.
        (!array.is_released()).then(|| unsafe { batch_of(array, &self.raw_schema) }).transpose()
    }
}

fn check(stream: &mut FFI_ArrowArrayStream, code: i32) -> Result<(), StreamError> {
    if code == 0 {
        return Ok(());
    }
    // SAFETY: after a failed call it gives null, or a C string that lives until the next call.
    let message = unsafe {
        let text = stream.get_last_error().map(|get| get(stream)).filter(|text| !text.is_null());
        text.map(|text| CStr::from_ptr(text).to_string_lossy().into_owned())
    };
    Err(message.unwrap_or_else(|| std::io::Error::from_raw_os_error(code).to_string()).into())
}

fn schema_of(schema: &FFI_ArrowSchema) -> Result<Schema, StreamError> {
    match DataType::try_from(schema)? {
        DataType::Struct(fields) => Ok(Schema::new(fields)),
        other => Err(format!("it is one {other} column").into()),
    }
}

/// # Safety
/// `array` is as the C data interface describes it, and has this schema.
unsafe fn batch_of(mut array: FFI_ArrowArray, schema: &FFI_ArrowSchema) -> Result<RecordBatch, StreamError> {
    schema_of(schema)?;
    // SAFETY: the caller's promise.
    let rows = StructArray::from(unsafe {
        mend_null_arrays((&raw mut array).cast(), schema);
        from_ffi(array, schema)?
    });
    if rows.null_count() > 0 { Err("some of its rows are NULL as a whole".into()) } else { Ok(rows.into()) }
}

/// The start of the C data interface's `ArrowArray`.
#[repr(C)]
struct RawArray {
    length_null_count_and_offset: [i64; 3],
    n_buffers: i64,
    n_children: i64,
    buffers: *const c_void,
    children: *const *mut RawArray,
}

/// An array of the type Null has no buffers, but Polars gives it one.
///
/// # Safety
/// As for [`batch_of`].
unsafe fn mend_null_arrays(array: *mut RawArray, schema: &FFI_ArrowSchema) {
    // SAFETY: the caller's promise. The consumer owns the array and its children.
    unsafe {
        if schema.format() == "n" {
            (*array).n_buffers = 0;
        }
        for (index, child) in schema.children().enumerate().take((*array).n_children as usize) {
            mend_null_arrays(*(*array).children.add(index), child);
        }
    }
}

//! One Arrow record batch, as a Python object.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule};

use crate::export::{array_capsule, python_error, schema_capsule, stream_capsule};

/// Some rows, for any library that takes Arrow data.
#[pyclass(frozen, module = "dtspump")]
pub struct Batch(pub RecordBatch);

// The protocol lets a producer ignore the schema that is asked for.
#[expect(unused_variables)]
#[pymethods]
impl Batch {
    fn __len__(&self) -> usize {
        self.0.num_rows()
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        schema_capsule(py, self.0.schema_ref())
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        Ok((self.__arrow_c_schema__(py)?, array_capsule(py, self.0.clone())?))
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        stream_capsule(py, RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema()))
    }

    fn to_ipc<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let write = || {
            let columns = self.0.columns().iter().map(compact).collect();
            let mut writer = StreamWriter::try_new(Vec::new(), self.0.schema_ref())?;
            writer.write(&RecordBatch::try_new(self.0.schema(), columns)?)?;
            writer.into_inner()
        };
        Ok(PyBytes::new(py, &py.detach(write).map_err(python_error)?))
    }

    #[staticmethod]
    fn from_ipc(py: Python<'_>, data: &[u8]) -> PyResult<Self> {
        let missing = || ArrowError::IpcError("it holds no batch".into());
        let read = || StreamReader::try_new(data, None)?.next().ok_or_else(missing)?;
        py.detach(read).map(Self).map_err(python_error)
    }
}

/// A few rows of a view array still point into the buffers of all the rows, which would be written whole.
fn compact(array: &ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Utf8View => Arc::new(array.as_string_view().gc()),
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        _ => array.clone(),
    }
}

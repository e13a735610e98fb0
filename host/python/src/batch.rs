//! One Arrow record batch, as a Python object.

use std::ffi::CStr;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchIterator, StructArray, UInt64Array, make_array};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, Field, FieldRef};
use arrow_select::dictionary::garbage_collect_any_dictionary;
use arrow_select::take::take;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule};

// The names of the capsules in the Arrow PyCapsule protocol.
pub const SCHEMA: &CStr = c"arrow_schema";
pub const ARRAY: &CStr = c"arrow_array";
pub const STREAM: &CStr = c"arrow_array_stream";

fn python_error(error: ArrowError) -> PyErr {
    PyValueError::new_err(error.to_string())
}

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
        let schema = FFI_ArrowSchema::try_from(&*self.0.schema()).map_err(python_error)?;
        PyCapsule::new_with_value(py, schema, SCHEMA)
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        let array = FFI_ArrowArray::new(&StructArray::from(self.0.clone()).into_data());
        Ok((self.__arrow_c_schema__(py)?, PyCapsule::new_with_value(py, array, ARRAY)?))
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let reader = RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM)
    }

    fn narrowed(&self, columns: &Self) -> PyResult<Self> {
        let arrays = self.0.columns().iter().take(columns.0.num_columns()).cloned().collect();
        RecordBatch::try_new(columns.0.schema(), arrays).map(Self).map_err(python_error)
    }

    fn to_ipc<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let write = || {
            let columns = self.0.schema_ref().fields().iter().zip(self.0.columns());
            let columns = columns.map(|(field, array)| compact(field, array)).collect::<Result<_, _>>()?;
            let mut writer = StreamWriter::try_new(Vec::new(), self.0.schema_ref())?;
            writer.write(&RecordBatch::try_new(self.0.schema(), columns)?)?;
            writer.into_inner()
        };
        Ok(PyBytes::new(py, &py.detach(write).map_err(python_error)?))
    }

    #[staticmethod]
    fn from_ipc(py: Python<'_>, data: &[u8]) -> PyResult<Self> {
        let missing = || ArrowError::IpcError("it holds no batch".into());
        // SAFETY: only what `to_ipc` gave comes here. A rejected row may hold text that is not UTF-8.
        let open = || unsafe { StreamReader::try_new(data, None).map(|it| it.with_skip_validation(true)) };
        let read = || open()?.next().ok_or_else(missing)?;
        py.detach(read).map(Self).map_err(python_error)
    }
}

/// `array` with buffers of its own. A slice may still point into those of all the rows, which would be written whole.
fn compact(field: &Field, array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    // The categories of an ordered or a small dictionary mean something even if no row has them.
    let is_bloated =
        |values: &ArrayRef| values.len() > array.len().max(1024) && field.dict_is_ordered() != Some(true);
    let children: Vec<&FieldRef> = match array.data_type() {
        DataType::Utf8View => return Ok(Arc::new(array.as_string_view().gc())),
        DataType::BinaryView => return Ok(Arc::new(array.as_binary_view().gc())),
        DataType::Dictionary(_, values) if is_bloated(array.as_any_dictionary().values()) => {
            let used = garbage_collect_any_dictionary(array.as_any_dictionary())?;
            let used = used.as_any_dictionary();
            let values = compact(&Field::new("", DataType::clone(values), true), used.values())?;
            return Ok(used.with_values(values));
        }
        DataType::List(item) | DataType::LargeList(item) => vec![item],
        DataType::FixedSizeList(item, _) | DataType::Map(item, _) => vec![item],
        DataType::Struct(members) => members.iter().collect(),
        _ => return Ok(array.clone()),
    };
    let data = take(array, &UInt64Array::from_iter_values(0..array.len() as u64), None)?.to_data();
    let children = children.into_iter().zip(data.child_data());
    let children = children.map(|(field, child)| Ok(compact(field, &make_array(child.clone()))?.to_data()));
    let children = children.collect::<Result<_, ArrowError>>()?;
    Ok(make_array(data.into_builder().child_data(children).build()?))
}

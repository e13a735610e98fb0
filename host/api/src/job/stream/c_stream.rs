//! A stream of Arrow's C interface, as a source.

use std::ffi::{CStr, c_int, c_void};
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchOptions, StructArray};
use arrow_schema::{DataType, Schema, SchemaRef};
use dtspump_plugin::com::{guard, take_panic};

use super::{Source, StreamError};

/// The rows of an `ArrowArrayStream`. Bad offsets or keys give an error where a job would read them, and are not
/// looked for elsewhere. Text that is not UTF-8 fails its row, if the job reads it.
pub struct CStream {
    stream: FFI_ArrowArrayStream,
    schema: SchemaRef,
    next_row: u64,
}

/// Runs Arrow's importer. That asserts much of what it needs, so a panic in it means a malformed struct.
fn importing<T>(import: impl FnOnce() -> Result<T, StreamError>) -> Result<T, StreamError> {
    guard(import).unwrap_or_else(|| {
        take_panic();
        Err("its buffers or children do not fit its type".into())
    })
}

/// The start of an `ArrowArray`, whose children Arrow's own struct lends only to be read.
#[repr(C)]
struct ArrayHeader {
    length_null_count_and_offset: [i64; 3],
    n_buffers: i64,
    n_children: i64,
    buffers: *const c_void,
    children: *const *mut FFI_ArrowArray,
    dictionary: *mut FFI_ArrowArray,
}

/// Checks that no length in an array is negative, since Arrow's importer makes slices of whatever it is told.
/// This also mends an array of the type Null, which has no buffers, and to which Polars gives one.
///
/// # Safety
/// `raw` may be written, and its buffers are as long as it says.
unsafe fn check_lengths(raw: *mut FFI_ArrowArray, data_type: &DataType) -> Result<(), StreamError> {
    use DataType::*;
    const LIMIT: usize = 1 << 48;
    if raw.is_null() {
        return Err("a child or a dictionary is missing".into());
    }
    // SAFETY: the caller's promise.
    let (array, ArrayHeader { children: child_list, dictionary, .. }) = unsafe {
        if data_type.is_null() {
            (*raw.cast::<ArrayHeader>()).n_buffers = 0;
        }
        (&*raw, raw.cast::<ArrayHeader>().read())
    };
    if array.len().max(array.offset()).max(array.num_buffers()) >= LIMIT {
        return Err("a length or an offset is negative".into());
    }
    let end = array.offset() + array.len();
    let is_negative = |buffer: usize, index: usize, is_wide: bool| {
        let start = array.buffer(buffer);
        // SAFETY: the caller's promise.
        !start.is_null()
            && unsafe {
                match is_wide {
                    true => start.cast::<u64>().add(index).read_unaligned() >= LIMIT as u64,
                    false => start.cast::<i32>().add(index).read_unaligned() < 0,
                }
            }
    };
    let (last, is_large) =
        (array.num_buffers().saturating_sub(1), matches!(data_type, LargeUtf8 | LargeBinary));
    let children: Vec<&DataType> = match data_type {
        Utf8 | Binary | LargeUtf8 | LargeBinary if end > 0 && is_negative(1, end, is_large) => {
            return Err("an offset is negative".into());
        }
        Utf8View | BinaryView if last < 2 || (0..last - 2).any(|index| is_negative(last, index, true)) => {
            return Err("the lengths of its buffers are wrong".into());
        }
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => vec![item.data_type()],
        FixedSizeList(item, _) | Map(item, _) => vec![item.data_type()],
        Struct(members) => members.iter().map(|member| member.data_type()).collect(),
        Union(members, _) => members.iter().map(|(_, member)| member.data_type()).collect(),
        RunEndEncoded(ends, values) => vec![ends.data_type(), values.data_type()],
        _ => Vec::new(),
    };
    if array.num_children() != children.len() || child_list.is_null() && !children.is_empty() {
        return Err("its children do not fit its type".into());
    }
    // SAFETY: the caller's promise covers the children and the dictionary.
    unsafe {
        if let Dictionary(_, values) = data_type {
            check_lengths(dictionary, values)?;
        }
        (0..children.len()).try_for_each(|index| check_lengths(*child_list.add(index), children[index]))
    }
}

fn schema_of(schema: &FFI_ArrowSchema) -> Result<Schema, StreamError> {
    importing(|| {
        if schema.format() != "+s" {
            return Err("it is one column, not a table".into());
        }
        for column in schema.children() {
            DataType::try_from(column).map_err(|cause| {
                let name = column.name().unwrap_or_default();
                format!("column `{name}` has no standard Arrow type; cast it to one, or drop it ({cause})")
            })?;
        }
        Ok(Schema::try_from(schema)?)
    })
}

impl CStream {
    /// One struct array as a batch. Its lengths are checked, but not its offsets, keys or text.
    ///
    /// # Safety
    /// `array` and `schema` keep to Arrow's interface.
    pub unsafe fn batch(array: FFI_ArrowArray, schema: &FFI_ArrowSchema) -> Result<RecordBatch, StreamError> {
        let schema = Arc::new(schema_of(schema)?);
        importing(|| Self::import(&schema, array))
    }

    /// Takes the stream over, and gets its schema.
    ///
    /// # Safety
    /// The stream's functions keep to Arrow's interface, and each buffer is as long as its array says. Whoever reads a
    /// column that has only passed through to [`Rows`](super::Rows) must know it to be valid. Text that passes
    /// through to a destination or to the rejects is as it came, so whoever reads it there must know it to be UTF-8.
    pub unsafe fn new(stream: FFI_ArrowArrayStream) -> Result<Self, StreamError> {
        let get_schema = stream.release().and(stream.get_schema()).ok_or("it has been released")?;
        let mut imported = Self { stream, schema: Arc::new(Schema::empty()), next_row: 1 };
        let mut schema = FFI_ArrowSchema::empty();
        // SAFETY: the stream is live.
        let code = unsafe { get_schema(&mut imported.stream, &mut schema) };
        imported.check(code)?;
        imported.schema = Arc::new(schema_of(&schema)?);
        Ok(imported)
    }

    fn check(&mut self, code: c_int) -> Result<(), StreamError> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: after a failure, a live stream gives null or a C string.
        let message = unsafe {
            let message = self.stream.get_last_error().map(|get| get(&mut self.stream));
            message.filter(|it| !it.is_null()).map(|it| CStr::from_ptr(it).to_string_lossy().into_owned())
        };
        Err(message.unwrap_or_else(|| std::io::Error::from_raw_os_error(code).to_string()).into())
    }

    fn import(schema: &SchemaRef, mut array: FFI_ArrowArray) -> Result<RecordBatch, StreamError> {
        let data_type = DataType::Struct(schema.fields().clone());
        // SAFETY: the buffers are as long as the array says. The rest is checked here, or by the job.
        let data = unsafe {
            check_lengths(&raw mut array, &data_type)?;
            from_ffi_and_data_type(array, data_type)?
        };
        // This looks at lengths, and not at values.
        data.validate()?;
        if data.null_count() > 0 {
            return Err("whole rows are NULL".into());
        }
        let options = RecordBatchOptions::new().with_row_count(Some(data.len()));
        let (_, columns, _) = StructArray::from(data).into_parts();
        Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
    }
}

impl Source for CStream {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>, StreamError> {
        let (get_next, mut array) =
            (self.stream.get_next().ok_or("it has no get_next")?, FFI_ArrowArray::empty());
        // SAFETY: the stream is live.
        let code = unsafe { get_next(&mut self.stream, &mut array) };
        self.check(code)?;
        if array.is_released() {
            return Ok(None);
        }
        let invalid = |cause| format!("the batch at row {} is not valid Arrow data: {cause}", self.next_row);
        let batch = importing(|| Self::import(&self.schema, array)).map_err(invalid)?;
        self.next_row += batch.num_rows() as u64;
        Ok(Some(batch))
    }

    fn is_unchecked(&self) -> bool {
        true
    }
}

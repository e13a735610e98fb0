//! A job's sources, rows and rejects, as `ArrowArrayStream`s.
//!
//! Arrow's own exporter has no way to fail `get_schema`, and lets a panic through.

use std::collections::VecDeque;
use std::ffi::{CString, c_char, c_int};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::{Arc, Mutex};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, RecordBatch, RecordBatchReader, StructArray};
use dtspump::stream::arrow_schema::SchemaRef;
use dtspump::stream::{CStream, Destination, StreamError};
use dtspump_core::error::catching;
use dtspump_core::mutex::lock;
use dtspump_core::os;

use crate::border::{CText, c_string, required};
use crate::job::{JobHandle, JobState, SharedJobState, run_to_report, set_up};
use crate::report::CReport;

type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// A destination that keeps what it is given, for a stream to hand out.
#[derive(Clone, Default)]
struct BatchQueue(Arc<Mutex<(Option<SchemaRef>, VecDeque<RecordBatch>)>>);

impl BatchQueue {
    fn schema(&self) -> Option<SchemaRef> {
        lock(&self.0).0.clone()
    }
}

impl Destination for BatchQueue {
    fn prepare(&mut self, schema: &SchemaRef) -> Result<(), StreamError> {
        lock(&self.0).0 = Some(schema.clone());
        Ok(())
    }

    fn write(&mut self, batch: RecordBatch) -> Result<(), StreamError> {
        lock(&self.0).1.push_back(batch);
        Ok(())
    }
}

enum StreamContents {
    /// The rows that are pulled. Their schema is `None` if the run did not come that far.
    Rows(Option<SchemaRef>),
    Rejects(BatchQueue),
}

struct ExportedStream {
    state: Option<Arc<SharedJobState>>,
    contents: StreamContents,
    last_error: Option<CString>,
}

impl ExportedStream {
    fn state(&self) -> Result<&Mutex<JobState>, StreamError> {
        Ok(&self.state.as_ref().ok_or("`job` is null")?.0)
    }

    /// What stopped the job. It fails if the job has not ended.
    fn failure(&self) -> Result<Option<String>, StreamError> {
        // A callback that asks in mid-run must not wait for its own job.
        match self.state()?.try_lock().as_deref() {
            Ok(JobState::Ended(ended)) => Ok(ended.failure.clone()),
            _ => Err("rejects cannot be read until their job has ended".into()),
        }
    }

    fn schema(&self) -> Result<SchemaRef, StreamError> {
        let schema = match &self.contents {
            StreamContents::Rows(schema) => schema.clone(),
            StreamContents::Rejects(store) => store.schema(),
        };
        let unused = "no task used a stream of that name";
        schema.map_or_else(|| Err(self.failure()?.as_deref().unwrap_or(unused).into()), Ok)
    }

    fn next(&self) -> Result<Option<RecordBatch>, StreamError> {
        self.schema()?;
        if let StreamContents::Rejects(store) = &self.contents {
            return self.failure().map(|_| lock(&store.0).1.pop_front());
        }
        let mut batch = None;
        lock(self.state()?).advance(|state| {
            let JobState::Pulled(mut rows) = state else { return state };
            batch = rows.next().and_then(Result::ok);
            if batch.is_some() { JobState::Pulled(rows) } else { JobState::ended(&rows.finish()) }
        });
        if batch.is_some() { Ok(batch) } else { self.failure()?.map_or(Ok(None), |it| Err(it.into())) }
    }

    fn export(job: Option<&JobHandle>, contents: StreamContents, out: Out<'_, FFI_ArrowArrayStream>) {
        let Some(out) = out else { return };
        let exported = Box::new(Self { state: job.map(|job| job.state.clone()), contents, last_error: None });
        // SAFETY: each function takes the private data for what it is.
        out.write(unsafe {
            FFI_ArrowArrayStream::new_unchecked(
                Some(get_schema),
                Some(get_next),
                Some(get_last_error),
                Some(release),
                Box::into_raw(exported).cast(),
            )
        });
    }
}

impl Drop for ExportedStream {
    fn drop(&mut self) {
        if let (StreamContents::Rows(Some(_)), Ok(state)) = (&self.contents, self.state()) {
            lock(state).finish();
        }
    }
}

/// # Safety
/// `stream` is a live one of ours, and `out` may be written.
unsafe fn respond<T>(
    stream: *mut FFI_ArrowArrayStream,
    out: *mut T,
    make: impl FnOnce(&ExportedStream) -> Result<T, StreamError>,
) -> c_int {
    // SAFETY: the caller's promise.
    let exported = unsafe { &mut *(*stream).private_data().cast::<ExportedStream>() };
    match catching(|| Ok(make(exported))).unwrap_or_else(|panic| Err(panic.to_string().into())) {
        // SAFETY: the caller's promise.
        Ok(made) => unsafe { out.write(made) },
        Err(cause) => {
            exported.last_error = Some(c_string(&cause.to_string()));
            return os::IO_ERROR_CODE;
        }
    }
    0
}

unsafe extern "C" fn get_schema(stream: *mut FFI_ArrowArrayStream, out: *mut FFI_ArrowSchema) -> c_int {
    // SAFETY: the consumer keeps to Arrow's interface.
    unsafe { respond(stream, out, |it| Ok(FFI_ArrowSchema::try_from(&*it.schema()?)?)) }
}

unsafe extern "C" fn get_next(stream: *mut FFI_ArrowArrayStream, out: *mut FFI_ArrowArray) -> c_int {
    let export = |batch| FFI_ArrowArray::new(&StructArray::from(batch).into_data());
    // SAFETY: the consumer keeps to Arrow's interface.
    unsafe { respond(stream, out, |it| Ok(it.next()?.map_or_else(FFI_ArrowArray::empty, export))) }
}

unsafe extern "C" fn get_last_error(stream: *mut FFI_ArrowArrayStream) -> *const c_char {
    // SAFETY: the consumer keeps to Arrow's interface.
    let exported = unsafe { &*(*stream).private_data().cast::<ExportedStream>() };
    exported.last_error.as_ref().map_or(ptr::null(), |message| message.as_ptr())
}

unsafe extern "C" fn release(stream: *mut FFI_ArrowArrayStream) {
    // SAFETY: the consumer releases a stream once.
    unsafe {
        drop(Box::from_raw((*stream).private_data().cast::<ExportedStream>()));
        stream.write(FFI_ArrowArrayStream::empty());
    }
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_arrow_source(
    job: Option<&JobHandle>,
    name: CText<'_>,
    stream: Option<&mut FFI_ArrowArrayStream>,
) {
    let stream = stream.map(|stream| std::mem::replace(stream, FFI_ArrowArrayStream::empty()));
    set_up(job, "dtspump_job_arrow_source", |job| {
        let name = name.get("name")?;
        // SAFETY: the program keeps to the header.
        let source = unsafe { CStream::new(required(stream, "stream")?) }
            .map_err(|cause| format!("stream {name}: {cause}"))?;
        Ok(job.source(name, source))
    });
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_pull(job: Option<&JobHandle>, name: CText<'_>, out: Out<'_, FFI_ArrowArrayStream>) {
    let mut schema = None;
    if let Some(job) = job {
        lock(&job.state.0).start("dtspump_job_pull", |job| {
            required(out.as_ref(), "out")?;
            let rows = job.rows(name.get("name")?);
            schema = rows.as_ref().ok().map(RecordBatchReader::schema);
            Ok(rows.map_or_else(|report| JobState::ended(&report), |rows| JobState::Pulled(Box::new(rows))))
        });
    }
    ExportedStream::export(job, StreamContents::Rows(schema), out);
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_arrow_rejects(
    job: Option<&JobHandle>,
    source: CText<'_>,
    out: Out<'_, FFI_ArrowArrayStream>,
) {
    let store = BatchQueue::default();
    set_up(job, "dtspump_job_arrow_rejects", |job| {
        required(out.as_ref(), "out")?;
        Ok(job.rejects(source.get("source")?, store.clone()))
    });
    ExportedStream::export(job, StreamContents::Rejects(store), out);
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_check_arrow(
    job: Option<&JobHandle>,
    name: CText<'_>,
    out: Out<'_, FFI_ArrowSchema>,
) -> *const CReport {
    let out = out.map(|out| out.write(FFI_ArrowSchema::empty()));
    run_to_report(job, "dtspump_job_check_arrow", |job| {
        let (name, out, store) = (name.get("name")?, required(out, "out")?, BatchQueue::default());
        let report = job.destination(name, store.clone()).check();
        if report.status.is_success() {
            let schema =
                store.schema().ok_or_else(|| format!("no task planned a destination stream `{name}`"))?;
            *out = FFI_ArrowSchema::try_from(&*schema).map_err(|cause| cause.to_string())?;
        }
        Ok(report)
    })
}

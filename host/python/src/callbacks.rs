//! Python objects as a job's observer, sources and destinations. The GIL is taken for each call to them.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use dtspump::stream::{Destination, Source, StreamError};
use dtspump::{Flow, LogLine, Observer, Progress, RowError};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use serde_json::json;

use crate::batch::Batch;
use crate::capsule::{ImportedSource, import};
use crate::report::row_error_json;

/// The first exception that Python code raises during a run. It cancels the run, and is raised at its end.
#[derive(Clone)]
pub struct FirstException {
    caught: Arc<Mutex<Option<PyErr>>>,
    cancel: Arc<AtomicBool>,
}

impl FirstException {
    pub fn new(cancel: Arc<AtomicBool>) -> Self {
        Self { caught: Arc::default(), cancel }
    }

    pub fn cancel(&self) {
        self.cancel.store(true, Ordering::SeqCst);
    }

    pub fn raise(&self) -> PyResult<()> {
        self.caught().take().map_or(Ok(()), Err)
    }

    fn caught(&self) -> MutexGuard<'_, Option<PyErr>> {
        self.caught.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn call<T>(&self, body: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, StreamError> {
        let keep = |error| _ = self.caught().get_or_insert(error);
        Python::try_attach(|py| body(py).map_err(keep).ok()).flatten().ok_or_else(|| {
            self.cancel();
            "Python code raised an exception".into()
        })
    }
}

pub struct PythonObserver {
    pub listener: Py<PyAny>,
    /// Whether the listener has a use for each failed row.
    pub wants_errors: bool,
    pub exception: FirstException,
}

impl PythonObserver {
    fn notify(&self, event: &str, details: impl FnOnce() -> serde_json::Value) -> Flow {
        let call = |py: Python<'_>| self.listener.call_method1(py, event, (details().to_string(),)).map(drop);
        if self.exception.call(call).is_ok() { Flow::Continue } else { Flow::Stop }
    }
}

impl Observer for PythonObserver {
    fn notice(&mut self, text: &str) -> Flow {
        self.notify("log", || json!({"level": "info", "transform": null, "row": null, "text": text}))
    }

    fn log(&mut self, line: &LogLine) -> Flow {
        self.notify("log", || json!(line))
    }

    fn row_failed(&mut self, error: &RowError) -> Flow {
        if self.wants_errors { self.notify("row_failed", || row_error_json(error)) } else { Flow::Continue }
    }

    fn progress(&mut self, progress: Progress) -> Flow {
        self.notify("progress", || json!(progress))
    }

    fn tick(&mut self) -> Flow {
        let is_cancelled = self.exception.call(|py| {
            py.check_signals()?;
            self.listener.call_method0(py, "is_cancelled")?.is_truthy(py)
        });
        if matches!(is_cancelled, Ok(false)) { Flow::Continue } else { Flow::Stop }
    }

    fn wants_rows(&self) -> bool {
        self.wants_errors
    }
}

/// A Python object that has Arrow data. It is opened only when its task starts: a database connection can have just one stream open.
pub struct PythonSource {
    pub data: Py<PyAny>,
    pub table_length: Option<u64>,
    pub reader: RefCell<Option<ImportedSource>>,
    pub exception: FirstException,
}

impl Source for PythonSource {
    fn schema(&self) -> SchemaRef {
        let mut reader = self.reader.borrow_mut();
        if reader.is_none() {
            *reader = self.exception.call(|py| import(self.data.bind(py))).ok();
        }
        reader.as_ref().map_or_else(|| Arc::new(Schema::empty()), |it| it.schema())
    }

    fn table_length(&self) -> Option<u64> {
        self.table_length
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>, StreamError> {
        self.reader.get_mut().as_mut().ok_or("it did not open")?.next_batch().inspect_err(|cause| {
            // Arrow's interface has only a message for what a generator has raised.
            if cause.to_string().lines().any(|line| line.trim_end() == "KeyboardInterrupt") {
                let _ = self.exception.call::<()>(|_| Err(PyKeyboardInterrupt::new_err(())));
            }
        })
    }
}

pub struct PythonDestination {
    pub sink: Py<PyAny>,
    pub exception: FirstException,
}

impl PythonDestination {
    fn give(&self, method: &str, batch: RecordBatch) -> Result<(), StreamError> {
        self.exception.call(|py| self.sink.call_method1(py, method, (Batch(batch),)).map(drop))
    }
}

impl Destination for PythonDestination {
    fn prepare(&mut self, schema: &SchemaRef) -> Result<(), StreamError> {
        self.give("prepare", RecordBatch::new_empty(schema.clone()))
    }

    fn write(&mut self, batch: RecordBatch) -> Result<(), StreamError> {
        self.give("write", batch)
    }

    fn narrow(&mut self, schema: &SchemaRef) -> Result<(), StreamError> {
        self.give("narrow", RecordBatch::new_empty(schema.clone()))
    }

    fn finish(&mut self) -> Result<(), StreamError> {
        self.exception.call(|py| self.sink.call_method0(py, "finish").map(drop))
    }
}

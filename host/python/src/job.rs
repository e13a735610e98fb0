//! A job that is put together from Python, and run without the GIL.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::Duration;
use std::{mem, process};

use arrow_array::{RecordBatch, RecordBatchReader};
use dtspump::package::{Package, PackageError};
use dtspump::stream::Rows;
use dtspump::{DataType, Isolation, Job, Report, Start, Value};
use dtspump_runtime::convert::{Rules, convert};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::batch::Batch;
use crate::callbacks::{FirstException, PythonDestination, PythonObserver, PythonSource};
use crate::report::report_json;

/// The attributes of `dtspump._plan.Plan`.
#[derive(FromPyObject)]
struct Plan {
    path: PathBuf,
    text: Option<String>,
    is_generated: bool,
    variables: Vec<(String, String, Option<String>)>,
    task: Option<String>,
    start: String,
    retry: Option<PathBuf>,
    threads: Option<NonZeroUsize>,
    sources: BTreeMap<String, Py<PyAny>>,
    table_lengths: BTreeMap<String, Option<u64>>,
    destinations: BTreeMap<String, Py<PyAny>>,
    rejects: BTreeMap<String, Py<PyAny>>,
    listener: Py<PyAny>,
    wants_errors: bool,
    /// The program that is the command, with its arguments, if the run is isolated.
    command: Option<(PathBuf, Vec<OsString>)>,
    time_limit: Option<Duration>,
}

impl Plan {
    fn package(&self) -> Result<Package, PackageError> {
        let Some(text) = &self.text else { return Package::load(&self.path) };
        let package = Package::from_toml(text, &self.path);
        if !self.is_generated {
            return package;
        }
        // An error should not point at a line that the user never saw.
        let mut package = package.map_err(|error| PackageError { origin: None, ..error })?;
        package.origin = None;
        Ok(package)
    }

    fn into_job(self) -> Result<(Job<'static>, FirstException), PackageError> {
        let start = match (self.retry.clone(), self.start.as_str()) {
            (Some(file), _) => Start::Retry(file),
            (_, "resume") => Start::Resume,
            (_, "restart") => Start::Restart,
            _ => Start::Fresh,
        };
        let mut job = Job::new(&self.package()?).start(start).compile_plugins(true).search_plugins(true);
        let exception = FirstException::new(job.cancel_flag());
        let destination = |sink| PythonDestination { sink, exception: exception.clone() };
        for (name, type_name, text) in &self.variables {
            let unfit =
                |cause: String| PackageError::new(format!("variable `{name}` cannot be set: {cause}"));
            let data_type = type_name.parse::<DataType>().map_err(|cause| unfit(cause.to_string()))?;
            let (text, mut scratch) = (text.as_deref().map_or(Value::Null, Value::Text), Vec::new());
            let value = convert(text, data_type, &Rules::default(), &mut scratch);
            job = job.variable(name, value.map_err(|cause| unfit(cause.to_string()))?);
        }
        job = self.task.iter().fold(job, |job, name| job.task(name));
        job = self.threads.into_iter().fold(job, Job::threads);
        if let Some((program, arguments)) = self.command {
            let isolation = Isolation::new(program).arguments(arguments);
            job = job.isolate(self.time_limit.into_iter().fold(isolation, Isolation::time_limit));
        }
        for (name, data) in self.sources {
            let table_length = self.table_lengths.get(&name).copied().flatten();
            let source =
                PythonSource { data, table_length, reader: None.into(), exception: exception.clone() };
            job = job.source(&name, source);
        }
        for (name, sink) in self.destinations {
            job = job.destination(&name, destination(sink));
        }
        for (name, sink) in self.rejects {
            job = job.rejects(&name, destination(sink));
        }
        let Self { listener, wants_errors, .. } = self;
        Ok((job.observer(PythonObserver { listener, wants_errors, exception: exception.clone() }), exception))
    }

    /// Gives what `work` makes of the job, or the report of one that did not get that far.
    fn with_job<T: Send>(
        self,
        py: Python<'_>,
        work: impl FnOnce(Job<'static>) -> Result<T, Box<Report>> + Send,
    ) -> PyResult<Result<(T, FirstException), String>> {
        match py.detach(|| self.into_job().map(|(job, exception)| (work(job), exception))) {
            Ok((Ok(made), exception)) => Ok(Ok((made, exception))),
            Ok((Err(report), exception)) => exception.raise().map(|()| Err(report_json(&report))),
            Err(error) => Ok(Err(report_json(&Report::failed(error.into())))),
        }
    }

    fn report(self, py: Python<'_>, work: fn(Job<'static>) -> Report) -> PyResult<String> {
        match self.with_job(py, |job| Ok(work(job)))? {
            Ok((report, exception)) => exception.raise().map(|()| report_json(&report)),
            Err(report) => Ok(report),
        }
    }
}

#[pyfunction]
pub fn run(plan: &Bound<'_, PyAny>) -> PyResult<String> {
    plan.extract::<Plan>()?.report(plan.py(), Job::run)
}

#[pyfunction]
pub fn check(plan: &Bound<'_, PyAny>) -> PyResult<String> {
    plan.extract::<Plan>()?.report(plan.py(), Job::check)
}

/// What a step has made, or the report of a run that has ended.
#[derive(IntoPyObject)]
pub enum OrReport<T> {
    Made(T),
    Report(String),
}

#[pyfunction]
pub fn pull(plan: &Bound<'_, PyAny>, destination: &str) -> PyResult<OrReport<Pull>> {
    let start = |job: Job<'static>| job.rows(destination).map(|rows| SendableRows(Box::new(rows)));
    let started = plan.extract::<Plan>()?.with_job(plan.py(), start)?;
    Ok(started.map_or_else(OrReport::Report, |(rows, exception)| {
        let columns = RecordBatch::new_empty(rows.0.schema());
        OrReport::Made(Pull { rows: Mutex::new(Some(rows)), columns, exception, process: process::id() })
    }))
}

struct SendableRows(Box<Rows<'static>>);

// SAFETY: `Rows` is not `Send` only because a job's observer and streams need not be. Those in `callbacks.rs` are.
unsafe impl Send for SendableRows {}

/// A run whose rows are pulled.
#[pyclass(frozen, module = "dtspump._native")]
pub struct Pull {
    rows: Mutex<Option<SendableRows>>,
    columns: RecordBatch,
    exception: FirstException,
    /// The process that started the run. A fork of it does not have the run's threads, so it must not wait for them.
    process: u32,
}

impl Pull {
    /// The rows under their lock, or `None` while a batch is being pulled.
    fn rows(&self) -> Option<MutexGuard<'_, Option<SendableRows>>> {
        match self.rows.try_lock() {
            Ok(rows) => Some(rows),
            Err(TryLockError::Poisoned(rows)) => Some(rows.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }
}

#[pymethods]
impl Pull {
    fn columns(&self) -> Batch {
        Batch(self.columns.clone())
    }

    fn next(&self, py: Python<'_>) -> PyResult<OrReport<Batch>> {
        if self.process != process::id() {
            let message = "a lazy result can be read only by the process that made it";
            return Err(PyRuntimeError::new_err(message));
        }
        let busy = || PyRuntimeError::new_err("a result cannot be used by its own source or callbacks");
        let pulled = py.detach(|| {
            let mut held = self.rows().ok_or_else(busy)?;
            let mut rows = held.take().ok_or_else(|| PyValueError::new_err("the run is over"))?;
            let Some(Ok(batch)) = rows.0.next() else {
                return Ok(OrReport::Report(report_json(&rows.0.finish())));
            };
            *held = Some(rows);
            Ok(OrReport::Made(Batch(batch)))
        });
        self.exception.raise().and(pulled)
    }

    fn cancel(&self, py: Python<'_>) {
        self.exception.cancel();
        // The run's threads may need the GIL to give back the source's arrays.
        let rows = self.rows().and_then(|mut rows| rows.take());
        py.detach(|| if self.process == process::id() { drop(rows) } else { mem::forget(rows) });
    }
}

impl Drop for Pull {
    fn drop(&mut self) {
        Python::try_attach(|py| self.cancel(py));
    }
}

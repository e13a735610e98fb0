//! Rows from and to a program's own memory, as Arrow batches.
//!
//! A package says `source = { stream = "name" }` or `destination = { stream = "name" }`, and the
//! [`Job`](crate::Job) is given a [`Source`] or a [`Destination`] of that name. Both are called on the thread
//! that runs the job, and the run waits for them, so no more than a few batches are ever held.
//!
//! From one stream to another, a column that no transform touches is not converted. It keeps its Arrow type,
//! whatever that is, and its buffers too unless rows around it are dropped or repeated.
//!
//! ```
//! use std::sync::Arc;
//!
//! use dtspump::Job;
//! use dtspump::package::Package;
//! use dtspump::stream::arrow_array::{RecordBatch, RecordBatchIterator, StringArray, cast::AsArray};
//!
//! let package = Package::from_toml(
//!     r#"[[task]]
//!        source = { stream = "in" }
//!        destination = { stream = "out" }
//!        transform = [{ plugin = "upper", columns = ["city"] }]"#,
//!     "job.toml",
//! )?;
//! let cities = RecordBatch::try_from_iter([("city", Arc::new(StringArray::from(vec!["Oslo"])) as _)])?;
//! let source = RecordBatchIterator::new([Ok(cities.clone())], cities.schema());
//! let mut batches = Vec::new();
//!
//! let report = Job::new(&package).source("in", source).destination("out", &mut batches).run();
//! assert!(report.status.is_success());
//! assert_eq!(batches[0].column(0).as_string::<i32>().value(0), "OSLO");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assembler;
mod c_stream;
mod ipc;
mod layout;
mod pandas;
mod rejects;
mod rows;
mod selection;
mod source_stream;
mod streams;
mod validation;
mod values;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::SchemaRef;
pub use c_stream::CStream;
use dtspump_package::{Package, PackageError};
pub use rejects::REASON_COLUMNS;
pub use rows::Rows;
pub(super) use streams::Streams;
pub use values::{BatchBuilder, BatchValues};
pub use {arrow_array, arrow_schema};

pub use dtspump_core::caller::Refusal;
use dtspump_core::report::Report;
use dtspump_run::options::Purpose;
pub(super) use ipc::{read_ipc, write_ipc};

use super::Job;

impl<'a> Job<'a> {
    /// Gives the rows for `source = { stream = "name" }`.
    pub fn source(mut self, name: &str, source: impl Source + 'a) -> Self {
        self.streams.sources.insert(name.to_owned(), Box::new(source));
        self
    }

    /// Takes the rows of `destination = { stream = "name" }`.
    pub fn destination(mut self, name: &str, destination: impl Destination + 'a) -> Self {
        self.streams.destinations.insert(name.to_owned(), Some(Box::new(destination)));
        self
    }

    /// Takes the failed rows of the [`source`](Self::source) of this name. They come as they went in, followed
    /// by the columns in [`REASON_COLUMNS`](crate::stream::REASON_COLUMNS).
    pub fn rejects(mut self, source: &str, destination: impl Destination + 'a) -> Self {
        self.has_rejects = true;
        self.streams.rejects.insert(source.to_owned(), Box::new(destination));
        self
    }

    /// Starts the run, and gives the rows of `destination = { stream = "name" }` to be pulled. The run moves
    /// only as fast as they are. The error is the report of a run that ended before it had such a destination.
    pub fn rows(mut self, name: &str) -> Result<Rows<'a>, Box<Report>> {
        if let Err(error) = require_destination(&self.package, name, self.options.task.as_deref()) {
            self.mistake.get_or_insert(error.into());
        }
        self.streams.destinations.insert(name.to_owned(), None);
        Rows::new(self.begin(Purpose::Run))
    }
}

/// Why a stream cannot go on. It fails the task, unless it is a [`Refusal`].
pub type StreamError = Box<dyn std::error::Error + Send + Sync>;

/// Where a task's rows come from. Any Arrow [`RecordBatchReader`] is one.
pub trait Source {
    /// The columns of every batch.
    fn schema(&self) -> SchemaRef;

    /// The next rows, or `None` at the end. A batch may be of any size.
    ///
    /// Nothing is written while this call waits, so a source that has no rows yet should give an empty batch.
    fn next_batch(&mut self) -> Result<Option<RecordBatch>, StreamError>;

    /// Whether the source's arrays came through Arrow's C interface, which checks neither offsets nor keys. The job then
    /// checks a column before it reads, copies or writes it. A column that only passes to [`Rows`] stays unchecked.
    fn is_unchecked(&self) -> bool {
        false
    }

    /// The number of rows, if the source is a whole table. If pandas made that table, its index then stays with
    /// each row in a destination stream and in the rejects, which may take a column more.
    fn table_length(&self) -> Option<u64> {
        None
    }
}

impl<R: RecordBatchReader> Source for R {
    fn schema(&self) -> SchemaRef {
        RecordBatchReader::schema(self)
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>, StreamError> {
        Ok(self.next().transpose()?)
    }
}

/// Where a task's rows go. The rows that it has taken count as committed.
pub trait Destination {
    /// Learns the columns, before any row. A check calls this and nothing else.
    fn prepare(&mut self, _schema: &SchemaRef) -> Result<(), StreamError> {
        Ok(())
    }

    /// Takes the next rows, in source order.
    fn write(&mut self, batch: RecordBatch) -> Result<(), StreamError>;

    /// Whether [`write`](Self::write) may give a [`Refusal`].
    ///
    /// Such a destination is given each row as soon as a transform needs to know the result. So if a source row
    /// makes several rows and fails after one of them was taken, the whole task fails.
    fn may_refuse(&self) -> bool {
        false
    }

    /// Is called before [`finish`](Self::finish) if every row has kept its place, so that the last column, which
    /// has pandas's index, is not needed. A destination that still holds its batches may cut them down to `schema`.
    fn narrow(&mut self, _schema: &SchemaRef) -> Result<(), StreamError> {
        Ok(())
    }

    /// The task has written its last row. A task that fails does not get here.
    fn finish(&mut self) -> Result<(), StreamError> {
        Ok(())
    }
}

/// Keeps every batch.
impl Destination for Vec<RecordBatch> {
    fn write(&mut self, batch: RecordBatch) -> Result<(), StreamError> {
        self.push(batch);
        Ok(())
    }
}

impl<D: Destination + ?Sized> Destination for &mut D {
    fn prepare(&mut self, schema: &SchemaRef) -> Result<(), StreamError> {
        (**self).prepare(schema)
    }

    fn write(&mut self, batch: RecordBatch) -> Result<(), StreamError> {
        (**self).write(batch)
    }

    fn may_refuse(&self) -> bool {
        (**self).may_refuse()
    }

    fn narrow(&mut self, schema: &SchemaRef) -> Result<(), StreamError> {
        (**self).narrow(schema)
    }

    fn finish(&mut self) -> Result<(), StreamError> {
        (**self).finish()
    }
}

/// A [`Destination`] has failed in the middle of a batch. The rows that it took before that count as committed.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Breakdown {
    /// How many rows of the batch it took.
    pub rows: usize,
    /// What went wrong.
    pub cause: StreamError,
}

/// Fails unless one of the tasks that a run takes writes to the stream `name`.
fn require_destination(package: &Package, name: &str, only: Option<&str>) -> Result<(), PackageError> {
    let tasks = package.select_tasks(only)?.into_iter();
    let streams =
        Vec::from_iter(tasks.filter_map(|index| package.tasks[index].destination.end.stream.as_ref()));
    if streams.iter().any(|stream| stream.value == name) {
        return Ok(());
    }
    Err(PackageError::new(format!("no task writes to a stream named `{name}`")).suggest(name, streams))
}

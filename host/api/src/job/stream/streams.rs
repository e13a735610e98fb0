//! A job's streams, from which the calling thread answers the engine's requests.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::RecordBatch;
use dtspump_core::caller::{EngineMessage, Refusal, RunEvent, StreamReply, StreamRequest};
use dtspump_core::error::Error;
use dtspump_core::report::{Report, end_task};

use super::assembler::BatchAssembler;
use super::rejects::{RejectsStream, failed_row};
use super::source_stream::SourceStream;
use super::{Breakdown, Destination, Source, StreamError};

const NOT_OPEN: &str = "it is not open";

/// Where a destination stream's batches go. `None` if the program pulls them.
type BatchSink<'a> = Option<Box<dyn Destination + 'a>>;

#[derive(Default)]
pub struct Streams<'a> {
    pub(super) sources: BTreeMap<String, Box<dyn Source + 'a>>,
    pub(super) destinations: BTreeMap<String, BatchSink<'a>>,
    pub(super) rejects: BTreeMap<String, Box<dyn Destination + 'a>>,
    task: TaskStreams<'a>,
    /// A failure that the engine does not know of. It stops the run.
    failure: Option<Error>,
    /// The columns of the destination that is pulled, once they are known.
    pub pulled_schema: Option<arrow_schema::SchemaRef>,
}

/// The streams of the task that is running.
#[derive(Default)]
struct TaskStreams<'a> {
    source_name: String,
    source: Option<SourceStream<'a>>,
    rejects: Option<RejectsStream<'a>>,
    destination_name: Option<String>,
    sink: BatchSink<'a>,
    assembler: Option<BatchAssembler>,
    rows_taken: u64,
    /// The built columns and the source rows of the last write, until it is delivered.
    undelivered: Option<(RecordBatch, Vec<Range<u64>>)>,
    unpulled: Option<RecordBatch>,
}

impl TaskStreams<'_> {
    fn may_refuse(&self) -> bool {
        self.sink.as_ref().is_some_and(|destination| destination.may_refuse())
    }

    fn write(&mut self, built: &RecordBatch, sources: &[Range<u64>]) -> Result<(), StreamError> {
        let assembler = self.assembler.as_mut().ok_or(NOT_OPEN)?;
        let batch = assembler.join(built, sources, self.source.as_ref(), self.sink.is_none())?;
        let rows = batch.num_rows();
        let Some(destination) = &mut self.sink else {
            self.rows_taken += rows as u64;
            self.unpulled = Some(batch);
            return Ok(());
        };
        let written = destination.write(batch);
        let taken = |cause: &StreamError| {
            let refused = cause.downcast_ref::<Refusal>().map(|it| it.row);
            refused.or(cause.downcast_ref::<Breakdown>().map(|it| it.rows)).unwrap_or(0).min(rows)
        };
        if written.is_err() {
            assembler.note_dropped_rows();
        }
        self.rows_taken += written.as_ref().map_or_else(taken, |()| rows) as u64;
        written
    }

    fn finish(&mut self) -> Result<(), StreamError> {
        let Some(destination) = &mut self.sink else { return Ok(()) };
        if let Some(schema) = self.assembler.as_ref().and_then(BatchAssembler::schema_without_labels) {
            destination.narrow(schema)?;
        }
        destination.finish()
    }
}

impl<'a> Streams<'a> {
    /// Keeps the failed rows that a message reports, and says whether the run may go on. With `wants_rows`, each
    /// error gets its row's values.
    pub fn on_message(&mut self, message: &mut EngineMessage, wants_rows: bool) -> bool {
        let mut outcome = self.keep_failed_rows(&mut message.events, wants_rows);
        if message.events.iter().any(|event| matches!(event, RunEvent::TaskStarted(_))) {
            outcome = outcome.and_then(|()| self.end_task());
        }
        self.task.source.iter_mut().for_each(|source| source.release_before(message.next_row));
        outcome.unwrap_or_else(|cause| self.note_failure(&cause));
        self.failure.is_none()
    }

    fn keep_failed_rows(&mut self, events: &mut [RunEvent], wants_rows: bool) -> Result<(), StreamError> {
        let TaskStreams { source: Some(source), rejects, .. } = &mut self.task else { return Ok(()) };
        let mut errors = Vec::new();
        for event in events {
            let RunEvent::RowFailed(error) = event else { continue };
            if wants_rows && error.keeps_row {
                error.failed_row = Some(failed_row(error.row, source)?);
            }
            errors.push(&*error);
        }
        rejects.as_mut().map_or(Ok(()), |rejects| rejects.add(&errors, source))
    }

    fn end_task(&mut self) -> Result<(), StreamError> {
        let finished = self.task.rejects.take().map_or(Ok(()), |mut rejects| rejects.destination.finish());
        finished.map(|()| self.task = TaskStreams::default())
    }

    fn note_failure(&mut self, cause: &StreamError) {
        let message = format!("its rejects cannot be kept: {cause}");
        self.failure.get_or_insert(Error::Stream { stream: self.task.source_name.clone(), message });
    }

    /// Drops the streams. If one of them stopped the run, the engine took that for a cancellation.
    pub fn end(&mut self, report: &mut Report) {
        // An engine that has died cannot say what the destination took.
        if let Some(task) = report.tasks.last_mut().filter(|_| self.task.assembler.is_some()) {
            task.counts.destination_rows = self.task.rows_taken;
        }
        if let Err(cause) = self.end_task() {
            self.note_failure(&cause);
        }
        if let (Some(error), Some(task)) = (self.failure.take(), report.tasks.last_mut()) {
            end_task(task, Some(error));
            report.status = task.status;
        }
    }

    /// Hands on the rows that the last request wrote, unless they could be refused and so have gone already.
    /// They are put together only now, so that the engine can go on meanwhile.
    pub fn deliver(&mut self, cancel: &AtomicBool) {
        let Some((built, sources)) = self.task.undelivered.take() else { return };
        // A destination may stop the run by cancelling it and giving an error.
        if let Err(cause) = self.task.write(&built, &sources) {
            let stream = self.task.destination_name.clone().unwrap_or_default();
            let error = Error::Stream { stream, message: cause.to_string() };
            self.failure.get_or_insert(if cancel.load(Ordering::SeqCst) { Error::Cancelled } else { error });
        }
    }

    /// The batch that was last delivered, if it is to be pulled.
    pub fn pull(&mut self) -> Option<RecordBatch> {
        self.task.unpulled.take()
    }

    pub fn serve(&mut self, request: StreamRequest) -> StreamReply {
        self.try_serve(request).unwrap_or_else(|cause| match cause.downcast::<Refusal>() {
            Ok(refusal) => StreamReply::Refused(*refusal),
            Err(cause) => StreamReply::Failed(cause.to_string()),
        })
    }

    fn try_serve(&mut self, request: StreamRequest) -> Result<StreamReply, StreamError> {
        let task = &mut self.task;
        match request {
            StreamRequest::OpenSource(name) => {
                let Some(given) = self.sources.remove(&name) else { return Ok(unknown(&self.sources)) };
                let source = task.source.insert(SourceStream::new(given));
                task.rejects =
                    self.rejects.remove(&name).map(|it| RejectsStream::new(it, source)).transpose()?;
                task.source_name = name;
                return Ok(StreamReply::Schema(source.plain.clone()));
            }
            StreamRequest::Read(columns) => {
                let rows = task.source.as_mut().ok_or(NOT_OPEN)?.read(&columns)?;
                return Ok(rows.map_or(StreamReply::End, StreamReply::Rows));
            }
            StreamRequest::OpenDestination(name) => {
                // Type inference looks at the destination before the task itself does.
                if task.destination_name.as_ref() != Some(&name) {
                    let Some(sink) = self.destinations.remove(&name) else {
                        return Ok(unknown(&self.destinations));
                    };
                    (task.sink, task.destination_name) = (sink, Some(name));
                }
                return Ok(StreamReply::Ready { may_refuse: task.may_refuse() });
            }
            StreamRequest::Prepare(plain, links) => {
                let schema =
                    &task.assembler.insert(BatchAssembler::new(&plain, links, task.source.as_ref())?).schema;
                match &mut task.sink {
                    Some(destination) => destination.prepare(schema)?,
                    None => self.pulled_schema = Some(schema.clone()),
                }
            }
            StreamRequest::Write { built, sources } if task.may_refuse() => task.write(&built, &sources)?,
            StreamRequest::Write { built, sources } => task.undelivered = Some((built, sources)),
            StreamRequest::Finish => task.finish()?,
        }
        Ok(StreamReply::Done)
    }
}

fn unknown<T>(streams: &BTreeMap<String, T>) -> StreamReply {
    StreamReply::Unknown(streams.keys().cloned().collect())
}

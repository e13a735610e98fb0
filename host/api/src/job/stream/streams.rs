//! A job's streams, as the calling thread works them for the engine.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::RecordBatch;
use dtspump_core::caller::{Event, Message, Refusal, Reply, Request};
use dtspump_core::error::Error;
use dtspump_core::report::Report;

use super::inlet::Inlet;
use super::outlet::Outlet;
use super::rejects::{Rejects, failed_row};
use super::{Breakdown, Destination, Source, StreamError};

const UNOPENED: &str = "it is not open";

/// `None` is a destination whose rows are pulled.
type Taker<'a> = Option<Box<dyn Destination + 'a>>;

#[derive(Default)]
pub struct Streams<'a> {
    sources: BTreeMap<String, Box<dyn Source + 'a>>,
    destinations: BTreeMap<String, Taker<'a>>,
    rejects: BTreeMap<String, Box<dyn Destination + 'a>>,
    /// Whether errors are to be given their rows.
    pub wants_rows: bool,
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
    inlet: Option<Inlet<'a>>,
    rejects: Option<Rejects<'a>>,
    destination_name: Option<String>,
    taker: Taker<'a>,
    outlet: Option<Outlet>,
    rows_taken: u64,
    undelivered: Option<(RecordBatch, Vec<Range<u64>>)>,
    unpulled: Option<RecordBatch>,
}

impl TaskStreams<'_> {
    fn may_refuse(&self) -> bool {
        self.taker.as_ref().is_some_and(|destination| destination.may_refuse())
    }

    fn write(&mut self, own: &RecordBatch, sources: &[Range<u64>]) -> Result<(), StreamError> {
        let outlet = self.outlet.as_mut().ok_or(UNOPENED)?;
        let batch = outlet.join(own, sources, self.inlet.as_ref(), self.taker.is_none())?;
        let rows = batch.num_rows();
        let written = match &mut self.taker {
            Some(destination) => destination.write(batch),
            None => {
                self.unpulled = Some(batch);
                Ok(())
            }
        };
        let taken = |cause: &StreamError| {
            let refused = cause.downcast_ref::<Refusal>().map(|it| it.row);
            refused.or(cause.downcast_ref::<Breakdown>().map(|it| it.rows)).unwrap_or(0).min(rows)
        };
        if written.is_err() {
            outlet.note_a_gap();
        }
        self.rows_taken += written.as_ref().map_or_else(taken, |()| rows) as u64;
        written
    }

    fn finish(&mut self) -> Result<(), StreamError> {
        let Some(destination) = &mut self.taker else { return Ok(()) };
        if let Some(schema) = self.outlet.as_ref().and_then(Outlet::schema_without_labels) {
            destination.narrow(schema)?;
        }
        destination.finish()
    }
}

impl<'a> Streams<'a> {
    pub fn add_source(&mut self, name: &str, source: Box<dyn Source + 'a>) {
        self.sources.insert(name.to_owned(), source);
    }

    pub fn add_destination(&mut self, name: &str, taker: Taker<'a>) {
        self.destinations.insert(name.to_owned(), taker);
    }

    pub fn add_rejects(&mut self, source: &str, destination: Box<dyn Destination + 'a>) {
        self.rejects.insert(source.to_owned(), destination);
    }

    /// Keeps the failed rows that a message tells of, and says whether the run may go on.
    pub fn hear(&mut self, message: &mut Message) -> bool {
        let mut heard = self.keep_failed_rows(&mut message.events);
        if message.events.iter().any(|event| matches!(event, Event::TaskStarted(_))) {
            heard = heard.and_then(|()| self.end_task());
        }
        self.task.inlet.iter_mut().for_each(|inlet| inlet.release_before(message.next_row));
        heard.unwrap_or_else(|cause| self.note_failure(&cause));
        self.failure.is_none()
    }

    fn keep_failed_rows(&mut self, events: &mut [Event]) -> Result<(), StreamError> {
        let TaskStreams { inlet: Some(inlet), rejects, .. } = &mut self.task else { return Ok(()) };
        let mut errors = Vec::new();
        for event in events {
            let Event::RowFailed(error) = event else { continue };
            if self.wants_rows && error.keeps_row {
                error.failed_row = Some(failed_row(error.row, inlet)?);
            }
            errors.push(&*error);
        }
        rejects.as_mut().map_or(Ok(()), |rejects| rejects.add(&errors, inlet))
    }

    fn end_task(&mut self) -> Result<(), StreamError> {
        let finished = self.task.rejects.take().map_or(Ok(()), |mut rejects| rejects.destination.finish());
        finished.map(|()| self.task = TaskStreams::default())
    }

    fn note_failure(&mut self, cause: &StreamError) {
        let (stream, message) =
            (self.task.source_name.clone(), format!("its rejects cannot be kept: {cause}"));
        self.failure.get_or_insert(Error::Stream { stream, message });
    }

    /// Lets go of the streams. If one stopped the run, the engine took that for a cancellation.
    pub fn end(&mut self, report: &mut Report) {
        // An engine that has died cannot say what the destination took.
        if let Some(task) = report.tasks.last_mut().filter(|_| self.task.outlet.is_some()) {
            task.counts.destination_rows = self.task.rows_taken;
        }
        if let Err(cause) = self.end_task() {
            self.note_failure(&cause);
        }
        if let (Some(error), Some(task)) = (self.failure.take(), report.tasks.last_mut()) {
            task.end(Some(error));
            report.status = task.status;
        }
    }

    /// Hands on the rows that the last request wrote, unless they could be refused and so have gone already.
    /// They are put together only now, so that the engine can go on meanwhile.
    pub fn deliver(&mut self, cancel: &AtomicBool) {
        let Some((own, sources)) = self.task.undelivered.take() else { return };
        // A destination may stop the run by cancelling it and giving an error.
        if let Err(cause) = self.task.write(&own, &sources) {
            let (stream, message) =
                (self.task.destination_name.clone().unwrap_or_default(), cause.to_string());
            let is_cancelled = cancel.load(Ordering::SeqCst);
            self.failure.get_or_insert(if is_cancelled {
                Error::Cancelled
            } else {
                Error::Stream { stream, message }
            });
        }
    }

    /// The batch that was last delivered, if it is to be pulled.
    pub fn pull(&mut self) -> Option<RecordBatch> {
        self.task.unpulled.take()
    }

    pub fn serve(&mut self, request: Request) -> Reply {
        self.try_serve(request).unwrap_or_else(|cause| match cause.downcast::<Refusal>() {
            Ok(refusal) => Reply::Refused(*refusal),
            Err(cause) => Reply::Failed(cause.to_string()),
        })
    }

    fn try_serve(&mut self, request: Request) -> Result<Reply, StreamError> {
        let task = &mut self.task;
        match request {
            Request::OpenSource(name) => {
                let Some(source) = self.sources.remove(&name) else { return Ok(unknown(&self.sources)) };
                let inlet = task.inlet.insert(Inlet::new(source));
                task.rejects = self.rejects.remove(&name).map(|it| Rejects::new(it, inlet)).transpose()?;
                task.source_name = name;
                return Ok(Reply::Schema(inlet.plain.clone()));
            }
            Request::Read(columns) => {
                return task
                    .inlet
                    .as_mut()
                    .ok_or(UNOPENED)?
                    .read(&columns)
                    .map(|rows| rows.map_or(Reply::End, Reply::Rows));
            }
            Request::OpenDestination(name) => {
                // Type inference looks at the destination before the task itself does.
                if task.destination_name.as_ref() != Some(&name) {
                    let Some(taker) = self.destinations.remove(&name) else {
                        return Ok(unknown(&self.destinations));
                    };
                    (task.taker, task.destination_name) = (taker, Some(name));
                }
                return Ok(Reply::Ready { may_refuse: task.may_refuse() });
            }
            Request::Prepare(plain, kin) => {
                let schema = &task.outlet.insert(Outlet::new(&plain, kin, task.inlet.as_ref())?).schema;
                match &mut task.taker {
                    Some(destination) => destination.prepare(schema)?,
                    None => self.pulled_schema = Some(schema.clone()),
                }
            }
            Request::Write { own, sources } if task.may_refuse() => task.write(&own, &sources)?,
            Request::Write { own, sources } => task.undelivered = Some((own, sources)),
            Request::Finish => task.finish()?,
        }
        Ok(Reply::Done)
    }
}

fn unknown<T>(streams: &BTreeMap<String, T>) -> Reply {
    Reply::Unknown(streams.keys().cloned().collect())
}

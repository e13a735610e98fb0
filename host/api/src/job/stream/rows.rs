//! A run whose rows are pulled.

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use dtspump_core::report::Report;

use crate::job::running::Running;

/// The rows of a run, from [`Job::rows`](crate::Job::rows).
///
/// If the run fails, the last item is its error. The job's observer and other streams are called while the
/// next batch is awaited. Dropping this before the end cancels the run.
pub struct Rows<'a> {
    running: Running<'a>,
    schema: SchemaRef,
    is_over: bool,
}

impl<'a> Rows<'a> {
    pub(in crate::job) fn new(mut running: Running<'a>) -> Result<Self, Box<Report>> {
        while running.report().is_none() {
            running.step();
            if let Some(schema) = running.streams.pulled_schema.take() {
                return Ok(Self { running, schema, is_over: false });
            }
        }
        Err(Box::new(running.finish()))
    }

    /// The report, once the last item has been pulled.
    pub fn report(&self) -> Option<&Report> {
        self.running.report()
    }

    /// The report. If the last item has not been pulled, the run is cancelled.
    pub fn finish(self) -> Report {
        self.running.cancel();
        self.running.finish()
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.is_over {
            self.running.step();
            if let Some(batch) = self.running.streams.pull() {
                return Some(Ok(batch));
            } else if let Some(report) = self.running.report() {
                self.is_over = true;
                return Some(Err(ArrowError::ExternalError(report.failure()?.to_string().into())));
            }
        }
        None
    }
}

impl RecordBatchReader for Rows<'_> {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

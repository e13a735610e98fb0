//! `dtspump_job`: a job's life, from its setting up to its report.

use std::mem::{self, ManuallyDrop};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use dtspump::stream::Rows;
use dtspump::{Error, Job, Report};
use dtspump_core::error::catching;
use dtspump_core::mutex::lock;

use crate::border::{UsageError, usage_error};
use crate::package::PackageHandle;
use crate::report::{CReport, OwnedCReport};

pub struct JobHandle {
    pub cancel: Arc<AtomicBool>,
    /// The streams that were handed out share this state.
    pub state: Arc<SharedJobState>,
}

pub struct SharedJobState(pub Mutex<JobState>);

// SAFETY: the lock guards it, and the header lets the program's callbacks follow the job from thread to thread.
unsafe impl Send for SharedJobState {}
// SAFETY: as for `Send`.
unsafe impl Sync for SharedJobState {}

/// How far a job has come.
pub enum JobState {
    New(Box<Job<'static>>),
    Pulled(Box<Rows<'static>>),
    Ended(OwnedCReport),
}

impl JobState {
    pub fn ended(report: &Report) -> Self {
        Self::Ended(OwnedCReport::new(report))
    }

    pub fn failed(error: Error) -> Self {
        Self::ended(&Report::failed(error))
    }

    pub fn advance(&mut self, step: impl FnOnce(Self) -> Self) {
        let before = mem::replace(self, Self::Ended(OwnedCReport::default()));
        *self = catching(|| Ok(step(before))).unwrap_or_else(Self::failed);
    }

    /// Takes a job that has not started one step on. A `step` that fails ends it.
    pub fn start(&mut self, function: &str, step: impl FnOnce(Job<'static>) -> Result<Self, UsageError>) {
        let refused = |mistake: &str| Self::failed(usage_error(function, mistake));
        self.advance(|state| match state {
            Self::New(job) => step(*job).unwrap_or_else(|mistake| refused(&mistake)),
            Self::Pulled(_) => refused("the job's rows are being pulled already"),
            ended @ Self::Ended(_) => ended,
        });
    }

    /// Ends a run whose rows are pulled.
    pub fn finish(&mut self) {
        let end = |state| if let Self::Pulled(rows) = state { Self::ended(&rows.finish()) } else { state };
        self.advance(end);
    }
}

impl Drop for JobHandle {
    fn drop(&mut self) {
        let mut state = lock(&self.state.0);
        state.finish();
        state.start("dtspump_job_free", |_| Err("the job was never started".into()));
    }
}

/// Makes a change to a job that has not started.
pub fn set_up(
    job: Option<&JobHandle>,
    function: &str,
    change: impl FnOnce(Job<'static>) -> Result<Job<'static>, UsageError>,
) {
    if let Some(job) = job {
        lock(&job.state.0).start(function, |job| Ok(JobState::New(Box::new(change(job)?))));
    }
}

/// Ends a job that has not started, and gives its report.
pub fn run_to_report(
    job: Option<&JobHandle>,
    function: &str,
    run: impl FnOnce(Job<'static>) -> Result<Report, UsageError>,
) -> *const CReport {
    let Some(job) = job else {
        // No handle could free this one.
        return ManuallyDrop::new(OwnedCReport::new(&Report::failed(usage_error(function, "`job` is null"))))
            .report;
    };
    let mut state = lock(&job.state.0);
    state.start(function, |job| Ok(JobState::ended(&run(job)?)));
    if let JobState::Ended(ended) = &*state { ended.report } else { unreachable!("each way has ended it") }
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_new(package: Option<&PackageHandle>) -> Box<JobHandle> {
    let package = match package {
        Some(handle) => handle.package.as_ref().map_err(|error| error.clone().into()),
        None => Err(usage_error("dtspump_job_new", "`package` is null")),
    };
    let (cancel, state) = match package.map(Job::new) {
        Ok(job) => (job.cancel_flag(), JobState::New(Box::new(job))),
        Err(error) => (Arc::default(), JobState::failed(error)),
    };
    Box::new(JobHandle { cancel, state: Arc::new(SharedJobState(Mutex::new(state))) })
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_free(_: Option<Box<JobHandle>>) {}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_run(job: Option<&JobHandle>) -> *const CReport {
    run_to_report(job, "dtspump_job_run", |job| Ok(job.run()))
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_check(job: Option<&JobHandle>) -> *const CReport {
    run_to_report(job, "dtspump_job_check", |job| Ok(job.check()))
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_finish(job: Option<&JobHandle>) -> *const CReport {
    job.inspect(|job| lock(&job.state.0).finish());
    run_to_report(job, "dtspump_job_finish", |_| Err("call dtspump_job_pull first".into()))
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_cancel(job: Option<&JobHandle>) {
    job.inspect(|job| job.cancel.store(true, Ordering::SeqCst));
}

//! `dtspump_job`: a job's life, from its setting up to its report.

use std::mem::{self, ManuallyDrop};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use dtspump::package::Package;
use dtspump::stream::Rows;
use dtspump::{Error, Job, Report};
use dtspump_core::error::catching;
use dtspump_core::mutex::lock;

use crate::border::{Mistake, mistake_in};
use crate::package::PackageHandle;
use crate::report::{CReport, LentReport};

pub struct JobHandle {
    pub cancel: Arc<AtomicBool>,
    /// Streams that were handed out share it.
    pub stage: Arc<SharedStage>,
}

pub struct SharedStage(pub Mutex<Stage>);

// SAFETY: the lock guards it, and the header lets the program's callbacks follow the job from thread to thread.
unsafe impl Send for SharedStage {}
// SAFETY: as for `Send`.
unsafe impl Sync for SharedStage {}

pub enum Stage {
    New(Box<Job<'static>>),
    Pulled(Box<Rows<'static>>),
    Ended(LentReport),
}

impl Stage {
    pub fn ended(report: &Report) -> Self {
        Self::Ended(LentReport::new(report))
    }

    pub fn failed(error: Error) -> Self {
        Self::ended(&Report::failed(error))
    }

    pub fn advance(&mut self, step: impl FnOnce(Self) -> Self) {
        let before = mem::replace(self, Self::Ended(LentReport::NONE));
        *self = catching(|| Ok(step(before))).unwrap_or_else(Self::failed);
    }

    /// Takes a job that has not started one step on. A `step` that fails ends it.
    pub fn start(&mut self, function: &str, step: impl FnOnce(Job<'static>) -> Result<Self, Mistake>) {
        self.advance(|stage| match stage {
            Self::New(job) => {
                step(*job).unwrap_or_else(|mistake| Self::failed(mistake_in(function, &mistake)))
            }
            Self::Pulled(_) => Self::failed(mistake_in(function, "the job's rows are being pulled already")),
            ended @ Self::Ended(_) => ended,
        });
    }

    /// Ends a run whose rows are pulled.
    pub fn finish(&mut self) {
        self.advance(
            |stage| if let Self::Pulled(rows) = stage { Self::ended(&rows.finish()) } else { stage },
        );
    }
}

impl Drop for JobHandle {
    fn drop(&mut self) {
        let mut stage = lock(&self.stage.0);
        stage.finish();
        stage.start("dtspump_job_free", |_| Err("the job was never started".into()));
    }
}

/// Makes a change to a job that has not started.
pub fn set_up(
    job: Option<&JobHandle>,
    function: &str,
    change: impl FnOnce(Job<'static>) -> Result<Job<'static>, Mistake>,
) {
    if let Some(job) = job {
        lock(&job.stage.0).start(function, |job| Ok(Stage::New(Box::new(change(job)?))));
    }
}

/// Ends a job that has not started, and gives its report.
pub fn conclude(
    job: Option<&JobHandle>,
    function: &str,
    run: impl FnOnce(Job<'static>) -> Result<Report, Mistake>,
) -> *const CReport {
    let Some(job) = job else {
        // No handle could free this one.
        return ManuallyDrop::new(LentReport::new(&Report::failed(mistake_in(function, "`job` is null"))))
            .report;
    };
    let mut stage = lock(&job.stage.0);
    stage.start(function, |job| Ok(Stage::ended(&run(job)?)));
    if let Stage::Ended(ended) = &*stage { ended.report } else { unreachable!("each way has ended it") }
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_new(package: Option<&PackageHandle>) -> Box<JobHandle> {
    let package: Result<&Package, Error> = match package {
        Some(handle) => handle.package.as_ref().map_err(|error| error.clone().into()),
        None => Err(mistake_in("dtspump_job_new", "`package` is null")),
    };
    let (cancel, stage) = match package.map(Job::new) {
        Ok(job) => (job.cancel_flag(), Stage::New(Box::new(job))),
        Err(error) => (Arc::default(), Stage::failed(error)),
    };
    Box::new(JobHandle { cancel, stage: Arc::new(SharedStage(Mutex::new(stage))) })
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_free(_: Option<Box<JobHandle>>) {}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_run(job: Option<&JobHandle>) -> *const CReport {
    conclude(job, "dtspump_job_run", |job| Ok(job.run()))
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_check(job: Option<&JobHandle>) -> *const CReport {
    conclude(job, "dtspump_job_check", |job| Ok(job.check()))
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_finish(job: Option<&JobHandle>) -> *const CReport {
    job.inspect(|job| lock(&job.stage.0).finish());
    conclude(job, "dtspump_job_finish", |_| Err("call dtspump_job_pull first".into()))
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_cancel(job: Option<&JobHandle>) {
    job.inspect(|job| job.cancel.store(true, Ordering::SeqCst));
}

//! Where a job's work is done, away from the thread that called it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use dtspump_core::caller::{CallerResponse, EngineMessage, Exchange, Interest};
use dtspump_core::error::Error;
use dtspump_core::redact::Redact;
use dtspump_core::report::Report;
use dtspump_package::Package;
use dtspump_pump::STACK_BYTES;
use dtspump_run::execute;
use dtspump_run::options::{Purpose, RunOptions};
use dtspump_runtime::keys::inheriting_key_names;

/// What the calling thread finds when it has waited for the engine.
pub enum EngineUpdate {
    Nothing,
    /// The engine waits for the answer to this message.
    Message(EngineMessage),
    /// The run has ended, with this report.
    End(Report),
}

/// A run under way. Dropping it cancels the run, and waits for its end.
pub trait Engine {
    fn wait(&mut self, timeout: Duration) -> EngineUpdate;
    fn answer(&mut self, answer: CallerResponse);
}

/// What an engine is to do, and which events its caller wants.
pub struct EngineJob {
    pub package: Package,
    pub options: RunOptions,
    pub purpose: Purpose,
    pub interest: Interest,
}

impl EngineJob {
    /// Does the run on this thread, and gives its report as the caller may see it.
    pub fn run(&mut self, exchange: Exchange) -> Report {
        self.options.answer_to(exchange, self.interest);
        dtspump_core::crash::redact_notes_with(&self.options.secrets);
        let mut report = execute(&self.package, &self.options, self.purpose);
        report.redact(&self.options.secrets);
        report
    }
}

/// An engine in this process.
pub struct EngineThread {
    /// The channels to and from the engine, until the caller closes them.
    channels: Option<(Receiver<EngineUpdate>, Sender<CallerResponse>)>,
    /// The engine's thread, until it is joined.
    thread: Option<JoinHandle<()>>,
    cancel: Arc<AtomicBool>,
}

impl EngineThread {
    pub fn start(mut job: EngineJob) -> Result<Box<dyn Engine>, Error> {
        let ((sender, updates), (answers, answer_receiver)) = (mpsc::channel(), mpsc::channel());
        let (end_sender, cancel) = (sender.clone(), job.options.cancel.clone());
        let exchange = move |message| {
            let sent = sender.send(EngineUpdate::Message(message));
            sent.ok().and_then(|()| answer_receiver.recv().ok()).unwrap_or(CallerResponse::Stop)
        };
        let work = inheriting_key_names(move || {
            dtspump_core::os::block_write_signals();
            let _ = end_sender.send(EngineUpdate::End(job.run(Box::new(exchange))));
        });
        let thread = thread::Builder::new().name("dtspump".into()).stack_size(STACK_BYTES).spawn(work);
        let thread = thread.map_err(Error::file("start", "a thread"))?;
        Ok(Box::new(Self { channels: Some((updates, answers)), thread: Some(thread), cancel }))
    }

    fn join(&mut self) {
        self.channels = None;
        // `execute` lets no panic through.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Engine for EngineThread {
    fn wait(&mut self, timeout: Duration) -> EngineUpdate {
        let update = match self.channels.as_ref().map(|(updates, _)| updates.recv_timeout(timeout)) {
            Some(Ok(update)) => update,
            Some(Err(RecvTimeoutError::Timeout)) => EngineUpdate::Nothing,
            _ => EngineUpdate::End(Report::failed(Error::Internal("the run's thread has gone".into()))),
        };
        if matches!(update, EngineUpdate::End(_)) {
            self.join();
        }
        update
    }

    fn answer(&mut self, answer: CallerResponse) {
        if let Some((_, answers)) = &self.channels {
            let _ = answers.send(answer);
        }
    }
}

impl Drop for EngineThread {
    fn drop(&mut self) {
        if self.thread.is_some() {
            self.cancel.store(true, Ordering::SeqCst);
            self.join();
        }
    }
}

//! Keeps secrets and passwords out of all that a run says. The rows that it writes are never touched.
//!
//! No message is careful on its own. What leaves the engine is an event, a report, a crash note or a row's
//! reason, and each is redacted as a whole on its way out.

use dtspump_package::redact::redacted_path;
pub use dtspump_package::redact::{Redact, text_has_secret, value_has_secret};
use dtspump_runtime::variables::Secrets;

use crate::caller::Event;
use crate::crash::Note;
use crate::error::Error;
use crate::report::{InnerRuns, Preview, Report, RowError, RowErrorDetails, TaskReport};

macro_rules! redact {
    ($secrets:ident: $($part:expr),+) => {{ $($part.redact($secrets);)+ }};
}

impl Redact for RowError {
    /// The row itself is data, as it is in the rejects.
    fn redact(&mut self, secrets: &Secrets) {
        let RowErrorDetails { source, file, transform, value, message, .. } = &mut **self;
        redact!(secrets: source, file, transform, value, message);
    }
}

impl Redact for Error {
    fn redact(&mut self, secrets: &Secrets) {
        // Each kind is named, so that a new one cannot be forgotten.
        match self {
            Self::Package(error) => error.redact(secrets),
            Self::File { file, cause, .. } => redact!(secrets: file, cause),
            Self::Database { database: place, message }
            | Self::Stream { stream: place, message }
            | Self::Transform { transform: place, message, .. }
            | Self::Aborted { transform: place, reason: message, .. } => redact!(secrets: place, message),
            Self::CommitInDoubt { database: text }
            | Self::RecordTooLong { file: text, .. }
            | Self::Crashed(text)
            | Self::SecondInstance(text)
            | Self::Internal(text) => text.redact(secrets),
            Self::TooManyErrors { last: error, .. } | Self::ExtraRow(error) => error.redact(secrets),
            Self::NothingWritten { last, .. } => last.redact(secrets),
            Self::Isolated(failure) => failure.message.redact(secrets),
            Self::Overtaken | Self::Cancelled | Self::OutputClosed | Self::Miscounted { .. } => {}
        }
    }
}

impl Redact for Event {
    fn redact(&mut self, secrets: &Secrets) {
        match self {
            Self::Notice(text) => text.redact(secrets),
            Self::Log(line) => redact!(secrets: line.transform, line.text),
            Self::RowFailed(error) => error.redact(secrets),
            Self::TaskStarted(_) | Self::Progress(_) => {}
        }
    }
}

impl Redact for Note {
    /// The other notes are for tidying up, and are never shown.
    fn redact(&mut self, secrets: &Secrets) {
        match self {
            Self::EndsOpened { source, destination } => redact!(secrets: source, destination),
            Self::DriverLoaded(data_source) => data_source.redact(secrets),
            Self::InnerRun(inner) => inner.redact(secrets),
            Self::RejectsMade { rows, reasons } => redact!(secrets: rows, reasons),
            _ => {}
        }
    }
}

impl Redact for Preview {
    fn redact(&mut self, secrets: &Secrets) {
        self.rows.iter_mut().for_each(|row| row.values.redact(secrets));
        self.mapping.iter_mut().for_each(|mapping| mapping.transform.redact(secrets));
        redact!(secrets: self.create_table, self.failed);
    }
}

impl Redact for InnerRuns {
    fn redact(&mut self, secrets: &Secrets) {
        for path in &mut self.rejects {
            if let Some(shown) = redacted_path(path, secrets) {
                *path = shown;
            }
        }
    }
}

impl Redact for TaskReport {
    fn redact(&mut self, secrets: &Secrets) {
        redact!(secrets: self.source, self.destination, self.rejects, self.reasons, self.error);
        redact!(secrets: self.preview, self.inner);
    }
}

impl Redact for Report {
    fn redact(&mut self, secrets: &Secrets) {
        self.variables.values_mut().for_each(|value| value.redact(secrets));
        redact!(secrets: self.tasks, self.error);
    }
}

//! Reads what a call into a transform came back with.

use dtspump_plugin::sys::*;
use dtspump_plugin::{Phases, Status};

use super::Instance;
use crate::binding::BadCell;
use crate::failure::{TransformError, TransformErrorCause};
use crate::log::{Log, LogLevel, LogLine};
use crate::row_error::{RowError, Side};
use crate::status::check_legal;
use crate::tracker::Method;

/// What the call of a phase returned, unchecked.
#[derive(Clone, Copy)]
pub struct CallResult {
    /// The call's `HRESULT`.
    pub result: HRESULT,
    /// The status, which may have unknown bits.
    pub status: Status,
}

/// What a phase returned, if that does not end the task.
pub struct PhaseResponse {
    /// The status, which is legal.
    pub status: Status,
    /// Why the row fails, if the status has the Error bit.
    pub failure: Option<RowError>,
}

impl Instance {
    /// Passes on a call's log lines, and gives its error records. A failed `HRESULT` is an error.
    #[inline(always)]
    pub(crate) fn check(
        &mut self,
        method: Method,
        result: HRESULT,
        row: Option<u64>,
        log: Log<'_>,
    ) -> Result<Vec<String>, TransformError> {
        let is_silent_success = result >= 0 && !self.objects.has_messages();
        if is_silent_success { Ok(Vec::new()) } else { self.read_messages(method, result, row, log) }
    }

    #[cold]
    fn read_messages(
        &mut self,
        method: Method,
        result: HRESULT,
        row: Option<u64>,
        log: Log<'_>,
    ) -> Result<Vec<String>, TransformError> {
        let cause =
            TransformErrorCause::FailedCall { method, result, has_messages: self.objects.has_messages() };
        let messages = self.objects.take_messages();
        for (level, text) in messages.log {
            let level = [LogLevel::Debug, LogLevel::Info, LogLevel::Warning].get(level as usize).copied();
            log(LogLine::new(level.unwrap_or(LogLevel::Error), self.name.clone(), row, text));
        }
        if let Some(failure) = messages.conversion {
            self.conversion = Some((row, failure));
        }
        if result >= 0 {
            return Ok(messages.records);
        }
        self.has_thrown |= result == E_UNEXPECTED;
        let mut reasons = messages.records;
        reasons.extend(self.class.take_exception());
        reasons.extend(self.conversion_failure(row, &[]).map(|failure| failure.to_string()));
        Err(self.error(row, cause, reasons.join("; ")))
    }

    /// Checks what the call of `phase` has returned. `given` is the status that the call came in with. In a phase
    /// that has no source row, an error status fails the task.
    #[inline]
    pub(crate) fn respond(
        &mut self,
        phase: Phases,
        source_row: u64,
        given: Status,
        CallResult { result, status }: CallResult,
        log: Log<'_>,
    ) -> Result<PhaseResponse, TransformError> {
        let (method, row) = (self.method_of(phase), Self::ROW_PHASES.contains(phase).then_some(source_row));
        let records = self.check(method, result, row, log)?;
        check_legal(status, given, self.is_row_independent)
            .map_err(|reason| self.error(row, TransformErrorCause::IllegalStatus(method), reason))?;
        if status.contains(Status::ABORT_PUMP) {
            return Err(self.error(row, TransformErrorCause::Aborted, records.join("; ")));
        }
        if !status.contains(Status::ERROR) {
            if status.contains(Status::INFO) {
                self.log_each(LogLevel::Info, row, records, log);
            }
            return Ok(PhaseResponse { status, failure: None });
        }
        let explained = self.conversion_failure(row, &records);
        let mut failure = explained.unwrap_or_else(|| RowError::new(Side::Transform, records.join("; ")));
        if failure.message.is_empty() {
            failure.message = "the transform failed the row, and added no error record to say why".into();
            failure.lacks_reason = true;
        }
        if row.is_none() {
            return Err(self.error_status(phase, row, failure));
        }
        failure.transform = Some(self.name.clone());
        Ok(PhaseResponse { status, failure: Some(failure) })
    }

    /// The converter's last failure in source row `row`, with the `records` that the transform added to it.
    fn conversion_failure(&mut self, row: Option<u64>, records: &[String]) -> Option<RowError> {
        let (_, conversion) = self.conversion.take().filter(|(failed, _)| *failed == row)?;
        let reasons: Vec<_> = records.iter().chain([&conversion.reason]).map(String::as_str).collect();
        let mut failure = RowError::new(Side::Transform, reasons.join("; "));
        failure.column = self.destination.column_of(conversion.binding).map(str::to_owned);
        failure.value = conversion.value;
        Some(failure)
    }

    /// The failure of the row, or else the error of the task, for a destination cell that the host will not take.
    #[cold]
    pub(crate) fn explain_bad_cell(&mut self, bad: BadCell, row: u64) -> Result<RowError, TransformError> {
        let found = match bad {
            BadCell::Breach(reason) => {
                return Err(self.error(Some(row), TransformErrorCause::Breach, reason));
            }
            BadCell::Value(found) => found,
        };
        // A transform that ignores the converter's failure leaves only a marked cell.
        let explained = self.conversion_failure(Some(row), &[]).filter(|it| it.column == found.column);
        let mut failure = explained.unwrap_or(found);
        failure.transform = Some(self.name.clone());
        Ok(failure)
    }

    /// Checks the call of OnPumpComplete. Its status changes nothing, but a reason that comes with it is logged.
    pub(super) fn check_last_phase(&mut self, last: CallResult, log: Log<'_>) -> Result<(), TransformError> {
        let records = self.check(Method::OnPumpComplete, last.result, None, log)?;
        if last.status.intersects(Status::ERROR | Status::ABORT_PUMP) {
            self.log_each(LogLevel::Error, None, records, log);
        } else if last.status.contains(Status::INFO) {
            self.log_each(LogLevel::Info, None, records, log);
        }
        Ok(())
    }

    /// The method through which this transform is given `phase`.
    #[inline]
    fn method_of(&self, phase: Phases) -> Method {
        if self.interfaces().phased.is_some() { Method::of_phase(phase) } else { Method::Execute }
    }

    /// The task's error for a `failure` in a phase that has no row to fail.
    pub(crate) fn error_status(&self, phase: Phases, row: Option<u64>, failure: RowError) -> TransformError {
        self.error(row, TransformErrorCause::ErrorStatus(self.method_of(phase)), failure.message.clone())
    }

    fn log_each(&self, level: LogLevel, row: Option<u64>, texts: Vec<String>, log: Log<'_>) {
        texts.into_iter().for_each(|text| log(LogLine::new(level, self.name.clone(), row, text)));
    }
}

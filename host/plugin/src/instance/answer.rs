//! Reads what a call into a transform came back with, and puts it into words.

use dtspump_core::caller::{LogLevel, LogLine};
use dtspump_core::error::Error;
use dtspump_core::report::{RowError, Side};
use dtspump_plugin::sys::*;
use dtspump_plugin::{Phases, Status};
use dtspump_runtime::keys::PARALLEL;

use super::{Instance, Log};
use crate::binding::BadCell;

/// What a call gave, unchecked.
#[derive(Clone, Copy)]
pub struct Reply {
    pub(super) result: HRESULT,
    pub(super) status: DTSTransformStatus,
}

impl Reply {
    #[inline(always)]
    pub fn is_plain_ok(self) -> bool {
        self.result >= 0 && self.status == Status::OK.bits()
    }
}

/// A reply that does not end the task.
pub struct Answer {
    pub status: Status,
    /// Present if the status has the Error bit.
    pub error: Option<RowError>,
    /// Whether the transform or the converter gave a reason for the error.
    pub has_reason: bool,
}

impl Instance {
    /// Checks the reply of a phase. `before` is the status that the call came in with.
    pub fn answer(
        &mut self,
        reply: Reply,
        phase: Phases,
        before: Status,
        row: Option<u64>,
        log: Log<'_>,
    ) -> Result<Answer, Error> {
        let mut records = Vec::new();
        if reply.result < 0 || self.has_news() {
            records = self.check(self.method(phase), reply.result, row, log)?;
        }
        let status =
            self.legal_status(reply.status, before).map_err(|cause| self.failure_in(phase, row, &cause))?;
        if status.contains(Status::ABORT_PUMP) {
            return Err(Error::Aborted { transform: self.name.clone(), row, reason: records.join("; ") });
        }
        if !status.contains(Status::ERROR) {
            if status.contains(Status::INFO) {
                records.into_iter().for_each(|text| log(self.log_line(LogLevel::Info, row, text)));
            }
            return Ok(Answer { status, error: None, has_reason: false });
        }

        let mut error = self
            .conversion_error(row, &records)
            .unwrap_or_else(|| RowError::new(Side::Transform, records.join("; ")));
        let has_reason = !error.message.is_empty();
        if !has_reason {
            error.message = "the transform failed the row, and added no error record to say why".into();
        }
        error.transform = Some(self.name.clone());
        Ok(Answer { status, error: Some(error), has_reason })
    }

    fn legal_status(&self, bits: DTSTransformStatus, before: Status) -> Result<Status, String> {
        let exception = Status::EXCEPTION_ROW - Status::ERROR;
        let status = Status::from_bits_retain(bits);
        let queries = Status::INSERT_QUERY | Status::UPDATE_QUERY | Status::DELETE_QUERY | Status::USER_QUERY;
        if bits == 0 || !Status::all().contains(status) || status & Status::EXCEPTION_ROW == exception {
            Err(format!("0x{bits:X} is not a status; use the DTSTransformStat_ values"))
        } else if (status & queries).bits().count_ones() > 1 {
            Err(format!("the status 0x{bits:X} picks more than one query"))
        } else if self.is_row_independent
            && (status - before).intersects(Status::SKIP_INSERT | Status::NO_MORE_ROWS)
        {
            Err(format!(
                "a row-independent transform may not return SkipInsert or NoMoreRows; \
                 take the flag off its class, or set {}",
                PARALLEL.set_to("false")
            ))
        } else {
            Ok(status)
        }
    }

    /// The error for the converter's last failure in this row, with what the transform said of it.
    fn conversion_error(&mut self, row: Option<u64>, records: &[String]) -> Option<RowError> {
        let (_, failure) = self.conversion.take().filter(|(failed, _)| *failed == row)?;
        let reasons: Vec<_> = records.iter().chain([&failure.reason]).map(String::as_str).collect();
        let mut error = RowError::new(Side::Transform, reasons.join("; "));
        error.column = self.destination.column_of(failure.binding).map(str::to_owned);
        error.value = failure.value;
        Some(error)
    }

    /// The error for a destination cell that the host will not take: the row's, or else the task's.
    #[cold]
    pub fn blame(&mut self, bad: BadCell, row: u64) -> Result<RowError, Error> {
        match bad {
            BadCell::Breach(cause) => Err(self.failure(Some(row), cause)),
            BadCell::Value(found) => {
                // A transform that ignores the converter's failure leaves only a marked cell.
                let explained =
                    self.conversion_error(Some(row), &[]).filter(|error| error.column == found.column);
                let mut error = explained.unwrap_or(found);
                error.transform = Some(self.name.clone());
                Ok(error)
            }
        }
    }

    #[cold]
    pub fn after_row_complete(
        &mut self,
        result: Result<HRESULT, String>,
        row: u64,
        log: Log<'_>,
    ) -> Result<(), Error> {
        let result = result.map_err(|breach| self.failure(Some(row), breach))?;
        self.check("OnRowComplete", result, Some(row), log).map(drop)
    }

    /// The status of OnPumpComplete changes nothing, but a reason that comes with it is not lost.
    pub(super) fn check_last_phase(&mut self, reply: Reply, log: Log<'_>) -> Result<(), Error> {
        let records = self.check("OnPumpComplete", reply.result, None, log)?;
        let status = Status::from_bits_retain(reply.status);
        if status.intersects(Status::ERROR | Status::ABORT_PUMP | Status::INFO) {
            let level = if status.intersects(Status::ERROR | Status::ABORT_PUMP) {
                LogLevel::Error
            } else {
                LogLevel::Info
            };
            records.into_iter().for_each(|text| log(self.log_line(level, None, text)));
        }
        Ok(())
    }

    /// Passes on a call's log lines, and gives its error records. A failed `HRESULT` is an error.
    pub(super) fn check(
        &mut self,
        method: &str,
        result: HRESULT,
        row: Option<u64>,
        log: Log<'_>,
    ) -> Result<Vec<String>, Error> {
        self.check_call(method, result, row, log).map_err(|message| self.failure(row, message))
    }

    pub(super) fn check_call(
        &mut self,
        method: &str,
        result: HRESULT,
        row: Option<u64>,
        log: Log<'_>,
    ) -> Result<Vec<String>, String> {
        let news = self.objects.take_news();
        for (level, text) in news.log {
            let level = [LogLevel::Debug, LogLevel::Info, LogLevel::Warning].get(level as usize).copied();
            log(self.log_line(level.unwrap_or(LogLevel::Error), row, text));
        }
        if let Some(failure) = news.conversion {
            self.conversion = Some((row, failure));
        }
        if result >= 0 {
            return Ok(news.records);
        }
        let mut reasons = news.records;
        reasons.extend(self.class.take_exception());
        reasons.extend(self.conversion_error(row, &[]).map(|error| error.to_string()));
        // The SDK reports its own set-up from these, and their names would only be in the way.
        if result == E_FAIL
            && !reasons.is_empty()
            && ["DescribeColumns", "IsRowIndependent"].contains(&method)
        {
            return Err(reasons.join("; "));
        }
        Err(explain_failed_call(method, result, &reasons))
    }

    fn method(&self, phase: Phases) -> &'static str {
        match phase {
            _ if self.faces().second.is_none() => "Execute",
            Phases::PRE_SOURCE_DATA => "PreSourceData",
            Phases::POST_SOURCE_DATA => "PostSourceData",
            Phases::ON_TRANSFORM_FAILURE => "OnTransformFailure",
            Phases::ON_INSERT_SUCCESS => "OnInsertSuccess",
            Phases::ON_INSERT_FAILURE => "OnInsertFailure",
            Phases::ON_BATCH_COMPLETE => "OnBatchComplete",
            _ => "the Transform phase",
        }
    }

    pub fn failure_in(&self, phase: Phases, row: Option<u64>, cause: &str) -> Error {
        self.failure(row, format!("{} failed: {cause}", self.method(phase)))
    }

    pub(super) fn failure(&self, row: Option<u64>, message: String) -> Error {
        Error::Transform { transform: self.name.clone(), row, message }
    }

    fn log_line(&self, level: LogLevel, row: Option<u64>, text: String) -> LogLine {
        LogLine::new(level, self.name.clone(), row, text)
    }
}

pub(super) fn explain_failed_call(method: &str, result: HRESULT, reasons: &[String]) -> String {
    let name = match result {
        E_NOTIMPL => "E_NOTIMPL, ",
        E_NOINTERFACE => "E_NOINTERFACE, ",
        E_POINTER => "E_POINTER, ",
        E_ABORT => "E_ABORT, ",
        E_FAIL => "E_FAIL, ",
        E_UNEXPECTED => "E_UNEXPECTED, ",
        E_OUTOFMEMORY => "E_OUTOFMEMORY, ",
        E_INVALIDARG => "E_INVALIDARG, ",
        DB_E_SCHEMAVIOLATION => "DB_E_SCHEMAVIOLATION, ",
        DB_E_CANTCONVERTVALUE => "DB_E_CANTCONVERTVALUE, ",
        DB_E_UNSUPPORTEDCONVERSION => "DB_E_UNSUPPORTEDCONVERSION, ",
        DB_E_ERRORSOCCURRED => "DB_E_ERRORSOCCURRED, ",
        DB_E_INTEGRITYVIOLATION => "DB_E_INTEGRITYVIOLATION, ",
        DB_E_DATAOVERFLOW => "DB_E_DATAOVERFLOW, ",
        _ => "",
    };
    let reasons = if reasons.is_empty() { String::new() } else { format!(": {}", reasons.join("; ")) };
    format!("{method} failed ({name}0x{result:08X}){reasons}")
}

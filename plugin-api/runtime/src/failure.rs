//! How a transform fails its whole task.

use std::fmt;

use dtspump_plugin::sys::*;

use crate::tracker::Method;

/// Why a transform ends its task. It displays as the cause alone, without the transform and the row.
#[derive(Clone, Debug)]
pub struct TransformError {
    /// The transform's name.
    pub transform: String,
    /// The source row in hand, if there was one.
    pub row: Option<u64>,
    /// What the transform did.
    pub cause: TransformErrorCause,
    /// The transform's error records and the host's findings, joined. It may be empty.
    pub reason: String,
}

/// What a transform did to end its task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransformErrorCause {
    /// A call returned a failed `HRESULT`.
    FailedCall {
        /// The call that failed.
        method: Method,
        /// The `HRESULT`, which is `E_UNEXPECTED` after an exception or a panic.
        result: HRESULT,
        /// Whether the call left an error record, a log line or a failed conversion.
        has_messages: bool,
    },
    /// The transform returned AbortPump.
    Aborted,
    /// The transform returned an error status from a phase that has no row to fail.
    ErrorStatus(Method),
    /// The transform returned a status that the contract does not allow.
    IllegalStatus(Method),
    /// The transform threw an exception or panicked as it was released.
    FailedRelease,
    /// The transform broke the contract in another way, such as with a cell that cannot be read.
    Breach,
}

impl TransformError {
    /// The `HRESULT` that tells the task's transforms how it ended.
    pub fn outcome(&self) -> HRESULT {
        if self.cause == TransformErrorCause::Aborted { E_ABORT } else { E_FAIL }
    }
}

impl fmt::Display for TransformError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        use TransformErrorCause::*;
        let reason = &self.reason;
        match self.cause {
            // The SDK reports its own set-up from these, and their names would only be in the way.
            FailedCall {
                method: Method::DescribeColumns | Method::IsRowIndependent, result: E_FAIL, ..
            } if !reason.is_empty() => formatter.write_str(reason),
            FailedCall { method, result, .. } => {
                let colon = if reason.is_empty() { "" } else { ": " };
                write!(formatter, "{method} failed ({}0x{result:08X}){colon}{reason}", result_name(result))
            }
            ErrorStatus(method) | IllegalStatus(method) => write!(formatter, "{method} failed: {reason}"),
            FailedRelease => write!(formatter, "Release failed: {reason}"),
            Aborted | Breach => formatter.write_str(reason),
        }
    }
}

fn result_name(result: HRESULT) -> &'static str {
    macro_rules! names {
        ($($name:ident)*) => { match result { $($name => concat!(stringify!($name), ", "),)* _ => "" } };
    }
    names! {
        E_NOTIMPL E_NOINTERFACE E_POINTER E_ABORT E_FAIL E_UNEXPECTED E_OUTOFMEMORY E_INVALIDARG
        DB_E_SCHEMAVIOLATION DB_E_CANTCONVERTVALUE DB_E_UNSUPPORTEDCONVERSION DB_E_ERRORSOCCURRED
        DB_E_INTEGRITYVIOLATION DB_E_DATAOVERFLOW
    }
}

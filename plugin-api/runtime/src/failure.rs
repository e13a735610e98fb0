//! How a transform fails one row, or the whole task.

use std::fmt;

use dtspump_plugin::Value;
use dtspump_plugin::sys::*;

use crate::tracker::Method;
use crate::variables::text_form;

/// Why one row did not get through the transforms.
// Boxed, so that the results that hot loops return stay small.
#[derive(Clone, Debug)]
pub struct RowFailure(pub Box<RowFailureDetails>);

/// The parts of a [`RowFailure`].
#[derive(Clone, Debug)]
pub struct RowFailureDetails {
    /// Whether a source value could not be given to a transform, so that no transform is at fault.
    pub is_in_source: bool,
    /// The name of the transform that failed the row.
    pub transform: Option<String>,
    /// The column at fault, if that is known.
    pub column: Option<String>,
    /// The start of the value at fault, if that is known.
    pub value: Option<String>,
    /// The cause, and the way out.
    pub message: String,
    /// Whether `message` is a reason that was given, and not a remark that there was none.
    pub has_reason: bool,
    /// Whether the row itself belongs in the rejects. A transform may ask that only the reason is kept.
    pub keeps_row: bool,
}

impl RowFailure {
    #[cold]
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(RowFailureDetails {
            is_in_source: false,
            transform: None,
            column: None,
            value: None,
            message: message.to_string(),
            has_reason: true,
            keeps_row: true,
        }))
    }

    #[cold]
    pub(crate) fn in_column(column: &str, value: Value<'_>, message: &dyn fmt::Display) -> Self {
        let mut failure = Self::new(message);
        (failure.0.column, failure.0.value) = (Some(column.to_owned()), excerpt(value));
        failure
    }

    /// The failure of a row whose source `value` cannot be given to a transform.
    #[cold]
    pub fn in_source(column: &str, value: Value<'_>, message: &dyn fmt::Display) -> Self {
        let mut failure = Self::in_column(column, value, message);
        failure.0.is_in_source = true;
        failure
    }
}

impl fmt::Display for RowFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RowFailureDetails { column, value, message, .. } = &*self.0;
        match (column, value) {
            (Some(column), Some(value)) => write!(formatter, "column {column}, value {value:?}: {message}"),
            (Some(column), None) => write!(formatter, "column {column}: {message}"),
            (None, Some(value)) => write!(formatter, "value {value:?}: {message}"),
            (None, None) => formatter.write_str(message),
        }
    }
}

/// The first 200 characters of a value's text, for a message. NULL has none.
fn excerpt(value: Value<'_>) -> Option<String> {
    let cut = |text: &str| match text.char_indices().nth(200) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    };
    match value {
        Value::Null => None,
        Value::Text(text) => Some(cut(text)),
        _ => Some(cut(&text_form(value))),
    }
}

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

//! Why one row failed, at its source, in a transform or at its destination.

use std::fmt;
use std::ops::{Deref, DerefMut};

use dtspump_plugin::Value;
use serde::{Deserialize, Serialize};

use crate::variables::text_form;

/// The step at which a row failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// Reading the row.
    Source,
    /// Transforming the row.
    Transform,
    /// Converting the row for the destination, or writing it.
    Destination,
}

impl Side {
    /// The step's name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Transform => "transform",
            Self::Destination => "destination",
        }
    }
}

/// The source row that an error is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedRow {
    /// Each column's name, and its value as text. It is empty if the row could not be read.
    pub values: Vec<(String, Option<String>)>,
    /// A row that could not be read, as a rejects file would have it.
    pub record: Option<String>,
}

/// What a source gives for a row that has no values at all, which is skipped and does not fail.
#[cold]
pub fn empty_row() -> RowError {
    let mut error = RowError::new(Side::Source, "");
    error.is_empty_row = true;
    error
}

/// Whether the transform that failed a row, or the converter, has said why.
pub fn has_reason(error: &RowError) -> bool {
    !error.lacks_reason
}

/// One of the `values` of a [`FailedRow`].
pub fn failed_value(name: &str, value: Value<'_>) -> (String, Option<String>) {
    (name.to_owned(), (value != Value::Null).then(|| text_form(value)))
}

/// Why one row failed.
// Boxed, so that the results that hot loops return stay small.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RowError(Box<RowErrorDetails>);

/// The parts of a [`RowError`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RowErrorDetails {
    /// The source, as messages show it.
    #[serde(skip)]
    pub source: String,
    /// The file that has the row, if the source is several files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The source row, from 1. It is 0 for a header or footer row.
    pub row: u64,
    /// The line on which the row starts, if the source is a text file.
    pub line: Option<u64>,
    /// The step at which the row failed.
    pub side: Side,
    /// The transform that failed the row.
    pub transform: Option<String>,
    /// The column at fault, if that is known.
    pub column: Option<String>,
    /// The value at fault, or its first 200 characters.
    pub value: Option<String>,
    /// The cause, and the way out.
    pub message: String,
    /// Whether the row itself belongs in the rejects. A transform may ask that only the reason is kept.
    #[serde(skip)]
    pub keeps_row: bool,
    /// The row itself, if the observer wants it.
    #[serde(skip)]
    pub failed_row: Option<FailedRow>,
    /// Whether this failure is one more than `max_errors` allows.
    #[serde(skip)]
    pub stops_task: bool,
    /// Whether the source found the row to have no values at all, so that it is skipped and does not fail.
    #[serde(skip)]
    pub is_empty_row: bool,
    /// Whether `message` only remarks that the transform gave no reason.
    #[serde(skip)]
    pub(crate) lacks_reason: bool,
}

impl RowError {
    /// An error that has only its step and its message. A run fills in the source and the row.
    #[cold]
    pub fn new(side: Side, message: impl fmt::Display) -> Self {
        Self(Box::new(RowErrorDetails {
            source: String::new(),
            file: None,
            row: 0,
            line: None,
            side,
            transform: None,
            column: None,
            value: None,
            message: message.to_string(),
            keeps_row: true,
            failed_row: None,
            stops_task: false,
            is_empty_row: false,
            lacks_reason: false,
        }))
    }

    /// The error for a NULL in a column that is NOT NULL.
    #[cold]
    pub fn null_in(side: Side, column: &str) -> Self {
        Self::new(side, "the value is NULL and the column is NOT NULL; fill it in, or let the column be NULL")
            .in_column(column)
    }

    /// Names the column at fault.
    #[cold]
    pub fn in_column(mut self, column: &str) -> Self {
        self.column = Some(column.to_owned());
        self
    }

    /// Adds the value at fault, or its first 200 characters, unless it is NULL.
    #[cold]
    pub fn with_value(mut self, value: Value<'_>) -> Self {
        self.value = excerpt(value).or(self.value.take());
        self
    }
}

/// A value as a message quotes it, or `None` for NULL. Redaction knows a secret that was cut short by the dots.
pub(crate) fn excerpt(value: Value<'_>) -> Option<String> {
    let text = match value {
        Value::Null => return None,
        Value::Text(text) => text,
        _ => &text_form(value),
    };
    let first_left_out = text.char_indices().nth(200);
    Some(first_left_out.map_or_else(|| text.to_owned(), |(cut, _)| format!("{}...", &text[..cut])))
}

impl Deref for RowError {
    type Target = RowErrorDetails;

    fn deref(&self) -> &RowErrorDetails {
        &self.0
    }
}

impl DerefMut for RowError {
    fn deref_mut(&mut self) -> &mut RowErrorDetails {
        &mut self.0
    }
}

impl fmt::Display for RowError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = [
            (!self.source.is_empty()).then(|| self.source.clone()),
            self.line.map(|line| format!("line {line}")),
            (self.row > 0).then(|| format!("row {}", self.row)),
            self.transform.as_ref().map(|transform| format!("transform {transform}")),
            self.column.as_ref().map(|column| format!("column {column}")),
            self.value.as_ref().map(|value| format!("value {value:?}")),
        ];
        let place: Vec<_> = place.into_iter().flatten().collect();
        let colon = if place.is_empty() { "" } else { ": " };
        write!(formatter, "{}{colon}{}", place.join(", "), self.message)
    }
}

//! The conversion between Arrow arrays and the pump's rows.
//!
//! A source leaves its [`Arrays`] in the chunk, and a value is converted only when something asks for it.
//! A destination's encoder fills [`Builders`], which become arrays.

mod build;
mod builder;
mod calendar;
mod column;
mod content;
mod json;
mod nest;
mod read;

use std::collections::HashMap;

use arrow_schema::Field;
pub use build::{Builders, Resolution, field_for};
pub use content::with_wide_decimal;
use dtspump_plugin::DataType;
pub use read::{Arrays, column_of, size_of_values};

/// Whether the text form of a type's values is never empty, and has only a figure's characters.
pub fn is_figure(data_type: DataType) -> bool {
    !matches!(data_type, DataType::Text { .. } | DataType::Binary { .. })
}

const EXTENSION_KEY: &str = "ARROW:extension:name";

/// What a field's fixed-size binary values, or its strings, stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extension {
    Uuid,
    Json,
    /// Parquet's old timestamp: nanoseconds of the day, then the Julian day.
    Int96,
    /// Parquet's interval: months, days and milliseconds.
    Interval,
}

impl Extension {
    fn name(self) -> &'static str {
        match self {
            Self::Uuid => "arrow.uuid",
            Self::Json => "arrow.json",
            Self::Int96 => "dtspump.int96",
            Self::Interval => "dtspump.interval",
        }
    }

    pub fn of(field: &Field) -> Option<Self> {
        let name = field.metadata().get(EXTENSION_KEY)?;
        [Self::Uuid, Self::Json, Self::Int96, Self::Interval].into_iter().find(|it| it.name() == name)
    }

    pub fn mark(self, field: Field) -> Field {
        field.with_metadata(HashMap::from([(EXTENSION_KEY.to_owned(), self.name().to_owned())]))
    }
}

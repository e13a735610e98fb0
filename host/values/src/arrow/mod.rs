//! The conversion between Arrow arrays and values.
//!
//! An [`ArrayReader`] shares an array's buffers, and converts a value only when something asks for it. An
//! [`ArrayBuilder`] gathers values for a new array.

mod builder;
mod calendar;
mod fields;
mod nested_builder;
mod nested_reader;
mod reader;

pub use builder::{ArrayBuilder, TimeNeeds};
pub use calendar::tick_nanos;
use dtspump_plugin::DataType;
pub use fields::{Extension, Resolution, content_of, field_for, with_wide_decimal};
pub use nested_builder::ContentWriter;
pub use reader::{ArrayReader, UnreadableColumn, size_of_values};

/// Whether a type is neither text nor binary. The text form of its values is then never empty, and has only the
/// characters of numbers and dates.
pub fn is_fixed_size(data_type: DataType) -> bool {
    !matches!(data_type, DataType::Text { .. } | DataType::Binary { .. })
}

//! Write dtspump transforms in safe Rust.

pub mod cell;
pub mod com;
mod date_format;
mod flags;
mod schema;
mod type_name;
mod value;

pub use date_format::{DateFormat, DateFormatError};
pub use dtspump_sys as sys;
pub use flags::{Phases, Status, TransformFlags};
pub use jiff;
pub use schema::{ConvertFlags, SchemaMismatch, can_convert, check_schema};
pub use type_name::{ColumnType, ParseTypeError};
pub use value::{Column, DataType, Decimal, Value};

//! Write dtspump transforms in safe Rust.

mod flags;
mod value;

pub use flags::{Phases, Status, TransformFlags};
pub use jiff;
pub use value::{Column, DataType, Decimal, Value};

//! Write dtspump transforms in safe Rust.
//!
//! Implement [`Transform`], name it in [`export!`], and build the crate as a `cdylib`.
//!
//! ```
//! use dtspump_plugin::{Error, Host, Result, Row, Schema, Status, Transform};
//!
//! #[derive(serde::Deserialize)]
//! struct Scale {
//!     factor: i64,
//! }
//!
//! impl Transform for Scale {
//!     const NAME: &str = "scale";
//!     const ROW_INDEPENDENT: bool = true;
//!     type Parameters = Self;
//!
//!     fn new(parameters: Self, _: &Host) -> Result<Self> {
//!         Ok(parameters)
//!     }
//!
//!     fn validate(&mut self, schema: &Schema) -> Result<()> {
//!         schema.expect_columns(1, 1)
//!     }
//!
//!     fn transform(&mut self, row: &mut Row) -> Result<Status> {
//!         if let Some(number) = row.source.get::<i64>(0)? {
//!             let product = number.checked_mul(self.factor).ok_or_else(|| Error::row("it is too large"))?;
//!             row.destination.set(0, product)?;
//!         }
//!         Ok(Status::OK)
//!     }
//! }
//!
//! dtspump_plugin::export!(Scale);
//! ```
//!
//! The modules [`com`], [`cell`] and [`sys`] are the layers below, which most plugins never need.

#![deny(missing_docs)]

pub mod cell;
mod columns;
pub mod com;
mod date_format;
mod error;
mod export;
mod flags;
mod host;
mod layout;
mod lookup;
mod parameters;
mod row;
mod schema;
mod transform;
mod type_name;
mod value;

pub use columns::Schema;
pub use date_format::{DateFormat, DateFormatError, DateWords};
pub use dtspump_sys as sys;
pub use error::{Error, Result};
pub use export::Plugin;
pub use flags::{Phases, Status, TransformFlags};
pub use host::{ErrorRecord, Host, Level, Variable};
pub use jiff;
pub use lookup::Lookup;
pub use row::{Destination, FromCell, PhaseInfo, Row, Source};
pub use schema::{ConvertFlags, SchemaMismatch, can_convert, check_schema};
pub use transform::{Output, SavedState, Transform};
pub use type_name::{ColumnType, ParseTypeError};
pub use value::{Column, DataType, Decimal, Value};

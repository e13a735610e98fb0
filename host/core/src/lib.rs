//! What every part of the host shares: rows and columns, the connector traits, errors, reports and the system.

pub mod caller;
pub mod connector;
pub mod crash;
pub mod database;
pub mod error;
pub mod feature;
pub mod files;
pub mod mutex;
pub mod os;
pub mod protocol;
pub mod report;
pub mod rows;
pub mod simd;

pub use dtspump_package::redact;
pub use dtspump_values::{arrow, nested};

//! Parquet files.

mod backlog;
mod bytes;
mod destination;
mod footer;
mod row_group;
mod schema;
mod source;
mod writer;

pub use destination::open_destination;
pub use source::open_source;

//! Sources and destinations on any database, and the dialects that several connectors share.

mod connector;
mod destination;
mod overlap;
pub mod postgres_catalog;
pub mod postgres_values;
mod source;
mod sparse;
mod sql_task;
mod text_rows;

pub use connector::{Access, DatabaseConnector};
pub use destination::open_destination;
pub use source::{only_table, open_source};
pub use sql_task::SqlTask;
pub use text_rows::TextRows;

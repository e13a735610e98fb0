//! What the database connectors share: a table or a query as a task's end, and the dialects of SQL.

mod connector;
mod destination;
pub mod dialect;
mod load;
mod overlap;
mod runner;
mod session;
mod source;
mod sparse;
mod spool;
mod statements;
mod values;

pub use connector::{Access, DatabaseConnector, Databases, Opened};
pub use destination::open_destination;
pub use load::Load;
pub use runner::{SqlRunner, TextRows, ask, finds_row, text_rows};
pub use session::{Contention, DatabaseSession, Extractor, Loader, RefusedRows, ServerIdentity, SourceQuery};
pub use source::{JoinOnDrop, only_table, open_source};
pub use statements::{RowStatement, StatementBatch};
pub use values::{CellEncoder, ValueEncoder, has_zone};

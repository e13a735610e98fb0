//! What a database connector states about itself, so that no other code asks which one it is.

use crate::rows::CHUNK_BYTES;

/// What the engine must know of a kind of database. All of this is known before there is a connection.
#[derive(Clone, Copy)]
pub struct Capabilities {
    /// The size of the chunks in which the database is best loaded.
    pub chunk_bytes: usize,
    /// Whether any column takes a value of any type, so that a source's types must be inferred.
    pub is_dynamically_typed: bool,
    /// Whether a transaction locks the whole database. One transaction then saves many statements their own
    /// locking, and a table that is made or dropped in it holds up nobody who was not waiting already.
    pub locks_whole_database: bool,
    /// Whether `StatementInfo::writes` is set for every statement that writes.
    pub reports_all_writes: bool,
    /// Whether a statement such as CREATE TABLE is sure to be undone with its transaction.
    pub has_transactional_ddl: bool,
    /// Whether names that differ only in the case of ASCII letters are one table, even in quotes.
    pub ignores_case_of_names: bool,
    /// Whether a query is sure to take `LIMIT`, without which a count of the first rows scans the whole table.
    pub has_limit_clause: bool,
    /// Whether the connector loads another maker's library into the process, which may crash it.
    pub loads_drivers: bool,
}

impl Capabilities {
    /// The capabilities that are safe to assume of any server. Each connector states how it differs.
    pub const BASELINE: Self = Self {
        chunk_bytes: CHUNK_BYTES,
        is_dynamically_typed: false,
        locks_whole_database: false,
        reports_all_writes: false,
        has_transactional_ddl: false,
        ignores_case_of_names: false,
        has_limit_clause: false,
        loads_drivers: false,
    };
}

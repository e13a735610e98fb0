//! Packages: what to pump from where to where, read from TOML or built in code.

mod connection;
pub mod content;
mod error;
mod format_keys;
mod located;
mod password;
mod read;
pub mod redact;
mod resolve;
mod schema;
mod secret_lines;
mod spec;
mod suggest;
mod template;
#[cfg(test)]
mod tests;
mod validate;
mod values;
mod variables;
mod write;
#[cfg(test)]
mod write_tests;

pub use connection::{ConnectionString, DatabaseAddress, DatabaseLocation, Location, path_of, server_of};
pub use dtspump_runtime::keys;
pub use error::{Checked, Origin, PackageError, Span};
pub use located::Located;
pub use password::{
    ODBC_SECRET_KEYS, ODBC_SHOWN_KEYS, hide_passwords, odbc_pairs, passwords_in_connection, replace_passwords,
};
pub use resolve::ResolvedTask;
pub use spec::{
    DestinationSpec, EndSpec, LookupSpec, Names, Package, Queries, QuerySpec, SourceSpec, SqlSpec, Task,
    TaskKind, TaskSpec, TextOptions, TransformSpec,
};
pub use suggest::{nearest, some_of};
pub use template::literal_path;
pub use values::variables::{VariableSpec, parse_parameters};
pub use values::{
    Compression, Encoding, FileFormat, Format, MaxErrors, Mode, Quote, Separator, TextBinding, Types,
};

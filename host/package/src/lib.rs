//! Packages: what to pump from where to where, read from TOML or built in code.

mod connection;
pub mod content;
mod database;
mod error;
mod format;
mod format_keys;
mod located;
mod password;
mod queries;
mod read;
pub mod redact;
mod resolve;
mod schema;
mod secret_lines;
mod spec;
mod suggest;
mod task_kind;
mod tasks;
mod template;
#[cfg(test)]
mod tests;
mod validate;
mod values;
mod variables;
mod write;
#[cfg(test)]
mod write_tests;

pub use connection::ConnectionString;
pub use database::{DatabaseAddress, DatabaseLocation, path_of, server_of};
pub use error::{Origin, PackageError};
pub use format::{Compression, FileFormat, Format};
pub use located::{Located, Span};
pub use password::{ODBC_SHOWN_KEYS, add_passwords, odbc_pairs, passwords_in_text};
pub use password::{hide_passwords, passwords_in_connection, replace_passwords};
pub use queries::{Queries, QuerySpec};
pub use resolve::{Location, ResolvedTask};
pub use spec::{
    DestinationSpec, EndSpec, LookupSpec, Names, Package, SourceSpec, Task, TextOptions, TransformSpec, Types,
};
pub use suggest::{nearest, some_of, suggestion};
pub use task_kind::{SqlSpec, TaskKind, TaskSpec};
pub use template::literal_path;
pub use values::{Encoding, MaxErrors, Mode, Quote, Separator, TextBinding};
pub use variables::{VariableSpec, parse_parameters};

impl Package {
    /// Gives an error this package's text, so that it can name and quote its line.
    pub fn locate(&self, error: PackageError) -> PackageError {
        PackageError { origin: error.origin.or_else(|| self.origin.clone()), ..error }
    }
}

//! Packages: what to pump from where to where, read from TOML or built in code.
//!
//! ```
//! use dtspump::package::{Format, Location, Package};
//!
//! let text = r#"
//!     [[task]]
//!     source = { file = "${DAY}.csv" }
//!     destination = { file = "clean.tsv" }
//! "#;
//! let package = Package::from_toml(text, "jobs/nightly.toml")?;
//! let variables = package.start_variables(&[("DAY".into(), "monday".into())])?;
//! let task = package.resolve(0, &variables)?;
//! assert_eq!(*task.source, Location::File("jobs/monday.csv".into(), Format::Csv));
//! # Ok::<(), dtspump::package::PackageError>(())
//! ```

pub use dtspump_package::keys::{KeyNames, with_key_names};
pub use dtspump_package::{
    Compression, ConnectionString, DestinationSpec, Encoding, EndSpec, FileFormat, Format, Located, Location,
    LookupSpec, MaxErrors, Mode, Names, Origin, Package, PackageError, Queries, QuerySpec, Quote,
    ResolvedTask, Separator, SourceSpec, Span, Task, TaskKind, TextBinding, TextOptions, TransformSpec,
    Types, VariableSpec, hide_passwords, literal_path, parse_parameters, passwords_in_connection,
    replace_passwords,
};

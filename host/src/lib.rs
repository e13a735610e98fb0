//! A data pump that runs your own native code on every row.
//!
//! Read a [`Package`](package::Package), or build one in code, and run it as a [`Job`]:
//!
//! ```
//! use dtspump::package::Package;
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("in.csv"), "id,city\n1,Oslo\n")?;
//! let text = r#"
//!     [[task]]
//!     source = { file = "in.csv" }
//!     destination = { file = "out.csv" }
//!     transform = [{ plugin = "upper", columns = ["city"] }]
//! "#;
//! let package = Package::from_toml(text, folder.path().join("job.toml"))?;
//!
//! let report = dtspump::Job::new(&package).run();
//! assert!(report.status.is_success());
//! assert_eq!(std::fs::read_to_string(folder.path().join("out.csv"))?, "id,city\n1,OSLO\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Cargo features
//!
//! All are on by default. A job that needs one that is off fails with an error that names it.
//!
//! | Feature | What it adds |
//! |---|---|
//! | `arrow` | Rows from and to the program's own memory: the module `stream` |
//! | `cli` | The command: the module `cli` |
//! | `compression` | Text files in gzip and zstd |
//! | `excel`, `parquet` | Those formats |
//! | `jscript`, `vbscript` | The script engines |
//! | `odbc`, `postgres`, `sqlite` | Those databases |

#![warn(missing_docs)]

pub use dtspump_api::*;
#[cfg(feature = "cli")]
pub use dtspump_cli as cli;

#[cfg(all(doctest, feature = "arrow"))]
#[doc = include_str!("../../docs/embedding.md")]
struct EmbeddingManual;

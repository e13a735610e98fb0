//! Unit tests for dtspump transforms: rows in and out, with no files and no database.
//!
//! The transform is called through its table of C functions, and gets the host's own order of calls, cells,
//! converter, variables and lookup objects. A [`Setup`] stands for the package, and starts a [`Pump`].
//!
//! ```
//! use dtspump_plugin::{Host, Lookup, Result, Row, Schema, Status, Transform};
//! use dtspump_test::{Null, Setup, values};
//!
//! struct Region(Lookup);
//!
//! impl Transform for Region {
//!     const NAME: &str = "region";
//!     type Parameters = ();
//!
//!     fn new((): (), host: &Host) -> Result<Self> {
//!         Ok(Self(host.lookup("regions")?))
//!     }
//!
//!     fn validate(&mut self, schema: &Schema) -> Result<()> {
//!         schema.expect_columns(1, 1)
//!     }
//!
//!     fn transform(&mut self, row: &mut Row) -> Result<Status> {
//!         let name: Option<String> = self.0.get(&[row.source.value(0)?])?;
//!         row.destination.set(0, name.as_deref())?;
//!         Ok(Status::OK)
//!     }
//! }
//!
//! let mut pump = Setup::new::<Region>()
//!     .source("zone int32")
//!     .destination("region text(5)")
//!     .lookup("regions", [(values![1], values!["North"]), (values![2], values!["South-west"])])
//!     .start()?;
//! pump.expect(values![1], values!["North"]);
//! pump.expect(values![9], values![Null]);
//! assert!(pump.expect_failure(values![2]).contains("5"));
//! # Ok::<(), dtspump_test::Error>(())
//! ```

#![deny(missing_docs)]

mod cells;
mod driver;
mod lookup;
mod pump;
mod setup;

pub use cells::{Cells, columns};
pub use driver::Driver;
pub use dtspump_plugin::Value;
pub use dtspump_plugin::Value::Null;
use dtspump_runtime::failure::{TransformError, TransformErrorCause};
pub use dtspump_runtime::variables::Parameter;
pub use pump::{Outcome, Pump};
pub use setup::Setup;

/// What would have failed the task: a refused parameter or schema, a fatal error, or a panic.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(
    /// The message.
    pub String,
);

/// The transform's own words, where it gave any.
impl From<TransformError> for Error {
    fn from(error: TransformError) -> Self {
        Self(match error.cause {
            TransformErrorCause::Aborted => {
                format!("the transform aborted the task. {error}").trim_end().into()
            }
            _ if error.reason.is_empty() => error.to_string(),
            _ => error.reason,
        })
    }
}

/// An array of [`Value`]s of any types, as in `values![7, "text", Null]`.
#[macro_export]
macro_rules! values {
    ($($value:expr),* $(,)?) => {
        [$($crate::Value::from($value)),*]
    };
}

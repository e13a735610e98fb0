//! Decides, before any row moves, which columns there are and what feeds each.

mod destination;
mod source;
mod usage;

pub use destination::{ColumnUsage, OutputColumn, ValueOrigin, plan_destination};
pub use source::SourcePlan;
pub use usage::column_usage;

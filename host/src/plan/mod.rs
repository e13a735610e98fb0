//! Decides, before any row moves, which columns there are and what feeds each.

mod destination;
mod names;
mod source;

pub use destination::{Claim, Written, plan_destination};
pub use names::Names;
pub use source::SourcePlan;

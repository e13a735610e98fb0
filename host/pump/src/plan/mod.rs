//! Decides, before any row moves, which columns there are and what feeds each.

mod claim;
mod destination;
mod source;

pub use claim::claim;
pub use destination::{Claim, Making, Written, plan_destination};
pub use source::SourcePlan;

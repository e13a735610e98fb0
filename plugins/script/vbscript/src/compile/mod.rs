//! From the syntax tree to operations. Every name that can be settled here is.

mod assignments;
mod calls;
mod declarations;
mod emitter;
mod expressions;
mod names;
mod statements;
mod usage;

pub(crate) use declarations::{expression, module};

//! Where a lookup's answers come from.

use std::sync::Arc;

use dtspump_plugin::Value;
use dtspump_plugin::com::{ComError, Variant};

/// One of a task's lookups, which all of its threads share.
pub trait Lookup: Send + Sync {
    /// What transforms call it.
    fn name(&self) -> &str;
    /// The most answers to keep.
    fn cache(&self) -> usize;
    /// What runs it on this thread.
    fn statement(self: Arc<Self>) -> Box<dyn Statement>;
}

/// A [`Lookup`] on one thread.
pub trait Statement {
    /// Gives the [answer](answer_of) for `keys`, and the number of rows found or changed.
    fn run(&mut self, keys: &[Value<'_>]) -> Result<(Variant, u64), ComError>;

    /// Whether earlier answers have been made void since this was last called.
    fn take_staleness(&mut self) -> bool {
        false
    }
}

/// The first row found as an answer: Empty for none, the value for one column, an array for several.
pub fn answer_of<'a>(row: impl Iterator<Item = Value<'a>>) -> Variant {
    let mut values = row.map(Variant::from_value);
    match (values.next(), values.next()) {
        (Some(first), Some(second)) => Vec::from_iter([first, second].into_iter().chain(values)).into(),
        (only, _) => only.unwrap_or_default(),
    }
}

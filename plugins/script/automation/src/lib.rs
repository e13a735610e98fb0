//! What VBScript and JScript have in common below the DTS object model: OLE Automation's values,
//! conversions and late-bound objects.
//!
//! Everything here belongs to one thread, as a transform instance does.

#![forbid(unsafe_code)]

mod cell;
mod coerce;
mod date;
mod date_text;
mod decimal;
mod dictionary;
mod error;
mod float;
mod locale;
mod number_text;
mod regexp;
mod text;
mod variant;

pub use date::Date;
pub use date_text::{DateStyle, full_year};
pub use decimal::{Decimal, Rounding};
pub use dictionary::Dictionary;
pub use error::{Error, ErrorDetails, Fault, Position, Result, Severity};
pub use locale::Locale;
pub use regexp::RegExp;
pub use text::{Text, Units};
pub use variant::Variant;
pub use variant::array::Array;
pub use variant::object::{Arguments, Items, MemberId, Object, ObjectRef};

/// Runs `work` with room on the stack. Scripts choose how deep values and calls nest, and the
/// embedder chooses the thread, so every recursion that a script controls goes through here.
#[inline]
pub fn with_stack_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(512 << 10, 8 << 20, work)
}

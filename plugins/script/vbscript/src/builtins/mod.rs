//! The built-in functions and constants.

mod bytes;
mod constants;
mod dates;
mod environment;
mod format;
mod math;
mod search;
mod strings;
mod types;

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use dtspump_automation::{Arguments, Fault, Result, Variant};
use foldhash::HashMap;

pub(crate) use constants::constant;
pub(crate) use environment::{CallContext, Random};

pub(crate) struct Builtin {
    /// The function's name, in lower case.
    pub name: &'static str,
    pub arity: RangeInclusive<usize>,
    pub objects: ObjectPassing,
    pub body: Body,
}

/// What a function gets when an argument is an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ObjectPassing {
    /// The object's default value.
    Resolved,
    /// The object's default value, or the object itself if it has none.
    ResolvedIfPossible,
    /// The object; but of a cell, the value.
    Kept,
    /// The object, even that of a cell.
    Inspected,
}

type PureFunction = fn(Arguments<'_>) -> Result<Variant>;
type ImpureFunction = fn(CallContext<'_>, Arguments<'_>) -> Result<Variant>;

pub(crate) enum Body {
    /// A function that has no effect, depends on its arguments alone, and gives no object.
    Pure(PureFunction),
    Impure(ImpureFunction),
    // The rest compile or find code, so only the interpreter can run them.
    Eval,
    Execute,
    ExecuteGlobal,
    GetRef,
}

const fn pure(name: &'static str, arity: RangeInclusive<usize>, body: PureFunction) -> Builtin {
    Builtin { name, arity, objects: ObjectPassing::Resolved, body: Body::Pure(body) }
}

const fn impure(name: &'static str, arity: RangeInclusive<usize>, body: ImpureFunction) -> Builtin {
    Builtin { name, arity, objects: ObjectPassing::Resolved, body: Body::Impure(body) }
}

/// The function with this name, in lower case.
pub(crate) fn function(name: &str) -> Option<&'static Builtin> {
    static BY_NAME: LazyLock<HashMap<&str, &Builtin>> = LazyLock::new(|| {
        let topics = [
            bytes::FUNCTIONS,
            dates::FUNCTIONS,
            environment::FUNCTIONS,
            format::FUNCTIONS,
            math::FUNCTIONS,
            search::FUNCTIONS,
            strings::FUNCTIONS,
            types::FUNCTIONS,
        ];
        topics.into_iter().flatten().map(|function| (function.name, function)).collect()
    });
    BY_NAME.get(name).copied()
}

/// An integer argument that must lie in `range`. With a `default` it may be left out.
#[inline]
fn integer_in(
    arguments: Arguments<'_>,
    index: usize,
    range: RangeInclusive<i32>,
    default: Option<i32>,
) -> Result<i32> {
    let number = match default {
        Some(default) => arguments.long_or(index, default)?,
        None => arguments.long(index)?,
    };
    if range.contains(&number) { Ok(number) } else { Err(out_of_range(index, number, range)) }
}

#[cold]
fn out_of_range(index: usize, number: i32, range: RangeInclusive<i32>) -> dtspump_automation::Error {
    let (least, most) = range.into_inner();
    let wanted =
        if most == i32::MAX { format!("{least} or more") } else { format!("from {least} to {most}") };
    Fault::InvalidArgument.because(format_args!("argument {} is {number}, and must be {wanted}", index + 1))
}

/// An argument that is a length.
#[inline]
fn length(arguments: Arguments<'_>, index: usize, default: Option<i32>) -> Result<usize> {
    integer_in(arguments, index, 0..=i32::MAX, default).map(|length| length as usize)
}

/// An argument that is a position from 1, as an index from 0.
#[inline]
fn start(arguments: Arguments<'_>, index: usize, default: Option<i32>) -> Result<usize> {
    integer_in(arguments, index, 1..=i32::MAX, default).map(|position| position as usize - 1)
}

/// Whether any of these arguments is Null.
#[inline]
fn has_null(arguments: &[Variant]) -> bool {
    arguments.iter().any(Variant::is_null)
}

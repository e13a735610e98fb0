//! Conversions, questions about subtypes, and arrays.

use dtspump_automation::{Arguments, Date, Fault, Result, Variant};

use super::{Builtin, ObjectPassing, PureFunction, pure};

/// A function that asks about a value, and so also takes an object that has none.
const fn question(name: &'static str, body: PureFunction) -> Builtin {
    Builtin { objects: ObjectPassing::ResolvedIfPossible, ..pure(name, 1..=1, body) }
}

/// A function that asks about an object itself.
const fn inspection(name: &'static str, body: PureFunction) -> Builtin {
    Builtin { objects: ObjectPassing::Inspected, ..pure(name, 1..=1, body) }
}

pub(super) const FUNCTIONS: &[Builtin] = &[
    pure("cbool", 1..=1, |it| it.value(0)?.to_bool(it.locale).map(Variant::Boolean)),
    pure("cbyte", 1..=1, |it| it.value(0)?.to_byte(it.locale).map(Variant::Byte)),
    pure("ccur", 1..=1, |it| it.value(0)?.to_currency(it.locale).map(Variant::Currency)),
    pure("cdate", 1..=1, |it| it.value(0)?.to_date(it.locale).map(Variant::Date)),
    pure("cdbl", 1..=1, |it| it.value(0)?.to_double(it.locale).map(Variant::Double)),
    pure("cint", 1..=1, |it| it.value(0)?.to_integer(it.locale).map(Variant::Integer)),
    pure("clng", 1..=1, |it| it.long(0).map(Variant::Long)),
    pure("csng", 1..=1, |it| it.value(0)?.to_single(it.locale).map(Variant::Single)),
    pure("cstr", 1..=1, |it| it.value(0)?.to_text(it.locale).map(Variant::String)),
    inspection("isobject", |it| Ok(it.value(0)?.is_object().into())),
    inspection("typename", |it| Ok(it.values[0].type_name().into())),
    question("vartype", |it| Ok(it.values[0].var_type().into())),
    question("isnull", |it| Ok(it.value(0)?.is_null().into())),
    question("isempty", |it| Ok(matches!(it.value(0)?, Variant::Empty).into())),
    question("isnumeric", |it| Ok(it.value(0)?.is_numeric(it.locale).into())),
    question("isdate", is_date),
    question("isarray", |it| Ok(matches!(it.value(0)?, Variant::Array(_) | Variant::Bytes(_)).into())),
    Builtin {
        objects: ObjectPassing::Kept,
        ..pure("array", 0..=usize::MAX, |it| Ok(Variant::array(it.values.to_vec())))
    },
    pure("lbound", 1..=2, |it| dimension_length(it).map(|_| Variant::Long(0))),
    pure("ubound", 1..=2, |it| dimension_length(it).map(|length| Variant::Long(length as i32 - 1))),
];

fn is_date(arguments: Arguments<'_>) -> Result<Variant> {
    Ok(Variant::Boolean(match arguments.value(0)? {
        Variant::String(text) => Date::is_readable(text, arguments.locale),
        other => matches!(other, Variant::Date(_)),
    }))
}

#[inline]
fn dimension_length(arguments: Arguments<'_>) -> Result<usize> {
    let dimension = arguments.long_or(1, 1)?;
    let length = match arguments.value(0)? {
        Variant::Array(array) => array.length((dimension as usize).wrapping_sub(1)),
        Variant::Bytes(bytes) => (dimension == 1).then_some(bytes.len()),
        other => return Err(other.error(Fault::TypeMismatch, "is not an array")),
    };
    length.ok_or_else(|| {
        Fault::SubscriptOutOfRange.because(format_args!("the array has no dimension {dimension}"))
    })
}

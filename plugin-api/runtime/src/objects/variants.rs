//! Parameters and variables as `VARIANT`s.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use dtspump_plugin::com::{Com, ComError, Contents, Variant};
use dtspump_plugin::sys::{E_FAIL, IDispatch};
use dtspump_plugin::{Value, cell};

use super::dispatch::{com_error, mismatch};
use super::named_values::NamedValues;
use crate::convert::type_of;
use crate::keys::PARALLEL;
use crate::variables::{Parameter, Scalar, Variable};

/// How deep arrays may lie inside one another. It also ends a cycle of references.
const MAX_NESTING: usize = 64;

/// `parameter` as `Initialize` receives it.
pub fn parameter_variant(parameter: &Parameter) -> Variant {
    Variant::from_value(match parameter {
        Parameter::None => return Variant::default(),
        Parameter::List(items) => return items.iter().map(parameter_variant).collect::<Vec<_>>().into(),
        Parameter::Table(entries) => {
            return Com::<IDispatch>::new(NamedValues::Table(entries.clone())).into();
        }
        Parameter::Text(text) => Value::Text(text),
        Parameter::Integer(integer) => Value::Int(*integer),
        Parameter::Float(float) => Value::Float64(*float),
        Parameter::Bool(bool) => Value::Bool(*bool),
        Parameter::Date(moment) => Value::Timestamp(*moment),
    })
}

/// Does `work` with the one value of each variant.
pub fn with_values<'a, T>(
    variants: impl Iterator<Item = &'a Variant> + Clone,
    work: impl FnOnce(&[Value<'_>]) -> T,
) -> Result<T, ComError> {
    let mut texts = vec![String::new(); variants.clone().count()];
    let values = variants.zip(&mut texts).map(|(variant, text)| variant.to_value(text).map_err(mismatch));
    Ok(work(&values.collect::<Result<Vec<_>, _>>()?))
}

/// An object in a variable. Variables are shared between threads, but an object may be called on the one
/// that stored it and no other.
struct Pinned {
    /// None for `Nothing` and for an error code, which have no code to call.
    thread: Option<ThreadId>,
    variant: ManuallyDrop<Variant>,
}

// SAFETY: the variant is reached, and dropped, on its own thread only.
unsafe impl Send for Pinned {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pinned {}

impl Pinned {
    fn get(&self) -> Option<&Variant> {
        self.thread.is_none_or(|thread| thread == thread::current().id()).then_some(&self.variant)
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // On another thread, a leak is the only safe end.
        if self.get().is_some() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.variant) }
        }
    }
}

pub(super) fn to_variant(variable: &Variable) -> Result<Variant, ComError> {
    match variable {
        Variable::Empty => Ok(Variant::default()),
        Variable::Scalar(scalar) => Ok(Variant::from_typed_value(scalar.value(), scalar.data_type())),
        Variable::Array(items) => {
            items.iter().map(to_variant).collect::<Result<Vec<_>, _>>().map(Variant::from)
        }
        Variable::Object(object) => object.downcast_ref().and_then(Pinned::get).cloned().ok_or_else(|| {
            let way_out = format!("set {} on the transforms that share it", PARALLEL.set_to("false"));
            let cause = "the variable holds an object that belongs to another thread";
            com_error(E_FAIL, format!("{cause}; {way_out}"))
        }),
    }
}

pub(super) fn to_variable(variant: &Variant) -> Result<Variable, ComError> {
    to_variable_within(variant, MAX_NESTING)
}

fn to_variable_within(variant: &Variant, levels: usize) -> Result<Variable, ComError> {
    let pinned =
        |thread| Variable::Object(Arc::new(Pinned { thread, variant: ManuallyDrop::new(variant.clone()) }));
    Ok(match variant.contents().map_err(mismatch)? {
        Contents::Empty => Variable::Empty,
        Contents::Text(_) => variant.to_value(&mut String::new()).map_err(mismatch)?.into(),
        Contents::Value(value) => {
            let data_type = cell::data_type(variant.vt(), 0, 0, 0).unwrap_or(type_of(value));
            Variable::Scalar(Scalar::new(value, data_type))
        }
        Contents::Array(_) if levels == 0 => {
            return Err(mismatch(format!("a variable cannot hold arrays more than {MAX_NESTING} deep")));
        }
        Contents::Array(items) => Variable::Array(
            items.iter().map(|item| to_variable_within(item, levels - 1)).collect::<Result<_, _>>()?,
        ),
        Contents::Object(Some(_)) => pinned(Some(thread::current().id())),
        Contents::Object(None) | Contents::Error(_) => pinned(None),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_may_nest_to_the_limit_and_no_deeper() {
        let nested = |depth| (0..depth).fold(Variant::default(), |inner, _| vec![inner].into());
        assert!(to_variable(&nested(64)).is_ok());
        assert!(to_variable(&nested(65)).is_err());
    }
}

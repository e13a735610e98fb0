//! Script values across the ABI, in both directions.

mod exported;
mod imported;

use dtspump_automation::{Date, Error, Fault, Locale, Result, Text, Units, Variant, with_stack_room};
use dtspump_plugin::com::{self, Bstr, Com, ComError, Contents, Invoke};
use dtspump_plugin::sys::*;
use dtspump_plugin::{DataType, Lookup, Value, cell};
use exported::Exported;
use imported::Imported;

/// The most items of a list that are copied across the ABI. A longer list crosses as an object, or each read of
/// one element would copy all of it.
const MAX_COPIED_ITEMS: usize = 100;

/// The script's view of a value from the host.
pub(crate) fn import(value: &com::Variant) -> Result<Variant> {
    Ok(match value.contents().map_err(|error| Fault::UnsupportedType.refusal(error))? {
        Contents::Empty => Variant::Empty,
        Contents::Value(Value::Timestamp(civil)) => Date::Serial(0.0).moved_to(civil).into(),
        Contents::Value(plain) => {
            Variant::from_value(plain, cell::data_type(value.vt(), 0, 0, 0).unwrap_or(DataType::TEXT))
        }
        Contents::Text(text) => Text::from_utf16(text.units()).into(),
        Contents::Array(items) => {
            Variant::array(with_stack_room(|| items.iter().map(import).collect::<Result<_>>())?)
        }
        Contents::Object(None) => Variant::Nothing,
        Contents::Object(Some(object)) => {
            let object = object.query::<IDispatch>().ok_or(Fault::NoAutomation)?;
            Exported::inside(&object).unwrap_or_else(|| Ok(Variant::object(Imported(object))))?
        }
        Contents::Error(code) => Variant::Error(code),
    })
}

/// A script's value for the host. [`import`] gives it back.
pub(crate) fn export(value: &Variant) -> Result<com::Variant> {
    let data_type = match value {
        Variant::Empty => return Ok(com::Variant::default()),
        Variant::String(text) => {
            return Ok(match text.units() {
                Units::Narrow(bytes) => Bstr::from_latin1(bytes).into(),
                Units::Wide(units) => Bstr::from_units(units).into(),
            });
        }
        Variant::Array(array) if array.is_list() && array.items().len() <= MAX_COPIED_ITEMS => {
            return Ok(match array.items().iter().map(export_exactly).collect::<Option<Vec<_>>>() {
                Some(items) => items.into(),
                None => Exported::wrap(value.clone()).into(),
            });
        }
        Variant::Array(_) | Variant::Object(_) | Variant::Nothing | Variant::Error(_) => {
            let foreign = value.downcast::<Imported>().map(|object| object.0.clone());
            return Ok(foreign.unwrap_or_else(|| Exported::wrap(value.clone())).into());
        }
        &Variant::Currency(units) => {
            let money = Value::Decimal(dtspump_plugin::Decimal { units: units.into(), scale: 4 });
            return Ok(com::Variant::from_typed_value(money, DataType::Money));
        }
        Variant::Byte(_) => DataType::UInt8,
        Variant::Integer(_) => DataType::Int16,
        Variant::Long(_) => DataType::Int32,
        Variant::LongLong(_) => DataType::Int64,
        _ => DataType::TEXT,
    };
    let mut buffer = String::new();
    let plain = value.to_value(data_type, Locale::unspecified(), &mut buffer)?;
    Ok(com::Variant::from_typed_value(plain, data_type))
}

/// A value for a statement's `?` mark, or an array of them. A column goes as its value.
#[inline]
pub(crate) fn export_parameter(value: &Variant, locale: &'static Locale) -> Result<com::Variant> {
    let one = |value: &Variant| match &*value.resolved(locale)? {
        date @ Variant::Date(_) => {
            Ok(Lookup::key(date.to_value(DataType::TEXT, locale, &mut String::new())?))
        }
        other => export(other),
    };
    match value {
        Variant::Array(array) => array.items().iter().map(one).collect::<Result<Vec<_>>>().map(Into::into),
        _ => one(value),
    }
}

/// Calls a method, or reads a property, of one of the host's objects.
pub(crate) fn call(
    object: &Com<IDispatch>,
    member: &str,
    arguments: &[com::Variant],
) -> Result<com::Variant> {
    object.member(member).and_then(|id| object.invoke(id, Invoke::Get, arguments)).map_err(script_error)
}

/// An item of a list, unless it is an array or would turn into text.
fn export_exactly(item: &Variant) -> Option<com::Variant> {
    let exported = (!matches!(item, Variant::Array(_))).then(|| export(item).ok())??;
    (exported.vt() != VT_BSTR || matches!(item, Variant::String(_))).then_some(exported)
}

/// The script's error for a failed call on one of the host's objects.
#[cold]
pub(crate) fn script_error(error: ComError) -> Error {
    let fault = match error.code {
        E_ABORT => return Error::cancelled(),
        E_NOTIMPL => return Fault::UnsupportedAction.refusal(error.message),
        DISP_E_MEMBERNOTFOUND | DISP_E_UNKNOWNNAME => Fault::NoSuchMember,
        DISP_E_TYPEMISMATCH => Fault::TypeMismatch,
        DISP_E_BADPARAMCOUNT => Fault::WrongArgumentCount,
        DISP_E_BADINDEX => Fault::SubscriptOutOfRange,
        code => return Error::new(code, error.to_string()),
    };
    fault.because(error.message)
}

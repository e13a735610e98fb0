//! `IDTSNamedValues`: `DTSGlobalVariables`, and each table of parameters.

use std::ptr;
use std::rc::Rc;

use dtspump_plugin::Value;
use dtspump_plugin::com::{Bstr, Class, ComError, Contents, Face, Variant, enter, hand_over, wide_text};
use dtspump_plugin::sys::*;

use super::dispatch::{Call, Dispatch, Member, com_error, dispatch_vtable, mismatch};
use super::messages::Journal;
use super::variants::{parameter_variant, to_variable, to_variant};
use crate::variables::{Parameter, Variables};

type This = *mut IDTSNamedValues;

pub(super) enum NamedValues {
    Variables(Variables, Rc<Journal>),
    Table(Vec<(String, Parameter)>),
}

impl NamedValues {
    fn count(&self) -> usize {
        match self {
            Self::Variables(variables, _) => variables.count(),
            Self::Table(entries) => entries.len(),
        }
    }

    /// `index`, from 0, as the position of a value that exists.
    fn position(&self, index: impl TryInto<usize>) -> Result<usize, ComError> {
        let count = self.count();
        let missing = || format!("there is no value at that position; there are {count}");
        index.try_into().ok().filter(|&it| it < count).ok_or_else(|| com_error(DISP_E_BADINDEX, missing()))
    }

    fn name(&self, position: usize) -> String {
        match self {
            Self::Variables(variables, _) => variables.name_at(position),
            Self::Table(entries) => entries[position].0.clone(),
        }
    }

    fn find(&self, name: &str) -> Result<Option<usize>, ComError> {
        match self {
            Self::Variables(variables, _) => {
                (variables.position_or_make(name).map(Some)).map_err(|error| com_error(E_INVALIDARG, error))
            }
            Self::Table(entries) => Ok(entries.iter().position(|(key, _)| key == name)),
        }
    }

    fn get(&self, position: usize) -> Result<Variant, ComError> {
        match self {
            Self::Variables(variables, _) => to_variant(&variables.get_at(position)),
            Self::Table(entries) => Ok(parameter_variant(&entries[position].1)),
        }
    }

    fn set(&self, position: usize, value: &Variant) -> Result<(), ComError> {
        let Self::Variables(variables, _) = self else { return Err(read_only()) };
        variables.set_at(position, to_variable(value)?).map_err(mismatch)
    }

    /// `Revision(index)` and `Append(index, revision, text)`, with which long text grows and is not copied.
    fn follow(&self, member: &str, call: Call<'_>) -> Result<Variant, ComError> {
        let Self::Variables(variables, _) = self else { return Err(read_only()) };
        let integer = |at| match call.argument(at).map(Variant::contents) {
            Some(Ok(Contents::Value(Value::Int(integer)))) => Ok(integer),
            _ => Err(mismatch("an index or a revision is an integer")),
        };
        let position = self.position(integer(0)?)?;
        Ok(Variant::from_value(match member {
            "Revision" => Value::Int(variables.revision_at(position)),
            _ => Value::Bool(variables.append_at(position, integer(1)?, &call.text(2)?)),
        }))
    }

    /// Gets or sets the value that a script names, or counts to from 1. A parameter that was not given is Empty.
    fn item(&self, call: Call<'_>) -> Result<Variant, ComError> {
        let position = match call.argument(0).map(Variant::contents) {
            Some(Ok(Contents::Text(name))) => self.find(&name.to_string())?,
            Some(Ok(Contents::Value(Value::Int(place)))) => Some(self.position(place.saturating_sub(1))?),
            _ => return Err(mismatch("a value is picked by its name, or by its position from 1")),
        };
        match (position, call.new_value) {
            (Some(position), None) => self.get(position),
            (Some(position), Some(value)) => self.set(position, value).map(|()| Variant::default()),
            (None, None) => Ok(Variant::default()),
            (None, Some(_)) => Err(read_only()),
        }
    }
}

fn read_only() -> ComError {
    com_error(E_FAIL, "a transform's parameters cannot be changed; use a global variable")
}

// SAFETY: the one face is made for this type, and its interface extends IDispatch.
unsafe impl Class for NamedValues {
    const FACES: &[Face] = &[Face::new(
        &dispatch_vtable!(IDTSNamedValuesVtbl for NamedValues {
            GetCount: get_count,
            GetName: get_name,
            Find: find,
            GetValue: get_value,
            SetValue: set_value,
        }),
        &[IID_IDTSNamedValues, IID_IDispatch],
    )];
}

impl Dispatch for NamedValues {
    const MEMBERS: &[Member<'_>] = &[
        Member { assignable: true, ..Member::new("Item", 1, 1) },
        Member::new("Count", 0, 0),
        Member::new("Names", 0, 0),
        Member::new("Revision", 1, 1),
        Member::new("Append", 3, 3),
    ];

    fn invoke(&self, member: &str, call: Call<'_>) -> Result<Variant, ComError> {
        match member {
            "Item" => self.item(call),
            "Revision" | "Append" => self.follow(member, call),
            "Count" => Ok(Variant::from_value(Value::Int(self.count() as i64))),
            _ => {
                let names = (0..self.count()).map(|position| Bstr::new(&self.name(position)).into());
                Ok(names.collect::<Vec<Variant>>().into())
            }
        }
    }
}

/// Runs the body of a slot, and gives the reason for a failure to a caller that asked for it.
///
/// # Safety
/// `this` was made of a [`NamedValues`], and `reason` is null or valid for a write.
unsafe fn slot(
    this: This,
    reason: *mut BSTR,
    body: impl FnOnce(&NamedValues) -> Result<HRESULT, ComError>,
) -> HRESULT {
    // SAFETY: the caller's promise.
    unsafe {
        hand_over(reason, ptr::null_mut);
        enter::<NamedValues, 0>(this, |values| {
            body(values).unwrap_or_else(|error| {
                hand_over(reason, || Bstr::new(&error.message).into_raw());
                // Otherwise the reason is kept for the message of the call, should that fail for it.
                if let (true, NamedValues::Variables(_, journal)) = (reason.is_null(), values)
                    && error.code != DISP_E_BADINDEX
                {
                    journal.add_record(error.message);
                }
                error.code
            })
        })
    }
}

unsafe extern "C" fn get_count(this: This, out: *mut LONG) -> HRESULT {
    // SAFETY: the caller keeps to the header.
    unsafe { slot(this, ptr::null_mut(), |values| Ok(hand_over(out, || values.count() as LONG))) }
}

unsafe extern "C" fn get_name(this: This, index: LONG, out: *mut BSTR) -> HRESULT {
    // SAFETY: the caller keeps to the header.
    unsafe {
        hand_over(out, ptr::null_mut);
        slot(this, ptr::null_mut(), |values| {
            let name = values.name(values.position(index)?);
            Ok(hand_over(out, || Bstr::new(&name).into_raw()))
        })
    }
}

unsafe extern "C" fn find(this: This, name: LPCOLESTR, out: *mut LONG, reason: *mut BSTR) -> HRESULT {
    // SAFETY: the caller keeps to the header.
    unsafe {
        hand_over(out, || -1);
        slot(this, reason, |values| {
            let position = values.find(&wide_text(name))?;
            Ok(position.map_or(S_FALSE, |position| hand_over(out, || position as LONG)))
        })
    }
}

unsafe extern "C" fn get_value(this: This, index: LONG, out: *mut VARIANT) -> HRESULT {
    // SAFETY: the caller keeps to the header.
    unsafe {
        hand_over(out, VARIANT::default);
        slot(this, ptr::null_mut(), |values| {
            let value = values.get(values.position(index)?)?;
            Ok(hand_over(out, || value.into_raw()))
        })
    }
}

unsafe extern "C" fn set_value(this: This, index: LONG, value: VARIANT, reason: *mut BSTR) -> HRESULT {
    // SAFETY: the caller keeps to the header.
    unsafe {
        slot(this, reason, |values| {
            values.set(values.position(index)?, Variant::borrow(&value)).map(|()| S_OK)
        })
    }
}

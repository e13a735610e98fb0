//! `IDispatch`, once for all of the host's objects.

use std::slice;

use dtspump_plugin::com::{Bstr, Class, ComError, Contents, Interface, Variant, enter, hand_over, wide_text};
use dtspump_plugin::sys::*;

use crate::variables::text_form;

/// An object whose members a script can reach by name. Its first face is the `IDispatch`.
pub trait Dispatch: Class {
    /// The object's members. The position of each is its id, so the first is the default member.
    const MEMBERS: &[Member<'_>];

    /// The member of an id. An object whose members are not known until it is made gives them here.
    fn member(&self, id: usize) -> Option<Member<'_>> {
        Self::MEMBERS.get(id).copied()
    }

    /// Uses one of `MEMBERS`. The count of the arguments has been checked.
    fn invoke(&self, member: &str, call: Call<'_>) -> Result<Variant, ComError>;
}

/// A member of a [`Dispatch`] object.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// The member's name, which is found in any letter case.
    pub name: &'a str,
    /// The fewest arguments and the most, less the new value of an assignment.
    pub arguments: (usize, usize),
    /// Whether the member can be assigned to.
    pub assignable: bool,
}

impl<'a> Member<'a> {
    /// A member that takes from `fewest` to `most` arguments, and no assignment.
    pub const fn new(name: &'a str, fewest: usize, most: usize) -> Self {
        Self { name, arguments: (fewest, most), assignable: false }
    }
}

/// The arguments of one `Invoke`.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    last_first: &'a [Variant],
    /// The member's id.
    pub member: usize,
    /// What is assigned, if this is an assignment.
    pub new_value: Option<&'a Variant>,
}

impl<'a> Call<'a> {
    /// All the arguments, in order.
    pub fn arguments(self) -> impl Iterator<Item = &'a Variant> + Clone {
        self.last_first.iter().rev()
    }

    /// The argument at `position`, from 0, unless it was left out.
    pub fn argument(self, position: usize) -> Option<&'a Variant> {
        let argument = self.arguments().nth(position);
        argument.filter(|argument| !matches!(argument.contents(), Ok(Contents::Error(DISP_E_PARAMNOTFOUND))))
    }

    /// The argument as text. NULL, Empty or none at all gives empty text.
    pub fn text(self, position: usize) -> Result<String, ComError> {
        self.argument(position).map_or(Ok(String::new()), text_of)
    }
}

pub(super) fn text_of(variant: &Variant) -> Result<String, ComError> {
    variant.to_value(&mut String::new()).map(text_form).map_err(mismatch)
}

/// The failure of a call to one of the host's objects.
pub fn com_error(code: HRESULT, message: impl ToString) -> ComError {
    ComError { code, message: message.to_string() }
}

pub(super) fn mismatch(cause: impl ToString) -> ComError {
    com_error(DISP_E_TYPEMISMATCH, cause)
}

/// Makes the table of an interface that extends `IDispatch`, from the slots that it adds.
#[macro_export]
macro_rules! dispatch_vtable {
    ($vtable:ident for $class:ty { $($slot:ident: $function:expr),* $(,)? }) => {
        dtspump_plugin::com_vtable!($vtable for $class, 0, {
            GetTypeInfoCount: $crate::objects::dispatch::get_type_info_count,
            GetTypeInfo: $crate::objects::dispatch::get_type_info,
            GetIDsOfNames: $crate::objects::dispatch::get_ids_of_names::<$class, _>,
            Invoke: $crate::objects::dispatch::invoke::<$class, _>,
            $($slot: $function),*
        })
    };
}
pub use dispatch_vtable;

/// The slot `GetTypeInfoCount`, for [`dispatch_vtable`].
///
/// # Safety
/// The arguments are as the header describes them.
pub unsafe extern "C" fn get_type_info_count<I>(_: *mut I, count: *mut UINT) -> HRESULT {
    // SAFETY: the caller keeps to the header.
    unsafe { hand_over(count, || 0) }
}

/// The slot `GetTypeInfo`, for [`dispatch_vtable`].
///
/// # Safety
/// The arguments are as the header describes them.
pub unsafe extern "C" fn get_type_info<I>(_: *mut I, _: UINT, _: LCID, info: *mut *mut ITypeInfo) -> HRESULT {
    // SAFETY: the caller keeps to the header.
    unsafe { hand_over(info, std::ptr::null_mut) };
    DISP_E_BADINDEX
}

/// The slot `GetIDsOfNames`, for [`dispatch_vtable`].
///
/// # Safety
/// The arguments are as the header describes them.
pub unsafe extern "C" fn get_ids_of_names<T: Dispatch, I: Interface>(
    this: *mut I,
    _: REFIID,
    names: *mut LPOLESTR,
    count: UINT,
    _: LCID,
    ids: *mut DISPID,
) -> HRESULT {
    if names.is_null() || ids.is_null() || count == 0 {
        return E_INVALIDARG;
    }
    // SAFETY: this is a slot of the first face of a `T`. There are `count` names, and room for as many ids.
    unsafe {
        let name = wide_text(names.read());
        // The names after the first are of arguments, which have none here.
        (0..count as usize).for_each(|index| ids.add(index).write(DISPID_UNKNOWN));
        enter::<T, 0>(this, |object| {
            let member =
                (0..).map_while(|id| object.member(id)).position(|it| it.name.eq_ignore_ascii_case(&name));
            ids.write(member.map_or(DISPID_UNKNOWN, |member| member as DISPID));
            if member.is_some() && count == 1 { S_OK } else { DISP_E_UNKNOWNNAME }
        })
    }
}

/// The slot `Invoke`, for [`dispatch_vtable`].
///
/// # Safety
/// The arguments are as the header describes them.
pub unsafe extern "C" fn invoke<T: Dispatch, I: Interface>(
    this: *mut I,
    member: DISPID,
    _: REFIID,
    _: LCID,
    how: WORD,
    parameters: *mut DISPPARAMS,
    result: *mut VARIANT,
    exception: *mut EXCEPINFO,
    _: *mut UINT,
) -> HRESULT {
    // SAFETY: the caller keeps to the header, and a `Variant` is a transparent wrapper.
    let (all, named): (&[Variant], _) = unsafe {
        match parameters.as_ref().filter(|parameters| !parameters.rgvarg.is_null()) {
            Some(given) => {
                (slice::from_raw_parts(given.rgvarg.cast(), given.cArgs as usize), given.cNamedArgs)
            }
            None => (&[], 0),
        }
    };
    let assigns = how & (DISPATCH_PROPERTYPUT | DISPATCH_PROPERTYPUTREF) != 0;
    let id = usize::try_from(member).unwrap_or(usize::MAX);
    let work = |object: &T| {
        let Some(member) = object.member(id).filter(|member| member.assignable || !assigns) else {
            return DISP_E_MEMBERNOTFOUND;
        };
        if named > UINT::from(assigns) {
            return DISP_E_NONAMEDARGS;
        }
        let (fewest, most) = member.arguments;
        let call = match all.split_at_checked(assigns.into()) {
            Some((new_value, last_first)) if (fewest..=most).contains(&last_first.len()) => {
                Call { last_first, member: id, new_value: new_value.first() }
            }
            _ => return DISP_E_BADPARAMCOUNT,
        };
        match object.invoke(member.name, call) {
            Ok(value) => {
                // SAFETY: the caller keeps to the header.
                unsafe { hand_over(result, || value.into_raw()) };
                S_OK
            }
            Err(error) if exception.is_null() => error.code,
            Err(error) => {
                let description = Bstr::new(&error.message).into_raw();
                let info =
                    EXCEPINFO { bstrDescription: description, scode: error.code, ..EXCEPINFO::default() };
                // SAFETY: the caller keeps to the header.
                unsafe { exception.write(info) };
                DISP_E_EXCEPTION
            }
        }
    };
    // SAFETY: this is a slot of the first face of a `T`.
    unsafe { enter::<T, 0>(this, work) }
}

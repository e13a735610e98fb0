//! Calling an object's members by name, as a script does.

use std::ptr;

use super::{Bstr, Com, Variant};
use crate::com_call;
use crate::sys::*;

/// A call on an object failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", if message.is_empty() { format!("the call failed with {code:#010X}") } else { message.clone() })]
pub struct ComError {
    /// The failed `HRESULT`.
    pub code: HRESULT,
    /// The object's own words, or empty.
    pub message: String,
}

impl ComError {
    /// An error if `code` is a failure.
    pub fn check(code: HRESULT, message: &Bstr) -> Result<(), Self> {
        if code < 0 { Err(Self { code, message: message.to_string() }) } else { Ok(()) }
    }
}

/// What to do with a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invoke {
    /// Call a method, or read a property.
    Get,
    /// Set a property to the last argument.
    Put,
    /// Set a property to the object that is the last argument.
    PutRef,
}

impl Com<IDispatch> {
    /// Finds a member. The default member needs no finding: it is `DISPID_VALUE`.
    pub fn member(&self, name: &str) -> Result<DISPID, ComError> {
        let wide = Bstr::new(name);
        let mut member = DISPID_UNKNOWN;
        // SAFETY: there is one name, and room for one id.
        let code =
            unsafe { com_call!(self, GetIDsOfNames(&IID_NULL, &mut wide.as_raw(), 1, 0, &mut member)) };
        let missing = || ComError { code, message: format!("the object has no member `{name}`") };
        if code < 0 { Err(missing()) } else { Ok(member) }
    }

    /// Uses a member, with the arguments in the order in which a script writes them.
    pub fn invoke(&self, member: DISPID, how: Invoke, arguments: &[Variant]) -> Result<Variant, ComError> {
        let flags = match how {
            Invoke::Get => DISPATCH_METHOD | DISPATCH_PROPERTYGET,
            Invoke::Put => DISPATCH_PROPERTYPUT,
            Invoke::PutRef => DISPATCH_PROPERTYPUTREF,
        };
        // Most calls have few arguments, which stay off the heap.
        let (mut few, mut many) = ([VARIANT::default(); 3], Vec::new());
        let last_first = few.get_mut(..arguments.len()).unwrap_or_else(|| {
            many.resize(arguments.len(), VARIANT::default());
            &mut many
        });
        for (raw, argument) in last_first.iter_mut().zip(arguments.iter().rev()) {
            *raw = argument.as_raw();
        }
        let mut new_value = DISPID_PROPERTYPUT;
        let mut parameters = DISPPARAMS {
            rgvarg: last_first.as_mut_ptr(),
            rgdispidNamedArgs: &mut new_value,
            cArgs: last_first.len() as UINT,
            cNamedArgs: UINT::from(how != Invoke::Get && !arguments.is_empty()),
        };
        let (mut result, mut exception) = (Variant::default(), EXCEPINFO::default());
        // SAFETY: the arguments are only lent, and the result and the exception's strings become ours.
        let (code, [message, ..]) = unsafe {
            let (out, bad_argument) = (result.out(), ptr::null_mut());
            let code = com_call!(
                self,
                Invoke(member, &IID_NULL, 0, flags, &mut parameters, out, &mut exception, bad_argument)
            );
            let strings = [exception.bstrDescription, exception.bstrSource, exception.bstrHelpFile];
            (code, strings.map(|text| Bstr::from_raw(text)))
        };
        let code = if code == DISP_E_EXCEPTION && exception.scode < 0 { exception.scode } else { code };
        ComError::check(code, &message).map(|()| result)
    }
}

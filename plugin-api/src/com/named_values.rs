//! The slots of `IDTSNamedValues` as safe methods. A value is known by its index, from 0.

use super::{Bstr, Com, ComError, Variant};
use crate::com_call;
use crate::sys::{IDTSNamedValues, LONG};

impl Com<IDTSNamedValues> {
    /// How many values there are.
    pub fn count(&self) -> Result<LONG, ComError> {
        let mut count = 0;
        // SAFETY: the slot only stores the count.
        let code = unsafe { com_call!(self, GetCount(&mut count)) };
        ComError::check(code, &Bstr::default()).map(|()| count)
    }

    /// The index of a name. The global variables make one that they lack, and parameters give -1.
    pub fn find(&self, name: &Bstr) -> Result<LONG, ComError> {
        let (mut index, mut message) = (-1, Bstr::default());
        // SAFETY: the name outlives the call, and the message becomes ours.
        let code = unsafe { com_call!(self, Find(name.as_raw(), &mut index, message.out())) };
        ComError::check(code, &message).map(|()| index)
    }

    /// A value's name.
    pub fn name(&self, index: LONG) -> Result<Bstr, ComError> {
        let mut name = Bstr::default();
        // SAFETY: the name becomes ours.
        let code = unsafe { com_call!(self, GetName(index, name.out())) };
        ComError::check(code, &Bstr::default()).map(|()| name)
    }

    /// A copy of a value.
    #[inline]
    pub fn get(&self, index: LONG) -> Result<Variant, ComError> {
        let mut value = Variant::default();
        // SAFETY: the value becomes ours.
        let code = unsafe { com_call!(self, GetValue(index, value.out())) };
        ComError::check(code, &Bstr::default()).map(|()| value)
    }

    /// Sets a value.
    #[inline]
    pub fn set(&self, index: LONG, value: &Variant) -> Result<(), ComError> {
        let mut message = Bstr::default();
        // SAFETY: the value is only lent, and the message becomes ours.
        let code = unsafe { com_call!(self, SetValue(index, value.as_raw(), message.out())) };
        ComError::check(code, &message)
    }
}

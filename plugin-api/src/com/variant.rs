//! A value of any type.

use std::mem::ManuallyDrop;
use std::{fmt, ptr, slice};

use super::{Bstr, Com, SafeArray};
use crate::layout::{self, CellError};
use crate::sys::*;
use crate::{DataType, Value};

/// An owned `VARIANT`. The default is Empty.
#[derive(Default)]
#[repr(transparent)]
pub struct Variant(VARIANT);

/// What a [`Variant`] holds.
#[derive(Debug)]
pub enum Contents<'a> {
    /// Nothing: not even NULL.
    Empty,
    /// NULL, a number, a boolean, a date (as a timestamp) or an array of bytes. Never text.
    Value(Value<'a>),
    /// Text.
    Text(&'a Bstr),
    /// An array of variants.
    Array(&'a [Variant]),
    /// An object, or a script's `Nothing`.
    Object(Option<Com<IUnknown>>),
    /// An error code. `DISP_E_PARAMNOTFOUND` stands for an argument that was left out.
    Error(HRESULT),
}

/// Where the value starts, after `vt` and the reserved words.
const VALUE_OFFSET: usize = 8;

impl Variant {
    /// A value as the nearest variant type. One that no such type holds exactly becomes text: a UUID, a
    /// timestamp with an offset, a time finer than a millisecond, or a decimal past 96 bits.
    pub fn from_value(value: Value<'_>) -> Self {
        let vt = match value {
            Value::Null => return Self::tagged(VT_NULL, ()),
            Value::Text(text) => return Bstr::new(text).into(),
            Value::Binary(bytes) => return SafeArray::from_bytes(bytes).into(),
            Value::Int(number) if i32::try_from(number).is_ok() => VT_I4,
            Value::Decimal(_) => VT_DECIMAL,
            Value::Date(_) | Value::Time(_) | Value::Timestamp(_) => VT_DATE,
            _ => layout::natural_type(&value),
        };
        Self::exactly(value, vt).unwrap_or_else(|| Bstr::new(&exact_text(value)).into())
    }

    /// A variant of `value`. Unlike [`from_value`](Self::from_value), this keeps money and the width of an integer.
    pub fn from_typed_value(value: Value<'_>, data_type: DataType) -> Self {
        Self::exactly(value, layout::db_type(data_type, false)).unwrap_or_else(|| Self::from_value(value))
    }

    /// `VT_` and `DBTYPE_` agree on the codes and the bytes of these types.
    fn exactly(value: Value<'_>, vt: VARTYPE) -> Option<Self> {
        let fraction = match value {
            Value::Time(time) => time.subsec_nanosecond(),
            Value::Timestamp(timestamp) => timestamp.subsec_nanosecond(),
            _ => 0,
        };
        if vt > VT_UI8 || fraction % 1_000_000 != 0 {
            return None;
        }
        let mut bytes = [0; size_of::<VARIANT>()];
        layout::write(value, vt, 0, &mut bytes[if vt == VT_DECIMAL { 0 } else { VALUE_OFFSET }..]).ok()?;
        bytes[..2].copy_from_slice(&vt.to_ne_bytes());
        // SAFETY: a variant is plain bytes, and a type that `write` takes owns nothing.
        Some(Self(unsafe { bytes.as_ptr().cast::<VARIANT>().read_unaligned() }))
    }

    fn tagged<T>(vt: VARTYPE, value: T) -> Self {
        let mut raw = VARIANT::default();
        raw.u1.u1.vt = vt;
        // SAFETY: each `T` that is passed here is a member of the union at that offset.
        unsafe { (&raw mut raw).byte_add(VALUE_OFFSET).cast::<T>().write(value) };
        Self(raw)
    }

    /// Takes over a variant.
    ///
    /// # Safety
    /// `raw` is valid, and the caller owns what it holds.
    pub unsafe fn from_raw(raw: VARIANT) -> Self {
        Self(raw)
    }

    /// Views a variant that stays its owner's.
    ///
    /// # Safety
    /// `raw` is valid, and what it holds outlives the view.
    pub unsafe fn borrow(raw: &VARIANT) -> &Self {
        // SAFETY: `Self` is a transparent wrapper.
        unsafe { &*ptr::from_ref(raw).cast() }
    }

    /// The variant's struct, to lend.
    pub fn as_raw(&self) -> VARIANT {
        self.0
    }

    /// The variant's struct, for the receiver to clear.
    pub fn into_raw(self) -> VARIANT {
        ManuallyDrop::new(self).0
    }

    /// Empties the variant, and gives the place for a call to store a new one.
    pub fn out(&mut self) -> *mut VARIANT {
        *self = Self::default();
        &raw mut self.0
    }

    /// The `VT_` code.
    pub fn vt(&self) -> VARTYPE {
        // SAFETY: `vt` is set whichever member is in use.
        unsafe { self.0.u1.u1.vt }
    }

    /// What the variant holds, or refers to with `VT_BYREF`.
    pub fn contents(&self) -> Result<Contents<'_>, CellError> {
        let vt = self.vt() & !VT_BYREF;
        let start = ptr::from_ref(&self.0).cast::<u8>();
        // SAFETY: `vt` names the type of the value, which lies in the variant or behind its pointer.
        unsafe {
            let place = match self.vt() {
                VT_DECIMAL => start,
                direct if direct == vt => start.add(VALUE_OFFSET),
                _ => self.0.u1.u1.u1.byref.cast_const().cast(),
            };
            Ok(match vt {
                _ if place.is_null() => return Err(CellError::NullPointer),
                VT_EMPTY => Contents::Empty,
                VT_NULL => Contents::Value(Value::Null),
                VT_BSTR => Contents::Text(Bstr::borrow(&*place.cast())),
                VT_ERROR => Contents::Error(place.cast::<HRESULT>().read()),
                VT_DISPATCH | VT_UNKNOWN => {
                    Contents::Object(Com::retain(place.cast::<*mut IUnknown>().read()))
                }
                // As in Automation, a reference does not lead to another one, so there is no cycle.
                VT_VARIANT if vt != self.vt() && place.cast::<VARTYPE>().read() != self.vt() => {
                    return Self::borrow(&*place.cast()).contents();
                }
                _ if vt & VT_ARRAY != 0 => {
                    let array = SafeArray::borrow(&*place.cast()).ok_or(CellError::NullPointer)?;
                    let bytes = || array.bytes().map(|bytes| Contents::Value(Value::Binary(bytes)));
                    array.variants().map(Contents::Array).or_else(bytes).ok_or(CellError::UnknownType(vt))?
                }
                _ => {
                    let size =
                        layout::fixed_size(vt).filter(|_| vt <= VT_UI8).ok_or(CellError::UnknownType(vt))?;
                    Contents::Value(layout::read_fixed(vt, slice::from_raw_parts(place, size))?)
                }
            })
        }
    }

    /// The one value that the variant holds. Empty is NULL, and text is decoded into `scratch`.
    pub fn to_value<'a>(&'a self, scratch: &'a mut String) -> Result<Value<'a>, CellError> {
        match self.contents()? {
            Contents::Empty => Ok(Value::Null),
            Contents::Value(value) => Ok(value),
            Contents::Text(text) => text.decode(scratch).map(Value::Text),
            Contents::Array(_) | Contents::Object(_) | Contents::Error(_) => Err(CellError::NotOneValue),
        }
    }

    /// A clone may outlive the storage that a `VT_BYREF` variant points at, so it takes the value.
    fn copy_of_referent(&self) -> Self {
        let vt = self.vt() & !VT_BYREF;
        match self.contents() {
            Ok(Contents::Value(value)) => Self::exactly(value, vt).unwrap_or_else(|| Self::from_value(value)),
            Ok(Contents::Text(text)) => text.clone().into(),
            Ok(Contents::Array(items)) => items.to_vec().into(),
            Ok(Contents::Object(object)) => {
                Self::tagged(if vt == VT_DISPATCH { vt } else { VT_UNKNOWN }, object)
            }
            Ok(Contents::Empty) => Self::default(),
            Ok(Contents::Error(code)) => Self::tagged(VT_ERROR, code),
            Err(_) => Self::tagged(VT_ERROR, DISP_E_BADVARTYPE),
        }
    }

    /// The face `I` of the object that the variant holds.
    pub fn query<I: super::Interface>(&self) -> Option<Com<I>> {
        match self.contents() {
            Ok(Contents::Object(object)) => object?.query(),
            _ => None,
        }
    }
}

/// Text that the converter reads back as the same value, for the types that may need it.
pub(crate) fn exact_text(value: Value<'_>) -> String {
    match value {
        Value::Time(time) => time.to_string(),
        Value::Timestamp(timestamp) => format!("{} {}", timestamp.date(), timestamp.time()),
        Value::TimestampTz(timestamp, offset) => {
            let (sign, minutes) = (if offset.seconds() < 0 { '-' } else { '+' }, offset.seconds().abs() / 60);
            format!("{} {}{sign}{:02}:{:02}", timestamp.date(), timestamp.time(), minutes / 60, minutes % 60)
        }
        Value::Decimal(number) => number.to_string(),
        Value::Uuid(bytes) => layout::uuid_text(bytes),
        Value::Date(date) => date.to_string(),
        _ => unreachable!("{value:?} has a variant type"),
    }
}

impl From<Bstr> for Variant {
    fn from(text: Bstr) -> Self {
        Self::tagged(VT_BSTR, text)
    }
}

impl From<SafeArray> for Variant {
    fn from(array: SafeArray) -> Self {
        Self::tagged(VT_ARRAY | if array.variants().is_some() { VT_VARIANT } else { VT_UI1 }, array)
    }
}

impl From<Vec<Variant>> for Variant {
    fn from(items: Vec<Variant>) -> Self {
        SafeArray::from_variants(items).into()
    }
}

impl From<Com<IDispatch>> for Variant {
    fn from(object: Com<IDispatch>) -> Self {
        Self::tagged(VT_DISPATCH, object)
    }
}

impl From<Com<IUnknown>> for Variant {
    fn from(object: Com<IUnknown>) -> Self {
        Self::tagged(VT_UNKNOWN, object)
    }
}

impl<'a, V: Into<Value<'a>>> From<V> for Variant {
    fn from(value: V) -> Self {
        Self::from_value(value.into())
    }
}

impl Clone for Variant {
    fn clone(&self) -> Self {
        // SAFETY: `vt` names the member in use. Any other variant owns nothing.
        unsafe {
            let value = &self.0.u1.u1.u1;
            match self.vt() {
                VT_BSTR => Bstr::borrow(&value.bstrVal).clone().into(),
                vt @ (VT_DISPATCH | VT_UNKNOWN) => Self::tagged(vt, Com::retain(value.punkVal)),
                vt if vt & (VT_ARRAY | VT_BYREF) == VT_ARRAY => {
                    Self::tagged(vt, SafeArray::borrow(&value.parray).cloned())
                }
                vt if vt & VT_BYREF != 0 => self.copy_of_referent(),
                _ => Self(self.0),
            }
        }
    }
}

impl Drop for Variant {
    fn drop(&mut self) {
        // SAFETY: `vt` names the member in use, which is ours.
        unsafe {
            let value = &self.0.u1.u1.u1;
            match self.vt() {
                VT_BSTR => drop(Bstr::from_raw(value.bstrVal)),
                VT_DISPATCH | VT_UNKNOWN => drop(Com::from_raw(value.punkVal)),
                vt if vt & (VT_ARRAY | VT_BYREF) == VT_ARRAY => drop(SafeArray::from_raw(value.parray)),
                _ => {}
            }
        }
    }
}

impl fmt::Debug for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.contents() {
            Ok(contents) => contents.fmt(f),
            Err(error) => error.fmt(f),
        }
    }
}

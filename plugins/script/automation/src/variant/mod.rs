//! The one type of script values, with the arrays and objects that hold values and are values.

pub mod array;
pub mod object;

use std::borrow::Cow;
use std::rc::Rc;

use crate::{Array, Date, Decimal, Error, Fault, Object, ObjectRef, Text};

/// A value with its Automation subtype. Cloning one never copies more than its 32 bytes.
// A tag that shared its byte with the string's would save 8 bytes, and cost every test of a subtype
// six instructions.
#[repr(u8)]
#[derive(Clone, Debug, Default)]
pub enum Variant {
    // These come first so that the tags of all values that own memory form one range.
    /// Text.
    String(Text),
    /// An array of variants. It is copied when one of its holders changes it.
    Array(Rc<Array>),
    /// An array of bytes, as a binary column gives.
    Bytes(Rc<Vec<u8>>),
    /// An object.
    Object(ObjectRef),
    /// A variable that was never set.
    #[default]
    Empty,
    /// SQL's NULL.
    Null,
    /// An object variable that refers to no object.
    Nothing,
    /// True (-1 as a number) or false.
    Boolean(bool),
    /// An unsigned 8-bit integer.
    Byte(u8),
    /// A 16-bit integer.
    Integer(i16),
    /// A 32-bit integer.
    Long(i32),
    /// A 64-bit integer.
    LongLong(i64),
    /// A 32-bit float.
    Single(f32),
    /// A 64-bit float.
    Double(f64),
    /// A count of ten-thousandths.
    Currency(i64),
    /// An exact number of up to 38 digits.
    Decimal(Decimal),
    /// A date, a time, or both.
    Date(Date),
    /// An error code; see [`Variant::MISSING`].
    Error(i32),
}

const _: () = assert!(size_of::<Variant>() <= 32);

const PARAMETER_NOT_FOUND: i32 = 0x8002_0004_u32.cast_signed();

impl Variant {
    /// An argument that the caller left out, as in `f(1, , 3)`.
    pub const MISSING: Self = Self::Error(PARAMETER_NOT_FOUND);

    /// A new object.
    pub fn object(object: impl Object) -> Self {
        Self::Object(Rc::new(object))
    }

    /// An array of one dimension.
    pub fn array(items: Vec<Self>) -> Self {
        Self::Array(Rc::new(items.into()))
    }

    /// A count or position: a Long, if it fits.
    #[inline]
    pub fn count(count: usize) -> Self {
        i32::try_from(count).map_or(Self::Double(count as f64), Self::Long)
    }

    /// Whether the value is [`Variant::MISSING`].
    #[inline]
    pub(crate) fn is_missing(&self) -> bool {
        matches!(self, Self::Error(PARAMETER_NOT_FOUND))
    }

    /// Whether the value is Null.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether the value is an object or Nothing.
    #[inline]
    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_) | Self::Nothing)
    }

    /// Whether dropping the value has anything to free.
    #[inline(always)]
    pub fn owns_memory(&self) -> bool {
        matches!(self, Self::String(_) | Self::Array(_) | Self::Bytes(_) | Self::Object(_))
            && !matches!(self, Self::String(text) if text.is_short())
    }

    /// The object that the value holds, if it holds one.
    #[inline]
    pub fn into_object(self) -> Option<ObjectRef> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// The object that the value holds, if that is a `T`.
    #[inline]
    pub fn downcast<T: Object>(&self) -> Option<&T> {
        match self {
            Self::Object(object) => object.downcast(),
            _ => None,
        }
    }

    /// The `VT_` number of the value's subtype.
    pub fn var_type(&self) -> i16 {
        self.subtype().0
    }

    /// What `TypeName` calls the value.
    pub fn type_name(&self) -> &str {
        self.subtype().1
    }

    fn subtype(&self) -> (i16, &str) {
        match self {
            Self::Empty => (0, "Empty"),
            Self::Null => (1, "Null"),
            Self::Integer(_) => (2, "Integer"),
            Self::Long(_) => (3, "Long"),
            Self::Single(_) => (4, "Single"),
            Self::Double(_) => (5, "Double"),
            Self::Currency(_) => (6, "Currency"),
            Self::Date(_) => (7, "Date"),
            Self::String(_) => (8, "String"),
            Self::Nothing => (9, "Nothing"),
            Self::Object(object) => (9, object.type_name()),
            Self::Error(_) => (10, "Error"),
            Self::Boolean(_) => (11, "Boolean"),
            Self::Decimal(_) => (14, "Decimal"),
            Self::Byte(_) => (17, "Byte"),
            Self::LongLong(_) => (20, "LongLong"),
            Self::Array(_) => (8204, "Variant()"),
            Self::Bytes(_) => (8209, "Byte()"),
        }
    }

    /// An error whose particulars describe the value and go on with `complaint`, such as "is not an array".
    #[cold]
    pub fn error(&self, fault: Fault, complaint: &str) -> Error {
        fault.because(format_args!("{} {complaint}", self.describe()))
    }

    /// A short description of the value, for an error message.
    pub fn describe(&self) -> Cow<'_, str> {
        const SHOWN: usize = 60;
        match self {
            Self::String(text) if text.len() > SHOWN => format!("{:?}...", text.slice(0..SHOWN)).into(),
            Self::String(text) => format!("{text:?}").into(),
            Self::Array(_) | Self::Bytes(_) => "an array".into(),
            Self::Object(object) => format!("a {} object", object.type_name()).into(),
            // Converting an error code fails with a message that describes it.
            Self::Empty | Self::Error(_) => self.type_name().into(),
            _ => match self.to_text(crate::Locale::unspecified()) {
                Ok(text) => text.to_string().into(),
                Err(_) => self.type_name().into(),
            },
        }
    }
}

macro_rules! variant_from {
    ($($type:ty => $subtype:ident),*) => {$(
        impl From<$type> for Variant {
            #[inline]
            fn from(value: $type) -> Self {
                Self::$subtype(value.into())
            }
        }
    )*};
}

variant_from!(bool => Boolean, i16 => Integer, i32 => Long, f64 => Double, Date => Date);
variant_from!(Text => String, &str => String, ObjectRef => Object);

//! Late-bound objects: what `IDispatch` is to Microsoft's engines.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;
use std::rc::Rc;

use crate::{Array, Error, Fault, Locale, Result, Text, Variant};

/// A shared object. Two are the same object when [`Rc::ptr_eq`] says so.
pub type ObjectRef = Rc<dyn Object>;

/// What `For Each` and `Enumerator` walk through.
pub type Items = Vec<Variant>;

/// The number by which an object knows one of its members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberId(pub u32);

impl MemberId {
    /// The member that `object(1)` calls, and that gives an object's value.
    pub const DEFAULT: Self = Self(0);
}

/// An object that scripts can use. The [`members!`](crate::members) macro numbers the members.
pub trait Object: Any {
    /// What `TypeName` calls the object.
    fn type_name(&self) -> &str;

    /// Finds a member by its name, in any letter case. The default member needs no name.
    fn member(&self, _name: &str) -> Option<MemberId> {
        None
    }

    /// The members that the object's class has on Windows and lacks here, with spaces between them.
    fn lacking_members(&self) -> &'static str {
        ""
    }

    /// Reads a property or calls a method.
    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant>;

    /// Assigns to a property. `value` is an object only when the script assigns a reference (`Set`).
    fn put(&self, _member: MemberId, _arguments: Arguments<'_>, _value: Variant) -> Result<()> {
        Err(Error::read_only("this member"))
    }

    /// The items of a collection.
    fn items(&self) -> Result<Items> {
        Err(Fault::NotACollection.into())
    }

    /// Whether all objects of this Rust type number their members alike, so that a call site may
    /// look a name up once.
    fn has_fixed_members(&self) -> bool {
        true
    }

    /// Whether the object is a view of a value that changes, as a column is. A Dictionary then takes the value
    /// of the moment, since nobody who writes `seen.Add DTSSource("id"), 1` means the column.
    fn stands_for_value(&self) -> bool {
        false
    }
}

impl dyn Object {
    /// The object as a `T`, if it is one.
    #[inline]
    pub fn downcast<T: Object>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    /// Whether `name` is one of the object's [lacking members](Object::lacking_members).
    pub fn lacks(&self, name: &str) -> bool {
        self.lacking_members().split_whitespace().any(|lacking| lacking.eq_ignore_ascii_case(name))
    }

    /// The error for a name that [`Object::member`] did not find.
    #[cold]
    pub fn no_member(&self, name: &str) -> Error {
        let class = self.type_name();
        if self.lacks(name) {
            Fault::NoSuchMember
                .refusal(format_args!("{class} has no member `{name}` in dtspump; do without it"))
        } else {
            Fault::NoSuchMember.because(format_args!("{class} has no member `{name}`"))
        }
    }
}

impl fmt::Debug for dyn Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.type_name())
    }
}

/// Declares an enum of an object's members, named as scripts spell them.
///
/// `find(name)` serves [`Object::member`], and `of(id)` turns the number back into the enum.
///
/// ```
/// dtspump_automation::members!(Member { Item, Count } default Item);
/// use dtspump_automation::MemberId;
/// assert_eq!(Member::of(Member::find("COUNT").unwrap()), Ok(Member::Count));
/// assert_eq!(Member::of(MemberId::DEFAULT), Ok(Member::Item));
/// ```
#[macro_export]
macro_rules! members {
    ($enum:ident { $($name:ident),+ $(,)? } $(default $default:ident)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        enum $enum {
            $($name),+
        }

        impl $enum {
            fn find(name: &str) -> Option<$crate::MemberId> {
                let index = [$(stringify!($name)),+].iter().position(|known| known.eq_ignore_ascii_case(name))?;
                Some($crate::MemberId(index as u32 + 1))
            }

            #[inline]
            fn of(id: $crate::MemberId) -> $crate::Result<Self> {
                $(if id == $crate::MemberId::DEFAULT {
                    return Ok(Self::$default);
                })?
                const ALL: &[$enum] = &[$($enum::$name),+];
                let member = ALL.get((id.0 as usize).wrapping_sub(1));
                member.copied().ok_or_else(|| $crate::Fault::NoSuchMember.because("the object has no default value"))
            }
        }
    };
}

/// Writes the methods of [`Object`] that describe a class: its `TypeName`, its enum from
/// [`members!`](crate::members), and the [members that it lacks](Object::lacking_members).
#[macro_export]
macro_rules! object_class {
    ($name:literal, $members:ident $(, lacking = $lacking:literal)?) => {
        fn type_name(&self) -> &str {
            $name
        }

        fn member(&self, name: &str) -> Option<$crate::MemberId> {
            $members::find(name)
        }

        $(fn lacking_members(&self) -> &'static str {
            $lacking
        })?
    };
}

/// The arguments of a call, with the locale by which they convert.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    /// The values, from left to right.
    pub values: &'a [Variant],
    /// The script's locale.
    pub locale: &'static Locale,
}

impl<'a> Arguments<'a> {
    /// Arguments with these values.
    #[inline]
    pub fn new(values: &'a [Variant], locale: &'static Locale) -> Self {
        Self { values, locale }
    }

    /// Checks the number of arguments.
    #[inline]
    pub fn expect(self, count: RangeInclusive<usize>) -> Result<Self> {
        if count.contains(&self.values.len()) { Ok(self) } else { Err(Fault::WrongArgumentCount.into()) }
    }

    /// An argument, unless it was left out.
    #[inline]
    pub fn optional(self, index: usize) -> Option<&'a Variant> {
        self.values.get(index).filter(|value| !value.is_missing())
    }

    /// An argument that must be there.
    #[inline]
    pub fn value(self, index: usize) -> Result<&'a Variant> {
        match self.values.get(index) {
            Some(value) if value.is_missing() => Err(Fault::ArgumentNotOptional.into()),
            Some(value) => Ok(value),
            None => Err(Fault::WrongArgumentCount.into()),
        }
    }

    /// An argument as text.
    #[inline]
    pub fn text(self, index: usize) -> Result<Cow<'a, Text>> {
        match self.value(index)? {
            Variant::String(text) => Ok(Cow::Borrowed(text)),
            other => other.to_text(self.locale).map(Cow::Owned),
        }
    }

    /// An argument as a Long.
    #[inline]
    pub fn long(self, index: usize) -> Result<i32> {
        self.value(index)?.to_long(self.locale)
    }

    /// An optional argument as a Long.
    #[inline]
    pub fn long_or(self, index: usize, default: i32) -> Result<i32> {
        self.optional(index).map_or(Ok(default), |value| value.to_long(self.locale))
    }

    /// An optional argument as a Boolean.
    pub fn bool_or(self, index: usize, default: bool) -> Result<bool> {
        self.optional(index).map_or(Ok(default), |value| value.to_bool(self.locale))
    }

    /// `value(arguments)`, or `value` itself when there are none. A property that takes no arguments
    /// passes them on in this way, as in `match.SubMatches(0)`.
    pub fn index_into(self, value: Variant) -> Result<Variant> {
        if self.values.is_empty() { Ok(value) } else { self.element_of(&value) }
    }

    /// An element of an array, or the result of an object's default member.
    pub fn element_of(self, value: &Variant) -> Result<Variant> {
        match value {
            Variant::Array(array) => Ok(array.items()[self.offset_in(array)?].clone()),
            Variant::Bytes(bytes) if self.values.len() == 1 => {
                Ok(Variant::Byte(bytes[Array::check_index(self.long(0)?, bytes.len())?]))
            }
            Variant::Bytes(_) => Err(Fault::SubscriptOutOfRange.into()),
            Variant::Object(object) => object.get(MemberId::DEFAULT, self),
            Variant::Nothing => Err(Fault::ObjectRequired.into()),
            _ => Err(value.error(Fault::TypeMismatch, "is not an array")),
        }
    }

    /// The place in `array` of the element that has these indexes.
    pub fn offset_in(self, array: &Array) -> Result<usize> {
        array.offset(self.values.iter().map(|index| index.to_long(self.locale)))
    }
}

//! The parameters of a transform.

use jiff::civil::DateTime;

/// A transform's `parameters`, or a part of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Parameter {
    /// None were given.
    #[default]
    None,
    /// Text.
    Text(String),
    /// A whole number.
    Integer(i64),
    /// A float.
    Float(f64),
    /// True or false.
    Bool(bool),
    /// A date, with a time or at midnight.
    Date(DateTime),
    /// Values in order.
    List(Vec<Parameter>),
    /// Values by name, in the order in which they were written.
    Table(Vec<(String, Parameter)>),
}

macro_rules! parameters_from {
    ($($variant:ident: $($type:ty)*;)*) => {$($(
        impl From<$type> for Parameter {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

parameters_from! {
    Text: &str String;
    Integer: i32 i64;
    Float: f64;
    Bool: bool;
    Date: DateTime;
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Parameter {
    fn from(items: [T; N]) -> Self {
        Self::List(items.map(Into::into).into())
    }
}

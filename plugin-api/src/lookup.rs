//! The task's lookups.

use serde::de::DeserializeOwned;

use crate::com::{Bstr, Com, ComError, Invoke, Variant, exact_text};
use crate::sys::*;
use crate::{Error, Host, Result, Value, parameters};

/// One of the task's `lookups`: a statement to run with values from the row.
///
/// ```
/// # use dtspump_plugin::{Lookup, Result, Row};
/// fn add_region(regions: &Lookup, row: &mut Row) -> Result<()> {
///     let found: Option<(String, i64)> = regions.get(&[row.source.value(0)?])?;
///     if let Some((name, zone)) = found {
///         row.destination.set(0, name.as_str())?;
///         row.destination.set(1, zone)?;
///     }
///     Ok(())
/// }
/// ```
///
/// A statement that the database refuses gives an error that fails only the row.
#[derive(Clone, Debug)]
pub struct Lookup {
    object: Com<IDispatch>,
    execute: DISPID,
}

impl Host {
    /// The lookup of this name. Find it once, and keep it.
    pub fn lookup(&self, name: &str) -> Result<Lookup> {
        let all = self.object(wzDTSLookups).and_then(Variant::query::<IDispatch>);
        let all = all.ok_or_else(|| Error::fatal("the host has given no lookups"))?;
        let found = all.invoke(DISPID_VALUE, Invoke::Get, &[name.into()]).map_err(Error::fatal)?;
        let object = found.query::<IDispatch>().ok_or_else(|| Error::fatal("the lookup is no object"))?;
        Ok(Lookup { execute: object.member("Execute")?, object })
    }
}

impl Lookup {
    /// The first row found, read as parameters are: one column as a value, several as a tuple. No row,
    /// or one NULL, gives `None`.
    pub fn get<T: DeserializeOwned>(&self, keys: &[Value<'_>]) -> Result<Option<T>> {
        parameters::read(&self.execute(keys)?)
            .map_err(|error| Error::row(format_args!("a lookup's answer: {error}")))
    }

    /// The first row found: Empty for none, the value for one column, an array for several.
    pub fn execute(&self, keys: &[Value<'_>]) -> Result<Variant> {
        match keys {
            [only] => self.call(self.execute, &[Self::key(*only)]),
            _ => self.call(self.execute, &Vec::from_iter(keys.iter().copied().map(Self::key))),
        }
    }

    /// How many rows the last run found or, for a statement that gives none, changed.
    pub fn last_row_count(&self) -> Result<u32> {
        Ok(parameters::read(&self.call(self.object.member("LastRowCount")?, &[])?)?)
    }

    /// Sets the cached answer for `keys`. A row-independent transform may not.
    pub fn add_to_cache(&self, answer: impl Into<Variant>, keys: &[Value<'_>]) -> Result<()> {
        let arguments =
            Vec::from_iter([answer.into()].into_iter().chain(keys.iter().copied().map(Self::key)));
        self.call(self.object.member("AddToCache")?, &arguments).map(drop)
    }

    /// Forgets the cached answer for `keys`. A row-independent transform may not.
    pub fn remove_from_cache(&self, keys: &[Value<'_>]) -> Result<()> {
        let keys = Vec::from_iter(keys.iter().copied().map(Self::key));
        self.call(self.object.member("RemoveFromCache")?, &keys).map(drop)
    }

    /// A value as a parameter of a statement. A date or a time goes as text, since `VT_DATE` would make
    /// a timestamp of it, and SQLite tells those apart.
    #[inline]
    pub fn key(value: Value<'_>) -> Variant {
        match value {
            Value::Date(_) | Value::Time(_) => Bstr::new(&exact_text(value)).into(),
            _ => Variant::from_value(value),
        }
    }

    fn call(&self, member: DISPID, arguments: &[Variant]) -> Result<Variant> {
        self.object.invoke(member, Invoke::Get, arguments).map_err(|error| match error {
            ComError { code: E_ABORT, message } => Error::fatal(message),
            error => error.into(),
        })
    }
}

//! `DTSLookups`: the collection of a task's lookups, and the traits through which their answers come.

mod cache;
mod lookup;
mod recent;

use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use cache::LookupCache;
use dtspump_plugin::Value;
use dtspump_plugin::com::{Class, Com, ComError, Contents, Face, Variant, enter, hand_over};
use dtspump_plugin::sys::*;
use lookup::LookupObject;

use super::dispatch::{Call, Dispatch, Member, com_error, dispatch_vtable, mismatch};
use super::messages::Journal;

/// One of a task's lookups, which all of its threads share.
pub trait Lookup: Send + Sync {
    /// The name by which transforms pick the lookup.
    fn name(&self) -> &str;
    /// The most answers to keep.
    fn cache(&self) -> usize;
    /// The statement that runs the lookup on this thread.
    fn statement(self: Arc<Self>) -> Box<dyn Statement>;
}

/// A [`Lookup`] on one thread.
pub trait Statement {
    /// Gives the [answer](answer_of) for `keys`, and the number of rows found or changed.
    fn run(&mut self, keys: &[Value<'_>]) -> Result<(Variant, u64), ComError>;

    /// Whether earlier answers have been made void since this was last called.
    fn take_staleness(&mut self) -> bool {
        false
    }
}

/// The first row found as an answer: Empty for none, the value for one column, an array for several.
pub fn answer_of<'a>(row: impl Iterator<Item = Value<'a>>) -> Variant {
    let mut values = row.map(Variant::from_value);
    match (values.next(), values.next()) {
        (Some(first), Some(second)) => Vec::from_iter([first, second].into_iter().chain(values)).into(),
        (only, _) => only.unwrap_or_default(),
    }
}

type This = *mut IDTSDataPumpLookups;

pub(super) struct Lookups {
    items: Vec<(String, Com<IDTSDataPumpLookup>)>,
    journal: Rc<Journal>,
}

impl Lookups {
    pub fn new(all: &[Arc<dyn Lookup>], journal: Rc<Journal>) -> Self {
        let item = |lookup: &Arc<dyn Lookup>| {
            let object = LookupObject { cache: LookupCache::of(lookup), journal: journal.clone() };
            (lookup.name().to_owned(), Com::new(object))
        };
        Self { items: all.iter().map(item).collect(), journal }
    }

    /// The lookup that has this name, in any letter case, or this position from 1.
    fn item(&self, key: Option<&Variant>) -> Result<Com<IDTSDataPumpLookup>, ComError> {
        let (found, asked) = match key.map(Variant::contents) {
            Some(Ok(Contents::Text(name))) => {
                let name = name.to_string();
                (self.items.iter().find(|(known, _)| known.to_lowercase() == name.to_lowercase()), name)
            }
            Some(Ok(Contents::Value(Value::Int(place)))) => {
                (self.items.get((place as usize).wrapping_sub(1)), place.to_string())
            }
            _ => return Err(mismatch("a lookup is picked by its name, or by its position from 1")),
        };
        found.map(|(_, lookup)| lookup.clone()).ok_or_else(|| {
            let names: Vec<_> = self.items.iter().map(|(name, _)| format!("`{name}`")).collect();
            let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            com_error(DISP_E_BADINDEX, format!("there is no lookup `{asked}`: this task has {known}"))
        })
    }
}

// SAFETY: the one face is made for this type, and its interface extends IDispatch.
unsafe impl Class for Lookups {
    const FACES: &[Face] = &[Face::new(
        &dispatch_vtable!(IDTSDataPumpLookupsVtbl for Lookups { Item: item, Get_NewEnum: new_enum, GetCount: count }),
        &[IID_IDTSDataPumpLookups, IID_IDispatch],
    )];
}

impl Dispatch for Lookups {
    const MEMBERS: &[Member<'_>] = &[Member::new("Item", 1, 1), Member::new("Count", 0, 0)];

    fn invoke(&self, member: &str, call: Call<'_>) -> Result<Variant, ComError> {
        Ok(match member {
            "Item" => self.item(call.argument(0))?.query::<IDispatch>().expect("it is an IDispatch").into(),
            _ => Variant::from_value(Value::Int(self.items.len() as i64)),
        })
    }
}

unsafe extern "C" fn item(this: This, key: VARIANT, out: *mut *mut IDTSDataPumpLookup) -> HRESULT {
    // SAFETY: this is a slot of the first face, and the caller keeps to the header.
    unsafe {
        hand_over(out, ptr::null_mut);
        enter::<Lookups, 0>(this, |lookups| match lookups.item(Some(Variant::borrow(&key))) {
            Ok(lookup) => hand_over(out, || lookup.into_raw()),
            Err(error) => lookups.journal.report(error),
        })
    }
}

/// The ABI has no interface for an enumerator. `GetCount` and `Item` list the lookups.
unsafe extern "C" fn new_enum(_: This, out: *mut *mut IUnknown) -> HRESULT {
    // SAFETY: the caller keeps to the header.
    unsafe { hand_over(out, ptr::null_mut) };
    E_NOTIMPL
}

unsafe extern "C" fn count(this: This, out: *mut LONG) -> HRESULT {
    // SAFETY: this is a slot of the first face, and the caller keeps to the header.
    unsafe { enter::<Lookups, 0>(this, |lookups| hand_over(out, || lookups.items.len() as LONG)) }
}

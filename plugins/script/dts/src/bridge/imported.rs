//! Any `IDispatch`, as an object for scripts.

use dtspump_automation::{Arguments, Fault, Items, MemberId, Object, Result, Variant};
use dtspump_plugin::com::{self, Com, Invoke};
use dtspump_plugin::sys::IDispatch;

use super::{export, import, script_error};

pub(super) struct Imported(pub Com<IDispatch>);

impl Imported {
    fn invoke(&self, member: MemberId, how: Invoke, arguments: &[com::Variant]) -> Result<Variant> {
        import(&self.0.invoke(member.0.cast_signed(), how, arguments).map_err(script_error)?)
    }
}

/// Exports a call's arguments. A column goes as its value, as in `DTSLookups("region").Execute(DTSSource("code"))`.
fn export_all(arguments: Arguments<'_>) -> Result<Vec<com::Variant>> {
    arguments.values.iter().map(|value| export(&*value.snapshot(arguments.locale)?)).collect()
}

impl Object for Imported {
    fn type_name(&self) -> &str {
        "Object"
    }

    fn member(&self, name: &str) -> Option<MemberId> {
        self.0.member(name).ok().map(|id| MemberId(id.cast_unsigned()))
    }

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        self.invoke(member, Invoke::Get, &export_all(arguments)?)
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        let mut all = export_all(arguments)?;
        all.push(export(&*value.snapshot(arguments.locale)?)?);
        let is_reference = matches!(&value, Variant::Object(object) if !object.stands_for_value());
        self.invoke(member, if is_reference { Invoke::PutRef } else { Invoke::Put }, &all).map(drop)
    }

    /// The collection's items. The ABI has no enumerators, so a collection is anything with a `Count` and items
    /// from 1.
    fn items(&self) -> Result<Items> {
        let count = self.invoke(self.member("Count").ok_or(Fault::NotACollection)?, Invoke::Get, &[])?;
        (1..=count.as_integer().ok_or(Fault::NotACollection)?)
            .map(|position| self.invoke(MemberId::DEFAULT, Invoke::Get, &[position.into()]))
            .collect()
    }

    fn has_fixed_members(&self) -> bool {
        false
    }
}

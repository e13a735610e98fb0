//! A JavaScript object as an Automation object, for a variable or a Dictionary to keep.

use std::cell::RefCell;
use std::rc::Rc;

use dtspump_automation::{Arguments, Fault, Items, MemberId, Object, Result, Variant};
use rquickjs::function::Rest;
use rquickjs::{Ctx, Persistent, Value};

use super::native::helper;
use super::values::{from_variant, to_variant};
use super::{Outcome, Realm, RealmState};

pub struct ScriptObject {
    /// The JScript value. It must be dropped before the realm is.
    value: Persistent<Value<'static>>,
    realm: Rc<Realm>,
    /// The names that have been asked for. A member's number is its position here, from 1.
    names: RefCell<Vec<String>>,
}

impl ScriptObject {
    pub fn keep(state: &RealmState, value: &Value<'_>) -> Result<Variant> {
        let realm = state.realm.upgrade().ok_or(Fault::ObjectRequired)?;
        let value = Persistent::save(value.ctx(), value.clone());
        Ok(Variant::object(Self { value, realm, names: RefCell::default() }))
    }

    /// The object itself, if it is this script's own.
    pub fn restore<'js>(&self, ctx: &Ctx<'js>) -> Option<Value<'js>> {
        self.value.clone().restore(ctx).ok()
    }

    fn ask(&self, how: &str, member: MemberId, values: &[Variant]) -> Result<Variant> {
        let name = self.names.borrow().get((member.0 as usize).wrapping_sub(1)).cloned();
        self.realm.enter(|ctx, state| {
            let values: Outcome<_> = values.iter().map(|value| from_variant(ctx, state, value)).collect();
            to_variant(state, &helper(ctx, how, (self.restore(ctx), name, Rest(values?)))?)
        })
    }
}

impl Object for ScriptObject {
    fn type_name(&self) -> &str {
        "JScriptTypeInfo"
    }

    fn member(&self, name: &str) -> Option<MemberId> {
        let mut names = self.names.borrow_mut();
        let index = names.iter().position(|known| known == name).unwrap_or_else(|| {
            names.push(name.to_owned());
            names.len() - 1
        });
        Some(MemberId(index as u32 + 1))
    }

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        self.ask("getMember", member, arguments.values)
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        self.ask("putMember", member, &[&[value], arguments.values].concat()).map(drop)
    }

    fn items(&self) -> Result<Items> {
        self.realm.enter(|ctx, state| {
            let items = helper(ctx, "itemsOf", (self.restore(ctx),))?.get::<Vec<Value>>()?;
            items.iter().map(|item| to_variant(state, item)).collect()
        })
    }

    fn has_fixed_members(&self) -> bool {
        false
    }
}

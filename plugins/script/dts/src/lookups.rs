//! `DTSLookups`. The lookups and their caches are the host's; this saves finding them for each row.

use std::cell::RefCell;
use std::rc::Rc;

use dtspump_automation::{
    Arguments, Fault, Items, MemberId, Object, Result, Text, Variant, members, object_class,
};
use dtspump_plugin::com::{self, Com, Invoke};
use dtspump_plugin::sys::{DISPID, DISPID_VALUE, IDispatch};
use foldhash::HashMap;

use crate::bridge::{call, export, export_parameter, import, script_error};

pub(crate) struct Lookups {
    all: Com<IDispatch>,
    by_name: RefCell<HashMap<Text, Rc<Lookup>>>,
}

members!(CollectionMember { Item, Count } default Item);

impl Lookups {
    pub fn new(all: Com<IDispatch>) -> Self {
        Self { all, by_name: RefCell::default() }
    }

    fn count(&self) -> Result<Variant> {
        import(&call(&self.all, "Count", &[])?)
    }

    fn item(&self, key: &Variant) -> Result<Variant> {
        if let Variant::String(name) = key
            && let Some(known) = self.by_name.borrow().get(name)
        {
            return Ok(Variant::Object(known.clone()));
        }
        let found = self.all.invoke(DISPID_VALUE, Invoke::Get, &[export(key)?]).map_err(script_error)?;
        let object = found.query::<IDispatch>().ok_or(Fault::NoAutomation)?;
        let lookup = Rc::new(Lookup { execute: object.member("Execute").map_err(script_error)?, object });
        if let Variant::String(name) = key {
            self.by_name.borrow_mut().insert(name.clone(), lookup.clone());
        }
        Ok(Variant::Object(lookup))
    }
}

impl Object for Lookups {
    object_class!("Lookups", CollectionMember);

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        match CollectionMember::of(member)? {
            CollectionMember::Item => {
                self.item(&*arguments.expect(1..=1)?.value(0)?.resolved(arguments.locale)?)
            }
            CollectionMember::Count => self.count(),
        }
    }

    fn items(&self) -> Result<Items> {
        let count = self.count()?.as_integer().unwrap_or(0) as i32;
        (1..=count).map(|position| self.item(&position.into())).collect()
    }
}

struct Lookup {
    object: Com<IDispatch>,
    execute: DISPID,
}

members!(Member { Execute, AddToCache, RemoveFromCache, LastRowCount, Name } default Execute);

impl Lookup {
    #[inline]
    fn execute(&self, keys: &[com::Variant]) -> Result<Variant> {
        import(&self.object.invoke(self.execute, Invoke::Get, keys).map_err(script_error)?)
    }
}

impl Object for Lookup {
    object_class!("Lookup", Member);

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        let key = |value: &Variant| export_parameter(value, arguments.locale);
        let keys = |values: &[Variant]| values.iter().map(key).collect::<Result<Vec<_>>>();
        match (Member::of(member)?, arguments.values) {
            (Member::Execute, [only]) => self.execute(&[key(only)?]),
            (Member::Execute, values) => self.execute(&keys(values)?),
            (Member::AddToCache, [answer, values @ ..]) => {
                let mut all = keys(values)?;
                all.insert(0, export(&*answer.resolved(arguments.locale)?)?);
                import(&call(&self.object, "AddToCache", &all)?)
            }
            (other, values) => import(&call(&self.object, &format!("{other:?}"), &keys(values)?)?),
        }
    }
}

//! `dtspump_keys`: a package's tables, built in code and read by the one reader of packages.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::rc::Rc;

use dtspump::Value;

use crate::border::{Mistake, Text};
use crate::value::CValue;

/// The keys in whose text a run fills in `${NAME}`, with all that lies below them.
const TEMPLATES: [&[&str]; 6] = [
    &["connections"],
    &["task", "source", "file"],
    &["task", "destination", "file"],
    &["task", "rejects"],
    &["task", "transform", "plugin"],
    &["task", "transform", "parameters"],
];

#[derive(Default)]
pub struct Keys {
    entries: RefCell<BTreeMap<String, Item>>,
    /// The tables that were handed out from here. One that a mistake left without a place must live on too.
    children: RefCell<Vec<Rc<Keys>>>,
    mistake: RefCell<Option<Mistake>>,
}

#[derive(Clone)]
enum Item {
    Value(toml::Value),
    Table(Rc<Keys>),
    List(Vec<Item>),
}

impl Keys {
    pub fn to_toml(&self) -> Result<String, Mistake> {
        toml::to_string(&self.to_table(&[])?).map_err(|cause| cause.to_string())
    }

    fn to_table(&self, path: &[&str]) -> Result<toml::Table, Mistake> {
        self.mistake.borrow().clone().map_or(Ok(()), Err)?;
        let entries = self.entries.borrow();
        entries
            .iter()
            .map(|(key, item)| Ok((key.clone(), item.to_value(&[path, &[key]].concat())?)))
            .collect()
    }

    /// Puts an item at `key`, or at the end of the list there.
    fn put(&self, key: Text<'_>, item: Result<Item, Mistake>, appends: bool) {
        let put = key.get("key").and_then(|key| {
            let item = item.map_err(|cause| format!("the value of `{key}` cannot be used: {cause}"))?;
            match (self.entries.borrow_mut().entry(key.to_owned()), appends) {
                (Entry::Vacant(place), false) => _ = place.insert(item),
                (Entry::Occupied(mut place), false) => match (place.get(), &item) {
                    (Item::Value(_), Item::Value(_)) => _ = place.insert(item),
                    _ => return Err(format!("`{key}` is given two kinds of value")),
                },
                (place, true) => match place.or_insert(Item::List(Vec::new())) {
                    Item::List(items) => items.push(item),
                    _ => return Err(format!("`{key}` is appended to, and is not a list")),
                },
            }
            Ok(())
        });
        if let Err(mistake) = put {
            self.mistake.borrow_mut().get_or_insert(mistake);
        }
    }

    fn put_table(&self, key: Text<'_>, appends: bool) -> *const Self {
        let table = Rc::<Self>::default();
        self.put(key, Ok(Item::Table(table.clone())), appends);
        Rc::as_ptr(self.children.borrow_mut().push_mut(table))
    }
}

impl Item {
    /// # Safety
    /// As for [`CValue::get`].
    unsafe fn new(value: CValue) -> Result<Self, Mistake> {
        // SAFETY: the caller's promise.
        Ok(Self::Value(match unsafe { value.get() }? {
            Value::Bool(flag) => flag.into(),
            Value::Int(integer) => integer.into(),
            Value::Float64(real) => real.into(),
            Value::Text(text) => text.into(),
            _ => return Err("a package holds neither NULL nor bytes".into()),
        }))
    }

    fn to_value(&self, path: &[&str]) -> Result<toml::Value, Mistake> {
        Ok(match self {
            Self::Value(toml::Value::String(text)) if TEMPLATES.iter().any(|it| path.starts_with(it)) => {
                text.replace("${", "$${").into()
            }
            Self::Value(value) => value.clone(),
            Self::Table(keys) => keys.to_table(path)?.into(),
            Self::List(items) => {
                items.iter().map(|it| it.to_value(path)).collect::<Result<Vec<_>, _>>()?.into()
            }
        })
    }
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_keys_new() -> Box<Keys> {
    Box::default()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_keys_set(keys: Option<&Keys>, key: Text<'_>, value: CValue) {
    // SAFETY: the value is lent for the call.
    keys.inspect(|keys| keys.put(key, unsafe { Item::new(value) }, false));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_keys_append(keys: Option<&Keys>, key: Text<'_>, value: CValue) {
    // SAFETY: the value is lent for the call.
    keys.inspect(|keys| keys.put(key, unsafe { Item::new(value) }, true));
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_keys_table(keys: Option<&Keys>, key: Text<'_>) -> *const Keys {
    let Some(keys) = keys else { return std::ptr::null() };
    if let Some(Item::Table(table)) =
        key.get("key").ok().and_then(|key| keys.entries.borrow().get(key).cloned())
    {
        return Rc::as_ptr(&table);
    }
    keys.put_table(key, false)
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_keys_append_table(keys: Option<&Keys>, key: Text<'_>) -> *const Keys {
    keys.map_or(std::ptr::null(), |keys| keys.put_table(key, true))
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_keys_free(_: Option<Box<Keys>>) {}

//! `dtspump_keys`: a package's tables, built in code and read by the one reader of packages.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::rc::Rc;

use dtspump::Value;

use crate::border::{CText, UsageError};
use crate::value::CValue;

/// The keys in whose text a run fills in `${NAME}`, with all that lies below them.
const TEMPLATE_KEYS: [&[&str]; 6] = [
    &["connections"],
    &["task", "source", "file"],
    &["task", "destination", "file"],
    &["task", "rejects"],
    &["task", "transform", "plugin"],
    &["task", "transform", "parameters"],
];

#[derive(Default)]
pub struct KeyTable {
    entries: RefCell<BTreeMap<String, KeyValue>>,
    /// The tables that were handed out from here. One that a mistake left without a place must live on too.
    children: RefCell<Vec<Rc<KeyTable>>>,
    mistake: RefCell<Option<UsageError>>,
}

#[derive(Clone)]
enum KeyValue {
    Value(toml::Value),
    Table(Rc<KeyTable>),
    List(Vec<KeyValue>),
}

impl KeyTable {
    pub fn to_toml(&self) -> Result<String, UsageError> {
        toml::to_string(&self.to_table(&[])?).map_err(|cause| cause.to_string())
    }

    fn to_table(&self, path: &[&str]) -> Result<toml::Table, UsageError> {
        self.mistake.borrow().clone().map_or(Ok(()), Err)?;
        let mut table = toml::Table::new();
        for (key, item) in &*self.entries.borrow() {
            table.insert(key.clone(), item.to_value(&[path, &[key]].concat())?);
        }
        Ok(table)
    }

    /// Puts an item at `key`, or at the end of the list there.
    fn put(&self, key: CText<'_>, item: Result<KeyValue, UsageError>, appends: bool) {
        let put = key.get("key").and_then(|key| {
            let item = item.map_err(|cause| format!("the value of `{key}` cannot be used: {cause}"))?;
            match (self.entries.borrow_mut().entry(key.to_owned()), appends) {
                (Entry::Vacant(place), false) => _ = place.insert(item),
                (Entry::Occupied(mut place), false) => match (place.get(), &item) {
                    (KeyValue::Value(_), KeyValue::Value(_)) => _ = place.insert(item),
                    _ => return Err(format!("`{key}` is given two kinds of value")),
                },
                (place, true) => match place.or_insert(KeyValue::List(Vec::new())) {
                    KeyValue::List(items) => items.push(item),
                    _ => return Err(format!("`{key}` is appended to, and is not a list")),
                },
            }
            Ok(())
        });
        if let Err(mistake) = put {
            self.mistake.borrow_mut().get_or_insert(mistake);
        }
    }

    fn put_table(&self, key: CText<'_>, appends: bool) -> *const Self {
        let table = Rc::<Self>::default();
        self.put(key, Ok(KeyValue::Table(table.clone())), appends);
        Rc::as_ptr(self.children.borrow_mut().push_mut(table))
    }
}

impl KeyValue {
    /// # Safety
    /// The data that `value` points at is still there.
    unsafe fn new(value: CValue) -> Result<Self, UsageError> {
        // SAFETY: the caller's promise.
        Ok(Self::Value(match unsafe { value.get() }? {
            Value::Bool(flag) => flag.into(),
            Value::Int(integer) => integer.into(),
            Value::Float64(real) => real.into(),
            Value::Text(text) => text.into(),
            _ => return Err("a package holds neither NULL nor bytes".into()),
        }))
    }

    fn to_value(&self, path: &[&str]) -> Result<toml::Value, UsageError> {
        Ok(match self {
            Self::Value(toml::Value::String(text)) if TEMPLATE_KEYS.iter().any(|it| path.starts_with(it)) => {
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
extern "C" fn dtspump_keys_new() -> Box<KeyTable> {
    Box::default()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_keys_set(keys: Option<&KeyTable>, key: CText<'_>, value: CValue) {
    // SAFETY: the value is lent for the call.
    keys.inspect(|keys| keys.put(key, unsafe { KeyValue::new(value) }, false));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_keys_append(keys: Option<&KeyTable>, key: CText<'_>, value: CValue) {
    // SAFETY: the value is lent for the call.
    keys.inspect(|keys| keys.put(key, unsafe { KeyValue::new(value) }, true));
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_keys_table(keys: Option<&KeyTable>, key: CText<'_>) -> *const KeyTable {
    let Some(keys) = keys else { return std::ptr::null() };
    let found = key.get("key").ok().and_then(|key| keys.entries.borrow().get(key).cloned());
    if let Some(KeyValue::Table(table)) = found { Rc::as_ptr(&table) } else { keys.put_table(key, false) }
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_keys_append_table(keys: Option<&KeyTable>, key: CText<'_>) -> *const KeyTable {
    keys.map_or(std::ptr::null(), |keys| keys.put_table(key, true))
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_keys_free(_: Option<Box<KeyTable>>) {}

//! The answers that one thread has had from a lookup.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use dtspump_plugin::Value;
use dtspump_plugin::com::{ComError, Contents, Variant};
use dtspump_plugin::sys::LONG;

use super::recent::LruTable;
use super::{Lookup, Statement};
use crate::convert::{Spelling, write_text};
use crate::objects::dispatch::mismatch;
use crate::objects::with_values;

/// In a packed key: the end of a text, and the mark before a UTF-16 unit that is not ASCII.
const END: u8 = 0xFF;
const WIDE: u8 = 0x80;

thread_local! {
    /// This thread's caches. A task's transforms share them, and no other thread does, so a hit takes no lock.
    static IN_USE: RefCell<Vec<Weak<LookupCache>>> = const { RefCell::new(Vec::new()) };
}

pub struct LookupCache {
    pub lookup: Arc<dyn Lookup>,
    pub last_row_count: Cell<LONG>,
    state: RefCell<CacheState>,
}

struct CacheState {
    /// Each answer with its row count, by the bytes of its keys.
    answers: LruTable,
    /// The keys of the call in hand.
    key: Vec<u8>,
    statement: Box<dyn Statement>,
}

impl LookupCache {
    /// This thread's cached results of `lookup`.
    pub fn of(lookup: &Arc<dyn Lookup>) -> Rc<Self> {
        IN_USE.with_borrow_mut(|in_use| {
            in_use.retain(|answers| answers.strong_count() > 0);
            let mut known = in_use.iter().filter_map(Weak::upgrade);
            known.find(|it| Arc::ptr_eq(&it.lookup, lookup)).unwrap_or_else(|| {
                let (answers, statement) = (LruTable::new(lookup.cache()), lookup.clone().statement());
                let state = CacheState { answers, key: Vec::new(), statement }.into();
                let new = Rc::new(Self { lookup: lookup.clone(), last_row_count: Cell::new(0), state });
                in_use.push(Rc::downgrade(&new));
                new
            })
        })
    }

    pub fn execute<'a>(&self, keys: impl Iterator<Item = &'a Variant> + Clone) -> Result<Variant, ComError> {
        let state = &mut *self.state.borrow_mut();
        self.last_row_count.set(0);
        if state.answers.limit > 0 {
            state.set_key(keys.clone())?;
            if let Some((answer, count)) = state.answers.get(&state.key) {
                self.last_row_count.set(count);
                return Ok(answer);
            }
        }
        let (answer, count) = with_values(keys, |keys| state.statement.run(keys))??;
        self.last_row_count.set(count.try_into().unwrap_or(LONG::MAX));
        state.answers.put(&state.key, &answer, self.last_row_count.get());
        Ok(answer)
    }

    pub fn add<'a>(&self, answer: &Variant, keys: impl Iterator<Item = &'a Variant>) -> Result<(), ComError> {
        let count = match answer.contents().map_err(mismatch)? {
            Contents::Object(_) | Contents::Error(_) => {
                return Err(mismatch("an answer is a value or an array"));
            }
            Contents::Empty => 0,
            _ => 1,
        };
        let state = &mut *self.state.borrow_mut();
        state.set_key(keys)?;
        state.answers.put(&state.key, answer, count);
        Ok(())
    }

    pub fn remove<'a>(&self, keys: impl Iterator<Item = &'a Variant>) -> Result<(), ComError> {
        let state = &mut *self.state.borrow_mut();
        state.set_key(keys)?;
        state.answers.remove(&state.key);
        Ok(())
    }
}

impl CacheState {
    /// Packs each key as its kind and its bytes, which show where they end. Integers of every width are one kind.
    #[inline]
    fn set_key<'a>(&mut self, keys: impl Iterator<Item = &'a Variant>) -> Result<(), ComError> {
        if self.statement.take_staleness() {
            self.answers.clear();
        }
        let bytes = &mut self.key;
        bytes.clear();
        for key in keys {
            match key.contents().map_err(mismatch)? {
                Contents::Empty | Contents::Value(Value::Null) => bytes.push(b'n'),
                Contents::Text(text) => {
                    bytes.push(b't');
                    for &unit in text.units() {
                        match unit.to_le_bytes() {
                            [ascii @ ..WIDE, 0] => bytes.push(ascii),
                            [low, high] => bytes.extend_from_slice(&[WIDE, low, high]),
                        }
                    }
                    bytes.push(END);
                }
                Contents::Value(Value::Int(number)) => {
                    bytes.push(b'i');
                    bytes.extend_from_slice(&number.to_ne_bytes());
                }
                Contents::Value(value) => {
                    bytes.push(key.vt() as u8);
                    write_text(value, &Spelling::default(), bytes);
                    bytes.push(END);
                }
                _ => return Err(mismatch("each key must be a single value")),
            }
        }
        Ok(())
    }
}

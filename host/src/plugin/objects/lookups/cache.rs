//! The answers that one thread has had from a lookup.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use dtspump_plugin::Value;
use dtspump_plugin::com::{ComError, Contents, Variant};
use dtspump_plugin::sys::{DB_E_ERRORSOCCURRED, E_ABORT, LONG};
use lru::LruCache;

use super::super::dispatch::mismatch;
use super::super::variants::with_values;
use crate::connector::database::Failure;
use crate::convert::{Spelling, write_text};
use crate::lookup::{Found, Lookup};

thread_local! {
    /// The transforms of a task share these, and no other thread does, so a hit takes no lock.
    static IN_USE: RefCell<Vec<Weak<Answers>>> = const { RefCell::new(Vec::new()) };
}

pub struct Answers {
    all: Arc<[Lookup]>,
    index: usize,
    pub last_row_count: Cell<LONG>,
    kept: RefCell<Kept>,
}

struct Kept {
    /// Each answer with its row count, by the bytes of its keys.
    answers: LruCache<Box<[u8]>, (Variant, LONG), foldhash::fast::RandomState>,
    /// The keys of the call in hand.
    key: Vec<u8>,
    found: Found,
    undone_rows: u64,
}

impl Answers {
    /// Those of this thread for lookup `index`.
    pub fn of(all: &Arc<[Lookup]>, index: usize) -> Rc<Self> {
        IN_USE.with_borrow_mut(|in_use| {
            in_use.retain(|answers| answers.strong_count() > 0);
            let mut known = in_use.iter().filter_map(Weak::upgrade);
            known.find(|it| Arc::ptr_eq(&it.all, all) && it.index == index).unwrap_or_else(|| {
                let answers = LruCache::unbounded_with_hasher(Default::default());
                let undone_rows = all[index].links.undone_rows();
                let kept = Kept { answers, key: Vec::new(), found: Found::default(), undone_rows }.into();
                let new = Rc::new(Self { all: all.clone(), index, last_row_count: Cell::new(0), kept });
                in_use.push(Rc::downgrade(&new));
                new
            })
        })
    }

    pub fn lookup(&self) -> &Lookup {
        &self.all[self.index]
    }

    pub fn execute<'a>(&self, keys: impl Iterator<Item = &'a Variant> + Clone) -> Result<Variant, ComError> {
        let (lookup, kept) = (self.lookup(), &mut *self.kept.borrow_mut());
        self.last_row_count.set(0);
        if lookup.cache > 0 {
            kept.set_key(lookup, keys.clone())?;
            if let Some((answer, count)) = kept.answers.get(&kept.key[..]) {
                self.last_row_count.set(*count);
                return Ok(answer.clone());
            }
        }
        with_values(keys, |keys| lookup.run(keys, &mut kept.found))?.map_err(|failure| match failure {
            Failure::Refused(refusal) => ComError { code: DB_E_ERRORSOCCURRED, message: refusal.message },
            Failure::Fatal(error) => {
                let message = error.to_string();
                lookup.links.fail(error);
                ComError { code: E_ABORT, message }
            }
        })?;
        let Found { count, width, first, .. } = &kept.found;
        let answer = match width {
            0 => Variant::default(),
            1 => Variant::from_value(first.get(0, 0)),
            _ => first.row(0).map(Variant::from_value).collect::<Vec<_>>().into(),
        };
        self.last_row_count.set((*count).try_into().unwrap_or(LONG::MAX));
        kept.keep(lookup, &answer, self.last_row_count.get());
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
        let kept = &mut *self.kept.borrow_mut();
        kept.set_key(self.lookup(), keys)?;
        kept.keep(self.lookup(), answer, count);
        Ok(())
    }

    pub fn remove<'a>(&self, keys: impl Iterator<Item = &'a Variant>) -> Result<(), ComError> {
        let kept = &mut *self.kept.borrow_mut();
        kept.set_key(self.lookup(), keys)?;
        kept.answers.pop(&kept.key[..]);
        Ok(())
    }
}

impl Kept {
    /// Each key is its bytes, their number and its kind. Integers of every width are one kind.
    #[inline]
    fn set_key<'a>(
        &mut self,
        lookup: &Lookup,
        keys: impl Iterator<Item = &'a Variant>,
    ) -> Result<(), ComError> {
        if lookup.is_on_destination && self.undone_rows != lookup.links.undone_rows() {
            self.undone_rows = lookup.links.undone_rows();
            self.answers.clear();
        }
        let bytes = &mut self.key;
        bytes.clear();
        for key in keys {
            let start = bytes.len();
            let kind = match key.contents().map_err(mismatch)? {
                Contents::Empty | Contents::Value(Value::Null) => b'n',
                Contents::Text(text) => {
                    bytes.extend(text.units().iter().flat_map(|unit| unit.to_ne_bytes()));
                    b't'
                }
                Contents::Value(Value::Int(number)) => {
                    bytes.extend_from_slice(&number.to_ne_bytes());
                    b'i'
                }
                Contents::Value(value) => {
                    write_text(value, &Spelling::default(), bytes);
                    key.vt() as u8
                }
                _ => return Err(mismatch("each key must be a single value")),
            };
            bytes.extend_from_slice(&((bytes.len() - start) as u32).to_ne_bytes());
            bytes.push(kind);
        }
        Ok(())
    }

    fn keep(&mut self, lookup: &Lookup, answer: &Variant, count: LONG) {
        if lookup.cache > 0 {
            self.answers.put(self.key[..].into(), (answer.clone(), count));
            if self.answers.len() > lookup.cache {
                self.answers.pop_lru();
            }
        }
    }
}

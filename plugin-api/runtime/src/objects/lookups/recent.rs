//! A table that keeps the answers used most recently.
//!
//! A hit touches one cache line: a short key and a short answer lie in the entry itself, and the order of
//! use is a number there too, not a list that leads to other entries.
//!
//! The table is our own because lru 0.19 and quick_cache 1.0 take about three times as long once a cache outgrows
//! the processor's. With the benchmark's skewed integer keys and short names, the median CPU time of a lookup is
//! 137 ns against 409 and 367 for 500,000 keys, and 42 ns against 68 and 65 for 50,000. Memory is about the same.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use dtspump_plugin::com::{Bstr, Contents, Variant};
use dtspump_plugin::sys::LONG;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// The room for a key and a text together, and for a key beside a variant.
const PACKED: usize = 45;
const SHORT_KEY: usize = 22;

pub struct LruTable {
    entries: HashTable<Entry>,
    hasher: RandomState,
    /// The most answers to keep.
    pub limit: usize,
    clock: u64,
    /// The time and hash of each entry at some moment, oldest last. Any entry used since then is newer than
    /// all of these, so the last one that is still true is the oldest in the table.
    by_age: Vec<(u64, u64)>,
}

#[repr(align(64))]
struct Entry {
    used_at: u64,
    row_count: LONG,
    pair: Pair,
}

const _: () = assert!(size_of::<Entry>() == 64);

/// A key and its answer.
enum Pair {
    /// The key, then a text that has one byte for each UTF-16 unit.
    Packed { key_end: u8, text_end: u8, bytes: [u8; PACKED] },
    /// A key that fits in the pair, with any answer.
    ShortKey { key_end: u8, bytes: [u8; SHORT_KEY], answer: Variant },
    /// A key that is kept on the heap, with any answer.
    LongKey { key: Box<[u8]>, answer: Variant },
}

impl Pair {
    fn new(key: &[u8], answer: &Variant) -> Self {
        let key_end = key.len() as u8;
        if let Ok(Contents::Text(text)) = answer.contents()
            && key.len() + text.units().len() <= PACKED
            && text.units().iter().all(|&unit| unit < 256)
        {
            let mut bytes = [0; PACKED];
            let all = key.iter().copied().chain(text.units().iter().map(|&unit| unit as u8));
            bytes.iter_mut().zip(all).for_each(|(place, byte)| *place = byte);
            Self::Packed { key_end, text_end: key_end + text.units().len() as u8, bytes }
        } else if key.len() <= SHORT_KEY {
            let mut bytes = [0; SHORT_KEY];
            bytes[..key.len()].copy_from_slice(key);
            Self::ShortKey { key_end, bytes, answer: answer.clone() }
        } else {
            Self::LongKey { key: key.into(), answer: answer.clone() }
        }
    }

    #[inline]
    fn key(&self) -> &[u8] {
        match self {
            Self::Packed { key_end, bytes, .. } => &bytes[..usize::from(*key_end)],
            Self::ShortKey { key_end, bytes, .. } => &bytes[..usize::from(*key_end)],
            Self::LongKey { key, .. } => key,
        }
    }

    /// A copy, since the ABI gives the caller an answer to free.
    #[inline]
    fn answer(&self) -> Variant {
        match self {
            Self::Packed { key_end, text_end, bytes } => {
                Bstr::from_latin1(&bytes[usize::from(*key_end)..usize::from(*text_end)]).into()
            }
            Self::ShortKey { answer, .. } | Self::LongKey { answer, .. } => answer.clone(),
        }
    }
}

impl LruTable {
    /// A cache that keeps `limit` answers.
    pub fn new(limit: usize) -> Self {
        Self { entries: HashTable::new(), hasher: Default::default(), limit, clock: 0, by_age: Vec::new() }
    }

    /// The answer and its row count.
    #[inline]
    pub fn get(&mut self, key: &[u8]) -> Option<(Variant, LONG)> {
        let entry = self.entries.find_mut(self.hasher.hash_one(key), |entry| entry.pair.key() == key)?;
        self.clock += 1;
        entry.used_at = self.clock;
        Some((entry.pair.answer(), entry.row_count))
    }

    pub fn put(&mut self, key: &[u8], answer: &Variant, row_count: LONG) {
        if self.limit == 0 {
            return;
        }
        self.remove(key);
        if self.entries.len() == self.limit {
            self.remove_oldest();
        }
        self.clock += 1;
        let entry = Entry { used_at: self.clock, row_count, pair: Pair::new(key, answer) };
        let hash = |entry: &Entry| self.hasher.hash_one(entry.pair.key());
        self.entries.insert_unique(hash(&entry), entry, hash);
    }

    pub fn remove(&mut self, key: &[u8]) {
        self.remove_where(self.hasher.hash_one(key), |entry| entry.pair.key() == key);
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.limit);
    }

    fn remove_where(&mut self, hash: u64, is_it: impl FnMut(&Entry) -> bool) -> bool {
        self.entries.find_entry(hash, is_it).map(|found| found.remove()).is_ok()
    }

    /// Removes the entry that was used least recently. One sort serves for as many calls as the table has entries.
    fn remove_oldest(&mut self) {
        while let Some((used_at, hash)) = self.by_age.pop() {
            if self.remove_where(hash, |entry| entry.used_at == used_at) {
                return;
            }
        }
        let ages = self.entries.iter().map(|entry| (entry.used_at, self.hasher.hash_one(entry.pair.key())));
        self.by_age.extend(ages);
        self.by_age.sort_unstable_by_key(|&(used_at, _)| Reverse(used_at));
        self.remove_oldest();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn it_keeps_what_a_list_in_order_of_use_would(
            limit in 0..6usize,
            steps in prop::collection::vec(
                (0..5, prop::sample::select(&[0, 1, 9, 22, 23, 44, 45, 46, 257][..]), "[aé]{0,46}€?"),
                0..80,
            ),
        ) {
            let (mut table, mut list) = (LruTable::new(limit), Vec::<(usize, String, LONG)>::new());
            for ((action, length, text), count) in steps.into_iter().zip(0..) {
                let key = vec![length as u8; length];
                let known = list.iter().position(|it| it.0 == length).map(|place| list.remove(place));
                match action {
                    0 => table.remove(&key),
                    1 | 2 => {
                        let answer = if text.len() % 5 == 1 { Variant::from(count) } else { text[..].into() };
                        table.put(&key, &answer, count);
                        list.insert(0, (length, format!("{answer:?}"), count));
                        list.truncate(limit);
                    }
                    _ => {
                        let found = table.get(&key).map(|(answer, count)| (length, format!("{answer:?}"), count));
                        prop_assert_eq!(&found, &known);
                        list.splice(..0, known);
                    }
                }
            }
        }
    }
}

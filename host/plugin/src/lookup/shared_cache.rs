//! The answers that a cached lookup's threads pass to each other, so that each key is asked for once.
//!
//! Each thread has a cache in front of this, and comes here only on a miss.

use std::collections::HashMap;
use std::ops::Range;

use dtspump_core::rows::Cells;
use dtspump_plugin::com::Variant;
use dtspump_runtime::objects::answer_of;

use super::FirstRow;

const MOST_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct SharedCache {
    /// For each key, where its answer is in `values`, and the number of rows that were found.
    places: HashMap<Box<str>, (Range<usize>, u64)>,
    /// The values of all the answers, one to a row.
    values: Cells,
    value_count: usize,
    key_bytes: usize,
}

impl SharedCache {
    pub fn get(&self, key: &str) -> Option<(Variant, u64)> {
        let (place, count) = self.places.get(key)?;
        Some((answer_of(place.clone().map(|at| self.values.get(at, 0))), *count))
    }

    /// Keeps an answer. A cache that has `limit` answers starts anew.
    pub fn put(&mut self, key: &str, found: &FirstRow, limit: usize) {
        if !(1..limit).contains(&self.places.len()) || self.values.size() + self.key_bytes > MOST_BYTES {
            self.places.clear();
            self.values.reset(1);
            (self.value_count, self.key_bytes) = (0, 0);
        }
        found.values().for_each(|value| self.values.push(value));
        self.places.insert(key.into(), (self.value_count..self.value_count + found.width, found.count));
        self.value_count += found.width;
        self.key_bytes += key.len();
    }
}

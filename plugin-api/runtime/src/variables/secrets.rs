//! The texts that a run must not show, and how they are found in other text.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use super::Variable;

/// The fewest characters of a secret. A shorter one would be found by chance all over a message.
const SHORTEST: usize = 4;

/// A long value may come back cut short or escaped, so any piece of it with this many characters is found.
const PIECE: usize = 12;

/// A secret that changes on every row must not fill the memory, so pieces are kept in generations of this many.
const GENERATION: usize = 1 << 17;

/// Every value that a run's secret variables have had, and the passwords of its connections. Clones share them.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Pieces>>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    /// The start of a secret, where a message has cut the rest off.
    BeforeCut,
    WholeWord,
    Anywhere,
}

#[derive(Clone, Default)]
struct Pieces {
    /// The lengths of the pieces, in characters.
    lengths: BTreeSet<usize>,
    /// Whether any piece has that [`start_of`]. It spares most places in a text the look-ups.
    starts: Vec<bool>,
    /// The first generation of pieces, which has what the run started with, and the last two.
    generations: Vec<HashMap<String, Reach>>,
}

impl Pieces {
    fn reach_of(&self, piece: &str) -> Option<Reach> {
        self.generations.iter().filter_map(|pieces| pieces.get(piece).copied()).max()
    }

    fn insert(&mut self, piece: &str, reach: Reach) {
        if self.reach_of(piece) >= Some(reach) {
            return;
        }
        if self.generations.last().is_none_or(|last| last.len() >= GENERATION) {
            if self.generations.len() == 3 {
                self.generations.remove(1);
            }
            self.generations.push(HashMap::new());
        }
        self.lengths.insert(piece.chars().count());
        self.starts.resize(1 << u16::BITS, false);
        self.starts[start_of(piece.as_bytes())] = true;
        self.generations.last_mut().expect("there is one now").insert(piece.to_owned(), reach);
    }
}

/// The first two bytes, as a number.
fn start_of(bytes: &[u8]) -> usize {
    usize::from(bytes[0]) << 8 | usize::from(bytes[1])
}

/// The place of each run of `length` characters in `text`.
fn windows(text: &str, length: usize) -> impl Iterator<Item = Range<usize>> {
    let bounds = || text.char_indices().map(|(at, _)| at).chain([text.len()]);
    bounds().zip(bounds().skip(length)).map(|(start, end)| start..end)
}

impl Secrets {
    fn read(&self) -> RwLockReadGuard<'_, Pieces> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a text that is secret wherever it stands.
    pub fn add(&self, secret: &str) {
        self.insert(secret, Reach::Anywhere);
    }

    /// Adds a connection's password. A short one may be a common word, so it is not found inside another.
    pub fn add_password(&self, password: &str) {
        self.insert(password, Reach::WholeWord);
    }

    pub(super) fn add_value(&self, value: &Variable) {
        match value {
            Variable::Array(items) => items.iter().for_each(|item| self.add_value(item)),
            other => other.text().iter().for_each(|text| self.add(text)),
        }
    }

    pub(super) fn add_all(&self, other: &Self) {
        let added = other.read().clone();
        let mut pieces = self.0.write().unwrap_or_else(PoisonError::into_inner);
        added.generations.iter().flatten().for_each(|(piece, &reach)| pieces.insert(piece, reach));
    }

    fn insert(&self, secret: &str, reach: Reach) {
        if secret.chars().nth(SHORTEST - 1).is_none() {
            return;
        }
        let mut pieces = self.0.write().unwrap_or_else(PoisonError::into_inner);
        // Messages quote a value as Rust does, or as SQL does.
        let quoted = format!("{secret:?}");
        for form in [secret, &quoted[1..quoted.len() - 1], &secret.replace('\'', "''")] {
            if form.chars().nth(PIECE - 1).is_none() {
                pieces.insert(form, reach);
            }
            windows(form, PIECE).for_each(|piece| pieces.insert(&form[piece], Reach::Anywhere));
            // Later generations have no room to spare.
            if pieces.generations.len() == 1 {
                let cuts = form.char_indices().take(PIECE).skip(SHORTEST);
                cuts.for_each(|(cut, _)| pieces.insert(&form[..cut], Reach::BeforeCut));
            }
        }
    }

    /// The places in `text` that show a secret, in no order. They may overlap.
    pub fn find_in(&self, text: &str) -> Vec<Range<usize>> {
        self.find(text, Reach::BeforeCut)
    }

    /// The places in `path` that show a secret. A short password is there only by chance, and hiding it would spoil the path.
    pub fn find_in_path(&self, path: &str) -> Vec<Range<usize>> {
        self.find(path, Reach::Anywhere)
    }

    fn find(&self, text: &str, least: Reach) -> Vec<Range<usize>> {
        let (pieces, mut places) = (self.read(), Vec::new());
        if pieces.starts.is_empty() {
            return places;
        }
        let is_secret = |place: &Range<usize>| {
            let (before, after) = (&text[..place.start], &text[place.end..]);
            match pieces.reach_of(&text[place.clone()]).filter(|&reach| reach >= least) {
                Some(Reach::BeforeCut) => after.trim_start_matches(['"', '\'']).starts_with("..."),
                Some(Reach::WholeWord) => {
                    !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
                }
                reach => reach.is_some(),
            }
        };
        for (start, pair) in text.as_bytes().windows(2).enumerate() {
            if pieces.starts[start_of(pair)] {
                let first = |&length: &usize| windows(&text[start..], length).next();
                let candidates = pieces.lengths.iter().map_while(first).map(|it| start..start + it.end);
                places.extend(candidates.filter(is_secret));
            }
        }
        places
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_keeps_changing_takes_bounded_memory() {
        let (secrets, count) = (Secrets::default(), 3 * GENERATION + 1);
        (0..count).for_each(|number| secrets.add(&format!("<{number:06}>")));
        assert!(secrets.read().generations.iter().map(HashMap::len).sum::<usize>() < 3 * GENERATION);
        for kept in [0, count - GENERATION, count - 1] {
            assert_eq!(secrets.find_in(&format!("<{kept:06}>")).len(), 1);
        }
    }
}

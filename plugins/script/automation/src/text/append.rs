//! Appending, in time that follows what is added and not what is there.
//!
//! A string that nobody shares grows in place. In `list(0) = list(0) & x`, though, the array still holds the
//! string that grows. So a long, shared string is not copied: the result refers to it until it is read, and by
//! then the old holder has usually let go.

use std::cell::{OnceCell, RefCell};
use std::mem;
use std::rc::Rc;

use super::{Repr, SHORT_NARROW, Text, Units};
use crate::{Fault, Result, with_stack_room};

/// Fewer units than this are quicker to copy than to refer to.
const LONG: usize = 512;

/// A string with more after it. It has either its `parts` or, once it has been read, the `whole`.
pub(super) struct Appended {
    pub length: usize,
    /// The first part may be appended to in its turn. The second is plain, as the whole is.
    parts: RefCell<Option<(Text, Text)>>,
    whole: OnceCell<Text>,
}

impl Appended {
    fn new(start: &Text, more: &Text) -> Result<Self> {
        // A short end is copied, so that the parts are never many and small.
        let parts = match start.parts() {
            Some((start, mut end)) if end.len() < LONG => end.push_now(more).map(|()| (start, end))?,
            _ => (start.clone(), more.plain().clone()),
        };
        Ok(Self { length: start.len() + more.len(), parts: Some(parts).into(), whole: OnceCell::new() })
    }

    pub fn whole(&self) -> &Text {
        self.whole.get_or_init(|| {
            let (mut start, mut ends, mut parts) = (Text::new(), Vec::new(), self.parts.take());
            while let Some((earlier, end)) = parts {
                (parts, start) = (earlier.parts(), earlier);
                ends.push(end);
            }
            let mut whole = start.plain().clone();
            drop(start);
            for end in ends.iter().rev() {
                whole.push_now(end).expect("there is memory for a string whose length was allowed");
            }
            whole
        })
    }
}

impl Drop for Appended {
    fn drop(&mut self) {
        with_stack_room(|| drop(self.parts.take()));
    }
}

impl Text {
    /// Appends `other`. On failure nothing changes.
    #[inline]
    pub fn push(&mut self, other: &Self) -> Result<()> {
        match &other.0 {
            Repr::ShortNarrow(length, bytes) if self.push_short(&bytes[..usize::from(*length)]) => Ok(()),
            _ => self.push_long(other),
        }
    }

    /// Appends a unit for each byte, if the result needs no heap, and says whether it did.
    ///
    /// Filling a string where it is to stay is faster than building it and then moving it there.
    #[inline(always)]
    pub fn push_short(&mut self, more: &[u8]) -> bool {
        let Repr::ShortNarrow(length, bytes) = &mut self.0 else { return false };
        let start = usize::from(*length);
        match bytes.get_mut(start..start + more.len()) {
            Some([only]) => *only = more[0],
            Some(room) => room.copy_from_slice(more),
            None => return false,
        }
        *length += more.len() as u8;
        true
    }

    fn push_long(&mut self, other: &Self) -> Result<()> {
        check_length(self.len() + other.len())?;
        if let Repr::ScriptDate(length, bytes) = self.0
            && let Some(more) = other.ascii_bytes()
            && let mut joined = Self(Repr::ShortNarrow(length, bytes))
            && joined.push_short(more)
        {
            *self = joined.into_script_date();
            return Ok(());
        }
        if self.odd_byte().is_some() || other.odd_byte().is_some() {
            return self.push_odd(other);
        }
        if let Repr::Appended(shared) = &mut self.0
            && let Some(own) = Rc::get_mut(shared)
        {
            match own.parts.get_mut() {
                Some((_, end)) => return end.push_now(other).map(|()| own.length += other.len()),
                None => *self = own.whole.take().unwrap_or_default(),
            }
        }
        if !self.is_long() || !self.is_shared() {
            return self.push_now(other);
        }
        self.0 = Repr::Appended(Appended::new(self, other)?.into());
        Ok(())
    }

    fn push_odd(&mut self, other: &Self) -> Result<()> {
        let whole_units = |text: Self| match text.0 {
            Repr::Odd(odd) => Rc::unwrap_or_clone(odd).0,
            _ => text,
        };
        let more = match self.odd_byte() {
            Some(half) => Self::from_raw_bytes(&[vec![half], other.to_raw_bytes()].concat()),
            None => other.clone(),
        };
        let (old_half, new_half) = (self.odd_byte(), more.odd_byte());
        let mut text = whole_units(mem::take(self));
        let pushed = text.push(&whole_units(more));
        *self = text.with_odd_byte(if pushed.is_ok() { new_half } else { old_half });
        pushed
    }

    /// What has been appended to `start` to make this string, if that shows without a look at the units.
    pub fn added_to(&self, start: &Self) -> Option<Self> {
        let (mut earlier, mut ends) = (self.clone(), Vec::new());
        while !earlier.is_same_as(start) {
            let (before, end) = earlier.parts()?;
            if before.len() < start.len() {
                // The short end of `start` was copied, and added to.
                let (shared, short) = start.parts().filter(|(_, short)| short.len() < LONG)?;
                (before.is_same_as(&shared) && end.slice(0..short.len()) == short).then_some(())?;
                ends.push(end.slice(short.len()..end.len()));
                break;
            }
            ends.push(end);
            earlier = before;
        }
        ends.iter().rev().try_fold(Self::new(), |mut all, end| all.push_now(end).ok().map(|()| all))
    }

    /// Whether the text is long enough that appending to it refers to it, and does not copy it.
    #[inline]
    pub fn is_long(&self) -> bool {
        self.len() >= LONG
    }

    fn is_same_as(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Narrow(left), Repr::Narrow(right)) => Rc::ptr_eq(left, right),
            (Repr::Wide(left), Repr::Wide(right)) => Rc::ptr_eq(left, right),
            (Repr::Appended(left), Repr::Appended(right)) => Rc::ptr_eq(left, right),
            _ => false,
        }
    }

    fn is_shared(&self) -> bool {
        match &self.0 {
            Repr::Narrow(bytes) => Rc::strong_count(bytes) > 1,
            Repr::Wide(units) => Rc::strong_count(units) > 1,
            Repr::Appended(appended) => Rc::strong_count(appended) > 1,
            _ => false,
        }
    }

    fn parts(&self) -> Option<(Self, Self)> {
        if let Repr::Appended(appended) = &self.0 { appended.parts.borrow().clone() } else { None }
    }

    /// The text in one piece, with all that was appended to it.
    fn plain(&self) -> &Self {
        if let Repr::Appended(appended) = &self.0 { appended.whole() } else { self }
    }

    /// Appends to a string that is in one piece, and leaves it so.
    fn push_now(&mut self, other: &Self) -> Result<()> {
        match (self.units(), other.units()) {
            _ if other.is_empty() => {}
            _ if self.is_empty() => self.clone_from(other.plain()),
            (Units::Narrow(_), Units::Narrow(more)) => self.push_narrow(more)?,
            _ => self.push_wide(other)?,
        }
        Ok(())
    }

    fn push_narrow(&mut self, more: &[u8]) -> Result<()> {
        if let Repr::Narrow(shared) = &mut self.0
            && let Some(bytes) = Rc::get_mut(shared)
        {
            reserve(bytes, more.len())?;
            bytes.extend_from_slice(more);
        } else if let Units::Narrow(first) = self.units() {
            let mut bytes = Vec::new();
            reserve(&mut bytes, (first.len() + more.len()).max(3 * SHORT_NARROW))?;
            bytes.extend_from_slice(first);
            bytes.extend_from_slice(more);
            self.0 = Repr::Narrow(Rc::new(bytes));
        }
        Ok(())
    }

    fn push_wide(&mut self, other: &Self) -> Result<()> {
        if let Repr::Wide(shared) = &mut self.0
            && let Some(units) = Rc::get_mut(shared)
        {
            reserve(units, other.len())?;
            units.extend(other.iter());
        } else {
            let mut units = Vec::new();
            reserve(&mut units, self.len() + other.len())?;
            units.extend(self.iter().chain(other.iter()));
            self.0 = Repr::Wide(Rc::new(units));
        }
        Ok(())
    }
}

fn check_length(length: usize) -> Result<()> {
    if length > Text::MAX_LENGTH {
        let cause = format_args!("a string holds at most {} characters", Text::MAX_LENGTH);
        return Err(Fault::OutOfStringSpace.refusal(cause));
    }
    Ok(())
}

pub(super) fn reserve<T>(units: &mut Vec<T>, more: usize) -> Result<()> {
    check_length(units.len().saturating_add(more))?;
    units.try_reserve(more).map_err(|error| Fault::OutOfStringSpace.refusal(error))
}

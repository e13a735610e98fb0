//! The commonest operations. Each tries the usual subtypes inline, and leaves the rest to a call.
//!
//! Numbers are copied by subtype, not as whole variants: a processor stalls when it reads in one piece
//! what it has just written in two. Subtypes are tested with `if let`, which compares the tag as it is
//! stored, where a `match` decodes it first.

use std::rc::Rc;

use dtspump_automation::{Locale, Result, Text, Variant};

use super::Script;
use super::code::{Binary, Operand, Storage};
use super::memory::{Frame, overwrite};
use crate::operators::{Arithmetic, Comparison, Logic, concatenand};

/// The value of an Integer or a Long.
#[inline(always)]
pub(super) fn small_integer(value: &Variant) -> Option<i64> {
    if let Variant::Long(number) = *value {
        Some(number.into())
    } else if let Variant::Integer(number) = *value {
        Some(number.into())
    } else {
        None
    }
}

#[inline(always)]
fn float(value: &Variant) -> Option<f64> {
    if let Variant::Double(number) = *value {
        Some(number)
    } else {
        small_integer(value).map(|number| number as f64)
    }
}

#[inline(always)]
fn both_integers(left: &Variant, right: &Variant) -> bool {
    matches!(left, Variant::Integer(_)) && matches!(right, Variant::Integer(_))
}

/// Stores the result of an operator on Integers and Longs, promoted as far as it needs.
#[inline(always)]
pub(super) fn store_integer(place: &mut Variant, number: i64, is_short: bool) {
    if is_short && let Ok(number) = i16::try_from(number) {
        overwrite(place, Variant::Integer(number));
    } else if let Ok(number) = i32::try_from(number) {
        overwrite(place, Variant::Long(number));
    } else {
        overwrite(place, Variant::Double(number as f64));
    }
}

/// The text of a value that no locale affects.
#[inline(always)]
fn plain_text(value: &Variant) -> Option<Text> {
    if let Variant::String(text) = value {
        Some(text.clone())
    } else if let Variant::Empty = value {
        Some(Text::new())
    } else {
        small_integer(value).map(Text::from_integer)
    }
}

impl Script {
    /// An operand's value, with an object's default value in place of the object.
    #[inline]
    pub(super) fn value(&mut self, frame: &Frame<'_>, operand: Operand) -> Result<Variant> {
        let value = self.memory.take(frame, operand);
        self.resolve(value)
    }

    #[inline(always)]
    pub(super) fn assign(&mut self, frame: &Frame<'_>, to: Operand, from: Operand) -> Result<()> {
        let value = self.memory.get(frame, from);
        if let Variant::Long(number) = *value {
            self.memory.set(frame, to, Variant::Long(number));
        } else if let Variant::Integer(number) = *value {
            self.memory.set(frame, to, Variant::Integer(number));
        } else if let Variant::Double(number) = *value {
            self.memory.set(frame, to, Variant::Double(number));
        } else {
            return self.assign_any(frame, to, from);
        }
        Ok(())
    }

    #[inline(never)]
    fn assign_any(&mut self, frame: &Frame<'_>, to: Operand, from: Operand) -> Result<()> {
        let value = self.memory.take(frame, from);
        if value.is_object() {
            let value = self.resolve(value)?;
            self.memory.set(frame, to, value);
        } else {
            self.memory.set(frame, to, value);
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn truth(&mut self, frame: &Frame<'_>, test: Operand) -> Result<bool> {
        match self.value(frame, test)? {
            Variant::Null => Ok(false),
            value => value.to_bool(self.locale),
        }
    }

    #[inline(always)]
    pub(super) fn arithmetic(
        &mut self,
        frame: &Frame<'_>,
        operator: Arithmetic,
        operands: &Binary,
    ) -> Result<()> {
        let (left, right) = (self.memory.get(frame, operands.left), self.memory.get(frame, operands.right));
        if let Some(first) = small_integer(left)
            && let Some(second) = small_integer(right)
            && let Some(result) = operator.on_integers(first, second)
        {
            let is_short = both_integers(left, right);
            store_integer(self.memory.place(frame, operands.to), result, is_short);
            return Ok(());
        }
        if let Some(first) = float(left)
            && let Some(second) = float(right)
            && let Some(result) = operator.on_floats_unchecked(first, second)
            && result.is_finite()
        {
            self.memory.set(frame, operands.to, Variant::Double(result));
            return Ok(());
        }
        self.any_arithmetic(frame, operator, operands)
    }

    #[inline(never)]
    fn any_arithmetic(&mut self, frame: &Frame<'_>, operator: Arithmetic, operands: &Binary) -> Result<()> {
        let (left, right) = (self.memory.get(frame, operands.left), self.memory.get(frame, operands.right));
        if let (Arithmetic::Add, Variant::String(_), Variant::String(_)) = (operator, left, right) {
            return self.concatenate(frame, operands);
        }
        let result = self.with_pair(frame, operands.left, operands.right, |left, right, locale| {
            operator.apply(left, right, locale)
        })?;
        self.memory.set(frame, operands.to, result);
        Ok(())
    }

    /// Hands `work` the values of two operands.
    #[inline(always)]
    fn with_pair<T>(
        &mut self,
        frame: &Frame<'_>,
        left: Operand,
        right: Operand,
        work: impl FnOnce(&Variant, &Variant, &'static Locale) -> Result<T>,
    ) -> Result<T> {
        let (first, second) = (self.memory.get(frame, left), self.memory.get(frame, right));
        if first.is_object() || second.is_object() {
            return work(&self.value(frame, left)?, &self.value(frame, right)?, self.locale);
        }
        work(first, second, self.locale)
    }

    #[inline(always)]
    pub(super) fn logic(&mut self, frame: &Frame<'_>, operator: Logic, operands: &Binary) -> Result<()> {
        let (left, right) = (self.memory.get(frame, operands.left), self.memory.get(frame, operands.right));
        if let (&Variant::Boolean(left), &Variant::Boolean(right)) = (left, right) {
            let truth = operator.on_bits(left.into(), right.into()) & 1 != 0;
            self.memory.set(frame, operands.to, Variant::Boolean(truth));
        } else if let Some(first) = small_integer(left)
            && let Some(second) = small_integer(right)
        {
            let is_short = both_integers(left, right);
            store_integer(self.memory.place(frame, operands.to), operator.on_bits(first, second), is_short);
        } else {
            return self.any_logic(frame, operator, operands);
        }
        Ok(())
    }

    #[inline(never)]
    fn any_logic(&mut self, frame: &Frame<'_>, operator: Logic, operands: &Binary) -> Result<()> {
        let result = self.with_pair(frame, operands.left, operands.right, |left, right, locale| {
            operator.apply(left, right, locale)
        })?;
        self.memory.set(frame, operands.to, result);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn compare(
        &mut self,
        frame: &Frame<'_>,
        comparison: Comparison,
        left: Operand,
        right: Operand,
    ) -> Result<Option<bool>> {
        let (first, second) = (self.memory.get(frame, left), self.memory.get(frame, right));
        let ordering = if let Some(first) = small_integer(first)
            && let Some(second) = small_integer(second)
        {
            Some(first.cmp(&second))
        } else if let Variant::String(first) = first
            && let Variant::String(second) = second
        {
            Some(first.cmp(second))
        } else {
            float(first).zip(float(second)).and_then(|(first, second)| first.partial_cmp(&second))
        };
        match ordering {
            Some(ordering) => Ok(Some(comparison.holds_for(ordering))),
            None => self.compare_any(frame, comparison, left, right),
        }
    }

    #[inline(never)]
    fn compare_any(
        &mut self,
        frame: &Frame<'_>,
        comparison: Comparison,
        left: Operand,
        right: Operand,
    ) -> Result<Option<bool>> {
        self.with_pair(frame, left, right, |left, right, locale| comparison.apply(left, right, locale))
    }

    #[inline(always)]
    pub(super) fn concatenate(&mut self, frame: &Frame<'_>, operands: &Binary) -> Result<()> {
        if operands.to == operands.left {
            let addresses =
                [operands.to, operands.right].map(|operand| self.memory.address(frame, operand) as usize);
            if let Ok([target, more]) = self.memory.slots.get_disjoint_mut(addresses)
                && let (Variant::String(text), Variant::String(more)) = (&mut target.value, &more.value)
            {
                return text.push(more);
            }
        }
        self.concatenate_any(frame, operands)
    }

    #[inline(never)]
    fn concatenate_any(&mut self, frame: &Frame<'_>, operands: &Binary) -> Result<()> {
        let (left, right) = (self.memory.get(frame, operands.left), self.memory.get(frame, operands.right));
        // Short parts are read where they lie, and joined in the target.
        if !left.owns_memory()
            && !right.owns_memory()
            && let Some(more) = plain_text(right)
            && let Some(text) = plain_text(left)
        {
            let place = self.memory.place(frame, operands.to);
            overwrite(place, Variant::String(text));
            return if let Variant::String(text) = place { text.push(&more) } else { Ok(()) };
        }
        let (left, right) = (self.value(frame, operands.left)?, self.value(frame, operands.right)?);
        let (mut text, more) = match (left, right) {
            (Variant::String(text), Variant::String(more)) => (text, more),
            (Variant::Null, Variant::Null) => {
                self.memory.set(frame, operands.to, Variant::Null);
                return Ok(());
            }
            (left, right) => (concatenand(&left, self.locale)?, concatenand(&right, self.locale)?),
        };
        let place = self.memory.place(frame, operands.to);
        // The target may hold the very string that grows. Once it lets go, the string grows in place.
        if text.len() + more.len() <= Text::MAX_LENGTH {
            overwrite(place, Variant::Empty);
        }
        text.push(&more)?;
        overwrite(place, Variant::String(text));
        Ok(())
    }

    #[inline(always)]
    pub(super) fn quick_mid(
        &mut self,
        frame: &Frame<'_>,
        to: Operand,
        &[text, start, length]: &[Operand; 3],
    ) -> bool {
        let number = |operand| small_integer(self.memory.get(frame, operand));
        if let (Variant::String(text), Some(start), Some(1)) =
            (self.memory.get(frame, text), number(start), number(length))
            && let Some(unit) = text.get((start - 1) as usize)
        {
            self.memory.set(frame, to, Variant::String(Text::from_unit(unit)));
            return true;
        }
        false
    }

    #[inline(always)]
    pub(super) fn quick_element(
        &mut self,
        frame: &Frame<'_>,
        to: Operand,
        base: Operand,
        index: Operand,
    ) -> bool {
        let (base, index) = (self.memory.get(frame, base), small_integer(self.memory.get(frame, index)));
        let (Variant::Array(array), Some(index)) = (base, index) else { return false };
        match array.items().get(index as usize).filter(|_| array.is_list()) {
            Some(&Variant::Integer(number)) => self.memory.set(frame, to, Variant::Integer(number)),
            Some(&Variant::Long(number)) => self.memory.set(frame, to, Variant::Long(number)),
            Some(&Variant::Double(number)) => self.memory.set(frame, to, Variant::Double(number)),
            Some(item) if !item.is_object() => self.memory.set(frame, to, item.clone()),
            _ => return false,
        }
        true
    }

    #[inline(never)]
    pub(super) fn element(
        &mut self,
        frame: &Frame<'_>,
        to: Operand,
        base: Operand,
        index: Operand,
        resolves: bool,
    ) -> Result<()> {
        let item = match self.quick_get(frame, base, None, &[index]) {
            Some(item) => item?,
            None => {
                let base = self.memory.take(frame, base);
                self.index(frame, base, &[index])?
            }
        };
        if resolves && item.is_object() {
            let value = self.resolve(item)?;
            self.memory.set(frame, to, value);
        } else {
            self.memory.set(frame, to, item);
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn quick_let_element(
        &mut self,
        frame: &Frame<'_>,
        base: Operand,
        index: Operand,
        value: Operand,
    ) -> bool {
        let Some(index) = small_integer(self.memory.get(frame, index)) else { return false };
        let addresses = [base, value].map(|operand| self.memory.address(frame, operand) as usize);
        if let Ok([array, source]) = self.memory.slots.get_disjoint_mut(addresses)
            && let Variant::Array(array) = &mut array.value
            && let Some(array) = Rc::get_mut(array).filter(|array| array.is_list())
            && let Some(item) = array.items_mut().get_mut(index as usize)
        {
            match source.value {
                Variant::Integer(number) => overwrite(item, Variant::Integer(number)),
                Variant::Long(number) => overwrite(item, Variant::Long(number)),
                Variant::Double(number) => overwrite(item, Variant::Double(number)),
                Variant::Object(_) | Variant::Nothing => return false,
                _ if value.is(Storage::Temporary) => overwrite(item, std::mem::take(&mut source.value)),
                ref other => overwrite(item, other.clone()),
            }
            return true;
        }
        false
    }

    #[inline(never)]
    pub(super) fn write_cell(&mut self, frame: &Frame<'_>, cell: u32, from: Operand) -> Result<()> {
        match self.memory.get(frame, from) {
            object if object.is_object() => {
                let value = self.value(frame, from)?;
                self.host.write_cell(cell, &value)
            }
            value => self.host.write_cell(cell, value),
        }
    }
}

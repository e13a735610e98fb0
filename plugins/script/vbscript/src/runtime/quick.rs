//! The inner loop: the commonest operations on the commonest subtypes.
//!
//! Nothing here can fail or run script code, so the loop's state stays in registers. A step that meets
//! anything else gives `None`, having changed nothing, and `interpret` does that operation in full.
//!
//! Numbers are copied by subtype, not as whole variants: a processor stalls when it reads in one piece
//! what it has just written in two.

use std::mem::{self, ManuallyDrop};
use std::rc::Rc;

use dtspump_automation::{Array, Text, Units, Variant};

use crate::operators::{Arithmetic, Logic};
use crate::script::code::{Binary, Op, Operand, Storage, Test, TextFunction};
use crate::script::memory::{Frame, LINKED, Slot, overwrite, overwrite_with_text};

/// Runs operations from `next` on, and gives the index of the first that it leaves undone.
/// Each turn of a loop uses up one of `turns`, and the last is left undone.
#[inline(never)]
pub(super) fn run(slots: &mut [Slot], frame: &Frame<'_>, mut next: usize, turns: &mut u32) -> usize {
    let (ops, mut variables) = (frame.code.ops.as_slice(), Variables { slots, frame });
    while let Some(op) = ops.get(next)
        && let Some(after) = variables.step(op, next + 1, turns)
    {
        next = after;
    }
    next
}

/// The value of an Integer or a Long.
#[inline(always)]
fn small_integer(value: &Variant) -> Option<i64> {
    match *value {
        Variant::Long(number) => Some(number.into()),
        Variant::Integer(number) => Some(number.into()),
        _ => None,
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
fn is_integer(value: &Variant) -> bool {
    matches!(value, Variant::Integer(_))
}

/// Stores the result of an operator on Integers and Longs, promoted as far as it needs.
#[inline(always)]
fn store_integer(place: &mut Variant, number: i64, is_short: bool) {
    if is_short && let Ok(number) = i16::try_from(number) {
        overwrite(place, Variant::Integer(number));
    } else if let Ok(number) = i32::try_from(number) {
        overwrite(place, Variant::Long(number));
    } else {
        overwrite(place, Variant::Double(number as f64));
    }
}

/// Copies a value that is no object. It may be taken from `from` if that is a temporary.
#[inline(always)]
fn transfer(to: &mut Variant, from: &mut Variant, may_take: bool) -> Option<()> {
    match *from {
        Variant::Long(number) => overwrite(to, Variant::Long(number)),
        Variant::Integer(number) => overwrite(to, Variant::Integer(number)),
        Variant::Double(number) => overwrite(to, Variant::Double(number)),
        Variant::Object(_) | Variant::Nothing => return None,
        _ => overwrite(to, if may_take { mem::take(from) } else { from.clone() }),
    }
    Some(())
}

#[inline(always)]
fn short_bytes(value: &Variant) -> Option<&[u8]> {
    let (Variant::String(text), false) = (value, value.owns_memory()) else { return None };
    if let Units::Narrow(bytes) = text.units() { Some(bytes) } else { None }
}

#[inline(always)]
fn is_within(count: i64, last: i64, step: i64) -> bool {
    if step < 0 { count >= last } else { count <= last }
}

/// Chooses one of two labels. The hint keeps this a branch, which the processor predicts. A conditional move
/// would make each operation wait for the result of the one before.
#[inline(always)]
fn branch(condition: bool, if_true: usize, if_false: usize) -> usize {
    if condition {
        return if_true;
    }
    std::hint::cold_path();
    std::hint::black_box(());
    if_false
}

struct Variables<'a> {
    slots: &'a mut [Slot],
    frame: &'a Frame<'a>,
}

impl Variables<'_> {
    /// Does one operation, and gives the index of the one to do next.
    #[inline(always)]
    fn step(&mut self, op: &Op, next: usize, turns: &mut u32) -> Option<usize> {
        let jump = |is_taken: bool, target: u32| Some(branch(is_taken, target as usize, next));
        match *op {
            Op::Let { to, from } | Op::Copy { to, from } => {
                let (to, source) = self.pair(to, from)?;
                transfer(to, source, from.is(Storage::Temporary))?;
            }
            Op::Clear(to) => self.set(to, Variant::Empty)?,
            Op::Add(ref operands) => self.arithmetic(Arithmetic::Add, operands)?,
            Op::Subtract(ref operands) => self.arithmetic(Arithmetic::Subtract, operands)?,
            Op::Multiply(ref operands) => self.arithmetic(Arithmetic::Multiply, operands)?,
            Op::Arithmetic(operator, ref operands) => self.arithmetic(operator, operands)?,
            Op::And(ref operands) => self.logic(Logic::And, operands)?,
            Op::Logic(operator, ref operands) => self.logic(operator, operands)?,
            Op::Not { to, from } => self.set(to, Variant::Boolean(!self.boolean(from)?))?,
            Op::Compare { to, ref test } => self.set(to, Variant::Boolean(self.test(test)?))?,
            Op::Concatenate(ref operands) => self.join_short(operands)?,
            Op::Append(ref operands) => self.append(operands)?,
            Op::Character { to, arguments: [text, position, _], .. } => self.character(to, text, position)?,
            Op::TextFunction { which, to, ref arguments, .. } => self.text_function(which, to, arguments)?,
            Op::Index { to, base, ref arguments, .. } => self.element(to, base, arguments)?,
            Op::LetElement { base, ref indexes, value } => self.let_element(base, indexes, value)?,

            Op::Jump(target) => return jump(true, target),
            Op::JumpIf { when, test, target } => return jump(self.boolean(test)? == when, target),
            Op::JumpIfTest { when, ref test, target } => return jump(self.test(test)? == when, target),
            Op::JumpIfTests { when, needs_all, ref tests, ref characters, target } => {
                if let Some(characters) = characters
                    && let Some(byte) = self.single_byte(characters.subject)
                {
                    return jump(characters.holds[usize::from(byte)] == when, target);
                }
                let mut passed = 0;
                for test in tests {
                    passed += usize::from(self.test(test)?);
                }
                return jump((if needs_all { passed == tests.len() } else { passed > 0 }) == when, target);
            }
            Op::Repeat(target) => {
                *turns = turns.checked_sub(1)?;
                return jump(true, target);
            }
            Op::ForStart { counter, state, exit } => {
                let [first, last, step] = self.loop_state(state)?;
                let is_short = [first, last, step].into_iter().all(is_integer);
                let (first, last, step) = (small_integer(first)?, small_integer(last)?, small_integer(step)?);
                store_integer(self.place(counter)?, first, is_short);
                return jump(!is_within(first, last, step), exit);
            }
            Op::ForNext { counter, state, body } => {
                let [_, last, step] = self.loop_state(state)?;
                let (last, step) = (small_integer(last)?, small_integer(step)?);
                let place = self.place(counter)?;
                let count = small_integer(place)? + step;
                *turns = turns.checked_sub(1)?;
                match (place, i32::try_from(count)) {
                    (Variant::Long(old), Ok(count)) => *old = count,
                    (place, _) => store_integer(place, count, is_integer(place)),
                }
                return jump(is_within(count, last, step), body);
            }
            _ => return None,
        }
        Some(next)
    }

    /// Follows a link. An address past the end that is none stays past the end.
    #[inline(always)]
    fn follow(&self, address: usize) -> usize {
        std::hint::cold_path();
        self.slots.get(address ^ LINKED as usize).map_or(address, |slot| slot.link as usize)
    }

    #[inline(always)]
    fn address(&self, operand: Operand) -> usize {
        let address = self.frame.locate(operand) as usize;
        if address < self.slots.len() { address } else { self.follow(address) }
    }

    /// The test of bounds, which every access needs anyway, also finds the links.
    #[inline(always)]
    fn get(&self, operand: Operand) -> Option<&Variant> {
        let address = self.frame.locate(operand) as usize;
        match self.slots.get(address) {
            Some(slot) => Some(&slot.value),
            None => Some(&self.slots.get(self.follow(address))?.value),
        }
    }

    #[inline(always)]
    fn place(&mut self, operand: Operand) -> Option<&mut Variant> {
        let address = self.frame.locate(operand) as usize;
        if address < self.slots.len() {
            return Some(&mut self.slots[address].value);
        }
        Some(&mut self.slots.get_mut(self.follow(address))?.value)
    }

    /// Two operands that are not the same variable.
    #[inline(always)]
    fn pair(&mut self, first: Operand, second: Operand) -> Option<(&mut Variant, &mut Variant)> {
        let [first, second] =
            self.slots.get_disjoint_mut([self.address(first), self.address(second)]).ok()?;
        Some((&mut first.value, &mut second.value))
    }

    #[inline(always)]
    fn set(&mut self, operand: Operand, value: Variant) -> Option<()> {
        let value = ManuallyDrop::new(value);
        let place = self.place(operand)?;
        overwrite(place, ManuallyDrop::into_inner(value));
        Some(())
    }

    #[inline(always)]
    fn integer(&self, operand: Operand) -> Option<i64> {
        small_integer(self.get(operand)?)
    }

    #[inline(always)]
    fn boolean(&self, operand: Operand) -> Option<bool> {
        if let Variant::Boolean(truth) = *self.get(operand)? { Some(truth) } else { None }
    }

    #[inline(always)]
    fn loop_state(&self, state: Operand) -> Option<[&Variant; 3]> {
        let slots: &[Slot; 3] = self.slots.get(self.frame.locate(state) as usize..)?.first_chunk()?;
        Some(slots.each_ref().map(|slot| &slot.value))
    }

    #[inline(always)]
    fn arithmetic(&mut self, operator: Arithmetic, operands: &Binary) -> Option<()> {
        let (left, right) = (self.get(operands.left)?, self.get(operands.right)?);
        if let Some(first) = small_integer(left)
            && let Some(second) = small_integer(right)
            && let Some(result) = operator.on_integers(first, second)
        {
            let is_short = is_integer(left) && is_integer(right);
            store_integer(self.place(operands.to)?, result, is_short);
            return Some(());
        }
        let result =
            operator.on_floats_unchecked(float(left)?, float(right)?).filter(|result| result.is_finite())?;
        self.set(operands.to, Variant::Double(result))
    }

    #[inline(always)]
    fn logic(&mut self, operator: Logic, operands: &Binary) -> Option<()> {
        let (left, right) = (self.get(operands.left)?, self.get(operands.right)?);
        if let Variant::Boolean(left) = *left
            && let Variant::Boolean(right) = *right
        {
            return self
                .set(operands.to, Variant::Boolean(operator.on_bits(left.into(), right.into()) & 1 != 0));
        }
        let bits = operator.on_bits(small_integer(left)?, small_integer(right)?);
        let is_short = is_integer(left) && is_integer(right);
        store_integer(self.place(operands.to)?, bits, is_short);
        Some(())
    }

    #[inline(always)]
    fn test(&self, test: &Test) -> Option<bool> {
        let (left, right) = (self.get(test.left)?, self.get(test.right)?);
        let ordering = if let Variant::String(left) = left {
            let Variant::String(right) = right else { return None };
            left.cmp(right)
        } else if let Some(left) = small_integer(left)
            && let Some(right) = small_integer(right)
        {
            left.cmp(&right)
        } else {
            float(left)?.partial_cmp(&float(right)?)?
        };
        Some(test.comparison.holds_for(ordering))
    }

    #[inline(always)]
    fn single_byte(&self, operand: Operand) -> Option<u8> {
        if let Variant::String(text) = self.get(operand)? { text.single_byte() } else { None }
    }

    #[inline(always)]
    fn append(&mut self, operands: &Binary) -> Option<()> {
        if let Some(byte) = self.single_byte(operands.right) {
            let place = self.place(operands.to)?;
            if let Variant::String(text) = place
                && text.push_short(&[byte])
            {
                return Some(());
            } else if let Variant::Empty = place {
                overwrite_with_text(place, [&[byte]]);
                return Some(());
            }
        }
        if let (Variant::String(text), Variant::String(more)) = self.pair(operands.to, operands.right)? {
            return text.push(more).ok();
        }
        self.join_short(operands)
    }

    #[inline(always)]
    fn character(&mut self, to: Operand, text: Operand, position: Operand) -> Option<()> {
        let index = (self.integer(position)? as usize).wrapping_sub(1);
        // A temporary must let go of a long string.
        let value = self.get(text).filter(|value| !(text.is(Storage::Temporary) && value.owns_memory()))?;
        let Variant::String(text) = value else { return None };
        let Units::Narrow(bytes) = text.units() else { return None };
        let byte = *bytes.get(index)?;
        match self.place(to)? {
            Variant::String(text) if text.single_byte().is_some() => *text.single_byte_mut()? = byte,
            place => overwrite_with_text(place, [&[byte]]),
        }
        Some(())
    }

    /// Concatenates parts that are short and that no locale affects.
    #[inline(never)]
    fn join_short(&mut self, operands: &Binary) -> Option<()> {
        let addresses = [operands.to, operands.left, operands.right].map(|operand| self.address(operand));
        if let Ok([to, left, right]) = self.slots.get_disjoint_mut(addresses)
            && let Some(left) = short_bytes(&left.value)
            && let Some(right) = short_bytes(&right.value)
        {
            overwrite_with_text(&mut to.value, [left, right]);
            return Some(());
        }
        let plain = |operand| match self.get(operand)? {
            Variant::Empty => Some(Text::new()),
            value => short_bytes(value)
                .map(Text::from_latin1)
                .or_else(|| small_integer(value).map(Text::from_integer)),
        };
        let (mut text, more) = (plain(operands.left)?, plain(operands.right)?);
        text.push(&more).ok()?;
        self.set(operands.to, Variant::String(text))
    }

    #[inline(always)]
    fn count(&self, arguments: &[Operand], index: usize) -> Option<usize> {
        usize::try_from(self.integer(*arguments.get(index)?)?).ok()
    }

    #[inline(always)]
    fn text_function(&mut self, which: TextFunction, to: Operand, arguments: &[Operand]) -> Option<()> {
        let (&subject, numbers) = arguments.split_first()?;
        let (first, count) = match which {
            TextFunction::Len | TextFunction::UCase | TextFunction::LCase => (0, 0),
            TextFunction::Left | TextFunction::Right => (0, self.count(numbers, 0)?),
            TextFunction::Mid => (
                self.count(numbers, 0)?.checked_sub(1)?,
                if numbers.len() == 1 { Text::MAX_LENGTH } else { self.count(numbers, 1)? },
            ),
        };
        let (place, value) = self.pair(to, subject)?;
        // A temporary must let go of a long string.
        let (Variant::String(text), false) = (&*value, subject.is(Storage::Temporary) && value.owns_memory())
        else {
            return None;
        };
        let Units::Narrow(bytes) = text.units() else { return None };
        let rest = match which {
            TextFunction::Len => {
                overwrite(place, Variant::Long(bytes.len() as i32));
                return Some(());
            }
            TextFunction::UCase | TextFunction::LCase => {
                let is_upper = matches!(which, TextFunction::UCase);
                overwrite(place, if is_upper { text.to_uppercase() } else { text.to_lowercase() }.into());
                return Some(());
            }
            TextFunction::Right => &bytes[bytes.len().saturating_sub(count)..],
            TextFunction::Left | TextFunction::Mid if text.is_script_date() => return None,
            TextFunction::Left | TextFunction::Mid => bytes.get(first..)?,
        };
        overwrite_with_text(place, [&rest[..count.min(rest.len())]]);
        Some(())
    }

    /// Where in `base` the element is, if that is an array of one or two dimensions.
    #[inline(always)]
    fn offset(&self, base: Operand, indexes: &[Operand]) -> Option<(&Array, usize)> {
        let Variant::Array(array) = self.get(base)? else { return None };
        let within = |index, dimension| {
            let index = self.integer(index)? as usize;
            (index < array.length(dimension)?).then_some(index)
        };
        let offset = match *indexes {
            [index] if array.is_list() => self.integer(index)? as usize,
            [row, column] if array.dimensions() == 2 => {
                within(row, 0)? + within(column, 1)? * array.length(0)?
            }
            _ => return None,
        };
        Some((array, offset))
    }

    #[inline(always)]
    fn element(&mut self, to: Operand, base: Operand, indexes: &[Operand]) -> Option<()> {
        // A temporary must let go of its array.
        let (array, offset) = self.offset(base, indexes).filter(|_| !base.is(Storage::Temporary))?;
        match *array.items().get(offset)? {
            Variant::Long(number) => self.set(to, Variant::Long(number)),
            Variant::Integer(number) => self.set(to, Variant::Integer(number)),
            Variant::Double(number) => self.set(to, Variant::Double(number)),
            Variant::Object(_) | Variant::Nothing => None,
            ref item => self.set(to, item.clone()),
        }
    }

    #[inline(always)]
    fn let_element(&mut self, base: Operand, indexes: &[Operand], value: Operand) -> Option<()> {
        let (_, offset) = self.offset(base, indexes)?;
        let (Variant::Array(array), source) = self.pair(base, value)? else { return None };
        transfer(Rc::get_mut(array)?.items_mut().get_mut(offset)?, source, value.is(Storage::Temporary))
    }
}

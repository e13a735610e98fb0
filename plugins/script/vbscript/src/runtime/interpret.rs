//! Every operation in full. `quick` runs between them for as long as it can.

use std::rc::Rc;

use dtspump_automation::{Error, Fault, Locale, RegExp, Result, Text, Variant};

use super::members::not_an_object;
use super::{Script, quick};
use crate::operators::{self, Arithmetic, Logic, concatenand};
use crate::script::code::{Binary, Label, Op, Operand, Test};
use crate::script::memory::{Frame, overwrite};

/// A jump, if it is taken.
type Flow = Option<Label>;

impl Script {
    /// Runs the frame's code to its end, or to an error that it does not handle.
    pub(super) fn run(&mut self, frame: &Frame<'_>) -> Result<()> {
        let (ops, mut next, mut resumes) = (frame.code.ops.as_slice(), 0, false);
        loop {
            // Most scripts copy column after column, which then needs no dispatch.
            while let Op::CopyCell { to, from } = ops[next] {
                next = match self.host.copy_cell(to, from) {
                    Ok(()) => next + 1,
                    Err(error) => self.recover(frame, next, error, resumes)?,
                };
            }
            let current = match ops[next] {
                // These come in runs, and `quick` would only hand each of them back.
                Op::ReadCell { .. }
                | Op::WriteCell { .. }
                | Op::Builtin { .. }
                | Op::Call { .. }
                | Op::Member { .. }
                | Op::Return => next,
                _ => quick::run(&mut self.memory.slots, frame, next, &mut self.turns),
            };
            next = current + 1;
            let outcome = match ops[current] {
                Op::Return => return Ok(()),
                Op::OnError { resume_next } => {
                    resumes = resume_next;
                    self.err.clear();
                    Ok(())
                }
                Op::CopyCell { to, from } => self.host.copy_cell(to, from),
                Op::ReadCell { to, cell } => self.host.read_cell(cell, self.memory.place(frame, to)),
                Op::WriteCell { cell, from } => self.write_cell(frame, cell, from),
                Op::Builtin { to, function, ref arguments } => {
                    self.call_builtin(frame, to, function, arguments)
                }
                Op::TextFunction { to, function, ref arguments, .. } => {
                    self.call_builtin(frame, to, function, arguments)
                }
                Op::Character { to, function, ref arguments } => {
                    self.call_builtin(frame, to, function, arguments)
                }
                Op::Call { is_method, to, procedure, ref arguments } => {
                    let result = self.call(procedure, frame.me.filter(|_| is_method), frame, arguments, None);
                    result.map(|value| self.memory.set(frame, to, value))
                }
                Op::Member { to, object, ref site, ref arguments } => {
                    self.member(frame, to, object, site, arguments)
                }
                Op::Index { resolves, to, base, ref arguments } => {
                    self.element(frame, to, base, arguments, resolves)
                }
                Op::LetElement { base, ref indexes, value } => self.let_element(frame, base, indexes, value),
                Op::Store(ref store) => self.store(frame, store),
                ref other => {
                    self.branch(frame, other).map(|flow| next = flow.map_or(next, |target| target as usize))
                }
            };
            if let Err(error) = outcome {
                next = self.recover(frame, current, error, resumes)?;
            }
        }
    }

    /// Gives an error its place, and then either records it and says where to go on, or passes it up.
    #[cold]
    fn recover(
        &mut self,
        frame: &Frame<'_>,
        failed: usize,
        mut error: Error,
        resumes: bool,
    ) -> Result<usize> {
        let note = &frame.code.debug_info[failed];
        if frame.code.is_from_file {
            error = error.at(note.position);
        }
        if let Some(subject) = &note.subject {
            error = error.because(format_args!("'{subject}'"));
        }
        let Some(label) = note.resume.filter(|_| resumes && error.is_catchable()) else { return Err(error) };
        self.err.record(&error);
        Ok(label as usize)
    }

    /// The operations that may jump, and through `perform` all the rest.
    #[inline(never)]
    fn branch(&mut self, frame: &Frame<'_>, op: &Op) -> Result<Flow> {
        let (is_taken, target) = match *op {
            Op::Jump(target) => (true, target),
            Op::Repeat(target) => (self.poll().map(|()| true)?, target),
            Op::JumpIf { when, test, target } => {
                let value = self.value(frame, test)?;
                ((!value.is_null() && value.to_bool(self.locale)?) == when, target)
            }
            Op::JumpIfTest { when, ref test, target } => {
                ((self.test(frame, test)? == Some(true)) == when, target)
            }
            Op::JumpIfTests { when, needs_all, ref tests, target, .. } => {
                let mut passed = 0;
                for test in tests {
                    passed += usize::from(self.test(frame, test)? == Some(true));
                }
                ((if needs_all { passed == tests.len() } else { passed > 0 }) == when, target)
            }
            Op::ForStart { counter, state, exit } => (!self.start_for(frame, counter, state)?, exit),
            Op::ForNext { counter, state, body } => (self.step_for(frame, counter, state)?, body),
            Op::EachNext { item, state, exit } => (!self.step_each(frame, item, state)?, exit),
            _ => return self.perform(frame, op).map(|()| None),
        };
        Ok(is_taken.then_some(target))
    }

    #[inline(always)]
    fn perform(&mut self, frame: &Frame<'_>, op: &Op) -> Result<()> {
        let (to, value) = match *op {
            Op::Copy { to, from } => (to, self.memory.take(frame, from)),
            Op::Let { to, from } => (to, self.value(frame, from)?),
            Op::Set { to, from } => match self.memory.take(frame, from) {
                object if object.is_object() => (to, object),
                other => return Err(not_an_object(&other)),
            },
            Op::Clear(to) => (to, Variant::Empty),
            Op::Add(operands) => return self.arithmetic(frame, Arithmetic::Add, operands),
            Op::Subtract(operands) => return self.arithmetic(frame, Arithmetic::Subtract, operands),
            Op::Multiply(operands) => return self.arithmetic(frame, Arithmetic::Multiply, operands),
            Op::Arithmetic(operator, operands) => return self.arithmetic(frame, operator, operands),
            Op::And(operands) => (operands.to, self.logic(frame, Logic::And, operands)?),
            Op::Logic(operator, operands) => (operands.to, self.logic(frame, operator, operands)?),
            Op::Concatenate(operands) | Op::Append(operands) => return self.concatenate(frame, operands),
            Op::Compare { to, ref test } => {
                (to, self.test(frame, test)?.map_or(Variant::Null, Variant::Boolean))
            }
            Op::Is(Binary { to, left, right }) => (to, self.is_same_object(frame, left, right)?.into()),
            Op::Not { to, from } => (to, operators::not(&self.value(frame, from)?, self.locale)?),
            Op::Negate { to, from } => (to, operators::negate(&self.value(frame, from)?, self.locale)?),
            Op::New { to, ref class, .. } if &*class.key == "regexp" => {
                let host = self.host.clone();
                (to, Variant::object(RegExp::new(move || host.is_cancelled())))
            }
            Op::New { to, ref class, missing } => {
                let class = self.classes.get(&class.key).cloned().ok_or(missing)?;
                self.collect()?;
                (to, self.instantiate(class)?)
            }
            Op::Me(to) => match frame.me {
                Some(me) => (to, me.object.clone().into()),
                None => return Err(Fault::UnqualifiedReference.because("`Me` is used outside a class")),
            },
            Op::EndStatement(first) => {
                self.memory.clear(frame.start + first, frame.code.frame_size - first);
                return self.collect();
            }
            Op::Fail(ref error) => return Err(error.clone()),
            Op::EachStart { state } => return self.start_each(frame, state),
            Op::Dim { array, ref lengths } => return self.dim(self.memory.address(frame, array), lengths),
            Op::ReDim { preserve, array, ref bounds } => return self.redim(frame, array, bounds, preserve),
            Op::Erase(array) => return self.erase(frame, array),
            Op::Bind { purpose, link, ref name } => return self.bind(frame, link, name, purpose),
            Op::CallByName { to, ref name, ref arguments } => {
                (to, self.call_by_name(frame, name, arguments)?)
            }
            _ => return Err(Fault::Internal.into()),
        };
        self.memory.set(frame, to, value);
        Ok(())
    }

    /// An operand's value, with an object's default value in place of the object.
    pub(super) fn value(&mut self, frame: &Frame<'_>, operand: Operand) -> Result<Variant> {
        let value = self.memory.take(frame, operand);
        self.resolve(value)
    }

    /// Hands `work` the values of two operands.
    #[inline(always)]
    fn with_pair<T>(
        &mut self,
        frame: &Frame<'_>,
        [left, right]: [Operand; 2],
        work: impl FnOnce(&Variant, &Variant, &'static Locale) -> Result<T>,
    ) -> Result<T> {
        let (first, second) = (self.memory.get(frame, left), self.memory.get(frame, right));
        if first.is_object() || second.is_object() {
            return work(&self.value(frame, left)?, &self.value(frame, right)?, self.locale);
        }
        work(first, second, self.locale)
    }

    fn arithmetic(&mut self, frame: &Frame<'_>, operator: Arithmetic, operands: Binary) -> Result<()> {
        let pair = [operands.left, operands.right];
        let is_text = |operand| matches!(self.memory.get(frame, operand), Variant::String(_));
        if operator == Arithmetic::Add && pair.into_iter().all(is_text) {
            return self.concatenate(frame, operands);
        }
        let result =
            self.with_pair(frame, pair, |left, right, locale| operator.apply(left, right, locale))?;
        self.memory.set(frame, operands.to, result);
        Ok(())
    }

    fn logic(&mut self, frame: &Frame<'_>, operator: Logic, operands: Binary) -> Result<Variant> {
        self.with_pair(frame, [operands.left, operands.right], |left, right, locale| {
            operator.apply(left, right, locale)
        })
    }

    /// Whether a comparison holds. `None` is Null.
    fn test(&mut self, frame: &Frame<'_>, test: &Test) -> Result<Option<bool>> {
        self.with_pair(frame, [test.left, test.right], |left, right, locale| {
            test.comparison.apply(left, right, locale)
        })
    }

    fn is_same_object(&mut self, frame: &Frame<'_>, left: Operand, right: Operand) -> Result<bool> {
        match (self.memory.take(frame, left), self.memory.take(frame, right)) {
            (Variant::Object(left), Variant::Object(right)) => Ok(Rc::ptr_eq(&left, &right)),
            (other, _) | (_, other) if !other.is_object() => Err(not_an_object(&other)),
            (left, right) => Ok(matches!((left, right), (Variant::Nothing, Variant::Nothing))),
        }
    }

    fn concatenate(&mut self, frame: &Frame<'_>, operands: Binary) -> Result<()> {
        let (mut text, more) = match (self.value(frame, operands.left)?, self.value(frame, operands.right)?) {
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

    fn write_cell(&mut self, frame: &Frame<'_>, cell: u32, from: Operand) -> Result<()> {
        match self.memory.get(frame, from) {
            object if object.is_object() => {
                let value = self.value(frame, from)?;
                self.host.write_cell(cell, &value)
            }
            value => self.host.write_cell(cell, value),
        }
    }
}

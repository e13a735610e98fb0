//! The interpreter's loop.

use std::rc::Rc;

use dtspump_automation::{Error, Fault, RegExp, Result, Variant};

use super::Script;
use super::code::{Binary, Op};
use super::members::not_an_object;
use super::memory::Frame;
use crate::operators::{self, Arithmetic, Logic};

impl Script {
    /// Runs the frame's code to its end, or to an error that it does not handle.
    pub(super) fn run(&mut self, frame: &Frame<'_>) -> Result<()> {
        let (mut start, mut resumes) = (0, false);
        while let Err((failed, mut error)) = self.interpret(frame, start, &mut resumes) {
            let note = &frame.code.notes[failed];
            if frame.code.is_from_file {
                error = error.at(note.position);
            }
            if let Some(subject) = &note.subject {
                error = error.because(format_args!("'{subject}'"));
            }
            match note.resume.filter(|_| resumes && !error.fatal) {
                Some(label) => start = label as usize,
                None => return Err(error),
            }
            self.err.record(&error);
        }
        Ok(())
    }

    /// An error comes with the index of the operation that failed.
    fn interpret(
        &mut self,
        frame: &Frame<'_>,
        mut next: usize,
        resumes: &mut bool,
    ) -> Result<(), (usize, Error)> {
        let ops = frame.code.ops.as_slice();
        loop {
            let current = next;
            next += 1;
            macro_rules! attempt {
                ($result:expr) => {
                    match $result {
                        Ok(value) => value,
                        Err(error) => return Err((current, error)),
                    }
                };
            }
            match ops[current] {
                Op::Copy { to, from } => {
                    let value = self.memory.take(frame, from);
                    self.memory.set(frame, to, value);
                }
                Op::Let { to, from } => attempt!(self.assign(frame, to, from)),
                Op::Add(ref operands) => attempt!(self.arithmetic(frame, Arithmetic::Add, operands)),
                Op::Subtract(ref operands) => {
                    attempt!(self.arithmetic(frame, Arithmetic::Subtract, operands))
                }
                Op::Multiply(ref operands) => {
                    attempt!(self.arithmetic(frame, Arithmetic::Multiply, operands))
                }
                Op::Arithmetic(operator, ref operands) => {
                    attempt!(self.arithmetic(frame, operator, operands))
                }
                Op::And(ref operands) => attempt!(self.logic(frame, Logic::And, operands)),
                Op::Logic(operator, ref operands) => attempt!(self.logic(frame, operator, operands)),
                Op::Concatenate(ref operands) => attempt!(self.concatenate(frame, operands)),
                Op::Compare(comparison, Binary { to, left, right }) => {
                    match attempt!(self.compare(frame, comparison, left, right)) {
                        Some(truth) => self.memory.set(frame, to, Variant::Boolean(truth)),
                        None => self.memory.set(frame, to, Variant::Null),
                    }
                }
                Op::Not { to, from } if let Variant::Boolean(truth) = *self.memory.get(frame, from) => {
                    self.memory.set(frame, to, Variant::Boolean(!truth));
                }
                Op::Jump(target) => next = target as usize,
                Op::Repeat(target) => {
                    attempt!(self.poll());
                    next = target as usize;
                }
                Op::JumpIf { when, test, target } => {
                    let truth = match *self.memory.get(frame, test) {
                        Variant::Boolean(truth) => truth,
                        _ => attempt!(self.truth(frame, test)),
                    };
                    if truth == when {
                        next = target as usize;
                    }
                }
                Op::JumpIfCompare { when, comparison, left, right, target } => {
                    if attempt!(self.compare(frame, comparison, left, right)).unwrap_or(false) == when {
                        next = target as usize;
                    }
                }
                Op::ForStart { counter, state, exit } => {
                    if !attempt!(self.start_for(frame, counter, state)) {
                        next = exit as usize;
                    }
                }
                Op::ForNext { counter, state, body } => {
                    if attempt!(self.step_for(frame, counter, state)) {
                        attempt!(self.poll());
                        next = body as usize;
                    }
                }
                Op::EachNext { item, state, exit } => {
                    if !attempt!(self.step_each(frame, item, state)) {
                        next = exit as usize;
                    }
                }
                Op::Mid { to, ref arguments, function } => {
                    if !self.quick_mid(frame, to, arguments) {
                        attempt!(self.call_builtin(frame, to, function, arguments));
                    }
                }
                Op::Builtin { to, function, ref arguments } => {
                    attempt!(self.call_builtin(frame, to, function, arguments));
                }
                Op::Element { resolves, to, base, index } => {
                    if !self.quick_element(frame, to, base, index) {
                        attempt!(self.element(frame, to, base, index, resolves));
                    }
                }
                Op::LetElement { base, index, value } => {
                    if !self.quick_let_element(frame, base, index, value) {
                        attempt!(self.let_element(frame, base, index, value));
                    }
                }
                Op::ReadCell { to, cell } => {
                    let value = attempt!(self.host.read_cell(cell));
                    self.memory.set(frame, to, value);
                }
                Op::WriteCell { cell, from } => attempt!(self.write_cell(frame, cell, from)),
                Op::CopyCell { to, from } => attempt!(self.host.copy_cell(to, from)),
                Op::Call { .. } | Op::Index { .. } | Op::Member { .. } | Op::CallByName { .. } => {
                    attempt!(self.invoke(frame, &ops[current]));
                }
                Op::OnError { resume_next } => {
                    *resumes = resume_next;
                    self.err.clear();
                }
                Op::Return => return Ok(()),
                ref other => attempt!(self.perform(frame, other)),
            }
        }
    }

    /// The operations that call.
    #[inline(never)]
    fn invoke(&mut self, frame: &Frame<'_>, op: &Op) -> Result<()> {
        let (to, result) = match *op {
            Op::Call { is_method, to, procedure, ref arguments } => {
                (to, self.call(procedure, frame.me.filter(|_| is_method), frame, arguments, None))
            }
            Op::Index { to, base, ref arguments } => {
                let base = self.memory.take(frame, base);
                (to, self.index(frame, base, arguments))
            }
            Op::Member { to, object, ref site, ref arguments } => {
                if let Some(result) = self.quick_get(frame, object, Some(site), arguments) {
                    self.memory.set(frame, to, result?);
                    return Ok(());
                }
                let object = self.memory.take(frame, object);
                (to, self.get_member(frame, object, Some(site), arguments))
            }
            Op::CallByName { to, ref name, ref arguments } => (to, self.call_by_name(frame, name, arguments)),
            _ => return Err(Fault::Internal.into()),
        };
        self.memory.set(frame, to, result?);
        Ok(())
    }

    /// The operations that are rare or slow anyway, kept out of the loop so that its stack frame is small.
    #[inline(never)]
    fn perform(&mut self, frame: &Frame<'_>, op: &Op) -> Result<()> {
        let (to, value) = match *op {
            Op::Set { to, from } => match self.memory.take(frame, from) {
                object if object.is_object() => (to, object),
                other => return Err(not_an_object(&other)),
            },
            Op::Clear(to) => (to, Variant::Empty),
            Op::Is(Binary { to, left, right }) => {
                let is_same = match (self.memory.take(frame, left), self.memory.take(frame, right)) {
                    (Variant::Object(left), Variant::Object(right)) => Rc::ptr_eq(&left, &right),
                    (left, _) if !left.is_object() => return Err(not_an_object(&left)),
                    (_, right) if !right.is_object() => return Err(not_an_object(&right)),
                    (left, right) => matches!((left, right), (Variant::Nothing, Variant::Nothing)),
                };
                (to, is_same.into())
            }
            Op::Not { to, from } => (to, operators::not(&self.value(frame, from)?, self.locale)?),
            Op::Negate { to, from } => (to, operators::negate(&self.value(frame, from)?, self.locale)?),
            Op::New { to, ref class } if &*class.key == "regexp" => (to, Variant::object(RegExp::default())),
            Op::New { to, ref class } => {
                let class = self.classes.get(&class.key).cloned().ok_or(Fault::ClassNotDefined)?;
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
            Op::Store(ref store) => return self.store(frame, store),
            Op::EachStart { state } => return self.start_each(frame, state),
            Op::Dim { array, ref lengths } => return self.dim(self.memory.address(frame, array), lengths),
            Op::ReDim { preserve, array, ref bounds } => return self.redim(frame, array, bounds, preserve),
            Op::Erase(array) => return self.erase(frame, array),
            Op::Bind { purpose, link, ref name } => return self.bind(frame, link, name, purpose),
            _ => return Err(Fault::Internal.into()),
        };
        self.memory.set(frame, to, value);
        Ok(())
    }
}

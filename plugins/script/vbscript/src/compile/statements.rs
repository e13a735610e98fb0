//! Compiles statements.
//!
//! Under `On Error Resume Next`, a failed test or loop header goes on with the statement after it in
//! the text, which is the first of the block. That is what the calls of `resume_here` arrange.

use dtspump_automation::{Fault, Result, Variant};

use super::emitter::Emitter;
use super::expressions::Want;
use crate::operators::{Comparison, Relation};
use crate::script::code::{Label, NameUse, Op, Operand, Storage, Test};
use crate::syntax::ast::{Case, Condition, Exit, Expression, Name, Statement, StatementKind};

impl Emitter<'_> {
    pub fn block(&mut self, statements: &[Statement]) -> Result<()> {
        self.resume_here();
        for statement in statements {
            self.position = statement.position;
            self.scoped(|this| this.statement(&statement.kind))?;
            self.resume_here();
            if self.unit.ends_objects {
                self.position = statement.position;
                self.emit(Op::EndStatement(self.free_slot));
                self.resume_here();
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &StatementKind) -> Result<()> {
        match statement {
            StatementKind::Assign { target, value, is_set } => self.assignment(target, value, *is_set)?,
            StatementKind::Call(call) => _ = self.expression(call, Want::Effect)?,
            StatementKind::If { branches, otherwise } => self.branches(branches, otherwise)?,
            StatementKind::Select { subject, cases, otherwise } => self.select(subject, cases, otherwise)?,
            StatementKind::For { counter, range, body } => self.for_loop(counter, range, body)?,
            StatementKind::ForEach { item, group, body } => self.for_each(item, group, body)?,
            StatementKind::Loop { before, after, body, is_do } => {
                self.do_loop(before.as_ref(), after.as_ref(), body, *is_do)?;
            }
            StatementKind::With { object, body } => {
                let held = self.held_slot();
                let from = self.scoped(|this| this.expression(object, Want::Object))?;
                self.emit(Op::Set { to: held, from });
                self.withs.push(held);
                self.block(body)?;
                self.withs.pop();
                self.emit(Op::Clear(held));
            }
            StatementKind::Exit(Exit::Procedure) => _ = self.emit(Op::Return),
            StatementKind::Exit(kind) => {
                let jump = self.emit(Op::Jump(0));
                if let Some((_, exits)) = self.loops.iter_mut().rfind(|open| open.0 == *kind) {
                    exits.push(jump);
                }
            }
            &StatementKind::OnError { resume_next } => _ = self.emit(Op::OnError { resume_next }),
            StatementKind::Dim(arrays) => {
                for declaration in arrays {
                    let array = self.variable(&declaration.name, NameUse::Declare);
                    // Only text that is run can find its array there already.
                    if array.is(Storage::Global)
                        && matches!(self.script.memory.at(array.index()), Variant::Array(_))
                    {
                        self.fail(Some(&declaration.name), Fault::TypeMismatch);
                    }
                    let lengths = declaration.lengths.clone().unwrap_or_default();
                    self.emit_about(Some(&declaration.name), Op::Dim { array, lengths });
                }
            }
            StatementKind::ReDim { arrays, preserve } => {
                for (name, bounds) in arrays {
                    let array = self.variable(name, NameUse::Declare);
                    let bounds = bounds.iter().map(|bound| self.value(bound)).collect::<Result<_>>()?;
                    self.emit_about(Some(name), Op::ReDim { preserve: *preserve, array, bounds });
                }
            }
            StatementKind::Erase(arrays) => arrays.iter().try_for_each(|array| self.erase(array))?,
        }
        Ok(())
    }

    fn erase(&mut self, array: &Expression) -> Result<()> {
        let array = array.unbracketed();
        if let Some(name) = array.name() {
            let array = self.variable(name, NameUse::Write);
            self.emit(Op::Erase(array));
        } else if let Some(store) = self.element_by_reference(array)? {
            self.emit(Op::Erase(store.value));
            self.write_back(vec![store]);
        } else {
            self.fail(None, Fault::TypeMismatch.because("Erase takes a variable or an element of one"));
        }
        Ok(())
    }

    /// A slot for a block's own use. If the block can run after its header failed, it starts Empty.
    fn held_slot(&mut self) -> Operand {
        let slot = self.slot(Storage::Local);
        if self.handles_errors {
            self.emit(Op::Clear(slot));
        }
        slot
    }

    fn branches(&mut self, branches: &[(Expression, Vec<Statement>)], otherwise: &[Statement]) -> Result<()> {
        let mut ends = Vec::new();
        for (index, (test, body)) in branches.iter().enumerate() {
            let skip = self.jump_if(test, false)?;
            self.block(body)?;
            if index + 1 < branches.len() || !otherwise.is_empty() {
                ends.push(self.emit(Op::Jump(0)));
            }
            self.land([skip]);
        }
        self.block(otherwise)?;
        self.land(ends);
        Ok(())
    }

    fn select(&mut self, subject: &Expression, cases: &[Case], otherwise: &[Statement]) -> Result<()> {
        let left = self.slot(Storage::Local);
        self.value_into(left, subject)?;
        let (header, mut ends) = (self.take_unplaced(), Vec::new());
        for (values, body) in cases {
            let mut jumps = Vec::new();
            for (index, value) in values.iter().enumerate() {
                let right = self.scoped(|this| this.value(value))?;
                let comparison =
                    Comparison { relation: Relation::Equal, literals: [false, value.is_literal()] };
                let (when, test) = (index + 1 < values.len(), Test { comparison, left, right });
                jumps.push(self.emit(Op::JumpIfTest { when, test, target: 0 }));
            }
            let skip = jumps.pop();
            self.land(jumps);
            self.block(body)?;
            ends.push(self.emit(Op::Jump(0)));
            self.land(skip);
        }
        self.block(otherwise)?;
        self.land(ends);
        self.resume_at_next(header);
        Ok(())
    }

    /// Compiles a loop's body, and gives the jumps that leave it.
    fn loop_body(&mut self, kind: Exit, body: &[Statement]) -> Result<Vec<Label>> {
        let position = self.position;
        self.loops.push((kind, Vec::new()));
        self.block(body)?;
        self.position = position;
        Ok(self.loops.pop().map(|(_, exits)| exits).unwrap_or_default())
    }

    fn do_loop(
        &mut self,
        before: Option<&Condition>,
        after: Option<&Condition>,
        body: &[Statement],
        is_do: bool,
    ) -> Result<()> {
        let test = |this: &mut Self, condition: Option<&Condition>| {
            condition.map(|condition| this.jump_if(&condition.test, condition.until)).transpose()
        };
        let start = self.here();
        let skip = test(self, before)?;
        // No `Exit Procedure` looks for a loop, so under that kind nothing leaves a `While`.
        let exits = self.loop_body(if is_do { Exit::Do } else { Exit::Procedure }, body)?;
        let stop = test(self, after)?;
        self.emit(Op::Repeat(start));
        self.land(exits.into_iter().chain(skip).chain(stop));
        Ok(())
    }

    fn for_loop(&mut self, name: &Name, range: &[Expression; 3], body: &[Statement]) -> Result<()> {
        let slots = [self.slot(Storage::Local), self.slot(Storage::Local), self.held_slot()];
        let (counter, state) = (self.variable(name, NameUse::Write), slots[0]);
        slots.into_iter().zip(range).try_for_each(|(slot, part)| self.value_into(slot, part))?;
        self.position = name.position;
        let start = self.emit(Op::ForStart { counter, state, exit: 0 });
        let exits = self.loop_body(Exit::For, body)?;
        self.emit(Op::ForNext { counter, state, body: start + 1 });
        self.land(exits.into_iter().chain([start]));
        Ok(())
    }

    fn for_each(&mut self, name: &Name, group: &Expression, body: &[Statement]) -> Result<()> {
        let (state, _index) = (self.slot(Storage::Local), self.held_slot());
        let item = self.variable(name, NameUse::Write);
        let from = self.scoped(|this| this.expression(group, Want::Object))?;
        self.emit(Op::Copy { to: state, from });
        self.emit(Op::EachStart { state });
        let enter = self.emit(Op::Jump(0));
        let exits = self.loop_body(Exit::For, body)?;
        self.land([enter]);
        let next = self.emit(Op::EachNext { item, state, exit: 0 });
        self.emit(Op::Repeat(enter + 1));
        self.land(exits.into_iter().chain([next]));
        self.emit(Op::Clear(state));
        Ok(())
    }
}

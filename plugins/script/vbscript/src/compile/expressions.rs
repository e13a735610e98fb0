//! Compiles expressions.

use dtspump_automation::{Fault, Result, Text, Variant};

use super::emitter::Emitter;
use super::names::Meaning;
use crate::operators::{Arithmetic, Comparison, Logic};
use crate::script::analysis::CellWrites;
use crate::script::code::{Binary, CharacterTest, Label, NameUse, Op, Operand, Storage, Test};
use crate::syntax::ast::{Expression, ExpressionKind, Link, Operator};

/// What the code around an expression will do with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Want {
    /// Take the expression's value, so the default value of an object will do.
    Value,
    /// Take the value, and assign it to this variable. The expression may do that itself.
    Into(Operand),
    /// Keep an object as it is, but take a cell's value.
    Any,
    /// Keep even a cell as an object.
    Object,
    /// Nothing: it is a statement.
    Effect,
}

impl Emitter<'_> {
    /// Where an operation whose result is never an object should put it.
    pub fn destination(&mut self, want: Want) -> Operand {
        if let Want::Into(variable) = want { variable } else { self.slot(Storage::Temporary) }
    }

    pub fn value(&mut self, expression: &Expression) -> Result<Operand> {
        self.expression(expression, Want::Value)
    }

    /// `to = expression`.
    pub fn value_into(&mut self, to: Operand, expression: &Expression) -> Result<()> {
        self.scoped(|this| {
            let from = this.expression(expression, Want::Into(to))?;
            if from != to || expression.unbracketed().name().is_some() {
                this.position = expression.position;
                this.emit(Op::Let { to, from });
            }
            Ok(())
        })
    }

    /// Compiles an expression, and gives the operand that holds its result.
    pub fn expression(&mut self, expression: &Expression, want: Want) -> Result<Operand> {
        self.position = expression.position;
        if want != Want::Effect {
            if let Some(value) = self.constant_value(expression) {
                return self.constant(value);
            }
            if let Some(operand) = self.cell_expression(expression, want)? {
                return Ok(operand);
            }
        }
        match &expression.kind {
            ExpressionKind::Literal(value) => self.constant(value.clone()),
            ExpressionKind::Name(name) if want != Want::Effect => match self.meaning(name) {
                Meaning::Variable(variable) => Ok(variable),
                Meaning::Constant(value) => self.constant(value),
                Meaning::HostObject(object) => {
                    self.script.analysis.host_objects.insert(name.key.to_string());
                    self.constant(object)
                }
                Meaning::Unknown => Ok(self.unknown(name, NameUse::Read)),
                _ => self.call(expression, None, want),
            },
            ExpressionKind::Name(_) | ExpressionKind::Member(..) => self.call(expression, None, want),
            ExpressionKind::Index(callee, arguments) => {
                self.call(callee.unbracketed(), Some(arguments), want)
            }
            ExpressionKind::Bracketed(_) => self.expression(expression.unbracketed(), want),
            ExpressionKind::Chain(first, links) => self.chain(first, links, want),
            ExpressionKind::WithObject => {
                let outside = || Fault::UnqualifiedReference.because("a leading dot needs a With block");
                Ok(self.withs.last().copied().unwrap_or_else(|| self.fail(None, outside())))
            }
            ExpressionKind::Me => {
                let to = self.slot(Storage::Temporary);
                self.emit(Op::Me(to));
                Ok(to)
            }
            ExpressionKind::New(class) => {
                let to = self.slot(Storage::Temporary);
                let is_undeclared = self.code.explicit && matches!(self.meaning(class), Meaning::Unknown);
                let missing = if is_undeclared { Fault::VariableUndefined } else { Fault::ClassNotDefined };
                self.emit_about(Some(class), Op::New { to, class: class.clone().into(), missing });
                Ok(to)
            }
            ExpressionKind::Not(inner) | ExpressionKind::Negate(inner) => {
                let to = self.destination(want);
                let from = self.scoped(|this| this.value(inner))?;
                self.position = expression.position;
                let is_not = matches!(expression.kind, ExpressionKind::Not(_));
                self.emit(if is_not { Op::Not { to, from } } else { Op::Negate { to, from } });
                Ok(to)
            }
        }
    }

    fn cell_expression(&mut self, expression: &Expression, want: Want) -> Result<Option<Operand>> {
        let Some(cell) = self.cell(expression) else { return Ok(None) };
        let to = self.destination(want);
        let op = match self.cell_object(expression).filter(|_| want == Want::Object) {
            Some((table, named)) => {
                self.script.analysis.note_writes(cell, CellWrites::Anything);
                let arguments = [self.constant(named.key.to_variant())?].into();
                Op::Index { resolves: false, to, base: self.constant(table)?, arguments }
            }
            None => Op::ReadCell { to, cell },
        };
        self.emit(op);
        Ok(Some(to))
    }

    /// Keeps the left side of an operator from changing while these are worked out.
    fn pinned(&mut self, left: Operand, later: &[Link]) -> Operand {
        let may_change = left.is_variable() && later.iter().any(|link| self.may_call(&link.operand));
        if may_change { self.copy(left, Storage::Temporary) } else { left }
    }

    fn operand_of(&mut self, operator: Operator, expression: &Expression) -> Result<Operand> {
        self.expression(expression, if operator == Operator::Is { Want::Object } else { Want::Value })
    }

    fn chain(&mut self, first: &Expression, links: &[Link], want: Want) -> Result<Operand> {
        let to = self.destination(want);
        self.scoped(|this| {
            let mut left = this.operand_of(links[0].operator, first)?;
            // As `s & (a & b)`, `s = s & a & b` appends to s, and does not copy it.
            if let [link, rest @ ..] = links
                && left == to
                && !rest.is_empty()
                && links.iter().all(|link| link.operator == Operator::Concatenate)
            {
                let left = this.pinned(left, links);
                let right = this.chain(&link.operand, rest, Want::Value)?;
                this.emit(Op::concatenate(Binary { to, left, right }));
                return Ok(to);
            }
            left = this.pinned(left, &links[..1]);
            let can_hold_partial = to.is(Storage::Temporary) || links.len() == 1;
            let partial = if can_hold_partial { to } else { this.slot(Storage::Temporary) };
            for (index, link) in links.iter().enumerate() {
                let right = this.scoped(|this| this.operand_of(link.operator, &link.operand))?;
                let operands =
                    Binary { to: if index + 1 == links.len() { to } else { partial }, left, right };
                let literals = [index == 0 && first.is_literal(), link.operand.is_literal()];
                this.position = link.position;
                this.emit(match link.operator {
                    Operator::Arithmetic(Arithmetic::Add) => Op::Add(operands),
                    Operator::Arithmetic(Arithmetic::Subtract) => Op::Subtract(operands),
                    Operator::Arithmetic(Arithmetic::Multiply) => Op::Multiply(operands),
                    Operator::Arithmetic(operator) => Op::Arithmetic(operator, operands),
                    Operator::Logic(Logic::And) => Op::And(operands),
                    Operator::Logic(operator) => Op::Logic(operator, operands),
                    Operator::Relation(relation) => {
                        let test = Test { comparison: Comparison { relation, literals }, left, right };
                        Op::Compare { to: operands.to, test }
                    }
                    Operator::Concatenate => Op::concatenate(operands),
                    Operator::Is => Op::Is(operands),
                });
                left = operands.to;
            }
            Ok(to)
        })
    }

    /// Emits a jump that is taken if the truth of `test` is `when`. The caller lands it.
    pub fn jump_if(&mut self, test: &Expression, when: bool) -> Result<Label> {
        let start = self.here() as usize;
        let operand = self.scoped(|this| this.value(test))?;
        if let Some(op) = self.code.ops[start..].last_mut()
            && let Op::Compare { to, test } = *op
            && to == operand
        {
            *op = Op::JumpIfTest { when, test, target: 0 };
            return Ok(self.here() - 1);
        }
        self.position = test.position;
        if let Some((needs_all, tests)) = joined_tests(&self.code.ops[start..]) {
            self.code.ops.truncate(start);
            self.code.debug_info.truncate(start);
            let characters = self.character_test(needs_all, &tests).map(Box::new);
            return Ok(self.emit(Op::JumpIfTests { when, needs_all, tests, characters, target: 0 }));
        }
        Ok(self.emit(Op::JumpIf { when, test: operand, target: 0 }))
    }

    fn character_test(&self, needs_all: bool, tests: &[Test]) -> Option<CharacterTest> {
        let (subject, mut holds) = (tests.first()?.left, [needs_all; 256]);
        for test in tests {
            let Variant::String(constant) = self.value_if_constant(test.right)? else { return None };
            (test.left == subject).then_some(())?;
            for (unit, holds) in (0..).zip(&mut holds) {
                if test.comparison.holds_for(Text::from_unit(unit).cmp(constant)) != needs_all {
                    *holds = !needs_all;
                }
            }
        }
        Some(CharacterTest { subject, holds })
    }
}

/// If these operations are no more than `a < b And c < d And ...`, or the same with `Or`: whether it
/// is `And`, and the comparisons.
fn joined_tests(ops: &[Op]) -> Option<(bool, Box<[Test]>)> {
    let is_plain = |test: Test| !test.left.is(Storage::Temporary) && !test.right.is(Storage::Temporary);
    let plain_test = |op: &Op| match *op {
        Op::Compare { to, test } if is_plain(test) => Some((to, test)),
        _ => None,
    };
    let (mut so_far, first) = plain_test(ops.first()?)?;
    let (pairs, []) = ops[1..].as_chunks() else { return None };
    let (needs_all, mut tests) = (matches!(ops.last()?, Op::And(_)), vec![first]);
    for [comparison, junction] in pairs {
        let (result, test) = plain_test(comparison)?;
        let ((&Op::And(operands), true) | (&Op::Logic(Logic::Or, operands), false)) = (junction, needs_all)
        else {
            return None;
        };
        ((operands.left, operands.right) == (so_far, result)).then_some(())?;
        so_far = operands.to;
        tests.push(test);
    }
    Some((needs_all, tests.into()))
}

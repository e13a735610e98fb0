//! Compiles assignments.

use dtspump_automation::{Fault, Result};

use super::calls::site;
use super::emitter::Emitter;
use super::expressions::Want;
use super::names::Meaning;
use super::usage::callee_name;
use crate::script::analysis::CellWrites;
use crate::script::class::no_setter;
use crate::script::code::{NameUse, Op, Storage, Store, StoreKind};
use crate::syntax::ast::{Expression, ExpressionKind, Name};

impl Emitter<'_> {
    pub fn assignment(&mut self, target: &Expression, value: &Expression, is_set: bool) -> Result<()> {
        if !is_set && let Some(cell) = self.cell(target) {
            let origin = self.cell(value);
            self.script.analysis.note_writes(cell, origin.map_or(CellWrites::Anything, CellWrites::CopyOf));
            let op = match origin {
                Some(from) => Op::CopyCell { to: cell, from },
                None => Op::WriteCell { cell, from: self.value(value)? },
            };
            self.position = target.position;
            self.emit(op);
            return Ok(());
        }
        if !is_set && let (Some(_), Some(item)) = (self.table_item(target), self.table_item(value)) {
            // Given the item itself, the host copies cell to cell, as it does where constants pick both.
            return self.store(target, item, true);
        }
        let (root, lists) = target.split_indexes();
        match (root.name().map(|name| (name, self.meaning(name))), lists.as_slice()) {
            (Some((name, Meaning::Method { assign, set, .. })), [] | [_]) => {
                let arguments = lists.first().copied().unwrap_or_default();
                self.own_property(name, if is_set { set } else { assign }, arguments, value, is_set)
            }
            (Some((_, Meaning::Constant(object))), []) if object.is_object() => {
                self.store(target, value, is_set)
            }
            (Some((name, _)), []) => self.whole_variable(name, value, is_set),
            _ => self.store(target, value, is_set),
        }
    }

    /// The item of one of the host's tables whose value this is, with or without `.Item` and `.Value`.
    fn table_item<'e>(&self, expression: &'e Expression) -> Option<&'e Expression> {
        let item = expression.without_member("value");
        let ExpressionKind::Index(base, keys) = &item.kind else { return None };
        let table = base.without_member("item").name().filter(|name| self.script.host.is_table(&name.key))?;
        (keys.len() == 1 && matches!(self.meaning(table), Meaning::HostObject(_))).then_some(item)
    }

    fn whole_variable(&mut self, name: &Name, value: &Expression, is_set: bool) -> Result<()> {
        let results = self.code.constant_results.take();
        let to = self.variable(name, NameUse::Write);
        self.code.constant_results = match (results, self.constant_value(value)) {
            (results, _) if to != Self::result() => results,
            (Some(mut results), Some(constant)) => {
                results.push(constant);
                Some(results)
            }
            _ => None,
        };
        if !is_set {
            return self.value_into(to, value);
        }
        let from = self.expression(value, Want::Object)?;
        self.emit(Op::Set { to, from });
        Ok(())
    }

    /// Assigns to a property of the class whose code this is.
    fn own_property(
        &mut self,
        name: &Name,
        setter: Option<u32>,
        arguments: &[Expression],
        value: &Expression,
        is_set: bool,
    ) -> Result<()> {
        let (operands, write_backs) = self.arguments(Some(name), arguments)?;
        let to = self.slot(Storage::Temporary);
        let from = self.expression(value, if is_set { Want::Object } else { Want::Any })?;
        self.emit(if is_set { Op::Set { to, from } } else { Op::Copy { to, from } });
        let arguments = operands.iter().copied().chain([to]).collect();
        let op = match setter {
            Some(procedure) => Op::Call { is_method: true, to, procedure, arguments },
            None => Op::Fail(no_setter(is_set)),
        };
        self.emit_about(Some(name), op);
        self.write_back(write_backs);
        Ok(())
    }

    /// Assigns to a member or an element.
    fn store(&mut self, target: &Expression, value: &Expression, is_set: bool) -> Result<()> {
        let (root, lists) = target.split_indexes();
        let (name, mut member, mut lists) = (callee_name(root), None, lists.as_slice());
        let meaning = root.name().map(|name| self.meaning(name));
        let is_call =
            matches!(meaning, Some(Meaning::Procedure(_) | Meaning::Method { .. } | Meaning::Builtin(_)));
        let base = match (&root.kind, lists) {
            (ExpressionKind::Member(object, name), _) => {
                member = Some(site(name, !lists.is_empty()));
                self.script.analysis.assigns_members |= self.is_procedure;
                self.expression(object, Want::Object)?
            }
            (_, [first, rest @ ..]) if is_call => {
                if rest.is_empty() {
                    self.fail(name, Fault::IllegalAssignment);
                }
                lists = rest;
                self.call(root, Some(first), Want::Object)?
            }
            _ => {
                let base = self.expression(root, Want::Object)?;
                self.note_write(base);
                base
            }
        };
        let (mut indexes, mut write_backs) = (Vec::new(), Vec::new());
        for list in lists {
            let (operands, stores) = self.arguments(name, list)?;
            indexes.push(operands);
            write_backs.extend(stores);
        }
        let value = self.expression(value, if is_set { Want::Object } else { Want::Any })?;
        let op = match indexes.as_slice() {
            [list] if !is_set && member.is_none() && base.is_variable() => {
                Op::LetElement { base, indexes: list.clone(), value }
            }
            _ => {
                let kind = if is_set { StoreKind::Set } else { StoreKind::Let };
                Op::Store(Store { base, member, indexes, value, kind }.into())
            }
        };
        self.emit_about(name, op);
        self.name_missing_object(root);
        self.write_back(write_backs);
        Ok(())
    }
}

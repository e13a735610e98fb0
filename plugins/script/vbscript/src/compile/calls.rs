//! Compiles calls and array elements, with their arguments.

use std::cell::Cell;

use dtspump_automation::{Fault, Result, Variant};

use super::emitter::Emitter;
use super::expressions::Want;
use super::names::Meaning;
use super::usage::callee_name;
use crate::builtins::{Body, Builtin, ObjectPassing};
use crate::script::code::{NameUse, Op, Operand, Operands, Site, Storage, Store, StoreKind, TextFunction};
use crate::syntax::ast::{Expression, ExpressionKind, Name};

/// Classes whose objects touch nothing outside themselves.
const PURE_CLASSES: [&str; 2] = ["scripting.dictionary", "vbscript.regexp"];

/// Microsoft's engine refuses these functions as statements, since their result has nowhere to go.
const CONVERSIONS: [&str; 7] = ["cbyte", "ccur", "cdate", "cdbl", "cint", "clng", "csng"];

pub(super) fn site(name: &Name, has_brackets: bool) -> Site {
    Site { name: name.clone(), has_brackets, in_class: Cell::new(None), in_type: Cell::new(None) }
}

/// The operands of a call, and the stores that must follow it.
type ArgumentList = (Operands, Vec<Store>);

impl Emitter<'_> {
    /// `callee(list)`, or just `callee`.
    pub fn call(&mut self, callee: &Expression, list: Option<&[Expression]>, want: Want) -> Result<Operand> {
        let (has_brackets, arguments) = (list.is_some(), list.unwrap_or_default());
        let meaning = callee.name().map(|name| (name, self.callee_meaning(name)));
        if let Some((name, Meaning::Builtin(function))) = meaning {
            return self.builtin(name, function, arguments, want);
        }
        let name = callee_name(callee);
        let mut to = self.slot(Storage::Temporary);
        self.scoped(|this| {
            let base = match (&meaning, &callee.kind) {
                (Some((_, Meaning::Procedure(_) | Meaning::Method { .. })), _) => None,
                (Some((_, Meaning::Unknown)), _) if this.script.analysis.runs_text => None,
                (_, ExpressionKind::Member(object, _)) => Some(this.expression(object, Want::Object)?),
                _ => Some(this.expression(callee, Want::Object)?),
            };
            let (arguments, write_backs) = this.arguments(name, arguments)?;
            let op = match (meaning, base, &callee.kind) {
                (Some((_, Meaning::Procedure(procedure))), ..) => {
                    Op::Call { is_method: false, to, procedure, arguments }
                }
                (Some((_, Meaning::Method { get: Some(procedure), .. })), ..) => {
                    Op::Call { is_method: true, to, procedure, arguments }
                }
                (Some((name, Meaning::Unknown)), None, _) => {
                    Op::CallByName { to, name: name.clone().into(), arguments }
                }
                (_, None, _) => Op::Fail(Fault::WrongArgumentCount.because("the property has no Get")),
                (_, Some(object), ExpressionKind::Member(_, member)) => {
                    this.script.analysis.members.insert(member.key.to_string());
                    Op::Member { to, object, site: site(member, has_brackets).into(), arguments }
                }
                (_, Some(base), _) => {
                    if let (Want::Into(variable), []) = (want, write_backs.as_slice()) {
                        to = variable;
                    }
                    Op::Index { resolves: matches!(want, Want::Value | Want::Into(_)), to, base, arguments }
                }
            };
            this.emit_about(name, op);
            this.name_missing_object(callee);
            this.write_back(write_backs);
            if want == Want::Effect {
                // An object that nobody takes, such as an open file, must not linger.
                this.emit(Op::Clear(to));
            }
            Ok(to)
        })
    }

    /// Makes "Object required" name all of `object.member`, and gives `Err.Raise` no name at all.
    pub fn name_missing_object(&mut self, callee: &Expression) {
        if let ExpressionKind::Member(object, member) = &callee.kind
            && let (Some(object), Some(note)) = (callee_name(object), self.code.debug_info.last_mut())
        {
            note.subject =
                (&*object.key != "err").then(|| format!("{}.{}", object.spelling, member.spelling).into());
        }
    }

    pub fn write_back(&mut self, stores: Vec<Store>) {
        for store in stores {
            self.emit(Op::Store(store.into()));
        }
    }

    pub fn arguments(&mut self, callee: Option<&Name>, arguments: &[Expression]) -> Result<ArgumentList> {
        let (mut operands, mut write_backs) = (Vec::new(), Vec::new());
        for (index, argument) in arguments.iter().enumerate() {
            let usage = self.unit.usages.of_argument(callee, index);
            if usage.writes
                && let Some(store) = self.element_by_reference(argument)?
            {
                operands.push(store.value);
                write_backs.push(store);
                continue;
            }
            let want = if usage.needs_object { Want::Object } else { Want::Any };
            let mut operand = self.expression(argument, want)?;
            if matches!(argument.kind, ExpressionKind::Bracketed(_)) && operand.is_variable() {
                operand = self.copy(operand, Storage::Temporary);
            } else if usage.writes {
                self.note_write(operand);
            }
            operands.push(operand);
        }
        Ok((operands.into(), write_backs))
    }

    /// If the argument is `variable(...)`, copies it to a slot that the callee may assign to, and gives
    /// the store that puts it back.
    pub fn element_by_reference(&mut self, argument: &Expression) -> Result<Option<Store>> {
        let (root, lists) = argument.split_indexes();
        let Some(name) = root.name().filter(|_| !lists.is_empty()) else { return Ok(None) };
        let (base, is_known) = match self.callee_meaning(name) {
            Meaning::Variable(base) => (base, true),
            Meaning::Unknown => (self.unknown(name, NameUse::WriteBack), false),
            _ => return Ok(None),
        };
        self.note_write(base);
        let (original, mut indexes) = (self.slot(Storage::Local), Vec::new());
        for list in lists {
            let mut arguments = Vec::new();
            for index in list {
                let index = self.expression(index, Want::Any)?;
                arguments.push(self.copy(index, Storage::Local));
            }
            let (to, arguments) = (original, Operands::from(arguments));
            let is_first = indexes.is_empty();
            indexes.push(arguments.clone());
            let op = match (is_first, is_known) {
                (true, false) => Op::CallByName { to, name: name.clone().into(), arguments },
                (true, true) => Op::Index { resolves: false, to, base, arguments },
                (false, _) => Op::Index { resolves: false, to, base: original, arguments },
            };
            self.emit_about(Some(name), op);
        }
        let value = self.copy(original, Storage::Local);
        Ok(Some(Store { base, member: None, indexes, value, kind: StoreKind::WriteBack(original) }))
    }

    fn builtin(
        &mut self,
        name: &Name,
        function: &'static Builtin,
        arguments: &[Expression],
        want: Want,
    ) -> Result<Operand> {
        let is_pure = matches!(function.body, Body::Pure(_));
        let makes_pure_object = || match arguments.first().and_then(|class| self.constant_value(class)) {
            Some(Variant::String(class)) => PURE_CLASSES.contains(&&*class.to_lowercase().to_str_lossy()),
            _ => false,
        };
        self.script.analysis.is_stateful |=
            !(is_pure || (function.name == "createobject" && makes_pure_object()));

        let to = self.destination(if is_pure { want } else { Want::Any });
        let wanted = match function.objects {
            ObjectPassing::Resolved => Want::Value,
            ObjectPassing::ResolvedIfPossible | ObjectPassing::Kept => Want::Any,
            ObjectPassing::Inspected => Want::Object,
        };
        let operands: Operands =
            self.scoped(|this| arguments.iter().map(|argument| this.expression(argument, wanted)).collect())?;
        let of_text = |which, arguments| Op::TextFunction { which, to, function, arguments };
        let op = match function.name {
            _ if !function.arity.contains(&operands.len()) => Op::Fail(Fault::WrongArgumentCount.into()),
            "randomize" if want != Want::Effect => Op::Fail(Fault::TypeMismatch.into()),
            "len" => of_text(TextFunction::Len, operands),
            "ucase" => of_text(TextFunction::UCase, operands),
            "lcase" => of_text(TextFunction::LCase, operands),
            "left" => of_text(TextFunction::Left, operands),
            "right" => of_text(TextFunction::Right, operands),
            "mid"
                if let [text, position, count] = *operands
                    && let Some(Variant::Integer(1)) = self.value_if_constant(count) =>
            {
                Op::Character { to, arguments: [text, position, count], function }
            }
            "mid" => of_text(TextFunction::Mid, operands),
            _ => Op::Builtin { to, function, arguments: operands },
        };
        self.emit_about(Some(name), op);
        if want == Want::Effect && CONVERSIONS.contains(&function.name) {
            self.fail(Some(name), Fault::UnsupportedType.because("the result of a conversion must be used"));
        }
        Ok(to)
    }
}

//! What names mean, and which expressions are constants or cells.

use dtspump_automation::{Fault, Result, Variant, with_stack_room};

use super::emitter::Emitter;
use super::usage::{Role, visit_statements};
use crate::builtins::{self, Builtin};
use crate::script::Symbol;
use crate::script::analysis::{Cell, CellKey, CellWrites};
use crate::script::class::Member;
use crate::script::code::{NameUse, Op, Operand, Storage};
use crate::syntax::ast::{Expression, ExpressionKind, Name, Operator, Statement};

pub(super) enum Meaning {
    Variable(Operand),
    Constant(Variant),
    HostObject(Variant),
    Procedure(u32),
    /// A procedure of the class whose code this is.
    Method {
        get: Option<u32>,
        assign: Option<u32>,
        set: Option<u32>,
    },
    Builtin(&'static Builtin),
    Unknown,
}

impl From<Symbol> for Meaning {
    fn from(symbol: Symbol) -> Self {
        match symbol {
            Symbol::Variable(operand) => Self::Variable(operand),
            Symbol::Constant(value) => Self::Constant(value),
            Symbol::Procedure(procedure) => Self::Procedure(procedure),
        }
    }
}

impl Emitter<'_> {
    pub fn meaning(&self, name: &Name) -> Meaning {
        let scoped = || self.script.scoped_symbol(&name.key).filter(|_| !self.is_procedure);
        let local = self.code.locals.get(&name.key).cloned().or_else(scoped);
        local.map_or_else(|| self.outer_meaning(name), Meaning::from)
    }

    /// What `name(...)` means: inside a Function, its name with brackets is a call and not its result.
    pub fn callee_meaning(&self, name: &Name) -> Meaning {
        let is_result = self.code.result_name.as_ref() == Some(&name.key);
        if is_result { self.outer_meaning(name) } else { self.meaning(name) }
    }

    fn outer_meaning(&self, name: &Name) -> Meaning {
        let key = &*name.key;
        if let Some(class) = &self.code.class
            && let Some(&index) = class.by_name.get(key)
        {
            return match class.members[index] {
                Member::Field(field) => Meaning::Variable(Operand::new(Storage::Field, field.index)),
                Member::Procedures { get, assign, set } => {
                    let [get, assign, set] = [get, assign, set].map(|part| part.map(|part| part.index));
                    Meaning::Method { get, assign, set }
                }
            };
        }
        if let Some(symbol) = self.script.globals.get(key) {
            return symbol.clone().into();
        }
        match self.script.host.global(key) {
            Some(object) if object.is_object() => Meaning::HostObject(object),
            Some(value) => Meaning::Constant(value),
            None if key == "err" => Meaning::Constant(Variant::Object(self.script.err.clone())),
            None => (builtins::constant(key).map(Meaning::Constant))
                .or_else(|| builtins::function(key).map(Meaning::Builtin))
                .unwrap_or(Meaning::Unknown),
        }
    }

    /// Makes the variables that the statements use without a `Dim`.
    pub fn declare_implicitly(&mut self, statements: &[Statement]) -> Result<()> {
        let mut names = Vec::new();
        visit_statements(statements, &mut |name, role| {
            if !self.code.explicit || matches!(role, Role::Resized) {
                names.push(name);
            }
        });
        for name in names {
            if !matches!(self.meaning(name), Meaning::Unknown) {
                continue;
            } else if !self.script.analysis.runs_text {
                self.declare_variable(name)?;
            } else if self.code.is_from_file && !self.is_procedure {
                self.script.awaited_globals.insert(name.key.clone());
            }
        }
        Ok(())
    }

    pub fn declare_variable(&mut self, name: &Name) -> Result<()> {
        if self.is_procedure {
            let local = self.slot(Storage::Local);
            self.code.locals.insert(name.key.clone(), Symbol::Variable(local));
        } else {
            self.script.define_variable(&name.key)?;
        }
        Ok(())
    }

    /// A name that nothing declares: an error, unless text that the script runs may declare it.
    pub fn unknown(&mut self, name: &Name, purpose: NameUse) -> Operand {
        if !self.script.analysis.runs_text {
            return self.fail(Some(name), Fault::VariableUndefined);
        }
        let link = self.slot(Storage::Link);
        self.emit_about(Some(name), Op::Bind { purpose, link, name: name.clone().into() });
        link
    }

    /// A variable that is about to be assigned to.
    pub fn variable(&mut self, name: &Name, purpose: NameUse) -> Operand {
        match self.meaning(name) {
            Meaning::Variable(variable) => {
                self.note_write(variable);
                variable
            }
            Meaning::Unknown => self.unknown(name, purpose),
            _ => self.fail(Some(name), Fault::IllegalAssignment),
        }
    }

    /// The value of a literal or a constant, or of a calculation with nothing but such numbers.
    pub fn constant_value(&self, expression: &Expression) -> Option<Variant> {
        with_stack_room(|| match &expression.unbracketed().kind {
            ExpressionKind::Name(name) => match self.meaning(name) {
                Meaning::Constant(value) if !value.is_object() => Some(value),
                _ => None,
            },
            ExpressionKind::Chain(first, links) => {
                let is_number =
                    |value: &Variant| value.as_integer().is_some() || matches!(value, Variant::Double(_));
                let number = |operand| self.constant_value(operand).filter(is_number);
                links.iter().try_fold(number(first)?, |left, link| {
                    let (right, locale) = (number(&link.operand)?, self.script.locale);
                    match link.operator {
                        Operator::Logic(operator) => operator.apply(&left, &right, locale).ok(),
                        Operator::Arithmetic(operator) => operator.apply(&left, &right, locale).ok(),
                        _ => None,
                    }
                })
            }
            _ => expression.literal(),
        })
    }

    /// For `Table(constant)` or `Table.Item(constant)`, the table and the cell.
    pub fn cell_object(&self, expression: &Expression) -> Option<(Variant, Cell)> {
        let ExpressionKind::Index(base, arguments) = &expression.unbracketed().kind else { return None };
        let name = base.without_member("item").name()?;
        let (Meaning::HostObject(table), [key]) = (self.meaning(name), arguments.as_slice()) else {
            return None;
        };
        let key = match self.constant_value(key)? {
            Variant::String(name) => CellKey::Name(name.to_string()),
            Variant::Integer(position) => CellKey::Position(position.into()),
            Variant::Long(position) => CellKey::Position(position),
            _ => return None,
        };
        let (position, is_guarded) = (name.position, self.handles_errors);
        let cell =
            Cell { table: name.key.to_string(), key, position, is_guarded, writes: CellWrites::Untouched };
        // The host binds cells once, before any text is run.
        (self.code.is_from_file && self.script.host.is_table(&name.key)).then_some((table, cell))
    }

    /// The number of the cell whose value this is, with or without `.Value`.
    pub fn cell(&mut self, expression: &Expression) -> Option<u32> {
        let (_, cell) = self.cell_object(expression.unbracketed().without_member("value"))?;
        Some(self.script.analysis.cell_number(cell))
    }

    /// Whether working out the expression may run a procedure of the script, which could change any variable.
    pub fn may_call(&self, expression: &Expression) -> bool {
        let is_call = |meaning| matches!(meaning, Meaning::Procedure(_) | Meaning::Method { .. });
        with_stack_room(|| match &expression.kind {
            ExpressionKind::Literal(_) | ExpressionKind::Me | ExpressionKind::WithObject => false,
            _ if self.script.analysis.runs_text => true,
            ExpressionKind::New(_) => true,
            ExpressionKind::Name(name) => is_call(self.callee_meaning(name)),
            ExpressionKind::Member(object, _) => !self.script.classes.is_empty() || self.may_call(object),
            ExpressionKind::Index(base, arguments) => {
                self.may_call(base) || arguments.iter().any(|argument| self.may_call(argument))
            }
            ExpressionKind::Bracketed(inner) | ExpressionKind::Not(inner) | ExpressionKind::Negate(inner) => {
                self.may_call(inner)
            }
            ExpressionKind::Chain(first, links) => {
                self.may_call(first) || links.iter().any(|link| self.may_call(&link.operand))
            }
        })
    }
}

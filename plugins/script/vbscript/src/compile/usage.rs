//! How names are used, and from that, what each procedure may do with its arguments.

use std::rc::Rc;

use dtspump_automation::with_stack_room;
use foldhash::{HashMap, HashSet};

use crate::builtins::{self, ObjectPassing};
use crate::syntax::ast::{Expression, ExpressionKind, Module, Name, Operator, Statement, StatementKind};

/// How many rounds the analysis takes. Each round follows an argument through one more call. Every round's
/// answer is safe.
const ROUNDS: usize = 4;

#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    Value,
    Object,
    /// The name, or an element of it, is assigned to.
    Target,
    Resized,
    /// The name, or an element of it, is passed to this callee at this position.
    Argument(Option<&'a Name>, usize),
}

pub(super) type Visitor<'v, 'a> = &'v mut dyn FnMut(&'a Name, Role<'a>);

pub(super) fn visit_statements<'a>(statements: &'a [Statement], visit: Visitor<'_, 'a>) {
    with_stack_room(|| statements.iter().for_each(|statement| visit_statement(statement, visit)));
}

fn visit_each<'a>(all: impl IntoIterator<Item = &'a Expression>, role: Role<'a>, visit: Visitor<'_, 'a>) {
    all.into_iter().for_each(|expression| visit_expression(expression, role, visit));
}

fn visit_statement<'a>(statement: &'a Statement, visit: Visitor<'_, 'a>) {
    match &statement.kind {
        StatementKind::Assign { target, value, is_set } => {
            visit_expression(target, Role::Target, visit);
            visit_expression(value, if *is_set { Role::Object } else { Role::Value }, visit);
        }
        StatementKind::Call(call) => visit_expression(call, Role::Object, visit),
        StatementKind::ReDim { arrays, .. } => {
            for (name, bounds) in arrays {
                visit(name, Role::Resized);
                visit_each(bounds, Role::Value, visit);
            }
        }
        StatementKind::Erase(arrays) => visit_each(arrays, Role::Target, visit),
        StatementKind::If { branches, otherwise } => {
            for (test, body) in branches {
                visit_expression(test, Role::Value, visit);
                visit_statements(body, visit);
            }
            visit_statements(otherwise, visit);
        }
        StatementKind::Select { subject, cases, otherwise } => {
            visit_expression(subject, Role::Value, visit);
            for (values, body) in cases {
                visit_each(values, Role::Value, visit);
                visit_statements(body, visit);
            }
            visit_statements(otherwise, visit);
        }
        StatementKind::Loop { before, after, body, .. } => {
            visit_each(before.iter().chain(after).map(|condition| &condition.test), Role::Value, visit);
            visit_statements(body, visit);
        }
        StatementKind::For { counter, range, body } => {
            visit(counter, Role::Target);
            visit_each(range.iter(), Role::Value, visit);
            visit_statements(body, visit);
        }
        StatementKind::ForEach { item, group, body } => {
            visit(item, Role::Target);
            visit_expression(group, Role::Object, visit);
            visit_statements(body, visit);
        }
        StatementKind::With { object, body } => {
            visit_expression(object, Role::Object, visit);
            visit_statements(body, visit);
        }
        StatementKind::Dim(_) | StatementKind::Exit(_) | StatementKind::OnError { .. } => {}
    }
}

/// The name by which `callee(...)` is called.
pub(super) fn callee_name(callee: &Expression) -> Option<&Name> {
    match &callee.unbracketed().kind {
        ExpressionKind::Name(name) | ExpressionKind::Member(_, name) => Some(name),
        _ => None,
    }
}

fn visit_expression<'a>(expression: &'a Expression, role: Role<'a>, visit: Visitor<'_, 'a>) {
    with_stack_room(|| match &expression.kind {
        ExpressionKind::Name(name) => visit(name, role),
        ExpressionKind::Member(object, _) => visit_expression(object, Role::Object, visit),
        ExpressionKind::Index(base, arguments) => {
            if let Some(name) = base.unbracketed().name() {
                visit(name, Role::Object);
            }
            visit_expression(base, role, visit);
            for (index, argument) in arguments.iter().enumerate() {
                visit_expression(argument, Role::Argument(callee_name(base), index), visit);
            }
        }
        ExpressionKind::Bracketed(inner) => visit_expression(inner, role, visit),
        ExpressionKind::Not(one) | ExpressionKind::Negate(one) => visit_expression(one, Role::Value, visit),
        ExpressionKind::Chain(first, links) => {
            let has_is = links.iter().any(|link| link.operator == Operator::Is);
            let operands = links.iter().map(|link| &link.operand).chain([&**first]);
            visit_each(operands, if has_is { Role::Object } else { Role::Value }, visit);
        }
        ExpressionKind::Literal(_)
        | ExpressionKind::Me
        | ExpressionKind::WithObject
        | ExpressionKind::New(_) => {}
    });
}

/// What a procedure may do with one argument.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// The callee may assign to the caller's variable.
    pub writes: bool,
    /// The callee may tell an object from that object's value.
    pub needs_object: bool,
}

impl Usage {
    const ANY: Self = Self { writes: true, needs_object: true };

    fn or(self, other: Self) -> Self {
        Self { writes: self.writes | other.writes, needs_object: self.needs_object | other.needs_object }
    }
}

/// The usage of arguments, over all the procedures that a call could reach.
#[derive(Default)]
pub(super) struct Usages {
    /// Whether procedures may exist that the compiler has not seen.
    is_open: bool,
    /// The usage of each parameter, by its procedure's name and its position. No name stands for default
    /// members and for what `GetRef` gives.
    known: HashMap<(Option<Rc<str>>, usize), Usage>,
}

impl Usages {
    pub fn of_module(module: &Module, is_open: bool) -> Self {
        let mut usages = Self { is_open, ..Self::default() };
        // A default property's Let and Set do not say that they are.
        let defaults = module.all_procedures().filter(|procedure| procedure.is_default);
        let defaults: HashSet<_> = defaults.map(|procedure| &procedure.name.key).collect();
        for round in 0..if is_open { 0 } else { ROUNDS } {
            let mut next = Self::default();
            for procedure in module.all_procedures() {
                let start = if round == 0 { Usage::ANY } else { Usage::default() };
                let mut found: HashMap<_, _> =
                    procedure.parameters.iter().map(|p| (&p.name.key, start)).collect();
                visit_statements(&procedure.body.statements, &mut |name, role| {
                    if let Some(usage) = found.get_mut(&name.key) {
                        *usage = usage.or(usages.of_role(role));
                    }
                });
                let is_indirect = defaults.contains(&procedure.name.key) || module.takes_references;
                for (index, parameter) in procedure.parameters.iter().enumerate() {
                    let mut usage = found[&parameter.name.key];
                    usage.writes &= parameter.by_reference;
                    let own_key = Some(procedure.name.key.clone());
                    for key in [own_key].into_iter().chain(is_indirect.then_some(None)) {
                        let merged = next.known.entry((key, index)).or_default();
                        *merged = merged.or(usage);
                    }
                }
            }
            usages = next;
        }
        usages
    }

    fn of_role(&self, role: Role<'_>) -> Usage {
        match role {
            Role::Value => Usage::default(),
            Role::Object => Usage { writes: false, needs_object: true },
            Role::Target | Role::Resized => Usage { writes: true, needs_object: false },
            Role::Argument(callee, index) => {
                let builtin = callee.and_then(|name| builtins::function(&name.key));
                let needs_object =
                    builtin.is_some_and(|function| function.objects == ObjectPassing::Inspected);
                self.of_argument(callee, index).or(Usage { writes: false, needs_object })
            }
        }
    }

    pub fn of_argument(&self, callee: Option<&Name>, index: usize) -> Usage {
        let known = |key| self.known.get(&(key, index)).copied().unwrap_or_default();
        if self.is_open { Usage::ANY } else { known(callee.map(|name| name.key.clone())).or(known(None)) }
    }
}

//! Compiles modules, classes and procedures.

use std::rc::Rc;

use dtspump_automation::{Error, Result};
use foldhash::HashSet;

use super::emitter::{Emitter, ModuleInfo};
use super::expressions::Want;
use super::usage::Usages;
use crate::script::class::{Class, Member, MemberSlot};
use crate::script::code::{Code, Op, Storage};
use crate::script::{Script, Symbol};
use crate::syntax::SyntaxError;
use crate::syntax::ast::{self, Body, Expression, Module, Name, Procedure, ProcedureKind};

const INITIALIZE: &str = "class_initialize";
const TERMINATE: &str = "class_terminate";

fn redefined(name: &Name) -> Error {
    SyntaxError::REDEFINED.at(name.position).because(format_args!("'{}'", name.spelling))
}

/// Refuses the later of two names that are the same.
fn check_distinct<'a>(names: impl Iterator<Item = &'a Name>) -> Result<()> {
    let (mut names, mut seen) = (names.collect::<Vec<_>>(), HashSet::default());
    names.sort_by_key(|name| name.position);
    names.into_iter().find(|name| !seen.insert(&name.key)).map_or(Ok(()), |name| Err(redefined(name)))
}

fn declared_names(body: &Body) -> impl Iterator<Item = &Name> {
    body.variables.iter().chain(body.constants.iter().map(|(name, _)| name))
}

fn has_result(procedure: &Procedure) -> bool {
    matches!(procedure.kind, ProcedureKind::Function | ProcedureKind::Get)
}

/// Finds the module's faults before anything of it is defined.
fn check(script: &Script, module: &Module) -> Result<()> {
    // Of several procedures with one name, the last counts.
    let mut seen = HashSet::default();
    let procedures =
        module.procedures.iter().map(|procedure| &procedure.name).filter(|name| seen.insert(&name.key));
    let classes = module.classes.iter().map(|class| &class.name);
    check_distinct(declared_names(&module.body).chain(procedures).chain(classes.clone()))?;
    if let Some(name) = classes.into_iter().find(|name| script.classes.contains_key(&name.key)) {
        return Err(redefined(name));
    }
    module.all_procedures().try_for_each(|procedure| {
        let parameters = procedure.parameters.iter().map(|parameter| &parameter.name);
        let result = has_result(procedure).then_some(&procedure.name);
        check_distinct(declared_names(&procedure.body).chain(parameters).chain(result))
    })
}

/// Defines what the module declares, and gives the code of its statements.
pub(crate) fn module(script: &mut Script, module: &Module, origin: Code) -> Result<Code> {
    check(script, module)?;
    let mut next = script.procedures.len() as u32;
    let mut pending = Vec::new();
    let mut classes = Vec::new();
    for declaration in &module.classes {
        let class = Rc::new(class(declaration, next)?);
        for procedure in &declaration.procedures {
            pending.push((next, procedure, Some(class.clone())));
            next += 1;
        }
        classes.push((declaration.name.key.clone(), class));
    }
    script.classes.extend(classes);
    for procedure in &module.procedures {
        let index = script.procedure(&procedure.name.key).map_or(next, |earlier| earlier.0);
        next += u32::from(index == next);
        script.globals.insert(procedure.name.key.clone(), Symbol::Procedure(index));
        pending.push((index, procedure, None));
    }
    let has_terminate = || module.all_procedures().any(|procedure| &*procedure.name.key == TERMINATE);
    let is_open = script.analysis.runs_text;
    let unit =
        ModuleInfo { usages: Usages::of_module(module, is_open), ends_objects: is_open || has_terminate() };
    if script.procedures.len() < next as usize {
        let empty = Rc::new(Emitter::new(script, &unit, Code::default()).finish());
        script.procedures.resize(next as usize, empty);
    }

    // The statements go first, since the variables that they make without `Dim` are global.
    let is_from_file = origin.is_from_file;
    let code = Emitter::new(script, &unit, origin).body(&module.body)?;
    script.analysis.note_top_level(&code.ops);
    for (index, procedure, class) in pending {
        let origin = Code { class, explicit: module.explicit, is_from_file, ..Code::default() };
        script.procedures[index as usize] = Emitter::new(script, &unit, origin).procedure(procedure)?.into();
    }
    Ok(code)
}

/// The code of the text given to `Eval`.
pub(crate) fn expression(script: &mut Script, expression: &Expression, origin: Code) -> Result<Code> {
    let unit = ModuleInfo { usages: Usages::of_module(&Module::default(), true), ends_objects: true };
    let mut emitter = Emitter::new(script, &unit, origin);
    let from = emitter.expression(expression, Want::Any)?;
    emitter.emit(Op::Copy { to: Emitter::result(), from });
    Ok(emitter.finish())
}

/// Lays out a class whose procedures are numbered from `first`.
fn class(declaration: &ast::Class, first: u32) -> Result<Class> {
    let mut class = Class { name: declaration.name.spelling.clone(), ..Class::default() };
    for (index, (field, is_public)) in declaration.fields.iter().enumerate() {
        if class.by_name.insert(field.name.key.clone(), index).is_some() {
            return Err(redefined(&field.name));
        }
        class.members.push(Member::Field(MemberSlot { index: index as u32, is_public: *is_public }));
        class.fields.push(field.clone());
    }
    let is_property =
        |procedure: &Procedure| !matches!(procedure.kind, ProcedureKind::Sub | ProcedureKind::Function);
    let indexes = |procedure: &Procedure| procedure.parameters.len() + usize::from(has_result(procedure));
    for (index, procedure) in (first..).zip(&declaration.procedures) {
        let name = &procedure.name;
        let member = *class.by_name.entry(name.key.clone()).or_insert(class.members.len());
        if member == class.members.len() {
            class.members.push(Member::Procedures { get: None, assign: None, set: None });
        }
        let Member::Procedures { get, assign, set } = &mut class.members[member] else {
            return Err(redefined(name));
        };
        let sibling =
            get.or(*assign).or(*set).map(|part| &declaration.procedures[(part.index - first) as usize]);
        let part = match procedure.kind {
            ProcedureKind::Let => assign,
            ProcedureKind::Set => set,
            _ => get,
        };
        let is_taken = part.replace(MemberSlot { index, is_public: procedure.is_public }).is_some();
        if is_taken || sibling.is_some_and(|sibling| !is_property(sibling) || !is_property(procedure)) {
            return Err(redefined(name));
        }
        if sibling.is_some_and(|sibling| indexes(sibling) != indexes(procedure)) {
            return Err(SyntaxError::PROPERTY_ARGUMENTS.at(name.position));
        }
        if procedure.is_default && class.default.replace(member).is_some() {
            return Err(SyntaxError::SECOND_DEFAULT.at(name.position));
        }
        match &*name.key {
            INITIALIZE | TERMINATE if !procedure.parameters.is_empty() => {
                return Err(SyntaxError::EVENT_ARGUMENTS.at(name.position));
            }
            INITIALIZE => class.initialize = Some(index),
            TERMINATE => class.terminate = Some(index),
            _ => {}
        }
    }
    Ok(class)
}

impl Emitter<'_> {
    fn procedure(mut self, procedure: &Procedure) -> Result<Code> {
        self.is_procedure = true;
        self.code.name = procedure.name.spelling.clone();
        self.code.is_property_get = procedure.kind == ProcedureKind::Get;
        self.code.constant_results = Some(Vec::new());
        if has_result(procedure) {
            self.code.result_name = Some(procedure.name.key.clone());
            self.code.locals.insert(procedure.name.key.clone(), Symbol::Variable(Self::result()));
        }
        for parameter in &procedure.parameters {
            let slot = self.slot(if parameter.by_reference { Storage::Link } else { Storage::Local });
            self.code.locals.insert(parameter.name.key.clone(), Symbol::Variable(slot));
            self.code.parameters.push(parameter.by_reference);
        }
        self.body(&procedure.body)
    }

    fn body(mut self, body: &Body) -> Result<Code> {
        for (name, value) in &body.constants {
            let symbol = Symbol::Constant(value.clone());
            if self.is_procedure {
                self.code.locals.insert(name.key.clone(), symbol);
            } else if self.declared_here(name).is_some() {
                return Err(redefined(name));
            } else {
                self.script.define(&name.key, symbol);
            }
        }
        for name in &body.variables {
            // Text may be run many times, and its `Dim` then finds the variable there.
            if self.is_procedure
                || !matches!(self.declared_here(name), Some(Symbol::Variable(_) | Symbol::Procedure(_)))
            {
                self.declare_variable(name)?;
            }
        }
        self.declare_implicitly(&body.statements)?;
        self.handles_errors = body.handles_errors;
        self.block(&body.statements)?;
        Ok(self.finish())
    }

    fn declared_here(&self, name: &Name) -> Option<&Symbol> {
        self.code.locals.get(&name.key).or_else(|| self.script.innermost_symbol(&name.key))
    }
}

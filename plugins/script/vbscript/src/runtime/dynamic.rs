//! `Eval`, `Execute`, `ExecuteGlobal` and `GetRef`, and the names that only they can settle.
//!
//! In a script that can run text, a name that the compiler does not know is looked up when it is
//! reached. Other scripts never come here, but for `GetRef`.

use dtspump_automation::{Error, Fault, Result, Variant};

use super::Script;
use crate::compile;
use crate::script::code::{Code, NameUse, Operand, Storage};
use crate::script::memory::Frame;
use crate::script::{Scope, Symbol};
use crate::syntax::ast::Name;
use crate::syntax::{parse_expression, parse_module};

/// Marks an error as one in text that was run. A position in a string is no position in the script, so it goes
/// into the message.
fn in_text(mut error: Error) -> Error {
    if let Some(position) = error.position.take() {
        let separator = if error.cause.is_empty() { "" } else { ", " };
        let (line, column) = (position.line, position.column);
        error.cause = format!("{}{separator}at line {line}, column {column} of the text to run", error.cause);
    }
    error
}

impl Script {
    /// Runs `work` in a procedure's scope or, with `None`, in the module's.
    pub(super) fn in_scope<T>(&mut self, scope: Option<Scope>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = work(self);
        self.scope = outer;
        result
    }

    fn look_up(&mut self, frame: &Frame<'_>, name: &Name, purpose: NameUse) -> Result<Symbol> {
        match self.scoped_symbol(&name.key).or_else(|| self.globals.get(&name.key).cloned()) {
            Some(symbol) => Ok(symbol),
            None if frame.code.is_from_file && self.awaited_globals.contains(&name.key) => {
                self.in_scope(None, |script| script.define_variable(&name.key)).map(Symbol::Variable)
            }
            None if frame.code.explicit && purpose != NameUse::Declare => {
                Err(Fault::VariableUndefined.into())
            }
            None => self.define_variable(&name.key).map(Symbol::Variable),
        }
    }

    pub(super) fn bind(
        &mut self,
        frame: &Frame<'_>,
        link: Operand,
        name: &Name,
        purpose: NameUse,
    ) -> Result<()> {
        // Until the name is found, and when it is no variable, the link points at its own slot.
        let own = frame.start + link.index();
        self.memory.slot(own).link = own;
        self.memory.slot(own).value = match self.look_up(frame, name, purpose)? {
            Symbol::Variable(variable) => {
                self.memory.slot(own).link = variable.index();
                Variant::Empty
            }
            Symbol::Constant(value) if purpose == NameUse::Read => value,
            Symbol::Procedure(procedure) if purpose == NameUse::Read => {
                self.call_with_values(procedure, None, [])?
            }
            _ if purpose == NameUse::WriteBack => Variant::Empty,
            _ => return Err(Fault::IllegalAssignment.into()),
        };
        Ok(())
    }

    pub(super) fn call_by_name(
        &mut self,
        frame: &Frame<'_>,
        name: &Name,
        arguments: &[Operand],
    ) -> Result<Variant> {
        match self.look_up(frame, name, NameUse::Read)? {
            Symbol::Procedure(procedure) => self.call(procedure, None, frame, arguments, None),
            Symbol::Variable(variable) => {
                self.index(frame, self.memory.at(variable.index()).clone(), arguments)
            }
            _ => Err(Fault::TypeMismatch.into()),
        }
    }

    /// What text run from `frame` can see: its locals, by their addresses of the moment.
    fn origin(&self, frame: &Frame<'_>) -> Code {
        let pin = |symbol: &Symbol| match *symbol {
            Symbol::Variable(local) => {
                Symbol::Variable(Operand::new(Storage::Global, self.memory.address(frame, local)))
            }
            _ => symbol.clone(),
        };
        Code {
            locals: frame.code.locals.iter().map(|(key, symbol)| (key.clone(), pin(symbol))).collect(),
            result_name: frame.code.result_name.clone(),
            class: frame.code.class.clone(),
            explicit: frame.code.explicit,
            ..Code::default()
        }
    }

    pub(super) fn run_code(&mut self, code: &Code, caller: Option<&Frame<'_>>) -> Result<Variant> {
        let start = self.memory.allocate(code.frame_size)?;
        self.enter(code, start, caller.and_then(|caller| caller.me))
    }

    pub(super) fn eval(&mut self, frame: &Frame<'_>, source: &Variant) -> Result<Variant> {
        let Variant::String(text) = source else { return Ok(source.clone()) };
        let Some(expression) = parse_expression(&text.to_str_lossy()).map_err(in_text)? else {
            return Ok(Variant::Empty);
        };
        self.collect()?;
        let code = compile::expression(self, &expression, self.origin(frame)).map_err(in_text)?;
        drop(expression);
        self.run_code(&code, Some(frame))
    }

    pub(super) fn execute(&mut self, caller: Option<&Frame<'_>>, source: &Variant) -> Result<Variant> {
        let Variant::String(text) = source else { return Err(Fault::TypeMismatch.into()) };
        let module = parse_module(&text.to_str_lossy()).map_err(in_text)?;
        self.collect()?;
        let origin = caller.map(|caller| self.origin(caller)).unwrap_or_default();
        let code =
            compile::module(self, &module, Code { explicit: module.explicit, ..origin }).map_err(in_text)?;
        drop(module);
        self.run_code(&code, caller)
    }

    pub(super) fn get_ref(&mut self, name: &Variant) -> Result<Variant> {
        let Variant::String(name) = name else { return Err(Fault::TypeMismatch.into()) };
        let procedure = self.procedure(&name.to_str_lossy());
        let procedure = procedure
            .ok_or_else(|| Fault::InvalidArgument.because(format_args!("no procedure is named {name:?}")))?;
        self.collect()?;
        self.reference_to(procedure).map(Variant::object)
    }
}

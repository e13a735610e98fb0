//! A script as the compiler makes it and the interpreter runs it: its code, its names and its memory.
//!
//! The two share one [`Script`], since `Execute` compiles more code into a script that is running.

pub(crate) mod analysis;
pub(crate) mod class;
pub(crate) mod code;
pub(crate) mod err_object;
pub(crate) mod memory;

use std::rc::Rc;

use dtspump_automation::{Locale, Result, Variant};
use foldhash::{HashMap, HashSet};

use self::analysis::Analysis;
use self::class::Class;
use self::code::{Code, Operand, Storage};
use self::err_object::ErrObject;
use self::memory::{Lease, Memory};
use crate::Host;
use crate::builtins::Random;

/// A compiled script with its variables.
pub struct Script {
    pub(crate) host: Rc<dyn Host>,
    pub(crate) locale: &'static Locale,
    /// The locale before any `SetLocale`.
    pub(crate) first_locale: &'static Locale,
    pub(crate) memory: Memory,
    pub(crate) globals: HashMap<Rc<str>, Symbol>,
    /// The undeclared names of the top level, in a script whose text may yet make them something else.
    pub(crate) awaited_globals: HashSet<Rc<str>>,
    pub(crate) procedures: Vec<Rc<Code>>,
    pub(crate) classes: HashMap<Rc<str>, Rc<Class>>,
    pub(crate) analysis: Analysis,
    pub(crate) err: Rc<ErrObject>,
    pub(crate) random: Random,
    /// The statements outside any procedure.
    pub(crate) main: Rc<Code>,
    pub(crate) global_slots: Vec<Lease>,
    /// The scope of the procedure that is running, in a script that can run text.
    pub(crate) scope: Option<Scope>,
    pub(crate) depth: usize,
    /// How many more calls and turns of a loop may pass before the host is asked about cancellation.
    pub(crate) turns: u32,
    pub(crate) nested_terminates: usize,
    /// See [`memory::PendingTerminate::generation`].
    pub(crate) generation: usize,
}

/// A Sub or Function of a [`Script`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Procedure(pub(crate) u32);

/// What a declared name stands for.
#[derive(Clone)]
pub(crate) enum Symbol {
    Variable(Operand),
    Constant(Variant),
    Procedure(u32),
}

/// The variables that one call of a procedure has gained while it runs.
#[derive(Default)]
pub(crate) struct Scope {
    names: HashMap<Rc<str>, Symbol>,
    slots: Vec<Lease>,
}

impl Script {
    pub(crate) fn innermost_symbol(&self, key: &str) -> Option<&Symbol> {
        self.scope.as_ref().map_or(&self.globals, |scope| &scope.names).get(key)
    }

    /// A name that was made while the current procedure ran.
    pub(crate) fn scoped_symbol(&self, key: &str) -> Option<Symbol> {
        self.scope.as_ref()?.names.get(key).cloned()
    }

    /// Gives a name a meaning in the innermost scope.
    pub(crate) fn define(&mut self, key: &Rc<str>, symbol: Symbol) {
        self.scope.as_mut().map_or(&mut self.globals, |scope| &mut scope.names).insert(key.clone(), symbol);
    }

    /// Makes a variable in the innermost scope.
    pub(crate) fn define_variable(&mut self, key: &Rc<str>) -> Result<Operand> {
        let lease = self.memory.lease_one(Variant::Empty)?;
        let operand = Operand::new(Storage::Global, lease.start);
        self.scope.as_mut().map_or(&mut self.global_slots, |scope| &mut scope.slots).push(lease);
        self.define(key, Symbol::Variable(operand));
        Ok(operand)
    }

    /// Finds a Sub or Function by its name, in any letter case.
    pub fn procedure(&self, name: &str) -> Option<Procedure> {
        match self.globals.get(name.to_lowercase().as_str()) {
            Some(&Symbol::Procedure(procedure)) => Some(Procedure(procedure)),
            _ => None,
        }
    }
}

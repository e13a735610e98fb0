//! Runs compiled code.

mod arrays;
mod calls;
mod dynamic;
mod interpret;
mod loops;
mod members;
pub(crate) mod objects;
mod quick;
mod stores;

use std::rc::Rc;

use dtspump_automation::{Locale, Result, Variant};
use foldhash::{HashMap, HashSet};

use crate::builtins::Random;
use crate::compile;
use crate::script::analysis::Analysis;
use crate::script::code::Code;
use crate::script::memory::Memory;
use crate::syntax::parse_module;
use crate::{Host, Procedure, Script};

impl Script {
    /// Compiles a script, and runs none of it.
    pub fn compile(source: &str, locale: &'static Locale, host: Rc<dyn Host>) -> Result<Self> {
        let module = parse_module(source)?;
        let mut script = Self {
            host,
            locale,
            first_locale: locale,
            memory: Memory::default(),
            globals: HashMap::default(),
            awaited_globals: HashSet::default(),
            procedures: Vec::new(),
            classes: HashMap::default(),
            analysis: Analysis::default(),
            err: Rc::default(),
            random: Random::UNSEEDED,
            main: Rc::default(),
            global_slots: Vec::new(),
            scope: None,
            depth: 0,
            turns: 0,
            nested_terminates: 0,
            generation: 0,
        };
        script.analysis.runs_text = module.runs_text;
        if module.runs_text {
            script.analysis.strings.clone_from(&module.strings);
        }
        let origin = Code { explicit: module.explicit, is_from_file: true, ..Code::default() };
        script.main = compile::module(&mut script, &module, origin)?.into();
        Ok(script)
    }

    /// Runs the statements that are outside any procedure.
    pub fn start(&mut self) -> Result<()> {
        self.run_code(&self.main.clone(), None)?;
        self.collect()
    }

    /// Calls a procedure that takes no arguments, with `Err` cleared, and gives its value.
    pub fn run_procedure(&mut self, procedure: Procedure) -> Result<Variant> {
        self.err.clear();
        let result = self.call_with_values(procedure.0, None, []).and_then(|value| self.resolve(value));
        let collected = self.collect();
        result.and_then(|value| collected.map(|()| value))
    }

    /// Ends the objects that global variables still hold, which runs their `Class_Terminate`.
    pub fn finish(&mut self) -> Result<()> {
        let addresses: Vec<_> = self.global_slots.iter().map(|lease| lease.start).collect();
        // Objects go first, since their handlers may read the other variables.
        for objects_only in [true, false] {
            for &address in &addresses {
                if !objects_only || self.memory.at(address).downcast::<objects::Instance>().is_some() {
                    self.memory.clear(address, 1);
                    self.collect()?;
                }
            }
        }
        Ok(())
    }
}

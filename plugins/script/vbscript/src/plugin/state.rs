//! What a script keeps from call to call, for a checkpoint: its globals, its objects, its locale and its seed.

use std::rc::Rc;

use dtspump_automation::{Locale, ObjectRef, Result, Text, Variant};
use dtspump_script::state::{Contents, Parts, Stateful, cannot_restore, digest};

use super::VbScript;
use crate::Script;
use crate::runtime::objects::{Instance, Reference};
use crate::script::Symbol;

/// The names under which the state keeps what is no variable. No variable can have them.
const SEED: &str = "the seed of Rnd";
const LOCALE: &str = "the locale";
const DEFINITIONS: &str = "what Execute has defined";

/// How the kinds of the script's objects start.
const INSTANCE: &str = "New ";
const REFERENCE: &str = "GetRef ";

impl Script {
    /// Stands for the procedures, constants and classes, to which text that is run may add.
    fn definitions(&self) -> Variant {
        let others = self.globals.iter().filter(|(_, symbol)| !matches!(symbol, Symbol::Variable(_)));
        let mut names = Vec::from_iter(others.map(|(name, _)| name).chain(self.classes.keys()));
        names.sort_unstable();
        Variant::LongLong(digest(names).cast_signed())
    }

    fn contents(&self, object: &ObjectRef) -> Option<Contents> {
        if let Some(Reference { procedure, origin }) = object.downcast() {
            let is_it =
                |(_, symbol): &(_, &Symbol)| matches!(symbol, Symbol::Procedure(it) if it == procedure);
            let name = self.globals.iter().find(is_it).filter(|_| self.memory.issued(origin));
            return Some(name.map_or(Contents::Foreign, |(name, _)| {
                Contents::Parts(format!("{REFERENCE}{name}"), Vec::new())
            }));
        }
        let Instance { class, fields: lease } = object.downcast()?;
        if !self.memory.issued(lease) {
            return Some(Contents::Foreign);
        }
        let names = class.fields.iter().map(|field| Variant::from(&*field.name.key));
        let values = (lease.start..).map(|address| self.memory.at(address).clone());
        let kind = format!("{INSTANCE}{}", class.name.to_lowercase());
        Some(Contents::Parts(kind, names.zip(values).collect()))
    }
}

impl Stateful for VbScript {
    fn globals(&mut self) -> Result<Vec<(String, Variant)>> {
        let script = &self.script;
        let variable = |(name, symbol): (&Rc<str>, &Symbol)| match symbol {
            Symbol::Variable(place) => Some((name.to_string(), script.memory.at(place.index()).clone())),
            Symbol::Constant(_) | Symbol::Procedure(_) => None,
        };
        let mut state = Vec::from_iter(script.globals.iter().filter_map(variable));
        state.sort_unstable_by(|first, second| first.0.cmp(&second.0));
        state.push((SEED.into(), Variant::LongLong(script.random.0.into())));
        let is_first = script.locale.name == script.first_locale.name;
        state.push((LOCALE.into(), if is_first { Variant::Empty } else { script.locale.name.into() }));
        state.extend(script.analysis.runs_text.then(|| (DEFINITIONS.into(), script.definitions())));
        Ok(state)
    }

    fn set_global(&mut self, name: &str, value: Variant) -> Result<()> {
        let script = &mut self.script;
        match (name, &value) {
            (SEED, _) => script.random.0 = value.as_integer().unwrap_or_default() as u32,
            (LOCALE, Variant::String(name)) => script.locale = Locale::find(&name.to_str_lossy())?,
            (LOCALE, _) => script.locale = script.first_locale,
            (DEFINITIONS, _) if value.as_integer() == script.definitions().as_integer() => {}
            (DEFINITIONS, _) => {
                let reason = "Execute had defined a procedure, a constant or a class for later rows";
                return Err(cannot_restore(reason));
            }
            _ => {
                let place = match script.globals.get(name) {
                    Some(&Symbol::Variable(place)) => place,
                    None if script.analysis.runs_text => script.define_variable(&name.into())?,
                    _ => return Ok(()),
                };
                script.memory.slot(place.index()).value = value;
            }
        }
        Ok(())
    }

    fn take_apart(&mut self, object: &ObjectRef) -> Result<Option<Contents>> {
        Ok(self.script.contents(object))
    }

    /// An object whose `Class_Initialize` has not run, since that ran when the stopped run made it.
    fn make(&mut self, kind: &str) -> Result<Option<ObjectRef>> {
        if let Some(procedure) = kind.strip_prefix(REFERENCE).and_then(|name| self.script.procedure(name)) {
            return Ok(Some(Rc::new(self.script.reference_to(procedure)?)));
        }
        let class = kind.strip_prefix(INSTANCE).and_then(|name| self.script.classes.get(name));
        let Some(class) = class.cloned() else { return Ok(None) };
        Ok(Some(Rc::new(self.script.allocate_instance(class)?)))
    }

    fn fill(&mut self, object: &ObjectRef, parts: &Parts) -> Result<bool> {
        let Some(Instance { class, fields: lease }) = object.downcast() else { return Ok(false) };
        for (address, field) in (lease.start..).zip(&class.fields) {
            let name = Text::from(&*field.name.key);
            let is_it = |(key, _): &&(Variant, Variant)| matches!(key, Variant::String(key) if *key == name);
            if let Some((_, value)) = parts.iter().find(is_it) {
                self.script.memory.slot(address).value = value.clone();
            }
        }
        Ok(true)
    }
}

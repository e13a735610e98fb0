//! What a script keeps from call to call, for a checkpoint: its globals, its objects, its locale and its seed.

use std::rc::Rc;

use dtspump_automation::{Locale, ObjectRef, Result, Variant};
use dtspump_script::state::{Contents, Parts, Stateful, cannot_restore, digest};

use super::VbScript;
use crate::Script;
use crate::runtime::objects::{Instance, Reference};
use crate::script::Symbol;
use crate::script::class::{Class, Member};

/// The names under which the state keeps what is no variable. No variable can have them.
const SEED: &str = "the seed of Rnd";
const LOCALE: &str = "the locale";
const DEFINITIONS: &str = "what Execute has defined";

/// How the kinds of the script's objects start.
const INSTANCE: &str = "New ";
const REFERENCE: &str = "GetRef ";

/// The name and place of each field.
fn fields(class: &Class) -> Vec<(u32, &str)> {
    let field = |(_, &member): (&Rc<str>, &usize)| match class.members[member] {
        Member::Field(part) => Some(part.index),
        Member::Procedures { .. } => None,
    };
    let mut fields =
        Vec::from_iter(class.by_name.iter().filter_map(|entry| Some((field(entry)?, &**entry.0))));
    fields.sort_unstable();
    fields
}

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
        let part = |(index, name): (u32, &str)| (name.into(), self.memory.at(lease.start + index).clone());
        let kind = format!("{INSTANCE}{}", class.name.to_lowercase());
        Some(Contents::Parts(kind, fields(class).into_iter().map(part).collect()))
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
        let place = match (name, &value) {
            (SEED, _) => {
                script.random.0 = value.as_integer().unwrap_or_default() as u32;
                return Ok(());
            }
            (LOCALE, _) => {
                let Variant::String(name) = value else {
                    script.locale = script.first_locale;
                    return Ok(());
                };
                return Locale::find(&name.to_str_lossy()).map(|locale| script.locale = locale);
            }
            (DEFINITIONS, _) if value.as_integer() == script.definitions().as_integer() => return Ok(()),
            (DEFINITIONS, _) => {
                return Err(cannot_restore(
                    "Execute had defined a procedure, a constant or a class for later rows",
                ));
            }
            _ => match script.globals.get(name) {
                Some(&Symbol::Variable(place)) => place,
                None if script.analysis.runs_text => script.define_variable(&name.into())?,
                _ => return Ok(()),
            },
        };
        script.memory.slot(place.index()).value = value;
        Ok(())
    }

    fn take_apart(&mut self, object: &ObjectRef) -> Result<Option<Contents>> {
        Ok(self.script.contents(object))
    }

    /// An object whose `Class_Initialize` has not run, since that ran when the stopped run made it.
    fn make(&mut self, kind: &str) -> Result<Option<ObjectRef>> {
        if let Some(procedure) = kind.strip_prefix(REFERENCE).and_then(|name| self.script.procedure(name)) {
            let origin = self.script.memory.lease_one(Variant::Empty)?;
            return Ok(Some(Rc::new(Reference { procedure: procedure.0, origin })));
        }
        match kind.strip_prefix(INSTANCE).and_then(|name| self.script.classes.get(name)).cloned() {
            Some(class) => Ok(Some(Rc::new(self.script.allocate_instance(class)?))),
            None => Ok(None),
        }
    }

    fn fill(&mut self, object: &ObjectRef, parts: &Parts) -> Result<bool> {
        let Some(Instance { class, fields: lease }) = object.downcast() else { return Ok(false) };
        for (index, name) in fields(class) {
            let is_it =
                |(key, _): &&(Variant, Variant)| matches!(key, Variant::String(key) if *key == name.into());
            if let Some((_, value)) = parts.iter().find(is_it) {
                self.script.memory.slot(lease.start + index).value = value.clone();
            }
        }
        Ok(true)
    }
}

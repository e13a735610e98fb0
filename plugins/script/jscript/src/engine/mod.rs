//! The engine that the shared transform drives.

mod state;

use std::collections::BTreeMap;
use std::rc::Rc;

use dtspump_automation::{Result, Variant};
use dtspump_script::{Engine, Environment, WrittenColumn};
use rquickjs::{Function, Persistent, Promise, Value};

use crate::dialect::Script;
use crate::runtime::values::to_variant;
use crate::runtime::{self, Realm, raw};

const SYNTAX_ERROR: i32 = 1002;

pub struct JScript {
    /// The functions that have been called. They must go before the realm does.
    functions: BTreeMap<usize, Persistent<Function<'static>>>,
    names: Vec<String>,
    realm: Rc<Realm>,
}

impl JScript {
    /// The code that calls a function and gives its status. DTS lets a function give its status by assigning to
    /// its own name, as in VBScript.
    fn callable(&self, name: &str) -> String {
        if !self.realm.state.script.assigned.contains(name) {
            return format!("typeof {name} == 'function' ? {name} : () => {name}()");
        }
        format!(
            "($f => () => {{ {name} = $f; return $f() ?? ({name} === $f ? undefined : {name}) }})({name})"
        )
    }
}

impl Engine for JScript {
    const NAME: &str = "jscript";
    const DESCRIPTION: &str = "Runs a JScript or JavaScript transformation";
    type Function = usize;

    fn compile(source: &str, environment: Rc<Environment>) -> Result<Self> {
        let script = Script::new(source);
        let names = script.globals.iter().cloned().collect();
        let realm = Realm::new(script, environment)?;
        let checked = realm.enter(|ctx, state| raw::check_syntax(ctx, &state.script.rewritten.text));
        checked.map_err(|mut error| {
            error.number = SYNTAX_ERROR;
            error
        })?;
        Ok(Self { functions: BTreeMap::new(), names, realm })
    }

    fn function(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }

    fn written_columns(&self) -> Option<Vec<WrittenColumn>> {
        self.realm.state.script.written.clone()
    }

    fn runs_text(&self) -> bool {
        self.realm.state.script.runs_text()
    }

    fn is_row_independent(&self, &entry: &usize) -> bool {
        let state = &self.realm.state;
        // A program's own object may stand in for a global that the proof takes to be harmless.
        let is_own_object = |name: &String| {
            !name.to_ascii_uppercase().starts_with("DTS") && state.environment.object(name).is_some()
        };
        state.script.independent.contains(&self.names[entry])
            && !state.script.identifiers.iter().any(is_own_object)
    }

    fn bind_columns(&mut self) -> Result<()> {
        let state = &self.realm.state;
        state.script.required.iter().try_for_each(|column| {
            let found = state.environment.row.column(column.side, &column.name.as_str().into());
            found.map(drop).map_err(|error| error.at(state.script.position(column.offset)))
        })
    }

    fn start(&mut self) -> Result<()> {
        self.realm.enter(|ctx, state| {
            runtime::install(ctx, state)?;
            if !state.script.is_stateless() {
                self::state::install(ctx, state)?;
            }
            raw::run_script(ctx, &state.script.rewritten.text)?;
            state.settle(ctx)
        })
    }

    fn call(&mut self, &index: &usize) -> Result<Variant> {
        if !self.functions.contains_key(&index) {
            let source = self.callable(&self.names[index]);
            let function = self.realm.enter(|ctx, _| {
                let function = raw::evaluate(ctx, &source)?.get::<Function>()?;
                Ok(Persistent::save(ctx, function))
            })?;
            self.functions.insert(index, function);
        }
        self.realm.enter(|ctx, state| {
            let result = self.functions[&index].clone().restore(ctx)?.call::<_, Value>(())?;
            state.settle(ctx)?;
            let awaited = result.as_promise().and_then(Promise::result).transpose()?;
            to_variant(state, &awaited.unwrap_or(result))
        })
    }
}

impl Drop for JScript {
    fn drop(&mut self) {
        self.realm.state.release_objects();
    }
}

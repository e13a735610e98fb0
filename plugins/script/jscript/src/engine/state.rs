//! A script's state, for a checkpoint. `state.js` does the work, and this passes its values on unchanged.

use std::cell::OnceCell;
use std::rc::Rc;

use dtspump_automation::{ObjectRef, Result, Variant};
use dtspump_script::state::{Contents, Parts, Stateful, cannot_restore, digest};
use rquickjs::{Ctx, Function, IntoJs, Object, Value};

use super::JScript;
use crate::dialect::inner_scopes;
use crate::runtime::native::{argument, function, helper};
use crate::runtime::script_object::ScriptObject;
use crate::runtime::values::{from_variant, to_variant};
use crate::runtime::{Outcome, RealmState, host_objects, raw};

/// How the kind of each JavaScript object starts.
const OURS: &str = "JavaScript ";

/// Installs the code that saves and restores a script's globals. Call it after the prelude and before the script.
pub fn install(ctx: &Ctx<'_>, state: &Rc<RealmState>) -> Outcome<()> {
    let (host, script) = (Object::new(ctx.clone())?, &state.script);
    host.set("identifiers", Vec::from_iter(script.identifiers.iter().map(String::as_str)))?;
    host.set("assigned", Vec::from_iter(script.assigned.iter().map(String::as_str)))?;
    host.set("mayHaveLexicals", ["let", "const", "class"].iter().any(|word| script.source.contains(word)))?;
    host.set("runsText", script.runs_text())?;
    let is_proxy =
        function(ctx, state, |_, params| Ok(argument(params, 0).is_proxy().into_js(params.ctx())?))?;
    host.set("isProxy", is_proxy)?;
    let is_host_object = function(ctx, state, |_, params| {
        Ok(host_objects::unwrap(&argument(params, 0)).is_some().into_js(params.ctx())?)
    })?;
    host.set("isHostObject", is_host_object)?;

    // Where in the script a function's text is, and what stands for that text.
    let scopes = OnceCell::new();
    let origin_of = function(ctx, state, move |state, params| {
        let (source, text) = (raw::text(&argument(params, 0))?.to_string(), &state.script.rewritten.text);
        let scopes = scopes.get_or_init(|| inner_scopes(text));
        let is_inner = |(at, _)| scopes.iter().any(|scope| scope.contains(&at));
        let place = match text.match_indices(&source).map(is_inner).max() {
            Some(true) => "inner",
            Some(false) => "top",
            None => "outside",
        };
        Ok(vec![place.to_owned(), digest(source).to_string()].into_js(params.ctx())?)
    })?;
    host.set("originOf", origin_of)?;
    Ok(raw::evaluate(ctx, include_str!("state.js"))?.get::<Function>()?.call((host,))?)
}

/// Converts a value as [`to_variant`] does, but loses nothing. Bytes are the digits of a BigInt.
fn exact_variant(state: &Rc<RealmState>, value: &Value<'_>) -> Outcome<Variant> {
    Ok(if let Some(float) = value.as_float() {
        float.into()
    } else if value.is_big_int() {
        Variant::Bytes(Rc::new(raw::text(value)?.to_string().into()))
    } else if value.is_symbol() || value.is_object() && host_objects::unwrap(value).is_none() {
        ScriptObject::keep(state, value)?
    } else {
        to_variant(state, value)?
    })
}

fn exact_value<'js>(ctx: &Ctx<'js>, state: &Rc<RealmState>, value: &Variant) -> Outcome<Value<'js>> {
    match value {
        Variant::Double(float) => Ok(Value::new_float(ctx.clone(), *float)),
        Variant::Bytes(digits) => helper(ctx, "bigInt", (&*String::from_utf8_lossy(digits),)),
        _ => from_variant(ctx, state, value),
    }
}

/// Reads a list of keys and values in turn.
fn parts_of(state: &Rc<RealmState>, list: &[Value<'_>]) -> Outcome<Parts> {
    let (pairs, _) = list.as_chunks();
    pairs.iter().map(|[key, value]| Ok((exact_variant(state, key)?, exact_variant(state, value)?))).collect()
}

impl Stateful for JScript {
    fn globals(&mut self) -> Result<Vec<(String, Variant)>> {
        if self.realm.state.script.is_stateless() {
            return Ok(Vec::new());
        }
        let parts =
            self.realm.enter(|ctx, state| parts_of(state, &helper(ctx, "globals", ())?.get::<Vec<_>>()?))?;
        let locale = self.realm.state.environment.locale();
        parts.into_iter().map(|(name, value)| Ok((name.to_text(locale)?.to_string(), value))).collect()
    }

    fn set_global(&mut self, name: &str, value: Variant) -> Result<()> {
        let is_set = self.realm.state.script.is_stateless()
            || self.realm.enter(|ctx, state| {
                Ok(helper(ctx, "setGlobal", (name, exact_value(ctx, state, &value)?))?.get()?)
            })?;
        let changed = || cannot_restore(format_args!("the constant `{name}` now has another value"));
        if is_set { Ok(()) } else { Err(changed()) }
    }

    fn address(&self, object: &ObjectRef) -> Option<usize> {
        let object = object.downcast::<ScriptObject>()?;
        self.realm.enter(|ctx, _| Ok(object.restore(ctx).map(|value| raw::address(&value)))).ok()?
    }

    fn take_apart(&mut self, object: &ObjectRef) -> Result<Option<Contents>> {
        let Some(object) = object.downcast::<ScriptObject>() else { return Ok(None) };
        self.realm.enter(|ctx, state| {
            let Some(own) = object.restore(ctx) else { return Ok(Some(Contents::Foreign)) };
            let answer = helper(ctx, "takeApart", (own,))?;
            if answer.is_string() {
                return Ok(Some(Contents::Unsaved(answer.get()?)));
            }
            let list = answer.get::<Vec<Value>>()?;
            Ok(Some(Contents::Parts(format!("{OURS}{}", raw::text(&list[0])?), parts_of(state, &list[1..])?)))
        })
    }

    fn make(&mut self, kind: &str) -> Result<Option<ObjectRef>> {
        let Some(kind) = kind.strip_prefix(OURS) else { return Ok(None) };
        let made = self.realm.enter(|ctx, state| exact_variant(state, &helper(ctx, "make", (kind,))?))?;
        Ok(made.into_object())
    }

    fn fill(&mut self, object: &ObjectRef, parts: &Parts) -> Result<bool> {
        let Some(object) = object.downcast::<ScriptObject>() else { return Ok(false) };
        let has_taken = self.realm.enter(|ctx, state| {
            let list =
                parts.iter().flat_map(|(key, value)| [key, value]).map(|it| exact_value(ctx, state, it));
            Ok(helper(ctx, "fill", (object.restore(ctx), list.collect::<Outcome<Vec<_>>>()?))?.get()?)
        })?;
        if has_taken { Ok(true) } else { Err(cannot_restore("a frozen object now has other values")) }
    }
}

//! Sets up a script's globals, by handing native functions to the JavaScript in this folder.

use std::rc::Rc;

use dtspump_automation::{Date, Fault, Variant};
use dtspump_script::{CONSTANTS, Variable, constant, is_column_member};
use rquickjs::function::Params;
use rquickjs::{Class, Ctx, Function, IntoJs, Object, Value};

use super::host_objects::{self, Handle, Member};
use super::native::{argument, function, undefined};
use super::values::{WideDecimal, date_parts, from_variant, to_variant};
use super::{Outcome, RealmState, errors, raw, slots};

const PARTS: [&str; 4] = [
    include_str!("objects.js"),
    include_str!("variables.js"),
    include_str!("dates.js"),
    include_str!("jscript.js"),
];

type Native = for<'js> fn(&Rc<RealmState>, &Params<'_, 'js>) -> Outcome<Value<'js>>;

const NATIVES: [(&str, Native); 12] = [
    // `member(name, how)` gives a function for any host object: 0 reads, 1 calls, and 2 assigns.
    ("member", |state, params| {
        let member = Member::new(argument(params, 0).get()?);
        match argument(params, 1).get::<i32>()? {
            2 => function(params.ctx(), state, move |state, params| member.put(state, params)),
            how => function(params.ctx(), state, move |state, params| member.get(state, params, how == 1)),
        }
    }),
    ("items", |state, params| {
        let items = host_objects::required(&argument(params, 0))?.items()?;
        from_variant(params.ctx(), state, &Variant::array(items))
    }),
    ("kindOf", |_, params| {
        let object = host_objects::unwrap(&argument(params, 0)).transpose()?;
        let kind = object.map(|it| if it.downcast::<WideDecimal>().is_some() { "decimal" } else { "object" });
        Ok(kind.into_js(params.ctx())?)
    }),
    ("createObject", |state, params| {
        let class = raw::text(&argument(params, 0))?;
        from_variant(params.ctx(), state, &state.environment.create_object(&class)?)
    }),
    ("log", |state, params| {
        state.environment.log(&raw::text(&argument(params, 0))?);
        Ok(undefined(params.ctx()))
    }),
    // The time of text that the script's locale reads as a date, or undefined.
    ("parseDate", |state, params| {
        let locale = state.environment.locale();
        let text = to_variant(state, &argument(params, 0))?.to_text(locale)?;
        let date = Date::is_readable(&text, locale).then(|| Date::parse(&text, locale)).transpose()?;
        Ok(date.map(|date| date_parts(date).0).into_js(params.ctx())?)
    }),
    ("collectGarbage", |_, params| {
        params.ctx().run_gc();
        Ok(undefined(params.ctx()))
    }),
    ("badTarget", |_, _| {
        let cause = "only a call on a DTS or ActiveX object can be assigned to";
        Err(Fault::IllegalAssignment.because(cause).into())
    }),
    // `refuse(number, cause)` raises an error that only dtspump has.
    ("refuse", |_, params| {
        let fault = Fault::from_number(argument(params, 0).get()?).unwrap_or(Fault::Internal);
        Err(fault.refusal(raw::text(&argument(params, 1))?).into())
    }),
    ("caught", |_, params| match errors::engine_refusal(&argument(params, 0)) {
        Some(error) => Err(error.into()),
        None => Ok(undefined(params.ctx())),
    }),
    ("revisionOf", |_, params| {
        let revision = host_objects::required(&argument(params, 0))?.downcast().and_then(Variable::revision);
        Ok(revision.into_js(params.ctx())?)
    }),
    // `append(variable, revision, text)` says whether it did.
    ("append", |_, params| {
        let object = host_objects::required(&argument(params, 0))?;
        let (revision, more) = (argument(params, 1).get()?, raw::text(&argument(params, 2))?);
        let has_grown =
            object.downcast::<Variable>().is_some_and(|variable| variable.append(revision, &more));
        Ok(has_grown.into_js(params.ctx())?)
    }),
];

pub fn install(ctx: &Ctx<'_>, state: &Rc<RealmState>) -> Outcome<()> {
    let (host, script, globals) = (Object::new(ctx.clone())?, &state.script, ctx.globals());
    for (name, native) in NATIVES {
        host.set(name, function(ctx, state, native)?)?;
    }
    let slots = script.rewritten.slots.iter().map(|slot| slots::accessor(ctx, state, slot.clone()));
    host.set("slots", slots.collect::<Outcome<Vec<_>>>()?)?;
    host.set("objectPrototype", Class::<Handle>::prototype(ctx)?)?;
    let members = || script.members.keys().map(String::as_str);
    let (properties, methods): (Vec<_>, Vec<_>) = members().partition(|&name| script.members[name].is_read);
    host.set("properties", properties)?;
    host.set("methods", methods)?;
    host.set("columnMembers", Vec::from_iter(members().filter(|name| is_column_member(name))))?;
    host.set("usesRegExp", script.identifiers.contains("RegExp"))?;
    let objects = &state.environment.objects;
    for (name, object) in objects {
        host.set(name, from_variant(ctx, state, object)?)?;
    }
    for part in PARTS {
        raw::evaluate(ctx, part)?.get::<Function>()?.call::<_, ()>((host.clone(),))?;
    }

    // DTS's names work in any letter case, so each spelling that the script uses is a global.
    let proper = objects.iter().map(|(name, _)| &**name).chain(CONSTANTS.iter().map(|&(name, _)| name));
    for name in proper.chain(script.identifiers.iter().map(String::as_str)) {
        if let Some(value) = constant(name).map(Variant::Long).or_else(|| state.environment.object(name)) {
            globals.set(name, from_variant(ctx, state, &value)?)?;
        }
    }
    Ok(())
}

//! Automation objects as JavaScript objects.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::rc::Rc;

use dtspump_automation::{Arguments, Fault, MemberId, ObjectRef, Result, Variant};
use rquickjs::class::{ClassKind, JsCell, JsClass, Readable, Trace, Tracer};
use rquickjs::function::{Constructor, Params, Rest};
use rquickjs::{Class, Ctx, JsLifetime, Object, Value};

use super::native::{callable_class, helper, undefined};
use super::values::{from_variant, to_variant};
use super::{Outcome, RealmState};

/// The objects that JavaScript refers to.
#[derive(Default)]
pub struct HeldObjects {
    pub objects: Vec<Option<ObjectRef>>,
    free: Vec<usize>,
}

/// A host object as JScript holds it. Calling it uses the default member. The others are on the prototype,
/// where the prelude puts them.
pub struct Handle {
    state: Rc<RealmState>,
    place: usize,
}

callable_class!(Handle, "HostObject", Object::new, Handle::call_default);

impl Handle {
    fn object(&self) -> Result<ObjectRef> {
        let object = self.state.held.borrow().objects[self.place].clone();
        object.ok_or_else(|| Fault::ObjectRequired.refusal("the script that made the object has ended"))
    }

    fn call_default<'js>(&self, params: &Params<'_, 'js>) -> Outcome<Value<'js>> {
        let object = self.object()?;
        let result =
            with_arguments(&self.state, params, |arguments| object.get(MemberId::DEFAULT, arguments))?;
        from_variant(params.ctx(), &self.state, &result)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let mut held = self.state.held.borrow_mut();
        held.free.push(self.place);
        let object = held.objects[self.place].take();
        // The object may free other handles in its turn.
        drop(held);
        drop(object);
    }
}

pub fn wrap<'js>(ctx: &Ctx<'js>, state: &Rc<RealmState>, object: ObjectRef) -> Outcome<Value<'js>> {
    let mut held = state.held.borrow_mut();
    let place = held.free.pop().unwrap_or_else(|| {
        held.objects.push(None);
        held.objects.len() - 1
    });
    held.objects[place] = Some(object);
    drop(held);
    Ok(Class::instance(ctx.clone(), Handle { state: state.clone(), place })?.into_value())
}

/// The Automation object, if the value is one.
pub fn unwrap(value: &Value<'_>) -> Option<Result<ObjectRef>> {
    Some(value.as_object()?.as_class::<Handle>()?.borrow().object())
}

pub fn required(value: &Value<'_>) -> Result<ObjectRef> {
    unwrap(value).unwrap_or_else(|| Err(Fault::ObjectRequired.into()))
}

/// Converts a call's arguments for `work`. Most calls have few arguments, which stay off the heap.
fn with_arguments<T>(
    state: &Rc<RealmState>,
    params: &Params<'_, '_>,
    work: impl FnOnce(Arguments<'_>) -> Result<T>,
) -> Outcome<T> {
    let (mut few, mut many) = ([const { Variant::Empty }; 3], Vec::new());
    let values = few.get_mut(..params.len()).unwrap_or_else(|| {
        many.resize(params.len(), Variant::Empty);
        &mut many
    });
    for (value, given) in values.iter_mut().zip((0..).map_while(|index| params.arg(index))) {
        *value = to_variant(state, &given)?;
    }
    Ok(work(Arguments::new(values, state.environment.locale()))?)
}

/// The members of one name, on whatever object is `this`. The empty name is the default member.
pub struct Member {
    name: String,
    known: Cell<Option<(TypeId, MemberId)>>,
}

impl Member {
    pub fn new(name: String) -> Self {
        Self { name, known: Cell::new(None) }
    }

    fn find(&self, object: &ObjectRef) -> Option<MemberId> {
        let class = (&**object as &dyn Any).type_id();
        match self.known.get() {
            Some((known, member)) if known == class => Some(member),
            _ if self.name.is_empty() => Some(MemberId::DEFAULT),
            _ => object.member(&self.name).inspect(|&member| {
                self.known.set(object.has_fixed_members().then_some((class, member)));
            }),
        }
    }

    /// Reads a property, or calls a method. A column passes on to its value what it does not know.
    pub fn get<'js>(
        &self,
        state: &Rc<RealmState>,
        params: &Params<'_, 'js>,
        is_call: bool,
    ) -> Outcome<Value<'js>> {
        let (ctx, object) = (params.ctx(), required(&params.this())?);
        match self.find(&object) {
            Some(member) => {
                from_variant(ctx, state, &with_arguments(state, params, |given| object.get(member, given))?)
            }
            None if object.lacks(&self.name) => Err(object.no_member(&self.name).into()),
            None if object.stands_for_value() => {
                let given = Rest((0..).map_while(|index| params.arg(index)).collect());
                helper(ctx, "forward", (params.this(), &*self.name, is_call, given))
            }
            None if is_call => Err(object.no_member(&self.name).into()),
            None => Ok(undefined(ctx)),
        }
    }

    /// Assigns the last argument.
    pub fn put<'js>(&self, state: &Rc<RealmState>, params: &Params<'_, 'js>) -> Outcome<Value<'js>> {
        let object = required(&params.this())?;
        let member = self.find(&object).ok_or_else(|| object.no_member(&self.name))?;
        with_arguments(state, params, |given| {
            let (value, keys) = given.values.split_last().ok_or(Fault::WrongArgumentCount)?;
            // Only a column can take another column as it is, to copy it.
            let is_column = object.stands_for_value();
            let value = if is_column { value.clone() } else { value.snapshot(given.locale)?.into_owned() };
            object.put(member, Arguments::new(keys, given.locale), value)
        })?;
        Ok(undefined(params.ctx()))
    }
}

//! Rust functions that scripts can call, with no allocation for their arguments.

use std::rc::Rc;

use rquickjs::class::{ClassKind, JsCell, JsClass, Readable, Trace, Tracer};
use rquickjs::function::{Constructor, Params};
use rquickjs::{Class, Ctx, Function, JsLifetime, Object, Value};

use super::{Outcome, RealmState};

type Body = dyn for<'js> Fn(&Rc<RealmState>, &Params<'_, 'js>) -> Outcome<Value<'js>>;

struct Native {
    state: Rc<RealmState>,
    body: Box<Body>,
}

/// Makes a type that holds no JavaScript value into a class of callable objects.
macro_rules! callable_class {
    ($type:ty, $name:literal, $prototype:expr, $call:expr) => {
        impl<'js> Trace<'js> for $type {
            fn trace<'a>(&self, _: Tracer<'a, 'js>) {}
        }

        // SAFETY: the type has no lifetime to change.
        unsafe impl JsLifetime<'_> for $type {
            type Changed<'to> = Self;
        }

        impl<'js> JsClass<'js> for $type {
            const NAME: &'static str = $name;
            const KIND: ClassKind = ClassKind::Callable;
            type Mutable = Readable;

            fn prototype(ctx: &Ctx<'js>) -> rquickjs::Result<Option<Object<'js>>> {
                $prototype(ctx.clone()).map(Some)
            }

            fn constructor(_: &Ctx<'js>) -> rquickjs::Result<Option<Constructor<'js>>> {
                Ok(None)
            }

            fn call<'a>(this: &JsCell<'js, Self>, params: Params<'a, 'js>) -> rquickjs::Result<Value<'js>> {
                let this = this.borrow();
                $call(&*this, &params).map_err(|failure| failure.throw(params.ctx(), &this.state))
            }
        }
    };
}
pub(super) use callable_class;

impl Native {
    #[inline]
    fn run<'js>(&self, params: &Params<'_, 'js>) -> Outcome<Value<'js>> {
        (self.body)(&self.state, params)
    }
}

callable_class!(Native, "Native", |ctx| Ok(Function::prototype(ctx)), Native::run);

pub fn function<'js>(
    ctx: &Ctx<'js>,
    state: &Rc<RealmState>,
    body: impl for<'call> Fn(&Rc<RealmState>, &Params<'_, 'call>) -> Outcome<Value<'call>> + 'static,
) -> Outcome<Value<'js>> {
    Ok(Class::instance(ctx.clone(), Native { state: state.clone(), body: Box::new(body) })?.into_value())
}

pub fn undefined<'js>(ctx: &Ctx<'js>) -> Value<'js> {
    Value::new_undefined(ctx.clone())
}

pub fn argument<'js>(params: &Params<'_, 'js>, index: usize) -> Value<'js> {
    params.arg(index).unwrap_or_else(|| undefined(params.ctx()))
}

/// Calls one of the functions that the prelude leaves in `$dts`.
pub fn helper<'js>(
    ctx: &Ctx<'js>,
    name: &str,
    arguments: impl rquickjs::function::IntoArgs<'js>,
) -> Outcome<Value<'js>> {
    Ok(ctx.globals().get::<_, Object>("$dts")?.get::<_, Function>(name)?.call(arguments)?)
}

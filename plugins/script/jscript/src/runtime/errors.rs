//! Automation errors as exceptions, and back.

use std::rc::Rc;

use dtspump_automation::{Arguments, Error, Fault, MemberId, Object, Position, Result, Variant};
use rquickjs::{Coerced, Ctx, Exception, Value};

use super::{MEMORY_LIMIT, RealmState, host_objects, raw};

/// JScript shows Visual Basic's error numbers as `HRESULT`s of this facility.
const CONTROL_FACILITY: i32 = 0x800A_0000_u32.cast_signed();
/// JScript's number for an exception that nothing caught, and that has no number of its own.
const UNCAUGHT: i32 = 5022;

pub type Outcome<T> = std::result::Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub enum Failure {
    Automation(#[from] Error),
    /// Mostly an exception, which waits in the context.
    JavaScript(#[from] rquickjs::Error),
}

/// An error that is attached to an exception, so that it is whole again if nothing catches it.
struct AttachedError(Error);

impl Object for AttachedError {
    fn type_name(&self) -> &str {
        "Error"
    }

    fn get(&self, _: MemberId, _: Arguments<'_>) -> Result<Variant> {
        Ok(self.0.number.into())
    }
}

impl Failure {
    /// Adds the place in the source.
    #[cold]
    pub fn at(self, state: &RealmState, offset: usize) -> Self {
        match self {
            Self::Automation(error) => error.at(state.script.position(offset)).into(),
            other => other,
        }
    }

    #[cold]
    pub fn throw(self, ctx: &Ctx<'_>, state: &Rc<RealmState>) -> rquickjs::Error {
        let error = match self {
            Self::Automation(error) => error,
            Self::JavaScript(error) => return error,
        };
        if !error.is_catchable() {
            state.end_call_with(error.clone());
        }
        exception(ctx, state, error).map_or(rquickjs::Error::Exception, |exception| ctx.throw(exception))
    }

    #[cold]
    pub fn into_error(self, ctx: &Ctx<'_>, state: &RealmState) -> Error {
        match self {
            Self::Automation(error) => error,
            Self::JavaScript(rquickjs::Error::Exception) => {
                let error = uncaught(&ctx.catch(), state);
                // Looking at the exception may have thrown another.
                ctx.catch();
                error
            }
            Self::JavaScript(other) => Fault::TypeMismatch.because(other),
        }
    }
}

fn exception<'js>(ctx: &Ctx<'js>, state: &Rc<RealmState>, error: Error) -> Outcome<Value<'js>> {
    let separator = if error.cause.is_empty() { "" } else { ": " };
    let exception =
        Exception::from_message(ctx.clone(), &[&error.description, separator, &error.cause].concat())?;
    let number = u16::try_from(error.number).map_or(error.number, |low| CONTROL_FACILITY | i32::from(low));
    exception.set("number", number)?;
    exception.set("description", &*error.description)?;
    if !error.is_catchable() {
        raw::bar_catching(exception.as_value());
    }
    exception.prop("$raised", host_objects::wrap(ctx, state, Rc::new(AttachedError(error)))?)?;
    Ok(exception.into_value())
}

/// The refusal that an exception of QuickJS's stands for, if Microsoft's engine would not have raised it.
pub fn engine_refusal(thrown: &Value<'_>) -> Option<Error> {
    let exception = thrown.as_exception()?;
    let name = exception.get::<_, String>("name").ok()?;
    Some(match (name.as_str(), exception.message()?.as_str()) {
        ("InternalError" | "RangeError", "string too long" | "invalid string length") => {
            Fault::OutOfStringSpace.refusal("the string would be longer than the engine allows")
        }
        ("SyntaxError", "invalid assignment left-hand side") => Fault::IllegalAssignment
            .refusal("this cannot be assigned to; in `eval`, assign to a column's `.Value`"),
        ("InternalError", "out of memory") => {
            Fault::OutOfMemory.refusal(format_args!("a script may use {} MiB", MEMORY_LIMIT >> 20))
        }
        ("RangeError", "Maximum call stack size exceeded") => {
            Fault::OutOfStackSpace.refusal("calls or brackets nest too deeply")
        }
        _ => return None,
    })
}

fn uncaught(thrown: &Value<'_>, state: &RealmState) -> Error {
    let property = |name: &str| thrown.as_object().and_then(|object| object.get::<_, Value>(name).ok());
    let raised = property("$raised").and_then(|raised| host_objects::unwrap(&raised)?.ok());
    let error = match raised.as_ref().and_then(|raised| raised.downcast::<AttachedError>()) {
        Some(AttachedError(error)) => error.clone(),
        None if let Some(refusal) = engine_refusal(thrown) => refusal,
        None => {
            let text = thrown.get::<Coerced<String>>().map_or_else(|_| "an exception".into(), |text| text.0);
            let number = property("number").and_then(|number| number.as_int()).filter(|&number| number != 0);
            Error::new(number.map_or(UNCAUGHT, |number| number & 0xFFFF), text)
        }
    };
    let place = match property("stack").and_then(|stack| stack.get::<String>().ok()) {
        Some(stack) => innermost_frame(&stack, state),
        None => last_throw(thrown.ctx(), state),
    };
    place.into_iter().fold(error, Error::at)
}

/// A frame reads `at Main (name:line:column)`.
fn innermost_frame(stack: &str, state: &RealmState) -> Option<Position> {
    let (_, place) = stack.split_once(raw::SCRIPT_NAME.to_str().ok()?)?;
    let mut numbers = place.split([':', ')', '\n']).skip(1).map_while(|number| number.parse().ok());
    Some(state.script.original_position(numbers.next()?, numbers.next().unwrap_or(1)))
}

/// The position of the last `throw`. Only `Error` objects have a stack, so each `throw` notes where it stands.
fn last_throw(ctx: &Ctx<'_>, state: &RealmState) -> Option<Position> {
    let offset = ctx.globals().get::<_, rquickjs::Object>("$dts").ok()?.get::<_, Option<usize>>("thrownAt");
    Some(state.script.position(offset.ok()??))
}

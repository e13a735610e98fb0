//! The QuickJS calls that rquickjs has no safe form of.

use std::ffi::CStr;
use std::{ptr, slice};

use dtspump_automation::{Text, Units};
use rquickjs::{Context, Ctx, Error, TypedArray, Value, qjs};

use super::Outcome;

/// What the frames of a stack trace call the script.
pub const SCRIPT_NAME: &CStr = c"dts-script";

/// Runs `work` in the context. Unlike `Context::with`, it may nest. The stack limit counts from the outermost call.
#[inline]
pub fn with_context<T>(
    context: &Context,
    is_outermost: bool,
    work: impl for<'js> FnOnce(&Ctx<'js>) -> T,
) -> T {
    // SAFETY: the context cannot leave its thread, which is all that its lock is for, and no value of
    // lifetime `'js` can leave `work`.
    let ctx = unsafe { Ctx::from_raw(context.as_raw()) };
    if is_outermost {
        // SAFETY: the runtime is alive.
        unsafe { qjs::JS_UpdateStackTop(context.get_runtime_ptr()) };
    }
    work(&ctx)
}

/// # Safety
/// The caller owns `raw`, which a call on `ctx` has just given.
unsafe fn owned<'js>(ctx: &Ctx<'js>, raw: qjs::JSValue) -> Outcome<Value<'js>> {
    // SAFETY: the caller's promise.
    unsafe {
        let has_thrown = qjs::JS_IsException(raw);
        if has_thrown { Err(Error::Exception.into()) } else { Ok(Value::from_raw(ctx.clone(), raw)) }
    }
}

fn eval<'js>(ctx: &Ctx<'js>, source: &str, name: &CStr, flags: u32) -> Outcome<Value<'js>> {
    let ended = [source, "\0"].concat();
    // SAFETY: the text has the given length, and a NUL after it.
    unsafe {
        let (start, length) = (ended.as_ptr().cast(), source.len() as _);
        owned(ctx, qjs::JS_Eval(ctx.as_raw().as_ptr(), start, length, name.as_ptr(), flags as _))
    }
}

pub fn check_syntax(ctx: &Ctx<'_>, script: &str) -> Outcome<()> {
    eval(ctx, script, SCRIPT_NAME, qjs::JS_EVAL_FLAG_COMPILE_ONLY).map(drop)
}

pub fn run_script(ctx: &Ctx<'_>, script: &str) -> Outcome<()> {
    eval(ctx, script, SCRIPT_NAME, 0).map(drop)
}

/// The value of an expression of our own.
pub fn evaluate<'js>(ctx: &Ctx<'js>, source: &str) -> Outcome<Value<'js>> {
    eval(ctx, source, c"dtspump", 0)
}

/// Runs what promises have queued.
#[inline]
pub fn run_jobs(ctx: &Ctx<'_>) -> Outcome<()> {
    loop {
        // SAFETY: the runtime is alive, and the out pointer is valid.
        match unsafe {
            qjs::JS_ExecutePendingJob(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), &mut ptr::null_mut())
        } {
            0 => return Ok(()),
            ..0 => return Err(Error::Exception.into()),
            _ => {}
        }
    }
}

pub fn bar_catching(error: &Value<'_>) {
    // SAFETY: the value is alive.
    unsafe { qjs::JS_SetUncatchableError(error.ctx().as_raw().as_ptr(), error.as_raw()) }
}

pub fn is_date(value: &Value<'_>) -> bool {
    // SAFETY: the value is alive.
    unsafe { qjs::JS_IsDate(value.as_raw()) }
}

/// Where an object or a symbol is, which no other shares while it lives.
pub fn address(value: &Value<'_>) -> usize {
    // SAFETY: it only reads the value's own bits.
    unsafe { qjs::JS_VALUE_GET_PTR(value.as_raw()) }.addr()
}

pub fn bytes(array: &TypedArray<'_, u8>) -> Vec<u8> {
    // SAFETY: no script runs while the bytes are borrowed.
    unsafe { array.as_bytes() }.unwrap_or_default().to_vec()
}

/// A string with these units, whether or not they are valid Unicode.
pub fn new_string<'js>(ctx: &Ctx<'js>, text: &Text) -> Outcome<Value<'js>> {
    let Units::Wide(units) = text.units() else {
        return Ok(rquickjs::String::from_str(ctx.clone(), &text.to_str_lossy())?.into_value());
    };
    // SAFETY: the units are copied.
    unsafe { owned(ctx, qjs::JS_NewStringUTF16(ctx.as_raw().as_ptr(), units.as_ptr(), units.len() as _)) }
}

/// The units of a value's text.
pub fn text(value: &Value<'_>) -> Outcome<Text> {
    let (ctx, mut length) = (value.ctx().as_raw().as_ptr(), 0);
    // SAFETY: a pointer that is not null leads to `length` units, until it is freed.
    unsafe {
        let units = qjs::JS_ToCStringLenUTF16(ctx, &mut length, value.as_raw());
        if units.is_null() {
            return Err(Error::Exception.into());
        }
        let text = Text::from_utf16(slice::from_raw_parts(units, length as usize));
        qjs::JS_FreeCStringUTF16(ctx, units);
        Ok(text)
    }
}

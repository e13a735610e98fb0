//! The program's own classes and objects.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};

use dtspump::sdk::com::{Com, ComError, Variant};
use dtspump::sdk::sys::{DTSPluginInfo, E_ABORT, IDispatch};
use dtspump::{FunctionError, Functions, Value};

use crate::border::{CText, UserData, items, required};
use crate::call::{Call, OK, STOP};
use crate::job::{JobHandle, set_up};
use crate::value::CValue;

type FunctionCallback = extern "C" fn(UserData, &mut Call, *const CValue, usize) -> c_int;

#[repr(C)]
struct CFunction<'a> {
    name: CText<'a>,
    fewest: usize,
    most: usize,
    call: Option<FunctionCallback>,
}

fn call(
    body: FunctionCallback,
    context: UserData,
    arguments: &[Value<'_>],
    cancel: &AtomicBool,
) -> Result<Variant, FunctionError> {
    let (mut call, mut scratches) = (Call::default(), vec![Vec::new(); arguments.len()]);
    let lent =
        Vec::from_iter(arguments.iter().zip(&mut scratches).map(|(&it, scratch)| CValue::lend(it, scratch)));
    match body(context, &mut call, lent.as_ptr(), lent.len()) {
        OK => Ok(call.result),
        STOP => {
            cancel.store(true, Ordering::SeqCst);
            Err(ComError { code: E_ABORT, message: "the run was cancelled".into() }.into())
        }
        code => Err(call.error_message(code).into()),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_job_link(job: Option<&JobHandle>, plugin: Option<&'static DTSPluginInfo>) {
    // SAFETY: the program keeps to both headers.
    set_up(job, "dtspump_job_link", |job| Ok(unsafe { job.link(required(plugin, "plugin")?) }));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_job_functions(
    job: Option<&JobHandle>,
    name: CText<'_>,
    table: *const CFunction<'_>,
    count: usize,
    context: UserData,
) {
    set_up(job, "dtspump_job_functions", |job| {
        let mut functions = Functions::new();
        // SAFETY: the program keeps to the header.
        for function in required(unsafe { items(table, count) }, "functions")? {
            let name = function.name.get("functions[].name")?;
            let (body, cancel) = (required(function.call, "functions[].call")?, job.cancel_flag());
            let counts = function.fewest..=function.most;
            functions = functions.with(name, counts, move |values| call(body, context, values, &cancel));
        }
        Ok(job.functions(name.get("name")?, functions))
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_job_object(
    job: Option<&JobHandle>,
    name: CText<'_>,
    make: Option<extern "C" fn(UserData) -> *mut IDispatch>,
    context: UserData,
) {
    set_up(job, "dtspump_job_object", |job| {
        let make = required(make, "make")?;
        // SAFETY: `make` hands over one reference, or gives null.
        let make =
            move || unsafe { Com::from_raw(make(context)) }.unwrap_or_else(|| Functions::new().to_object());
        Ok(job.object(name.get("name")?, make))
    });
}

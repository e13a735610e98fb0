//! What a callback returns: a code, and with it a message or a value.

use std::ffi::c_int;

use dtspump::sdk::com::Variant;

use crate::border::CText;
use crate::value::CValue;

pub const OK: c_int = 0;
pub const STOP: c_int = 1;
const FAIL: c_int = 2;
pub const REFUSE: c_int = 3;
pub const END: c_int = 4;
pub const WAIT: c_int = 5;

/// The `dtspump_call` that a callback is given, in which it leaves its message or its result.
#[derive(Default)]
pub struct Call {
    message: Option<String>,
    pub result: Variant,
}

impl Call {
    /// What a callback meant by a `code` that is not a success.
    #[cold]
    pub fn error_message(&mut self, code: c_int) -> String {
        let no_reason = || format!("the program's callback returned {code}, and gave no reason");
        self.message.take().unwrap_or_else(no_reason)
    }
}

fn set_message(call: Option<&mut Call>, message: CText<'_>) {
    if let Some(call) = call {
        call.message = message.bytes().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    }
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_fail(call: Option<&mut Call>, message: CText<'_>) -> c_int {
    set_message(call, message);
    FAIL
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_refuse(call: Option<&mut Call>, message: CText<'_>) -> c_int {
    set_message(call, message);
    REFUSE
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_return(call: Option<&mut Call>, value: CValue) -> c_int {
    let Some(call) = call else { return FAIL };
    // SAFETY: the value is lent for the call.
    let result = unsafe { value.get() }.map(|value| call.result = Variant::from_value(value));
    let Err(cause) = result else { return OK };
    call.message = Some(format!("the function's result cannot be used: {cause}"));
    FAIL
}

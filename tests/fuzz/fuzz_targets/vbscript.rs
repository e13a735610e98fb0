//! The VBScript compiler and runtime. An input is a script, which shows values by calling `Check`.
//!
//! Its host makes no object but a so that it can reach no file and no program.

#![no_main]

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use dtspump_automation::{Arguments, Fault, Locale, MemberId, Object, Result, Variant};
use dtspump_vbscript::{Host, Script};

/// How often the engine may ask before it is told to stop.
const PATIENCE: u32 = 8;

libfuzzer_sys::fuzz_target!(init: report_stack_overflows(), |source: &str| {
    let Some(plain) = transcript(source) else { return };
    // A script that can run text finds its names at run time, and gets few of the compiler's short cuts.
    let Some(dynamic) = transcript(&format!("{source}\nIf False Then Execute \"\"")) else { return };
    let lower = source.to_lowercase();
    // The clock moves on, and of an undefined name and its faulty argument, either may be found first.
    let may_differ = ["now", "date", "time", "timer", "randomize", "explicit"];
    if !lower.split(|letter: char| !letter.is_ascii_alphabetic()).any(|word| may_differ.contains(&word)) {
        assert_eq!(plain, dynamic);
    }
});

/// Without a stack of its own, libFuzzer's handler dies too, and the input is lost. It keeps this flag.
fn report_stack_overflows() {
    let memory = vec![0_u8; 1 << 20].leak();
    let stack = libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: memory.len() };
    // SAFETY: the memory is never freed, and zeros are the default action.
    unsafe {
        let action = libc::sigaction { sa_flags: libc::SA_ONSTACK, ..std::mem::zeroed() };
        libc::sigaltstack(&stack, std::ptr::null_mut());
        libc::sigaction(libc::SIGSEGV, &action, std::ptr::null_mut());
    }
}

/// What a script showed and the error that ended it, unless it is malformed or met a limit.
fn transcript(source: &str) -> Option<Vec<String>> {
    let host = Rc::new(Sandbox::default());
    let mut script = match Script::compile(source, Locale::unspecified(), host.clone()) {
        Ok(script) => script,
        Err(error) => {
            let place = error.position.unwrap_or_else(|| panic!("{error} has no place"));
            assert!((1..=source.split(['\n', '\r']).count()).contains(&(place.line as usize)), "{place:?}");
            return None;
        }
    };
    let outcome = script.start().and_then(|()| script.finish());
    let mut shown = host.shown.take();
    if let Err(error) = outcome {
        // The engine's own errors have no source, unlike those of `Err.Raise`.
        assert!(!error.is(Fault::Internal) || source.to_lowercase().contains("raise"), "{error:?}");
        shown.push(format!("error {}", error.number));
    }
    (host.polls.get() <= PATIENCE).then_some(shown)
}

#[derive(Default)]
struct Sandbox {
    shown: Rc<RefCell<Vec<String>>>,
    polls: Cell<u32>,
}

struct Check(Rc<RefCell<Vec<String>>>);

impl Object for Check {
    fn type_name(&self) -> &str {
        "Check"
    }

    fn get(&self, _: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        let value = arguments.value(0)?;
        self.0.borrow_mut().push(format!("{} {}", value.type_name(), value.describe()));
        Ok(Variant::Empty)
    }
}

impl Host for Sandbox {
    fn global(&self, name: &str) -> Option<Variant> {
        (name == "check").then(|| Variant::object(Check(self.shown.clone())))
    }

    fn is_cancelled(&self) -> bool {
        self.polls.update(|polls| polls + 1);
        self.polls.get() > PATIENCE
    }
}

//! A host with a `Check` procedure and a Dictionary.

use std::cell::Cell;
use std::rc::Rc;

use dtspump_automation::{Arguments, Error, Locale, MemberId, Object, Result, Variant};
use dtspump_vbscript::{Host, Script};

#[derive(Default)]
pub struct TestHost {
    pub checks: Rc<Cell<usize>>,
    /// How many more times it answers that the run goes on; `None` is for ever.
    pub patience: Cell<Option<usize>>,
}

/// `Check actual, expected` compares the two as text, and stops the script if they differ.
struct Check(Rc<Cell<usize>>);

impl Object for Check {
    fn type_name(&self) -> &str {
        "Check"
    }

    fn get(&self, _: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        self.0.set(self.0.get() + 1);
        let shown = |index| arguments.text(index).map(|text| text.to_string()).map_err(Error::into_fatal);
        match (shown(0)?, shown(1)?) {
            (actual, expected) if actual == expected => Ok(Variant::Empty),
            (actual, expected) => {
                Err(Error::new(1, format!("got {actual:?}, not {expected:?}")).into_fatal())
            }
        }
    }
}

impl Host for TestHost {
    fn global(&self, name: &str) -> Option<Variant> {
        (name == "check").then(|| Variant::object(Check(self.checks.clone())))
    }

    fn is_cancelled(&self) -> bool {
        self.patience.update(|left| left.map(|left| left.saturating_sub(1)));
        self.patience.get() == Some(0)
    }
}

pub fn compile(source: &str, locale: Option<&str>) -> (Result<Script>, Rc<TestHost>) {
    let host = Rc::new(TestHost::default());
    let locale = locale.map_or(Locale::unspecified(), |name| Locale::find(name).unwrap());
    (Script::compile(source, locale, host.clone()), host)
}

/// Compiles and runs a script, and ends its objects.
pub fn run(source: &str) -> Result<()> {
    let mut script = compile(source, None).0?;
    script.start()?;
    script.finish()
}

/// The subtype and value of an expression, or its error number. `V(x)` is x, but no literal.
pub fn evaluate(expression: &str, locale: Option<&str>) -> String {
    let source = format!("Function V(x) : V = x : End Function\nFunction F : F = {expression}\nEnd Function");
    let outcome = compile(&source, locale)
        .0
        .and_then(|mut script| script.run_procedure(script.procedure("F").unwrap()));
    match outcome {
        Ok(value @ (Variant::Empty | Variant::Null)) => value.type_name().to_owned(),
        Ok(Variant::String(text)) => format!("\"{text}\""),
        Ok(value) => format!("{} {}", value.type_name(), value.to_text(Locale::us_english()).unwrap()),
        Err(error) => format!("error {}", error.number),
    }
}
